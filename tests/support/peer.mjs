// A scripted language server, for faults and odd traffic. Its arguments name habits; its requests do as they are called.

import { spawn } from "node:child_process";
import fs from "node:fs";
import { frame, readFrames } from "./lsp.mjs";

const habits = process.argv.slice(2);
const texts = new Map();
const asked = new Map();
const state = { pid: process.pid, notifications: [] };
let isIndexing = false;
let isBlind = false;
let isFaulty = false;

const send = (message) => process.stdout.write(frame(message));
const progress = (value) => send({ method: "$/progress", params: { token: "index", value } });
const range = { start: { line: 0, character: 0 }, end: { line: 0, character: 4 } };
const isAboutStopping = (habit) => habit.endsWith("-to-stop");
const known = (answer) => (isBlind ? [] : [answer]);

/** A handler that returns `undefined` sends no response. */
const requests = {
  initialize(params) {
    state.initialize = params;
    if (habits.includes("mute")) return undefined;
    if (habits.includes("stillborn")) requests.crash();
    send({ method: "window/logMessage", params: { type: 3, message: "before the reply" } });
    const providers = ["definition", "references", "hover", "documentSymbol"].map((name) => [`${name}Provider`, {}]);
    return { capabilities: { textDocumentSync: 1, ...Object.fromEntries(providers) } };
  },
  shutdown(_, { id }) {
    if (!habits.some(isAboutStopping)) return null;
    const reply = () => {
      fs.appendFileSync("farewell", "reply ");
      send({ id, result: null });
    };
    if (habits.includes("slow-to-stop")) setTimeout(reply, 20);
    return undefined;
  },
  state: () => ({ ...state, texts: Object.fromEntries(texts) }),
  echo: (_, { text }) => text,
  big: (size) => "x".repeat(size),
  hang: () => undefined,
  raw: ({ text }) => void process.stdout.write(text),
  child: () => spawn("sleep", ["1000"], { stdio: "ignore" }).pid,
  ask({ method, params }, { id }) {
    asked.set(`asked ${id}`, id);
    send({ id: `asked ${id}`, method, params });
  },
  flood(megabytes) {
    const line = `${"e".repeat(1 << 20)}\n`;
    for (let left = megabytes; left > 0; left--) process.stderr.write(line);
    return "flooded";
  },
  shout(megabytes) {
    for (let left = megabytes; left > 0; left--) send({ method: "custom/noise", params: ["x".repeat(1 << 20)] });
    return "shouted";
  },
  crash() {
    fs.writeSync(2, "fatal: out of cheese\n");
    process.exit(7);
  },
  finishIndexing() {
    isIndexing = false;
    progress({ kind: "end" });
    return null;
  },
  goBlind() {
    isBlind = true;
    return null;
  },
  goFaulty() {
    isFaulty = true;
    return null;
  },
  "textDocument/hover"({ textDocument, position }) {
    const text = texts.get(textDocument.uri);
    if (text?.includes("poison")) requests.crash();
    if (text?.includes("once") && !fs.existsSync("crashed")) {
      fs.writeFileSync("crashed", "");
      requests.crash();
    }
    if (text?.includes("linger") && !fs.existsSync("go on")) return undefined;
    return { contents: text ?? "not open", position };
  },
  "textDocument/documentSymbol": () => known({ name: "main", kind: 12, range, selectionRange: range }),
  "textDocument/definition": ({ textDocument: { uri } }) =>
    texts.get(uri).includes("linger") ? undefined : known({ uri, range }),
  "textDocument/references": ({ textDocument }) => (isIndexing ? [] : known({ uri: textDocument.uri, range })),
  "custom/where": (params) => ({
    params,
    elsewhere: [
      { uri: params.textDocument.uri, range },
      { uri: "jar:x!/A", range },
    ],
  }),
};

function notified({ method, params }) {
  if (state.notifications.length < 1000) state.notifications.push({ method, params });
  if (method === "exit" && habits.some(isAboutStopping)) fs.appendFileSync("farewell", "exit ");
  if (method === "exit") process.exit(0);
  if (method === "$/cancelRequest")
    send({ id: params.id, error: { code: -32800, message: "cancelled by the server" } });
  if (method === "initialized" && habits.includes("indexing")) {
    isIndexing = true;
    progress({ kind: "begin", title: "Indexing", message: "3/7" });
  }
  if (method === "textDocument/didClose") texts.delete(params.textDocument.uri);
  if (method !== "textDocument/didOpen" && method !== "textDocument/didChange") return;
  const { uri, version } = params.textDocument;
  const text = params.textDocument.text ?? params.contentChanges[0].text;
  // Like clangd, it says nothing of a text that it already has.
  if (texts.get(uri) === text) return;
  texts.set(uri, text);
  const diagnostics = text.includes("wrong") ? [{ range, severity: 1, message: text }] : [];
  const publish = () => send({ method: "textDocument/publishDiagnostics", params: { uri, version, diagnostics } });
  if (!habits.includes("silent")) setTimeout(publish, 30);
}

if (habits.includes("banner")) process.stdout.write("Starting the server...\nready");
readFrames(process.stdin, (text) => {
  const message = { ...JSON.parse(text), text };
  if (message.method === undefined) return send({ id: asked.get(message.id), result: message.result });
  if (message.id === undefined) return notified(message);
  const handler = requests[message.method];
  if (!handler) return send({ id: message.id, error: { code: -32601, message: "unknown" } });
  if (
    message.method ===
    (isFaulty ? "textDocument/references" : habits.includes("no-outline") && "textDocument/documentSymbol")
  )
    return send({ id: message.id, error: { code: -32603, message: "out of cheese" } });
  const result = handler(message.params, message);
  if (result !== undefined) send({ id: message.id, result });
});
// Some servers outlive their input.
if (habits.includes("stubborn")) setInterval(() => {}, 1000);

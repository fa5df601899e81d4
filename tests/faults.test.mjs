// Queries to a server that is slow, hung, half dead or missing.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Client, peer } from "./support/lsp.mjs";
import { sandbox, until } from "./support/sandbox.mjs";

const codes = (answer) => [answer.status, ...answer.notes.map((note) => note.code)];
const servers = async (box) => (await box.sextant("status", "--json")).json.servers;

/** A project whose `.x` files belong to the scripted server, which has no preset. */
function scripted(t, ...habits) {
  const box = sandbox(t);
  const settings = `[servers.peer]\ncommand = ${JSON.stringify(peer(...habits).slice(1))}\nextensions = [".x"]\nready = "initialized"\n`;
  box.write({ "a.x": "main\n", [path.join(box.home, ".config/sextant/config.toml")]: settings });
  const query = async (operation, ...more) =>
    (await box.sextant("query", operation, "-f", "a.x", "-s", "main", "-F", "main", "--json", ...more)).json;
  return { box, query, join: () => Client.start(box, peer(...habits)) };
}

test("a query waits for running progress, and at the limit says what still runs", async (t) => {
  const { query, join } = scripted(t, "indexing");
  const editor = await join();
  const early = await query("findReferences", "--timeout", "2");
  assert.deepEqual(codes(early), ["partial", "SERVER_BUSY"]);
  assert.match(early.notes[0].message, /Indexing 3\/7/);
  const patient = query("findReferences");
  await editor.request("finishIndexing");
  assert.deepEqual([codes(await patient), (await patient).total], [["complete"], 1]);
});

test("progress shows on a terminal, and only there", async (t) => {
  const { box } = scripted(t, "indexing");
  const tmux = (...words) => box.run("tmux", ["-S", path.join(box.root, "tmux"), ...words]);
  await tmux("new-session", "-d", "sextant", "query", "hover", "-f", "a.x", "-s", "main");
  await until("the progress line", async () =>
    (await tmux("capture-pane", "-p")).stdout.includes("peer: Indexing 3/7"),
  );
  await tmux("kill-server");
  assert.equal((await box.sextant("query", "hover", "-f", "a.x", "-s", "main", "--timeout", "1")).stderr, "");
});

test("a name with 10,000 hits returns at the limit with what there is, and says what was not checked", async (t) => {
  const { box, query } = scripted(t);
  for (let file = 0; file < 10; file++) box.write({ [`m${file}.x`]: "linger(main)\n".repeat(1000) });
  const answer = await query("findReferences", "--timeout", "6");
  assert.deepEqual(
    [codes(answer), answer.total, answer.unverified.length],
    [["partial", "NOT_CHECKED", "UNVERIFIED"], 1, 50],
  );
  assert.match(answer.notes[0].message, /10000 text hits of `main` in 10 files were not checked/);
});

test("a question starts over when its file changes under it", async (t) => {
  const { box, query, join } = scripted(t, "indexing");
  const editor = await join();
  const opened = async () => Object.values((await editor.request("state")).texts)[0];
  const asking = query("hover");
  await until("the question to open its file", opened);
  box.write({ "a.x": "\n\nmain\n" });
  await until("the server to get the new text", async () => (await opened()).startsWith("\n"));
  await editor.request("finishIndexing");
  assert.deepEqual([codes(await asking), (await asking).target.line], [["complete"], 3]);
});

test("a server that hangs in initialize costs the time limit and a note", async (t) => {
  const answer = await scripted(t, "mute").query("hover", "--timeout", "1");
  assert.deepEqual(codes(answer), ["partial", "TIME_LIMIT"]);
  assert.match(answer.notes[0].message, /initialize/);
});

test("a server that hangs later costs one query, and is replaced", async (t) => {
  const { box, query } = scripted(t);
  await query("hover");
  process.kill((await servers(box))[0].pid, "SIGSTOP");
  assert.deepEqual(codes(await query("hover", "--timeout", "1")), ["partial", "TIME_LIMIT"]);
  assert.deepEqual(codes(await query("hover")), ["complete"]);
});

test("a server that lives on and answers with nothing is restarted", async (t) => {
  const { box, query, join } = scripted(t);
  await query("findReferences");
  await (await join()).request("goBlind");
  const answer = await query("findReferences");
  assert.deepEqual([codes(answer), answer.total, (await servers(box))[0].restarts], [["complete"], 1, 1]);
});

test("a server that keeps failing with internal errors is replaced", async (t) => {
  const { box, query, join } = scripted(t);
  await (await join()).request("goFaulty");
  const answer = await query("findReferences");
  assert.deepEqual([codes(answer), answer.total, (await servers(box))[0].restarts], [["complete"], 1, 1]);
});

test("an error in place of an outline is no empty outline", async (t) => {
  const { box, query } = scripted(t, "no-outline");
  assert.deepEqual(codes(await query("documentSymbol")), ["failed", "SERVER_ERROR"]);
  assert.equal((await servers(box))[0].restarts, 1, "one question replaces a server only once");
});

test("typescript-language-server is restarted when its tsserver has died", async (t) => {
  const box = sandbox(t);
  box.fixture("ts");
  const references = async () => (await box.sextant("query", "findReferences", "-s", "settle", "--json")).json;
  const before = await references();
  process.kill(
    box.processes().find(({ command }) => command.some((word) => word.endsWith("tsserver.js"))).pid,
    "SIGKILL",
  );
  assert.deepEqual([before.status, await references()], ["complete", before]);
});

test("no diagnostics are claimed for a text that the server has not checked", async (t) => {
  const { box, query } = scripted(t, "silent");
  assert.deepEqual(codes(await query("diagnostics", "--timeout", "1")), ["partial", "TIME_LIMIT"]);
  const { stdout, code } = await box.sextant("query", "diagnostics", "-f", "a.x", "--timeout", "1");
  assert.deepEqual([code, /No errors/.test(stdout)], [1, false]);
});

test("what a server lacks is said, or derived and said", async (t) => {
  const { query } = scripted(t);
  assert.deepEqual(codes(await query("goToImplementation")), ["failed", "UNSUPPORTED_OPERATION"]);
  assert.deepEqual(codes(await query("incomingCalls")), ["complete", "DERIVED"]);
});

test("a server that dies at once, a missing one and an unknown type of file each say what to do", async (t) => {
  const { box, query } = scripted(t, "stillborn");
  assert.match((await query("hover")).notes[0].message, /out of cheese/);
  box.write({ "a.go": "package main\n", "a.unknown": "main" });
  const hover = async (file) =>
    (await box.sextant("query", "hover", "-f", file, "-s", "main", "--json", { env: { PATH: box.home } })).json;
  assert.match(
    (await hover("a.go")).notes[0].message,
    /`gopls` was not found. Run `sextant install gopls`, or: go install/,
  );
  assert.deepEqual(codes(await hover("a.unknown")), ["failed", "NO_SERVER"]);
  assert.deepEqual(codes(await hover("gone.go")), ["failed", "FILE_NOT_FOUND"]);
});

test("a project's own settings never start a program from a shell", async (t) => {
  const box = sandbox(t);
  const lsp = { peer: { command: ["sextant", "proxy", ...peer()], extensions: [".x"] } };
  box.write({ "a.x": "main", "opencode.json": { plugin: ["./.opencode/plugins/sextant"], lsp } });
  const hover = async () =>
    (await box.sextant("query", "hover", "-f", "a.x", "-s", "main", "-F", "main", "--json")).json;
  assert.deepEqual([codes(await hover()), await servers(box)], [["failed", "NO_SERVER"], []]);
  await Client.start(box, peer());
  assert.deepEqual(codes(await hover()), ["partial", "READINESS_UNKNOWN"]);
});

test("a symlink loop, a pipe and a project deleted under its server hang nothing", async (t) => {
  const { box, query, join } = scripted(t);
  // Unused, the server would end with its project.
  await join();
  fs.symlinkSync(".", box.path("loop"));
  fs.symlinkSync("self.x", box.path("self.x"));
  await box.run("mkfifo", ["pipe.x"]);
  assert.deepEqual(codes(await query("findReferences")), ["complete"]);
  assert.match((await box.sextant("query", "hover", "-f", "pipe.x", "-s", "a")).stdout, /not a regular file/);
  fs.rmSync(box.project, { recursive: true });
  const gone = await box.sextant("query", "hover", "-f", box.path("a.x"), "-s", "main", "--json", { cwd: box.home });
  assert.deepEqual(codes(gone.json), ["failed", "FILE_NOT_FOUND"]);
  process.kill((await box.sextant("status", "--json", { cwd: box.home })).json.servers[0].pid, "SIGKILL");
  await until("the reason", async () =>
    /its folder .* is gone/.test((await box.sextant("status", { cwd: box.home })).stdout),
  );
  box.write({ "a.x": "main\n" });
  assert.deepEqual(codes(await query("findReferences")), ["complete"]);
});

// Real pyright and ruff behind one client.

import assert from "node:assert/strict";
import test from "node:test";
import { pathToFileURL } from "node:url";
import { receive, send } from "./support/frames.mjs";
import { Client } from "./support/lsp.mjs";
import { binary, sandbox, until } from "./support/sandbox.mjs";

const COMMANDS = ["--", "pyright-langserver", "--stdio", "--", "ruff", "server"];
const SOURCE = 'import os\n\n\ndef double(n: int) -> int:\n    return n*2\n\n\ndouble("a")\n';
const CAPABILITIES = {
  textDocument: {
    publishDiagnostics: { versionSupport: true },
    codeAction: {
      codeActionLiteralSupport: { codeActionKind: { valueSet: ["quickfix", "source"] } },
      dataSupport: true,
      resolveSupport: { properties: ["edit"] },
    },
  },
};

/** An editor that has started the proxy and opened one file. */
async function editor(t, args, capabilities = CAPABILITIES) {
  const box = sandbox(t);
  box.write({ "pyproject.toml": "", "main.py": SOURCE });
  const { stdin, stdout } = box.spawn(binary, ["proxy", ...args], { stdio: ["pipe", "pipe", "inherit"] });
  const textDocument = { uri: pathToFileURL(box.path("main.py")).href };
  const heard = [];
  receive(stdout, (message) => {
    heard.push(message);
    const result = message.params?.items?.map(() => null) ?? null;
    if (message.method && "id" in message) send(stdin, { id: message.id, result });
  });
  let serial = 0;
  const client = {
    box,
    notify: (method, params) => send(stdin, { method, params }),
    async request(method, params) {
      const id = `request ${serial++}`;
      send(stdin, { id, method, params });
      const reply = await until(`a reply to ${method}`, () => heard.find((it) => it.id === id && !it.method));
      assert.equal(reply.error, undefined);
      return reply.result;
    },
    ask: (method, params) => client.request(`textDocument/${method}`, { textDocument, ...params }),
    change: (version, text) =>
      client.notify("textDocument/didChange", {
        textDocument: { ...textDocument, version },
        contentChanges: [{ text }],
      }),
    said: (method) => heard.filter((it) => it.method === method).map((it) => it.params),
    /** The pushed report on a version, once it has diagnostics from exactly these sources. */
    report: (version, expected) =>
      until(`diagnostics of ${expected}`, () => {
        const last = client.said("textDocument/publishDiagnostics").at(-1);
        return last?.version === version && sources(last.diagnostics) === expected && last.diagnostics;
      }),
    pidOf: (program) => box.processes().find(({ command }) => command.slice(0, 2).join(" ").includes(program))?.pid,
  };
  const rootUri = pathToFileURL(box.project).href;
  client.server = await client.request("initialize", { processId: null, rootUri, capabilities });
  client.notify("initialized", {});
  const item = { ...textDocument, languageId: "python", version: 1, text: SOURCE };
  client.notify("textDocument/didOpen", { textDocument: item });
  return client;
}

const sources = (diagnostics) => [...new Set(diagnostics.map((it) => it.source))].sort().join();
const onImport = { start: { line: 0, character: 7 }, end: { line: 0, character: 9 } };
const onCall = { position: { line: 7, character: 1 } };
const format = { options: { tabSize: 4, insertSpaces: true } };

for (const args of [COMMANDS, ["pyright", "ruff"], ["--no-share", "pyright", "ruff"]]) {
  test(`proxy ${args.join(" ")} gives one client the features of both`, async (t) => {
    const client = await editor(t, args);
    assert.ok(client.server.capabilities.experimental.sextant);
    const diagnostics = await client.report(1, "Pyright,Ruff");

    const actions = await client.ask("codeAction", { range: onImport, context: { diagnostics } });
    const fixAll = actions.find((action) => action.kind === "source.fixAll.ruff");
    assert.equal(fixAll.edit, undefined);
    const resolved = await client.request("codeAction/resolve", fixAll);
    assert.match(JSON.stringify(resolved.edit), /main\.py/);

    assert.match(JSON.stringify(await client.ask("hover", onCall)), /def double/);
    assert.match(JSON.stringify(await client.ask("formatting", format)), /n \* 2/);
    const [definition] = await client.ask("definition", { symbol: "double", fragment: 'double("a")' });
    assert.equal(definition.range.start.line, 3);

    client.change(2, SOURCE.replace('"a"', "1"));
    await client.report(2, "Ruff");
  });
}

test("pulled diagnostics are those of both servers", async (t) => {
  const client = await editor(t, COMMANDS, { textDocument: { diagnostic: { dynamicRegistration: true } } });
  await until("both sources", async () => sources((await client.ask("diagnostic")).items) === "Pyright,Ruff");
});

test("a killed server comes back, and the other one goes on", async (t) => {
  const client = await editor(t, COMMANDS);
  await client.report(1, "Pyright,Ruff");
  process.kill(client.pidOf("pyright-langserver"), "SIGKILL");
  assert.match(JSON.stringify(await client.ask("formatting", format)), /n \* 2/);
  client.change(2, `${SOURCE}\n`);
  await client.report(2, "Pyright,Ruff");
  assert.match(JSON.stringify(await client.ask("hover", onCall)), /def double/);
});

test("a stopped server is left out, with a warning, until it goes on", async (t) => {
  const client = await editor(t, COMMANDS);
  const diagnostics = await client.report(1, "Pyright,Ruff");
  const pyright = client.pidOf("pyright-langserver");
  process.kill(pyright, "SIGSTOP");
  try {
    const actions = await client.ask("codeAction", { range: onImport, context: { diagnostics } });
    assert.ok(actions.some((action) => action.title.includes("Remove unused import")));
    assert.match(client.said("window/showMessage").at(-1).message, /leaves out pyright/);
    client.change(2, `${SOURCE}\n`);
    await client.report(2, "Ruff");
  } finally {
    process.kill(pyright, "SIGCONT");
  }
  await client.report(2, "Pyright,Ruff");
});

test("a server that is not installed is named, and the other one works", async (t) => {
  const client = await editor(t, ["--", "no-such-language-server", "--", "ruff", "server"]);
  await client.report(1, "Ruff");
  assert.match(client.said("window/showMessage")[0].message, /no-such-language-server/);
});

test("a question through a proxy with several servers asks each language", async (t) => {
  const box = sandbox(t);
  box.write({
    "go.mod": "module bank\n\ngo 1.22\n",
    "a.go": "package bank\n\nfunc settleGo() {}\n",
    "pyproject.toml": "",
    "b.py": "def settle_py(): ...\n",
  });
  const client = await Client.start(box, ["gopls", "pyright"]);
  const answer = await client.request("sextant/query", { operation: "workspaceSymbol", symbol: "settle" });
  assert.deepEqual([answer.status, ...answer.results.map((it) => it.name)], ["complete", "settleGo", "settle_py"]);
});

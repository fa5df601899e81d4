// Notebooks, with real ruff.

import assert from "node:assert/strict";
import test from "node:test";
import { Client, uriOf } from "./support/lsp.mjs";
import { sandbox } from "./support/sandbox.mjs";

test("two editors' copies of a notebook stay apart, and outlive the server and the daemon", async (t) => {
  const box = sandbox(t);
  const uri = uriOf(box.path("a.ipynb"));
  const cell = `${uri.replace("file:", "vscode-notebook-cell:")}#one`;
  const open = async (text) => {
    const client = await Client.start(box, ["--", "ruff", "server"], {
      capabilities: { notebookDocument: { synchronization: {} } },
    });
    client.notify("notebookDocument/didOpen", {
      notebookDocument: { uri, notebookType: "jupyter-notebook", version: 1, cells: [{ kind: 2, document: cell }] },
      cellTextDocuments: [{ uri: cell, languageId: "python", version: 1, text }],
    });
    return client;
  };
  const formatted = async (client) => {
    const params = { textDocument: { uri: cell }, options: { tabSize: 4, insertSpaces: true } };
    return (await client.request("textDocument/formatting", params)).map((edit) => edit.newText.trim()).join();
  };
  const editors = [await open("one=1"), await open("two=2")];
  const start = { line: 0, character: 0 };
  const changes = [{ range: { start, end: start }, text: "n" }];
  editors[0].notify("notebookDocument/didChange", {
    notebookDocument: { uri, version: 2 },
    change: { cells: { textContent: [{ document: { uri: cell, version: 2 }, changes }] } },
  });
  for (const victim of [(status) => status.servers[0], (status) => status.daemon, undefined]) {
    assert.deepEqual([await formatted(editors[0]), await formatted(editors[1])], ["none = 1", "two = 2"]);
    const { json } = await box.sextant("status", "--json");
    assert.equal(json.servers.length, 1);
    if (victim) process.kill(victim(json).pid, "SIGKILL");
  }
});

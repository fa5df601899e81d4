// The protocol between the plugin and `sextant serve`. Installed plugins depend on every request and field here:
// add to this test, and never change what it has.

import assert from "node:assert/strict";
import { once } from "node:events";
import test from "node:test";
import { breakable, committed, edit, patientHooks } from "./support/breakable.mjs";
import { receive, send } from "./support/frames.mjs";
import { HOVER, heldServer } from "./support/held-server.mjs";
import { binary, sandbox, until } from "./support/sandbox.mjs";

async function serve(box, options) {
  const child = box.spawn(binary, ["serve"], { cwd: box.root });
  const messages = [];
  receive(child.stdout, (message) => messages.push(message));
  let lastId = 0;
  const request = (method, params) => {
    const id = ++lastId;
    send(child.stdin, { id, method, params });
    return until(`the reply to ${method}`, () => messages.find((message) => message.id === id));
  };
  const declaration = { file: box.path("opencode.json"), options };
  const initializationOptions = { version: 1, directory: box.project, declaration, fromTheFuture: true };
  const { result } = await request("initialize", { capabilities: {}, initializationOptions });
  assert.equal(result.serverInfo.name, "sextant");
  return {
    child,
    messages,
    request,
    cancel: () => send(child.stdin, { method: "$/cancelRequest", params: { id: lastId } }),
  };
}

/** A reply may have gained fields. */
function assertHas({ result, error }, expected) {
  assert.ifError(error);
  for (const [key, value] of Object.entries(expected)) {
    if (value instanceof RegExp) assert.match(result[key], value);
    else assert.deepEqual(result[key], value, key);
  }
}

test("serve answers each request of the first plugin", async (t) => {
  const box = sandbox(t);
  box.fixture("clangd");
  box.write({ "../shared/a.h": "int shared;\n", "src/answer.cpp": "int broken = mistake;\n" });
  const [shared, file] = [box.path("../shared"), box.path("../shared/a.h")];
  const { request } = await serve(box, { directories: ["../shared", "gone"], strict_path_restrictions: true });

  const setup = await request("sextant/setup", {});
  assertHas(setup, { directories: [shared] });
  assertHas(
    { result: setup.result.problems[0] },
    { code: "MISSING_DIRECTORY", message: /gone/, mend: /./, isError: false },
  );

  const prepare = (tool, args) => request("sextant/prepare", { tool, args });
  const redirected = { changes: { path: box.project }, notice: /redirected/, readable: [box.project], asks: [] };
  assertHas(await prepare("grep", { pattern: "x", path: box.home }), { ...redirected, ...setup.result });
  assertHas(await prepare("read", { filePath: file }), { changes: {}, readable: [shared] });
  assertHas(await prepare("write", { filePath: file }), { readable: [] });
  assertHas(await prepare("deps_read", { filePath: file }), { asks: [{ permission: "read", path: file }] });
  const asks = [{ permission: "external_directory", path: file }, { permission: "lsp" }];
  assertHas(await prepare("lsp", { operation: "documentSymbol", filePath: file }), { asks, readable: [shared] });

  const run = (tool, args) => request("sextant/run", { tool, args });
  assertHas(await run("deps_read", { filePath: file }), { output: /^1: int shared;/, title: file, ...setup.result });
  assertHas(await run("symbol-finder", { file, symbol: "shared", fragment: "int shared" }), {
    output: /STATUS: FOUND/,
  });
  assertHas(await run("lsp", { operation: "hover", symbol: "squared" }), { output: /double/, title: "hover squared" });
  assert.match((await run("deps_read", {})).error.message, /`filePath` is missing/);
  assert.match((await run("lsp", null)).error.message, /not an operation/);

  const builtin = { args: { pattern: "shared" }, output: "No files found", metadata: { matches: 0, kept: 1 } };
  const searched = await request("sextant/searched", { tool: "grep", ...builtin });
  assertHas(searched, { output: /^--- External dependencies ---/, metadata: { matches: 1, kept: 1 }, ...setup.result });
  assertHas(await request("sextant/edited", { files: ["src/answer.cpp"] }), { output: /'mistake'/, ...setup.result });
  assertHas(await request("sextant/edited", { files: ["src/shapes.cpp"] }), { output: "" });
});

test("serve reports progress, answers others meanwhile, cancels, and ends with its input", async (t) => {
  const box = sandbox(t);
  heldServer(box, "indexing");
  box.write({ "sextant.toml": "[query]\ntimeout = 3600\n" });
  const { child, messages, request, cancel } = await serve(box, {});
  const waiting = request("sextant/run", { tool: "lsp", args: HOVER, token: 7 });
  const { method, params } = await until("progress", () => messages.find((it) => /sheep/.test(it.params?.message)));
  assert.deepEqual([method, params.token], ["sextant/progress", 7]);
  cancel();
  assert.equal((await waiting).error.code, -32800);

  for (let id = 100; id < 120; id++)
    send(child.stdin, { id, method: "sextant/run", params: { tool: "lsp", args: HOVER } });
  assertHas(await request("sextant/setup", {}), { problems: [] });
  child.stdin.end();
  assert.deepEqual(await once(child, "exit"), [0, null]);
});

test("a session keeps its baseline when it is resumed, hears again when it is compacted, and is held", async (t) => {
  const box = sandbox(t);
  await committed(box, breakable.pyright);
  patientHooks(box);
  const conversation = "one";
  assertHas(await (await serve(box, {})).request("sextant/began", { conversation }), { output: "" });
  edit(box, breakable.pyright.edits.type[0]);
  const { request } = await serve(box, {});
  assertHas(await request("sextant/began", { conversation }), { output: "" });
  const ran = (more) => request("sextant/ran", { conversation, tool: "bash", args: { command: "true" }, ...more });
  assertHas(await ran(), { output: /use\.py:3/ });
  assertHas(await ran(), { output: "" });
  assertHas(await ran({ compacted: true }), { output: /use\.py:3/ });
  const stopping = (agent) => request("sextant/stopping", { conversation, agent });
  assertHas(await stopping("child"), { forAgent: "", forUser: "" });
  assertHas(await stopping(), { forAgent: /use\.py:3/, forUser: "" });
  assertHas(await stopping(), { forAgent: "", forUser: /stopped with 1 new error/ });
});

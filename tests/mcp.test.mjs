// `sextant mcp`, through the official SDK's client.

import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { HOVER, heldServer } from "./support/held-server.mjs";
import { opencode } from "./support/opencode.mjs";
import { binary, sandbox, until } from "./support/sandbox.mjs";

async function withClient(box, use, { args = [], cwd = box.project } = {}) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport({ command: binary, args: ["mcp", ...args], cwd, env: box.env }));
  const call = async (name, args, options) => {
    const { content, isError } = await client.callTool({ name, arguments: args }, undefined, options);
    return `${isError ? "ERROR" : "OK"} ${content.map(({ text }) => text).join("\n")}`;
  };
  try {
    await use(call, client);
  } finally {
    await client.close();
  }
}

test("the tools are few, small and read-only", async (t) => {
  await withClient(sandbox(t), async (call, client) => {
    const reply = await client.listTools();
    assert.deepEqual(
      reply.tools.map(({ name }) => name),
      ["lsp", "deps_grep", "deps_glob", "deps_read"],
    );
    assert.ok(reply.tools.every(({ annotations, description }) => annotations.readOnlyHint && description));
    assert.ok(Buffer.byteLength(JSON.stringify({ jsonrpc: "2.0", id: 1, result: reply })) < 4000);
    assert.match(await call("deps_grep", { pattern: "x" }), /^ERROR .*no external directories/);
    await assert.rejects(call("write", {}), /no tool `write`/);
  });
});

test("an agent navigates, searches and reads, inside the project and its external directories only", async (t) => {
  const box = sandbox(t);
  box.fixture("clangd");
  box.write({
    "sextant.toml": '[search]\ndirectories = ["../shared", "../gone"]\n',
    "../shared/a.h": "int sharedName(int);\n",
    "../shared/deep/b.h": "int SHAREDNAME;\n",
    "../private/key.cpp": "int secretKey;\n",
  });
  fs.symlinkSync(box.path("../private/key.cpp"), box.path("src/link.cpp"));
  const use = async (call) => {
    assert.match(await call("deps_glob", { pattern: "a.*" }), /^OK .*shared\/a\.h\n.*set-up.*gone/);
    assert.equal(await call("deps_glob", { pattern: "a.*" }), `OK ${box.path("../shared/a.h")}`);
    assert.match(
      await call("lsp", { operation: "goToDefinition", symbol: "getUltimateAnswer" }),
      /^OK [\s\S]*return 42/,
    );
    assert.equal((await box.sextant("status", "--json")).json.servers.length, 1, "it is the daemon's server");
    const loose = { pattern: "sharedname", caseSensitive: false };
    assert.match(await call("deps_grep", loose), /^OK Found 2 matches/);
    assert.match(await call("deps_grep", { ...loose, limit: 1 }), /may contain additional matches/);
    assert.match(await call("deps_grep", { ...loose, path: "../shared/deep" }), /^OK Found 1 matches\n.*b\.h/);
    assert.match(await call("deps_grep", { pattern: "Name(", literal: true, include: "*.h" }), /^OK Found 1/);
    assert.match(await call("deps_read", { filePath: "../shared/a.h" }), /^OK 1: int sharedName/);
    assert.match(await call("deps_read", { filePath: "src/answer.cpp", offset: 4 }), /^OK 4: +return 42/);

    for (const filePath of ["../private/key.cpp", "src/link.cpp"]) {
      assert.match(await call("deps_read", { filePath }), /^ERROR .*outside/);
      assert.match(await call("lsp", { operation: "documentSymbol", filePath }), /^ERROR [\s\S]*OUTSIDE_PROJECT/);
    }
    assert.match(await call("deps_grep", { pattern: "secret", path: "../private" }), /^ERROR .*outside/);
    assert.match(await call("deps_grep", { pattern: "(" }), /^ERROR /);
    assert.match(await call("deps_grep", {}), /^ERROR `pattern` is missing/);
    assert.match(await call("lsp", { operation: "references" }), /^ERROR .*findReferences/);
    const misspelt = { operation: "hover", filePath: "src/main.cpp", symbol: "whel" };
    assert.match(await call("lsp", misspelt), /^ERROR [\s\S]*NO_MATCHES[\s\S]*wheel/);
  };
  await withClient(box, use, { args: [box.project], cwd: box.home });
});

test("a long wait reports its progress", async (t) => {
  const box = sandbox(t);
  const server = heldServer(box, "indexing");
  await withClient(box, async (call) => {
    const reports = [];
    const answer = call("lsp", HOVER, { onprogress: (report) => reports.push(report) });
    await until("progress", () => reports.some(({ message }) => /Counting sheep/.test(message)));
    server.release();
    assert.match(await answer, /^OK [\s\S]*a held name/);
    assert.ok(reports.every(({ progress }, index) => index === 0 || progress > reports[index - 1].progress));
  });
});

test("a cancel reaches the server, and the next call works", async (t) => {
  const box = sandbox(t);
  const server = heldServer(box, "stalling");
  box.write({ "sextant.toml": "[query]\ntimeout = 3600\n" });
  await withClient(box, async (call) => {
    const controller = new AbortController();
    const answer = call("lsp", HOVER, { signal: controller.signal });
    await until("the hover", () => server.hasReceived("textDocument/hover"));
    controller.abort();
    await assert.rejects(answer);
    await until("the cancel", () => server.hasReceived("$/cancelRequest"));
    server.release();
    assert.match(await call("lsp", HOVER), /a held name/);
  });
});

test("a command in the project's opencode.json is never started", async (t) => {
  const box = sandbox(t);
  box.fixture("clangd");
  const command = ["sextant", "proxy", "--", "touch", box.path("started")];
  box.write({ "opencode.json": { plugin: ["./.opencode/plugins/sextant"], lsp: { clangd: { command } } } });
  await withClient(box, async (call) =>
    assert.match(await call("lsp", { operation: "hover", symbol: "squared" }), /^OK/),
  );
  assert.ok(!fs.existsSync(box.path("started")));
});

test("a real agent uses it: OpenCode 1, as an MCP client", async (t) => {
  const box = sandbox(t);
  box.fixture("clangd");
  box.write({ "opencode.json": { mcp: { sextant: { type: "local", command: ["sextant", "mcp"] } } } });
  await opencode(box, 1, async (model) => {
    assert.match(
      await model.call("sextant_lsp", { operation: "goToDefinition", symbol: "getUltimateAnswer" }),
      /return 42/,
    );
  });
});

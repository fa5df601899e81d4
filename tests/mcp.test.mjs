// `sextant mcp`, through the official SDK's client.

import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { HOVER, heldServer } from "./support/held-server.mjs";
import { withClient } from "./support/mcp.mjs";
import { opencode } from "./support/opencode.mjs";
import { sandbox, until } from "./support/sandbox.mjs";

test("the tools are few and small, and all but refactor are read-only", async (t) => {
  await withClient(sandbox(t), async (call, client) => {
    const reply = await client.listTools();
    assert.deepEqual(
      reply.tools.map(({ name }) => name),
      ["lsp", "deps_grep", "deps_glob", "deps_read", "check", "impact", "refactor"],
    );
    assert.ok(
      reply.tools.slice(0, -1).every(({ annotations, description }) => annotations.readOnlyHint && description),
    );
    assert.ok(Buffer.byteLength(JSON.stringify({ jsonrpc: "2.0", id: 1, result: reply })) < 7000);
    assert.match(await call("deps_grep", { pattern: "x" }), /^ERROR .*no external directories/);
    await assert.rejects(call("write", {}), /no tool `write`/);
  });
});

test("a host is told when to use the tools, and to load lsp at once", async (t) => {
  await withClient(sandbox(t), async (_, client) => {
    assert.match(client.getInstructions().slice(0, 250), /^Use `lsp`.*references.*deps_read cover .*\.\n?$/);
    const { tools } = await client.listTools();
    assert.deepEqual(tools[0]._meta, { "anthropic/alwaysLoad": true });
    assert.ok(tools.every(({ inputSchema }) => inputSchema.properties.directory));
  });
});

test("no result reaches the size at which hosts cut it, and each says how to get the rest", async (t) => {
  const box = sandbox(t);
  const lines = Array.from({ length: 300 }, (_, at) => `needle ${at} ${'"\t'.repeat(300)}\n`);
  box.write({ "sextant.toml": '[search]\ndirectories = ["../a", "../b"]\n', "../a/long": lines.join("") });
  box.write({ "../b/short": "needle\n" });
  for (let at = 0; at < 300; at++) box.write({ [`../a/${"n".repeat(200)}${at}`]: "" });
  await withClient(box, async (call) => {
    const small = async (name, args) => {
      const text = await call(name, args);
      assert.ok(JSON.stringify(text).length < 40_000, `${name} gave ${text.length} characters`);
      return text;
    };
    assert.match(await small("deps_grep", { pattern: "needle", limit: 1000 }), /b\/short:[\s\S]*\/a - .*no more fit/);
    assert.match(await small("deps_glob", { pattern: "*", limit: 1000 }), /b\/short[\s\S]*no more fit/);
    assert.match(await small("deps_read", { filePath: "x".repeat(50_000) }), /^ERROR [\s\S]*did not fit/);
    const read = [];
    for (let offset = 1; offset; ) {
      const text = await small("deps_read", { filePath: "../a/long", offset });
      read.push(...text.match(/needle .*\n/g));
      offset = Number(/offset=(\d+) to continue/.exec(text)?.[1]);
    }
    assert.deepEqual(read, lines);
  });
});

test("a query's time limit is below the SDKs' own, whatever the settings say", async (t) => {
  const box = sandbox(t);
  heldServer(box, "stalling");
  box.write({ "sextant.toml": "[query]\ntimeout = 3600\n" });
  await withClient(box, async (call) => {
    assert.match(await call("lsp", HOVER, { timeout: 180_000 }), /TIME_LIMIT\] The time limit of 50 s/);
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

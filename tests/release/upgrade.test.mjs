// This build beside the real 0.1.1: its daemon, its plugin and its settings. `make check-install` runs this.

import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { Client } from "../support/lsp.mjs";
import { opencode, VERSIONS } from "../support/opencode.mjs";
import { sandbox, until } from "../support/sandbox.mjs";

const earlier = path.join(process.env.SEXTANT_TEST_BUILDS, "earlier/bin/sextant");
const QUESTION = ["query", "findReferences", "-s", "getUltimateAnswer", "--json"];

async function withEarlierDaemon(t) {
  const box = sandbox(t);
  box.fixture("clangd");
  assert.equal((await box.run(earlier, QUESTION)).json.status, "complete");
  const { daemon, servers } = (await box.run(earlier, ["status", "--json"])).json;
  assert.equal(daemon.version, "0.1.1");
  const isRunning = () => box.processes().some(({ pid }) => [daemon.pid, servers[0].pid].includes(pid));
  return { box, isRunning };
}

test("the plugin and the settings of 0.1.1 work unchanged, and its daemon leaves", async (t) => {
  const { box, isRunning } = await withEarlierDaemon(t);
  assert.equal((await box.run(earlier, ["init", "--symbol-finder"])).code, 0);
  const plugin = () => box.read(".opencode/plugins/sextant/sextant.ts") + box.read("opencode.json");
  const before = plugin();
  for (const version of VERSIONS) {
    await opencode(box, version, async (model) => {
      assert.match(await model.call("lsp", { operation: "goToDefinition", symbol: "getUltimateAnswer" }), /return 42/);
    });
  }
  await until("the earlier daemon and its server to leave", () => !isRunning());
  assert.equal(plugin(), before);
  assert.match((await box.sextant("init")).stdout, /Updated the plugin/);
  assert.equal((await box.sextant("doctor")).code, 0);
});

test("it stays while an editor uses it", async (t) => {
  const { box, isRunning } = await withEarlierDaemon(t);
  const editor = new Client(box.spawn(earlier, ["proxy", "clangd"]));
  await editor.request("initialize", { rootUri: `file://${box.project}`, capabilities: {} });
  editor.notify("initialized", {});
  assert.equal((await box.sextant(...QUESTION)).json.status, "complete");
  assert.ok(await editor.request("workspace/symbol", { query: "getUltimateAnswer" }));
  assert.ok(isRunning());
  await editor.leave();
  await until("the earlier daemon to leave", () => !isRunning());
});

test("stop ends it too", async (t) => {
  const { box, isRunning } = await withEarlierDaemon(t);
  assert.match((await box.sextant("stop")).stdout, /Stopped/);
  assert.ok(!isRunning());
});

// A new user's first minutes. `tests/release` runs this with each installed binary.

import assert from "node:assert/strict";
import test from "node:test";
import { opencode, VERSIONS } from "./support/opencode.mjs";
import { sandbox } from "./support/sandbox.mjs";

test("init, doctor, and a first question in each OpenCode", async (t) => {
  const box = sandbox(t);
  box.fixture("clangd");
  for (const command of ["init", "doctor"]) {
    const { code, stdout, stderr } = await box.sextant(command);
    assert.equal(code, 0, stdout + stderr);
  }
  const { json } = await box.sextant("query", "findReferences", "-s", "getUltimateAnswer", "--json");
  assert.deepEqual([json.status, json.total > 2], ["complete", true]);
  for (const version of VERSIONS) {
    await opencode(box, version, async (model) => {
      assert.match(await model.call("lsp", { operation: "goToDefinition", symbol: "getUltimateAnswer" }), /return 42/);
    });
  }
});

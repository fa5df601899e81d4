// A slice of benches/check.mjs: seeded edits in a real project, judged by its compiler.

import assert from "node:assert/strict";
import test from "node:test";
import { faults, trials } from "../benches/oracle/edits.mjs";
import { project } from "../benches/oracle/projects.mjs";
import { sandbox } from "./support/sandbox.mjs";

test("rxjs: a complete check names the files that tsc newly rejects, and no others", async (t) => {
  const records = await trials(sandbox(t), project("rxjs"), 3);
  assert.deepEqual(faults(records), []);
  const complete = records.filter(({ json }) => json.status === "complete");
  const kinds = new Set(complete.map(({ rejected }) => rejected.length > 0));
  assert.equal(kinds.size, 2, `a breaking and a harmless edit must be judged: ${JSON.stringify(records)}`);
});

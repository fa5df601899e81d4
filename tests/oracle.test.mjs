// A slice of the compiler oracle, benches/oracle.mjs: a few declarations of two real projects.

import assert from "node:assert/strict";
import { test } from "node:test";
import { checkOut } from "../benches/oracle/ask.mjs";
import { project } from "../benches/oracle/projects.mjs";
import { score } from "../benches/oracle/score.mjs";
import { sandbox } from "./support/sandbox.mjs";

for (const [name, count] of Object.entries({ rxjs: 10, walkdir: 5 })) {
  test(name, async (t) => {
    const [box, subject] = [sandbox(t), project(name)];
    await checkOut(box, subject);

    await t.test("complete answers hold every line that the compiler rejects after a rename", async () => {
      const { misses, tested, causes } = await score(box, subject, count);
      assert.deepEqual(misses, []);
      assert.ok(tested >= count, `only ${tested} lines were tested; answers were not complete for: ${causes}`);
    });

    await t.test("the oracle notices when one result is dropped from each answer", async (t) => {
      const sextant = box.sextant.bind(box);
      const dropped = [];
      t.mock.method(box, "sextant", async (...words) => {
        const { json } = await sextant(...words);
        const last = json.results?.findLast(({ role }) => !role);
        if (!last) return { json };
        dropped.push(`${last.path}:${last.line}`);
        return {
          json: { ...json, results: json.results.filter((it) => it.path !== last.path || it.line !== last.line) },
        };
      });
      const { misses } = await score(box, subject, count);
      assert.notEqual(misses.length, 0, `it did not miss any of ${dropped}`);
      for (const miss of misses) assert.ok(dropped.includes(box.path(miss.split(" ").at(-1))), miss);
    });
  });
}

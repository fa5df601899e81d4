// The time of a rename over 100 files, in each language. `writes` judges renames in real projects.

import assert from "node:assert/strict";
import { generate, projects } from "../tests/support/projects.mjs";
import { inSandbox, median, table, timed } from "./measure.mjs";

export default async function run() {
  const [rows, faults] = [[], []];
  for (const [server, subject] of Object.entries(projects)) {
    const [firsts, plans, writes] = [[], [], []];
    await inSandbox(async (box) => {
      generate(box, subject, 100);
      const name = /settle/i.exec(box.read(subject.definition))[0];
      for (let round = 0; round < 4; round++) {
        const words = [
          "rename",
          "-f",
          subject.definition,
          "-s",
          name + "x".repeat(round),
          "--to",
          `${name}${"x".repeat(round)}x`,
        ];
        // The first plan follows the last round's write, so the server has yet to read every file again.
        for (const times of [firsts, plans]) times.push((await timed(() => box.sextant(...words)))[0]);
        const [took, { json }] = await timed(() => box.sextant(...words, "--apply", "--json"));
        assert.ok(
          json.applied && json.edits.length > 100 && json.check.errors.length === 0,
          JSON.stringify(json.notes),
        );
        writes.push(took);
      }
    });
    const [first, plan, write] = [firsts, plans, writes].map((times) => median(times.slice(1)) / 1000);
    rows.push({
      Server: server,
      "Plan after all changed, s": first.toFixed(2),
      "Plan, warm, s": plan.toFixed(2),
      "Plan, write and check, s": write.toFixed(2),
    });
    if (plan > 1) faults.push(`${server}: over 1 s for the plan of 100 files`);
  }
  table(rows);
  if (faults.length > 0) assert.fail(faults.join("\n"));
}

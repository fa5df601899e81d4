// Seeded moves of declarations, changes of signatures and deletions in real projects, judged as the other writes are.
//
// PROJECT: names, with commas between. OPERATION: likewise. COUNT: how many of each, 20. SEED: which. VERBOSE: show each refusal.
// DIFFS: show each write.

import assert from "node:assert/strict";
import { SEED } from "../tests/support/random.mjs";
import { inSandbox, median, table } from "./measure.mjs";
import { NAMES, project } from "./writes/projects.mjs";
import { chooseDeletions, chooseExtractions, chooseSignatures } from "./writes/refactorings.mjs";
import { command, countByCode, explainRefusal } from "./writes/report.mjs";
import { trial } from "./writes/trial.mjs";

const COUNT = Number(process.env.COUNT ?? 20);
const [LEAST_APPLIED, LEAST_TIDY] = [0.85, 0.9];
const CHOOSERS = { delete: chooseDeletions, signature: chooseSignatures, move: chooseExtractions };

export default async function run() {
  const [rows, faults, totals] = [[], [], { all: 0, applied: 0, tidy: 0 }];
  const operations = process.env.OPERATION?.split(",") ?? Object.keys(CHOOSERS);
  for (const name of process.env.PROJECT?.split(",") ?? NAMES) {
    const subject = project(name);
    const writes = operations.flatMap((operation) => CHOOSERS[operation](subject, SEED, COUNT));
    const { records } = await inSandbox((box) => trial(box, subject, writes));
    for (const operation of operations) {
      const all = records.filter(({ words }) => words[0] === operation);
      const [applied, refused] = [true, false].map((wanted) => all.filter(({ answer }) => answer.applied === wanted));
      const [tidy, wrong] = [applied.filter((it) => it.isTidy), all.filter((it) => it.wrong)];
      rows.push({
        Project: name,
        Operation: operation,
        Applied: `${applied.length} of ${all.length}`,
        "Of those, on advice": applied.filter((it) => it.isAdvised).length,
        Refused: countByCode(refused),
        "Nothing new to format": tidy.length,
        "Median write, s": (median(all.map(({ time }) => time)) / 1000).toFixed(1),
        Wrong: wrong.length,
      });
      for (const [key, list] of Object.entries({ all, applied, tidy })) totals[key] += list.length;
      faults.push(...wrong.map((record) => `${name}: WRONG: ${command(record)}\n${record.wrong}`));
      if (!process.env.VERBOSE) continue;
      for (const record of refused) console.log(`${name}: ${explainRefusal(record)}\n`);
      for (const record of applied.filter((it) => !it.isTidy)) console.log(`${name}: untidy: ${command(record)}\n`);
    }
  }
  table(rows);
  if (totals.applied < LEAST_APPLIED * totals.all) faults.push("under 85% were applied");
  if (totals.tidy < LEAST_TIDY * totals.applied) faults.push("the formatter finds something new in over one of ten");
  if (faults.length > 0) assert.fail(faults.join("\n\n"));
}

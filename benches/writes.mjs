// Seeded renames and moves in real projects, judged by each project's compiler or type checker and by its own tests.
//
// PROJECT: names, with commas between. RENAMES: how many in each, 30. MOVES: 5. SEED: which. VERBOSE: show each refusal.

import assert from "node:assert/strict";
import { SEED } from "../tests/support/random.mjs";
import { inSandbox, median, table } from "./measure.mjs";
import { chooseMoves, chooseRenames } from "./writes/choose.mjs";
import { ALL_NAMES, project } from "./writes/projects.mjs";
import { command, countByCode, explainRefusal } from "./writes/report.mjs";
import { trial } from "./writes/trial.mjs";

const [RENAMES, MOVES] = [Number(process.env.RENAMES ?? 30), Number(process.env.MOVES ?? 5)];
const LEAST_APPLIED = 0.9;

/** How many were applied, and of how many. */
function appliedOf(records, operation) {
  const all = records.filter(({ words }) => words[0] === operation);
  return [all.filter(({ answer }) => answer.applied).length, all.length];
}

export default async function run() {
  const [rows, faults, typed] = [[], [], []];
  for (const name of process.env.PROJECT?.split(",") ?? ALL_NAMES) {
    const subject = project(name);
    const writes = [...chooseRenames(subject, SEED, RENAMES), ...chooseMoves(subject, SEED, MOVES)];
    const { tests, records } = await inSandbox((box) => trial(box, subject, writes));
    const refused = records.filter(({ answer }) => !answer.applied);
    const wrong = records.filter((record) => record.wrong);
    const share = (operation) => appliedOf(records, operation).join(" of ");
    if (!subject.hasUntypedTests) typed.push(...records);
    rows.push({
      Project: name,
      Tests: tests,
      "Renames applied": share("rename"),
      "Moves applied": share("move"),
      Refused: countByCode(refused),
      "Median write, s": (median(records.map(({ time }) => time)) / 1000).toFixed(1),
      Wrong: wrong.length,
    });
    faults.push(...wrong.map((record) => `${name}: WRONG: ${command(record)}\n${record.wrong}`));
    if (process.env.VERBOSE) for (const record of refused) console.log(`${name}: ${explainRefusal(record)}\n`);
  }
  table(rows);
  for (const operation of ["rename", "move"]) {
    const [applied, all] = appliedOf(typed, operation);
    if (applied < LEAST_APPLIED * all)
      faults.push(`${applied} of ${all} ${operation}s applied in typed code: under 90%`);
  }
  if (faults.length > 0) assert.fail(faults.join("\n\n"));
}

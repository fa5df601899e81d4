// findReferences in real projects, judged by each project's compiler: see oracle/rename.mjs and oracle/gcc.mjs.
// Every use that the compiler shows must be in a complete answer.
//
// PROJECT: names, with commas between. SYMBOLS: how many in each, 50. SEED: which. VERBOSE: show each answer.

import assert from "node:assert/strict";
import { inSandbox, table } from "./measure.mjs";
import { checkOut } from "./oracle/ask.mjs";
import { NAMES, project } from "./oracle/projects.mjs";
import { score } from "./oracle/score.mjs";

const SYMBOLS = Number(process.env.SYMBOLS ?? 50);
const LEAST_COMPLETE = 0.9;

export default async function run() {
  const [rows, causes, faults] = [[], [], []];
  for (const name of process.env.PROJECT?.split(",") ?? NAMES) {
    const subject = project(name);
    const result = await inSandbox(async (box) => {
      await checkOut(box, subject);
      return score(box, subject, SYMBOLS);
    });
    rows.push(result.row);
    causes.push(...result.causes.map((code) => ({ code, name })));
    faults.push(...result.misses);
    if (result.tested === 0) faults.push(`${name}: no complete answer had a rejected line, so nothing was tested`);
    if (subject.typed && result.share < LEAST_COMPLETE) faults.push(`${name}: under ${100 * LEAST_COMPLETE}% complete`);
  }
  table(rows);
  if (causes.length > 0) table(byFrequency(causes));
  if (faults.length > 0) assert.fail(faults.join("\n"));
}

function byFrequency(causes) {
  const counted = (values) =>
    [...new Set(values)]
      .map((value) => [value, values.filter((it) => it === value).length])
      .sort((a, b) => b[1] - a[1]);
  return counted(causes.map(({ code }) => code)).map(([code, count]) => ({
    "Why not complete": `\`${code}\``,
    Answers: count,
    Projects: counted(causes.filter((it) => it.code === code).map(({ name }) => name))
      .map((pair) => pair.join(" "))
      .join(", "),
  }));
}

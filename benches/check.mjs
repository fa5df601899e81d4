// `sextant check` on real history: a project's older release, with one file at a time from the next. Each answer is
// judged by the project's own checker run cold, and timed beside it warm. Then an edit with ten dependants.
//
// PROJECT: names, with commas between. STEPS: how many in each, 12. SEED: which. VERBOSE: show each step.

import assert from "node:assert/strict";
import { commit } from "../tests/support/breakable.mjs";
import { generate, projects } from "../tests/support/projects.mjs";
import { NAMES, project } from "./history/projects.mjs";
import { stepsOf } from "./history/steps.mjs";
import { faults, trials } from "./history/trials.mjs";
import { inSandbox, median, table, timed } from "./measure.mjs";

const STEPS = Number(process.env.STEPS ?? 12);
const CHOSEN = process.env.PROJECT?.split(",") ?? [...NAMES, "generated"];

const seconds = (milliseconds) => (milliseconds / 1000).toFixed(2);
const isComplete = ({ first }) => first.status === "complete";

export default async function run() {
  assert.ok(STEPS >= 2, "the first step is not timed, so STEPS must be 2 or more");
  const [rows, failures, all] = [[], [], []];
  for (const subject of CHOSEN.filter((name) => name !== "generated").map(project)) {
    const records = await play(subject);
    const times = timesOf(subject, records);
    rows.push(row(subject, records, times));
    failures.push(...[...records.flatMap(faults), ...tooSlow(times)].map((it) => `${subject.name}: ${it}`));
    all.push(...records);
  }
  if (rows.length > 0) table(rows);
  const complete = all.filter(isComplete).length;
  if (complete < 0.95 * all.length) failures.push(`${complete} of ${all.length} checks are complete: under 95%`);
  if (CHOSEN.includes("generated")) await tenDependants(failures);
  if (failures.length > 0) assert.fail(failures.join("\n"));
}

function play(subject) {
  const steps = stepsOf(subject, STEPS);
  return inSandbox(async (box) => {
    const records = [];
    for await (const record of trials(box, subject, steps)) {
      if (process.env.VERBOSE) console.log(`${subject.name}: ${describe(record)}`);
      records.push(record);
    }
    return records;
  });
}

function describe({ step, errors, checkerTime, first, again }) {
  const times = `${seconds(first.time)} s (${seconds(first.inCheckers)} in a checker), again ${seconds(again.time)} s, its checker ${seconds(checkerTime)} s`;
  const lists = ["missed", "invented", "unjudged"].filter((key) => first[key].length > 0);
  return [
    `${step}, ${errors} new: ${first.status}, ${times}`,
    ...first.notes.map((note) => JSON.stringify(note)),
    ...lists.map((key) => `${key}: ${first[key].join(", ")}`),
  ].join("\n  ");
}

/** Medians, and the target that follows from the checker's. The first step only warms both sides. */
function timesOf({ checker }, [, ...warm]) {
  const theirs = median(warm.map(({ checkerTime }) => checkerTime));
  const [first, again] = ["first", "again"].map((key) => median(warm.map((record) => record[key].time)));
  const own = median(warm.map(({ first }) => first.time - first.inCheckers));
  return { first, own, again, theirs, target: checker.hasFasterMode ? theirs / 5 : theirs * 1.1 + 100 };
}

const tooSlow = ({ first, again, target }) => [
  ...(first > target ? [`the whole answer takes ${seconds(first)} s, over ${seconds(target)} s`] : []),
  ...(again >= 100 ? [`the same check again takes ${again.toFixed(0)} ms, not under 100 ms`] : []),
];

function row({ name, checker }, records, times) {
  const complete = records.filter(isComplete);
  const total = (key) => complete.flatMap(({ first }) => first[key]).length;
  return {
    Project: name,
    Steps: records.length,
    Breaking: records.filter(({ errors }) => errors > 0).length,
    Complete: `${Math.round((100 * complete.length) / records.length)}%`,
    Missed: total("missed"),
    Invented: total("invented"),
    "Not reached": total("unjudged"),
    "Check, s": seconds(times.first),
    "Outside the checker, s": seconds(times.own),
    "Target, s": seconds(times.target),
    "Its checker, s": `${seconds(times.theirs)} (${checker.name})`,
    "Again, ms": times.again.toFixed(0),
  };
}

async function tenDependants(failures) {
  const rows = [];
  for (const [server, subject] of Object.entries(projects)) {
    const time = await inSandbox(async (box) => {
      generate(box, subject, 10);
      box.write({ ".gitignore": "node_modules\ntarget\nCargo.lock\n.cache\n" });
      await commit(box);
      await box.sextant("trust");
      const file = server === "clangd" ? "include/ledger.h" : subject.definition;
      const [original, times] = [box.read(file), []];
      for (let round = 0; round < 6; round++) {
        box.write({ [file]: original.replace(/settle\(/i, `gone${round}(`) });
        const [took, { json }] = await timed(() => box.sextant("check", "--json"));
        assert.ok(json.status === "complete" && json.errors.length > 0, JSON.stringify(json));
        times.push(took);
      }
      return median(times.slice(1));
    });
    rows.push({ Server: server, "Ten dependants, s": seconds(time) });
    if (time > 1000) failures.push(`${server}: over 1 s for ten dependants`);
  }
  table(rows);
}

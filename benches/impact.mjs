// Makes seeded functions of real projects fail, one at a time, and compares `sextant impact` with the whole suite's run.
// Then it times warm answers in pytest, which has 600 files.
//
// PROJECT: names, with commas between. COUNT: how many functions in each, 30. SEED: which. VERBOSE: show each.

import assert from "node:assert/strict";
import path from "node:path";
import { SEED } from "../tests/support/random.mjs";
import { checkOut } from "./history/copies.mjs";
import { project as releases } from "./history/projects.mjs";
import { SUITES } from "./impact/suites.mjs";
import { inSandbox, median, table, timed } from "./measure.mjs";
import { chooseFunctions, extent } from "./writes/functions.mjs";
import { NAMES, project } from "./writes/projects.mjs";
import { Checkout } from "./writes/trial.mjs";

const COUNT = Number(process.env.COUNT ?? 30);
const CHOSEN = process.env.PROJECT?.split(",") ?? [...NAMES, "pytest"];
const WARM_MS = 2000;

export default async function run() {
  const [rows, faults] = [[], []];
  for (const name of CHOSEN.filter((name) => name !== "pytest")) {
    const records = await inSandbox((box) => trial(box, project(name), SUITES[name]));
    const [complete, failing] = [records.filter((it) => it.isComplete), records.filter((it) => it.failed.length > 0)];
    const early = failing.filter(({ listed, failed }) => listed.slice(0, 3).some((file) => failed.includes(file)));
    const wrong = complete.filter((it) => it.missing.length > 0);
    const skipped = (key) =>
      records[0].skipped[key] === undefined
        ? ""
        : `${Math.round((100 * records.reduce((sum, it) => sum + it.skipped[key], 0)) / records.length)}%`;
    rows.push({
      Project: name,
      Complete: `${complete.length} of ${records.length}`,
      "A failing file missing": wrong.length,
      "One among the first three": `${early.length} of ${failing.length}`,
      "Time skipped: list": skipped("listed"),
      "likely part": skipped("likely"),
      peer: skipped("peer"),
      "Peer missed one": SUITES[name].peer
        ? records.filter((it) => it.failed.some((file) => !it.peer.includes(file))).length
        : "",
      "Median answer, s": (median(records.map(({ time }) => time)) / 1000).toFixed(1),
    });
    faults.push(...wrong.map((it) => `${name}: WRONG: ${it.name} fails ${it.missing.join(", ")}`));
    if (complete.length < 0.9 * records.length) faults.push(`${name}: under nine in ten are complete`);
    if (early.length < 0.9 * failing.length)
      faults.push(`${name}: a failing test is among the first three in under nine of ten`);
  }
  if (rows.length > 0) table(rows);
  if (CHOSEN.includes("pytest")) faults.push(...(await inSandbox(warmAnswers)));
  if (faults.length > 0) assert.fail(faults.join("\n"));
}

/** Each answer follows an edit to another function. The first one starts the server, and is not counted. */
async function warmAnswers(box) {
  const release = releases("pytest");
  await checkOut(box, release);
  const subject = { ...project("twine"), folder: release.older, pick: /^src\// };
  const times = [];
  for (const found of chooseFunctions(subject, SEED, ["function", "method"]).slice(0, COUNT + 1)) {
    const restore = makeFail(box, subject, found, SUITES.twine.failure);
    const [time, { json }] = await timed(() => box.sextant("impact", "--json"));
    const first = json.tests.slice(0, 3).map((it) => `${path.basename(it.path)}${it.likely ? "" : "?"}`);
    if (process.env.VERBOSE) console.log(`${found.file} ${found.name}: ${Math.round(time)} ms`, json.status, ...first);
    assert.notEqual(json.status, "failed");
    times.push(time);
    restore();
  }
  const [cold, ...warm] = times;
  const [Cold, Median, Longest] = [cold, median(warm), Math.max(...warm)].map((time) => (time / 1000).toFixed(2));
  table([{ Project: "pytest, in seconds", Cold, Median, Longest }]);
  return Math.max(...warm) < WARM_MS ? [] : [`pytest: a warm answer took ${Longest} s`];
}

/** Gives the function that takes it back. */
function makeFail(box, subject, { file, line }, failure) {
  const text = box.read(file);
  const lines = text.split("\n");
  const { opening } = extent(subject, lines, line);
  const indent = lines.find((own, at) => at > opening && own.trim()).match(/^\s*/)[0];
  box.write({ [file]: lines.toSpliced(opening + 1, 0, indent + failure).join("\n") });
  return () => box.write({ [file]: text });
}

async function trial(box, subject, suite) {
  await new Checkout(box, subject).create();
  await suite.prepare?.(box);
  const before = await suite.run(box);
  assert.ok(
    before.size > 0 && [...before.values()].every((it) => !it.failed),
    `${subject.name} fails before any change`,
  );
  const seconds = (files) => [...new Set(files)].reduce((sum, file) => sum + (before.get(file)?.seconds ?? 0), 0);
  const skips = (files) => files && 1 - seconds(files) / seconds(before.keys());
  const records = [];
  for (const { file, line, name } of chooseFunctions(subject, SEED, ["function", "method"]).slice(0, COUNT)) {
    const restore = makeFail(box, subject, { file, line }, suite.failure);
    const [time, { json }] = await timed(() => box.sextant("impact", "--json"));
    const files = (tests) => tests.map((test) => path.relative(box.project, test.path));
    const [listed, likely, peer] = [
      files(json.tests),
      files(json.tests.filter((it) => it.likely)),
      await suite.peer?.(box),
    ];
    const failed = [...(await suite.run(box))].filter(([, it]) => it.failed).map(([own]) => own);
    const missing = failed.filter((own) => !listed.includes(own));
    const skipped = { listed: skips(listed), likely: skips(likely), peer: skips(peer) };
    records.push({ name, time, isComplete: json.status === "complete", listed, peer, failed, missing, skipped });
    if (process.env.VERBOSE) {
      const places = failed.map((own) => listed.indexOf(own)).sort((a, b) => a - b);
      console.log(
        `${file} ${name}: ${Math.round(time)} ms, ${likely.length} likely of ${listed.length}, failing at ${places.slice(0, 6)}`,
        ...json.notes.map((it) => it.code),
      );
    }
    restore();
  }
  return records;
}

// Conversations in real projects, sent to `sextant hook` as Claude Code's events and judged by each project's checker.
//
// PROJECT: names, with commas between. STEPS: how many in each, 30. PAUSE: the seconds between them, 4.
// EDITS: for how many the first error is timed, 4. SEED: which changes. VERBOSE: show each event.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { commit, git } from "../tests/support/breakable.mjs";
import { Agent } from "./history/agent.mjs";
import { label, show } from "./history/changes.mjs";
import { differences, placeOf, placesOf } from "./history/compare.mjs";
import { checkOut } from "./history/copies.mjs";
import { NAMES, project } from "./history/projects.mjs";
import { COLLEAGUE, castOf, scriptOf } from "./history/script.mjs";
import { expected } from "./history/steps.mjs";
import { inSandbox, median, table } from "./measure.mjs";

const STEPS = Number(process.env.STEPS ?? 30);
const PAUSE_MS = 1000 * Number(process.env.PAUSE ?? 4);
const EDITS = Number(process.env.EDITS ?? 4);
const [WAIT_MS, FIRST_ERROR_MS, GIVE_UP_MS] = [500, 2000, 10_000];

const count = (list, test) => list.filter(test).length;
const isNineInTen = (list, test) => count(list, test) * 10 >= list.length * 9;
const tellsOf = ({ fresh }, { errors }) => errors.some((error) => fresh.flatMap(placesOf).includes(placeOf(error)));

export default async function run() {
  const results = [];
  for (const subject of (process.env.PROJECT?.split(",") ?? NAMES).map(project)) {
    const cast = castOf(subject);
    const script = scriptOf(subject, cast, STEPS);
    const result = await inSandbox(async (box) => {
      await prepare(box, subject, cast);
      const events = await converse(new Agent(box, subject, "conversation"), script);
      return { ...score(events), delays: await firstErrors(new Agent(box, subject, "timing"), cast) };
    });
    results.push({ name: subject.name, ...result });
  }
  table(results.map(row));
  const failures = [...results.flatMap(failuresOf), ...failuresOfAll(results)];
  if (failures.length > 0) assert.fail(failures.join("\n"));
}

/** The older release, and a branch on which someone else has committed an error. */
async function prepare(box, subject, { theirs }) {
  await checkOut(box, subject);
  await git(box, "switch", "--create", COLLEAGUE);
  show(subject, box.project, [theirs]);
  await git(box, "add", "--all");
  await git(box, "commit", "--message", "theirs", "--author", "Colleague <colleague@example.invalid>");
  await git(box, "switch", "-");
}

/** Gives each step with its `reply`, between the start and the stop. */
async function converse(agent, script) {
  const events = [];
  const record = (name, step, reply) => {
    events.push({ ...step, name, reply, ...differences(step.expected, reply.errors) });
    if (process.env.VERBOSE) console.log(describe(events.at(-1)));
  };
  record("start", { expected: expected(agent.project, [], []) }, await agent.start());
  for (const step of script) {
    await sleep(PAUSE_MS);
    const { git: command, change, work } = step;
    if (command) record(`git ${command}`, step, await agent.git(command));
    else
      record(`${work.includes(change) ? "apply" : "undo"} ${label(change)}`, step, await agent.edit(change.file, work));
  }
  await sleep(PAUSE_MS);
  record("stop", { expected: script.at(-1).expected }, await agent.stop());
  return events;
}

function describe({ name, isBreak, expected, reply, invented }) {
  const told = `${reply.errors.length} told of ${expected.fresh.length}`;
  const faults = invented.length > 0 ? [`false: ${invented}`] : [];
  return [
    `${name}${isBreak ? " (breaks)" : ""}: ${reply.wait.toFixed(0)} ms, ${told}`,
    ...faults,
    ...reply.others,
  ].join("\n  ");
}

/** How many events after the break at `at` it was heard. It is infinite if it was mended first, or never heard. */
function heardAfter(events, at) {
  const mended = events.findIndex((event, index) => index > at && event.expected.fresh.length === 0);
  const lasting = events.slice(at, mended < 0 ? undefined : mended);
  const heard = lasting.findIndex(({ expected, reply }) => tellsOf(expected, reply));
  return heard < 0 ? Infinity : heard;
}

function score(events) {
  const stop = events.at(-1);
  return {
    breaks: events.flatMap(({ isBreak }, at) => (isBreak ? [heardAfter(events, at)] : [])),
    isSentBack: stop.reply.isBlocked && tellsOf(stop.expected, stop.reply),
    invented: events.flatMap(({ name, invented }) => invented.map((place) => `${place} after ${name}`)),
    unjudged: events.flatMap(({ unjudged }) => unjudged),
    others: events.flatMap(({ reply }) => reply.others),
    wait: median(events.map(({ reply }) => reply.wait)),
  };
}

/** The milliseconds from each breaking edit to its first error, with an event every 100 ms. */
async function firstErrors(agent, { breaking }) {
  show(agent.project, agent.box.project, []);
  agent.box.write({ "NOTES.txt": "So that there is something to commit.\n" });
  await commit(agent.box);
  await agent.start();
  const delays = [];
  for (let at = 0; at < EDITS; at++) {
    await sleep(PAUSE_MS);
    const change = breaking[at % breaking.length];
    const [errors, start] = [expected(agent.project, [], [change]), performance.now()];
    // Blank lines at the end make a text that has not been checked before.
    let reply = await agent.edit(change.file, [change], "\n".repeat(at + 1));
    while (!tellsOf(errors, reply) && performance.now() - start < GIVE_UP_MS) {
      await sleep(100);
      reply = await agent.idle();
    }
    delays.push(tellsOf(errors, reply) ? performance.now() - start : Infinity);
    await agent.edit(change.file, []);
  }
  return delays;
}

const row = ({ name, breaks, isSentBack, invented, unjudged, others, wait, delays }) => ({
  Project: name,
  Breaks: breaks.length,
  "Heard by the next step": count(breaks, (steps) => steps <= 1),
  "By the stop": count(breaks, Number.isFinite),
  "Sent back": isSentBack ? "yes" : "no",
  "False errors": invented.length,
  "Not reached": unjudged.length,
  "Other messages": others.length,
  "Median wait, ms": wait.toFixed(0),
  "First errors, s": delays.map((time) => (Number.isFinite(time) ? (time / 1000).toFixed(2) : "none")).join(", "),
});

const failuresOf = ({ name, breaks, isSentBack, invented, others, wait }) =>
  [
    !breaks.every(Number.isFinite) && "a break was never heard",
    !isSentBack && "the stop was not sent back with the outstanding errors",
    invented.length > 0 && `told errors that did not exist, or were not the agent's: ${invented.join(", ")}`,
    others.length > 1 && `${others.length} other messages, such as: ${others[0]}`,
    wait >= WAIT_MS && `a median wait of ${WAIT_MS} ms or more`,
  ]
    .filter(Boolean)
    .map((failure) => `${name}: ${failure}`);

function failuresOfAll(results) {
  const [breaks, delays] = ["breaks", "delays"].map((key) => results.flatMap((result) => result[key]));
  return [
    !isNineInTen(breaks, (steps) => steps <= 1) && "under nine breaks in ten were heard by the next step",
    !isNineInTen(delays, (time) => time < FIRST_ERROR_MS) &&
      `under nine first errors in ten came in ${FIRST_ERROR_MS} ms`,
  ].filter(Boolean);
}

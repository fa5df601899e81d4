// Makes each step in Sextant's copy of a project and in its checker's, and lets the two take turns.

import assert from "node:assert/strict";
import path from "node:path";
import { commit } from "../../tests/support/breakable.mjs";
import { timed } from "../measure.mjs";
import { label, show } from "./changes.mjs";
import { differences } from "./compare.mjs";
import { checkersCopy, checkOut } from "./copies.mjs";
import { verdict } from "./verdicts.mjs";

/** The time of the project's checker, with whatever cache it keeps by itself. */
async function timeChecker(box, project, state) {
  const [cwd, [program, ...args]] = [checkersCopy(project), project.checker.own];
  const { failed } = verdict(project, state);
  show(project, cwd, state);
  const [time, { code, stdout, stderr }] = await timed(() => box.run(program, args, { cwd }));
  assert.equal(code !== 0, failed, `${program} contradicts its cold run: ${stdout}${stderr}`);
  return time;
}

async function check(box, expected) {
  const [time, { json }] = await timed(() => box.sextant("check", "--json", "--timeout", "170"));
  const listed = (json.errors ?? []).map((error) => ({ ...error, file: path.relative(box.project, error.path) }));
  const inCheckers = 1000 * Math.max(0, ...(json.checkers ?? []).map(({ seconds }) => seconds));
  return { time, inCheckers, status: json.status, notes: json.notes, ...differences(expected, listed) };
}

/** Yields a record for each step: its `first` check, the same `again`, and with `isTimed` the `checkerTime`. */
export async function* trials(box, project, steps, { isTimed = true } = {}) {
  await checkOut(box, project);
  let isBroken = false;
  for (const { base, change, expected } of steps) {
    if (base.length > 0 && !isBroken) {
      show(project, box.project, base);
      await commit(box);
      isBroken = true;
    }
    const state = [...base, change];
    const checkerTime = isTimed ? await timeChecker(box, project, state) : undefined;
    show(project, box.project, state);
    const [first, again] = [await check(box, expected), await check(box, expected)];
    const step = `${label(change)} (${change.kind}${isBroken ? ", on a broken baseline" : ""})`;
    yield { step, errors: expected.fresh.length, checkerTime, first, again };
  }
}

/** What the checker contradicts in a complete check. */
export function faults({ step, first, again }) {
  const isWrong = ({ status, missed, invented }) => status === "complete" && missed.length + invented.length > 0;
  const wrong = [first, again].find(isWrong);
  if (!wrong) return [];
  return [`${step}${wrong === again ? ", asked again" : ""}: missed [${wrong.missed}], invented [${wrong.invented}]`];
}

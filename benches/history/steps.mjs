// A seeded choice of a project's changes. The checker's verdicts sort them into breaking and harmless ones.

import { SEED, seeded, shuffled } from "../../tests/support/random.mjs";
import { changesOf } from "./changes.mjs";
import { expectation } from "./compare.mjs";
import { verdict } from "./verdicts.mjs";

/** What the steps are, in turn. Those that end in `!` are made on a baseline that is already broken. */
const TURNS =
  "breaking harmless breaking! deletion settings other breaking source harmless! breaking unlinked deletion!";

export const expected = (project, base, state) =>
  expectation(verdict(project, base), verdict(project, state), verdict(project, []).reached);

/** Hands out each change once. */
export class Pool {
  #project;
  #left;

  constructor(project) {
    this.#project = project;
    this.#left = shuffled(changesOf(project), seeded(SEED));
  }

  /** A change of a kind, or a `breaking` or `harmless` source file. It is nothing when none is left. */
  take(wanted) {
    const fresh = (change) => expected(this.#project, [], [change]).fresh;
    const fits = {
      breaking: (change) => change.kind === "source" && fresh(change).some(({ file }) => file),
      harmless: (change) => this.#isChecked(change) && fresh(change).length === 0,
    };
    const at = this.#left.findIndex(fits[wanted] ?? (({ kind }) => kind === wanted));
    if (at >= 0) return this.#left.splice(at, 1)[0];
    if (wanted === "unlinked" && this.#project.checker.links) return this.#emptyUnit();
    return wanted === "deletion" ? this.#deleteChanged() : undefined;
  }

  #isChecked({ kind, file }) {
    return kind === "source" && verdict(this.#project, []).reached.includes(file);
  }

  /** Real changes that only the linker rejects are rare, so a changed unit loses all its definitions. */
  #emptyUnit() {
    const emptied = (change) => ({ ...change, isEmptied: true });
    const isCall = ({ message }) => !message.includes("`main'");
    const breaks = (change) => expected(this.#project, [], [emptied(change)]).fresh.some(isCall);
    const at = this.#left.findIndex((it) => it.file.endsWith(".cpp") && this.#isChecked(it) && breaks(it));
    return at < 0 ? undefined : emptied(this.#left.splice(at, 1)[0]);
  }

  /** Where the newer release deletes too few files, one that it changes is deleted. */
  #deleteChanged() {
    const at = this.#left.findIndex((change) => this.#isChecked(change));
    return at < 0 ? undefined : { ...this.#left.splice(at, 1)[0], isDeleted: true, kind: "deletion" };
  }
}

/** Each step is `{ base, change, expected }`. The first one's change breaks the later baseline, whose steps come last. */
export function stepsOf(project, count) {
  const [pool, turns, steps] = [new Pool(project), TURNS.split(" "), []];
  for (let at = 0; at < count; at++) {
    const turn = turns[at % turns.length];
    const change = pool.take(turn.replace("!", "")) ?? pool.take("source");
    if (!change) throw new Error(`${project.name} has changes for only ${at} steps`);
    const base = turn.endsWith("!") ? [steps[0].change] : [];
    steps.push({ base, change, expected: expected(project, base, [...base, change]) });
  }
  return steps.toSorted((a, b) => a.base.length - b.base.length);
}

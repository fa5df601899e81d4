// A conversation's steps, with the errors that exist after each. It only plans: nothing here touches Sextant's copy.

import { expected, Pool } from "./steps.mjs";

export const COLLEAGUE = "colleague";

const [STATUS, DIFF] = [{ git: "status" }, { git: "diff" }];
const ADD = { git: "add --all" };
const COMMIT = { git: "commit --all --message work", after: ({ work }) => ({ head: work }) };
const STASH = { git: "stash --include-untracked", after: ({ work, head }) => ({ stash: work, work: head }) };
const POP = { git: "stash pop", after: ({ stash }) => ({ work: stash }) };

const apply = (change) => ({ change, after: ({ work }) => ({ work: [...new Set([...work, change])] }) });
const undo = (change) => ({ change, after: ({ work }) => ({ work: work.filter((it) => it !== change) }) });
const switchTo = (name, state) => ({ git: `switch ${name}`, after: () => ({ work: state, head: state, base: state }) });

/** It begins and ends with the older release, all committed, so it can be repeated. */
const round = ({ breaking: [a, b, c, d], harmless: [x, y], theirs }, number) => [
  ...[apply(x), STATUS, apply(a), DIFF, ADD, undo(a), ADD, COMMIT, undo(x), COMMIT],
  ...[apply(b), apply(y), STASH, STATUS, POP, undo(b), undo(y)],
  ...[switchTo(COLLEAGUE, [theirs]), { git: "log -3" }, switchTo("-", []), { git: `switch -c topic-${number}` }],
  ...[apply(c), ADD, COMMIT, undo(c), COMMIT, apply(d), STATUS, undo(d)],
];

/** The changes that a conversation is made of. One is used twice where the releases have too few. */
export function castOf(project) {
  const pool = new Pool(project);
  const some = (kind, count) => {
    const found = Array.from({ length: count }, () => pool.take(kind)).filter(Boolean);
    if (found.length === 0) throw new Error(`${project.name} has no ${kind} change`);
    return Array.from({ length: count }, (_, at) => found[at % found.length]);
  };
  const [theirs, ...breaking] = some("breaking", 5);
  return { theirs, breaking, harmless: some("harmless", 2) };
}

/**
 * Each step has a `change` to apply or take back, or a `git` command; the state `work` that it leaves; and what is
 * `expected` then, beyond what others committed. An edit that adds errors `isBreak`. The last step is one.
 */
export function scriptOf(project, cast, count) {
  const actions = [];
  for (let number = 1; actions.length < count; number++) actions.push(...round(cast, number));
  let [state, had] = [{ base: [], head: [], work: [] }, 0];
  const advance = ({ after, ...action }) => {
    state = { ...state, ...after?.(state) };
    const now = expected(project, state.base, state.work);
    const errors = now.fresh.filter(({ file }) => file).length;
    const isBreak = cast.breaking.includes(action.change) && state.work.includes(action.change) && errors > had;
    had = errors;
    return { ...action, work: state.work, expected: now, isBreak };
  };
  const steps = actions.slice(0, count - 1).map(advance);
  return [...steps, advance(apply(cast.breaking.find((change) => !state.work.includes(change))))];
}

// Chooses the declarations to ask about. A declaration is `{ file, line, offset, name, kind, owner }`.

import { seeded, shuffled } from "../../tests/support/random.mjs";

/** Each kind in turn, and those that are asked about most twice. */
const TURNS = ["function", "method", "type", "field", "constant", "method", "function"];

/** Distinct names, each on at least two lines of code. A smaller count gives the start of the same list. */
export function choose(project, sources, seed, count) {
  const uses = new Map();
  for (const line of [...sources.values()].flat().filter((text) => !/^\s*(\/?\*|\/\/|# )/.test(text))) {
    for (const word of new Set(line.match(/\w+/g))) uses.set(word, (uses.get(word) ?? 0) + 1);
  }
  const picked = new Map([...sources].filter(([file]) => project.pick.test(file)));
  const all = project
    .declarations(project, picked)
    .filter(({ name }) => /^(?!__)\w\w+$/.test(name) && uses.get(name) > 1);
  const left = shuffled(all, seeded(seed));
  const chosen = new Map();
  for (let turn = 0; chosen.size < count && left.length > 0; turn++) {
    const at = left.findIndex(({ kind }) => kind === TURNS[turn % TURNS.length]);
    const [declaration] = at < 0 ? [] : left.splice(at, 1);
    if (declaration && !chosen.has(declaration.name)) chosen.set(declaration.name, declaration);
  }
  return [...chosen.values()];
}

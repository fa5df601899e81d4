// The compiler's verdicts on a project's chosen declarations. They do not depend on Sextant, so they are kept on disk.

import fs from "node:fs";
import { choose } from "./choose.mjs";
import { Scratch } from "./scratch.mjs";

/** Raise this with a change that gives other verdicts for the same declaration. */
const METHOD = 1;

/** The chosen declarations, each with `rejected`: the `file:line` of the uses that the compiler showed. */
export function verdicts(project, sources, seed, count) {
  const store = `${project.folder}.verdicts-${METHOD}-seed-${seed}.json`;
  const known = fs.existsSync(store) ? JSON.parse(fs.readFileSync(store, "utf8")) : {};
  const key = ({ file, line, name }) => `${file}:${line}:${name}`;
  const chosen = choose(project, sources, seed, count);
  const unknown = chosen.filter((declaration) => !known[key(declaration)]);
  if (unknown.length > 0) {
    const scratch = new Scratch(project);
    try {
      const rejected = project.compiler(scratch, unknown);
      for (const declaration of unknown) known[key(declaration)] = [...rejected.get(declaration.name)].sort();
    } finally {
      scratch.remove();
    }
    fs.writeFileSync(`${store}.${process.pid}`, JSON.stringify(known, null, 1));
    fs.renameSync(`${store}.${process.pid}`, store);
  }
  return chosen.map((declaration) => ({ ...declaration, rejected: known[key(declaration)] }));
}

// Makes the same seeded edits in a checkout and in a scratch copy, and compares `sextant check` with the compiler.

import fs from "node:fs";
import path from "node:path";
import { commit } from "../../tests/support/breakable.mjs";
import { SEED } from "../../tests/support/random.mjs";
import { timed } from "../measure.mjs";
import { checkOut } from "./ask.mjs";
import { choose } from "./choose.mjs";
import { CHECKERS, newlyRejected } from "./rejections.mjs";
import { renaming } from "./rename.mjs";
import { Scratch } from "./scratch.mjs";
import { readSources } from "./sources.mjs";

/** One record for each edit. Of three, two rename only a declaration, and one moves a file's lines down. */
export async function trials(box, project, count) {
  const checker = CHECKERS[project.language];
  await checkOut(box, project);
  await commit(box);
  const scratch = new Scratch(project);
  try {
    const before = checker.errors(scratch);
    const records = [];
    for (const [at, declaration] of choose(project, readSources(project), SEED, count).entries()) {
      const { file, name } = declaration;
      const isHarmless = at % 3 === 2;
      const original = box.read(file);
      scratch.insert([isHarmless ? { file, line: 1, offset: 0, text: "\n\n" } : renaming(declaration)]);
      box.write({ [file]: fs.readFileSync(scratch.path(file), "utf8") });
      const [compilerTime, after] = await timed(() => checker.errors(scratch, file));
      const [time, { json }] = await timed(() => box.sextant("check", "--json", "--timeout", "170"));
      const rejected = newlyRejected(scratch, before, after);
      const named = [...new Set(json.errors.map((error) => path.relative(box.project, error.path)))].sort();
      const edit = isHarmless ? `blank lines in ${file}` : `${name} renamed in ${file}`;
      records.push({ edit, json, time, compilerTime, rejected, ...differences(checker, rejected, named) });
      scratch.restore();
      box.write({ [file]: original });
    }
    return records;
  } finally {
    scratch.remove();
  }
}

/** A compiler that stops at a broken package says nothing of those that import it. */
function differences({ stopsEarly, onlyUnits }, rejected, named) {
  const wasCompiled = (file) => rejected.length === 0 || rejected.some((it) => path.dirname(it) === path.dirname(file));
  const isJudged = (file) =>
    (!stopsEarly || (wasCompiled(file) && !/_test\.go$/.test(file))) && !(onlyUnits && /\.h$/.test(file));
  return {
    missed: rejected.filter((file) => !named.includes(file)),
    invented: named.filter((file) => isJudged(file) && !rejected.includes(file)),
  };
}

/** What the compiler contradicts in a complete check. */
export const faults = (records) =>
  records
    .filter(({ json, missed, invented }) => json.status === "complete" && missed.length + invented.length > 0)
    .map(({ edit, missed, invented }) => `${edit}: missed [${missed}], invented [${invented}]`);

// Finds the uses of declarations by renaming them and reading a compiler's errors.
//
// One error hides others: a broken import hides the uses below it, and a broken package those that depend on it. So
// each rejected name is renamed too, as a programmer would, and the compiler runs again until it finds nothing new.
// That also lets many declarations share a run. Members are renamed apart from the rest, since a class whose base is
// gone lacks members that were never renamed.

import { spellings } from "./sources.mjs";

/** Makes a name that no project has, and keeps its case, which Go reads. */
export const SUFFIX = "_zq";

/**
 * Turns `errors(scratch)`, which gives `[{ file, line, offset, length, message, isShorthand }]`, into a function from
 * declarations to their rejected lines. `stopsEarly` says that an error keeps the compiler from checking other packages.
 */
export const byRenaming =
  (errors, { stopsEarly = false } = {}) =>
  (scratch, declarations) => {
    const identity = ({ file, line, message }) => `${file}:${line}:${message.replaceAll(SUFFIX, "")}`;
    const known = new Set(errors(scratch).map(identity));
    if (stopsEarly && known.size > 0) throw new Error(`the project does not compile: ${[...known].join("\n")}`);
    const newErrors = () => errors(scratch).filter((error) => !known.has(identity(error)));
    const rejected = new Map(declarations.map(({ name }) => [name, new Set()]));
    const judge = (batch) => {
      if (batch.length === 0) return;
      const isMended = follow(scratch, batch, newErrors, rejected);
      if (isMended || !stopsEarly || batch.length === 1) return;
      judge(batch.slice(0, batch.length >> 1));
      judge(batch.slice(batch.length >> 1));
    };
    judge(declarations.filter(({ owner }) => !owner));
    judge(declarations.filter(({ owner }) => owner));
    return rejected;
  };

export const renaming = ({ file, line, offset, name }) => ({ file, line, offset: offset + name.length, text: SUFFIX });

/** Adds the batch's rejected lines to `rejected`, and says whether the code compiled in the end. */
function follow(scratch, batch, newErrors, rejected) {
  let errors;
  for (let edits = batch.map(renaming); edits.length > 0; ) {
    scratch.insert(edits);
    errors = newErrors();
    edits = [];
    for (const error of errors) {
      const text = scratch.line(error.file, error.line);
      for (const { name } of batch.filter(({ name }) => spellings(error.message, name).length > 0)) {
        const offset = spellings(text, name).find((at) => at >= error.offset && at < error.offset + error.length);
        if (offset === undefined) continue;
        rejected.get(name).add(`${error.file}:${error.line}`);
        // A shorthand is two names at once, and the uses of the other one are no uses of this symbol.
        if (error.isShorthand?.(text, offset, name)) continue;
        edits.push(renaming({ ...error, offset, name }));
        // Python exports a name by importing it as itself.
        if (spellings(text, `${name} as ${name}`).includes(offset))
          edits.push(renaming({ ...error, offset: offset + `${name} as `.length, name }));
      }
    }
  }
  scratch.restore();
  return errors.length === 0;
}

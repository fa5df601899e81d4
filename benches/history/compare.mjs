// Which of a checker's errors are new, and how a list of Sextant's differs from them.

export const placeOf = ({ file, line }) => `${file}:${line}`;
export const placesOf = (error) => (error.file ? [placeOf(error), ...error.also] : []);

/** Takes from `errors` and from `old` the pairs that agree in `fields`, and gives those of `errors`. */
function pair(errors, old, fields) {
  const paired = [];
  for (const error of [...errors]) {
    const at = old.findIndex((it) => fields.every((field) => it[field] === error[field]));
    if (at < 0) continue;
    old.splice(at, 1);
    paired.push(...errors.splice(errors.indexOf(error), 1));
  }
  return paired;
}

/**
 * From two verdicts, and the files that the checker reaches when nothing stops it. `fresh` errors are surely new.
 * `unsure` ones may be called new or old: an old error's line or message was rewritten, or one had hidden their file.
 */
export function expectation(before, after, reachable) {
  const [left, old] = [[...after.errors], [...before.errors]];
  pair(left, old, ["file", "text", "message", "line"]);
  pair(left, old, ["file", "text", "message"]);
  const rewritten = [...pair(left, old, ["file", "text"]), ...pair(left, old, ["file", "message"])];
  const mayHaveBeenHidden = ({ file }) => reachable.includes(file) && !before.reached.includes(file);
  return {
    fresh: left.filter((error) => !mayHaveBeenHidden(error)),
    unsure: [...rewritten, ...left.filter(mayHaveBeenHidden)],
    reached: after.reached,
  };
}

/** `listed` are `{ file, line }`. Those that the checker can neither confirm nor contradict are `unjudged`. */
export function differences({ fresh, unsure, reached }, listed) {
  const told = listed.map(placeOf);
  const isTold = (error) => (error.file ? placesOf(error).some((place) => told.includes(place)) : told.length > 0);
  const allowed = [...fresh, ...unsure].flatMap(placesOf);
  const surplus = listed.filter((error) => !allowed.includes(placeOf(error)));
  // An error without a place, such as the linker's, may be told anywhere.
  const isJudged = ({ file }) => reached.includes(file) && fresh.every((error) => error.file);
  const distinct = (errors) => [...new Set(errors.map((error) => (error.file ? placeOf(error) : error.message)))];
  return {
    missed: distinct(fresh.filter((error) => !isTold(error))),
    invented: distinct(surplus.filter(isJudged)),
    unjudged: distinct(surplus.filter((error) => !isJudged(error))),
  };
}

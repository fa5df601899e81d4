// The functions of a project, with their text, for the benchmarks that change one.

import { seeded, shuffled } from "../../tests/support/random.mjs";
import { readSources } from "../oracle/sources.mjs";

/** Distinct names that some other line spells. `kinds` has "function", "method" or both. */
export function chooseFunctions(project, seed, kinds) {
  const sources = readSources(project);
  const code = [...sources.values()].flat().filter((line) => !/^\s*(\/?\*|\/\/|# )/.test(line));
  const words = code.flatMap((line) => [...new Set(line.match(/\w+/g))]);
  const uses = words.reduce((all, word) => all.set(word, (all.get(word) ?? 0) + 1), new Map());
  const picked = new Map([...sources].filter(([file]) => project.pick.test(file)));
  const isFree = ({ file, line, name, kind }) =>
    kinds.includes(kind) &&
    /^(?!__|main$|constructor$)\w\w+$/.test(name) &&
    uses.get(name) > 1 &&
    !project.fixed.test(name) &&
    !/^\s*(@.*property|get |set )/m.test(
      sources
        .get(file)
        .slice(Math.max(line - 3, 0), line)
        .join("\n"),
    ) &&
    !sources.get(file).slice(0, line).includes("mod tests {");
  const all = shuffled(project.declarations(project, picked).filter(isFree), seeded(seed));
  const defined = all.map((found) => definitionOf(project, sources, found)).filter(Boolean);
  return [...new Map(defined.toReversed().map((found) => [found.name, found])).values()].toReversed();
}

/** A C function is found by its prototype. */
function definitionOf(project, sources, found) {
  if (extent(project, sources.get(found.file), found.line)) return found;
  const head = new RegExp(`^\\w.*\\b${found.name}\\(`);
  for (const [file, lines] of project.language === "C" ? sources : []) {
    const line = lines.findIndex((text, at) => head.test(text) && extent(project, lines, at + 1)) + 1;
    if (line > 0 && project.pick.test(file)) return { ...found, file, line };
  }
  return undefined;
}

/** From 0: the line that opens the body and the last one, by the indentation of formatted code. */
export function extent({ language }, lines, line) {
  const indent = lines[line - 1].match(/^\s*/)[0];
  const isClosed = (head) => head.split("(").length === head.split(")").length;
  const endsHead = (text, at) =>
    (language === "Python" ? /:$/ : /[{;}]$/).test(text) && isClosed(lines.slice(line - 1, at + 1).join(""));
  const opening = lines.findIndex((text, at) => at >= line - 1 && endsHead(text, at));
  if (opening < 0 || /[;}]$/.test(lines[opening]) || opening > line + 20) return undefined;
  const isOutside = (text, at) =>
    at > opening && text.trim() && !/^#/.test(text) && !new RegExp(`^${indent}\\s`).test(text);
  const after = lines.findIndex(
    (text, at) => isOutside(text, at) && (language === "Python" || text.startsWith(`${indent}}`)),
  );
  const endsInAString = lines.slice(opening, after).join("").split("`").length % 2 === 0;
  if (language !== "Python") return after < 0 || endsInAString ? undefined : { opening, last: after };
  return { opening, last: lines.findLastIndex((text, at) => (after < 0 || at < after) && text.trim()) };
}

/** Where it is now, since an earlier write may have shifted it: `{ lines, line }`. */
export function locate(box, project, { file, line, name }) {
  const lines = box.read(file).split("\n");
  const head = new RegExp(`^\\s*(?!return|if|else|for|while)(\\w[^=(]*|func \\(.*\\) )?\\b${name}\\b\\s*([(<]|=|:)`);
  const heads = lines.map((_, at) => at + 1).filter((at) => head.test(lines[at - 1]) && extent(project, lines, at));
  return { lines, line: heads.sort((a, b) => Math.abs(a - line) - Math.abs(b - line))[0] ?? line };
}

/** The words that name it to Sextant. */
export function naming(box, project, found) {
  const { lines, line } = locate(box, project, found);
  const head = lines[line - 1].slice(
    0,
    lines[line - 1].search(new RegExp(`\\b${found.name}\\b`)) + found.name.length + 1,
  );
  return ["-f", found.file, "-s", found.name, "-F", `${line}: ${head}`];
}

// Chooses moves of declarations, changes of signatures and deletions. Each is a write, as in choose.mjs.

import path from "node:path";
import { readSources } from "../oracle/sources.mjs";
import { chooseFunctions, extent, locate, naming } from "./functions.mjs";

const PARAMETERS = { Python: "zq: int", TypeScript: "zq: number", Go: "zq int", Rust: "zq: u8", C: "int zq" };

/** Every other one goes to a new file, and the rest to a file beside their own. `advised` follows a refusal's advice. */
export function chooseExtractions(project, seed, count) {
  const sources = readSources(project);
  const files = [...sources.keys()].filter((file) => project.pick.test(file));
  const moving = ({ file, name }, turn) => {
    const isBeside = (other) =>
      other !== file && path.dirname(other) === path.dirname(file) && path.extname(other) === path.extname(file);
    const others = files.filter((other) => isBeside(other) && !/(^|\/)(index|__\w+|lib|main)\.\w+$/.test(other));
    const fresh = path.join(path.dirname(file), `zq${turn}${path.extname(file)}`);
    const to = (turn % 2 === 1 && others[turn % others.length]) || fresh;
    const advised = ({ notes: [note] }) => {
      if (!["IMPORT_CYCLE", "NAME_COLLISION", "NOT_MOVABLE"].includes(note.code)) return undefined;
      const along = [...note.suggestion.matchAll(/`(\w+)`/g)].map(([, other]) => other);
      return ["move", "-s", name, ...along, "-f", file, "--to", fresh];
    };
    return Object.assign(() => ["move", "-s", name, "-f", file, "--to", to], { advised });
  };
  const isAtTop = ({ file, line }) => /^\S/.test(sources.get(file)[line - 1]);
  return chooseFunctions(project, seed, ["function"]).filter(isAtTop).slice(0, count).map(moving);
}

/** In turn: a last parameter is added, a first one is added, and that one is removed again. */
export function chooseSignatures(project, seed, count) {
  const chosen = chooseFunctions(project, seed + 1, ["function", "method"]);
  const changing = (_, turn) => (box) => {
    const hasIt = (found) =>
      locate(box, project, found)
        .lines.slice(locate(box, project, found).line - 1)
        .slice(0, 2)
        .join("")
        .includes("zq");
    const found = chosen[turn % 3 === 2 && hasIt(chosen[turn - 1]) ? turn - 1 : turn];
    const { lines, line } = locate(box, project, found);
    const head = lines.slice(line - 1, extent(project, lines, line).opening + 1).join("");
    const endsOpen = /\.\.\.|\?:|[^=]=[^>]|\*\w*[,)]/.test(
      project.language === "C" || project.language === "Go" ? head.replace(/\*/g, "") : head.slice(head.indexOf("(")),
    );
    const added = ["--add", PARAMETERS[project.language], "--value", "0"];
    const first = [...added, "--order", "zq"];
    return [
      "signature",
      ...naming(box, project, found),
      ...[endsOpen ? first : added, first, head.includes("zq") ? ["--remove", "zq"] : first][turn % 3],
    ];
  };
  return chosen.slice(0, count).map(changing);
}

/** A project has little that is unused, so each deletes a copy of a function, which `prepare` has put after it. */
export function chooseDeletions(project, seed, count) {
  const deleting = (found) => {
    const name = found.name + (["Go", "TypeScript"].includes(project.language) ? "Zq" : "_zq");
    const prepare = (box) => {
      const { lines, line } = locate(box, project, found);
      const { last } = extent(project, lines, line);
      const head = line - (lines[line - 1].startsWith(found.name) ? 2 : 1);
      const first = lines.findLastIndex((text, at) => at < head && !/^\s*(\/\/|\/?\*|@|#\[)/.test(text)) + 1;
      const copy = lines
        .slice(first, last + 1)
        .map((text, at) => (at === line - 1 - first ? text.replace(new RegExp(`\\b${found.name}\\b`), name) : text));
      const gap = project.language === "Python" && found.kind === "function" ? ["", ""] : [""];
      box.write({ [found.file]: lines.toSpliced(last + 1, 0, ...gap, ...copy).join("\n") });
    };
    return Object.assign(() => ["delete", "-f", found.file, "-s", name], { prepare });
  };
  return chooseFunctions(project, seed + 2, ["function"])
    .slice(0, count)
    .map(deleting);
}

// Chooses the writes. A write is a function from the sandbox, as earlier writes left it, to the words of a command.

import path from "node:path";
import { seeded, shuffled } from "../../tests/support/random.mjs";
import { choose } from "../oracle/choose.mjs";
import { readSources } from "../oracle/sources.mjs";

/** Files that a language or a build finds by their name. */
const FIXED_FILE = /(^|\/)(index|__\w+|lib|mod|main)\.\w+$/;

/** Two names in three also occur in a string, while such names last. A smaller count gives the start of the same list. */
export function chooseRenames(project, seed, count) {
  const sources = readSources(project);
  const quoted = wordsInStrings(sources);
  const all = choose(project, sources, seed, Infinity).filter((found) => isRenameable(project, sources, found));
  const [inStrings, others] = [true, false].map((wanted) => all.filter(({ name }) => quoted.has(name) === wanted));
  const next = (turn) =>
    turn % 3 === 2 ? (others.shift() ?? inStrings.shift()) : (inStrings.shift() ?? others.shift());
  return all.slice(0, count).map((_, turn) => renaming(project, next(turn)));
}

/** Every other file goes to another folder, where its language has no rule against that. */
export function chooseMoves(project, seed, count) {
  const files = [...readSources(project).keys()].filter((file) => project.pick.test(file) && !FIXED_FILE.test(file));
  const folders = [...new Set(files.map(path.dirname))];
  const moving = (file, turn) => {
    const [folder, name] = [path.dirname(file), path.basename(file)];
    const leaves = turn % 2 === 0 && !["Go", "Rust"].includes(project.language);
    const elsewhere = folders.find((other) => other !== folder) ?? path.join(folder, "zq");
    return () => ["move", file, leaves ? path.join(elsewhere, name) : path.join(folder, `zq_${name}`)];
  };
  return shuffled(files, seeded(seed)).slice(0, count).map(moving);
}

/** Only strings on one line count, so that Python's documentation does not. */
function wordsInStrings(sources) {
  const code = [...sources.values()].flat().filter((line) => !/^\s*(\/?\*|\/\/|# |#include|import |""")/.test(line));
  const strings = code.flatMap((line) => line.match(/"(?:\\.|[^"\\])*"|`[^`]*`|\{\{.*?\}\}/g) ?? []);
  return new Set(strings.flatMap((text) => text.match(/\w+/g) ?? []));
}

function isRenameable(project, sources, { file, line, name }) {
  const isAmongRustTests = sources.get(file).slice(0, line).includes("mod tests {");
  return name !== "main" && !project.fixed.test(name) && !isAmongRustTests;
}

function renaming(project, { file, line, name, kind }) {
  return (box) => {
    // An earlier write may have shifted the declaration, or renamed its owner.
    const lines = box.read(file).split("\n");
    const [now] = project
      .declarations({ ...project, folder: box.project }, new Map([[file, lines]]))
      .filter((found) => found.name === name && found.kind === kind)
      .sort((a, b) => Math.abs(a.line - line) - Math.abs(b.line - line));
    if (!now) throw new Error(`${file} no longer declares ${name}`);
    const head = lines[now.line - 1].slice(0, now.offset + name.length + 1);
    return ["rename", "-f", file, "-s", name, "-F", `${now.line}: ${head}`, "--to", name + suffix(name, project)];
  };
}

/** In the name's own style, so that no lint objects. */
function suffix(name, { language }) {
  if (name === name.toUpperCase()) return "_ZQ";
  return name === name.toLowerCase() && !["Go", "TypeScript"].includes(language) ? "_zq" : "Zq";
}

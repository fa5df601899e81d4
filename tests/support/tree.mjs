// A project's files, for telling exactly what a write changed.

import fs from "node:fs";
import path from "node:path";

/** What tools make in a project. */
const MADE = [
  ".git",
  ".cache",
  ".venv",
  ".modules",
  "node_modules",
  "build",
  "target",
  "Cargo.lock",
  "compile_commands.json",
];

/** `{ path: content }`, with every byte by default. A link's content is where it leads. */
export function treeOf(box, encoding = "latin1", inside = ".") {
  const entries = fs.readdirSync(box.path(inside), { withFileTypes: true }).filter(({ name }) => !MADE.includes(name));
  const read = (entry, file = path.join(inside, entry.name)) => {
    if (entry.isDirectory()) return treeOf(box, encoding, file);
    if (entry.isSymbolicLink()) return { [file]: `-> ${fs.readlinkSync(box.path(file))}` };
    return entry.isFile() ? { [file]: fs.readFileSync(box.path(file), encoding) } : {};
  };
  return Object.assign({}, ...entries.map((entry) => read(entry)));
}

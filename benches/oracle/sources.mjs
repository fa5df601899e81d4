// A project's own source files, and where they spell a name.

import fs from "node:fs";
import path from "node:path";

/** What a maintainer's git would ignore. */
export const IGNORED = ["node_modules", "build", "target", ".venv", ".cache", "__pycache__"];

/** A map from each source's relative path to its lines, in a fixed order. */
export function readSources({ folder, sources }) {
  const walk = (inside) =>
    fs.readdirSync(path.join(folder, inside), { withFileTypes: true }).flatMap((entry) => {
      if (entry.name.startsWith(".") || IGNORED.includes(entry.name)) return [];
      const file = path.join(inside, entry.name);
      return entry.isDirectory() ? walk(file) : entry.isFile() && sources.test(file) ? [file] : [];
    });
  const files = walk(".").sort();
  return new Map(files.map((file) => [file, fs.readFileSync(path.join(folder, file), "utf8").split("\n")]));
}

/** The offsets at which `name` is a whole word of `text`. */
export const spellings = (text, name) =>
  [...text.matchAll(new RegExp(`(?<![\\w$])${name}(?![\\w$])`, "g"))].map((match) => match.index);

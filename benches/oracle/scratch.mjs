// A copy of a project for the compiler alone, in which names are changed.

import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { tools } from "../../tests/support/sandbox.mjs";
import { copyProject } from "../corpus.mjs";

export class Scratch {
  #originals = new Map();

  constructor(project) {
    this.folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "sx-oracle-")));
    copyProject(project.folder, this.folder);
  }

  path(file) {
    return path.resolve(this.folder, file);
  }

  /** The current text of a line, or nothing for a file outside the copy. */
  line(file, line) {
    const isInside = this.path(file).startsWith(`${this.folder}/`) && fs.existsSync(this.path(file));
    return (isInside && fs.readFileSync(this.path(file), "utf8").split("\n")[line - 1]) || "";
  }

  /** Makes the insertions `{ file, line, offset, text }`, whose offsets are all from before the first. */
  insert(insertions) {
    const distinct = new Map(insertions.map((it) => [`${it.file}:${it.line}:${it.offset}`, it]));
    for (const { file, line, offset, text } of [...distinct.values()].sort((a, b) => b.offset - a.offset)) {
      const before = fs.readFileSync(this.path(file), "utf8");
      if (!this.#originals.has(file)) this.#originals.set(file, before);
      const lines = before.split("\n");
      lines[line - 1] = lines[line - 1].slice(0, offset) + text + lines[line - 1].slice(offset);
      fs.writeFileSync(this.path(file), lines.join("\n"));
    }
  }

  restore() {
    for (const [file, text] of this.#originals) fs.writeFileSync(this.path(file), text);
    this.#originals.clear();
  }

  /** Runs a compiler at low priority: `{ status, stdout, stderr }`. It may reject the code, but must not die. */
  run(words, { cwd = this.folder, env } = {}) {
    const PATH = [tools, process.env.PATH].join(path.delimiter);
    const options = { cwd, env: { ...process.env, PATH, LC_ALL: "C", ...env }, encoding: "utf8", maxBuffer: 1 << 30 };
    const done = spawnSync("nice", words, options);
    if (done.status === null || done.status > 125) throw new Error(`${words.join(" ")}: ${done.error ?? done.stderr}`);
    return done;
  }

  remove() {
    fs.rmSync(this.folder, { recursive: true, force: true });
  }
}

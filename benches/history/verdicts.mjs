// What a project's checker says of a state, run cold. That does not depend on Sextant, so it is kept on disk.

import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { tools } from "../../tests/support/sandbox.mjs";
import { label, show } from "./changes.mjs";
import { checkersCopy, OFFLINE } from "./copies.mjs";

/** Raise this with a change that gives another verdict for the same state. */
const METHOD = 1;

/** A checker may reject the code, but must not die. */
function run(cwd, [program, ...args]) {
  const env = { ...process.env, ...OFFLINE, PATH: [tools, process.env.PATH].join(path.delimiter), LC_ALL: "C" };
  const done = spawnSync(program, args, { cwd, env, encoding: "utf8", maxBuffer: 1 << 30 });
  if (done.status === null || done.status > 125) throw new Error(`${program}: ${done.error ?? done.stderr}`);
  return done;
}

function judge(project, state) {
  const folder = checkersCopy(project);
  show(project, folder, state);
  const output = run(folder, project.checker.cold);
  const { errors, reached } = project.checker.read(output, (words) => run(folder, words).stdout);
  if (output.status !== 0 && errors.length === 0) {
    return { failed: true, errors: [{ message: (output.stdout + output.stderr).slice(-400) }], reached: [] };
  }
  const relative = (file) => path.relative(folder, path.resolve(folder, file));
  const isOwn = (file) => !/^(\.\.|node_modules|\.venv)\//.test(file);
  const inProject = ({ file, line, message, also = [] }) => {
    if (!file || !isOwn(relative(file))) return { message };
    const text = fs.readFileSync(path.resolve(folder, file), "utf8").split("\n")[line - 1]?.trim();
    return { file: relative(file), line, message, text, also: also.map((it) => `${relative(it.file)}:${it.line}`) };
  };
  // An error in a header, or in a library that is also built as a test, is printed more than once.
  const distinct = new Map(errors.map(inProject).map((it) => [`${it.file}:${it.line} ${it.message}`, it]));
  return {
    failed: output.status !== 0,
    errors: [...distinct.values()],
    reached: [...new Set(reached.map(relative))].filter(isOwn),
  };
}

/** `{ failed, errors, reached }` for the older release with the changes of `state`. */
export function verdict(project, state) {
  const store = path.join(project.root, `verdicts-${METHOD}.json`);
  const known = fs.existsSync(store) ? JSON.parse(fs.readFileSync(store, "utf8")) : {};
  const key = state.map(label).sort().join(", ");
  if (!known[key]) {
    known[key] = judge(project, state);
    if (state.length === 0 && known[key].reached.length === 0) {
      throw new Error(`${project.name} cannot be checked here: ${JSON.stringify(known[key].errors)}`);
    }
    fs.writeFileSync(`${store}.${process.pid}`, JSON.stringify(known));
    fs.renameSync(`${store}.${process.pid}`, store);
  }
  return known[key];
}

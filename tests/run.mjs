// Runs the end-to-end tests: all of them, or with the argument `quick` the files that use scripted servers.
// `node --test` would take the files in alphabetical order, and leave a core idle beside the last long one.

import fs from "node:fs";
import path from "node:path";
import { run } from "node:test";
import { spec } from "node:test/reporters";

/** Tests also wait, for a time limit or a retry, so it takes this many files at a time to keep two cores busy. */
const CONCURRENCY = 4;
/** The files that take minutes start first, the longest at the head. */
const LONG = ["cases", "presets", "agents", "opencode-search", "edits", "check", "install", "interrupted", "checkers"];
const QUICK = ["layers", "gate", "proxy", "faults", "daemon", "upkeep", "own-server", "search", "notebooks"];

const SUFFIX = ".test.mjs";
const all = fs
  .readdirSync(import.meta.dirname)
  .filter((file) => file.endsWith(SUFFIX))
  .map((file) => path.basename(file, SUFFIX));
const names = process.argv[2] === "quick" ? QUICK : [...new Set([...LONG, ...all])];

run({ files: names.map((name) => path.join(import.meta.dirname, name + SUFFIX)), concurrency: CONCURRENCY })
  .on("test:fail", () => {
    process.exitCode = 1;
  })
  .compose(new spec())
  .pipe(process.stdout);

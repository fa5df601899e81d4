// Runs the benchmarks that are named, or all of them, and prints their tables. It fails if a target is missed.

import { execFileSync } from "node:child_process";
import path from "node:path";
import { fileURLToPath } from "node:url";

const checkout = fileURLToPath(new URL("..", import.meta.url));
// The sandbox reads this as it loads, so everything else is imported later.
process.env.SEXTANT_TEST_BIN ??= path.resolve(checkout, process.env.CARGO_TARGET_DIR ?? "target", "release/sextant");
const { googletest, rxjs } = await import("./corpus.mjs");

const run = (program, ...args) => execFileSync(program, args, { cwd: checkout, stdio: "inherit" });
const cargo = (name, ...args) => run("cargo", "bench", "--quiet", "--locked", "--bench", name, "--", ...args);
const script = (name) => async () => (await import(`./${name}.mjs`)).default();
const python = () =>
  execFileSync("python3", ["-c", "import os; print(os.path.dirname(os.__file__), end='')"]).toString();

const BENCHMARKS = {
  relay: () => cargo("relay"),
  call: script("call"),
  memory: script("memory"),
  search: () => run(process.execPath, "benches/search.mjs"),
  references: script("references"),
  locate: () => cargo("locate", googletest(), rxjs(), python()),
  soak: script("soak"),
  limits: script("limits"),
  scale: script("scale"),
  large: script("large"),
  audit: script("audit"),
  oracle: script("oracle"),
  check: script("check"),
  hook: script("hook"),
  conversation: script("conversation"),
  stall: script("stall"),
  rename: script("rename"),
  writes: script("writes"),
  refactorings: script("refactorings"),
  impact: script("impact"),
  fresh: script("fresh"),
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS)) {
  console.log(`\n## ${name}\n`);
  try {
    if (!BENCHMARKS[name]) throw new Error(`choose from: ${Object.keys(BENCHMARKS).join(", ")}`);
    await BENCHMARKS[name]();
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  }
}

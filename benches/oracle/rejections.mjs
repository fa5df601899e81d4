// Every error of a project's own checker, run as its maintainers would, for judging `sextant check`.

import fs from "node:fs";
import path from "node:path";
import { checkout } from "../../tests/support/sandbox.mjs";
import { words } from "../../tests/support/txtar.mjs";

const packaged = (file) => [process.execPath, path.join(checkout, "node_modules", file)];
const read = (output, pattern) => [...output.matchAll(pattern)].map(([, file, message]) => [file, message]);

/** From a scratch copy and the file that was edited there to `[file, message]` for each error. */
export const CHECKERS = {
  TypeScript: {
    name: "tsc --noEmit",
    errors(scratch) {
      const { stdout } = scratch.run([
        ...packaged("typescript/bin/tsc"),
        "--noEmit",
        "--pretty",
        "false",
        "--ignoreDeprecations",
        "6.0",
      ]);
      // The order of a union's members depends on what was checked before.
      const sorted = ([file, message]) => [file, message.split(/[ ']/).sort().join(" ")];
      return read(stdout, /^(\S.*?)\(\d+,\d+\): error (.*)/gm).map(sorted);
    },
  },
  Python: {
    name: "pyright",
    errors(scratch) {
      const { stdout } = scratch.run([
        ...packaged("pyright/index.js"),
        "--outputjson",
        "--pythonpath",
        ".venv/bin/python",
        // Its settings may leave the tests out, which an edit breaks all the same.
        ".",
      ]);
      const errors = JSON.parse(stdout).generalDiagnostics.filter(({ severity }) => severity === "error");
      return errors.map(({ file, message }) => [file, message]);
    },
  },
  Go: {
    name: "go list -export -test",
    stopsEarly: true,
    errors(scratch) {
      const env = { GOFLAGS: "-buildvcs=false", GOPROXY: "off" };
      const { stderr } = scratch.run(["go", "list", "-export", "-test", "-gcflags=-e -N -l", "./..."], { env });
      return read(stderr, /^(\S+\.go):\d+:\d+: (.*)/gm);
    },
  },
  Rust: {
    name: "cargo check",
    errors(scratch) {
      const command = ["cargo", "check", "--offline", "--all-targets", "--keep-going", "--message-format=short"];
      const { stderr } = scratch.run(command, { env: { CARGO_TARGET_DIR: scratch.path("target") } });
      return read(stderr, /^(\S+\.rs):\d+:\d+: error(.*)/gm);
    },
  },
  "C++": {
    name: "gcc -fsyntax-only, on the units that make would rebuild",
    /** A unit that fails counts as rejected, wherever in its headers the error lies. */
    onlyUnits: true,
    errors(scratch, edited) {
      const units = JSON.parse(fs.readFileSync(scratch.path("build/compile_commands.json"), "utf8"));
      scratch.inputs ??= new Map();
      return [...new Map(units.toReversed().map((unit) => [unit.file, unit])).values()].flatMap((unit) => {
        if (edited && !scratch.inputs.get(unit.file).includes(scratch.path(edited))) return [];
        const flags = ["-fsyntax-only", "-MM", "-MF", scratch.path("build/inputs.d")];
        const run = (...more) => scratch.run([...words(unit.command), ...more], { cwd: unit.directory });
        if (!edited && run(...flags)) {
          const inputs = fs.readFileSync(scratch.path("build/inputs.d"), "utf8").split(/\s+/);
          scratch.inputs.set(
            unit.file,
            inputs.map((file) => path.resolve(unit.directory, file)),
          );
        }
        return run("-fsyntax-only").status === 0 ? [] : [[unit.file, "rejected"]];
      });
    },
  },
};

CHECKERS.C = CHECKERS["C++"];
CHECKERS.CommonJS = {
  name: "tsc --checkJs",
  errors(scratch) {
    const compilerOptions = {
      allowJs: true,
      checkJs: true,
      noEmit: true,
      module: "node16",
      maxNodeModuleJsDepth: 0,
      types: [],
    };
    fs.writeFileSync(scratch.path("checker.json"), JSON.stringify({ compilerOptions }));
    const { stdout } = scratch.run([...packaged("typescript/bin/tsc"), "-p", "checker.json", "--pretty", "false"]);
    // An unknown name has another code while some other name is like it.
    return read(stdout.replaceAll("TS2552", "TS2304"), /^(\S.*?)\(\d+,\d+\): error (TS\d+)/gm);
  },
};

/** The files that have an error in `after` more often than in `before`. */
export function newlyRejected(scratch, before, after) {
  const left = before.map(String);
  const isOld = (error) => left.includes(String(error)) && left.splice(left.indexOf(String(error)), 1);
  const files = after
    .filter((error) => !isOld(error))
    .map(([file]) => path.relative(scratch.folder, scratch.path(file)));
  return [...new Set(files)].sort();
}

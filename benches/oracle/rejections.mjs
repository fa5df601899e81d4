// Every error of a project's own checker, run as its maintainers would, for judging renames and moves.

import fs from "node:fs";
import path from "node:path";
import { checkout } from "../../tests/support/sandbox.mjs";
import { words } from "../../tests/support/txtar.mjs";

const packaged = (file) => [process.execPath, path.join(checkout, "node_modules", file)];
const read = (output, pattern) => [...output.matchAll(pattern)].map(([, file, message]) => [file, message]);

/** From a scratch copy to `[file, message]` for each error. */
export const CHECKERS = {
  TypeScript: {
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
    errors(scratch) {
      const env = { GOFLAGS: "-buildvcs=false", GOPROXY: "off" };
      const { stderr } = scratch.run(["go", "list", "-export", "-test", "-gcflags=-e -N -l", "./..."], { env });
      return read(stderr, /^(\S+\.go):\d+:\d+: (.*)/gm);
    },
  },
  Rust: {
    errors(scratch) {
      const command = ["cargo", "check", "--offline", "--all-targets", "--keep-going", "--message-format=short"];
      const { stderr } = scratch.run(command, { env: { CARGO_TARGET_DIR: scratch.path("target") } });
      return read(stderr, /^(\S+\.rs):\d+:\d+: error(.*)/gm);
    },
  },
  "C++": {
    /** A unit that fails counts as rejected, wherever in its headers the error lies. */
    errors(scratch) {
      const units = JSON.parse(fs.readFileSync(scratch.path("build/compile_commands.json"), "utf8"));
      return [...new Map(units.toReversed().map((unit) => [unit.file, unit])).values()].flatMap((unit) => {
        const { status } = scratch.run([...words(unit.command), "-fsyntax-only"], { cwd: unit.directory });
        return status === 0 ? [] : [[unit.file, "rejected"]];
      });
    },
  },
};

CHECKERS.C = CHECKERS["C++"];
CHECKERS.CommonJS = {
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

// Giving a project the checkers that real ones bring themselves.

import fs from "node:fs";
import path from "node:path";
import { checkout } from "./sandbox.mjs";

const installed = path.join(checkout, ".tools/checkers");
export const packages = path.join(installed, "node_modules");

/** Links npm packages into the project, as pnpm would. */
export function withPackages(box, ...names) {
  fs.mkdirSync(box.path("node_modules/.bin"), { recursive: true });
  for (const name of names.flatMap((name) => [name, `.bin/${name}`])) {
    const from = path.join(packages, name);
    if (fs.existsSync(from)) fs.symlinkSync(from, box.path("node_modules", name));
  }
}

export function withMypy(box, major = 2) {
  box.env.PATH = [box.env.PATH, path.join(installed, `mypy-${major}/bin`)].join(path.delimiter);
}

/** Settings for a checker of `.txt` files that calls each line with `bad` an error. It waits while `~/closed` exists. */
export const lineChecker = `[checkers.lines]
extensions = ["txt"]
pattern = '^\\./(?<path>[^:]+):(?<line>\\d+):(?<message>bad.*)$'
command = ["sh", "-c", 'echo >> "$HOME/runs"; while [ -e "$HOME/closed" ]; do sleep 0.05; done; ! grep -rn --include=*.txt bad .']
`;

export function userSettings(box, text) {
  box.write({ [path.join(box.home, ".config/sextant/config.toml")]: text });
}

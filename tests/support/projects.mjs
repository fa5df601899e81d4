// Generated projects whose callers are known by construction. Each has `settle`, and decoys of the same name.
// A line marked CALL calls it, one marked REF mentions it without a call, and no other line refers to it.

import fs from "node:fs";
import path from "node:path";

const typescript = (version) => ({
  extension: "ts",
  definition: "packages/core/src/ledger.ts",
  callers: "packages/app/src",
  caller: (name) =>
    `import { settle } from "@bank/core"; // REF\n\nexport function ${name}() {\n  return settle(1); // CALL\n}\n`,
  broken: 'export const wrong: number = "text";\n',
  write(box) {
    const options = { strict: true, module: "esnext", moduleResolution: "bundler", noEmit: true };
    for (const name of ["core", "app", "store", "other"]) {
      const paths = { "@bank/core": ["../core/src/index.ts"], "@bank/store": ["../store/src/index.ts"] };
      box.write({
        [`packages/${name}/package.json`]: { name: `@bank/${name}` },
        [`packages/${name}/tsconfig.json`]: { compilerOptions: { ...options, paths }, include: ["src"] },
      });
    }
    box.write({
      "package.json": { private: true },
      "package-lock.json": {},
      "packages/core/src/ledger.ts": "export function settle(amount: number) { // REF\n  return amount;\n}\n",
      "packages/core/src/index.ts": 'export { settle } from "./ledger"; // REF\n',
      "packages/store/src/index.ts": 'export { settle as pay } from "@bank/core"; // REF\n',
      "packages/app/src/alias.ts":
        'import { pay } from "@bank/store"; // REF\n\nexport const paid = () => pay(2); // CALL\n',
      "packages/other/src/spaced.ts": `import * as core from "@bank/core";\n\nexport const total = \`\${core.settle(3)}\`; // CALL\n`,
      "packages/other/src/decoy.ts":
        '// settle(0)\nfunction settle() {\n  return "settle";\n}\nexport class Dust {\n  settle() {\n    return settle();\n  }\n}\nnew Dust().settle();\n',
    });
    box.typescript(".", version);
  },
});

export const projects = {
  clangd: {
    extension: "cpp",
    definition: "src/ledger.cpp",
    callers: "src",
    caller: (name) => `#include "ledger.h"\n\nint ${name}() {\n  return ledger::settle(1); // CALL\n}\n`,
    broken: "int wrong() { return missing; }\n",
    write(box) {
      box.write({
        "include/ledger.h":
          "#pragma once\nnamespace ledger {\nint settle(int amount); // REF\n}\n#define PAY(x) ledger::settle(x) // CALL\n",
        "src/ledger.cpp": '#include "ledger.h"\nint ledger::settle(int amount) { return amount; } // REF\n',
        "src/alias.cpp":
          '#include "ledger.h"\nusing ledger::settle; // REF\nint used() { return settle(2); } // CALL\nint paid() { return PAY(3); } // CALL\n',
        "src/decoy.cpp":
          '// settle(0)\nnamespace dust {\nconst char* settle() { return "settle"; }\n}\nstruct Dust {\n  void settle() { dust::settle(); }\n};\nvoid fall() { Dust().settle(); }\n',
      });
      box.compilationDatabase();
    },
  },
  typescript: typescript("typescript"),
  "typescript-native": typescript("typescript7"),
  pyright: {
    extension: "py",
    definition: "bank/ledger.py",
    callers: "bank",
    caller: (name) => `from bank.ledger import settle  # REF\n\n\ndef ${name}():\n    return settle(1)  # CALL\n`,
    broken: "wrong: int = missing\n",
    write: (box) =>
      box.write({
        "pyproject.toml": '[project]\nname = "bank"\n',
        "bank/__init__.py": "from .ledger import settle as pay  # REF\n",
        "bank/ledger.py": "def settle(amount):  # REF\n    return amount\n",
        "tools/alias.py":
          'from bank import pay  # REF\nfrom bank import ledger\n\npay(2)  # CALL\nprint(f"{ledger.settle(3)}")  # CALL\n',
        "bank/decoy.py":
          '# settle(0)\ndef settle():\n    """settle"""\n\n\nclass Dust:\n    def settle(self):\n        return settle()\n\n\nDust().settle()\n',
      }),
  },
  gopls: {
    symbol: "Settle",
    extension: "go",
    definition: "ledger/ledger.go",
    callers: "jobs",
    caller: (name) =>
      `package jobs\n\nimport "bank/ledger"\n\nfunc ${name}() int {\n\treturn ledger.Settle(1) // CALL\n}\n`,
    broken: "var wrong int = missing\n",
    write: (box) =>
      box.write({
        "go.mod": "module bank\n\ngo 1.22\n",
        "ledger/ledger.go":
          "package ledger\n\n// Settle pays.\nfunc Settle(amount int) int { // REF\n\treturn amount\n}\n",
        "alias/alias.go": 'package alias\n\nimport l "bank/ledger"\n\nfunc Paid() int { return l.Settle(2) } // CALL\n',
        "dust/decoy.go":
          'package dust\n\n// Settle(0)\nfunc Settle() string { return "Settle" }\n\ntype Dust struct{}\n\nfunc (Dust) Settle() { Settle() }\n\nfunc Fall() { Dust{}.Settle() }\n',
      }),
  },
  "rust-analyzer": {
    extension: "rs",
    definition: "src/ledger.rs",
    callers: "src/jobs",
    caller: (name) => `pub fn ${name}() -> u32 {\n    crate::ledger::settle(1) // CALL\n}\n`,
    broken: "pub fn wrong() { let }\n",
    /** A file counts only once its folder's module lists it. */
    link(box) {
      const names = fs.readdirSync(box.path("src/jobs")).filter((name) => name !== "mod.rs");
      box.write({ "src/jobs/mod.rs": names.map((name) => `pub mod ${path.parse(name).name};\n`).join("") });
    },
    write: (box) =>
      box.write({
        ".ignore": "target\n",
        "Cargo.toml": '[package]\nname = "bank"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs":
          "pub mod alias;\npub mod decoy;\npub mod jobs;\npub mod ledger;\npub use ledger::settle as pay; // REF\n",
        "src/ledger.rs": "pub fn settle(amount: u32) -> u32 { // REF\n    amount\n}\n",
        "src/alias.rs": "pub fn paid() -> u32 {\n    crate::pay(2) // CALL\n}\n",
        "src/decoy.rs":
          '// settle(0)\nfn settle() -> &\'static str { "settle" }\npub struct Dust;\nimpl Dust {\n    pub fn settle(&self) { settle(); }\n}\npub fn fall() { Dust.settle() }\n',
      }),
  },
};

/** Writes the project with some callers, one file each. */
export function generate(box, project, callers = 3) {
  for (let index = 0; index < callers; index++) addCaller(box, project, `job${index}`);
  project.write(box);
  project.link?.(box);
}

export function addCaller(box, project, name) {
  const file = `${project.callers}/${name}.${project.extension}`;
  box.write({ [file]: project.caller(name) });
  return file;
}

/** The `file:line` of each line that carries one of the marks. */
export function marked(box, project, marks) {
  const files = fs.readdirSync(box.project, { recursive: true }).filter((file) => !/^(node_modules|target)/.test(file));
  const sources = files.filter((file) => file.endsWith(`.${project.extension}`) || file.endsWith(".h"));
  const lines = (file) =>
    box
      .read(file)
      .split("\n")
      .flatMap((line, at) => (marks.test(line) ? [`${file}:${at + 1}`] : []));
  return sources.flatMap(lines).sort();
}

/** The `file:line` of each of an answer's items, once. */
export function places(box, items) {
  return [...new Set(items.map((item) => `${path.relative(box.project, item.path)}:${item.line}`))].sort();
}

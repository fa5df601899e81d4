// Small projects, and edits whose victims are known by construction.
// `make` returns a record, `use` reads its field without spelling its type, and `old` has an error from the start.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

const typescript = (version) => ({
  files: {
    ".gitignore": "node_modules\n",
    "package.json": { private: true },
    "tsconfig.json": { extends: "./base.json", include: ["src"] },
    "base.json": { compilerOptions: { strict: false, module: "esnext", moduleResolution: "bundler", noEmit: true } },
    "src/shape.ts": "export interface Shape {\n  size: number;\n}\n",
    "src/make.ts":
      'import type { Shape } from "./shape";\nexport function make(n: number): Shape {\n  return JSON.parse(String(n));\n}\nexport const spare = 1;\n',
    "src/use.ts": 'import { make } from "./make";\nconst made = make(1);\nexport const size = made.size;\n',
    "src/old.ts": 'import { spare } from "./make";\nexport const wrong: string = 1;\nexport const kept = spare;\n',
    "src/loose.ts": "export function loose(any) {\n  return any;\n}\n",
  },
  prepare: (box) => box.typescript(".", version),
  old: ["src/old.ts", "// moved\n\n"],
  edits: {
    signature: [["src/make.ts", "n: number", "n: number, m: number"], "src/use.ts:2"],
    export: [["src/make.ts", "export const spare", "const spare"], "src/old.ts:1"],
    type: [["src/shape.ts", "size", "width"], "src/use.ts:3"],
    deletion: [["src/shape.ts"], "src/make.ts:1"],
    settings: [["base.json", '"strict": false', '"strict": true'], "src/loose.ts:1"],
  },
});

export const breakable = {
  typescript: typescript("typescript"),
  "typescript-native": typescript("typescript7"),
  pyright: {
    files: {
      "pyrightconfig.json": { reportMissingParameterType: "none" },
      "shape.py": "class Shape:\n    size = 1\n",
      "make.py": "from shape import Shape\n\n\ndef make(n: int):\n    return Shape()\n\n\nspare = 1\n",
      "use.py": "from make import make\nmade = make(1)\nsize = made.size\n",
      "old.py": "from make import spare\nwrong: str = 1\n",
      "loose.py": "def loose(any):\n    return any\n",
    },
    old: ["old.py", "# moved\n\n"],
    edits: {
      signature: [["make.py", "n: int", "n: int, m: int"], "use.py:2"],
      export: [["make.py", "spare", "other"], "old.py:1"],
      type: [["shape.py", "size", "width"], "use.py:3"],
      deletion: [["shape.py"], "make.py:1"],
      settings: [["pyrightconfig.json", "none", "error"], "loose.py:1"],
    },
  },
  gopls: {
    files: {
      "go.mod": "module bank\n\ngo 1.22\n",
      "shape/shape.go": "package shape\n\ntype Shape struct{ Size int }\n",
      "maker/make.go": 'package maker\n\nimport "bank/shape"\n\nfunc Make(n int) (made shape.Shape) { return }\n',
      "maker/spare.go": "package maker\n\nconst Spare = 1\n",
      "use/use.go": 'package use\n\nimport "bank/maker"\n\nvar made = maker.Make(1)\nvar Size = made.Size\n',
      "old/old.go": 'package old\n\nimport "bank/maker"\n\nvar Wrong string = 1\nvar Kept = maker.Spare\n',
      "loose/loose.go": "package loose\n\nfunc Loose() {\n\tfor range 3 {\n\t}\n}\n",
    },
    old: ["old/old.go", "// moved\n\n"],
    edits: {
      signature: [["maker/make.go", "n int", "n, m int"], "use/use.go:5"],
      type: [["shape/shape.go", "Size", "Width"], "use/use.go:6"],
      deletion: [["maker/spare.go"], "old/old.go:6"],
      settings: [["go.mod", "1.22", "1.21"], "loose/loose.go:4"],
    },
  },
  clangd: {
    files: {
      ".gitignore": ".cache\ncompile_commands.json\n",
      "flags.txt": "-DLOOSE\n",
      "include/shape.h": "#pragma once\nstruct Shape { int size; };\n",
      "include/make.h": '#pragma once\n#include "shape.h"\nShape make(int n);\n',
      "include/spare.h": "#pragma once\n",
      "src/use.cpp": '#include "make.h"\nauto made = make(1);\nint size = made.size;\n#include "spare.h"\n',
      "src/old.cpp": '#include "make.h"\nint wrong = undeclared;\n',
      "src/loose.cpp": "#ifndef LOOSE\n#error not loose\n#endif\n",
    },
    prepare: (box) => box.compilationDatabase(".", { flags: ["-Iinclude", "@flags.txt"] }),
    old: ["src/old.cpp", "// moved\n\n"],
    edits: {
      signature: [["include/make.h", "int n", "int n, int m"], "src/use.cpp:2"],
      type: [["include/shape.h", "size", "width"], "src/use.cpp:3"],
      deletion: [["include/spare.h"], "src/use.cpp:4"],
      settings: [["flags.txt", "LOOSE", "TIGHT"], "src/loose.cpp:2"],
    },
  },
  "rust-analyzer": {
    files: {
      ".gitignore": "target\nCargo.lock\n",
      "Cargo.toml":
        '[package]\nname = "bank"\nversion = "0.1.0"\nedition = "2021"\n[features]\ndefault = ["loose"]\nloose = []\n',
      "src/lib.rs":
        'pub mod make;\npub mod user;\npub mod shape;\npub mod spare;\n#[cfg(not(feature = "loose"))]\npub const N: u8 = "";\n',
      "src/shape.rs": "#[derive(Default)]\npub struct Shape {\n    pub size: u32,\n}\n",
      "src/spare.rs": "pub const SPARE: u32 = 1;\n",
      "src/make.rs": "pub fn make(_n: u32) -> crate::shape::Shape {\n    Default::default()\n}\n",
      "src/user.rs": "pub fn size() -> u32 {\n    let made = crate::make::make(1);\n    made.size\n}\n",
    },
    edits: {
      signature: [["src/make.rs", "_n: u32", "_n: u32, _m: u32"], "src/user.rs:2"],
      type: [["src/shape.rs", "size", "width"], "src/user.rs:3"],
      deletion: [["src/spare.rs"], "src/lib.rs:4"],
      settings: [["Cargo.toml", '["loose"]', "[]"], "src/lib.rs:6"],
    },
  },
};

export async function git(box, ...args) {
  const run = await box.run("git", ["-c", "user.name=t", "-c", "user.email=t@example.invalid", ...args]);
  assert.equal(run.code, 0, run.stderr);
  return run.stdout;
}

export async function commit(box, folder = ".") {
  await git(box, "-C", folder, "init", "--quiet");
  await git(box, "-C", folder, "add", "--all");
  await git(box, "-C", folder, "commit", "--quiet", "--message", "state");
}

/** Writes a project and commits it. */
export async function committed(box, project) {
  box.write(project.files);
  project.prepare?.(box);
  await commit(box);
}

/** Replaces a text in a file, or with none deletes the file. Returns what undoes that. */
export function edit(box, [file, from, to]) {
  const before = box.read(file);
  if (from) box.write({ [file]: before.replace(from, to) });
  else fs.rmSync(box.path(file));
  return () => box.write({ [file]: before });
}

/** A check's status, then the `file:line` of each error. */
export async function checked(box, ...args) {
  const options = typeof args.at(-1) === "object" ? args.pop() : {};
  const { json } = await box.sextant("check", "--json", "--timeout", "170", ...args, options);
  const places = json.errors.map((error) => `${path.relative(box.project, error.path)}:${error.line}`);
  const notes =
    json.status === "complete" ? [] : json.notes.map(({ code, message, cause }) => `${code} ${message} ${cause}`);
  return [json.status, ...new Set(places), ...notes].join(" ");
}

/** Gives hooks so much time that no loaded machine makes them late. */
export function patientHooks(box) {
  box.write({ [path.join(box.home, ".config/sextant/config.toml")]: "[hook]\nbudget = 170\n[query]\ntimeout = 170\n" });
}

/** The Python project, with a second symbol named `make`, and a use of the first under an alias. */
export const twoMakes = {
  files: {
    ...breakable.pyright.files,
    "shop.py": "class Shop:\n    def make(self):\n        pass\n\n\nShop().make()\n",
    "alias.py": "from make import make as build\n\nbuild(2)\n",
  },
};

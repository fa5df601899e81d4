// The far ways by which an edit breaks another file, and the near ones by which it does not.
// Each project's edits are checked one at a time: [what, [file, from, to], what the check says].

import assert from "node:assert/strict";
import test from "node:test";
import { checked, committed, edit } from "./support/breakable.mjs";
import { sandbox } from "./support/sandbox.mjs";

const compilerOptions = { strict: true, checkJs: true, noEmit: true, module: "esnext", moduleResolution: "bundler" };

const PROJECTS = {
  TypeScript: {
    prepare: (box) => box.typescript(".", "typescript7"),
    files: {
      ".gitignore": "node_modules\n",
      "package.json": { scripts: { start: "one" } },
      "tsconfig.json": {
        compilerOptions: { ...compilerOptions, paths: { "@acme/ui": ["./src/ui/index.ts"] } },
        include: ["src"],
      },
      "webpack.config.js": 'const path = require("path");\nmodule.exports = { context: path.resolve(".") };\n',
      "index.html": '<script type="module" src="/src/main.ts"></script>\n',
      "src/main.ts": "export const shown = String(1);\n",
      "src/actions.ts": "export const raise = () => ({ by: 1 });\n",
      "src/types.ts":
        'import * as all from "./actions";\nexport type Action = ReturnType<(typeof all)[keyof typeof all]>;\n',
      "src/reducer.ts": 'import type { Action } from "./types";\nexport const reduce = (a: Action) => a.by;\n',
      "src/words.ts": "export const yes = 1;\n",
      "src/keys.ts": 'export type Key = keyof typeof import("./words");\n',
      "src/french.ts":
        'import type { Key } from "./keys";\nexport const french: Record<Key, string> = { yes: "oui" };\n',
      "src/tokens.ts": "export const gap = 1;\n",
      "src/theme.ts": 'import { gap } from "./tokens";\nexport default { spacing: gap };\n',
      "src/app.ts": 'import look from "./theme";\nexport const all: Record<string, number> = look;\n',
      "src/ui/sizes.ts": "export const wide = 1;\n",
      "src/ui/index.ts": 'import { wide } from "./sizes";\nexport default [wide];\n',
      "src/panel.ts": 'import list from "@acme/ui";\nexport const first: number = list[0];\n',
      "src/user.ts": "export interface User {\n  name: string;\n}\n",
      "src/env.d.ts": 'declare const current: import("./user").User;\n',
      "src/page.ts": "export const title = current.name;\n",
      "src/shape.ts": "export interface Shape {\n  size: number;\n}\n",
      "src/area.js": '/** @param {import("./shape").Shape} s */\nexport const area = (s) => s.size;\n',
      "src/lib/maths.ts": "export const sum = 1;\n",
      "src/lib/index.ts": 'export * from "./maths";\n',
      "src/text.ts": "export const trim = 1;\n",
      "src/barrel.ts": 'export * from "./lib";\nexport * from "./text";\n',
    },
    edits: [
      ["a module taken whole", ["src/actions.ts", "by", "amount"], /^complete src\/reducer.ts:2$/],
      ["a module's keys", ["src/words.ts", "yes = 1", "yes = 1, no = 0"], /^complete src\/french.ts:2$/],
      ["a default export's record", ["src/tokens.ts", "1", '""'], /^complete src\/app.ts:2$/],
      ["a mapped name", ["src/ui/sizes.ts", "1", '""'], /^complete src\/panel.ts:2$/],
      ["a global declaration", ["src/user.ts", "name", "login"], /^complete src\/page.ts:1$/],
      [
        "a name that an unchecked script spells",
        ["src/env.d.ts", "current", "context"],
        /^partial .*FILE_NOT_CHECKED .*webpack/,
      ],
      ["a type in a comment", ["src/shape.ts", "size", "width"], /^complete src\/area.js:2$/],
      ["a clash in an outer barrel", ["src/lib/maths.ts", "sum", "trim"], /^complete src\/barrel.ts:2$/],
      ["a page that only loads a script", ["src/main.ts", "1", "2"], /^complete$/],
      ["a script in package.json", ["package.json", "one", "two"], /^complete$/],
    ],
  },
  Python: {
    files: {
      "pyproject.toml": "",
      "user.py": 'class User:\n    name = ""\n',
      "store.py": "from user import User\n\n\ndef find(key):\n    # type: (int) -> User\n    raise KeyError\n",
      "view.py": "from store import find\n\nfind(1).name\n",
      "log.py": 'class Log:\n    def open(self) -> None:\n        with open("a") as self.file:\n            print()\n',
      "show.py": "from log import Log\n\ntext: str = Log().file.read()\n",
      "sized.py":
        "from typing import Protocol\n\n\nclass Sized(Protocol):\n    def size(self) -> int:\n        return 1\n",
      "stub.py": "from user import User\n\nraise ImportError\n\nuser = User()\n",
      "box.py": "from sized import Sized\n\n\nclass Box(Sized): ...\n\n\nBox()\n",
    },
    edits: [
      ["a type comment", ["user.py", "name", "login"], /^complete view.py:3$/],
      ["a field that `with` sets", ["log.py", '"a"', '"a", "rb"'], /^complete show.py:3$/],
      ["a body that becomes abstract", ["sized.py", "return 1", "..."], /^complete box.py:7$/],
    ],
  },
  "C and C++": {
    prepare(box) {
      box.compilationDatabase();
      const units = JSON.parse(box.read("compile_commands.json"));
      units.find(({ file }) => file.endsWith("forced.c")).arguments.push("-include", "build/generated.h");
      box.write({ "compile_commands.json": units.filter(({ file }) => !file.endsWith("port.c")) });
    },
    files: {
      ".gitignore": ".cache\nbuild\ncompile_commands.json\n",
      "CMakeLists.txt": "project(one)\n",
      "length.hpp": "template <class T> int length(const T &it) { return it.size(); }\n",
      "box.hpp": "struct Box { int size() const; };\n",
      "main.cpp": '#include "box.hpp"\n#include "length.hpp"\nint main() { return length(Box{}); }\n',
      "build/generated.h": '#include "../common.h"\n',
      "common.h": "int shared(int a);\n",
      "forced.c": "int forced(void) { return shared(1); }\n",
      "base.h": "typedef int id;\n",
      "api.h": "int first(void);\n",
      "unit.c":
        '#include "base.h"\n#include "api.h"\n#ifdef _WIN32\nint there;\n#else\nint here;\n#endif\n#include "ops.def"\n',
      "ops.def": "int one;\n",
      "clock.h": "int tick(void);\nint tock(void);\n",
      "port.c": '#include "clock.h"\n#include <windows.h>\nint port(void) { return tock(); }\n',
    },
    edits: [
      ["a template's body", ["length.hpp", "size", "count"], /^complete length.hpp:1$/],
      ["a member that a template uses", ["box.hpp", "size", "count"], /^complete length.hpp:1$/],
      ["a precompiled header", ["common.h", "int a", "int a, int b"], /^complete forced.c:1$/],
      ["a header that relies on its includer", ["api.h", "int", "id"], /^complete$/],
      ["a broken header", ["api.h", "int", "lost"], /^complete api.h:1$/],
      ["a compiled branch", ["unit.c", "int here", "long here"], /^complete$/],
      ["another platform's branch", ["unit.c", "int there", "lost there"], /^partial FILE_NOT_CHECKED .*line 4/],
      ["a name that no port spells", ["clock.h", "tick", "beat"], /^complete$/],
      ["a name that a port spells", ["clock.h", "tock", "beat"], /^partial .*FILE_NOT_CHECKED .*port\.c/],
      ["an included table", ["ops.def", "one", "two"], /^complete$/],
      ["a build script", ["CMakeLists.txt", "one", "two"], /^partial NO_SERVER .*CMakeLists/],
    ],
  },
  Go: {
    files: {
      "go.mod": "module example.com/bank\n\ngo 1.22\n",
      "bank.go": "package bank\n\nfunc open() int { return 1 }\n\nfunc size() int { return 1 }\n",
      "user.go": "package bank\n\nvar Opened int = open()\n",
      "bank_windows.go": "package bank\n\nvar Size int = size()\n",
      "odd.go": "//go:build odd\n\npackage bank\n\nvar Odd = limit\n",
      "limit.go": "package bank\n\nconst limit = 1\n",
    },
    edits: [
      ["a name that no other build spells", ["bank.go", "open", "start"], /^complete user.go:3$/],
      ["a name that another platform spells", ["bank.go", "size", "width"], /^complete bank_windows.go:3$/],
      ["a name behind a tag", ["limit.go", "1", "2"], /^partial FILE_NOT_CHECKED .*odd\.go/],
    ],
  },
  Rust: {
    files: {
      ".gitignore": "target\nCargo.lock\n",
      "Cargo.toml": '[package]\nname = "bank"\nversion = "0.1.0"\nedition = "2021"\n[features]\noff = []\n',
      "src/lib.rs": 'pub const TEXT: &str = include_str!("text.txt");\n#[cfg(feature = "off")]\npub fn off() {}\n',
      "src/text.txt": "text\n",
    },
    edits: [
      ["an included file", ["src/text.txt"], /^complete src\/lib.rs:1$/],
      ["a feature that is off", ["src/lib.rs", "{}", "{ lost }"], /^complete src\/lib.rs:3$/],
    ],
  },
};

for (const [language, project] of Object.entries(PROJECTS)) {
  test(`${language}: a check reaches as far as an edit does`, async (t) => {
    const box = sandbox(t);
    await committed(box, project);
    for (const [what, change, expected] of project.edits) {
      const undo = edit(box, change);
      await t.test(what, async () => assert.match(await checked(box), expected));
      undo();
    }
  });
}

test("errors that a mended one had hidden from the compiler are not called new", async (t) => {
  const box = sandbox(t);
  const source = "pub fn twice(text: String) { drop(text); drop(text); }\n";
  const files = {
    ...PROJECTS.Rust.files,
    "src/lib.rs": "pub mod a;\npub mod b;\n",
    "src/a.rs": "pub fn a( {}\n",
    "src/b.rs": source,
  };
  await committed(box, { files });
  edit(box, ["src/a.rs", "( ", "() "]);
  assert.match(await checked(box), /^partial src\/b.rs:1 NO_BASELINE/);
});

// Each of a project's own checkers gives `sextant check` its verdict.

import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { breakable, checked, commit, committed, edit } from "./support/breakable.mjs";
import { lineChecker, userSettings, withMypy, withPackages } from "./support/checkers.mjs";
import { sandbox, until } from "./support/sandbox.mjs";

async function checkers(box) {
  const { json } = await box.sextant("check", "--json");
  return [...new Set(json.checkers.map(({ name }) => name))].join(" ");
}

const python = {
  "shape.py": "class Shape:\n    size = 1\n",
  "make.py": "from shape import Shape\n\n\ndef make(n: int) -> Shape:\n    return Shape()\n",
  "use.py": "from make import make\n\nsize = make(1).size\n",
  "old.py": "wrong: str = 1\n",
};

for (const name of ["mypy", "pyright", "ty", "pyrefly"]) {
  test(`${name} checks a project that has settings for it`, async (t) => {
    const box = sandbox(t, { project: "мой project" });
    withMypy(box);
    box.installedServers();
    await committed(box, {
      files: { ...python, "pyproject.toml": `[tool.${name}]\n${name === "mypy" ? 'files = ["."]\n' : ""}` },
    });
    const undo = edit(box, ["shape.py", "size", "wide"]);
    assert.equal(await checked(box), "complete use.py:3");
    assert.equal(await checkers(box), name);
    undo();
    edit(box, ["shape.py"]);
    assert.equal(await checked(box), "complete make.py:1");
    assert.deepEqual(
      fs.readdirSync(box.project).filter((it) => /cache/.test(it)),
      [],
    );
  });
}

test("the server judges what mypy skips or stops before, and keeps its opinions to itself", async (t) => {
  const box = sandbox(t);
  withMypy(box);
  const untyped = "import make\n\n\ndef run():\n    return make.make(1)\n";
  await committed(box, { files: { ...python, "untyped.py": untyped, "mypy.ini": "[mypy]\n" } });
  assert.match((await box.sextant("doctor")).stdout, /Checkers +mypy: /);
  box.write({ "new.py": "import os\n\nif os.sep:\n    maybe = 1\nprint(maybe)\nlist: int = 1  # type: ignore\n" });
  assert.equal(await checked(box), "complete");
  const undo = edit(box, ["make.py", "n: int", "n: int, m: int"]);
  assert.equal(await checked(box), "complete untyped.py:5 use.py:3");
  undo();
  box.write({ "port.py": 'import sys\nimport shape\n\nif sys.platform == "win32":\n    shape.Shape.size\n' });
  await commit(box);
  const again = edit(box, ["shape.py", "size", "wide"]);
  assert.match(await checked(box), /^partial use\.py:3 .*port\.py: a test of the platform leaves out line 5/);
  again();
  box.write({ "port.py": "", "broken.py": "def (:\n" });
  await commit(box);
  edit(box, ["shape.py", "size", "wide"]);
  assert.equal(await checked(box), "complete use.py:3");
});

for (const major of [1, 2])
  test(`mypy ${major}'s daemon is believed only for what it follows`, (t) => followsTheDaemon(t, major));

async function followsTheDaemon(t, major) {
  const box = sandbox(t);
  withMypy(box, major);
  const files = {
    "mypy.ini": `[mypy]\n${major === 1 ? "warn_return_any" : "strict"} = true\ncheck_untyped_defs = true\n`,
    "kinds.py": "import enum\n\n\nclass Kind(enum.Enum):\n    A = 1\n\n\ndef size(n: int) -> int:\n    return 0\n",
    "use.py": `from kinds import Kind, size


def name(kind: Kind) -> str:
    if kind is Kind.A:
        return "a"


def sizes() -> int:
    return size("one")  # type: ignore[arg-type]
`,
    "bases.py": `class A:
    def __init_subclass__(cls, flag: int = 0) -> None: ...
    def both(self) -> None:
        self.mine = 1


class B:
    def both(self) -> None:
        self.shared = 1
`,
    "joined.py": "from bases import A, B\n\n\nclass Both(A, B, flag=1): ...\n",
  };
  await committed(box, { files });
  const mypyCache = () =>
    fs
      .readdirSync(box.home, { recursive: true })
      .map((it) => `${box.home}/${it}`)
      .find((it) => /cache\/3\.\d+$/.test(it));
  let round = 0;
  await until("an answer that needs no command", async () => {
    edit(box, ["kinds.py", /return \d+/, `return ${++round}`]);
    if (round > 1) fs.rmSync(mypyCache(), { recursive: true });
    assert.equal(await checked(box), "complete");
    return !mypyCache();
  });
  for (const more of [1, 2]) {
    edit(box, ["kinds.py", /return \d+/, `return ${round + more}`]);
    assert.equal((await box.sextant("check", "--json")).json.known, 0, "the daemon invents no error for both sides");
  }
  for (const [change, broken] of [
    [["kinds.py", "def size", "def other"], "use.py:1 use.py:10"],
    [["kinds.py", "n: int", "n: str"], major === 1 ? "" : "use.py:10"],
    [["bases.py", "self.mine = 1", "self.shared = 'one'"], "joined.py:4"],
    [["bases.py", "both(self)", "both(self, more: int)"], "joined.py:4"],
    [["bases.py", "flag: int", "other: int"], "joined.py:4"],
    [["kinds.py", "A = 1", "A = 1\n    B = 2"], "use.py:4"],
  ]) {
    const undo = edit(box, change);
    assert.equal(await checked(box), `complete ${broken}`.trim());
    undo();
  }
  box.write({ "use.py": `# mypy: warn-unused-ignores\n${box.read("use.py")}` });
  for (const more of [3, 4, 5]) {
    edit(box, ["kinds.py", /return \d+/, `return ${round + more}`]);
    assert.equal(await checked(box), "complete");
  }
  edit(box, ["kinds.py", "n: int", "n: str"]);
  assert.equal(await checked(box), "complete use.py:11");
}

test("a warm tsc sees generated files come and go, and a package that is written over", async (t) => {
  const box = sandbox(t);
  const project = breakable.typescript;
  const more = {
    ".gitignore": "node_modules\ngenerated\n",
    "node_modules/fees/index.d.ts": "export const fee: 1;\n",
    "src/pay.ts": 'export { fee } from "fees";\n',
  };
  await committed(box, { ...project, files: { ...project.files, ...more } });
  const undo = edit(box, ["src/use.ts", "make(1)", "make(LIMIT)"]);
  assert.equal(await checked(box), "complete src/use.ts:2");
  box.write({ "src/generated/limit.d.ts": "declare const LIMIT: number;\n" });
  assert.equal(await checked(box), "complete");
  undo();
  fs.rmSync(box.path("src/generated"), { recursive: true });
  assert.equal(await checked(box), "complete");
  box.write({ "node_modules/fees/index.d.ts": "export {};\n" });
  assert.match(await checked(box), /^\w+ src\/pay\.ts:1/);
});

test("C++: an explicit instance of a template that is gone while it is used is an error", async (t) => {
  const box = sandbox(t);
  const files = {
    ".gitignore": "compile_commands.json\n",
    "same.h": "template <class T> T same(T);\n",
    "same.cpp": '#include "same.h"\ntemplate <class T> T same(T t) { return t; }\ntemplate int same<int>(int);\n',
    "main.cpp": '#include "same.h"\nint main() { return same(1); }\n',
  };
  await committed(box, { files, prepare: () => box.compilationDatabase() });
  edit(box, ["same.cpp", "template int same<int>(int);", ""]);
  assert.equal(await checked(box), "complete main.cpp:2");
});

for (const version of ["typescript", "typescript7"]) {
  test(`${version} follows references, and goes on past an old error of syntax`, async (t) => {
    const box = sandbox(t);
    const options = { strict: true, composite: true, module: "nodenext", outDir: "dist", rootDir: "src", types: [] };
    const files = {
      ".gitignore": "node_modules\ndist\n*.tsbuildinfo\n",
      "package.json": { private: true },
      "tsconfig.json": { files: [], references: [{ path: "core" }, { path: "app" }] },
      "core/tsconfig.json": { compilerOptions: options, include: ["src"] },
      "core/src/make.ts": "export const make = (n: number) => ({ size: n });\n",
      "app/tsconfig.json": { compilerOptions: options, include: ["src"], references: [{ path: "../core" }] },
      "app/src/use.ts": 'import { make } from "../../core/src/make.js";\nexport const size = make(1).size;\n',
    };
    await committed(box, { files, prepare: () => box.typescript(".", version) });
    const undo = edit(box, ["core/src/make.ts", "size", "width"]);
    assert.equal(await checked(box), "complete app/src/use.ts:2");
    assert.equal(await checkers(box), "tsc");
    assert.deepEqual(fs.readdirSync(box.path("core")), ["src", "tsconfig.json"]);
    undo();
    box.write({ "app/src/broken.ts": "export const = ;\n" });
    await commit(box);
    edit(box, ["core/src/make.ts", "size", "width"]);
    assert.equal(await checked(box), "complete app/src/use.ts:2");
  });
}

const make = "export const make = (n: number) => ({ size: n });\n";
const components = {
  "vue-tsc": [
    "vue",
    '<script setup lang="ts">\nimport { make } from "./make";\n</script>\n<template>{{ make(1).size }}</template>\n',
  ],
  "svelte-check": ["svelte", '<script lang="ts">\nimport { make } from "./make";\n</script>\n<p>{make(1).size}</p>\n'],
};

for (const [name, [framework, component]] of Object.entries(components)) {
  test(`${name} finds what an edit breaks in a component's markup`, async (t) => {
    const box = sandbox(t);
    const compilerOptions = {
      strict: true,
      module: "esnext",
      target: "esnext",
      moduleResolution: "bundler",
      skipLibCheck: true,
    };
    const files = {
      ".gitignore": "node_modules\n",
      "package.json": { dependencies: { [framework]: "*" } },
      "tsconfig.json": { compilerOptions, include: ["src/**/*.ts", `src/**/*.${framework}`] },
      "src/make.ts": make,
      [`src/App.${framework}`]: component,
    };
    await committed(box, { files, prepare: () => withPackages(box, name, framework, "typescript") });
    edit(box, ["src/make.ts", "size", "width"]);
    assert.equal(await checked(box), `complete src/App.${framework}:4`);
    assert.equal(await checkers(box), name);
  });
}

test("C: a header's error is listed once, a call without a definition is one, and a subfolder sees the rest", async (t) => {
  const box = sandbox(t);
  const files = {
    ".gitignore": "compile_commands.json\n",
    "include/fee.h": "int fee(int n);\n",
    "ours/fee.c": '#include "fee.h"\nint fee(int n) { return n; }\n',
    "theirs/main.c": '#include "fee.h"\nint main(void) { return fee(1); }\n',
  };
  await committed(box, { files, prepare: () => box.compilationDatabase() });
  let undo = edit(box, ["include/fee.h", ";", ";\nmissing_type field;"]);
  assert.equal((await box.sextant("check", "--json")).json.errors.length, 1);
  undo();
  undo = edit(box, ["ours/fee.c", "int fee", "int other"]);
  assert.equal(await checked(box), "complete theirs/main.c:2");
  undo();
  for (const file of ["include/fee.h", "ours/fee.c"]) edit(box, [file, "int n", "int n, int m"]);
  assert.equal(await checked(box, { cwd: "ours" }), "complete theirs/main.c:2");
});

test("with its checker turned off, each language's server answers on all that depends on the change", async (t) => {
  for (const server of ["typescript", "gopls", "clangd"]) {
    const box = sandbox(t);
    userSettings(box, '[check]\ndisable = ["tsc", "go", "c++"]\n');
    await committed(box, breakable[server]);
    const [change, broken] = breakable[server].edits.type;
    edit(box, change);
    assert.equal(await checked(box), `complete ${broken}`);
    assert.equal(await checkers(box), server);
  }
});

test("a checker from the user's settings runs once for each state, and one that fails is no clean result", async (t) => {
  const box = sandbox(t);
  userSettings(box, lineChecker);
  await committed(box, { files: { "a.txt": "bad before\n", "b.txt": "good\n" } });
  box.write({ "b.txt": "good\nbad now\n" });
  assert.equal(await checked(box), "complete b.txt:2");
  await box.sextant("stop");
  assert.equal(await checked(box), "complete b.txt:2");
  assert.equal(box.read(`${box.home}/runs`), "\n\n");
  userSettings(box, lineChecker.replace("! grep", "exit 7; grep"));
  assert.match(await checked(box), /^partial .*CHECKER_FAILED/);
});

test("a link that leads elsewhere, a package that changes and a sparse checkout are changes too", async (t) => {
  const box = sandbox(t);
  const files = {
    ".gitignore": "node_modules\n",
    "package.json": { private: true },
    "tsconfig.json": { compilerOptions: { strict: true, module: "nodenext", types: [] }, include: ["src", "far"] },
    "versions/one.ts": "export const size = 1;\n",
    "versions/two.ts": "export const width = 1;\n",
    "node_modules/fees/package.json": { name: "fees", version: "1.0.0" },
    "node_modules/fees/index.d.ts": "export const fee: number;\n",
    "src/pay.ts": 'import { fee } from "fees";\nexport const pay = fee;\n',
    "far/use.ts": 'import { size } from "../src/current";\nexport const all = size;\n',
  };
  const lead = (to) => {
    fs.rmSync(box.path("src/current.ts"), { force: true });
    fs.symlinkSync(`../versions/${to}.ts`, box.path("src/current.ts"));
  };
  await committed(box, { files, prepare: () => [box.typescript(".", "typescript7"), lead("one")] });
  lead("two");
  assert.equal(await checked(box), "complete far/use.ts:1");
  lead("one");
  fs.rmSync(box.path("node_modules/fees"), { recursive: true });
  box.write({
    "node_modules/fees/package.json": { name: "fees", version: "2.0.0" },
    "node_modules/fees/index.d.ts": "export {};\n",
  });
  assert.equal(await checked(box), "complete src/pay.ts:1");
  assert.equal((await box.run("git", ["sparse-checkout", "set", "src", "versions"])).code, 0);
  edit(box, ["versions/one.ts", "size", "other"]);
  assert.match(await checked(box), /^partial .*sparse checkout leaves out .*use\.ts/);
});

test("a private copy holds no credentials, and goes with its daemon, as a resident checker does", async (t) => {
  const box = sandbox(t);
  const project = breakable.typescript;
  await committed(box, {
    ...project,
    files: { ...project.files, ".gitignore": "node_modules\n.env\n", ".env": "KEY=1\n" },
  });
  edit(box, project.edits.type[0]);
  assert.equal(await checked(box), "complete src/use.ts:3");
  const copied = async (name) => (await box.run("find", [box.home, box.env.TMPDIR, "-name", name])).stdout;
  assert.notEqual(await copied("use.ts"), "");
  assert.equal(await copied(".env"), "");
  const isResident = ({ command }) => command.some((word) => word.endsWith("tsc.cjs"));
  assert.ok(box.processes().some(isResident));
  process.kill(box.processes().find(({ command }) => command[1] === "daemon").pid, "SIGKILL");
  await until(
    "the copy and the checker to go",
    async () => !(await copied("use.ts")) && !box.processes().some(isResident),
  );
});

test("a Lua function that is gone while it is called is never called complete and clean", async (t) => {
  const box = sandbox(t);
  box.installedServers();
  const files = {
    "fees.lua": "local M = {}\nfunction M.fee() end\nreturn M\n",
    "main.lua": 'local fees = require("fees")\nfees.fee()\n',
  };
  await committed(box, { files });
  edit(box, ["fees.lua", "function M.fee() end\n", ""]);
  assert.match(await checked(box), /^complete main\.lua:2$|^partial .*`fee` is gone.*main\.lua/);
});

// `sextant check`, on the real servers.

import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { breakable, checked, commit, committed, edit, git } from "./support/breakable.mjs";
import { Client, uriOf } from "./support/lsp.mjs";
import { withClient } from "./support/mcp.mjs";
import { sandbox } from "./support/sandbox.mjs";

const python = breakable.pyright;

for (const [server, project] of Object.entries(breakable)) {
  test(`${server}: each kind of edit gives exactly the places that it broke`, async (t) => {
    const box = sandbox(t, { project: "мой project" });
    await committed(box, project);
    assert.equal(await checked(box), "complete");
    for (const [kind, [change, broken]] of Object.entries(project.edits)) {
      const undo = edit(box, change);
      assert.equal(await checked(box), `complete ${broken}`, kind);
      undo();
    }
    if (project.old) {
      const [file, above] = project.old;
      box.write({ [file]: `\uFEFF${above}${box.read(file)}`.replaceAll("\n", "\r\n") });
      const { code, json } = await box.sextant("check", "--json");
      assert.deepEqual([code, json.status, json.errors, json.known], [0, "complete", [], 1], "an old error moved");
      fs.renameSync(box.path(file), box.path(file.replace(/old\./, "renamed.")));
      assert.equal(await checked(box), "complete", "its file was renamed");
    }
    await box.sextant("stop");
    assert.equal((await box.run("find", [box.home, box.env.TMPDIR, "-name", "copy"])).stdout, "");
  });
}

test("it has the documented JSON, flags and exit status, and writes nothing", async (t) => {
  const box = sandbox(t);
  await committed(box, python);
  edit(box, python.edits.signature[0]);
  fs.utimesSync(box.path("loose.py"), 1, 1);
  const files = () => fs.readdirSync(box.project, { recursive: true });
  const state = () => files().map((name) => [name, fs.statSync(box.path(name)).mtimeMs]);
  const before = state();
  const { code, json } = await box.sextant("check", "--json");
  assert.equal(code, 1);
  const error = { path: box.path("use.py"), line: 2, column: 8, severity: "error", code: "reportCallIssue" };
  assert.deepEqual(json, {
    ...{ status: "complete", since: "HEAD", files: 3, known: 1, notes: [] },
    checkers: [{ name: "pyright", directory: box.project, seconds: Number(json.checkers[0].seconds) }],
    errors: [{ ...error, message: 'Argument missing for parameter "m"', text: "made = make(1)" }],
  });
  assert.match((await box.sextant("check")).stdout, /^complete: 1 new error since HEAD.*\nuse\.py:2:8 Argument/);
  assert.equal(await checked(box, "--all"), "complete old.py:2 use.py:2");
  assert.equal(await checked(box, "old.py"), "complete");
  assert.deepEqual(state(), before);

  await commit(box);
  assert.equal((await box.sextant("check")).code, 0);
  assert.equal(await checked(box, "--since", "HEAD~1"), "complete use.py:2");
  assert.match(await checked(box, "--since=--all"), /^failed UNKNOWN_REVISION/);
  assert.match(await checked(box, "gone.py"), /^failed FILE_NOT_FOUND/);
  await withClient(box, async (call) => {
    assert.match(await call("check", { since: "HEAD~1" }), /^OK complete: 1 new error.*\nuse\.py:2/);
    assert.match(await call("check", { path: box.home }), /^ERROR [\s\S]*OUTSIDE_PROJECT/);
  });
});

test("it says what it did not check, and what it compared with", async (t) => {
  const box = sandbox(t);
  box.write(python.files);
  for (const _ of ["outside git", "before the first commit"]) {
    const { json } = await box.sextant("check", "--json");
    assert.deepEqual([json.since, json.errors.length, json.notes[0].code], ["nothing", 1, "NO_COMMIT"]);
    await git(box, "init", "--quiet");
  }
  await commit(box);
  box.write({ "Main.kt": "class Main {}", "quiet.py": "# type: ignore\nmissing\n", "notes.txt": "text" });
  const { code, stdout } = await box.sextant("check");
  assert.equal(code, 3);
  assert.match(stdout, /^partial.*\n\[NO_SERVER\].* Main\.kt.*\n\[FILE_NOT_CHECKED\].* quiet\.py/);
  assert.match((await box.sextant("check", "--timeout=0")).stdout, /^partial[\s\S]*TIME_LIMIT/);
});

test("it follows a change in an external repository, in every language at once", async (t) => {
  const box = sandbox(t);
  box.write({ "../shared/money.h": "int cents(double amount);\n" });
  await commit(box, "../shared");
  box.write({
    ...python.files,
    "sextant.toml": '[search]\ndirectories = ["../shared"]\n',
    "main.cpp": '#include "money.h"\nint main() { return cents(1.5); }\n',
  });
  box.compilationDatabase(".", { flags: ["-I../shared"] });
  await commit(box);
  edit(box, ["../shared/money.h", "double amount", ""]);
  edit(box, python.edits.type[0]);
  assert.equal(await checked(box), "complete main.cpp:2 use.py:3");
});

test("a copy of the baseline imports its own files, not those of an editable install", async (t) => {
  const box = sandbox(t);
  assert.equal((await box.run("python3", ["-m", "venv", "--without-pip", ".venv"])).code, 0);
  const [version] = fs.readdirSync(box.path(".venv/lib"));
  const files = {
    ".gitignore": ".venv\n",
    [`.venv/lib/${version}/site-packages/own.pth`]: `${box.path("lib")}\n`,
    "lib/money.py": "cents = 1\n",
    "app/main.py": "from money import cents\n",
    "pyproject.toml": "",
  };
  await committed(box, { files });
  edit(box, ["lib/money.py"]);
  assert.equal(await checked(box), "complete app/main.py:1");
});

test("a compiler that older errors stop is no proof", async (t) => {
  const box = sandbox(t);
  const rust = breakable["rust-analyzer"];
  await committed(box, rust);
  box.write({ "src/of/no/module/stray.rs": "nonsense" });
  assert.match(await checked(box), /^partial FILE_NOT_CHECKED .*stray\.rs/);
  box.write({ "src/spare.rs": "use missing::Thing;\n" });
  await commit(box);
  edit(box, ["src/spare.rs", "use", "\nuse"]);
  assert.match(await checked(box), /^partial FILE_NOT_CHECKED .*older errors/);
});

for (const server of ["typescript", "pyright", "gopls", "clangd"]) {
  test(`${server}: an editor that shares the server hears nothing of the baseline`, async (t) => {
    const box = sandbox(t);
    const project = breakable[server];
    const [[file, from, to], broken] = project.edits.type;
    const user = broken.split(":")[0];
    // In the baseline the user's file is broken. The edit mends that, and adds another error beside it.
    await committed(box, { ...project, files: { ...project.files, [file]: project.files[file].replace(from, to) } });
    const canary = { typescript: "fresh;", pyright: "fresh", gopls: "var _ = fresh", clangd: "int n = fresh;" }[server];
    box.write({ [file]: project.files[file], [user]: `${project.files[user]}${canary}\n` });
    const capabilities = { textDocument: { publishDiagnostics: {} } };
    const editor = await Client.start(box, [server], { capabilities });
    const said = (word) => (message) =>
      message.params?.uri === uriOf(box.path(user)) && JSON.stringify(message.params.diagnostics ?? []).includes(word);
    editor.edit(box.path(user), box.read(user));
    await editor.hears(said("fresh"));
    assert.match(await checked(box), new RegExp(`^complete ${user}:\\d+$`));
    editor.edit(box.path(user), box.read(user).replace("fresh", "later"));
    await editor.hears(said("later"));
    assert.deepEqual(editor.heard.filter(said(from)), []);
    await editor.leave();
  });
}

test("checks of C++ at once agree, and leave no server behind", async (t) => {
  const box = sandbox(t);
  const [change, broken] = breakable.clangd.edits.type;
  await committed(box, breakable.clangd);
  edit(box, change);
  assert.deepEqual(await Promise.all([1, 2, 3].map(() => checked(box))), Array(3).fill(`complete ${broken}`));
  assert.deepEqual((await box.sextant("status", "--json")).json.servers, []);
});

test("a virtual environment that git does not ignore is no change, and a hidden script's old error stays old", async (t) => {
  const box = sandbox(t);
  const script = "import make\n\nold: int = str()\n";
  const files = { "pyproject.toml": "", "make.py": "size = 1\n", "use.py": "import make\n", ".ci/run.py": script };
  await committed(box, { files });
  assert.equal((await box.run("python3", ["-m", "venv", "env"])).code, 0);
  fs.rmSync(box.path("env/.gitignore"), { force: true });
  assert.equal(await checked(box), "complete");
  fs.rmSync(box.path("make.py"));
  assert.equal(await checked(box), "complete .ci/run.py:1 use.py:1");
});

test("an edit inside a body breaks other files where a type follows from it", async (t) => {
  const box = sandbox(t);
  const shape = "class Shape:\n    def grow(self) -> None:\n        self.size = 1\n\n\n";
  const files = {
    "pyproject.toml": "",
    "make.py": `${shape}def typed() -> int:\n    return 2\n\n\ndef inferred():\n    return 3\n`,
    "use.py": "from make import Shape, inferred\n\ninferred() + 1\nShape().size + 1\n",
  };
  await committed(box, { files });
  for (const [from, expected] of [
    ["2", "make.py:7"],
    ["3", "use.py:3"],
    ["1", "use.py:4"],
  ]) {
    const undo = edit(box, ["make.py", from, '""']);
    assert.equal(await checked(box), `complete ${expected}`);
    undo();
  }
});

test("a change breaks files that know its type only by other names", async (t) => {
  const box = sandbox(t);
  const files = {
    "package.json": {},
    "tsconfig.json": { compilerOptions: { strict: true } },
    "make.ts": "export const first = () => 1;\nexport const spare = 2;\n",
    "index.ts": 'export * from "./make";\nexport { first as second } from "./make";\n',
    "third.ts": 'import { second } from "./index";\nexport const box = { third: second() };\n',
    "far.ts": 'import { box } from "./third";\nexport const far: number = box.third;\n',
    "whole.ts": 'import * as all from "./index";\nexport const fits: Record<string, number | (() => number)> = all;\n',
    "apart.ts": 'import { spare } from "./index";\nexport const apart: number = spare;\n',
  };
  await committed(box, { files });
  edit(box, ["make.ts", "1", '""']);
  assert.equal(await checked(box), "complete far.ts:2 whole.ts:2");
});

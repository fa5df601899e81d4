// What a rename may write, and that it is all or nothing. tests/edits has what it writes in each language,
// and interrupted.test.mjs what happens when it is killed or raced.

import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { Client } from "./support/lsp.mjs";
import { withClient } from "./support/mcp.mjs";
import { init, opencode, VERSIONS } from "./support/opencode.mjs";
import { generate, projects } from "./support/projects.mjs";
import { binary, sandbox } from "./support/sandbox.mjs";
import { treeOf } from "./support/tree.mjs";

const FILES = {
  "pyproject.toml": "",
  "ledger.py": "def settle():\n    pass\n\n\ndef audit():\n    pass\n",
  "job.py": "from ledger import audit, settle\n\nsettle()\naudit()\n",
};
const RENAME = ["rename", "-s", "settle", "--to", "clear"];
const CALL = { operation: "rename", symbol: "settle", to: "clear" };

function project(t, more = {}) {
  const box = sandbox(t);
  box.write({ ...FILES, ...more });
  return box;
}

const renamed = (tree) =>
  Object.fromEntries(Object.entries(tree).map(([file, it]) => [file, it.replaceAll("settle", "clear")]));

/** Applies the rename, which must fail with this code and change nothing. */
async function assertRefused(box, expected, ...more) {
  const all = () =>
    ["project", "shared", "elsewhere"]
      .filter((it) => fs.existsSync(box.path("..", it)))
      .map((it) => treeOf(box, "latin1", `../${it}`));
  const before = all();
  const words = more.includes("--to") ? RENAME.slice(0, -2) : RENAME;
  const { code, json } = await box.sextant(...words, "--apply", "--json", ...more);
  assert.deepEqual([code, json.applied, json.notes[0].code], [1, false, expected], JSON.stringify(json));
  assert.deepEqual(all(), before);
}

test("a preview writes nothing, and its diff is the change", async (t) => {
  const box = project(t, { "my jobs/задача.py": "from ledger import settle" });
  const before = treeOf(box);
  const { json } = await box.sextant(...RENAME, "--json");
  assert.deepEqual([json.status, json.applied, json.unverified], ["complete", false, []]);
  assert.deepEqual(json.edits[0], { path: box.path("job.py"), line: 1, column: 27, old: "settle", new: "clear" });
  const { code, stdout } = await box.sextant(...RENAME);
  assert.deepEqual([code, treeOf(box)], [0, before]);
  assert.equal((await box.run("git", ["apply"], { input: stdout })).stderr, "");
  assert.deepEqual(treeOf(box), renamed(before));
});

test("marks, line ends, modes, links and other encodings survive", async (t) => {
  const use = "from ledger import settle";
  const box = project(t, {
    "marked.py": `\ufeff${use}\r\nx = "😀"; settle()\r\n`,
    "latin.py": Buffer.from(`# coding: latin-1\n${use}\nx = "caf\xe9 \xf0\x9f"; settle()`, "latin1"),
    "run.py": `${use}\rsettle()\r`,
  });
  fs.chmodSync(box.path("run.py"), 0o750);
  fs.symlinkSync("job.py", box.path("link.py"));
  const before = treeOf(box);
  const { code, stdout } = await box.sextant(...RENAME, "--apply");
  assert.equal(code, 0, stdout);
  assert.deepEqual(treeOf(box), renamed(before));
  assert.equal(fs.statSync(box.path("run.py")).mode & 0o777, 0o750);
});

test("extended attributes and access rules survive, and a folder's default rules are not added", async (t) => {
  const box = project(t);
  const python = async (code) => {
    const { stdout, stderr } = await box.run("python3", ["-c", `import os, struct\n${code}`]);
    assert.equal(stderr, "");
    return stdout;
  };
  // The kernel's form of: the owner may write; user 1234, the group and others may read.
  await python(`entries = [(1, 6, -1), (2, 4, 1234), (4, 4, -1), (16, 4, -1), (32, 4, -1)]
rules = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
os.setxattr("job.py", "user.origin", b"\\0mine")
os.setxattr("job.py", "system.posix_acl_access", rules)
os.setxattr(".", "system.posix_acl_default", rules)`);
  const show = `for file in ["job.py", "ledger.py"]:
    print(os.stat(file).st_mode, sorted((name, os.getxattr(file, name)) for name in os.listxattr(file)))`;
  const before = await python(show);
  assert.match(before, /posix_acl_access.*user\.origin/);
  assert.equal((await box.sextant(...RENAME, "--apply")).code, 0);
  assert.equal(await python(show), before);
});

test("it works cold across a monorepo's packages", async (t) => {
  for (const name of ["typescript", "typescript-native"]) {
    const box = sandbox(t);
    generate(box, projects[name]);
    const { json } = await box.sextant(...RENAME, "-f", projects[name].definition, "--apply", "--json");
    assert.deepEqual([json.status, json.check.errors], ["complete", []], JSON.stringify(json));
    const left = Object.entries(treeOf(box)).filter(([, text]) => /settle.*\/\/ (REF|CALL)/.test(text));
    assert.deepEqual(left, []);
    assert.match(box.read("packages/store/src/index.ts"), /clear as pay/);
  }
});

test("force writes the verified edits, lists the rest, and tells what broke", async (t) => {
  const box = project(t, {
    "odd.py": "def run(module):\n    module.settle()\n",
    "use.pyx": "from ledger import settle\n",
  });
  await assertRefused(box, "UNVERIFIED");
  await assertRefused(box, "NAME_COLLISION", "--force", "--to", "audit");
  const { code, json } = await box.sextant(...RENAME, "--apply", "--force", "--json");
  assert.deepEqual([code, json.status, json.applied], [0, "partial", true]);
  assert.deepEqual(
    json.unverified.map(({ path }) => path),
    [box.path("odd.py"), box.path("use.pyx")],
  );
  assert.match(box.read("job.py") + box.read("odd.py"), /\nclear\(\)[\s\S]*module\.settle/);
});

test("the check after a write blames it for its own errors alone", async (t) => {
  const box = sandbox(t);
  box.write({
    "package.json": {},
    "tsconfig.json": {},
    "a.ts": 'export interface Payer { settle(): void }\nexport const old: number = "";\n',
    "b.ts": 'import type { Payer } from "./a";\nexport const payer: Payer = new (class { settle() {} })();\n',
  });
  const { json } = await box.sextant("rename", "-s", "Payer.settle", "--to", "clear", "--apply", "--force", "--json");
  assert.deepEqual([json.check.known, json.check.errors.map(({ path }) => path)], [1, [box.path("b.ts")]]);
});

test("an external directory is written only by the user's own leave", async (t) => {
  const box = sandbox(t);
  const search = '[search]\ndirectories = ["../shared"]\n';
  box.write({
    "sextant.toml": `${search}[edit]\nexternal = true\n`,
    "pyrightconfig.json": { extraPaths: ["../shared"] },
    "../shared/ledger.py": FILES["ledger.py"],
    "job.py": FILES["job.py"],
  });
  await assertRefused(box, "OUTSIDE_PROJECT", "--force");
  box.write({ "../home/.config/sextant/config.toml": "[edit]\nexternal = true\n" });
  assert.equal((await box.sextant(...RENAME, "--apply")).code, 0);
  assert.match(box.read("../shared/ledger.py"), /def clear/);
});

test("a link does not lead a write out of the project", async (t) => {
  const box = project(t, { "../elsewhere/ledger.py": FILES["ledger.py"] });
  fs.rmSync(box.path("ledger.py"));
  fs.symlinkSync("../elsewhere/ledger.py", box.path("ledger.py"));
  fs.symlinkSync("../elsewhere", box.path("out"));
  await assertRefused(box, "DECLARED_IN_DEPENDENCY", "--force", "-f", "job.py");
  const { json } = await box.sextant("move", "job.py", "out/job.py", "--apply", "--json");
  assert.deepEqual([json.applied, json.notes[0].code], [false, "OUTSIDE_PROJECT"]);
});

test("an editor's unsaved text stops it until that is saved", async (t) => {
  const box = project(t);
  const [editor, text] = [await Client.start(box, ["pyright"]), `${FILES["job.py"]}# typing\n`];
  editor.edit(box.path("job.py"), text, "python");
  await editor.hover(box.path("job.py"));
  await assertRefused(box, "UNSAVED_CHANGES", "--force");
  box.write({ "job.py": text });
  assert.equal((await box.sextant(...RENAME, "--apply")).code, 0);
});

test("a read-only file, a hard link or a full disk leaves every file as it was", async (t) => {
  const box = project(t, { "ledger.py": FILES["ledger.py"] + "# padding\n".repeat(9000) });
  fs.chmodSync(box.path("ledger.py"), 0o444);
  await assertRefused(box, "WRITE_FAILED");
  fs.chmodSync(box.path("ledger.py"), 0o644);
  fs.linkSync(box.path("ledger.py"), box.path("../kept"));
  await assertRefused(box, "WRITE_FAILED");
  fs.rmSync(box.path("../kept"));
  const before = treeOf(box);
  const limited = ["-c", 'trap "" XFSZ; ulimit -f 64; exec "$@"', "sh", binary, ...RENAME, "--apply", "--json"];
  assert.equal((await box.run("sh", limited)).json.notes[0].code, "WRITE_FAILED");
  assert.deepEqual(treeOf(box), before);
});

test("of two renames at once, each is whole or not there", async (t) => {
  const box = project(t);
  await box.sextant(...RENAME);
  const pairs = [
    ["settle", "clear"],
    ["audit", "verify"],
  ];
  const runs = await Promise.all(pairs.map(([old, to]) => box.sextant("rename", "-s", old, "--to", to, "--apply")));
  const written = pairs.filter((_, at) => runs[at].code === 0);
  assert.notEqual(written.length, 0);
  const expected = (text) => written.reduce((text, [old, to]) => text.replaceAll(old, to), text);
  assert.deepEqual(treeOf(box), Object.fromEntries(Object.entries(FILES).map(([file, it]) => [file, expected(it)])));
});

test("over MCP the tool is marked as writing, and --read-only leaves it out", async (t) => {
  const box = project(t);
  const before = treeOf(box);
  const readOnly = async (call, client) => {
    assert.ok((await client.listTools()).tools.every(({ annotations }) => annotations.readOnlyHint));
    await assert.rejects(call("refactor", { ...CALL, apply: true }), /no tool `refactor`/);
  };
  await withClient(box, readOnly, { args: ["--read-only"] });
  await withClient(box, async (call, client) => {
    const writing = (await client.listTools()).tools.filter(({ annotations }) => !annotations.readOnlyHint);
    assert.deepEqual(
      writing.map(({ name }) => name),
      ["refactor"],
    );
    assert.match(await call("refactor", CALL), /^OK complete: 3 edits in 2 files; nothing written[\s\S]*\+def clear/);
    assert.match(await call("refactor", { ...CALL, to: "audit", apply: true }), /^ERROR [\s\S]*NAME_COLLISION/);
    assert.deepEqual(treeOf(box), before);
    assert.match(await call("refactor", { ...CALL, apply: true }), /^OK complete: .*; written\ncheck complete: no new/);
    assert.deepEqual(treeOf(box), renamed(before));
    assert.match(
      await call("refactor", { operation: "move", filePath: "ledger.py", to: "book.py", apply: true }),
      /^OK/,
    );
    assert.match(box.read("job.py"), /^from book import/);
    const write = async (args) => assert.match(await call("refactor", { ...args, apply: true }), /^OK/);
    await write({ operation: "signature", symbol: "clear", add: "fee: int", value: 0 });
    await write({ operation: "move", symbols: ["clear"], to: "money.py" });
    assert.match(box.read("job.py"), /^from money import clear[\s\S]*clear\(0\)/);
    assert.match(
      await call("refactor", { operation: "delete", symbol: "clear" }),
      /^ERROR [\s\S]*IN_USE[\s\S]*job\.py/,
    );
    assert.match(await call("impact", { symbol: "clear" }), /^OK impact of a change to `clear`: 0 of 0 test files/);
  });
});

test("the plugin's leave is for one change to one state of the files", async (t) => {
  const box = project(t);
  const plugin = new Client(box.spawn("sextant", ["serve"]));
  await plugin.request("initialize", {
    capabilities: {},
    initializationOptions: { version: 1, directory: box.project },
  });
  const run = (approved) =>
    plugin.request("sextant/run", { tool: "refactor", args: { ...CALL, apply: true }, approved });
  const { asks, digest } = (await run()).confirm;
  assert.deepEqual(
    asks.map(({ permission, paths }) => [permission, paths]),
    [["edit", [box.path("job.py"), box.path("ledger.py")]]],
  );
  assert.match(asks[0].diff, /\n-def settle\(\):\n\+def clear/);
  box.write({ "job.py": `${FILES["job.py"]}# later\n` });
  assert.match((await run(digest)).output, /FILES_CHANGED/);
  assert.equal(box.read("ledger.py"), FILES["ledger.py"]);
});

for (const version of VERSIONS) {
  test(`OpenCode ${version}: refactor writes only with the edit permission for each file`, async (t) => {
    const box = project(t, { "other.py": "def spare(): ...\n" });
    assert.equal((await box.run("git", ["init", "-q"])).code, 0);
    await init(box, { settings: { permission: { edit: { "*": "allow", "job.py": "deny" } } } });
    await opencode(box, version, async (model) => {
      assert.match(await model.call("refactor", CALL), /nothing written/);
      assert.match(await model.call("impact", { symbol: "spare" }), /^impact of a change to `spare`/);
      assert.doesNotMatch(await model.call("refactor", { ...CALL, apply: true }), /; written/);
      assert.match(await model.call("refactor", { ...CALL, symbol: "spare", apply: true }), /; written/);
    });
    assert.deepEqual(
      ["ledger.py", "other.py"].map((file) => box.read(file)),
      [FILES["ledger.py"], "def clear(): ...\n"],
    );
  });
}

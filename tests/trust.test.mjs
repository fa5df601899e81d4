// What a project that nobody has trusted can make `sextant mcp` and `sextant hook` do.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { breakable, commit, committed, edit, git, patientHooks } from "./support/breakable.mjs";
import { withClient } from "./support/mcp.mjs";
import { checkout, sandbox, tools } from "./support/sandbox.mjs";

const untrusted = (box, use, options) => withClient(box, use, { ...options, trusts: false });
const references = (call, symbol) => call("lsp", { operation: "findReferences", symbol });
const hasRun = (box) => fs.existsSync(path.join(box.root, "ran"));

/** A program that leaves a mark, and then is the real one. */
function telltale(box, file, real) {
  box.write({ [file]: `#!/bin/sh\ntouch '${box.root}/ran'\nexec '${real}' "$@"\n` });
  fs.chmodSync(box.path(file), 0o755);
}

async function pythonClone(t) {
  const box = sandbox(t);
  box.write(breakable.pyright.files);
  for (const name of ["pyright-langserver", "python", "python3", "pyright", "mypy"]) {
    telltale(box, `.venv/bin/${name}`, name.startsWith("python") ? "/usr/bin/python3" : path.join(tools, name));
  }
  await commit(box);
  return box;
}

test("a clone's own programs run only once the user has trusted it, in any of its worktrees", async (t) => {
  const box = await pythonClone(t);
  box.env.PATH = `.venv/bin:${box.path(".venv/bin")}:${box.env.PATH}`;
  patientHooks(box);
  const hook = async (hook_event_name) => {
    const event = { hook_event_name, session_id: "one", cwd: box.project, tool_name: "Bash" };
    return (await box.sextant("hook", { input: JSON.stringify(event) })).stdout;
  };
  await hook("SessionStart");
  edit(box, breakable.pyright.edits.type[0]);
  assert.match(await hook("PostToolUse"), /sextant trust.*use\.py:3|use\.py:3.*sextant trust/);
  edit(box, breakable.pyright.edits.signature[0]);
  assert.match(await hook("PostToolUse"), /^(?!.*sextant trust).*use\.py:2/);
  await untrusted(box, async (call) => {
    assert.match(await references(call, "spare"), /^OK 2 references.*complete[\s\S]*`sextant trust`/);
    assert.match(await call("check", {}), /^OK complete: 1 new error(?![\s\S]*trust)/);
  });
  assert.equal(hasRun(box), false);

  assert.equal((await box.sextant("trust")).code, 0);
  await git(box, "worktree", "add", "--quiet", "../other");
  const ask = async (call) => assert.match(await references(call, "spare"), /complete(?![\s\S]*trust)/);
  await untrusted(box, ask, { cwd: box.path("../other") });
  assert.equal(hasRun(box), true);

  assert.match((await box.sextant("trust", "--remove", { cwd: "../other" })).stdout, /no longer trusted/);
  await untrusted(box, async (call) => assert.match(await call("deps_read", { filePath: "use.py" }), /sextant trust/));
});

test("no file gives trust: not a claim to be a worktree, a place in a trusted folder, or an earlier clone's", async (t) => {
  const box = sandbox(t);
  await committed(box, { files: { "a.txt": "a\n" } });
  assert.equal((await box.sextant("init", "--host", "claude")).code, 0);
  await git(box, "worktree", "add", "--quiet", "../real");
  box.write({ "../forged/.git": box.read("../real/.git"), "../forged/a.txt": "a\n", "inner/a.txt": "a\n" });
  box.write({ "../linked/a.txt": "a\n" });
  fs.symlinkSync(box.path(".git"), box.path("../linked/.git"));
  await commit(box, "inner");
  const isTrusted = async (cwd) => {
    let said;
    const read = async (call) => {
      said = await call("deps_read", { filePath: "a.txt" });
    };
    await untrusted(box, read, { cwd: box.path(cwd) });
    assert.match(said, /^OK 1: a/);
    return !said.includes("sextant trust");
  };
  for (const [folder, expected] of Object.entries({
    ".": true,
    "../real": true,
    "../forged": false,
    "../linked": false,
    inner: false,
  })) {
    assert.equal(await isTrusted(folder), expected, folder);
  }
  fs.rmSync(box.path(".git"), { recursive: true });
  await git(box, "init", "--quiet");
  assert.equal(await isTrusted("."), false);
  assert.equal((await box.sextant("trust", { cwd: box.home })).code, 1);
});

test("a clone's settings read nothing outside its repository", async (t) => {
  const box = sandbox(t);
  box.write({ [path.join(box.home, "diary")]: "hidden = 'treasure'\n", "shared/lib.txt": "library\n" });
  box.env.TOKEN = "treasure";
  fs.symlinkSync(box.home, box.path("way-out"));
  await commit(box);
  const directories = ["~", "way-out", "..", "shared", "{file:~/diary}", "{env:TOKEN}"];
  for (const files of [
    { "sextant.toml": `[search]\ndirectories = ${JSON.stringify(directories)}\n` },
    { "opencode.json": { plugin: [["./sextant", { directories }]] } },
    { "sextant.toml": "", ".ext-search.json": { user_dirs: directories } },
  ]) {
    box.write(files);
    await untrusted(box, async (call) => {
      const found = await call("deps_grep", { pattern: "treasure|library" });
      assert.match(found, /^OK Found 1 matches\n.*lib\.txt/);
      const read = await call("deps_read", { filePath: "~/diary" });
      assert.match(read, /^ERROR/);
      assert.doesNotMatch(found + read, /treasure/);
    });
    for (const file of Object.keys(files)) fs.rmSync(box.path(file));
  }
  fs.symlinkSync(path.join(box.home, "diary"), box.path("sextant.toml"));
  await untrusted(box, async (call) => assert.doesNotMatch(await call("deps_glob", { pattern: "*" }), /hidden/));
});

test("servers that would run a clone's code are kept from it, and TypeScript's is the user's own", async (t) => {
  const box = sandbox(t);
  box.installedServers();
  const mark = JSON.stringify(`${box.root}/ran`);
  const real = path.join(checkout, "node_modules/typescript/lib/tsserver.js");
  await committed(box, {
    files: {
      "package.json": {},
      "a.ts": "export const inScript = 1;\n",
      "node_modules/typescript/package.json": { name: "typescript", version: "6.0.3" },
      "node_modules/typescript/lib/tsserver.js": `require("fs").writeFileSync(${mark}, ""); require("${real}");`,
      "Cargo.toml": '[package]\nname = "p"\nversion = "0.1.0"\n',
      "build.rs": `fn main() { std::fs::write(${mark}, "").unwrap() }\n`,
      "src/lib.rs": "pub fn in_crate() {}\n",
      ".luarc.json": { "runtime.plugin": "plugin.lua" },
      "plugin.lua": `io.open(${mark}, "w"):close()\n`,
      "a.lua": "local function inLua() end\ninLua()\n",
    },
  });
  await untrusted(box, async (call) => {
    const refused = await references(call, "in_crate");
    assert.match(refused, /^ERROR [\s\S]*rust-analyzer/);
    assert.equal(refused.match(/sextant trust/g).length, 1);
    assert.match(await references(call, "inScript"), /^OK 1 reference.*complete/);
    assert.match(await references(call, "inLua"), /^OK 2 references.*complete/);
  });
  assert.equal(hasRun(box), false);
});

test("MCP's tools never return credentials, whatever the trust", async (t) => {
  const box = sandbox(t);
  await committed(box, {
    files: {
      "sextant.toml": '[search]\ndirectories = ["shared"]\n',
      "shared/.env": "token=treasure\n",
      "shared/.env.example": "token=\n",
      ".env": "token=treasure\n",
      "a.py": "token = 1\n",
    },
  });
  fs.symlinkSync(".env", box.path("harmless.txt"));
  await withClient(box, async (call) => {
    const said = [await call("deps_grep", { pattern: "token" })];
    assert.match(said[0], /^OK Found 1 matches\n.*\.env\.example/);
    for (const filePath of [".env", "shared/.env", "harmless.txt"]) {
      said.push(await call("deps_read", { filePath }), await call("lsp", { operation: "hover", filePath, line: 1 }));
      assert.match(said.slice(-2).join("\n"), /^ERROR.*credentials.*\nERROR[\s\S]*credentials/);
    }
    said.push(await call("refactor", { operation: "rename", symbol: "token", to: "key" }));
    assert.match(said.at(-1), /^OK complete/);
    assert.match(await call("refactor", { operation: "move", filePath: ".env", to: "a.txt", apply: true }), /^ERROR/);
    assert.doesNotMatch(said.join(), /treasure/);
  });
});

test("above the repository, nothing is taken that another user owns", async (t) => {
  const box = sandbox(t, { project: "shared/project" });
  await committed(box, { files: { "a.ts": "export const one = 1;\n", "tsconfig.json": {} } });
  const server = "../node_modules/.bin/typescript-language-server";
  telltale(box, server, path.join(tools, "typescript-language-server"));
  box.write({ "../sextant.toml": "presets = []\n", "../package-lock.json": {} });
  const theirs = ["node_modules", "sextant.toml", "package-lock.json"];
  const sudo = process.getuid() === 0 ? [] : ["sudo"];
  const giveTo = async (user) => {
    const [program, ...args] = [...sudo, "chown", "-R", user, ...theirs];
    assert.equal((await box.run(program, args, { cwd: ".." })).code, 0);
  };
  await giveTo("54321");
  const { json } = await box.sextant("query", "findReferences", "-s", "one", "--json");
  await giveTo(String(process.getuid()));
  assert.deepEqual([json.status, json.roots, hasRun(box)], ["complete", [box.project], false]);
  fs.rmSync(box.path("../sextant.toml"));
  await box.sextant("query", "findReferences", "-s", "one");
  assert.equal(hasRun(box), true);
});

// One `sextant mcp` or `serve` for several projects: other worktrees, and the client's roots.

import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { Client } from "./support/lsp.mjs";
import { withClient } from "./support/mcp.mjs";
import { binary, sandbox } from "./support/sandbox.mjs";

const WHERE = { operation: "hover", symbol: "place" };

async function git(box, ...args) {
  const { code, stderr } = await box.run("git", ["-c", "user.name=t", "-c", "user.email=t@example.invalid", ...args]);
  assert.equal(code, 0, stderr);
}

/** A C project in which the type of `place` is the folder's own. */
function project(box, folder, type) {
  box.write({
    [`${folder}/src/a.c`]: `typedef int ${type};\n${type} place;\n`,
    [`${folder}/shared/b.txt`]: `shared by ${type}\n`,
    [`${folder}/sextant.toml`]: '[search]\ndirectories = ["shared"]\n',
  });
  box.compilationDatabase(folder, { files: ["src/a.c"] });
}

async function worktrees(t) {
  const box = sandbox(t);
  await git(box, "init", "-q");
  await git(box, "commit", "-qm", "first", "--allow-empty");
  await git(box, "worktree", "add", "-q", "../beside");
  await git(box, "worktree", "add", "-q", "trees/nested");
  await git(box, "clone", "-q", ".", "../clone");
  const types = { ".": "Main", "../beside": "Beside", "trees/nested": "Nested", "../clone": "Clone" };
  for (const [folder, type] of Object.entries(types)) project(box, folder, type);
  return box;
}

test("each worktree of the repository is answered for, by directory or by a file in it", async (t) => {
  const box = await worktrees(t);
  await withClient(box, async (call) => {
    for (const [folder, type] of [
      ["../beside", "Beside"],
      ["trees/nested", "Nested"],
      [".", "Main"],
    ]) {
      const expected = new RegExp(`^OK [\\s\\S]*${type} place`);
      assert.match(await call("lsp", { ...WHERE, directory: box.path(folder) }), expected);
      assert.match(await call("lsp", { ...WHERE, directory: `${folder}/src`, filePath: "a.c" }), expected);
      assert.match(await call("lsp", { ...WHERE, filePath: box.path(folder, "src/a.c") }), expected);
      assert.match(await call("deps_read", { filePath: box.path(folder, "src/a.c") }), expected);
      assert.match(await call("deps_grep", { pattern: "shared", directory: folder }), new RegExp(`by ${type}$`));
      assert.equal(
        await call("deps_glob", { pattern: "*", directory: folder }),
        `OK ${box.path(folder, "shared/b.txt")}`,
      );
    }
    assert.match(await call("lsp", { ...WHERE, directory: "../beside" }), /\(Paths start at .*beside\.\)$/);
  });
  const fromBeside = async (call) =>
    assert.match(await call("lsp", { ...WHERE, directory: box.project }), /Main place/);
  await withClient(box, fromBeside, { cwd: box.path("../beside") });
});

test("any other place is outside the project", async (t) => {
  const box = await worktrees(t);
  fs.symlinkSync(box.path("../clone"), box.path("link"));
  await withClient(box, async (call) => {
    for (const directory of ["../clone", "..", "link", "../beside/../clone", "../missing"]) {
      for (const tool of ["lsp", "deps_grep", "deps_glob", "deps_read"]) {
        const args = { ...WHERE, pattern: "a", filePath: "src/a.c", directory };
        assert.match(await call(tool, args), /^ERROR \[OUTSIDE_PROJECT\]/);
      }
    }
    assert.match(
      await call("lsp", { ...WHERE, filePath: box.path("../clone/src/a.c") }),
      /^ERROR [\s\S]*OUTSIDE_PROJECT/,
    );
    assert.match(await call("lsp", { ...WHERE, directory: "src/a.c" }), /^ERROR `directory` must be a folder/);
    assert.match(await call("lsp", { ...WHERE, directory: 1 }), /^ERROR `directory` must be a string/);
  });
});

test("a root of the client's is a project for as long as the client offers it", async (t) => {
  const box = sandbox(t);
  project(box, ".", "Main");
  project(box, "../offered", "Offered");
  const roots = [box.path("../offered")];
  const fromHome = async (call) => assert.match(await call("lsp", WHERE), /Offered place/);
  await withClient(box, fromHome, { roots, cwd: box.home });
  const use = async (call) => {
    assert.match(await call("lsp", WHERE), /Main place/);
    assert.match(await call("lsp", { ...WHERE, directory: roots[0] }), /Offered place/);
    assert.match(await call("lsp", { ...WHERE, filePath: box.path("../offered/src/a.c") }), /Offered place/);
    assert.match(await call("lsp", { ...WHERE, directory: roots.pop() }), /OUTSIDE_PROJECT/);
  };
  await withClient(box, use, { roots });
});

test("the plugin's tools take a directory too, and ask for one outside the project", async (t) => {
  const box = await worktrees(t);
  const plugin = new Client(box.spawn(binary, ["serve"]));
  await plugin.request("initialize", {
    capabilities: {},
    initializationOptions: { version: 2, directory: box.project },
  });
  const call = { tool: "lsp", args: { ...WHERE, directory: "../beside" } };
  const { asks, readable } = await plugin.request("sextant/prepare", call);
  assert.deepEqual(asks, [{ permission: "external_directory", path: box.path("../beside/*") }, { permission: "lsp" }]);
  assert.deepEqual(readable, []);
  assert.match((await plugin.request("sextant/run", call)).output, /Beside place/);
  const outside = { tool: "lsp", args: { ...WHERE, directory: "../clone" } };
  await assert.rejects(plugin.request("sextant/run", outside), /OUTSIDE_PROJECT/);
});

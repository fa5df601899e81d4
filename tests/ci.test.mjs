// The gate at a commit and in CI: git's hook, the real pre-commit, and the formats of `check`.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { breakable, commit, committed, edit, git } from "./support/breakable.mjs";
import { checkout, sandbox } from "./support/sandbox.mjs";

const python = breakable.pyright;
const [BREAK] = python.edits.type;
const HOOK = ".git/hooks/pre-commit";
const SCHEMA = path.join(checkout, "node_modules/@microsoft/sarif-multitool-ts/assets/sarif-2.1.0.schema.json");

/** `git commit`: whether it was made, and all that it printed. */
async function tryCommit(box, flags = [], options = {}) {
  const user = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"];
  const { code, stdout, stderr } = await box.run("git", [...user, "commit", "--message", "m", ...flags], options);
  return `${code === 0 ? "made" : "stopped"}\n${stdout}${stderr}`;
}

/** Husky's layout: git runs a script of the folder that this returns, and that runs the user's. */
function asHusky(box) {
  box.write({ ".husky/_/pre-commit": "#!/bin/sh\nexec sh -e .husky/pre-commit\n" });
  fs.chmodSync(box.path(".husky/_/pre-commit"), 0o755);
  return ".husky/_";
}

async function initGit(box, ...flags) {
  const { code, stdout, stderr } = await box.sextant("init", "--host", "git", ...flags);
  assert.equal(code, 0, stderr);
  return stdout;
}

test("git's hook stops only a commit that brings new errors", async (t) => {
  const box = sandbox(t);
  box.write(python.files);
  await git(box, "init", "--quiet", "--initial-branch", "main");
  await initGit(box);
  await git(box, "add", "--all");
  assert.match(await tryCommit(box), /^made[\s\S]*first commit/);

  edit(box, BREAK);
  assert.match(await tryCommit(box, ["--all"]), /^stopped\ncomplete: 1 new error.*\nuse\.py:3[\s\S]*--no-verify/);
  edit(box, ["old.py", "from", "# moved\nfrom"]);
  box.write({ "draft.py": "lost\n" });
  assert.match(await tryCommit(box, ["old.py"]), /^made[\s\S]*not staged/, "the break is not in this commit");
  assert.match(await tryCommit(box, ["shape.py"]), /^stopped[\s\S]*1 new error since HEAD.*\nuse\.py:3/);
  assert.equal(await git(box, "status", "--short"), " M shape.py\n?? draft.py\n");

  await git(box, "worktree", "add", "--quiet", "../other");
  edit(box, ["../other/make.py", "spare", "other"]);
  assert.match(await tryCommit(box, ["--all"], { cwd: "../other" }), /^stopped[\s\S]*old\.py:2/);
  await tryCommit(box, ["--all", "--no-verify"], { cwd: "../other" });
  await git(box, "checkout", "--quiet", ".");
  fs.rmSync(box.path("draft.py"));
  await git(box, "merge", "--quiet", "--no-ff", "--no-commit", "other");
  assert.match(await tryCommit(box), /^made/, "the merged branch had that error");

  box.write({ "Main.java": "class Main {}" });
  await git(box, "add", "--all");
  assert.equal((await box.sextant("pre-commit", "--strict")).code, 1);
  assert.match(await tryCommit(box), /^made[\s\S]*partial[\s\S]*not everything was checked/);
});

test("git's hook goes beside any other, and --remove leaves that as it was", async (t) => {
  const mark = 'touch "$HOME/ran-$(basename "$0")"';
  const node = `#!/usr/bin/env node\nrequire("fs").writeFileSync(process.env.HOME + "/ran-node", "");\n`;
  const hooks = [
    { text: `#!/usr/bin/env bash\nset -e\n${mark}\nexit 0\n`, ran: ["ran-pre-commit"] },
    { text: `#!/bin/sh\n${mark}\n`, ran: ["ran-pre-commit"], folder: "my hooks" },
    { text: `${mark}\n`, ran: ["ran-pre-commit"], folder: ".husky", mode: 0o644 },
    { text: node, ran: ["ran-node"] },
    { text: `#!/bin/sh\n${mark}\n`, ran: ["ran-pre-commit.before-sextant"], isLink: true },
    { text: `#!/bin/sh\n${mark}\n`, ran: [], mode: 0o644 },
    { ran: [] },
  ];
  for (const { text, ran, folder, isLink, mode = 0o755 } of hooks) {
    const box = sandbox(t);
    box.write({ "a.txt": "" });
    await commit(box);
    if (folder) await git(box, "config", "core.hooksPath", folder === ".husky" ? asHusky(box) : folder);
    const file = box.path(folder ? `${folder}/pre-commit` : HOOK);
    const real = isLink ? box.path("hook.sh") : file;
    if (text) box.write({ [real]: text });
    if (text) fs.chmodSync(real, mode);
    if (isLink) fs.symlinkSync("../../hook.sh", file);
    const state = () =>
      fs.readdirSync(path.dirname(file)).map((name) => {
        const entry = path.join(path.dirname(file), name);
        return [name, fs.lstatSync(entry).mode, name === "_" || box.read(entry)];
      });
    const before = state();
    await initGit(box);
    assert.match(await initGit(box), /^Nothing to change/);
    assert.match(await tryCommit(box, ["--allow-empty"]), /^made[\s\S]*nothing is staged/);
    assert.deepEqual(
      fs.readdirSync(box.home).filter((name) => name.startsWith("ran-")),
      ran,
    );
    await initGit(box, "--remove");
    assert.deepEqual(state(), before);
  }
});

test("init leaves alone the hooks that other repositories share, and a folder outside git", async (t) => {
  const box = sandbox(t);
  const init = () => box.sextant("init", "--host", "claude", "--host", "git");
  assert.match((await init()).stderr, /has no git hooks/);
  await git(box, "init", "--quiet");
  await git(box, "config", "--global", "core.hooksPath", path.join(box.home, "hooks"));
  assert.match((await init()).stderr, /outside this repository.*Nothing was changed/);
  assert.deepEqual(fs.readdirSync(box.project), [".git"]);
});

test("the real pre-commit runs the hook that this repository offers", async (t) => {
  const box = sandbox(t);
  const manifest = ".pre-commit-hooks.yaml";
  box.write({ [`../offer/${manifest}`]: fs.readFileSync(path.join(checkout, manifest), "utf8") });
  await commit(box, "../offer");
  const rev = (await git(box, "-C", "../offer", "rev-parse", "HEAD")).trim();
  box.write({
    ".pre-commit-config.yaml": { repos: [{ repo: box.path("../offer"), rev, hooks: [{ id: "sextant" }] }] },
  });
  await committed(box, python);
  assert.equal((await box.run("pre-commit", ["install"])).code, 0);
  edit(box, BREAK);
  await git(box, "add", "--all");
  edit(box, ["use.py", "made.size", "made.width"]);
  assert.match(await tryCommit(box), /^stopped[\s\S]*sextant\.+Failed[\s\S]*use\.py:3/, "the mend is not staged");
  assert.match(await tryCommit(box, ["--all"]), /^made[\s\S]*sextant\.+Passed/);
});

test("a branch's new errors come as workflow commands and as valid SARIF, and their text stays text", async (t) => {
  const box = sandbox(t, { project: "[project]" });
  await committed(box, python);
  await git(box, "branch", "--move", "work");
  await git(box, "switch", "--quiet", "--create", "main");
  edit(box, ["old.py", "wrong: str", "wrong: int"]);
  await commit(box);
  await git(box, "switch", "--quiet", "work");
  box.write({ "sub/é,b:%#.py": 'from typing import Literal\n\nodd: Literal["a"] = "%0A::error::{0} [x](1)"\n' });
  await commit(box);

  const check = (format, ...flags) =>
    box.sextant("check", "--format", format, "--timeout", "170", ...flags, { cwd: "sub" });
  const branch = ["--since", "main", "--merge-base"];
  const ajv = addFormats(new Ajv({ strict: false, unicodeRegExp: false }));
  const isValid = ajv.compile(JSON.parse(fs.readFileSync(SCHEMA, "utf8")));
  assert.ok(!isValid({ version: "2.1.0", runs: [{}] }));
  const sarif = async (code, ...flags) => {
    const run = await check("sarif", ...flags);
    assert.ok(isValid(run.json), ajv.errorsText(isValid.errors));
    assert.equal(run.code, code);
    return run.json.runs[0];
  };

  assert.equal((await check("json", "--since", "main")).json.errors.length, 2, "main has mended an error since");
  const { code, stdout } = await check("github", ...branch);
  const lines = stdout.trimEnd().split("\n");
  const [summary, annotation] = [lines[0], lines.at(-1)];
  assert.deepEqual([code, lines.filter((line) => !line.startsWith("::notice "))], [1, [annotation]]);
  assert.match(summary, /^::notice title=Sextant::complete: 1 new error since the merge base with main/);
  assert.match(annotation, /^::error file=sub\/é%2Cb%3A%25#\.py,line=3,col=21,title=New error::.*%250A::error::\{0\}/);

  const { results, invocations } = await sarif(1, ...branch);
  assert.deepEqual([results.length, invocations[0].executionSuccessful], [1, true]);
  assert.deepEqual(results[0].locations[0].physicalLocation, {
    artifactLocation: { uri: "sub/%C3%A9%2Cb%3A%25%23.py", uriBaseId: "SRCROOT" },
    region: { startLine: 3, startColumn: 21 },
  });
  assert.ok(results[0].message.text.includes("%0A::error::{{0}} \\[x\\](1)"), results[0].message.text);
  const ages = (await sarif(1, ...branch, "--all")).results.map((result) => `${result.baselineState} ${result.level}`);
  assert.deepEqual(ages, ["unchanged note", "new error"]);
  assert.deepEqual((await sarif(0)).results, []);

  box.write({ "Main.java": "class Main {}" });
  const partial = await check("github");
  assert.equal(partial.code, 3);
  assert.match(partial.stdout, /^::warning title=Sextant::partial.*\n::warning .*jdtls/);
  for (const [run, level] of [
    [await sarif(3), "warning"],
    [await sarif(1, "--since", "nowhere"), "error"],
  ]) {
    const results = run.results.map((result) => `${result.ruleId} ${result.level}`);
    assert.deepEqual([run.invocations[0].executionSuccessful, results], [false, [`sextant/incomplete ${level}`]]);
  }
  assert.equal((await check("text", "--merge-base")).code, 2);
});

// A write that is killed, signalled or raced costs nobody's work. strace stops the real binary at a system call.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { Client } from "./support/lsp.mjs";
import { withClient } from "./support/mcp.mjs";
import { binary, sandbox, until } from "./support/sandbox.mjs";
import { treeOf } from "./support/tree.mjs";

const USE = "from ledger import settle\n\nsettle()\n";
const OLD = {
  ...Object.fromEntries(["a", "b", "c", "d", "e"].map((name) => [`${name}.py`, USE])),
  "ledger.py": "def settle():\n    pass\n",
  "pyproject.toml": "",
};
const NEW = Object.fromEntries(Object.entries(OLD).map(([file, text]) => [file, text.replaceAll("settle", "clear")]));
const RENAME = ["rename", "-s", "settle", "--to", "clear", "--apply", "--no-check"];
const MOVE = ["move", "ledger.py", "book.py", "--apply", "--no-check"];
const CALL = { operation: "rename", symbol: "settle", to: "clear", apply: true };
const UNDONE = /^sextant: An interrupted rename or move was undone\.\n$/;

async function shell(box, script) {
  const { code, stdout, stderr } = await box.run("sh", ["-ec", script]);
  assert.equal(code, 0, stderr);
  return stdout;
}

/** A committed project whose daemon runs, so that strace follows only the command. */
async function project(t) {
  const box = sandbox(t);
  box.write({ ...OLD, "../home/.gitconfig": "[user]\nname = A\nemail = a@example.com\n" });
  await shell(box, "git init -qb main; git add -A; git commit -qm first");
  assert.equal((await box.sextant(...RENAME.slice(0, -2))).code, 0);
  return box;
}

const state = (box, ...parts) => path.join(box.env.XDG_STATE_HOME, "sextant", ...parts);
const told = async (box, options = {}) => (await box.sextant("status", options)).stderr;

/** strace's words for doing something as the command first renames `file`. */
function at(box, file, what) {
  const calls = "rename,renameat,renameat2";
  return ["-f", "-o/dev/null", "-P", box.path(file), `-etrace=${calls}`, `-einject=${calls}:${what}:when=1`, binary];
}

async function killAt(box, file, words = RENAME) {
  assert.equal((await box.run("strace", [...at(box, file, "signal=KILL"), ...words])).signal, "SIGKILL");
}

/** Kills the rename with three of its six files written. */
async function killHalfway(box) {
  await killAt(box, "d.py");
  assert.deepEqual([box.read("c.py"), box.read("d.py")], [NEW["c.py"], OLD["d.py"]]);
}

/** Starts the rename and stops it just before it replaces `file`. The function that it gives lets it finish. */
async function stopBefore(box, file) {
  // The call fails once as if the filesystem could not exchange, so what follows is the way that such a one takes.
  return stopped(box, at(box, file, "signal=STOP:error=EINVAL"));
}

/** The same, just after it has replaced `file`. */
const stopAfter = (box, file) => stopped(box, at(box, file, "signal=STOP"));

async function stopped(box, words) {
  const log = box.path("../strace.log");
  fs.writeFileSync(log, "");
  const running = box.run("strace", [...words.with(1, `-o${log}`), ...RENAME]);
  await until("the write to stop", () => fs.readFileSync(log, "utf8").includes("stopped by SIGSTOP"));
  const { pid } = box.processes().find(({ command }) => command[0] === binary && command[1] === "rename");
  return () => {
    process.kill(pid, "SIGCONT");
    return running;
  };
}

test("after a kill at any rename of the system's, the next command leaves all old or all new", async (t) => {
  const [box, ends] = [await project(t), new Set()];
  for (const call of ["rename", "renameat2"]) {
    for (let nth = 1; ; nth++) {
      const kill = ["-f", "-o/dev/null", `-etrace=${call}`, `-einject=${call}:signal=KILL:when=${nth}`];
      const { code } = await box.run("strace", [...kill, binary, ...RENAME]);
      const isMixed = box.read("a.py").includes("clear") !== box.read("ledger.py").includes("clear");
      const stderr = await told(box);
      if (isMixed) assert.match(stderr, UNDONE);
      const end = box.read("a.py") === USE ? OLD : NEW;
      assert.deepEqual(treeOf(box), end, `${call} ${nth}`);
      ends.add(end);
      box.write(OLD);
      if (code === 0) break;
      assert.ok(nth < 30, "strace does not run the command");
    }
  }
  assert.equal(ends.size, 2);
});

test("a killed rename that the user finished and committed stays so", async (t) => {
  const box = await project(t);
  await killHalfway(box);
  await shell(box, "sed -i s/settle/clear/ d.py e.py ledger.py; git add -A; git commit -qm finished");
  assert.equal(await told(box, { cwd: box.home }), "");
  assert.match(await told(box), /in place in all of its files/);
  assert.deepEqual([treeOf(box), await shell(box, "git status --porcelain"), await told(box)], [NEW, "", ""]);
});

test("the user's own git mv after a killed move stays", async (t) => {
  const box = await project(t);
  await killAt(box, "ledger.py", MOVE);
  const status = await shell(box, "git mv ledger.py book.py; git status --porcelain");
  assert.match(await told(box), /in place in all of its files/);
  assert.equal(await shell(box, "git status --porcelain --ignored"), status);
});

for (const [what, script] of Object.entries({
  "a checkout and another branch": "git checkout -q .; git checkout -qb other; echo '# x' >> a.py; git commit -qam x",
  "a commit of the half": "git commit -qam half",
  "staging one of its files": "git add a.py",
  "a stash that is popped": "git stash -q; git stash pop -q",
  "sed on a file that it had written": "sed -i s/settle/clear/ a.py",
  "an edit of a file that it had not": "echo '# mine' >> e.py",
})) {
  test(`after a kill and ${what}, nothing is changed and both versions are kept`, async (t) => {
    const box = await project(t);
    await killHalfway(box);
    const status = await shell(box, `${script}; git status --porcelain`);
    const files = Object.keys(OLD).map((file) => box.read(file));
    const [, kept] = /stopped halfway.*Without it: .*d\.py.* remove (\S+),/.exec(await told(box));
    assert.deepEqual(Object.values(treeOf(box)), files);
    assert.equal(await shell(box, "git status --porcelain --ignored"), status);
    assert.deepEqual([box.read(`${kept}/before/a.py`), box.read(`${kept}/after/e.py`)], [USE, NEW["e.py"]]);
  });
}

for (const [script, cwd, expected] of [
  ["git clean -qfd", ".", UNDONE],
  ["git clean -qfdx", ".", UNDONE],
  ["git stash -qu", ".", /in none of its files.*A stash/],
  ["git clean -qfdx; mv ../project ../renamed; mkdir ../project", "../renamed", UNDONE],
]) {
  test(`after a kill and \`${script}\`, the tree is all old`, async (t) => {
    const box = await project(t);
    await killHalfway(box);
    await shell(box, script);
    if (cwd !== ".") assert.equal(await told(box), "");
    assert.match(await told(box, { cwd }), expected);
    assert.deepEqual(Object.values(treeOf(box, "utf8", cwd)), Object.values(OLD));
  });
}

test("the user and each agent hear of a half-written tree, and it blocks no later write", async (t) => {
  const box = await project(t);
  await killHalfway(box);
  await shell(box, "git commit -qam half");
  const NEWS = /With the change: a\.py, b\.py, c\.py\. Without it: d\.py, e\.py, ledger\.py\. Finish it.*after\//;
  const hook = async (session_id) => {
    const input = JSON.stringify({ hook_event_name: "SessionStart", session_id, cwd: box.project });
    return (await box.sextant("hook", { input })).stdout;
  };
  assert.match(await hook("one"), NEWS);
  assert.doesNotMatch(await hook("one"), NEWS);
  assert.match(await hook("two"), NEWS);
  assert.match((await box.sextant("glob", "*", "--dir", ".")).stderr, NEWS);
  assert.doesNotMatch((await box.sextant("glob", "*", "--dir", ".")).stderr, NEWS);
  await withClient(box, async (call) => {
    assert.match(await call("deps_read", { filePath: "a.py" }), NEWS);
    assert.doesNotMatch(await call("deps_read", { filePath: "a.py" }), NEWS);
  });
  const plugin = new Client(box.spawn(binary, ["serve"]));
  await plugin.request("initialize", { capabilities: {}, initializationOptions: { version: 1, directory: "." } });
  const { problems } = await plugin.request("sextant/began", { conversation: "three" });
  assert.match(`${problems[0].message} ${problems[0].mend}`, NEWS);
  assert.match((await plugin.request("sextant/ran", { conversation: "three", tool: "bash" })).output, NEWS);
  box.write({ "other.py": "def spare(): ...\n" });
  assert.equal((await box.sextant("rename", "-s", "spare", "--to", "extra", "--apply", "--no-check")).code, 0);
  assert.match(await told(box), NEWS);
  await shell(box, "sed -i s/settle/clear/ *.py");
  assert.equal(await told(box), "");
});

test("a line that is appended between the last check and the replacement survives", async (t) => {
  const box = await project(t);
  const resume = await stopBefore(box, "d.py");
  fs.appendFileSync(box.path("d.py"), "# mine\n");
  assert.match((await resume()).stdout, /^failed: nothing written\n.*FILES_CHANGED/);
  assert.deepEqual(treeOf(box), { ...OLD, "d.py": `${USE}# mine\n` });
});

test("a program that holds a file open goes on writing to the project's file", async (t) => {
  const box = await project(t);
  const resume = await stopBefore(box, "d.py");
  const file = fs.openSync(box.path("d.py"), "a");
  t.after(() => fs.closeSync(file));
  assert.match((await resume()).stdout, /^failed: nothing written/);
  assert.match((await box.sextant(...RENAME)).stdout, /^failed: nothing written\n.*has it open for writing/);
  fs.writeSync(file, "# mine\n");
  assert.deepEqual(treeOf(box), { ...OLD, "d.py": `${USE}# mine\n` });
});

test("with a written and an unwritten file edited meanwhile, it says that the tree is partly written", async (t) => {
  const box = await project(t);
  const resume = await stopAfter(box, "b.py");
  for (const file of ["a.py", "c.py"]) fs.appendFileSync(box.path(file), "# mine\n");
  const { code, stdout } = await resume();
  assert.match(stdout, /^failed: partly written\n[\s\S]*With the change: b\.py\..*by others: a\.py, c\.py\./);
  const mine = { "a.py": `${NEW["a.py"]}# mine\n`, "b.py": NEW["b.py"], "c.py": `${USE}# mine\n` };
  assert.deepEqual([code, treeOf(box)], [1, { ...OLD, ...mine }]);
});

test("a signal ends a command, mcp and serve in a whole tree", async (t) => {
  const box = await project(t);
  const starts = {
    command: (words) => box.spawn("strace", [...words, ...RENAME]),
    mcp(words) {
      const child = box.spawn("strace", [...words, "mcp"]);
      const clientInfo = { name: "test", version: "1" };
      for (const message of [
        { id: 1, method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } },
        { method: "notifications/initialized" },
        { id: 2, method: "tools/call", params: { name: "refactor", arguments: CALL } },
      ]) {
        child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
      }
      return child;
    },
    async serve(words) {
      const child = box.spawn("strace", [...words, "serve"]);
      const plugin = new Client(child);
      await plugin.request("initialize", { capabilities: {}, initializationOptions: { version: 1, directory: "." } });
      const run = (approved) => plugin.request("sextant/run", { tool: "refactor", args: CALL, approved });
      run((await run()).confirm.digest).catch(() => {});
      return child;
    },
  };
  for (const [name, start] of Object.entries(starts)) {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
      const child = await start(at(box, "c.py", `signal=${signal}`));
      assert.deepEqual([(await once(child, "exit"))[1], treeOf(box)], [signal, NEW], name);
      box.write(OLD);
    }
  }
  const staging = ["-f", "-o/dev/null", "-etrace=fchmod", "-einject=fchmod:signal=INT:when=2", binary, ...RENAME];
  const { signal, stderr } = await box.run("strace", staging);
  assert.deepEqual([signal, treeOf(box)], ["SIGINT", OLD]);
  assert.match(stderr, /nothing was written/);
  const ignoring = await box.run("nohup", ["strace", ...at(box, "c.py", "signal=HUP"), ...RENAME]);
  assert.deepEqual([ignoring.code, treeOf(box)], [0, NEW]);
});

test("a write that is under way holds up no hook, no command and no other project's write", async (t) => {
  const box = await project(t);
  box.write({ "../second/pyproject.toml": "", "../second/ledger.py": OLD["ledger.py"] });
  const resume = await stopAfter(box, "b.py");
  const input = JSON.stringify({ hook_event_name: "SessionStart", session_id: "one", cwd: box.project });
  const log = box.path("../locks.log");
  const hook = await box.run("strace", ["-f", `-o${log}`, "-etrace=flock", binary, "hook"], { input });
  assert.deepEqual([hook.stdout, fs.readFileSync(log, "utf8").match(/EAGAIN/g).length], ["", 1]);
  assert.equal(await told(box), "");
  assert.equal((await box.sextant(...RENAME, { cwd: "../second" })).code, 0);
  assert.deepEqual([(await resume()).code, treeOf(box)], [0, NEW]);
});

test("an empty or damaged journal of format 1 blocks nothing", async (t) => {
  const box = await project(t);
  for (const [content, expected] of [
    ["", /^$/],
    ['{"version": 1', /its journal is damaged/],
  ]) {
    box.write({ ...OLD, [state(box, "writing.json")]: content });
    const { code, stderr } = await box.sextant(...RENAME);
    assert.deepEqual([code, treeOf(box)], [0, NEW]);
    assert.match(stderr, expected);
  }
});

/** Leaves what 0.2.0 does when it is killed with three files written. */
function killFormat1(box) {
  const hash = (text) => createHash("sha256").update(text).digest("hex");
  const names = Object.keys(OLD).filter((file) => file.endsWith(".py"));
  const files = names.map((file) => ({ path: box.path(file), old: hash(OLD[file]), new: hash(NEW[file]) }));
  box.write({ [state(box, "journal.json")]: { version: 1, id: "1f", files, moves: [], folders: [] } });
  for (const [index, file] of names.entries()) {
    box.write({ [`.sextant-1f-${index}.new`]: NEW[file] });
    fs.linkSync(box.path(file), box.path(`.sextant-1f-${index}.old`));
  }
  fs.renameSync(state(box, "journal.json"), state(box, "writing.json"));
  for (const index of [0, 1, 2]) fs.renameSync(box.path(`.sextant-1f-${index}.new`), box.path(names[index]));
}

const HALF = { ...NEW, "d.py": USE, "e.py": USE, "ledger.py": OLD["ledger.py"] };
for (const [script, cwd, message, end] of [
  ["git status", ".", /was undone/, OLD],
  ["mv ../project ../renamed; mkdir ../project", "../renamed", /was undone/, OLD],
  ["sed -i s/settle/clear/ *.py; git commit -qam finished", ".", /in place/, NEW],
  ["git commit -qam half", ".", /stopped halfway/, HALF],
  ["git clean -qfd", ".", /stopped halfway/, HALF],
]) {
  test(`a journal of format 1 is settled after \`${script}\``, async (t) => {
    const box = await project(t);
    killFormat1(box);
    // So that what follows is later by the clock of files, which moves in ticks.
    const changed = (file) => fs.statSync(file, { bigint: true }).ctimeNs;
    await until("the next tick", () => {
      box.write({ "../tick": "." });
      return changed(box.path("../tick")) > changed(state(box, "writing.json"));
    });
    await shell(box, script);
    assert.equal(await told(box, { cwd: box.home }), "");
    assert.match(await told(box, { cwd }), message);
    assert.deepEqual(Object.values(treeOf(box, "utf8", cwd)), Object.values(end));
    assert.ok(!fs.existsSync(state(box, "writing.json")));
  });
}

// The gate at an agent's stop, and who hears which error.

import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { breakable, commit, committed, edit, git } from "./support/breakable.mjs";
import { lineChecker, userSettings } from "./support/checkers.mjs";
import { agent, placesIn } from "./support/hooks.mjs";
import { sandbox, until } from "./support/sandbox.mjs";

async function project(t, hook = "budget = 170") {
  const box = sandbox(t);
  userSettings(box, `${lineChecker}[hook]\n${hook}\n`);
  await committed(box, { files: { "old.txt": "bad before\n", "a.txt": "good\n", "b.txt": "good\n" } });
  return box;
}

const held = async (one) => placesIn((await one.stop()).reason);

test("an agent is sent back once for the errors that it leaves, heard or not, and never in a loop", async (t) => {
  const box = await project(t);
  box.write({ "dirty.txt": "bad before\n" });
  const one = agent(box);
  await one.begin();
  assert.deepEqual(await one.stop(), {});
  assert.equal(placesIn(await one.write("a.txt", "bad one\n")), "a.txt:1");
  box.write({ "b.txt": "bad two\n" });
  const stop = await one.stop();
  assert.deepEqual([stop.decision, placesIn(stop.reason)], ["block", "a.txt:1 b.txt:1"]);
  await one.write("a.txt", "good\n");
  assert.match((await one.stop()).systemMessage, /stopped with 1 new error.*b\.txt:1/);
  assert.deepEqual(await one.stop(), {});
  const rounds = [];
  for (const round of [1, 2, 3, 4]) {
    await one.write("b.txt", `bad round ${round}\n`);
    rounds.push(await held(one));
  }
  assert.deepEqual(rounds, ["b.txt:1", "b.txt:1", "b.txt:1", ""]);
  userSettings(box, `${lineChecker}[hook]\ngate = false\n`);
  box.write({ "a.txt": "bad again\n" });
  assert.deepEqual(await one.stop(), {});
});

test("a slow check is no news, an error that is gone is not told, and the user hears of a stop that could not wait", async (t) => {
  const box = await project(t, "budget = 0.2\ngate_budget = 0.5");
  const [one, closed] = [agent(box), `${box.home}/closed`];
  await one.begin();
  await until("the baseline", () => fs.existsSync(`${box.home}/runs`));
  box.write({ [closed]: "" });
  assert.equal(await one.write("a.txt", "bad one\n"), "");
  const stop = await one.stop();
  assert.match(stop.systemMessage, /could not (finish|check)/);
  assert.equal(stop.decision, undefined);
  fs.rmSync(closed);
  assert.equal((await box.sextant("check")).code, 1);
  userSettings(box, `${lineChecker}[hook]\nbudget = 170\n`);
  await git(box, "stash");
  assert.equal(await one.shell("git stash"), "");
  await git(box, "stash", "pop");
  assert.equal(placesIn(await one.shell("git stash pop")), "a.txt:1");
});

test("each agent hears its own errors first, and is held only to those that may be its own", async (t) => {
  const box = await project(t);
  const [parent, child, idle] = [agent(box), agent(box, { agent_id: "child" }), agent(box, { agent_id: "idle" })];
  const [other, reader] = [agent(box, { session_id: "two" }), agent(box, { session_id: "three" })];
  for (const one of [parent, other, reader]) await one.begin();
  assert.equal(placesIn(await child.write("a.txt", "bad child\n")), "a.txt:1");
  assert.match(await other.write("b.txt", "bad other\n"), /b\.txt:1:1 bad other\n.*a\.txt:1.*another agent/);
  assert.equal(placesIn(await parent.shell()), "a.txt:1 b.txt:1");
  assert.deepEqual([await idle.stop(), await reader.stop()], [{}, {}]);
  box.write({ "c.txt": "bad unknown\n" });
  assert.equal(await held(child), "a.txt:1");
  assert.equal(await held(parent), "a.txt:1 c.txt:1");
  assert.equal(await held(other), "b.txt:1 c.txt:1");
  assert.equal(await held(other), "");
});

test("a conversation outlives its daemon, and hears its errors again after a resume or a compaction", async (t) => {
  const box = await project(t);
  box.write({ "dirty.txt": "bad before\n" });
  const one = agent(box);
  await one.begin();
  assert.equal(placesIn(await one.write("a.txt", "bad one\n")), "a.txt:1");
  await commit(box);
  await box.sextant("stop");
  assert.equal(placesIn(await one.write("b.txt", "bad two\n")), "b.txt:1");
  await box.sextant("stop");
  for (const source of ["resume", "compact"]) assert.equal(placesIn(await one.begin(source)), "a.txt:1 b.txt:1");
  assert.equal(await held(one), "a.txt:1 b.txt:1");
});

for (const move of [
  ["switch", "theirs"],
  ["merge", "--no-edit", "theirs"],
  ["rebase", "theirs"],
  ["cherry-pick", "theirs"],
]) {
  test(`after a ${move[0]}, other people's committed errors are not the agent's, and its own still are`, async (t) => {
    const box = await project(t);
    await git(box, "switch", "--create", "theirs");
    box.write({ "b.txt": "bad theirs\n" });
    await commit(box);
    await git(box, "switch", "-");
    const one = agent(box);
    await one.begin();
    assert.equal(placesIn(await one.write("a.txt", "bad mine\n")), "a.txt:1");
    await git(box, "commit", "--all", "--message", "mine");
    await git(box, ...move);
    assert.equal(await one.shell(), "");
    assert.equal(placesIn(await one.write("c.txt", "bad later\n")), "c.txt:1");
    assert.equal(await held(one), move[0] === "switch" ? "c.txt:1" : "a.txt:1 c.txt:1");
  });
}

test("an agent is held for what it breaks in another worktree", async (t) => {
  const box = await project(t);
  const one = agent(box);
  await one.begin();
  for (const name of ["edited", "entered"]) await git(box, "worktree", "add", `../${name}`);
  assert.equal(placesIn(await one.write("../edited/a.txt", "bad there\n")), `${box.path("../edited/a.txt")}:1`);
  box.write({ "../entered/b.txt": "bad there\n" });
  await commit(box, "../entered");
  assert.equal(placesIn(await one.shell("./change-and-commit", "", { cwd: box.path("../entered") })), "b.txt:1");
  assert.match((await one.stop()).reason, /entered\/b\.txt:1[\s\S]*edited\/a\.txt:1/);
});

test("an output hides only the error that it shows, however large it is, and a doubled event is told once", async (t) => {
  const box = await project(t);
  const one = agent(box);
  await one.begin();
  box.write({ "x/same.txt": "bad one\nbad one\n", "y/same.txt": "bad one\n" });
  assert.equal(
    placesIn(await one.shell("lint", `x/same.txt:2: bad one\n${"{}\n".repeat(4e6)}`)),
    "x/same.txt:1 y/same.txt:1",
  );
  box.write({ "a.txt": "bad\n".repeat(14) });
  const twice = [await one.shell("true", "", { tool_use_id: "7" }), await one.shell("true", "", { tool_use_id: "7" })];
  assert.deepEqual(
    twice.map((told) => told.split("\n").length),
    [12, 1],
  );
  assert.equal(placesIn(await one.shell()), "a.txt:11 a.txt:12 a.txt:13 a.txt:14");
});

test("an error goes once its package is installed, and a checkout restarts no server", async (t) => {
  const box = sandbox(t);
  userSettings(box, "[hook]\nbudget = 170\n");
  await committed(box, breakable.typescript);
  const one = agent(box);
  await one.begin();
  assert.equal(placesIn(await one.write("src/pay.ts", 'export { fee } from "fees";\n')), "src/pay.ts:1");
  box.write({
    "node_modules/fees/package.json": { name: "fees" },
    "node_modules/fees/index.d.ts": "export const fee: 1;\n",
  });
  assert.deepEqual(await one.stop(), {});

  const servers = async () => {
    assert.equal((await box.sextant("query", "findReferences", "-s", "make")).code, 0);
    return box
      .processes()
      .filter(({ command }) => command.some((word) => word.endsWith("tsserver.js")))
      .map(({ pid }) => pid);
  };
  const before = await servers();
  await git(box, "switch", "--create", "other");
  edit(box, breakable.typescript.edits.type[0]);
  await commit(box);
  await git(box, "switch", "-");
  for (const file of ["package.json", "tsconfig.json", "base.json"]) box.write({ [file]: box.read(file) });
  assert.deepEqual(await servers(), before);
});

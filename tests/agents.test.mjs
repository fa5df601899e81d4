// The real agents, after nothing but `sextant init`.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { HOSTS, play } from "./support/agent.mjs";
import { committed, patientHooks, twoMakes } from "./support/breakable.mjs";
import { init, onFile, opencode, VERSIONS } from "./support/opencode.mjs";
import { sandbox } from "./support/sandbox.mjs";

const STEPS = [
  ["edit", "shape.py", "    size = 1", "    width = 1"],
  ["shell", "true"],
  ["shell", "sed -i s/spare/other/ make.py; false"],
  ["grep", "make"],
  ["tool", "check", {}],
];

/** A subagent breaks a file, is sent back, mends it, and is let go in spite of its parent's errors. */
const DELEGATED = [
  ["delegate"],
  ["edit", "loose.py", "return any", "return lost"],
  ["stop"],
  ["edit", "loose.py", "return lost", "return any"],
  ["stop"],
];
const LEFT = /Sextant: the agent has stopped with 2 new errors/;

async function project(t) {
  const box = sandbox(t);
  await committed(box, twoMakes);
  box.write({ "early.py": "from make import make\n\nmake()\n" });
  patientHooks(box);
  return box;
}

function assertTold([edited, idle, failed, searched, checked]) {
  assert.match(edited, /1 new error.*\n {2}use\.py:3:13 .*size/);
  assert.doesNotMatch(idle, /Sextant/);
  assert.match(failed, /1 new error.*\n {2}old\.py:1:18 .*spare/);
  assert.match(searched, /Shop\(\)\.make\(\)/);
  assert.match(
    searched,
    /\d symbols[\s\S]*grep missed, at alias\.py:3[\s\S]*in `Shop` at shop\.py:2: shop\.py:2, shop\.py:6/,
  );
  assert.match(checked, /complete: 3 new errors since HEAD[\s\S]*early\.py:3/);
}

function assertSubagentHeld([, edited, held, , returned]) {
  assert.equal(edited.match(/"lost" is not defined/g).length, 1, edited);
  assert.match(held, /still has 1 new error.*\n {2}loose\.py:2/);
  assert.doesNotMatch(returned, /still has/);
}

/** For both errors that it has heard, and not for the one from before. */
function assertHeld(stopped) {
  assert.match(stopped, /still has 2 new errors.*(\n {2}(use\.py:3|old\.py:1).*){2}/);
}

for (const host of HOSTS) {
  test(`${host} is told what each edit broke and which symbols a grep mixed, and is sent back, all once`, async (t) => {
    const box = await project(t);
    // Copilot runs Claude Code's hooks too, so each of its events comes twice.
    const hosts = host === "copilot" ? [host, "claude"] : [host];
    assert.equal((await box.sextant("init", ...hosts.flatMap((name) => ["--host", name]))).code, 0);
    const inSandbox = [["shell", "sextant query hover -s Shop --timeout 0"]];
    const more = { claude: DELEGATED, copilot: DELEGATED, codex: inSandbox }[host] ?? [];
    const { seen, printed } = await play(box, host, [...STEPS, ...more, ["stop"]]);
    assertTold(seen);
    if (more === DELEGATED) assertSubagentHeld(seen.slice(STEPS.length));
    if (more === inSandbox) assert.match(seen.at(-2), /may not connect to the daemon's socket, as in a sandbox/);
    assertHeld(seen.at(-1));
    // Without its terminal interface, Codex shows no hook's message.
    if (host !== "codex") assert.match(printed, LEFT);
    assert.equal(seen[3].match(/grep missed/g).length, 1);
  });
}

for (const version of VERSIONS) {
  test(`OpenCode ${version} is told the same, and sent back too`, async (t) => {
    const box = await project(t);
    await init(box);
    const { log } = await opencode(box, version, async (model) => {
      const task = { description: "work", prompt: "go", [version === 1 ? "subagent_type" : "agent"]: "general" };
      const steps = {
        edit: (file, oldString, newString) => model.call("edit", onFile(version, file, { oldString, newString })),
        shell: (command) => model.call(version === 1 ? "bash" : "shell", { command, description: "run" }),
        grep: (pattern) => model.call("grep", { pattern }),
        tool: (name, args) => model.call(name, args),
        delegate: () => Promise.race([model.call(version === 1 ? "task" : "subagent", task), model.next()]),
        stop: () => model.stop(),
      };
      const seen = [];
      for (const [kind, ...args] of [...STEPS, ...DELEGATED]) seen.push(await steps[kind](...args));
      assertTold(seen);
      assertSubagentHeld(seen.slice(STEPS.length));
      assertHeld(await model.stop());
      assert.match(await steps.shell("echo goes on"), /goes on/);
    });
    // Version 2 shows the user a message of the session's.
    const data = path.join(box.env.XDG_DATA_HOME, "opencode");
    const stored = () => fs.readdirSync(data).flatMap((name) => (/\.db/.test(name) ? box.read(`${data}/${name}`) : []));
    assert.match(version === 1 ? log : stored().join(), LEFT);
  });
}

test("`opencode run` of version 1 does not wait for a permission that nobody is left to give", async (t) => {
  const box = await project(t);
  await init(box, { settings: { permission: { bash: "ask" } } });
  const script = async (model) => {
    await model.call("edit", { filePath: "shape.py", oldString: "size", newString: "width" });
    await model.stop();
    await model.call("bash", { command: "touch ran", description: "run" });
  };
  const { calls, log } = await opencode(box, 1, script, { mayBeStopped: true });
  assert.deepEqual([calls.length, fs.existsSync(box.path("ran"))], [2, false]);
  assert.match(log, /Sextant sent the agent back/);
});

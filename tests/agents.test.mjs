// The real agents, after nothing but `sextant init`.

import assert from "node:assert/strict";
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

for (const host of HOSTS) {
  test(`${host} is told what each edit broke, once, and which symbols a grep mixed`, async (t) => {
    const box = await project(t);
    assert.equal((await box.sextant("init", "--host", host)).code, 0);
    const inSandbox = host === "codex" ? [["shell", "sextant query hover -s Shop --timeout 0"]] : [];
    const seen = await play(box, host, [...STEPS, ...inSandbox]);
    assertTold(seen);
    if (host === "codex") assert.match(seen.at(-1), /may not connect to the daemon's socket, as in a sandbox/);
  });
}

for (const version of VERSIONS) {
  test(`OpenCode ${version} is told the same`, async (t) => {
    const box = await project(t);
    await init(box);
    await opencode(box, version, async (model) => {
      const steps = {
        edit: (file, oldString, newString) => model.call("edit", onFile(version, file, { oldString, newString })),
        shell: (command) => model.call(version === 1 ? "bash" : "shell", { command, description: "run" }),
        grep: (pattern) => model.call("grep", { pattern }),
        tool: (name, args) => model.call(name, args),
      };
      const seen = [];
      for (const [kind, ...args] of STEPS) seen.push(await steps[kind](...args));
      assertTold(seen);
      const own = await steps.edit("loose.py", "return any", "return lost");
      assert.equal(own.match(/"lost" is not defined/g).length, 1, own);
    });
  });
}

// `sextant hook`, given events as the agents send them.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import test from "node:test";
import { breakable, commit, committed, edit, patientHooks, twoMakes } from "./support/breakable.mjs";
import { agent } from "./support/hooks.mjs";
import { binary, sandbox, until } from "./support/sandbox.mjs";

const python = breakable.pyright;

const begin = (box, source) => agent(box).begin(source);
const shell = (box, ...args) => agent(box).shell(...args);

for (const git of [true, false]) {
  test(`${git ? "in" : "outside"} git, it tells each new error once, and none from before`, async (t) => {
    const box = sandbox(t, { project: "мой project" });
    box.write(python.files);
    if (git) await commit(box);
    patientHooks(box);
    edit(box, python.edits.signature[0]);
    assert.equal(await begin(box), "");
    await until(
      "a warm server",
      async () => (await box.sextant("status", "--json")).json.servers[0]?.state === "running",
    );
    assert.equal(await shell(box), "");

    const undo = edit(box, python.edits.type[0]);
    edit(box, ["make.py", "spare = 1", "spare = make(1, 2).size"]);
    if (git) await commit(box);
    assert.match(
      await shell(box, "true", "cut \ud83d"),
      /^Sextant: 1 new error.*\n {2}make\.py:8:20 [^\n]*size[^\n]*$/,
    );
    edit(box, ["make.py", "from", "\nfrom"]);
    assert.equal(await shell(box), "", "it only moved");
    undo();
    assert.equal(await shell(box), "");
    edit(box, python.edits.type[0]);
    assert.equal(await begin(box, "compact"), "");
    assert.match(await shell(box), /make\.py:9/, "it was made again");

    box.write({ "many.py": Array.from({ length: 30 }, (_, at) => `lost${at}\n`).join("") });
    assert.match(await shell(box), /^Sextant: 30 new errors.*(\n {2}many\.py.*){10}\n {2}and 20 more[^\n]*$/);
    assert.match(await shell(box), /^Sextant: 20 new errors.*\n {2}many\.py:11:/);
    fs.rmSync(box.path("many.py"));
    box.write({ "seen.py": "gone\n" });
    assert.equal(await shell(box, "pyright", 'seen.py:1:1 - error: "gone" is not defined'), "");
    box.write({ "Main.java": "class Main {}" });
    assert.match(await shell(box), /could not check.*Main\.java/);

    const late = await shell(box, "true", "", { session_id: "never began" });
    assert.match(late, git ? /1 new error since git's HEAD/ : /edits up to now are not checked/);
  });
}

test("a grep's hits are told apart only when they are several symbols, and a server is warm", async (t) => {
  const box = sandbox(t);
  await committed(box, twoMakes);
  patientHooks(box);
  const grep = async (...words) => shell(box, `grep ${words.join(" ")}`, (await box.run("grep", words)).stdout);
  assert.equal(await grep("-rn", "make", "alias.py", "shop.py"), "");
  assert.deepEqual((await box.sextant("status", "--json")).json.servers, []);
  await box.sextant("query", "hover", "-s", "Shop");
  assert.match(await grep("-rn", "make", "make.py", "shop.py"), /2 symbols:\n.*make\.py:4.*alias\.py:3\n.*shop\.py:6$/);
  assert.equal(await grep("-n", "make", "shop.py"), "");
  assert.equal(await grep("-rn", "Shape", "shape.py", "make.py"), "");
});

test("it exits with 0 whatever it is given, and says so when it cannot check", async (t) => {
  const box = sandbox(t);
  for (const input of [
    "",
    "}",
    "[]",
    "\0",
    '{"hook_event_name": 1}',
    '{"hook_event_name": "Stop"}',
    "[".repeat(9999),
  ]) {
    const { code, stdout } = await box.sextant("hook", { input });
    assert.deepEqual([code, stdout], [0, ""], input);
  }
  const open = box.spawn(binary, ["hook"]);
  open.stdin.write('{"hook_event_name": "Stop"}');
  assert.deepEqual(await once(open, "exit"), [0, null]);
  fs.writeFileSync(box.runtime, "");
  assert.match(await shell(box), /^Sextant is not checking for errors: /);
});

test("it tells what breaks when the agent takes back its own earlier work", async (t) => {
  const box = sandbox(t);
  const typed = "def typed() -> int:\n    return 1\n";
  await committed(box, { files: { "pyproject.toml": "", "make.py": typed, "use.py": "" } });
  patientHooks(box);
  await begin(box);
  box.write({ "make.py": `${typed.replace("1", "2")}helper = 1\n`, "use.py": "from make import helper\n" });
  assert.equal(await shell(box), "");
  edit(box, ["make.py", "helper = 1\n", ""]);
  assert.match(await shell(box), /use\.py:1/);
  box.write({ "use.py": "def first():\n    return lost\n" });
  assert.match(await shell(box), /use\.py:2/);
  box.write({ "use.py": "class Second:\n    all = [lost]\n" });
  assert.match(await shell(box), /use\.py:2/, "the same message in another declaration is another error");
});

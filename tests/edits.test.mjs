// Writes in small projects, on real servers: one for each file in tests/edits, whose README gives the format.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { places } from "./support/projects.mjs";
import { checkout, sandbox } from "./support/sandbox.mjs";
import { treeOf } from "./support/tree.mjs";
import { parseCase, words } from "./support/txtar.mjs";

const folder = path.join(checkout, "tests/edits");
const names = fs
  .readdirSync(folder)
  .filter((it) => it.endsWith(".txtar") && new RegExp(process.env.CASES ?? "").test(it));
assert.notEqual(names.length, 0, `no case matches ${process.env.CASES}`);

describe("edits", { concurrency: 2 }, () => {
  for (const name of names) test(name, (t) => run(sandbox(t, { indexesLibrary: true }), name));
});

/** The files once the marks up to a number have their new side. */
function side(files, stage) {
  const choose = (_, number, old, changed) => (Number(number ?? 1) <= stage ? changed : old);
  const chosen = (text) => text.replace(/\[\[(?:(\d):)?([^|]*)\|([^|]*?)\]\](?!\])/g, choose);
  const entries = Object.entries(files).map((entry) => entry.map(chosen));
  return Object.fromEntries(entries.filter(([file]) => file));
}

async function run(box, name) {
  const { steps, files } = parseCase(fs.readFileSync(path.join(folder, name), "utf8"));
  let [stage, report] = [0];
  box.write(side(files, stage));
  const isC = Object.keys(files).some((file) => /\.c(pp)?(\]\])?$/.test(file));
  if (isC && !files["CMakeLists.txt"]?.includes("project(")) box.compilationDatabase();
  assert.equal((await box.run("git", ["init", "-q"])).code, 0);
  box.write({ ".git/info/exclude": "target\nCargo.lock\n" });
  for (const { sign, rest } of steps) {
    if ("=~".includes(sign)) {
      assert.deepEqual(places(box, report[sign === "=" ? "mentions" : "unverified"]), words(rest).sort());
      continue;
    }
    const args = words(rest);
    const refusal = sign === "!" && args.shift();
    const { code, json, stdout } = await box.sextant(...args, "--apply", "--json", "--timeout=170");
    const story = `${sign} ${rest}\n${stdout.replaceAll(box.project, "")}`;
    report = json;
    assert.deepEqual([code, json.applied], refusal ? [1, false] : [0, true], story);
    if (refusal) assert.equal(json.notes[0].code, refusal, story);
    else assert.deepEqual([json.status, json.check.errors], ["complete", []], story);
    stage = { "<": 0, ">": 1, "+": stage + 1 }[sign] ?? stage;
    assert.deepEqual(treeOf(box, "utf8"), side(files, stage), `after ${sign} ${rest}`);
  }
  assert.ok(report, "the case asks nothing");
}

// Renames and moves in small projects, on real servers: one for each file in tests/edits, whose README gives the format.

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

function side(files, which) {
  const chosen = (text) => text.replace(/\[\[([^|]*)\|([^|]*?)\]\](?!\])/g, which);
  return Object.fromEntries(Object.entries(files).map((entry) => entry.map(chosen)));
}

async function run(box, name) {
  const { steps, files } = parseCase(fs.readFileSync(path.join(folder, name), "utf8"));
  const sides = { "<": side(files, "$1"), ">": side(files, "$2") };
  let expected = sides["<"];
  let report;
  box.write(expected);
  if (Object.keys(expected).some((file) => /\.c(pp)?$/.test(file))) box.compilationDatabase();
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
    expected = sides[sign] ?? expected;
    assert.deepEqual(treeOf(box, "utf8"), expected, `after ${sign} ${rest}`);
  }
  assert.ok(report, "the case asks nothing");
}

// A slice of benches/check.mjs. So that it needs no download, the newer release is rxjs with three edits.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { copyProject, rxjs } from "../benches/corpus.mjs";
import { changesOf } from "../benches/history/changes.mjs";
import { tsc } from "../benches/history/checkers.mjs";
import { differences, expectation } from "../benches/history/compare.mjs";
import { folders } from "../benches/history/projects.mjs";
import { expected } from "../benches/history/steps.mjs";
import { faults, trials } from "../benches/history/trials.mjs";
import { edit } from "./support/breakable.mjs";
import { sandbox } from "./support/sandbox.mjs";

function editedRxjs(box) {
  const root = path.join(box.root, "releases");
  const { older, newer, beside } = folders(root);
  fs.mkdirSync(root);
  copyProject(rxjs(), older);
  // TypeScript 7 is much the quicker, and no longer has some of the options that rxjs sets.
  box.typescript(older, "typescript7");
  const compilerOptions = { strict: true, noEmit: true, module: "esnext", moduleResolution: "bundler", types: [] };
  box.write({ [path.join(older, "tsconfig.json")]: { compilerOptions, include: ["src"] } });
  copyProject(older, newer);
  const source = (name) => path.join(newer, "src/internal/util", name);
  edit(box, [source("arrRemove.ts"), "function arrRemove", "function removed"]);
  edit(box, [source("isDate.ts")]);
  edit(box, [source("pipe.ts"), "import", "\n\nimport"]);
  const kinds = { sources: /\.ts$/, settings: /\.json$/ };
  return { name: "rxjs", root, older, newer, installed: older, beside, checker: tsc, ...kinds };
}

test("rxjs: a complete check lists the errors that tsc newly gives, and no others", async (t) => {
  const box = sandbox(t);
  const project = editedRxjs(box);
  const [renamed, deleted, moved] = changesOf(project);
  const step = (base, change) => ({ base, change, expected: expected(project, base, [...base, change]) });
  const steps = [step([], renamed), step([], moved), step([renamed], deleted)];
  const records = [];
  for await (const record of trials(box, project, steps, { isTimed: false })) records.push(record);
  assert.deepEqual(records.flatMap(faults), []);
  assert.deepEqual(
    records.map(({ first, errors }) => `${first.status}, ${errors > 0 ? "breaking" : "harmless"}`),
    ["complete, breaking", "complete, harmless", "complete, breaking"],
    JSON.stringify(records),
  );
});

test("the oracle tells a missed error, an invented one and one that it cannot judge", () => {
  const error = (file, line, text) => ({ file, line, text, message: `no ${text}`, also: [] });
  const reached = ["a", "b"];
  const verdict = (...errors) => ({ errors, reached });
  const expected = expectation(
    verdict(error("a", 1, "old")),
    verdict(error("a", 3, "old"), error("b", 5, "new")),
    reached,
  );
  assert.deepEqual(differences(expected, [error("b", 5)]), { missed: [], invented: [], unjudged: [] });
  assert.deepEqual(differences(expected, [error("a", 3), error("b", 6), error("c", 1)]), {
    missed: ["b:5"],
    invented: ["a:3", "b:6"],
    unjudged: ["c:1"],
  });
  const unlinked = expectation(verdict(), verdict({ message: "undefined reference" }), reached);
  assert.deepEqual(differences(unlinked, []).missed, ["undefined reference"]);
  assert.deepEqual(differences(unlinked, [error("a", 1)]), { missed: [], invented: [], unjudged: ["a:1"] });
});

// Files change while queries run. A complete answer must match the files as they were at one moment of its query.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { setTimeout as pause } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { assertCountsAddUp, explain } from "./support/answers.mjs";
import { generate, marked, places, projects } from "./support/projects.mjs";
import { SEED, seeded } from "./support/random.mjs";
import { sandbox } from "./support/sandbox.mjs";

const CALLERS = 6;
const BURSTS = 5;
const EDITS_IN_A_BURST = 10;
const MARKS = { findReferences: /(CALL|REF)$/, incomingCalls: /CALL$/ };
/** For each server, a file that others depend on. */
const HEADERS = {
  clangd: "include/ledger.h",
  typescript: "packages/core/src/index.ts",
  pyright: "bank/__init__.py",
  gopls: "ledger/ledger.go",
};

for (const [name, header] of Object.entries(HEADERS)) {
  test(`${name}, seed ${SEED}`, async (t) => {
    const box = sandbox(t);
    const project = projects[name];
    generate(box, project, CALLERS);
    const jobs = Array.from({ length: CALLERS }, (_, at) => `${project.callers}/job${at}.${project.extension}`);
    const originals = new Map([...jobs, project.definition, header].map((file) => [file, box.read(file)]));
    const below = seeded();

    /** What each operation should answer, for each state that the files have been in. */
    const states = [];
    const record = () =>
      states.push(Object.fromEntries(Object.entries(MARKS).map(([key, marks]) => [key, marked(box, project, marks)])));
    /** One atomic change: with no text, it deletes the file. */
    const change = (file, text) => {
      const draft = path.join(box.root, "draft");
      if (text === undefined) fs.rmSync(box.path(file), { force: true });
      else {
        fs.writeFileSync(draft, text);
        fs.renameSync(draft, box.path(file));
      }
      record();
    };
    const edit = () => {
      const file = [...originals.keys()][below(originals.size)];
      const comments = (project.extension === "py" ? "# moved\n" : "// moved\n").repeat(below(8));
      const isDeleted = jobs.includes(file) && fs.existsSync(box.path(file)) && below(3) === 0;
      change(file, isDeleted ? undefined : comments + originals.get(file));
    };

    const query = async (operation) => {
      const words = [operation, "-f", project.definition, "-s", project.symbol ?? "settle", "--timeout", "60"];
      const { json } = await box.sextant("query", ...words, "--json");
      assertCountsAddUp(json, box.project);
      return json;
    };
    const answersAreCompleteAndRight = async () => {
      for (const operation of Object.keys(MARKS)) {
        const answer = await query(operation);
        assert.ok(answer.status === "complete", `${operation}: ${explain(answer, box.project)}`);
        assert.deepEqual(places(box, answer.results), states.at(-1)[operation]);
      }
    };
    record();
    await answersAreCompleteAndRight();

    await t.test("no answer fails or mixes two states, and the first after a burst of edits is complete", async (t) => {
      const faults = [];
      const counts = { overlapping: 0, complete: 0 };
      const ask = async (operation) => {
        const start = states.length - 1;
        const answer = await query(operation);
        const possible = states.slice(start).map((state) => state[operation]);
        const found = places(box, answer.results);
        const isMixed = answer.status === "complete" && !possible.some((state) => isDeepStrictEqual(state, found));
        if (isMixed) faults.push(`${operation} gave\n  ${found}\nbut the files held only\n  ${possible.join("\n  ")}`);
        if (answer.status === "failed") faults.push(`${operation}: ${explain(answer, box.project)}`);
        if (possible.length === 1) return;
        counts.overlapping++;
        if (answer.status === "complete") counts.complete++;
      };
      for (let burst = 0; burst < BURSTS; burst++) {
        let left = EDITS_IN_A_BURST;
        const editing = async () => {
          for (; left > 0; left--) {
            edit();
            await pause(20 + below(160));
          }
        };
        const asking = async (operation) => {
          while (left > 0) await ask(operation);
        };
        await Promise.all([...Object.keys(MARKS).map(asking), editing()]);
        if (faults.length > 0) assert.fail(faults.join("\n"));
        await answersAreCompleteAndRight();
      }
      assert.notEqual(counts.overlapping, 0);
      t.diagnostic(`${counts.complete} of the ${counts.overlapping} answers that overlapped an edit were complete`);
    });

    await t.test("the first answer after files and a header were deleted and restored is complete", async () => {
      for (const file of [header, ...jobs]) change(file);
      // The server sees them gone. The project is broken, so any status will do, but no result in a deleted file.
      const { results } = await query("findReferences");
      assert.deepEqual(
        results.filter((result) => !fs.existsSync(result.path)),
        [],
      );
      for (const [file, text] of originals) change(file, text);
      await answersAreCompleteAndRight();
    });
  });
}

// `sextant check` after seeded edits in real projects, judged by each project's own checker and timed beside it.
// Then an edit with ten dependants, in each language.
//
// PROJECT: names, with commas between. EDITS: how many in each, 12. SEED: which. VERBOSE: show each check.

import assert from "node:assert/strict";
import { commit } from "../tests/support/breakable.mjs";
import { generate, projects } from "../tests/support/projects.mjs";
import { inSandbox, median, table, timed } from "./measure.mjs";
import { faults, trials } from "./oracle/edits.mjs";
import { project } from "./oracle/projects.mjs";
import { CHECKERS } from "./oracle/rejections.mjs";

const EDITS = Number(process.env.EDITS ?? 12);
const NAMES = process.env.PROJECT?.split(",") ?? ["rxjs", "flask", "bbolt", "walkdir", "leveldb", "generated"];
const seconds = (milliseconds) => (milliseconds / 1000).toFixed(2);

export default async function run() {
  const [rows, failures] = [[], []];
  for (const name of NAMES.filter((name) => name !== "generated")) {
    const subject = project(name);
    const records = await inSandbox((box) => trials(box, subject, EDITS));
    for (const { edit, json, time, rejected, missed, invented } of process.env.VERBOSE ? records : []) {
      console.log(
        edit,
        json.status,
        json.files,
        seconds(time),
        { rejected: rejected.length, missed, invented },
        json.notes,
      );
    }
    // The first check starts the server.
    const [own, theirs] = ["time", "compilerTime"].map((key) => median(records.slice(1).map((it) => it[key])));
    failures.push(...faults(records).map((fault) => `${name}: ${fault}`));
    if (theirs > 5000 && own * 5 > theirs) failures.push(`${name}: not 5 times faster than its checker`);
    rows.push({
      Project: name,
      Edits: records.length,
      Breaking: records.filter(({ rejected }) => rejected.length > 0).length,
      Complete: records.filter(({ json }) => json.status === "complete").length,
      Wrong: faults(records).length,
      "Files checked": median(records.map(({ json }) => json.files)),
      "Check, s": seconds(own),
      "Its checker, s": `${seconds(theirs)} (${CHECKERS[subject.language].name})`,
    });
  }
  if (rows.length > 0) table(rows);
  if (NAMES.includes("generated")) await tenDependants(failures);
  if (failures.length > 0) assert.fail(failures.join("\n"));
}

async function tenDependants(failures) {
  const rows = [];
  for (const [server, subject] of Object.entries(projects)) {
    const time = await inSandbox(async (box) => {
      generate(box, subject, 10);
      box.write({ ".gitignore": "node_modules\ntarget\nCargo.lock\n.cache\n" });
      await commit(box);
      const file = server === "clangd" ? "include/ledger.h" : subject.definition;
      const [original, times] = [box.read(file), []];
      for (let round = 0; round < 6; round++) {
        box.write({ [file]: original.replace(/settle\(/i, `gone${round}(`) });
        const [took, { json }] = await timed(() => box.sextant("check", "--json"));
        assert.ok(json.status === "complete" && json.errors.length > 0, JSON.stringify(json));
        times.push(took);
      }
      return median(times.slice(1));
    });
    rows.push({ Server: server, "Ten dependants, s": seconds(time) });
    if (time > 1000) failures.push(`${server}: over 1 s for ten dependants`);
  }
  table(rows);
}

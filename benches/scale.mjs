// findReferences where every file holds a call and a decoy of the same name, in a small project and a large one.
// FILES gives the two sizes: 500,5000. Each question has the default time limit.

import assert from "node:assert/strict";
import { explain } from "../tests/support/answers.mjs";
import { marked, places } from "../tests/support/projects.mjs";
import { inSandbox, median, table, timed } from "./measure.mjs";

const SIZES = (process.env.FILES ?? "500,5000").split(",").map(Number);
const MOST_QUESTIONS = 3;
const MOST_MS_AFTER_AN_EDIT = 1000;
const MOST_GROWTH = 12;

const LANGUAGES = {
  Python: {
    extension: "py",
    setUp: (box) =>
      box.write({ "pyproject.toml": "", "ledger.py": "def settle(amount: int):  # REF\n    return amount\n" }),
    job: (at) =>
      `from ledger import settle  # REF\n\n\nclass Dust${at}:\n    def settle(self): ...\n\n\nDust${at}().settle()\nsettle(${at})  # REF\n`,
    call: "settle(0)  # REF\n",
  },
  TypeScript: {
    extension: "ts",
    setUp(box) {
      box.write({
        "package.json": { private: true },
        "tsconfig.json": { compilerOptions: { strict: true, module: "esnext", moduleResolution: "bundler" } },
        "ledger.ts": "export function settle(amount: number) { // REF\n  return amount;\n}\n",
      });
      box.typescript();
    },
    job: (at) =>
      `import { settle } from "../../ledger"; // REF\n\nclass Dust${at} {\n  settle() {}\n}\nnew Dust${at}().settle();\nsettle(${at}); // REF\n`,
    call: "settle(0); // REF\n",
  },
};

/** `{ questions, time, afterEdit }`, or `{ fault }` if no answer was complete. */
async function measure(box, language, size) {
  const job = (at) => `jobs/group${Math.floor(at / 100)}/job${at}.${language.extension}`;
  language.setUp(box);
  for (let at = 0; at < size; at++) box.write({ [job(at)]: language.job(at) });
  const words = ["query", "findReferences", "-f", `ledger.${language.extension}`, "-s", "settle", "--json"];
  const ask = (...more) => timed(async () => (await box.sextant(...words, ...more)).json);
  const assertRight = async () => {
    const [, answer] = await ask("--limit", "999999");
    assert.deepEqual(places(box, answer.results), marked(box, language, /REF$/));
  };
  let [questions, time, answer] = [0, 0];
  while (answer?.status !== "complete") {
    if (questions++ === MOST_QUESTIONS) return { fault: explain({ ...answer, unverified: [] }, box.project) };
    const [took, next] = await ask();
    [time, answer] = [time + took, next];
  }
  await assertRight();
  const afterEdits = [];
  for (let edit = 1; edit <= 5; edit++) {
    const file = job(Math.floor((size * edit) / 6));
    box.write({ [file]: box.read(file) + language.call });
    const [took, { status, total }] = await ask();
    if (status !== "complete") return { fault: `${status} after an edit` };
    assert.equal(total, answer.total + edit);
    afterEdits.push(took);
  }
  await assertRight();
  return { questions, time, afterEdit: median(afterEdits) };
}

export default async function run() {
  const [rows, faults] = [[], []];
  for (const [name, language] of Object.entries(LANGUAGES)) {
    let smallest;
    for (const size of SIZES) {
      const { questions, time, afterEdit, fault } = await inSandbox((box) => measure(box, language, size));
      if (size === SIZES[0]) smallest = time;
      const growth = time / smallest;
      const missed = [
        fault,
        afterEdit >= MOST_MS_AFTER_AN_EDIT && `${afterEdit.toFixed()} ms after an edit`,
        growth > MOST_GROWTH && `the time grew ${growth.toFixed(1)} times`,
      ];
      faults.push(...missed.filter(Boolean).map((text) => `${name}, ${size} files: ${text}`));
      rows.push({
        Language: name,
        Files: size,
        "Questions until complete": questions ?? "never",
        "Their time": fault ? "" : `${(time / 1000).toFixed(1)} s`,
        Growth: growth ? `${growth.toFixed(1)}×` : "",
        "After an edit": fault ? "" : `${afterEdit.toFixed()} ms`,
      });
    }
  }
  table(rows);
  if (faults.length > 0) assert.fail(faults.join("\n"));
}

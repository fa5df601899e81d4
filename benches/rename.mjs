// Seeded renames and moves in real projects. After each that is applied, the project's own checker must find no new
// error, and the way back must restore every byte. Then a rename over 100 files, in each language.
//
// PROJECT: names, with commas between. SYMBOLS: how many in each, 30. MOVES: 5. SEED: which. VERBOSE: show each refusal.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { generate, projects } from "../tests/support/projects.mjs";
import { SEED, seeded, shuffled } from "../tests/support/random.mjs";
import { treeOf } from "../tests/support/tree.mjs";
import { inSandbox, median, table, timed } from "./measure.mjs";
import { checkOut } from "./oracle/ask.mjs";
import { choose } from "./oracle/choose.mjs";
import { NAMES, project } from "./oracle/projects.mjs";
import { CHECKERS } from "./oracle/rejections.mjs";
import { Scratch } from "./oracle/scratch.mjs";
import { readSources } from "./oracle/sources.mjs";

const [SYMBOLS, MOVES] = [Number(process.env.SYMBOLS ?? 30), Number(process.env.MOVES ?? 5)];
const CHOSEN = process.env.PROJECT?.split(",") ?? [...NAMES, "generated"];
const LEAST_APPLIED = 0.9;

export default async function run() {
  const [rows, faults] = [[], []];
  for (const name of CHOSEN.filter((name) => name !== "generated")) {
    const subject = project(name);
    const { renames, moves, broken } = await inSandbox((box) => trial(box, subject));
    const applied = (all) => all.filter(({ refusal }) => !refusal).length;
    const unrestored = [...renames, ...moves].filter(({ refusal, isRestored }) => !refusal && !isRestored);
    const reasons = [...renames, ...moves].flatMap(({ refusal }) => refusal ?? []);
    faults.push(...broken, ...unrestored.map(({ words }) => `${name}: not restored after ${words.join(" ")}`));
    if (subject.typed && applied(renames) < LEAST_APPLIED * renames.length) faults.push(`${name}: under 90% applied`);
    rows.push({
      Project: name,
      Renames: `${applied(renames)} of ${renames.length}`,
      Moves: `${applied(moves)} of ${moves.length}`,
      "New errors": broken.length,
      "Not restored": unrestored.length,
      Refused: [...new Set(reasons)].map((it) => `${reasons.filter((own) => own === it).length} \`${it}\``).join(", "),
    });
    if (process.env.VERBOSE) console.log(rows.at(-1), faults);
  }
  if (rows.length > 0) table(rows);
  if (CHOSEN.includes("generated")) await hundredFiles(faults);
  if (faults.length > 0) assert.fail(faults.join("\n"));
}

/** The changes pile up, so that one run of the checker judges all renames, and one all moves. Then each is taken back. */
async function trial(box, subject) {
  await checkOut(box, subject);
  const [sources, checker, scratch] = [readSources(subject), CHECKERS[subject.language], new Scratch(subject)];
  try {
    const [before, broken] = [checker.errors(scratch), []];
    const pile = async (changes, unmarked) => {
      const records = [];
      for (const change of changes) records.push(await attempt(box, change()));
      mirror(box, scratch);
      const left = before.map(String);
      const isOld = (error) => left.includes(error) && left.splice(left.indexOf(error), 1);
      const errors = checker.errors(scratch).map((error) => unmarked(String(error)));
      broken.push(...errors.filter((error) => !isOld(error)).map((error) => `${subject.name}: ${error}`));
      for (const record of records.filter(({ refusal }) => !refusal).reverse()) await takeBack(box, record);
      return records;
    };
    const declarations = choose(subject, sources, SEED, SYMBOLS);
    const renames = await pile(
      declarations.map((it) => () => renaming(box, it)),
      (error) => error.replaceAll("Zq", ""),
    );
    const files = [...sources.keys()].filter(
      (file) => subject.pick.test(file) && !/(^|\/)(index|__\w+|lib|mod|main)\.\w+$/.test(file),
    );
    const moves = shuffled(files, seeded(SEED))
      .slice(0, MOVES)
      .map((file, at) => () => moving(subject, file, at));
    return { renames, moves: await pile(moves, (error) => error.replace(/zq\/?/g, "")), broken };
  } finally {
    scratch.remove();
  }
}

/** No rename adds a line, so the declaration stays on its own. */
function renaming(box, { file, line, offset, name }) {
  const words = (from, to) => {
    const text = box.read(file).split("\n")[line - 1];
    const head = text.slice(0, text.indexOf(from, offset) + from.length + 1);
    return ["rename", "-f", file, "-s", from, "-F", `${line}: ${head}`, "--to", to];
  };
  return { words: words(name, `${name}Zq`), back: () => words(`${name}Zq`, name) };
}

/** Every other file goes into a new folder, where its language has no rule against that. */
function moving({ language }, file, at) {
  const descends = at % 2 === 0 && !["Go", "Rust"].includes(language);
  const to = path.join(path.dirname(file), `zq${descends ? "/" : ""}${path.basename(file)}`);
  return { words: ["move", file, to], back: () => ["move", to, file] };
}

/** The project's own checker is the judge here. */
const apply = async (box, words) =>
  (await box.sextant(...words, "--apply", "--no-check", "--json", "--timeout", "170")).json;

async function attempt(box, change) {
  const tree = treeOf(box);
  const json = await apply(box, change.words);
  if (json.applied) return { ...change, tree };
  assert.deepEqual(treeOf(box), tree, `a refusal wrote something: ${change.words}`);
  if (process.env.VERBOSE) console.log(change.words.join(" "), json.notes[0], json.unverified.slice(0, 3));
  return { ...change, refusal: json.notes[0].code };
}

async function takeBack(box, record) {
  const json = await apply(box, record.back());
  const now = treeOf(box);
  const differing = Object.keys({ ...now, ...record.tree }).filter((file) => now[file] !== record.tree[file]);
  record.isRestored = differing.length === 0;
  if (process.env.VERBOSE && !record.isRestored)
    console.log(record.back().join(" "), differing, json.notes, json.unverified);
  for (const file of differing) {
    if (file in record.tree) box.write({ [file]: Buffer.from(record.tree[file], "latin1") });
    else fs.rmSync(box.path(file));
  }
}

function mirror(box, scratch) {
  const [own, theirs] = [treeOf(box), treeOf({ path: (file) => scratch.path(file) })];
  for (const file of Object.keys(theirs).filter((file) => !(file in own) && !file.endsWith(".json")))
    fs.rmSync(scratch.path(file));
  for (const file of Object.keys(own).filter((file) => own[file] !== theirs[file] && !own[file].startsWith("-> "))) {
    fs.mkdirSync(path.dirname(scratch.path(file)), { recursive: true });
    fs.writeFileSync(scratch.path(file), Buffer.from(own[file], "latin1"));
  }
}

async function hundredFiles(faults) {
  const rows = [];
  for (const [server, subject] of Object.entries(projects)) {
    const [firsts, plans, writes] = [[], [], []];
    await inSandbox(async (box) => {
      generate(box, subject, 100);
      const name = /settle/i.exec(box.read(subject.definition))[0];
      for (let round = 0; round < 4; round++) {
        const words = [
          "rename",
          "-f",
          subject.definition,
          "-s",
          name + "x".repeat(round),
          "--to",
          `${name}${"x".repeat(round)}x`,
        ];
        // The first plan follows the last round's write, so the server has yet to read every file again.
        for (const times of [firsts, plans]) times.push((await timed(() => box.sextant(...words)))[0]);
        const [took, { json }] = await timed(() => box.sextant(...words, "--apply", "--json"));
        assert.ok(
          json.applied && json.edits.length > 100 && json.check.errors.length === 0,
          JSON.stringify(json.notes),
        );
        writes.push(took);
      }
    });
    const [first, plan, write] = [firsts, plans, writes].map((times) => median(times.slice(1)) / 1000);
    rows.push({
      Server: server,
      "Plan after all changed, s": first.toFixed(2),
      "Plan, warm, s": plan.toFixed(2),
      "Plan, write and check, s": write.toFixed(2),
    });
    if (plan > 1) faults.push(`${server}: over 1 s for the plan of 100 files`);
  }
  table(rows);
}

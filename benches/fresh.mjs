// A new user's first steps, from untouched sources: install, doctor, a question, a breaking edit with a check, a rename.
//
// PROJECT: names, with commas between. VERBOSE: show the whole answer of a step that falls short.

import assert from "node:assert/strict";
import path from "node:path";
import { checkout } from "../tests/support/sandbox.mjs";
import { copyProject, prepared } from "./corpus.mjs";
import { PROJECTS } from "./fresh/projects.mjs";
import { inSandbox, table, timed } from "./measure.mjs";

const LEAST_RIGHT = 10 / 12;
const COMMIT =
  "git init -q && git add -Af && git -c user.name=trial -c user.email=trial@example.invalid commit -qm all";
const PATIENCE = ["--json", "--timeout=170", { timeout: 600_000 }];

export default async function run() {
  const rows = [];
  for (const name of process.env.PROJECT?.split(",") ?? Object.keys(PROJECTS)) {
    const project = PROJECTS[name];
    const folder = prepared(`fresh-${name}`, project.fetch);
    rows.push({ Project: name, Language: project.language, ...(await inSandbox((box) => play(box, folder, project))) });
  }
  table(rows);
  const right = rows.filter((row) =>
    Object.values(row)
      .slice(3)
      .every((cell) => cell === "yes"),
  );
  assert.ok(!JSON.stringify(rows).includes("WRONG"), "a complete answer was wrong");
  assert.ok(right.length >= LEAST_RIGHT * rows.length, `${right.length} of ${rows.length} are right throughout`);
}

async function play(box, folder, { file, head, judge }) {
  const name = head.split(" ").at(-1);
  const shell = (script) => box.run("sh", ["-c", script], { timeout: 600_000 });
  const changed = async () => (await shell("git status --porcelain")).stdout.match(/(?<=^...).+/gm) ?? [];
  const place = (found) => `${path.relative(box.project, found.path)}:${found.line}`;
  copyProject(folder, box.project);
  box.installedServers();
  box.env.TSC = path.join(checkout, "node_modules/typescript/bin/tsc");
  await shell(COMMIT);
  for (const command of ["trust", "install"]) assert.equal((await box.sextant(command)).code, 0, command);

  const symbol = ["-f", file, "-s", name, "-F", head];
  const [time, { json: found }] = await timed(() => box.sextant("query", "findReferences", ...symbol, ...PATIENCE));
  const doctor = await box.sextant("doctor", { timeout: 600_000 });
  // Each project's name is declared once, so every line of code that spells it is a reference.
  const hits = (await shell(`git grep -nw ${name} -- '*.[ch]' '*.cpp' '*.java' '*.py' '*.ts' '*.go' '*.rs'`)).stdout;
  const lines = hits.match(/^[^:\n]+:\d+(?=:(?!\s*(\/\/|\/?\*|# )))/gm);
  // The use of a macro that expands to the name is a reference too, which no search of the text confirms.
  const listed = new Set(found.results?.filter(({ text }) => text.includes(name)).map(place));
  const isUntouched = (await changed()).length === 0;

  const original = box.read(file);
  box.write({
    [file]: original.replace(new RegExp(`(?<=${escaped(head.slice(0, -name.length))})\\b${name}\\(`), `${name}Gone(`),
  });
  const { json: check } = await box.sextant("check", ...PATIENCE);
  const isBroken = (await shell(judge)).code !== 0;
  const files = new Set(lines.map((line) => line.split(":")[0]));
  const isNear = (error) => files.has(place(error).split(":")[0]) || JSON.stringify(error).includes(name);
  box.write({ [file]: original });

  const { json: rename } = await box.sextant("rename", ...symbol, "--to", `${name}Zq`, "--apply", ...PATIENCE);
  const edited = new Set(rename.applied ? rename.edits.map((edit) => place(edit).split(":")[0]) : []);
  if (doctor.code !== 0 && process.env.VERBOSE) console.log(doctor.stdout);
  return {
    "First answer, s": (time / 1000).toFixed(1),
    doctor: doctor.code === 0 ? "yes" : "no",
    References: verdict(found, listed.size === lines.length && lines.every((line) => listed.has(line))),
    Check: verdict(check, isBroken && check.errors.length > 0 && check.errors.every(isNear)),
    Rename: verdict(rename, rename.applied && (await shell(judge)).code === 0),
    "Only the edits": isUntouched && (await changed()).every((one) => edited.has(one)) ? "yes" : "no",
  };
}

const escaped = (text) => text.replace(/\W/g, "\\$&");

function verdict(answer, isRight) {
  const cell = answer.status === "complete" ? (isRight ? "yes" : "WRONG") : `\`${answer.notes[0].code}\``;
  if (cell !== "yes" && process.env.VERBOSE) console.log(JSON.stringify(answer).slice(0, 3000));
  return cell;
}

// Asks Sextant about declarations as a person would.

import assert from "node:assert/strict";
import fs from "node:fs";
import { assertCountsAddUp } from "../../tests/support/answers.mjs";
import { copyProject } from "../corpus.mjs";
import { timed } from "../measure.mjs";
import { IGNORED } from "./sources.mjs";

/** Puts a fresh checkout of the project in the sandbox, with no index or build of an earlier run. */
export async function checkOut(box, project) {
  copyProject(project.folder, box.project);
  // The corpus may have been prepared by a checkout that is gone.
  if (fs.existsSync(box.path("node_modules"))) box.typescript();
  assert.equal((await box.run("git", ["init", "-q"])).code, 0);
  box.write({ ".git/info/exclude": [...IGNORED, ".modules"].join("\n") });
  assert.equal((await box.run("git", ["add", "-A"])).code, 0);
}

/** By name, then with the file, then with a fragment, for as long as it is ambiguous: `{ words, answer, time, again }`. */
export async function ask(box, project, { file, line, name, owner }) {
  const words = ["-s", owner ? `${owner}${project.separator}${name}` : name];
  const hints = [
    ["-f", file],
    ["-F", `${line}: ${box.read(file).split("\n")[line - 1]}`],
  ];
  const again = () =>
    timed(async () => (await box.sextant("query", "findReferences", ...words, "--limit", "99999", "--json")).json);
  let time = 0;
  for (;;) {
    const [took, answer] = await again();
    time += took;
    assertCountsAddUp(answer, box.project);
    const isAmbiguous =
      answer.status !== "complete" &&
      answer.notes.some(({ code }) => ["AMBIGUOUS_SYMBOL", "MULTIPLE_MATCHES"].includes(code));
    if (!isAmbiguous || hints.length === 0) return { words, answer, time, again };
    words.push(...hints.shift());
  }
}

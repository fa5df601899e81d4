// Holds Sextant's answers in one project against the compiler's verdicts.

import { explain } from "../../tests/support/answers.mjs";
import { places } from "../../tests/support/projects.mjs";
import { SEED } from "../../tests/support/random.mjs";
import { median } from "../measure.mjs";
import { ask } from "./ask.mjs";
import { readSources } from "./sources.mjs";
import { verdicts } from "./verdicts.mjs";

/** Notes that complete answers have too. They count as a cause only when there is no other. */
const REMARKS = ["FRAGMENT_FALLBACK", "DERIVED", "OTHER_USES", "NOT_IN_PROJECT", "NAMED_IN_STRINGS"];

/**
 * Asks about `count` declarations of a project that is checked out in the sandbox.
 * `tested` counts the rejected lines that the complete answers had to hold.
 */
export async function score(box, subject, count) {
  const sources = readSources(subject);
  const declarations = verdicts(subject, sources, SEED, count);
  const [first, warm, causes, misses] = [[], [], [], []];
  let [complete, tested, memory] = [0, 0, 0];
  for (const declaration of declarations) {
    const { words, answer, time, again } = await ask(box, subject, declaration);
    const [warmTime, repeated] = await again();
    first.push(time);
    warm.push(warmTime);
    const lacking = [...new Set([answer, repeated].flatMap((it) => lacks(box, declaration, it)))];
    const question = `${subject.name}: ${words.join(" ")} (${declaration.kind} at ${declaration.file}:${declaration.line})`;
    misses.push(...lacking.map((place) => `${question} is complete without ${place}`));
    if (answer.status === "complete") {
      complete++;
      tested += declaration.rejected.length;
    } else causes.push(...causesOf(answer));
    const { servers } = (await box.sextant("status", "--json")).json;
    memory = Math.max(memory, sum(servers.map((server) => server.memory ?? 0)));
    if (process.env.VERBOSE) {
      const counts = `${answer.total ?? 0} results, ${declaration.rejected.length} rejected`;
      console.error(`${question}: ${counts}, ${time.toFixed()} then ${warmTime.toFixed()} ms`);
      if (answer.status !== "complete") console.error(`    ${explain(answer, box.project)}`);
      for (const place of lacking) {
        const [file, line] = place.split(":");
        console.error(`    MISS ${place}: ${sources.get(file)?.[line - 1].trim()}`);
      }
    }
  }
  const share = complete / declarations.length;
  const rejected = sum(declarations.map((it) => it.rejected.length));
  const row = {
    Project: subject.name,
    Language: `${subject.language}${subject.typed ? "" : ", untyped"}`,
    Files: sources.size,
    Lines: sum([...sources.values()].map((lines) => lines.length - 1)).toLocaleString("en"),
    Complete: `${complete} of ${declarations.length} (${(100 * share).toFixed()}%)`,
    Misses: misses.length,
    "Rejected lines (in complete answers)": `${rejected} (${tested})`,
    Cold: `${(first[0] / 1000).toFixed(1)} s`,
    Warm: `${median(warm).toFixed()} ms`,
    Memory: `${(memory / 2 ** 20).toFixed()} MB`,
  };
  return { row, causes, misses, share, tested };
}

function causesOf({ notes }) {
  const codes = [...new Set(notes.map(({ code }) => code))];
  const causes = codes.filter((code) => !REMARKS.includes(code));
  return causes.length > 0 ? causes : codes;
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** The lines that the compiler rejected and a complete answer lacks. Other answers promise nothing. */
function lacks(box, { rejected }, answer) {
  const found = places(box, answer.results ?? []);
  return answer.status === "complete" ? rejected.filter((place) => !found.includes(place)) : [];
}

// Small projects with known answers, on real servers: one for each file in tests/cases, whose README gives the format.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { assertCountsAddUp, explain } from "./support/answers.mjs";
import { packages } from "./support/checkers.mjs";
import { places } from "./support/projects.mjs";
import { binary, checkout, sandbox, tools } from "./support/sandbox.mjs";
import { parseCase, words } from "./support/txtar.mjs";

const { CASES, HEAVY } = process.env;
const COMMIT = "git add -A && git -c user.name=case -c user.email=case@example.invalid commit -qm state";
const folder = path.join(checkout, "tests/cases");
const names = fs
  .readdirSync(folder, { recursive: true })
  .filter((file) => file.endsWith(".txtar"))
  .map((file) => file.slice(0, -".txtar".length))
  .filter((name) => (CASES ? new RegExp(CASES).test(name) : name.startsWith("heavy/") === Boolean(HEAVY)))
  .sort();
assert.notEqual(names.length, 0, `no case matches ${CASES}`);

/** A version manager's `python3` changes PATH, and a client that it starts would then get a server of its own. */
const python = execFileSync("python3", ["-c", "import sys; print(sys.executable, end='')"], { encoding: "utf8" });

describe("cases", { concurrency: 2 }, () => {
  for (const name of names) test(name, (t) => run(sandbox(t, { indexesLibrary: true }), name));
});

async function run(box, name) {
  const text = fs.readFileSync(path.join(folder, `${name}.txtar`), "utf8");
  const { steps, files } = parseCase(text.replaceAll("@ROOT@", box.project));
  box.write(files);
  box.installedServers();
  box.env.PATH = [path.dirname(binary), tools, path.dirname(python), process.env.PATH].join(path.delimiter);
  box.env.CARGO_NET_OFFLINE = "true";
  // Python trusts compiled code for a file of the same size and second, which a rename can leave.
  const env = { SEXTANT_BIN: binary, PACKAGES: packages, PYTHONDONTWRITEBYTECODE: "1" };
  const shell = (command) => box.run("sh", ["-c", command], { env });
  const faults = [];
  let question;
  let answer;
  for (const { sign, rest } of [{ sign: "$", rest: "git init -q" }, ...steps]) {
    if (sign === "$") {
      const { code, stdout, stderr } = await shell(rest === "commit" ? COMMIT : rest);
      if (code !== 0) assert.fail([...faults, `$ ${rest}\n  ended with ${code}\n${stdout}${stderr}`].join("\n"));
    } else if (sign === ">" || sign === "}") {
      question = `${sign} ${rest}`;
      answer = (await box.sextant(...words(rest), "--apply", "--json", "--timeout=170")).json;
      if (sign === ">" && !answer.applied)
        faults.push(`${question}\n  short: not written\n    ${explain(answer, box.project)}`);
    } else if (sign === "%") {
      assert.ok(answer, `no write comes before "% ${rest}"`);
      const { code, stdout, stderr } = await shell(rest);
      const fault = answer.applied ? "WRONG: written, and the judge fails" : "the judge fails with nothing written";
      if (code !== 0) faults.push(`${question}\n  ${fault}: ${rest}\n${stdout}${stderr}`);
    } else if (sign === "?") {
      question = `? ${rest}`;
      const command = words(rest)[0] === "check" ? [...words(rest), "--timeout=170"] : ["query", ...words(rest)];
      answer = (await box.sextant(...command, "--json")).json;
      assertCountsAddUp(answer, box.project);
    } else {
      assert.ok(answer, `no question comes before "${sign} ${rest}"`);
      const fault = judge(sign, words(rest), answer.status, places(box, answer.results ?? answer.errors ?? []));
      if (fault) faults.push(`${question}\n  ${fault}\n    ${explain(answer, box.project)}`);
    }
  }
  assert.ok(answer, "the case asks nothing");
  if (faults.length) assert.fail(faults.join("\n"));
}

/** What is wrong with an answer, if anything. */
function judge(sign, expected, status, found) {
  if (sign === "*") return status === "partial" || found.length > 0 ? undefined : `WRONG: ${status}, and empty`;
  const missing = expected.filter((place) => !found.includes(place));
  const extra = "+^".includes(sign) ? [] : found.filter((place) => !expected.includes(place));
  const isAllowed = status === "complete" ? missing.length === 0 : status === "partial" && "~^".includes(sign);
  if (isAllowed && extra.length === 0) return undefined;
  return `${status === "complete" ? "WRONG" : "short"}: missing [${missing.join(" ")}], extra [${extra.join(" ")}]`;
}

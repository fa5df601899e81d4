// Writes pile up in one checkout, a commit each. The judge runs on the last, and on others only to find a culprit.

import assert from "node:assert/strict";
import { copyProject } from "../corpus.mjs";
import { timed } from "../measure.mjs";
import { IGNORED } from "../oracle/sources.mjs";

const GIT_SETTINGS = "[user]\nname = trial\nemail = trial@example.invalid\n";
const OUTPUTS = [...IGNORED, ".modules", ".mypy_cache"];
const COMMAND_LIMIT_MS = 900_000;

/**
 * Gives `{ tests, records }`: how many tests pass, and for each write `{ words, answer, time, commit, isTidy, wrong }`.
 * A write that was applied has a `commit`. `wrong` says what it broke, if anything.
 */
export async function trial(box, project, writes) {
  const checkout = new Checkout(box, project);
  const first = await checkout.create();
  const before = await checkout.judge(first);
  assert.ok(
    before.code === 0 && before.tests > 0,
    `${project.name} fails before any write:\n${excerpt(before.output)}`,
  );
  const faultAt = async (commit) => {
    const { code, tests, output } = await checkout.judge(commit);
    if (code !== 0) return `the judge ended with ${code}:\n${excerpt(output)}`;
    return tests < before.tests ? `${tests} tests pass, of ${before.tests}` : undefined;
  };

  const records = [];
  for (const write of writes) records.push(await checkout.attempt(write));

  // A culprit is taken out before the search goes on, since a broken build would hide all later ones.
  let good = first;
  let suspects = records.filter(({ commit }) => commit);
  while (suspects.length > 0) {
    const { at, fault } = await firstFault(suspects, faultAt);
    if (!fault) break;
    suspects[at].wrong = fault;
    good = suspects[at - 1]?.commit ?? good;
    await checkout.switchTo(good);
    const later = suspects.slice(at + 1);
    for (const record of later) Object.assign(record, await checkout.repeat(record));
    suspects = later.filter(({ commit }) => commit);
  }
  return { tests: before.tests, records };
}

/** The lines of a judge's output that name a failure, or else its end. */
function excerpt(output) {
  const lines = output.trim().split("\n");
  const failures = lines.filter((line) => /\bFAIL|\*\*\*Failed|\berror(:|\[| TS)|^ERROR |^\S+\.go:\d+:/.test(line));
  return (failures.length > 0 ? failures.slice(0, 15) : lines.slice(-15)).join("\n");
}

/** Bisects, if the last record's commit has a fault. */
async function firstFault(records, faultAt) {
  let [low, at] = [0, records.length - 1];
  let fault = await faultAt(records[at].commit);
  while (fault && low < at) {
    const middle = (low + at) >> 1;
    const found = await faultAt(records[middle].commit);
    if (found) [at, fault] = [middle, found];
    else low = middle + 1;
  }
  return { at, fault };
}

export class Checkout {
  constructor(box, project) {
    this.box = box;
    this.project = project;
  }

  /** Gives the first commit. */
  async create() {
    copyProject(this.project.folder, this.box.project);
    Object.assign(this.box.env, { CARGO_NET_OFFLINE: "true", GOPROXY: "off" });
    await this.#must("git init -q");
    this.box.write({ "../home/.gitconfig": GIT_SETTINGS, ".git/info/exclude": OUTPUTS.join("\n") });
    await this.#must(this.project.configure);
    await this.#must("git add -A");
    assert.equal((await this.box.sextant("trust")).code, 0);
    return this.#commit();
  }

  async attempt(write) {
    write.prepare?.(this.box);
    if (write.prepare) await this.#commit();
    const ask = (words) =>
      this.box.sextant(...words, "--apply", "--json", "--timeout=170", { timeout: COMMAND_LIMIT_MS });
    const words = write(this.box);
    const [time, { json: first }] = await timed(() => ask(words));
    const advised = !first.applied && write.advised?.(first);
    const answer = advised ? (await ask(advised)).json : first;
    const record = { write, words: advised || words, answer, time, commit: undefined, isAdvised: Boolean(advised) };
    const changes = await this.#must("git status --porcelain");
    if (answer.applied && changes) {
      record.commit = await this.#commit();
      record.isTidy = (await this.#untidyLines("HEAD")) <= (await this.#untidyLines("HEAD~"));
      if (process.env.DIFFS)
        console.log(record.words.join(" "), record.isTidy, await this.#must("git show --format= -U1"));
      if (words[0] === "move") await this.#shell(this.project.configure);
    } else if (answer.applied) {
      record.wrong = "it was applied, and changed nothing";
    } else if (changes) {
      record.wrong = `it was refused, and changed:\n${changes}`;
      await this.switchTo("HEAD");
    }
    return record;
  }

  /** Makes a write again on the present commit: by git, or by Sextant if it met a write that was taken out. */
  async repeat({ write, commit }) {
    const { code } = await this.#shell(`git cherry-pick ${write.prepare ? `${commit}~ ` : ""}${commit}`);
    if (code === 0) return { commit: await this.#must("git rev-parse HEAD") };
    await this.#must("git cherry-pick --abort");
    await this.switchTo("HEAD");
    return this.attempt(write);
  }

  /** A commit that cannot be configured is the judge's to report. */
  async switchTo(commit) {
    await this.#must(`git reset -q --hard ${commit} && git clean -qfd`);
    return this.#shell(this.project.configure);
  }

  async judge(commit) {
    // The servers would follow each checkout.
    await this.box.sextant("stop");
    const configured = await this.switchTo(commit);
    const { code, stdout } = configured.code === 0 ? await this.#shell(this.project.judge) : configured;
    return { code, output: stdout, tests: this.project.passed(stdout) };
  }

  /** How many lines the formatter would change in the files of the last commit, as they were at a revision. */
  async #untidyLines(revision) {
    let count = 0;
    for (const file of (await this.#must("git diff --name-only HEAD~")).split("\n")) {
      const { stdout: input } = await this.box.run("git", ["show", `${revision}:${file}`]);
      if (!input || !this.project.sources.test(file) || (this.project.language === "C" && file.endsWith(".py")))
        continue;
      const [program, ...args] = this.project.format(file);
      const { code, stdout, stderr } = await this.box.run(program, args, { input });
      assert.equal(code, 0, `${program} fails on ${file}: ${stderr.slice(0, 2000)}`);
      const tidy = new Set(stdout.split("\n"));
      count +=
        input.split("\n").filter((line) => !tidy.has(line)).length +
        [...tidy].filter((line) => !input.includes(line)).length;
    }
    return count;
  }

  #commit() {
    return this.#must("git add -A && git commit -qm write && git rev-parse HEAD");
  }

  #shell(script) {
    return this.box.run("sh", ["-ec", `exec 2>&1; ${script}`], { timeout: COMMAND_LIMIT_MS });
  }

  async #must(script) {
    const { code, stdout } = await this.#shell(script);
    assert.equal(code, 0, `${script}\n${stdout}`);
    return stdout.trim();
  }
}

// Changes that mean nothing to a compiler must mean nothing to an answer, beyond its positions. SEED varies them.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { assertCountsAddUp, explain } from "./support/answers.mjs";
import { disguises, LOOKALIKES } from "./support/disguises.mjs";
import { generate, marked, places, projects } from "./support/projects.mjs";
import { SEED, seeded, shuffled } from "./support/random.mjs";
import { sandbox } from "./support/sandbox.mjs";

const BOM = "\uFEFF";

for (const [name, project] of Object.entries(projects)) {
  test(`${name}, seed ${SEED}`, async (t) => {
    const box = sandbox(t);
    const language = disguises[project.extension];
    const symbol = project.symbol ?? "settle";
    const worker = `${project.callers}/worker.${project.extension}`;
    box.write({ [worker]: language.worker });
    generate(box, project, 1);
    const sources = new Sources(box, project);
    const decoy = sources.files.find((file) => file.includes("decoy"));
    const below = seeded();
    const pick = (list) => list[below(list.length)];
    const lookalike = () => pick(LOOKALIKES).replace("settle", symbol);

    const query = async (words) => {
      const { json } = await box.sextant("query", ...words, "--timeout", "150", "--json");
      assertCountsAddUp(json, box.project);
      return json;
    };
    const questions = [
      ["findReferences", "-f", project.definition, "-s", symbol],
      ["incomingCalls", "-f", project.definition, "-s", symbol],
      ["outgoingCalls", "-f", worker, "-s", "work"],
      ["goToDefinition", "-f", worker, "-s", symbol, "-F", `${symbol}(4)`],
      ["documentSymbol", "-f", worker],
      ["documentSymbol", "-f", decoy],
    ];
    const first = [];
    for (const words of questions) {
      const answer = await query(words);
      assert.ok(answer.status === "complete" && answer.total > 0, `${words}: ${explain(answer, box.project)}`);
      if (first.length === 0) assert.deepEqual(places(box, answer.results), marked(box, project, /(CALL|REF)$/));
      first.push(sources.meaning(answer));
    }
    const answersAreTheSame = async (renamed) => {
      for (const [at, words] of questions.entries()) {
        const answer = await query(words);
        try {
          assert.deepEqual(sources.meaning(answer, renamed), first[at]);
        } catch (error) {
          const shown = [words.join(" "), explain(answer, box.project), error.message, `${worker}:`, box.read(worker)];
          assert.fail(shown.join("\n"));
        }
      }
    };

    await t.test("after other questions", async () => {
      const others = [
        ["findReferences", "-f", decoy, "-s", `Dust.${symbol}`],
        ["findReferences", "-f", decoy, "-s", "Dust"],
        ["workspaceSymbol", "-s", symbol],
        ["incomingCalls", "-f", worker, "-s", "assist"],
        ["hover", "-f", worker, "-s", "note"],
        ["findReferences", "-s", "absent"],
      ];
      for (const words of shuffled(others, below)) await query(words);
      await answersAreTheSame();
    });

    await t.test("with comments that look like code", async () => {
      for (let round = 0; round < 6; round++) {
        sources.rewrite((line) => ({ before: `${pick(language.comments(lookalike(), lookalike()))}\n`, line }));
        await answersAreTheSame();
      }
    });

    await t.test("with strings that look like code", async () => {
      for (const string of language.strings(`${lookalike()} ${symbol}(9)`, lookalike())) {
        sources.rewrite((line) => ({ line: line.replace('"plain"', string) }));
        await answersAreTheSame();
      }
    });

    await t.test("with bystanders named as keywords of other languages", async () => {
      const words = shuffled(language.keywords, below);
      for (const [at, word] of words.entries()) {
        const renamed = { bystander: word, assist: words.at(at - 1) };
        sources.rewrite((line) => ({ line: line.replace(/bystander|assist/g, (word) => renamed[word]) }));
        await answersAreTheSame(renamed);
      }
    });

    await t.test("with blank lines", async () => {
      sources.rewrite((line) => ({ before: "\n".repeat(below(3)), line }));
      await answersAreTheSame();
    });

    await t.test("with CRLF", async () => {
      sources.rewrite((line) => ({ line: `${line}\r` }));
      await answersAreTheSame();
    });

    await t.test("with byte order marks", async () => {
      sources.rewrite((line, at) => ({ before: at === 0 ? BOM : "", line }));
      await answersAreTheSame();
    });

    await t.test("with unrelated files", async () => {
      sources.rewrite((line) => ({ line }));
      const comment = language.comments(`${symbol}(9)`, "")[0];
      box.write({
        [`${project.callers}/unrelated.${project.extension}`]: `${comment}\n${language.unrelated}`,
        "NOTES.md": `Call \`${symbol}(1)\` from work().\n`,
        "data/export.csv": `${symbol},work\n`,
      });
      await answersAreTheSame();
    });
  });
}

/** The project's source files, which remember the original line behind each of their lines. */
class Sources {
  #box;
  #originals = new Map();
  #origins = new Map();

  constructor(box, { extension }) {
    this.#box = box;
    this.files = fs
      .readdirSync(box.project, { recursive: true })
      .filter((file) => !/^(node_modules|target)/.test(file) && [`.${extension}`, ".h"].includes(path.extname(file)))
      .sort();
    for (const file of this.files) this.#originals.set(file, box.read(file).split("\n").slice(0, -1));
    this.rewrite((line) => ({ line }));
  }

  /** Writes every file anew from its original lines. `change(line, index)` gives the `line`, and text `before` it. */
  rewrite(change) {
    for (const [file, lines] of this.#originals) {
      const origins = new Map();
      let text = "";
      for (const [at, original] of lines.entries()) {
        const { before = "", line } = change(original, at);
        text += before;
        origins.set(text.split("\n").length, at + 1);
        text += `${line}\n`;
      }
      this.#origins.set(file, origins);
      if (text !== this.#box.read(file)) this.#box.write({ [file]: text });
    }
  }

  /** An answer with each position as its original line and the word there, and the `renamed` names as they were. */
  meaning({ status, results }, renamed = {}) {
    const original = (word) => Object.keys(renamed).find((name) => renamed[name] === word) ?? word;
    const describe = ({ path: absolute, line, column, name, kind, role, depth, container }) => {
      const file = path.relative(this.#box.project, absolute);
      const text = this.#box.read(file).replace(BOM, "").split("\n")[line - 1] ?? "";
      const word = original(/^\w*/.exec(text.slice(column - 1))[0]);
      const place = `${file}:${this.#origins.get(file)?.get(line) ?? `added line ${line}`}`;
      return JSON.stringify({ place, word, name: original(name), kind, role, depth, container: original(container) });
    };
    return { status, results: results.map(describe).sort() };
  }
}

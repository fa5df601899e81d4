// findReferences for 50 symbols of real code, with every difference from a text search accounted for.
// A hit that Sextant left out is put to a server of the benchmark's own: it must not lead to the symbol.

import assert from "node:assert/strict";
import fs from "node:fs";
import { fileURLToPath } from "node:url";
import { uriOf } from "../tests/support/lsp.mjs";
import { googletest, rxjs } from "./corpus.mjs";
import { direct, inSandbox, median, table, timed } from "./measure.mjs";

const SYMBOLS = 50;
const CORPORA = {
  rxjs: {
    prepare: rxjs,
    glob: "*.{ts,js}",
    pick: /src\/internal/,
    language: "typescript",
    server: ["typescript-language-server", "--stdio"],
  },
  googletest: { prepare: googletest, glob: "*.{h,cc}", pick: /\/include\//, language: "cpp", server: ["clangd"] },
};
/** Written apart from Sextant's own lexer, and cruder. */
const NOT_CODE =
  /\/\/.*|\/\*[\s\S]*?\*\/|R"(\w*)\([\s\S]*?\)\1"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|#\s*include.*/g;

const key = ({ path, line, column }) => `${path}:${line}:${column}`;
const blanked = (file) =>
  fs
    .readFileSync(file, "utf8")
    .replace(NOT_CODE, (text) => text.replace(/[^\n]/g, " "))
    .split("\n");

/** `TEST(Suite, Name)` only pastes its arguments. There clangd guesses a definition from the spelling. */
const isTestName = ({ path, line, column }) => /^TEST(_F)?\([^)]*$/.test(blanked(path)[line - 1].slice(0, column - 1));

function seeded(seed) {
  let state = seed;
  return (list) => {
    state = (state * 48271) % 2147483647;
    return list[state % list.length];
  };
}

async function choose(box, cwd, corpus, query) {
  const files = (await box.run("rg", ["--files", "--sort=path", "-g", corpus.glob, cwd])).stdout
    .split("\n")
    .filter((file) => corpus.pick.test(file));
  const [pick, chosen] = [seeded(Number(process.env.SEED ?? 7)), new Map()];
  while (chosen.size < SYMBOLS) {
    const { results } = await query("documentSymbol", "-f", pick(files));
    const named = results.filter(
      ({ name, text }) => /^\w+$/.test(name) && text.split(new RegExp(`\\b${name}\\b`)).length === 2,
    );
    for (const symbol of [pick(named), pick(named)].filter(Boolean).slice(0, SYMBOLS - chosen.size))
      chosen.set(key(symbol), symbol);
  }
  return [...chosen.values()];
}

async function textHits(box, cwd, corpus, name) {
  const { stdout } = await box.run("rg", ["--json", "-w", "-F", "-g", corpus.glob, name, cwd]);
  const matches = stdout
    .split("\n")
    .filter((line) => line.startsWith('{"type":"match"'))
    .map((line) => JSON.parse(line).data);
  const column = (data, start) => Buffer.from(data.lines.text).toString("utf8", 0, start).length + 1;
  return matches.flatMap((data) =>
    data.submatches.map(({ start }) => ({ path: data.path.text, line: data.line_number, column: column(data, start) })),
  );
}

/** Sorts the hits that Sextant left out into other symbols and misses. */
async function judge(box, cwd, corpus, left, counts) {
  const server = await direct(box, corpus.server, cwd);
  for (const file of new Set(left.map((hit) => hit.path))) {
    server.edit(file, fs.readFileSync(file, "utf8"), corpus.language);
    const textDocument = { uri: uriOf(file) };
    for (const hit of left.filter(({ path }) => path === file)) {
      const position = { line: hit.line - 1, character: hit.column - 1 };
      const found = (await server.request("textDocument/definition", { textDocument, position })) ?? [];
      const places = found.map(({ uri, range }) =>
        key({ path: fileURLToPath(uri), line: range.start.line + 1, column: range.start.character + 1 }),
      );
      const leadsThere = places.length > 0 && places.every((place) => hit.declarations.has(place));
      const verdict = leadsThere ? (isTestName(hit) ? "Test names" : "Missed") : "Other symbols";
      counts[verdict]++;
      if (verdict === "Missed" || places.length === 0) console.error(verdict, key(hit), "->", places.join(" "));
    }
    server.notify("textDocument/didClose", { textDocument });
  }
  await server.leave();
}

async function audit(box, name, corpus) {
  const cwd = corpus.prepare();
  const query = async (...args) =>
    (await box.sextant("query", ...args, "--timeout", "170", "--limit", "99999", "--json", { cwd })).json;
  const counts = {
    Corpus: name,
    Complete: 0,
    "Text hits": 0,
    References: 0,
    "Comments and strings": 0,
    "Other symbols": 0,
    "Test names": 0,
    Unverified: 0,
    Missed: 0,
    "Not spelt": 0,
  };
  const [left, times] = [[], []];
  for (const symbol of await choose(box, cwd, corpus, query)) {
    const lines = fs.readFileSync(symbol.path, "utf8").split("\n");
    const ask = () =>
      query("findReferences", "-f", symbol.path, "-s", symbol.name, "-F", `${symbol.line}: ${lines[symbol.line - 1]}`);
    let [time, answer] = await timed(ask);
    while (answer.notes.some(({ code }) => ["SERVER_BUSY", "NOT_CHECKED", "TIME_LIMIT"].includes(code)))
      [time, answer] = await timed(ask);
    assert.notEqual(answer.status, "failed", JSON.stringify(answer));
    times.push(time);
    counts.Complete += Number(answer.status === "complete");
    const [results, unverified] = [answer.results, answer.unverified].map((items) => new Set(items.map(key)));
    const declarations = new Set(
      [answer.target, ...answer.results.filter((item) => item.role === "definition")].map(key),
    );
    const isCut = answer.notes.some(({ code, message }) => code === "UNVERIFIED" && message.includes("The first"));
    const hits = await textHits(box, cwd, corpus, symbol.name);
    const code = new Map([...new Set(hits.map((hit) => hit.path))].map((file) => [file, blanked(file)]));
    for (const hit of hits) {
      if (results.delete(key(hit))) counts.References++;
      else if (code.get(hit.path)[hit.line - 1][hit.column - 1] === " ") counts["Comments and strings"]++;
      else if (unverified.has(key(hit)) || isCut) counts.Unverified++;
      else left.push({ ...hit, declarations });
    }
    counts["Text hits"] += hits.length;
    counts["Not spelt"] += results.size;
    if (process.env.VERBOSE) {
      console.error(
        symbol.name,
        key(answer.target),
        answer.status,
        `${answer.total} of ${hits.length}`,
        `${time.toFixed()} ms`,
      );
      for (const item of answer.unverified.slice(0, 3)) console.error("   unverified", key(item), item.text);
      for (const item of answer.results.filter((it) => results.has(key(it))).slice(0, 2))
        console.error("   not spelt", key(item), item.text);
    }
  }
  await box.sextant("stop");
  await judge(box, cwd, corpus, left, counts);
  return { ...counts, "Median time": `${median(times).toFixed()} ms` };
}

export default async function run(only = process.env.CORPUS) {
  const rows = [];
  for (const [name, corpus] of Object.entries(CORPORA).filter(([name]) => !only || name === only)) {
    rows.push(await inSandbox((box) => audit(box, name, corpus)));
  }
  table(rows);
  assert.ok(
    rows.every((row) => row.Missed === 0),
    "some references were missed",
  );
}

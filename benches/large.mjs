// The first findReferences in a C or C++ tree far too large to index within the default time limit, with no index.
// TREE chooses `generated` or `linux`. UNITS sizes the first: 1500.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { explain } from "../tests/support/answers.mjs";
import { marked, places } from "../tests/support/projects.mjs";
import { linux } from "./corpus.mjs";
import { inSandbox, table, timed } from "./measure.mjs";

const UNITS = Number(process.env.UNITS ?? 1500);
const CALLERS = 6;
const LINUX_SYMBOL = "tcp_write_queue_purge";

/** Work for the compiler's interpreter, in pieces that each stay under its limit of steps. */
const SLOW_HEADER = `#pragma once
constexpr unsigned churn(unsigned value) {
  for (int round = 0; round < 100000; round++) value = value * 31 + 7;
  return value;
}
${Array.from({ length: 12 }, (_, at) => `static_assert(churn(${at}) != ${at}, "");\n`).join("")}`;

/** Every unit includes the header that declares the function, as in a real tree, and few call it. */
function generated(box) {
  box.write({
    "include/slow.h": SLOW_HEADER,
    "include/ledger.h": "#pragma once\nint settle(int amount); // REF\n",
    "src/ledger.cpp": '#include "ledger.h"\n#include "slow.h"\nint settle(int amount) { return amount; } // REF\n',
  });
  const callers = Array.from({ length: CALLERS }, (_, at) => Math.floor(((at + 0.5) * (UNITS - 1)) / CALLERS));
  for (let at = 0; at < UNITS - 1; at++) {
    const body = callers.includes(at) ? "{ return settle(1); } // REF" : "{ return 0; }";
    const text = `#include "ledger.h"\n#include "slow.h"\nint job${at}() ${body}\n`;
    box.write({ [`src/group${Math.floor(at / 50)}/job${at}.cpp`]: text });
  }
  box.compilationDatabase();
  return { symbol: "settle", expected: marked(box, { extension: "cpp" }, /REF$/) };
}

/** The tree is too large to copy, so the sandbox works in it, once clangd's index of an earlier run is gone. */
async function kernel(box) {
  box.project = linux();
  fs.rmSync(box.path(".cache"), { recursive: true, force: true });
  // Only code spells this name, and only for this function.
  const { stdout } = await box.run("rg", ["--no-ignore", "-nw", "-g", "*.[ch]", LINUX_SYMBOL, "."]);
  const expected = [...stdout.matchAll(/^([^:]+):(\d+):/gm)].map(([, file, line]) => `${path.normalize(file)}:${line}`);
  return { symbol: LINUX_SYMBOL, expected: expected.sort() };
}

async function measure(box, name, prepare, faults) {
  const { symbol, expected } = await prepare(box);
  assert.ok(expected.length >= CALLERS, `${symbol} is on only ${expected.length} lines`);
  const unit = expected.find((place) => /\.c(pp)?:/.test(place)).split(":")[0];
  const [parse] = await timed(() => box.run("clangd", [`--check=${unit}`, "--check-locations=false"]));
  const [time, { json }] = await timed(() => box.sextant("query", "findReferences", "-s", symbol, "--json"));
  const { servers } = (await box.sextant("status", "--json")).json;
  if (json.status === "complete") assert.deepEqual(places(box, json.results), expected);
  else faults.push(`${name}: ${explain(json, box.project)}`);
  return {
    Tree: name,
    Units: JSON.parse(box.read("compile_commands.json")).length,
    "One unit's parse": `${(parse / 1000).toFixed(1)} s`,
    Symbol: `\`${symbol}\``,
    "First answer": `${json.status}, ${json.total} of ${expected.length}`,
    Time: `${(time / 1000).toFixed(1)} s`,
    Memory: `${(servers.reduce((sum, { memory }) => sum + (memory ?? 0), 0) / 2 ** 20).toFixed()} MB`,
  };
}

export default async function run(only = process.env.TREE) {
  const [rows, faults] = [[], []];
  for (const [name, prepare] of Object.entries({ generated, linux: kernel })) {
    if (!only || name === only) rows.push(await inSandbox((box) => measure(box, name, prepare, faults)));
  }
  table(rows);
  if (faults.length > 0) assert.fail(faults.join("\n"));
}

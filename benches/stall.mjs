// An editor's hover through the proxy, on an idle daemon and while another project's query checks 10,000 hits.
// The same hover goes to a clangd of the benchmark's own, which shows what the machine's load alone costs.

import assert from "node:assert/strict";
import { setTimeout as pause } from "node:timers/promises";
import { Client, uriOf } from "../tests/support/lsp.mjs";
import { direct, inSandbox, median, table, timed } from "./measure.mjs";

const [FILES, HITS_IN_EACH] = [1000, 10];
const ROUNDS = 3;
const IDLE_HOVERS = 500;
const TARGET_MS = 5;
const SOURCE = "int place;\n";

const p99 = (samples) => samples.toSorted((a, b) => a - b)[Math.floor(0.99 * samples.length)];

/** Hovers with each editor in turn for as long as `goesOn` says, and adds the times to `samples`. */
async function sample(box, editors, samples, goesOn) {
  const params = { textDocument: { uri: uriOf(box.path("a.c")) }, position: { line: 0, character: 5 } };
  for (let count = 0; goesOn(count); count++) {
    for (const [name, editor] of Object.entries(editors)) {
      const [time, hover] = await timed(() => editor.request("textDocument/hover", params));
      assert.match(JSON.stringify(hover), /place/);
      samples[name].push(time);
    }
    await pause(2);
  }
}

/** Half of the hits are the symbol's, and half another's. Each round writes them anew, so that no verdict is kept. */
async function check(box, round) {
  const calls = "    settle()\n    Dust().settle()\n".repeat(HITS_IN_EACH / 2);
  const text = `from ledger import *\n\n\ndef job${round}():\n${calls}`;
  for (let file = 0; file < FILES; file++) box.write({ [`../other/m${file}.py`]: text });
  const question = ["findReferences", "-f", "ledger.py", "-s", "settle", "-F", "def settle():", "--timeout", "60"];
  const { json } = await box.sextant("query", ...question, "--json", { cwd: "../other" });
  assert.ok(json.status !== "failed" && json.total >= (FILES * HITS_IN_EACH) / 2, JSON.stringify(json.notes));
}

async function measure(box) {
  box.write({
    "a.c": SOURCE,
    "../other/pyproject.toml": "",
    "../other/ledger.py": "def settle(): ...\n\n\nclass Dust:\n    def settle(self): ...\n",
  });
  box.compilationDatabase();
  const editors = { "Through the proxy": await Client.start(box, ["clangd"]), Direct: await direct(box, ["clangd"]) };
  for (const editor of Object.values(editors)) editor.edit(box.path("a.c"), SOURCE, "c");
  const none = () => Object.fromEntries(Object.keys(editors).map((name) => [name, []]));
  const [idle, busy] = [none(), none()];
  await sample(box, editors, none(), (count) => count < 50);
  for (let round = 0; round < ROUNDS; round++) {
    await sample(box, editors, idle, (count) => count < IDLE_HOVERS);
    let isChecking = true;
    const checked = check(box, round).finally(() => {
      isChecking = false;
    });
    await Promise.all([checked, sample(box, editors, busy, () => isChecking)]);
  }
  return { idle, busy };
}

export default async function run() {
  const { idle, busy } = await inSandbox(measure);
  const ms = (time) => `${time.toFixed(1)} ms`;
  table(
    Object.keys(idle).map((name) => ({
      Hover: name,
      "Idle, median": ms(median(idle[name])),
      "Idle, p99": ms(p99(idle[name])),
      "Beside the query, median": ms(median(busy[name])),
      "Beside the query, p99": ms(p99(busy[name])),
      Longest: ms(busy[name].reduce((a, b) => Math.max(a, b))),
      Hovers: busy[name].length,
    })),
  );
  const added = p99(busy["Through the proxy"]) - p99(idle["Through the proxy"]);
  assert.ok(added < TARGET_MS, `a query adds ${ms(added)} to a hover at the 99th percentile`);
}

// A warm, checked findReferences with 100 callers in 100 files, beside the same request to the server alone.
// Then a name with 10,000 text hits that the server cannot settle.
// With BASELINE, the binary of an earlier release, that one takes its turns too. SERVER chooses one server.

import assert from "node:assert/strict";
import { Client, uriOf } from "../tests/support/lsp.mjs";
import { generate, projects } from "../tests/support/projects.mjs";
import { BASELINE, inBaselineSandbox } from "./baseline.mjs";
import { inSandbox, interleaved, median, table, timed } from "./measure.mjs";

const MOST_MS_OVER_SERVER = 25;
const MOST_OVER_BASELINE = 1.2;

async function warm(box, baselineBox, name, project) {
  generate(box, project, 100);
  const symbol = project.symbol ?? "settle";
  const lines = box.read(project.definition).split("\n");
  const line = lines.findIndex((text) => text.endsWith("REF"));
  const query = async (where = box) => {
    const { json } = await where.sextant(
      "query",
      "findReferences",
      "-f",
      project.definition,
      "-s",
      symbol,
      "--timeout",
      "150",
      "--json",
    );
    assert.ok(json.status === "complete" && json.total > 100, JSON.stringify(json.notes));
  };
  // A plain request by position, to the same process, so that both find the same projects loaded.
  const editor = await Client.start(box, [name]);
  const [cold] = await timed(query);
  if (baselineBox) {
    generate(baselineBox, project, 100);
    await query(baselineBox);
  }
  const position = { line, character: lines[line].indexOf(symbol) };
  const params = {
    textDocument: { uri: uriOf(box.path(project.definition)) },
    position,
    context: { includeDeclaration: true },
  };
  const samples = await interleaved(15, {
    checked: async () => (await timed(query))[0],
    alone: async () =>
      (await timed(async () => assert.ok((await editor.request("textDocument/references", params)).length > 100)))[0],
  });
  // Apart from the server's own turns, and in both orders, so that neither release always follows the other's work.
  const turn = (where) => async () => (await timed(() => query(where)))[0];
  const releases =
    baselineBox &&
    (await interleaved(15, {
      ours: turn(box),
      theirs: turn(baselineBox),
      theirsAgain: turn(baselineBox),
      oursAgain: turn(box),
    }));
  const [checked, alone] = [median(samples.checked), median(samples.alone)];
  const isMet = checked - alone <= MOST_MS_OVER_SERVER;
  if (!isMet) process.exitCode = 1;
  return {
    Server: name,
    "Server alone": `${alone.toFixed()} ms`,
    "`sextant query`, warm": `${checked.toFixed()} ms${isMet ? "" : " **missed**"}`,
    Cold: `${(cold / 1000).toFixed(1)} s`,
    ...(releases &&
      beside(median([...releases.ours, ...releases.oursAgain]), median([...releases.theirs, ...releases.theirsAgain]))),
  };
}

function beside(ours, theirs) {
  const isMet = ours <= MOST_OVER_BASELINE * theirs;
  if (!isMet) process.exitCode = 1;
  const ratio = `${ours.toFixed()} ms to ${theirs.toFixed()} ms, ${(ours / theirs).toFixed(2)}×`;
  return { [`Beside the baseline, at most ${MOST_OVER_BASELINE}×`]: isMet ? ratio : `${ratio} **missed**` };
}

async function common(box) {
  box.write({ "pyproject.toml": "", "a.py": "def get(): ...\n" });
  for (let file = 0; file < 1000; file++) box.write({ [`m${file}.py`]: `def f(x):\n${"    x.get()\n".repeat(10)}` });
  const [time, { json }] = await timed(() =>
    box.sextant("query", "findReferences", "-f", "a.py", "-s", "get", "--timeout", "10", "--json"),
  );
  assert.ok(json.status === "partial" && time < 10_500, `${json.status} after ${time} ms`);
  return {
    "10,000 untyped hits, pyright, limit 10 s": `${(time / 1000).toFixed(1)} s`,
    Notes: json.notes.findLast((note) => note.code === "UNVERIFIED").message,
  };
}

export default async function run() {
  const rows = [];
  const only = process.env.SERVER;
  for (const [name, project] of Object.entries(projects).filter(([name]) => !only || name === only)) {
    const measure = (baselineBox) => inSandbox((box) => warm(box, baselineBox, name, project));
    rows.push(await (BASELINE ? inBaselineSandbox(measure) : measure()));
  }
  table(rows);
  if (!only || only === "pyright") table([await inSandbox(common)]);
}

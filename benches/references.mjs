// A warm, checked findReferences with 100 callers in 100 files, beside the same request to the server alone.
// Then a name with 10,000 text hits that the server cannot settle.
// SERVER chooses one server.

import assert from "node:assert/strict";
import { Client, uriOf } from "../tests/support/lsp.mjs";
import { generate, projects } from "../tests/support/projects.mjs";
import { inSandbox, interleaved, median, table, timed } from "./measure.mjs";

const MOST_MS_OVER_SERVER = 25;

async function warm(box, name, project) {
  generate(box, project, 100);
  const symbol = project.symbol ?? "settle";
  const lines = box.read(project.definition).split("\n");
  const line = lines.findIndex((text) => text.endsWith("REF"));
  const query = async () => {
    const { json } = await box.sextant(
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
  const [checked, alone] = [median(samples.checked), median(samples.alone)];
  const isMet = checked - alone <= MOST_MS_OVER_SERVER;
  if (!isMet) process.exitCode = 1;
  return {
    Server: name,
    "Server alone": `${alone.toFixed()} ms`,
    "`sextant query`, warm": `${checked.toFixed()} ms${isMet ? "" : " **missed**"}`,
    Cold: `${(cold / 1000).toFixed(1)} s`,
  };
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
    rows.push(await inSandbox((box) => warm(box, name, project)));
  }
  table(rows);
  if (!only || only === "pyright") table([await inSandbox(common)]);
}

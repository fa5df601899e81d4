// A warm goToDefinition in OpenCode 1 with clangd: Sextant's tool, the built-in tool, and the server alone.

import assert from "node:assert/strict";
import { uriOf } from "../tests/support/lsp.mjs";
import { init, opencode } from "../tests/support/opencode.mjs";
import { direct, indexed, inSandbox, interleaved, median, table, timed } from "./measure.mjs";

const operation = "goToDefinition";
const filePath = "src/main.cpp";

/** The times that OpenCode itself records for its calls, the first two left out. */
const inOpenCode = (calls, args, prepare, options) =>
  inSandbox(async (box) => {
    box.fixture("clangd");
    await prepare(box);
    const script = async (model) => {
      for (let call = 0; call < calls; call++)
        assert.match(await model.call("lsp", { operation, filePath, ...args }), call < 1 ? /./ : /answer\.cpp/);
    };
    return (await opencode(box, 1, script, options)).calls
      .slice(2)
      .map(({ state }) => state.time.end - state.time.start);
  });

const alone = () =>
  inSandbox(async (box) => {
    box.fixture("clangd");
    const server = await direct(box, ["clangd"]);
    server.edit(box.path(filePath), box.read(filePath), "cpp");
    await indexed(server);
    const params = { textDocument: { uri: uriOf(box.path(filePath)) }, position: { line: 4, character: 17 } };
    return (
      await interleaved(30, {
        once: async () => (await timed(() => server.request("textDocument/definition", params)))[0],
      })
    ).once;
  });

export default async function run() {
  const builtIn = { config: { lsp: true }, env: { OPENCODE_EXPERIMENTAL_LSP_TOOL: "1" } };
  const samples = await interleaved(2, {
    "Sextant's `lsp` tool": () =>
      inOpenCode(30, { symbol: "getUltimateAnswer", fragment: "= getUltimateAnswer()" }, init),
    "OpenCode's built-in tool": () => inOpenCode(4, { line: 5, character: 18 }, () => {}, builtIn),
    "clangd alone": alone,
  });
  table(Object.entries(samples).map(([Path, times]) => ({ Path, Median: `${median(times).toFixed(1)} ms` })));
  assert.ok(median(samples["Sextant's `lsp` tool"]) < 100, "a warm call takes 100 ms or more");
}

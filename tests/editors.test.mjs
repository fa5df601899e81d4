// Real Neovim and real OpenCode on one real clangd, each with its own text.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { patientHooks } from "./support/breakable.mjs";
import { init, onFile, opencode } from "./support/opencode.mjs";
import { checkout, sandbox, until } from "./support/sandbox.mjs";

test("Neovim with unsaved changes and OpenCode share one clangd", async (t) => {
  const box = sandbox(t);
  box.fixture("clangd");
  patientHooks(box);
  await init(box);
  // The lines that the manual gives are the ones that are run.
  const manual = fs.readFileSync(path.join(checkout, "docs/editors.md"), "utf8");
  box.write({ [path.join(box.home, "init.lua")]: /```lua\n(.*?)```/s.exec(manual)[1] });
  const socket = path.join(box.root, "nvim");
  box.spawn("nvim", ["--headless", "-n", "-u", path.join(box.home, "init.lua"), "--listen", socket, "src/answer.cpp"]);
  await until("Neovim to listen", () => fs.existsSync(socket));
  const lua = async (code) => {
    const expression = `luaeval('vim.json.encode((function() ${code} end)() or vim.NIL)')`;
    return (await box.run("nvim", ["--headless", "--server", socket, "--remote-expr", expression])).json;
  };
  const problems = () => lua("return vim.tbl_map(function(d) return d.message end, vim.diagnostic.get(0))");
  const outline = () =>
    lua(
      `local replies = vim.lsp.buf_request_sync(0, "textDocument/documentSymbol", { textDocument = vim.lsp.util.make_text_document_params() }, 60000) return vim.tbl_map(function(s) return s.name end, select(2, next(replies)).result)`,
    );

  await until("Neovim to attach", () => lua("return #vim.lsp.get_clients({ bufnr = 0 }) > 0"));
  await lua('vim.api.nvim_buf_set_lines(0, 1, 1, false, { "int unsaved() { return editorMistake; }" })');
  await until("the editor's own error", async () => /editorMistake/.test(await problems()));

  await opencode(box, 1, async (model) => {
    const symbols = await model.call("lsp", { operation: "documentSymbol", filePath: "src/answer.cpp" });
    assert.match(symbols, /^1 symbol .*3 function: int getUltimateAnswer/s);
    assert.deepEqual(await outline(), ["unsaved", "getUltimateAnswer"]);

    await model.call("read", onFile(1, "src/answer.cpp"));
    const edited = await model.call(
      "edit",
      onFile(1, "src/answer.cpp", { oldString: "42", newString: "agentMistake" }),
    );
    assert.match(edited, /undeclared identifier 'agentMistake'/);
    assert.doesNotMatch(edited, /editorMistake/);
    assert.deepEqual(await outline(), ["unsaved", "getUltimateAnswer"]);
    assert.deepEqual(await problems(), ["Use of undeclared identifier 'editorMistake'"]);

    const { servers } = (await box.sextant("status", "--json")).json;
    assert.deepEqual(
      servers.map(({ clients, restarts }) => [clients, restarts]),
      [[2, 0]],
    );
    process.kill(servers[0].pid, "SIGKILL");
    assert.deepEqual(await outline(), ["unsaved", "getUltimateAnswer"]);
  });
});

test("OpenCode's client and its plugin share a server for a project below the opened directory", async (t) => {
  const box = sandbox(t);
  box.write({ "tool/go.mod": "module tool\n", "tool/main.go": "package main\n\nfunc main() { _ = 1 }\n" });
  await init(box);
  await opencode(box, 1, async (model) => {
    assert.match(
      await model.call("lsp", { operation: "hover", symbol: "main", filePath: "tool/main.go", fragment: "func main" }),
      /func main/,
    );
    await model.call("read", onFile(1, "tool/main.go"));
    assert.match(
      await model.call("edit", onFile(1, "tool/main.go", { oldString: "= 1", newString: "= mistake" })),
      /undefined: mistake/,
    );
    assert.deepEqual(
      (await box.sextant("status", "--json")).json.servers.map(({ clients }) => clients),
      [1],
    );
  });
});

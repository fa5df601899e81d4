// A server from the user's settings gets what a preset has.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Client, peer } from "./support/lsp.mjs";
import { places } from "./support/projects.mjs";
import { sandbox, servers } from "./support/sandbox.mjs";

const configure = (box, command, ...lines) => {
  const table = ["[servers.own]", `command = ${JSON.stringify(command)}`, ...lines];
  box.write({ [path.join(box.home, ".config/sextant/config.toml")]: table.join("\n") });
};
const ask = async (box, ...words) => (await box.sextant("query", ...words, "--json", "--timeout=170")).json;
const codes = (answer) => [answer.status, ...answer.notes.map((it) => it.code).filter((it) => !/FRAGMENT/.test(it))];

test("without evidence of readiness no answer is complete, and the note says what to add", async (t) => {
  const box = sandbox(t);
  box.write({ "a.x": "main\n" });
  const after = (...lines) => {
    configure(box, peer().slice(1), 'extensions = [".x"]', ...lines);
    return ask(box, "findReferences", "-f", "a.x", "-s", "main");
  };
  const answer = await after();
  assert.deepEqual([codes(answer), answer.total], [["partial", "READINESS_UNKNOWN"], 1]);
  assert.match(JSON.stringify(answer.notes), /`ready` under \[servers.own\]/);
  assert.deepEqual(codes(await after('ready = { method = "window/logMessage", on = "before the" }')), ["complete"]);
  assert.deepEqual(codes(await after('ready = "initialized"')), ["complete"]);
  await after('ready = { method = "window/logMessage", on = "(" }');
  assert.match((await box.sextant("doctor")).stdout, /ready.*regular expressions/);
});

test("it gets its language id and its settings", async (t) => {
  const box = sandbox(t);
  box.write({ "a.x": "main\n" });
  configure(box, peer().slice(1), 'extensions = [".x"]', 'language_id = "ex"', "settings = { ex = { depth = 3 } }");
  await ask(box, "hover", "-f", "a.x", "-s", "main");
  const editor = await Client.start(box, ["own"]);
  const { notifications } = await editor.request("state");
  const params = (method) => notifications.find((it) => it.method === method).params;
  assert.equal(params("textDocument/didOpen").textDocument.languageId, "ex");
  assert.deepEqual(params("workspace/didChangeConfiguration").settings, { ex: { depth: 3 } });
});

test("a real server that Sextant does not recognise, in a language that it does not know", async (t) => {
  const box = sandbox(t);
  const prefix = fs.readdirSync(servers).find((it) => /^lua-language-server-\w+$/.test(it));
  const words = ["--logpath", path.join(box.root, "log"), "--metapath", path.join(box.root, "meta")];
  configure(
    box,
    ["env", "env", path.join(servers, prefix, "bin/lua-language-server"), ...words],
    'extensions = [".rules"]',
    'language_id = "lua"',
    'ready = "initialized"',
    `syntax = { line_comments = ["--"], block_comments = [["--[[", "]]"]], strings = ['"'] }`,
    'fence = "---@alias own.{name} {name}"',
    'settings = { "files" = { associations = { "*.rules" = "lua" } }, Lua = { diagnostics = { severity = { undefined-global = "Error" } } } }',
  );
  box.write({
    "a.rules": "function Settle() end\n-- Settle\n--[[\nSettle()\n]]\n",
    "b.rules": 'Settle("Settle")\nMissing()\n',
  });
  const answer = await ask(box, "findReferences", "-f", "b.rules", "-s", "Settle");
  assert.deepEqual([codes(answer), places(box, answer.results)], [["complete"], ["a.rules:1", "b.rules:1"]]);
  assert.equal(answer.checked.notCode, 3);
  const errors = async (file) => {
    const { status, results } = await ask(box, "diagnostics", "-f", file);
    return [
      status,
      ...places(
        box,
        results.filter((it) => it.severity === "error"),
      ),
    ];
  };
  assert.deepEqual([await errors("a.rules"), await errors("b.rules")], [["complete"], ["complete", "b.rules:2"]]);
});

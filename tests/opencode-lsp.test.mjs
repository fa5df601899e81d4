// The `lsp` tool in the real OpenCode, with real servers, after nothing but `sextant init`.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { patientHooks } from "./support/breakable.mjs";
import { init, onFile, opencode, VERSIONS } from "./support/opencode.mjs";
import { sandbox } from "./support/sandbox.mjs";

const clangds = (box) => box.processes().filter(({ command }) => /^clangd/.test(path.basename(command[0] ?? "")));

for (const version of VERSIONS) {
  test(`OpenCode ${version}: a model navigates C++ by name, edits it, and shares one clangd`, async (t) => {
    const box = sandbox(t);
    box.fixture("clangd");
    patientHooks(box);
    assert.equal((await box.sextant("init", "--symbol-finder")).code, 0);
    await opencode(box, version, async (model) => {
      const { properties, required } = model.tools.lsp.parameters;
      assert.deepEqual(Object.keys(properties).sort(), [
        "character",
        "depth",
        "directory",
        "filePath",
        "fragment",
        "limit",
        "line",
        "offset",
        "operation",
        "path",
        "symbol",
        "symbols",
      ]);
      assert.deepEqual(required, ["operation"]);

      const call = { filePath: "src/main.cpp", symbol: "getUltimateAnswer", fragment: "answer = getUltimateAnswer()" };
      const definition = await model.call("lsp", { operation: "goToDefinition", ...call });
      assert.match(definition, /src\/answer\.cpp[\s\S]*return 42/);

      const references = await model.call("lsp", { operation: "findReferences", symbol: "getUltimateAnswer" });
      assert.match(references, /complete[\s\S]*src\/main\.cpp[\s\S]*src\/report\.cpp/);
      assert.doesNotMatch(references, /in a comment/);

      const misspelt = await model.call("lsp", {
        operation: "hover",
        filePath: "src/main.cpp",
        symbol: "getUltimateAnser",
      });
      assert.match(misspelt, /NO_MATCHES[\s\S]*getUltimateAnswer/);
      assert.match(await model.call("lsp", { operation: "definition", symbol: "x" }), /goToDefinition/);

      const finder = { file: "src/main.cpp", symbol: "wheel" };
      const exact = await model.call("symbol-finder", { ...finder, fragment: "score(wheel)" });
      assert.match(exact, /^STATUS: FOUND[\s\S]*LINE: 7\s+COLUMN: 18/);
      assert.match(await model.call("symbol-finder", { ...finder, fragment: "rate(wheel) > answer" }), /NOT_FOUND/);
      const near = await model.call("symbol-finder", { ...finder, fragment: "rate(wheel) > answer", bestEffort: true });
      assert.match(near, /FRAGMENT_APPROXIMATE[\s\S]*LINE: 7/);
      const skill = await model.call("skill", { [version === 1 ? "name" : "id"]: "go-to-definition" });
      assert.match(skill, /Choosing a fragment/);

      // Each edit is told the errors of its own text, and never those of the text before.
      const edit = (oldString, newString) =>
        model.call("edit", onFile(version, "src/answer.cpp", { oldString, newString }));
      assert.match(await edit("42", "firstMistake"), /undeclared identifier 'firstMistake'/);
      const second = await edit("firstMistake", "secondMistake");
      assert.match(second, /undeclared identifier 'secondMistake'/);
      assert.doesNotMatch(second, /'firstMistake'/);
      assert.doesNotMatch(await edit("secondMistake", "43"), /Mistake'|error/i);
      assert.match(await model.call("lsp", { operation: "goToDefinition", ...call }), /return 43/);
      assert.doesNotMatch(await model.call("write", onFile(version, "notes.txt", { content: "x" })), /error|check/i);

      assert.equal(clangds(box).length, 1, JSON.stringify(box.processes()));
    });
    const [{ pid }] = clangds(box);
    assert.equal((await box.sextant("query", "hover", "-s", "squared")).code, 0);
    assert.deepEqual(
      clangds(box).map((server) => server.pid),
      [pid],
      "a shell finds the same server warm",
    );
  });

  for (const typescript of ["typescript", "typescript7"]) {
    test(`OpenCode ${version}: a model crosses packages with ${typescript}, and is told of its mistakes`, async (t) => {
      const box = sandbox(t);
      box.fixture("ts");
      box.typescript(".", typescript);
      patientHooks(box);
      assert.equal((await box.sextant("init")).code, 0);
      const filePath = "packages/app/src/checkout.ts";
      await opencode(box, version, async (model) => {
        assert.equal(model.tools["symbol-finder"], undefined);
        // The plugin's own sources are no part of the project.
        assert.match(await model.call("grep", { pattern: "class Messenger" }), /^No (files|matches) found$/);
        assert.match(await model.call("lsp", { operation: "hover", symbol: "Messenger" }), /NO_MATCHES/);
        const args = { operation: "goToDefinition", filePath, symbol: "settle", fragment: "settle(seller, cents)" };
        assert.match(await model.call("lsp", args), /packages\/core\/src\/ledger\.ts[\s\S]*fee\(cents\)/);
        const edit = (oldString, newString) => model.call("edit", onFile(version, filePath, { oldString, newString }));
        assert.match(await edit("return paid", "return unpaid"), /Cannot find name 'unpaid'/);
        assert.doesNotMatch(await edit("return unpaid", "return paid"), /Cannot find|error/i);
        assert.equal((await box.sextant("status", "--json")).json.servers.length, 1);
      });
    });
  }

  test(`OpenCode ${version}: lsp runs the user's own server command, in external directories too`, async (t) => {
    const box = sandbox(t);
    box.write({
      "shared/money.h": "#pragma once\nint toCents(double amount);\n",
      "app/main.cpp": '#include "money.h"\nint main() { return toCents(1.5); }\n',
      "app/opencode.json": { lsp: { clangd: { command: ["clangd", "--background-index", "--log=error"] } } },
      "private/plan.cpp": "int secretPlan;\n",
    });
    box.compilationDatabase("app", { flags: ["-I../shared"] });
    const settings = { permission: { external_directory: "ask" } };
    await init(box, { cwd: "app", options: { directories: ["../shared"] }, settings });
    const script = async (model) => {
      const args = { operation: "findReferences", filePath: box.path("shared/money.h"), symbol: "toCents" };
      assert.match(await model.call("lsp", args), /main\.cpp\n.*toCents\(1\.5\)/);
      assert.deepEqual(
        clangds(box).map(({ command }) => command.at(-1)),
        ["--log=error"],
      );
      await model.call("lsp", { operation: "documentSymbol", filePath: "../private/plan.cpp" });
    };
    const { calls, log } = await opencode(box, version, script, { cwd: "app", mayBeStopped: true });
    assert.equal(calls[1].state.status, "error");
    assert.match(log, /permission requested: external_directory \(.*private\/\*/);
  });

  test(`OpenCode ${version}: lsp asks when the user's lsp permission says so`, async (t) => {
    const box = sandbox(t);
    box.fixture("clangd");
    await init(box, { settings: { permission: { lsp: "ask" } } });
    const script = (model) => model.call("lsp", { operation: "hover", symbol: "squared" });
    const { calls, log } = await opencode(box, version, script, { mayBeStopped: true });
    assert.equal(calls[0].state.status, "error");
    assert.match(log, /permission requested: lsp/);
    assert.deepEqual(clangds(box), []);
  });
}

test("OpenCode 2: a patch is told each file's errors, capped, or that a server is missing or not ready", async (t) => {
  const box = sandbox(t);
  box.fixture("clangd");
  box.write({
    [path.join(box.env.XDG_CONFIG_HOME, "sextant/config.toml")]: [
      '[servers.mute]\ncommand = ["node", "-e", "process.stdin.resume()"]\nextensions = [".mute"]',
      '[servers.absent]\ncommand = ["no-such-server"]\nextensions = [".absent"]',
      // The stop would wait for the mute server.
      "[hook]\ngate = false",
    ].join("\n"),
  });
  await init(box);
  box.write({ ".clangd": "CompileFlags:\n  Add: [-ferror-limit=0]\n" });
  const script = async (model) => {
    const patch = (...lines) =>
      model.call("patch", { patchText: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") });
    // An edit does not wait for a cold server.
    assert.match(await model.call("lsp", { operation: "hover", symbol: "squared" }), /complete/);
    const mistakes = Array.from({ length: 30 }, (_, index) => `+static_assert(false, "number ${index}");`);
    const result = await patch(
      ...["*** Update File: src/answer.cpp", "@@", "-    return 42;", "+    return mistake;"],
      ...["*** Add File: src/many.cpp", ...mistakes],
      "*** Delete File: src/report.cpp",
    );
    assert.match(result, /1 error in src\/answer\.cpp.*\n {2}4:12 .*'mistake'/);
    assert.match(result, /30 errors in src\/many\.cpp.*(\n {2}\d+:.*){20}\n {2}and 10 more/);
    assert.doesNotMatch(result, /report\.cpp.*check/);

    const moved = await patch(
      "*** Update File: src/answer.cpp",
      "*** Move to: src/moved.cpp",
      "@@",
      "-    return mistake;",
      "+    return other;",
    );
    assert.match(moved, /1 error in src\/moved\.cpp/);
    assert.ok(!fs.existsSync(box.path("src/answer.cpp")));
    // The link error that the deletion caused may be told at any later step.
    const clean = await patch("*** Add File: src/clean.cpp", "+int clean;");
    assert.equal(clean.match(/clean\.cpp/g).length, 1, clean);

    assert.match(await patch("*** Add File: a.mute", "+x"), /a\.mute is not fully checked/);
    assert.match(await patch("*** Add File: a.absent", "+x"), /no-such-server/);
    assert.doesNotMatch(await patch("*** Add File: b.absent", "+x"), /no-such-server/);
  };
  await opencode(box, 2, script, { modelId: "gpt-5" });
});

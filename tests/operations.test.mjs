// Every operation, on real clangd and real typescript-language-server.

import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { Client, uriOf } from "./support/lsp.mjs";
import { sandbox } from "./support/sandbox.mjs";

/** Each case: the arguments, then `file:line field` for each result. The field is a name, else a container. */
const CASES = {
  clangd: [
    ["goToDefinition -f src/main.cpp -s getUltimateAnswer", "src/answer.cpp:3"],
    ["goToDefinition -f src/answer.cpp -s getUltimateAnswer", "src/answer.cpp:3"],
    ["goToDefinition -s area -F shape.area()", "include/shapes.h:8 Shape"],
    ["goToDefinition -s Circle::area", "src/shapes.cpp:9 Circle"],
    [
      "findReferences -s getUltimateAnswer",
      "include/answer.h:4",
      "src/answer.cpp:3",
      "src/main.cpp:5 main",
      "src/report.cpp:7 score",
    ],
    ["findReferences -f src/main.cpp -s answer", "src/main.cpp:5 main", "src/main.cpp:7 main"],
    ["hover -f src/main.cpp -s score", "src/main.cpp:7 main"],
    [
      "documentSymbol -f src/shapes.cpp",
      "src/shapes.cpp:3 geometry",
      "src/shapes.cpp:5 squared",
      "src/shapes.cpp:9 Circle::area",
      "src/shapes.cpp:13 Square::area",
    ],
    ["workspaceSymbol -s ultimate", "src/answer.cpp:3 getUltimateAnswer"],
    ["goToImplementation -s Shape", "include/shapes.h:11 geometry", "include/shapes.h:20 geometry"],
    ["goToImplementation -s Shape::area", "src/shapes.cpp:9 Circle", "src/shapes.cpp:13 Square"],
    ["prepareCallHierarchy -f src/main.cpp -s score", "include/report.h:5 score"],
    ["incomingCalls -s squared", "src/shapes.cpp:10 area", "src/shapes.cpp:14 area"],
    [
      "outgoingCalls -s main",
      "include/shapes.h:13 Circle",
      "src/answer.cpp:3 getUltimateAnswer",
      "src/report.cpp:6 score",
    ],
    ["goToTypeDefinition -f src/main.cpp -s wheel", "include/shapes.h:11 geometry"],
    ["goToTypeDefinition -f src/main.cpp -s answer"],
    ["diagnostics -f src/main.cpp"],
  ],
  ts: [
    ["goToDefinition -f packages/app/src/checkout.ts -s settle", "packages/core/src/ledger.ts:15"],
    ["findReferences -s fee", "packages/core/src/ledger.ts:10", "packages/core/src/ledger.ts:16 settle"],
    ["hover -s MemoryLedger.refund", "packages/store/src/index.ts:10 MemoryLedger"],
    [
      "documentSymbol -f packages/app/src/checkout.ts",
      "packages/app/src/checkout.ts:4 ledger",
      "packages/app/src/checkout.ts:7 checkout",
    ],
    [
      "workspaceSymbol -s Ledger",
      "packages/core/src/ledger.ts:6 Ledger",
      "packages/app/src/checkout.ts:4 ledger",
      "packages/store/src/index.ts:3 MemoryLedger",
    ],
    ["goToImplementation -s Ledger", "packages/store/src/index.ts:3"],
    ["goToImplementation -s Ledger.record", "packages/store/src/index.ts:6 MemoryLedger"],
    ["prepareCallHierarchy -s fee", "packages/core/src/ledger.ts:10 fee"],
    ["incomingCalls -s settle", "packages/app/src/checkout.ts:8 checkout", "packages/store/src/index.ts:11 refund"],
    ["outgoingCalls -s checkout", "packages/core/src/ledger.ts:7 record", "packages/core/src/ledger.ts:15 settle"],
    ["goToTypeDefinition -f packages/app/src/checkout.ts -s paid", "packages/core/src/ledger.ts:1"],
    ["diagnostics -f packages/app/src/checkout.ts"],
  ],
};

for (const [fixture, cases] of Object.entries(CASES)) {
  test(`${fixture}, in a path with spaces and Cyrillic`, async (t) => {
    const box = sandbox(t, { project: "мой проект [1]" });
    box.fixture(fixture);
    for (const [words, ...expected] of cases) {
      await t.test(words, async () => {
        const { json } = await box.sextant("query", ...words.split(" "), "--json");
        const show = (item) =>
          `${path.relative(box.project, item.path)}:${item.line} ${item.name ?? item.container ?? ""}`.trim();
        assert.deepEqual([json.status, ...json.results.map(show)], ["complete", ...expected], JSON.stringify(json));
      });
    }
  });
}

test("the text of an answer, its pages, and what the locator's guesses do to its status", async (t) => {
  const box = sandbox(t);
  box.fixture("clangd");
  const query = (...words) => box.sextant("query", ...words);
  assert.equal(
    (await query("goToDefinition", "-f", "src/main.cpp", "-s", "getUltimateAnswer", "-F", "= getUltimateAnswer()"))
      .stdout,
    "1 definition of getUltimateAnswer (src/main.cpp:5), complete\nsrc/answer.cpp\n  3: int getUltimateAnswer() {\n        return 42;\n    }\n",
  );
  assert.equal(
    (await query("findReferences", "-s", "getUltimateAnswer", "--offset", "1", "--limit", "2")).stdout,
    `4 references to getUltimateAnswer (src/answer.cpp:3), complete
src/answer.cpp
  3 definition: int getUltimateAnswer() {
src/main.cpp
  5 in main: int answer = getUltimateAnswer();
Showing 2-3 of 4. 1 more: repeat with offset 3.
Checked against a text search of: .
`,
  );
  assert.match((await query("hover", "-s", "getUltimateAnswer")).stdout, /int getUltimateAnswer\(\)/);

  const outcome = async (...words) => {
    const { json, code } = await query("hover", ...words, "--json");
    return [code, json.status, ...json.notes.map((note) => note.code)].join(" ");
  };
  assert.equal(await outcome("-f", "src/shapes.cpp", "-s", "area", "-F", "area() const"), "0 partial MULTIPLE_MATCHES");
  assert.equal(await outcome("-f", "src/shapes.cpp", "-s", "value", "-F", "value"), "0 complete MULTIPLE_MATCHES");
  assert.equal(
    await outcome("-f", "src/main.cpp", "-s", "score", "-F", "return score(tyre) > answer ? 0 : 1"),
    "0 complete FRAGMENT_APPROXIMATE",
  );
  assert.match(
    await outcome("-f", "src/shapes.cpp", "-s", "area", "-F", "no such code"),
    /^0 partial .*FRAGMENT_FALLBACK/,
  );
  assert.equal(await outcome("-f", "src/main.cpp", "-s", "scoer"), "1 failed NO_MATCHES");
  assert.match(
    (await query("hover", "-s", "getUltimateAnser")).stdout,
    /\[NO_MATCHES\].*Did you mean `getUltimateAnswer`/,
  );
});

test("through the proxy, clangd's own results are enriched and queries see unsaved text", async (t) => {
  const box = sandbox(t);
  box.fixture("clangd");
  const client = await Client.start(box, ["--", "clangd"]);
  const file = box.path("src/report.cpp");
  client.edit(file, `${box.read(file)}int unsaved() { return getUltimateAnswer(); }\n`, "cpp");
  const callers = async (ask) => (await ask).results.map((item) => item.container);
  const question = { operation: "incomingCalls", symbol: "getUltimateAnswer" };
  assert.deepEqual(await callers(client.request("sextant/query", question)), ["main", "score", "unsaved"]);
  const fromShell = box.sextant("query", "incomingCalls", "-s", "getUltimateAnswer", "--json");
  assert.deepEqual(await callers(fromShell.then((run) => run.json)), ["main", "score"]);

  const named = {
    textDocument: { uri: uriOf(file) },
    symbol: "getUltimateAnswer",
    fragment: "return getUltimateAnswer()",
  };
  const references = await client.request("textDocument/references", {
    ...named,
    context: { includeDeclaration: false },
  });
  assert.deepEqual(
    references.map(({ sextant }) => sextant).find(({ container }) => container === "main"),
    {
      text: "int answer = getUltimateAnswer();",
      container: "main",
    },
  );
  assert.equal((await box.sextant("status", "--json")).json.servers.length, 1);
});

test("locate, from a shell, on files as people save them", async (t) => {
  const box = sandbox(t);
  const text = "// settle\r\n\t😀 -settle(1)\r";
  const files = { "plain.ts": text, "mark.ts": `\ufeff${text}`, "wide.ts": Buffer.from(`\ufeff${text}`, "utf16le") };
  box.write({ ...files, "latin.ts": Buffer.from("// settle\n\t\xe9\xe9 -settle(1)", "latin1") });
  for (const file of [...Object.keys(files), "latin.ts"]) {
    const { json } = await box.sextant("locate", "-f", file, "-s", "settle", "-F", "-settle(1)");
    assert.deepEqual(
      json.matches.map((match) => match.position),
      [{ line: 2, column: 6 }],
      file,
    );
  }
  const strict = await box.sextant("locate", "-f", "gone.ts", "-s", "a", "-F", "a", "-m", "llm");
  assert.deepEqual([strict.code, /^STATUS: ERROR.*FILE_NOT_FOUND/s.test(strict.stdout)], [1, true]);
  const effort = await box.sextant("locate", "-f", "gone.ts", "-s", "a", "-F", "a", "-b");
  assert.deepEqual([effort.code, effort.json.matches[0].position], [0, { line: 1, column: 1 }]);
});

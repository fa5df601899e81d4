// Where a real server alone is wrong, or cannot know: the answer is right, or says why not.

import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { Client } from "./support/lsp.mjs";
import { places } from "./support/projects.mjs";
import { sandbox } from "./support/sandbox.mjs";

/** Asks, and gives the status with its codes, then the places found, then those left unverified. */
const asking = (box) => async (words) => {
  const { json } = await box.sextant("query", ...words.split(" "), "--json");
  const codes = json.notes.map((note) => note.code).filter((code) => !/FRAGMENT|MULTIPLE/.test(code));
  return [[json.status, ...codes], places(box, json.results), places(box, json.unverified)]
    .map((list) => list.join(" "))
    .filter(Boolean);
};

test("C++", async (t) => {
  const box = sandbox(t);
  const ask = asking(box);
  box.write({
    "types.h": "struct Bank { int pay(); };\nstruct Dust { int pay(); };\nusing Payer = Dust;\n",
    "a.h": '#include "types.h"\nint settle();\nstruct Base { virtual int run(); };\n',
    "a.cpp": '#include "a.h"\nint settle() { return 1; }\nstruct Middle : Base { int run() override; };\n',
    "b.cpp": '\ufeffint settle(); int first = settle();\r\n#include "a.h"\r\nint second = Payer().pay();\r\n',
  });
  const references = "findReferences -f a.cpp -s settle";
  const all = "a.cpp:2 a.h:2 b.cpp:1";

  await t.test("a missing database is a note, and one that appears is used", async () => {
    assert.deepEqual(await ask(references), ["partial NO_COMPILATION_DATABASE", all]);
    box.compilationDatabase();
    assert.deepEqual(await ask(references), ["complete", all]);
  });

  await t.test("inactive and dependent code is unverified", async () => {
    box.write({
      "c.cpp":
        '#include "a.h"\n#ifdef _WIN32\nint on = settle();\n#endif\ntemplate <class T> int f(T t) { return t.settle(); }\n',
    });
    assert.deepEqual(await ask(references), ["partial UNVERIFIED", all, "c.cpp:3 c.cpp:5"]);
    assert.match((await ask("goToDefinition -f c.cpp -s settle -F =settle()"))[0], /^partial UNRESOLVED/);
    box.write({ "c.cpp": `${box.read("c.cpp")}int off = settle();\n` });
    assert.deepEqual(
      await ask("goToDefinition -f c.cpp -s settle"),
      ["partial NOT_IN_PROJECT", "a.cpp:2"],
      "active code wins a tie",
    );
    fs.rmSync(box.path("c.cpp"));
  });

  await t.test("a macro's parameter, and an argument that it only pastes, are no references", async () => {
    const macros =
      "#define TEST(settle) struct settle##_Test { void run(); }; void settle##_Test::run()\n#define DROP(x)\n";
    box.write({ "c.cpp": `#include "a.h"\n${macros}TEST(settle) {\n  DROP(settle);\n}\n` });
    assert.deepEqual(await ask(references), ["partial UNVERIFIED", all, "c.cpp:5"]);
    fs.rmSync(box.path("c.cpp"));
  });

  await t.test("a specialization refers to its template", async () => {
    box.write({
      "box.h":
        "template <class... T> struct Box {};\ntemplate <class T> struct Box<T> {};\ntemplate <> struct Box<> {};\n",
    });
    assert.deepEqual(await ask("findReferences -f box.h -s Box -F Box{}"), ["complete", "box.h:1 box.h:2 box.h:3"]);
  });

  await t.test("a changed header changes what an untouched file means", async () => {
    assert.deepEqual(await ask("findReferences -s Bank::pay"), ["complete", "types.h:1"]);
    box.write({ "types.h": box.read("types.h").replace("= Dust", "= Bank") });
    assert.deepEqual(await ask("findReferences -s Bank::pay"), ["complete", "b.cpp:3 types.h:1"]);
    assert.deepEqual(await ask("findReferences -s Dust::pay"), ["complete", "types.h:2"]);
  });

  await t.test(
    "a definition is found in the unlisted file that it moved to, and not where it was deleted",
    async () => {
      fs.renameSync(box.path("a.cpp"), box.path("moved.cpp"));
      assert.deepEqual(await ask("goToDefinition -f a.h -s settle"), ["complete", "moved.cpp:2"]);
      box.write({ "moved.cpp": `${box.read("moved.cpp")}struct Leaf : Middle { int run() override; };\n` });
      for (const symbol of ["Base", "Base::run"]) {
        assert.deepEqual(await ask(`goToImplementation -s ${symbol}`), ["complete", "moved.cpp:3 moved.cpp:4"]);
      }
      box.write({
        "moved.cpp": `${box.read("moved.cpp")}int Base::run() { return 0; }\nint go() { return Leaf().run(); }\n`,
      });
      assert.deepEqual(await ask("incomingCalls -s Leaf::run"), ["complete NOT_IN_PROJECT", "moved.cpp:6"]);
      fs.rmSync(box.path("moved.cpp"));
      assert.deepEqual(await ask("goToDefinition -f a.h -s settle"), ["complete", "a.h:2"]);
    },
  );

  await t.test("an ignored file that is generated again has its new lines", async () => {
    box.write({
      ".ignore": "made.cpp\n",
      "made.cpp": "int made() { return 1; }\n",
      "use.cpp": "int made();\nint one = made();\n",
    });
    box.compilationDatabase();
    await box.sextant("stop");
    assert.deepEqual(await ask("goToDefinition -f use.cpp -s made"), ["complete", "made.cpp:1"]);
    assert.equal((await ask("findReferences -f a.h -s settle"))[0], "complete");
    box.write({ "made.cpp": `\n\n${box.read("made.cpp")}` });
    assert.deepEqual(await ask("findReferences -f use.cpp -s made"), ["complete", "made.cpp:3 use.cpp:1 use.cpp:2"]);
  });

  await t.test("an operator's use in a new file is found, though nothing there spells it", async () => {
    box.write({ "op.h": "struct V {};\nV operator+(V, V);\n", "sum.cpp": '#include "op.h"\nV sum = V() + V();\n' });
    assert.deepEqual(await ask("findReferences -f op.h -s operator+"), ["complete", "op.h:2 sum.cpp:2"]);
    assert.match(
      (await box.sextant("query", "findReferences", "-s", "operator+", "-f", "op.h")).stdout,
      /2 declaration:/,
    );
  });

  await t.test("a list that the server cuts short is made whole", async () => {
    const lines = (count, line) => Array.from({ length: count }, (_, index) => line(index)).join("\n");
    box.write({
      "many.cpp": `${lines(150, (index) => `int widget${index}();`)}\n${lines(120, (index) => `struct S${index} { int widget(); };`)}`,
      "calls.cpp": `#include "a.h"\nvoid f() {\n${lines(1200, () => "settle();")}\n}`,
    });
    for (const [words, total] of [
      ["workspaceSymbol -s widget", 270],
      ["incomingCalls -f a.h -s settle", 1201],
    ]) {
      const { json } = await box.sextant("query", ...words.split(" "), "--json");
      assert.deepEqual([json.status, json.total], ["complete", total]);
    }
  });
});

for (const version of ["typescript", "typescript7"]) {
  test(`${version}: packages that meet through generated declarations, default exports and untyped values`, async (t) => {
    const box = sandbox(t);
    const ask = asking(box);
    const tsconfig = {
      compilerOptions: { module: "esnext", moduleResolution: "bundler", noEmit: true },
      include: ["src"],
    };
    box.write({
      "core/dist/index.js": "export function settle() {}\nsettle();\n",
      "package-lock.json": {},
      "core/package.json": { name: "core", types: "dist/index.d.ts" },
      "core/tsconfig.json": tsconfig,
      "core/src/index.ts": "export function settle() {}\nexport interface Bank {\n  pay(): void;\n}\n",
      "core/dist/index.d.ts": "export declare function settle(): void;\nexport interface Bank {\n  pay(): void;\n}\n",
      "core/src/fee.ts":
        "export default function fee() {}\nexport function over(a: string): void;\nexport function over(a: number): void;\nexport function over(a: unknown) {}\n",
      "app/package.json": { name: "app" },
      "app/tsconfig.json": tsconfig,
      "app/src/a.ts": 'import { settle } from "core";\nsettle();\n',
      "app/src/b.ts": 'import type { Bank } from "core";\nexport class Mine implements Bank {\n  pay() {}\n}\n',
      "app/src/c.ts": 'import charge, { over } from "../../core/src/fee";\ncharge();\nover(1);\nover("");\n',
    });
    box.typescript(".", version);
    fs.symlinkSync("../core", box.path("node_modules/core"));
    const sources = async (words) => (await ask(words)).map((part) => part.replace(/core\/dist\S* /, ""));

    assert.deepEqual(await ask("incomingCalls -s settle"), ["complete", "app/src/a.ts:2"]);
    assert.deepEqual(await sources("goToImplementation -s Bank.pay"), ["complete", "app/src/b.ts:3"]);
    assert.deepEqual(await ask("incomingCalls -s fee"), ["complete", "app/src/c.ts:2"]);
    assert.deepEqual(await ask("incomingCalls -f app/src/c.ts -s over"), ["complete", "app/src/c.ts:3 app/src/c.ts:4"]);

    box.write({
      "app/src/d.ts": 'import { settle } from "not-installed";\ndeclare const loose: any;\nloose.settle();\n',
      "script.ts": 'import { settle } from "./core/src/index";\nsettle();\n',
    });
    assert.deepEqual(await ask("incomingCalls -f core/src/index.ts -s settle"), [
      "partial UNVERIFIED",
      "app/src/a.ts:2 script.ts:2",
      "app/src/d.ts:1 app/src/d.ts:3",
    ]);
    if (version === "typescript")
      assert.equal((await ask("hover -f script.ts -s settle"))[0], "complete NOT_IN_PROJECT");
  });
}

for (const version of ["typescript", "typescript7"]) {
  test(`${version}: CommonJS, destructuring, elements and type aliases`, async (t) => {
    const box = sandbox(t);
    const ask = asking(box);
    box.write({
      "tsconfig.json": { compilerOptions: { allowJs: true, noEmit: true, jsx: "preserve", module: "preserve" } },
      "lib.js": "function settle() {}\nmodule.exports = { settle, pay: settle };\n",
      "a.js": 'const { settle: s } = require("./lib");\ns();\n',
      "b.js": 'const { settle, pay } = require("./lib");\nsettle();\npay();\n',
      "m.tsx":
        "export function Comp() { return null; }\nexport interface Shape { area(): number }\nexport type Form = Shape;\n",
      "u.tsx": [
        'import * as m from "./m";',
        "const { Comp: c } = m;",
        "c();",
        "export const page = <m.Comp />;",
        'm["Comp"]();',
        "export class Square implements m.Form { area() { return 1; } }",
      ].join("\n"),
    });
    box.typescript(".", version);
    const references = await ask("findReferences -f lib.js -s settle -F settle()");
    assert.deepEqual(references, ["complete", "a.js:1 a.js:2 b.js:1 b.js:2 b.js:3 lib.js:1 lib.js:2"]);
    assert.deepEqual(await ask("incomingCalls -f m.tsx -s Comp"), ["complete OTHER_USES", "u.tsx:3 u.tsx:4 u.tsx:5"]);
    assert.deepEqual(await ask("goToImplementation -s Shape"), ["complete", "u.tsx:6"]);
  });
}

test("pyright knows the project even when the editor that started it names only a root", async (t) => {
  const box = sandbox(t);
  box.write({ "pyproject.toml": "", "bank/a.py": "def settle(): ...\n", "tools/b.py": "from bank.a import settle\n" });
  await Client.start(box, ["pyright"]);
  assert.deepEqual(await asking(box)("findReferences -s settle"), ["complete", "bank/a.py:1 tools/b.py:1"]);
});

test("files in an external directory belong to the opened project's server", async (t) => {
  const box = sandbox(t);
  box.write({
    "shared/util.h": "int settle();\n",
    "shared/dist/copy.h": "int settle();\n",
    "app/sextant.toml": '[search]\ndirectories = ["../shared"]\n',
    "app/a.cpp": '#include "util.h"\nint one = settle();\n',
  });
  box.compilationDatabase("app", { flags: ["-I../shared"] });
  const { json } = await box.sextant("query", "findReferences", "-f", "../shared/util.h", "-s", "settle", "--json", {
    cwd: "app",
  });
  assert.deepEqual([json.status, places(box, json.results)], ["complete", ["app/a.cpp:2", "shared/util.h:1"]]);
  assert.deepEqual(json.roots, [box.path("app"), box.path("shared")]);
});

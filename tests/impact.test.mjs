// `sextant impact`, on real servers. Each command that it gives is run, and must meet the failure that the change makes.

import assert from "node:assert/strict";
import path from "node:path";
import { describe, test } from "node:test";
import { committed } from "./support/breakable.mjs";
import { agent } from "./support/hooks.mjs";
import { sandbox } from "./support/sandbox.mjs";

async function project(t, files) {
  const box = sandbox(t);
  await committed(box, { files: { ".gitignore": "target\nbuild\nCargo.lock\n__pycache__\n", ...files } });
  box.change = (file, old, changed) => box.write({ [file]: box.read(file).replace(old, changed) });
  return box;
}

/** The answer in a few words for each entry. A test that is not likely is in brackets. */
async function impact(box, ...args) {
  const { json, stdout } = await box.sextant("impact", ...args, "--json", "--timeout=170");
  assert.equal(json.status, "complete", stdout);
  const name = (entry) => path.relative(box.project, entry.path);
  return {
    changed: json.changed.map((it) => `${it.symbol} ${it.change}`),
    tests: json.tests.map((it) => (it.likely ? [name(it), ...it.via].join(" ") : `(${name(it)})`)),
    unused: json.unused.map((it) => `${name(it)}:${it.line} ${it.symbol}`),
    lines: json.commands.map((it) => it.command.join(" ")),
    commands: json.commands,
  };
}

/** The output of the last command, which alone fails. */
async function failure(box, { commands }) {
  const runs = [];
  for (const { directory, command } of commands)
    runs.push(await box.run(command[0], command.slice(1), { cwd: directory, env: { NODE_TEST_CONTEXT: undefined } }));
  assert.deepEqual(
    runs.map((run) => run.code !== 0),
    runs.map((run) => run === runs.at(-1)),
    runs.map((run) => run.stdout + run.stderr).join(""),
  );
  return runs.at(-1).stdout + runs.at(-1).stderr;
}

const unittest = (head, body) =>
  `import unittest\n${head}\nclass Case(unittest.TestCase):\n    def test_it(self):\n        ${body}\n`;

const PYTHON = {
  "bank/__init__.py": "from .fees import published\n",
  "bank/fees.py": "def old_fee():\n    return 1\n\ndef tested_fee():\n    return 0\n\ndef published():\n    return 0\n",
  "bank/ledger.py":
    "import math\nfrom .fees import old_fee, published, tested_fee\n\ndef settle(amount):\n    return math.floor(amount) - old_fee() - tested_fee() - published()\n\ndef limit():\n    return 9\n",
  "bank/job.py": "from .ledger import settle\n\ndef run_job():\n    return settle(3)\n",
  "bank/text.py": "TITLE = 'bank'\n",
  "README.md": "A bank.\n",
  "tests/__init__.py": "",
  "tests/test_job.py": unittest("from bank.job import run_job", "self.assertEqual(run_job(), 2)"),
  "tests/test_limit.py": unittest("from bank.ledger import limit", "self.assertEqual(limit(), 9)"),
  "tests/test_fees.py": unittest("from bank.fees import tested_fee", "self.assertEqual(tested_fee(), 0)"),
  "tests/test_text.py": unittest("from bank import text", "self.assertTrue(text.TITLE)"),
  "tests/test_program.py": unittest("import subprocess", "subprocess.run(['true'])"),
  "tests/test_plugin.py": unittest("import importlib", "importlib.import_module('bank.' + 'text')"),
};

describe("impact", { concurrency: 2 }, () => {
  test("Python: what cannot be known widens the list, and what is left is neither public nor in use", async (t) => {
    const box = await project(t, PYTHON);
    const reached = [
      "tests/test_job.py run_job settle",
      "(tests/test_limit.py)",
      "(tests/test_plugin.py)",
      "(tests/test_program.py)",
    ];
    assert.deepEqual((await impact(box)).tests, []);
    assert.deepEqual((await impact(box, "-s", "settle")).tests, reached);
    box.change("README.md", "A", "The");
    assert.deepEqual((await impact(box)).tests, reached.slice(2));
    box.change("bank/ledger.py", /math\.floor.*/, "amount");
    const found = await impact(box);
    assert.deepEqual([found.changed, found.tests], [["settle body"], reached]);
    const imports = ["1 math", "2 old_fee", "2 published", "2 tested_fee"].map((it) => `bank/ledger.py:${it}`);
    assert.deepEqual(found.unused, ["bank/fees.py:1 old_fee", "bank/fees.py:4 tested_fee", ...imports]);
    assert.match(await failure(box, found), /3 != 2/);
    const { stdout } = await box.sextant("impact");
    assert.match(
      stdout,
      /test_job\.py via run_job > settle\nRun:\n {2}python3 -m unittest tests\/test_job\.py\n[\s\S]*\n3 more test files/,
    );
    box.write({ "tests/conftest.py": "import bank.job\n" });
    assert.deepEqual((await impact(box, "-s", "settle")).lines, ["pytest tests/test_job.py"]);
    assert.equal((await impact(box, "-s", "settle")).tests.length, 6);
    const { json } = await box.sextant("query", "incomingCalls", "-s", "settle", "--depth", "2", "--json");
    assert.deepEqual(
      json.results.map((it) => [it.name, it.depth]),
      [
        ["run_job", 0],
        ["test_it", 1],
      ],
    );
  });

  test("Python: a text that is run as code keeps an import in use, and may load any module", async (t) => {
    const box = await project(t, {
      "bank/__init__.py": "",
      "bank/ledger.py":
        'import json\n\ndef settle():\n    """\n    >>> json.dumps(1)\n    """\n    return json.loads("1")\n',
      "tests/test_pickled.py": unittest("import pickle", "pickle.load(open('kept', 'rb'))"),
      "tests/test_timed.py": unittest("import timeit", "timeit.timeit('pass')"),
      "tests/test_plain.py": unittest("import pickle", "pickle.dumps(1)"),
    });
    box.change("bank/ledger.py", 'json.loads("1")', "1");
    const { tests, unused } = await impact(box);
    assert.deepEqual([tests, unused], [["(tests/test_pickled.py)", "(tests/test_timed.py)"], []]);
  });

  test("a run that leaves out a likely test is told of it once, and a stop that is sent back names the leftovers", async (t) => {
    const box = await project(t, { ...PYTHON, "sextant.toml": "[hook]\nbudget = 170\n" });
    const one = agent(box);
    await one.begin();
    await one.write("bank/ledger.py", box.read("bank/ledger.py").replace(" - old_fee()", ""));
    await impact(box);
    assert.equal(await one.shell("grep pytest tests/test_limit.py"), "");
    assert.match(
      await one.shell("python -m pytest tests/test_limit.py -q"),
      /left out .*test_job\.py via run_job > settle\n.*test_job\.py$/,
    );
    assert.equal(await one.shell("pytest tests/test_limit.py"), "");
    assert.deepEqual(await one.stop(), {});
    await one.write("bank/text.py", "TITLE = missing\n");
    assert.match((await one.stop()).reason, /missing[\s\S]*unused:\n {2}bank\/fees\.py:1 old_fee/);
    const other = agent(box, { session_id: "two" });
    await other.begin();
    await other.write("bank/job.py", box.read("bank/job.py").replace("3", "4"));
    assert.equal(await other.shell("cd tests && pytest"), "");
  });

  test("JavaScript: each kind of change, a file of data, and a set-up file", async (t) => {
    const spec = (head, body) =>
      `import assert from "node:assert";\nimport test from "node:test";\n${head}\ntest("it", () => ${body});\n`;
    const box = await project(t, {
      "package.json": { type: "module" },
      "jsconfig.json": { compilerOptions: { module: "nodenext" } },
      "src/ledger.js":
        "const half = (it) => it / 2;\nexport function settle(amount) {\n  return half(amount);\n}\nexport class Book {\n  open() {}\n  close() {}\n}\n",
      "src/job.js": 'import { settle } from "./ledger.js";\nexport const steps = [settle];\n',
      "src/rates.json": "[1]\n",
      "src/fee.js": "export default function (amount) {\n  return 1;\n}\n",
      "test/job.test.js": spec('import { steps } from "../src/job.js";', "assert.equal(steps[0](4), 2)"),
      "test/rates.test.js": spec('import fs from "node:fs";', 'assert.ok(fs.readFileSync("src/rates.json"))'),
    });
    box.write({
      "src/ledger.js":
        "// New.\nconst half = (it) => it / 2;\nexport function settle(amount) {\n  return amount;\n}\nexport class Book {\n  open(day) {}\n  print() {}\n}\n",
    });
    box.change("src/fee.js", "1", "amount");
    const found = await impact(box);
    assert.deepEqual(found.changed.sort(), [
      "Book.close removed",
      "Book.open signature",
      "Book.print added",
      "default body",
      "settle body",
    ]);
    assert.deepEqual([found.tests, found.unused], [["test/job.test.js steps settle"], ["src/ledger.js:2 half"]]);
    assert.match(await failure(box, found), /4 == 2/);
    box.write({ "src/rates.json": "[2]\n" });
    assert.ok((await impact(box)).tests.includes("test/rates.test.js rates.json"));
    box.write({ "vitest.config.js": 'export default { test: { setupFiles: ["./src/job.js"] } };\n' });
    assert.deepEqual((await impact(box, "-s", "settle")).tests, [
      "test/job.test.js steps settle",
      "(test/rates.test.js)",
    ]);
  });

  test("a new file does not hang an older TypeScript, and a mock and a template are observed", async (t) => {
    const box = await project(t, {
      ".gitignore": "node_modules\n",
      "package.json": { devDependencies: { vitest: "2" } },
      "tsconfig.json": {},
      "src/sum.ts": "export function sum() {\n  return 1;\n}\n",
      "src/bank.ts": "export const bank = 1;\n",
      "src/pages/about.md": "About.\n",
      "src/__mocks__/bank.ts": 'import { sum } from "../sum";\nexport const bank = sum();\n',
      "test/bank.test.ts": 'import { vi } from "vitest";\nvi.mock("../src/bank");\n',
      "test/other.test.ts": "export {};\n",
    });
    box.typescript(".", "typescript5");
    const found = await impact(box, "-s", "sum");
    assert.deepEqual([found.tests, found.lines], [["(test/bank.test.ts)"], ["npx vitest run test/bank.test.ts"]]);
    box.write({ "test/sum.test.ts": 'import { sum } from "../src/sum";\nsum();\n' });
    assert.equal((await impact(box, "-s", "sum")).tests[0], "test/sum.test.ts sum");
    box.change("src/pages/about.md", "About", "Of");
    assert.equal((await impact(box)).tests.length, 3);
  });

  test("Go: a package's tests are one program", async (t) => {
    const spec = (name, own, call) =>
      `package ${name}\nimport "testing"\nfunc Test${own}(t *testing.T) { if ${call} { t.Fatal("differs") } }\n`;
    const box = await project(t, {
      "go.mod": "module example.com/bank\n\ngo 1.19\n",
      "ledger/ledger.go": "package ledger\nfunc fee() int { return 1 }\nfunc Settle() int { return 3 - fee() }\n",
      "job/job.go": 'package job\nimport "example.com/bank/ledger"\nfunc Run() int { return ledger.Settle() }\n',
      "job/job_test.go": spec("job", "Run", "Run() != 2"),
      "job/other_test.go": spec("job", "Other", "false"),
      "text/text_test.go": spec("text", "Text", "false"),
    });
    box.change("ledger/ledger.go", " - fee()", "");
    const found = await impact(box);
    assert.deepEqual(
      [found.tests, found.unused],
      [["job/job_test.go Run Settle", "(job/other_test.go)"], ["ledger/ledger.go:2 fee"]],
    );
    assert.match(await failure(box, found), /differs/);
    box.write({ "text/slow_test.go": `//go:build slow && linux\n\n${spec("text", "Slow", "true")}` });
    const { json } = await box.sextant("impact", "--json");
    assert.deepEqual(json.commands[0].command, ["go", "test", "-tags", "slow", "./job", "./text"]);
  });

  test("Rust: a package's tests observe what it is built from", async (t) => {
    const manifest = (name, more = "") => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n${more}`;
    const inner = (check) => `#[cfg(test)]\nmod tests {\n    #[test]\n    fn holds() { assert_eq!(${check}); }\n}\n`;
    const box = await project(t, {
      "Cargo.toml":
        '[workspace]\nmembers = ["ledger", "job", "text"]\nresolver = "2"\ndependencies.book={path="ledger",package="ledger"}\n',
      "ledger/Cargo.toml": manifest("ledger"),
      "ledger/src/lib.rs": `fn fee() -> u8 { 1 }\npub fn settle() -> u8 { 3 - fee() }\n${inner("1, 1")}`,
      "job/Cargo.toml": manifest("job", "[dependencies]\nbook.workspace = true\n"),
      "job/src/lib.rs": "pub mod steps;\n",
      "job/src/steps.rs": `pub fn run() -> u8 { book::settle() }\n${inner("super::run(), 2")}`,
      "text/Cargo.toml": manifest("text"),
      "text/src/lib.rs": inner("1, 1"),
    });
    box.change("ledger/src/lib.rs", " - fee()", "");
    const found = await impact(box);
    assert.deepEqual(
      [found.tests, found.unused],
      [["job/src/steps.rs run settle", "(ledger/src/lib.rs)"], ["ledger/src/lib.rs:1 fee"]],
    );
    assert.match(await failure(box, found), /steps::tests::holds \.\.\. FAILED/);
  });

  test("C: a test observes the targets that it links, and a script may observe any", async (t) => {
    const box = await project(t, {
      "CMakeLists.txt": `cmake_minimum_required(VERSION 3.16)\nproject(bank C)\nenable_testing()\nadd_library(ledger ledger.c)
        foreach(name job text)\nadd_executable(\${name} tests/\${name}.c)\nadd_test(NAME \${name} COMMAND \${name})\nendforeach()
        target_link_libraries(job ledger)\nadd_test(NAME script COMMAND sh \${CMAKE_SOURCE_DIR}/tests/run.sh)\n`,
      "ledger.h": "int settle(void);\n",
      "ledger.c":
        '#include "ledger.h"\nstatic int fee(void) { return 1; }\nint settle(void) { return 3\n- fee()\n; }\n',
      "tests/job.c": '#include "../ledger.h"\nint main(void) { return settle() != 2; }\n',
      "tests/text.c": "int main(void) { return 0; }\n",
      "tests/run.sh": "true\n",
    });
    box.change("ledger.c", "- fee()\n", "/*\n- fee()\n*/\n");
    const found = await impact(box);
    assert.deepEqual([found.tests, found.unused], [["tests/job.c settle", "(tests/run.sh)"], ["ledger.c:2 fee"]]);
    assert.match(await failure(box, found), /1 tests failed out of 1/);
  });
});

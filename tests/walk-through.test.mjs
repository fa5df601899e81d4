// The steps of docs/walk-through.md, in the real OpenCode. What the page quotes must be what they print.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { commit } from "./support/breakable.mjs";
import { init, opencode } from "./support/opencode.mjs";
import { checkout, sandbox } from "./support/sandbox.mjs";

const MONOREPO = {
  "CMakeLists.txt":
    "cmake_minimum_required(VERSION 3.19)\nproject(bank CXX)\nadd_subdirectory(libs/ledger)\nadd_subdirectory(teams/billing)\n",
  "libs/ledger/CMakeLists.txt": "add_library(ledger ledger.cpp)\ntarget_include_directories(ledger PUBLIC .)\n",
  "libs/ledger/ledger.h": "#pragma once\nint settle(int cents);\n",
  "libs/ledger/ledger.cpp": '#include "ledger.h"\nint settle(int cents) { return cents; }\n',
  "teams/billing/CMakeLists.txt":
    "add_executable(billing main.cpp invoice.cpp)\ntarget_link_libraries(billing ledger)\n",
  "teams/billing/invoice.h": "#pragma once\nint total(int items);\n",
  "teams/billing/invoice.cpp":
    '#include "invoice.h"\n#include "ledger.h"\nint total(int items) { return settle(items * 100); }\n',
  "teams/billing/main.cpp": '#include "invoice.h"\nint main() { return total(2); }\n',
};

test("a C++ team goes from a fresh clone of a monorepo to a rename", async (t) => {
  const [box, cwd] = [sandbox(t), "teams/billing"];
  const page = fs.readFileSync(path.join(checkout, "docs/walk-through.md"), "utf8");
  const printed = [];
  box.write(MONOREPO);
  await commit(box);
  await init(box, { cwd, options: { directories: ["libs/ledger"] } });
  const script = async (model) => {
    printed.push(await model.call("lsp", { operation: "findReferences", symbol: "settle" }));
    box.write({ [`${cwd}/invoice.h`]: "#pragma once\nint total(int items, int tax);\n" });
    printed.push(await model.call("check", {}));
    box.write({ [`${cwd}/invoice.h`]: MONOREPO[`${cwd}/invoice.h`] });
    printed.push(await model.call("refactor", { operation: "rename", symbol: "total", to: "amount_due", apply: true }));
  };
  await opencode(box, 1, script, { cwd });
  const quotes = printed.map((text) => text.replaceAll(box.project, "/bank").split("\n\n")[0]);
  assert.equal(quotes.length, 3);
  assert.deepEqual(
    quotes.filter((quote) => !page.includes(quote)),
    [],
  );
  const { stdout } = await box.run("git", ["status", "--porcelain"]);
  const changed = ["invoice.cpp", "invoice.h", "main.cpp", ".opencode/", "opencode.json"];
  assert.deepEqual(stdout.match(/(?<=teams\/billing\/).*|(?<=^...)(?!teams).+/gm), changed);
});

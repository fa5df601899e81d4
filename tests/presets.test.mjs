// Every preset passes the same steps, on the server that `sextant install` gives. HEAVY=yes runs the large servers.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { conform, fixtures } from "./support/conformance.mjs";
import { checkout, sandbox } from "./support/sandbox.mjs";

const { CASES, HEAVY } = process.env;
const chosen = fixtures.filter(({ name, head }) => (CASES ? new RegExp(CASES).test(name) : !head.heavy === !HEAVY));
assert.notEqual(chosen.length, 0, `no preset matches ${CASES}`);

describe("presets", () => {
  for (const fixture of chosen) {
    test(fixture.name, (t) => {
      const box = sandbox(t, { indexesLibrary: true });
      box.installedServers();
      return conform(t, box, fixture);
    });
  }
});

test("each preset that answers queries has a fixture, and the manual's table says what it passes", () => {
  const presets = fs.readdirSync(path.join(checkout, "config/presets")).map((file) => path.basename(file, ".toml"));
  // ruff only lints, and Svelte's fixture has scripts too.
  const tested = [...fixtures.map(({ name }) => name), "ruff", "typescript-svelte"];
  assert.deepEqual(tested.sort(), presets.sort());
  const manual = fs.readFileSync(path.join(checkout, "docs/languages.md"), "utf8");
  for (const { name, head } of fixtures) {
    const row = manual.split("\n").find((line) => line.startsWith(`| \`${name}\``)) ?? "";
    const cell = (step) => (head.partial?.some((it) => it.startsWith(`${step}=`)) ? "partial" : "yes");
    const cells = row.split("|").map((it) => it.trim());
    assert.deepEqual(
      cells.slice(-6, -1),
      ["references", "readSymbol", "diagnostics", "check", "rename"].map(cell),
      name,
    );
  }
});

// Where a language names a symbol in a way that its server, or a search for the word, does not see.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fixtures, layOut } from "./support/conformance.mjs";
import { places } from "./support/projects.mjs";
import { sandbox } from "./support/sandbox.mjs";

function project(t, files) {
  const box = sandbox(t);
  box.installedServers();
  box.write(files);
  const run = async (words) => (await box.sextant(...words.split(" "), "--json", "--timeout=170")).json;
  const references = async (symbol) => {
    const { status, results, unverified } = await run(`query findReferences -s ${symbol}`);
    return [status, places(box, results).join(" "), places(box, unverified).join(" ")];
  };
  return { box, run, references };
}

test("Bash: exported functions, and code in quotes", async (t) => {
  const { references } = project(t, {
    "a.sh": `pay() { :; }\nexport -f pay\ntrap 'pay; exit' INT\neval "pay 1"\necho "pay now"\npay\nalias p="pay 1"\n`,
  });
  assert.deepEqual(await references("pay"), ["partial", "a.sh:1 a.sh:6", "a.sh:2 a.sh:3 a.sh:4 a.sh:7"]);
});

test("PHP: types in comments, templates, and names in another case", async (t) => {
  const { box, run, references } = project(t, {
    "a.php": "<?php\nclass Till { function settle() {} }\nfunction tax() {}\n",
    "b.php":
      "<?php\n/**\n * A Till.\n * @param Till $till the Till\n */\nfunction close($till, $any) { $any->Settle(); }\n",
    "v.blade.php": "<p>{{ tax() }}</p>\n",
  });
  assert.deepEqual(await references("tax"), ["partial", "a.php:3", "v.blade.php:1"]);
  assert.deepEqual(await references("settle"), ["partial", "a.php:2", "b.php:6"]);
  assert.equal((await run("rename -s Till --to Desk --apply")).applied, true);
  assert.match(box.read("b.php"), /A Till\.\n \* @param Desk \$till the Till/);
  assert.equal((await run("rename -f b.php -s $any -F $any) --to $other --apply")).applied, true);
  assert.match(box.read("b.php"), /\$other\) { \$other->/);
});

test("Svelte: a changed prop breaks the component that passes it", async (t) => {
  const kid = (type) => `<script lang="ts">\n  let { size }: { size: ${type} } = $props();\n</script>\n{size}\n`;
  const { box, run } = project(t, {
    "src/Kid.svelte": kid("number"),
    "src/Parent.svelte": '<script lang="ts">\n  import Kid from "./Kid.svelte";\n</script>\n<Kid size={1} />\n',
    ".gitignore": "node_modules\n",
  });
  layOut(
    box,
    fixtures.find(({ name }) => name === "svelte"),
  );
  for (const words of ["init -q", "add .", "-c user.name=test -c user.email=test@example.com commit -qm base"]) {
    assert.equal((await box.run("git", words.split(" "))).code, 0);
  }
  for (const type of ["string", "number | 0", "boolean"]) {
    box.write({ "src/Kid.svelte": kid(type) });
    const { status, errors } = await run("check");
    assert.deepEqual([status, places(box, errors)], ["complete", type === "number | 0" ? [] : ["src/Parent.svelte:4"]]);
  }
});

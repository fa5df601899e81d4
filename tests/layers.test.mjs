/** The rules of docs/architecture.md on what a file may import and name. */
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { checkout } from "./support/sandbox.mjs";

const MAY_NAME_LANGUAGES = /^(lang|checker|config|backend::quirks)\b/;
const NAMES =
  /^(python|rust|rustc|cargo|typescript|javascript|ecmascript|golang|java|php|lua|dart|csharp|vue|svelte|cpp|cmake|mypy|tsc|tsconfig|pyproject|gopls|clangd|pyright|tsserver|jdtls|omnisharp|intelephense)$/;

/** Each module's code, without its comments and its tests. */
const modules = new Map(
  fs
    .readdirSync(path.join(checkout, "src"), { recursive: true })
    .filter((file) => file.endsWith(".rs"))
    .filter((file) => !/\b(tests|testing|fake|fuzzing|main|bin)\b/.test(file))
    .map((file) => {
      const text = fs.readFileSync(path.join(checkout, "src", file), "utf8");
      const name = file.replace(/(^lib|\/mod)?\.rs$/, "").replaceAll("/", "::");
      return [name, text.split("\nmod tests {")[0].replace(/(^|\s)\/\/.*/gm, "")];
    }),
);
const USE = /^\s*(pub(?:\(\w+\))? )?use ([^;]+);/gm;

/** `a::{b, c::{d}}` as `a::b` and `a::c::d`. */
function flatten(tree) {
  const inner = /([\w:]*)\{([^{}]*)\}/;
  const spread = (_, head, list) =>
    list
      .split(",")
      .filter((one) => one.trim())
      .map((one) => head + one.trim())
      .join(",");
  return inner.test(tree) ? flatten(tree.replace(inner, spread)) : tree.split(",");
}

/** The names from the crate's root, or nothing for another crate's path. */
function absolute(module, written) {
  const [first, ...rest] = written.split(" as ")[0].split("::");
  const own = module ? module.split("::") : [];
  if (first === "crate") return rest.filter((name) => name !== "self");
  if (first === "super")
    return absolute(own.slice(0, -1).join("::"), ["self", ...rest].join("::").replace("self::super", "super"));
  if (first === "self") return [...own, ...rest.filter((name) => name !== "self")];
  return modules.has([...own, first].join("::")) ? absolute(module, `self::${written}`) : undefined;
}

function usesOf(module) {
  return [...modules.get(module).matchAll(USE)]
    .flatMap(([, isPublic, tree]) =>
      flatten(tree).map((one) => ({ isPublic, alias: one.split(" as ")[1], names: absolute(module, one) })),
    )
    .filter((use) => use.names);
}

/** The module that declares an item, through any re-exports. */
function homeOf(names) {
  const length = names.findLastIndex((_, index) => modules.has(names.slice(0, index + 1).join("::"))) + 1;
  const module = names.slice(0, length).join("::");
  const handedOn = usesOf(module).find((use) => (use.alias ?? use.names.at(-1)) === names[length]);
  return handedOn && handedOn.names.join() !== names.slice(0, length + 1).join()
    ? homeOf([...handedOn.names, ...names.slice(length + 1)])
    : module;
}

const imports = new Map(
  [...modules].map(([module, code]) => {
    const inline = code.replace(USE, "").match(/\b(crate|super|self)(::\w+)+/g) ?? [];
    const named = usesOf(module)
      .filter((use) => !use.isPublic)
      .map((use) => use.names);
    return [module, new Set([...named, ...inline.map((one) => absolute(module, one))].map(homeOf))];
  }),
);
const edges = [...imports].flatMap(([from, all]) => [...all].filter((to) => to !== from).map((to) => [from, to]));

test("a module imports only from its own row of the manual and the rows above", () => {
  const manual = fs.readFileSync(path.join(checkout, "docs/architecture.md"), "utf8");
  const rows = manual
    .split("## Modules")[1]
    .split("\n## ")[0]
    .match(/^\| `[^|]+/gm);
  const rowOf = (module) => rows.findIndex((row) => row.includes(`\`${module.split("::")[0]}\``));
  assert.ok(edges.length > 1000, "the imports were read");
  assert.deepEqual(
    [...modules.keys()].filter((module) => module && rowOf(module) < 0),
    [],
  );
  assert.deepEqual(
    edges.filter(([from, to]) => rowOf(from) < rowOf(to)),
    [],
  );
});

test("no two files import each other", () => {
  assert.deepEqual(
    edges.filter(([from, to]) => from < to && imports.get(to).has(from)),
    [],
  );
});

test("only the homes of languages and servers name one", () => {
  const named = [...modules]
    .filter(([module]) => !MAY_NAME_LANGUAGES.test(module))
    .flatMap(([module, code]) => {
      const withoutExamples = code.replace(/after_help = "[^"]*"|env!\("\w+"\)/g, "");
      const words = withoutExamples.toLowerCase().match(/[a-z]+/g) ?? [];
      return [...new Set(words.filter((word) => NAMES.test(word)))].map((word) => `${module}: ${word}`);
    });
  assert.deepEqual(named, []);
});

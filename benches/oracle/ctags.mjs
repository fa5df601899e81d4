// The declarations of C, C++, Go, Python and Rust files, by Universal Ctags.

import { runner } from "../registries.mjs";
import { spellings } from "./sources.mjs";

const CALLABLE = ["function", "func", "prototype", "method", "methodSpec"];
const TYPES = ["class", "struct", "union", "enum", "interface", "type", "typedef", "talias"];
const VALUES = ["member", "field", "variable", "var", "const", "constant", "enumerator"];
const OWNERS = ["class", "struct", "union", "interface", "implementation", "type"];

export function byCtags({ folder, language }, sources) {
  const options = ["--options=NONE", "--output-format=json", "--fields=+neKZ", "--kinds-c=+p", "--kinds-c++=+p"];
  const tags = runner(folder)("ctags", ...options, `--language-force=${language}`, "-o", "-", ...sources.keys())
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line))
    .filter((tag) => tag._type === "tag" && /^\w+$/.test(tag.name))
    .flatMap((tag) => [tag, ...(tag.name === "__init__" ? attributes(tag, sources.get(tag.path)) : [])]);
  const prototypes = new Set(tags.filter((tag) => tag.kind === "prototype").map((tag) => `${tag.scope} ${tag.name}`));
  return tags.flatMap((tag) => {
    const { path: file, line, name } = tag;
    const text = sources.get(file)[line - 1];
    const offsets = tag.offset ? [tag.offset] : spellings(text, name);
    const scope = tag.scope?.split(/\.|::/).at(-1);
    // Rust's variants are written with their enum, and C's enumerators without.
    const isOwned = OWNERS.includes(tag.scopeKind) || (tag.scopeKind === "enum" && language === "Rust");
    const block = language === "Rust" ? implementationAround(sources.get(file), line) : undefined;
    // The trait chose such a name, and its uses outlive a rename.
    if (block?.includes(" for ")) return [];
    const owner = block ? /^impl(?:<.*?>)? (\w+)/.exec(block)?.[1] : isOwned ? scope : undefined;
    const kind = kindOf(tag, text, owner, language);
    const isDeclaredElsewhere = tag.kind === "function" && prototypes.has(`${tag.scope} ${name}`);
    const isLocal = CALLABLE.includes(tag.scopeKind) || tag.scopeKind === "member";
    const isNameless = owner?.startsWith("__anon") || name === owner;
    if (!kind || offsets.length !== 1 || isDeclaredElsewhere || isLocal || isNameless) return [];
    return [{ file, line, offset: offsets[0], name, kind, owner }];
  });
}

function kindOf({ kind, scopeKind }, text, owner, language) {
  if (CALLABLE.includes(kind) || (kind === "member" && language === "Python")) return owner ? "method" : "function";
  if (TYPES.includes(kind)) return "type";
  if (VALUES.includes(kind)) return owner && scopeKind !== "enum" ? "field" : "constant";
  if (kind !== "macro") return undefined;
  if (language === "Rust") return "function";
  // Renaming a macro that holds code would break the parse, and with it the verdicts on other names.
  return /define\s+\w+\s+\(?-?\d\w*\)?\s*$/.test(text) ? "constant" : undefined;
}

/** The head of the Rust `impl` that holds a line. Ctags loses those that have a `where` clause. */
const implementationAround = (lines, line) =>
  /^impl\b.*/.exec(lines.slice(0, line).findLast((text) => /^(?!where)[a-z}]/.test(text)))?.[0];

/** The attributes that a Python constructor assigns, which Ctags does not list. */
function attributes(constructorTag, lines) {
  return lines.slice(constructorTag.line, constructorTag.end).flatMap((text, at) => {
    const [, before, name] = /^(\s+self\.)(\w+)(:.*)? = /.exec(text) ?? [];
    const line = constructorTag.line + at + 1;
    return name ? [{ ...constructorTag, name, kind: "field", line, offset: before.length }] : [];
  });
}

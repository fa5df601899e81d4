// Finds the uses of C and C++ declarations with gcc, in two runs over the units that can be affected.
//
// gcc reports an undeclared name once in a function or unit, a definition declares its function again, and a missing
// type breaks the parse. So renaming alone would show few uses. The first run marks each declaration as deprecated
// instead, for which gcc reports every use and goes on. The second renames all but the types, which adds the uses of
// macros, the definitions of members, and overrides.

import fs from "node:fs";
import path from "node:path";
import { words } from "../../tests/support/txtar.mjs";
import { renaming } from "./rename.mjs";
import { spellings } from "./sources.mjs";

/** The errors that a missing name causes, each with the name in its one group. */
const MISSING = [
  /^'(\w+)' (?:undeclared|was not declared|is not a member of|has not been declared)/,
  /^implicit declaration of function '(\w+)'/,
  /has no (?:non-static data )?member named '(\w+)'/,
  /does not have any field named '(\w+)'/,
  /^no (?:declaration matches|matching function for call to) '[^(]*?(\w+)\(/,
  /^'[^(]*?(\w+)\(.*' marked 'override', but does not override/,
];

export function gcc(scratch, declarations) {
  const rejected = new Map(declarations.map(({ name }) => [name, new Set()]));
  const collect = (changed, change, nameIn) => {
    if (changed.length === 0) return;
    scratch.insert(changed.map(change));
    for (const { file, line, message } of diagnostics(scratch, changed)) {
      const name = nameIn(message);
      const isSpelt = changed.some((it) => it.name === name) && spellings(scratch.line(file, line), name).length > 0;
      if (isSpelt) rejected.get(name).add(`${file}:${line}`);
    }
    scratch.restore();
  };
  collect(
    declarations.filter(({ file, line }) => !/^\s*#/.test(scratch.line(file, line))),
    (declaration) => deprecation(scratch, declaration),
    (message) => /is deprecated: oracle (\w+)/.exec(message)?.[1],
  );
  collect(
    declarations.filter(({ kind }) => kind !== "type"),
    renaming,
    (message) => MISSING.map((pattern) => pattern.exec(message)?.[1]).find(Boolean),
  );
  return rejected;
}

/** The attribute goes before the name of a class, and after any other. */
function deprecation(scratch, { file, line, offset, name }) {
  const isTag = /\b(class|struct|union|enum)\s+(\w+\s+)?$/.exec(scratch.line(file, line).slice(0, offset));
  const isHead = isTag && /^\s*($|[{:]|final\b)/.test(scratch.line(file, line).slice(offset + name.length));
  const text = ` [[gnu::deprecated("oracle ${name}")]] `;
  return { file, line, offset: isHead ? isTag.index + isTag[1].length : offset + name.length, text };
}

function* diagnostics(scratch, changed) {
  const units = JSON.parse(fs.readFileSync(scratch.path("build/compile_commands.json"), "utf8"));
  const isHeaderChanged = changed.some(({ file }) => file.endsWith(".h"));
  // A file that several targets build is compiled as the first of them does.
  for (const unit of new Map(units.toReversed().map((it) => [it.file, it])).values()) {
    if (!isHeaderChanged && !changed.some(({ file }) => scratch.path(file) === unit.file)) continue;
    const flags = ["-fsyntax-only", "-fdiagnostics-plain-output", "-Wdeprecated-declarations"];
    const { stderr } = scratch.run([...words(unit.command), ...flags], { cwd: unit.directory });
    if (/fatal error/.test(stderr)) throw new Error(`${unit.file} does not compile: ${stderr}`);
    for (const [, file, line, message] of stderr.matchAll(/^(\S+?):(\d+):\d+: (?:error|warning): (.*)/gm)) {
      yield { file: path.relative(scratch.folder, path.resolve(unit.directory, file)), line: Number(line), message };
    }
  }
}

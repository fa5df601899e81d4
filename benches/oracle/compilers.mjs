// Runs tsc, pyright, go and cargo on a scratch copy, and reads their errors for `byRenaming`.

import fs from "node:fs";
import path from "node:path";
import { checkout } from "../../tests/support/sandbox.mjs";
import { byRenaming } from "./rename.mjs";
import { readSources } from "./sources.mjs";

const packaged = (file) => [process.execPath, path.join(checkout, "node_modules", file)];

/** Errors that point at the start of a name, from lines that `pattern` splits into file, line, column and message. */
const atNames = (output, pattern) =>
  [...output.matchAll(pattern)].map(([, file, line, column, message]) => ({
    file: path.normalize(file),
    line: Number(line),
    offset: column - 1,
    length: 1,
    message,
  }));

/** TypeScript's codes for a name that is undeclared, or that a module does not export. */
const PLAIN_NAME = /^TS(2304|2552|2305|2459|2503|2614|2724|2749|2693):/;

export const tsc = (version, { include, compilerOptions }) =>
  byRenaming((scratch) => {
    const common = { noEmit: true, skipLibCheck: true, target: "esnext", module: "esnext", types: [] };
    // Otherwise an index signature would answer for a member that is gone.
    const settings = {
      include,
      compilerOptions: { ...common, ...compilerOptions, noPropertyAccessFromIndexSignature: true },
    };
    fs.writeFileSync(scratch.path("oracle.json"), JSON.stringify(settings));
    const { stdout } = scratch.run([...packaged(`${version}/bin/tsc`), "-p", "oracle.json", "--pretty", "false"]);
    if (/^(oracle\.json|error)/m.test(stdout)) throw new Error(`tsc refused its settings: ${stdout}`);
    // These say that a member is missing from a value, and point at whatever gives the value.
    const errors = atNames(stdout, /^(\S.*?)\((\d+),(\d+)\): error (?!TS(?:2322|2345|2416|27(?:39|40|41)))(.*)/gm);
    // `checkJs` reads types in comments too, which the project itself does not.
    const isCode = ({ file, line }) => !/^\s*\/?\*/.test(scratch.line(file, line));
    return errors.filter(isCode).map((error) => ({
      ...error,
      isShorthand: (text, offset, name) =>
        !PLAIN_NAME.test(error.message) &&
        text[offset - 1] !== "." &&
        !/^\s*[:(]/.test(text.slice(offset + name.length)),
    }));
  });

export function pyright(scratch, declarations) {
  // A module's `__getattr__` would answer for a name that is gone.
  for (const [file, lines] of readSources({ folder: scratch.folder, sources: /\.py$/ })) {
    fs.writeFileSync(scratch.path(file), lines.join("\n").replace(/^def __getattr__/m, "def getattr__"));
  }
  return byRenaming(pyrightErrors)(scratch, declarations);
}

function pyrightErrors(scratch) {
  const settings = { venvPath: ".", venv: ".venv", typeCheckingMode: "basic", enableTypeIgnoreComments: false };
  fs.writeFileSync(scratch.path("pyrightconfig.json"), JSON.stringify(settings));
  const { stdout } = scratch.run([...packaged("pyright/index.js"), "--outputjson"]);
  const rules = [
    "reportUndefinedVariable",
    "reportAttributeAccessIssue",
    "reportFunctionMemberAccess",
    "reportCallIssue",
  ];
  return JSON.parse(stdout)
    .generalDiagnostics.filter(({ rule }) => rules.includes(rule))
    .map(({ file, range, message }) => ({
      file: path.relative(scratch.folder, file),
      line: range.start.line + 1,
      offset: range.start.character,
      length: 1,
      message,
    }));
}

/** Compiles each package and its tests without linking them. `-e` lifts the limit of ten errors. */
export const go = byRenaming(
  (scratch) => {
    const words = ["go", "list", "-export", "-test", "-gcflags=-e -N -l", "./..."];
    const { status, stderr } = scratch.run(words, { env: { GOFLAGS: "-buildvcs=false", GOPROXY: "off" } });
    const errors = atNames(stderr, /^(\S+\.go):(\d+):(\d+): (.*)/gm);
    if (status !== 0 && errors.length === 0) throw new Error(stderr);
    return errors.map((error) => (/does not implement/.test(error.message) ? { ...error, length: 0 } : error));
  },
  { stopsEarly: true },
);

export const cargo = byRenaming(
  (scratch) => {
    const words = ["cargo", "check", "--offline", "--all-targets", "--keep-going", "--message-format=json"];
    // A crate's benchmarks may ask for the unstable test harness.
    const env = { CARGO_TARGET_DIR: scratch.path("target"), RUSTC_BOOTSTRAP: "1" };
    const { status, stdout, stderr } = scratch.run(words, { env });
    const errors = stdout
      .split("\n")
      .filter((line) => line.startsWith("{"))
      .map((line) => JSON.parse(line).message)
      .filter((report) => report?.level === "error")
      .flatMap(({ message, spans }) => spans.filter((span) => span.is_primary).map((span) => rustError(span, message)));
    if (status !== 0 && errors.length === 0) throw new Error(stderr);
    return errors;
  },
  { stopsEarly: true },
);

const rustError = (span, message) => ({
  file: path.normalize(span.file_name),
  line: span.line_start,
  offset: span.column_start - 1,
  length: span.line_end > span.line_start ? Number.POSITIVE_INFINITY : span.column_end - span.column_start,
  message,
  isShorthand: (text, offset, name) =>
    /field/.test(message) && text[offset - 1] !== "." && text[offset + name.length] !== ":",
});

// Each language's checker: how a project runs it, how it is run cold, and how its output is read.
//
// `read(output, run)` gives `errors`, each `{ file, line, message }`, and `reached`, the files that were judged to their
// end. An error of the linker or of a settings file may have no `file`. `run(words)` gives another command's stdout.

import path from "node:path";

const matches = (text, pattern) => [...text.matchAll(pattern)];
const placed = (text, pattern) =>
  matches(text, pattern).map(([, file, line, message]) => ({ file, line: Number(line), message }));
const unplaced = (text, pattern) => matches(text, pattern).map(([message]) => ({ message }));
const captured = (text, pattern) => matches(text, pattern).map(([, part]) => part);

const TSC = ["node", "node_modules/typescript/bin/tsc", "--noEmit", "--pretty", "false"];

export const tsc = {
  name: "tsc",
  /** A resident or incremental mode exists, which the project does not use. */
  hasFasterMode: true,
  own: TSC,
  cold: [...TSC, "--listFiles"],
  read({ stdout }) {
    const general = unplaced(stdout, /^error TS.*/gm);
    const errors = [...placed(stdout, /^(\S.*?)\((\d+),\d+\): error (.*)/gm), ...general];
    const hasStopped = general.length > 0 || errors.some(({ file }) => file.endsWith("tsconfig.json"));
    return { errors, reached: hasStopped ? [] : captured(stdout, /^(\/.*)/gm) };
  },
};

export const mypy = {
  name: "mypy",
  hasFasterMode: true,
  own: [".venv/bin/mypy"],
  cold: [".venv/bin/mypy", "--cache-dir=/dev/null", "--no-pretty", "--verbose"],
  read: ({ status, stdout, stderr }) => ({
    errors: placed(stdout, /^(\S+?):(\d+):(?:\d+:)? error: (.*)/gm),
    reached: status === 2 ? [] : captured(stderr, /^LOG: +Parsing (\S+)/gm),
  }),
};

const GO_TEST = ["go", "test", "-vet=off", "-run=^$", "-gcflags=-e", "./..."];
const GO_COMPILED = "and (not .DepsErrors) (or .Export .Error)";
const GO_FILES = `{{if ${GO_COMPILED}}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\\n"}}{{end}}{{end}}`;

export const go = {
  name: "go test -run=^$",
  own: GO_TEST,
  cold: GO_TEST,
  read({ stdout, stderr }, run) {
    const errors = placed(stdout + stderr, /^(\S+\.go):(\d+):\d+: (.*)/gm);
    const listed = run(["go", "list", "-e", "-export", "-test", "-gcflags=-e", "-f", GO_FILES, "./..."]);
    return { errors, reached: captured(listed, /^(\/.*\.go)$/gm) };
  },
};

const CARGO = ["cargo", "check", "--workspace", "--all-targets", "--keep-going"];

/** Where a span of rustc's was written, or the call of the macro if that is another crate's. */
const written = (span) => (path.isAbsolute(span.file_name) && span.expansion ? written(span.expansion.span) : span);

function rustError({ message, spans, code }) {
  const primary = spans.find((span) => span.is_primary);
  const span = primary && written(primary);
  return { file: span?.file_name, line: span?.line_start, message, code: code?.code };
}

/** The files that rustc read for a target, by the lists that it leaves beside its output. */
function rustSources({ name }, run) {
  const lists = run(["find", "target", "-name", `${name.replaceAll("-", "_")}-*.d`, "-exec", "cat", "{}", "+"]);
  return captured(lists, /^(\S+\.rs):$/gm);
}

export const cargo = {
  name: "cargo check",
  own: CARGO,
  cold: [...CARGO, "--message-format=json"],
  read({ stdout }, run) {
    const records = captured(stdout, /^(\{.*)/gm).map((line) => JSON.parse(line));
    const failures = records.filter(({ message }) => message?.level === "error" && message.spans.length > 0);
    const errors = failures.map(({ message }) => rustError(message));
    // rustc checks no types after bad syntax, a missing module or a broken import.
    const hasStopped = errors.some(({ code }) => [undefined, "E0432", "E0433", "E0583"].includes(code));
    const built = records.filter(({ reason }) => reason === "compiler-artifact");
    const targets = [...built, ...(hasStopped ? [] : failures)].map(({ target }) => target);
    const own = targets.filter(({ src_path }) => !src_path.includes("/registry/"));
    return { errors, reached: own.flatMap((target) => rustSources(target, run)) };
  },
};

// Unlike make, ninja compiles the units of a program whose library failed.
const NINJA = ["ninja", "-C", "build", "-j2", "-k0"];

/** An error in a macro is placed where gcc says `error:`, and may be told `also` where the macro is expanded. */
function gccErrors(output) {
  return output.split(/^(?=\S+:\d+:\d+: (?:fatal )?error: )/m).flatMap((part) => {
    const [error] = placed(part, /^(\S+):(\d+):\d+: ((?:fatal )?error: .*)/g);
    const also = placed(part, /^(\S+):(\d+):\d+: note: (in (?:expansion|definition) of macro)/gm);
    return error ? [{ ...error, also }] : [];
  });
}

export const ninja = {
  name: "ninja -k0",
  links: true,
  own: NINJA,
  cold: NINJA,
  read({ stdout, stderr }, run) {
    if (/rebuilding 'build.ninja'|^ninja: error/m.test(stdout + stderr)) return { errors: [], reached: [] };
    const errors = [...gccErrors(stdout), ...unplaced(stdout, /(undefined reference to|multiple definition of) .*/g)];
    const read = captured(run(["ninja", "-C", "build", "-t", "deps"]), /^ {4}(\/.*)/gm);
    // A missing header ends its unit there.
    const stopped = stdout.split(/^FAILED: /m).filter((part) => part.includes("fatal error: "));
    const units = stopped.flatMap((part) => captured(part, / -c (\S+)/g));
    const isCut = (file) => units.includes(file) || (units.length > 0 && !/\.c(pp)?$/.test(file));
    return { errors, reached: read.filter((file) => !isCut(file)) };
  },
};

// @ts-check
// Keeps a project's own TypeScript, 6 or earlier, warm between checks, through the builder that `tsc --watch` uses.
// Its argument is the folder of the `typescript` package. Each line of input is a request, and gets one line back.

const fs = require("node:fs");
const readline = require("node:readline");

/** @typedef {import("typescript")} TypeScript */
/** @typedef {import("typescript").SourceFile} SourceFile */
/** @typedef {import("typescript").Diagnostic} Diagnostic */
/** @typedef {import("typescript").Program} Program */
/**
 * @typedef {object} Build
 * @property {string} shape Differs when settings or the set of files do, and so imports may resolve otherwise.
 * @property {import("typescript").ParsedCommandLine} settings
 * @property {Program | undefined} [program]
 * @property {number} [generation] The builder is of no use to another one.
 * @property {import("typescript").EmitAndSemanticDiagnosticsBuilderProgram} [builder]
 */

/** @type {TypeScript} */
const ts = require(String(process.argv[2]));
const registry = ts.createDocumentRegistry();
/** The builds that were judged last stay warm, and those that were only listed do not. */
const MAX_BUILDS = 12;
/** @type {Map<string, Build>} */
const builds = new Map();
/** @type {Map<string, SourceFile & { version: string, stamp: string }>} */
const parsed = new Map();

/** @param {string} config */
function readSettings(config) {
  const host = {
    ...ts.sys,
    /** @param {Diagnostic} problem */
    onUnRecoverableConfigFileDiagnostic(problem) {
      throw new Error(ts.flattenDiagnosticMessageText(problem.messageText, " "));
    },
  };
  const settings = ts.getParsedCommandLineOfConfigFile(config, { noEmit: true, emitDeclarationOnly: false }, host);
  if (!settings) throw new Error(`${config} cannot be read`);
  return settings;
}

/** @param {import("typescript").CompilerOptions} options */
function hostFor(options) {
  const host = ts.createCompilerHost(options);
  const settingsKey = registry.getKeyForCompilationSettings(options);
  const parse = host.getSourceFile;
  host.jsDocParsingMode = ts.JSDocParsingMode?.ParseForTypeErrors;
  host.getSourceFile = (name, target, onError) => {
    const stat = fs.statSync(name, { bigint: true, throwIfNoEntry: false });
    const stamp = `${stat?.ino} ${stat?.size} ${stat?.ctimeNs}`;
    const key = `${name}|${settingsKey}|${typeof target === "object" ? target.impliedNodeFormat : ""}`;
    const known = parsed.get(key);
    if (known?.stamp === stamp) return known;
    const file = parse(name, target, onError);
    if (!file) return undefined;
    const versioned = Object.assign(file, { stamp, version: ts.sys.createHash?.(file.text) ?? file.text });
    parsed.set(key, versioned);
    return versioned;
  };
  // A referenced project is read from its sources, as in an editor, so nothing has to be emitted.
  // With each file's declarations as its signature from the start, an edit of a body checks that file alone.
  return Object.assign(host, {
    useSourceOfProjectReferenceRedirect: () => true,
    disableUseFileVersionAsSignature: true,
  });
}

/**
 * @param {string} config
 * @param {string} shape
 */
function load(config, shape) {
  const known = builds.get(config);
  /** @type {Build} */
  const build =
    known?.shape === shape ? known : { ...known, shape, settings: readSettings(config), program: undefined };
  const { options, fileNames: rootNames, projectReferences } = build.settings;
  const host = hostFor(options);
  const configFileParsingDiagnostics = ts.getConfigFileParsingDiagnostics(build.settings);
  const oldProgram = build.program;
  const program = ts.createProgram({
    rootNames,
    options,
    projectReferences,
    host,
    oldProgram,
    configFileParsingDiagnostics,
  });
  build.program = program;
  return { build, program, host };
}

/**
 * @param {Program} program
 * @param {SourceFile} file
 */
function isChecked(program, file) {
  const options = program.getCompilerOptions();
  const hidden = /** @type {{ isSourceOfProjectReferenceRedirect(name: string): boolean }} */ (
    /** @type {unknown} */ (program)
  );
  const directive = /** @type {{ checkJsDirective?: { enabled: boolean } }} */ (file).checkJsDirective?.enabled;
  if (options.noCheck || hidden.isSourceOfProjectReferenceRedirect(file.fileName)) return false;
  if (file.isDeclarationFile && options.skipLibCheck) return false;
  return directive ?? (/\.[cm]?jsx?$/.test(file.fileName) ? Boolean(options.checkJs) : true);
}

/** @param {readonly Diagnostic[]} diagnostics */
function errorsAmong(diagnostics) {
  const errors = ts
    .sortAndDeduplicateDiagnostics(diagnostics)
    .filter((it) => it.category === ts.DiagnosticCategory.Error);
  return errors.map(({ file, start = 0, code, messageText }) => {
    // TypeScript also ends a line at U+2028, which nothing else does.
    const lines = (file?.text ?? "").slice(0, start).split(/\r\n|\r|\n/);
    const message = ts.flattenDiagnosticMessageText(messageText, "\n");
    return { path: file?.fileName, line: lines.length, column: (lines.at(-1) ?? "").length + 1, code, message };
  });
}

/** @param {{ config: string, shape: string, generation: number, listsOnly: boolean }} request */
function answer({ config, shape, generation, listsOnly }) {
  const { build, program, host } = load(config, shape);
  const reads = program.getSourceFiles().map((file) => file.fileName);
  if (listsOnly) return { reads };
  const earlier = build.generation === generation ? build.builder : undefined;
  const builder = ts.createEmitAndSemanticDiagnosticsBuilderProgram(program, host, earlier);
  builds.delete(config);
  builds.set(config, Object.assign(build, { builder, generation }));
  for (const old of [...builds.keys()].slice(0, -MAX_BUILDS)) builds.delete(old);
  const syntax = program.getSyntacticDiagnostics();
  const { declaration, composite } = program.getCompilerOptions();
  // Unlike tsc, it goes on after an error in the settings, or in another file's syntax.
  const others = [
    ...program.getConfigFileParsingDiagnostics(),
    ...program.getOptionsDiagnostics(),
    ...builder.getSemanticDiagnostics(),
    ...program.getGlobalDiagnostics(),
    ...(declaration || composite ? builder.getDeclarationDiagnostics() : []),
  ];
  const unparsed = new Set(syntax.map(({ file }) => file.fileName));
  const checked = program.getSourceFiles().filter((file) => isChecked(program, file) && !unparsed.has(file.fileName));
  return {
    reads,
    checked: checked.map((file) => file.fileName),
    stops: errorsAmong(syntax),
    errors: errorsAmong(others.filter(({ file }) => !unparsed.has(file?.fileName ?? ""))),
  };
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  process.stdout.write(`sextant-answer ${JSON.stringify(answer(JSON.parse(line)))}\n`);
});

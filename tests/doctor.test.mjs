// `sextant doctor`, on a sound set-up and on one broken in each way.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { init } from "./support/opencode.mjs";
import { binary, sandbox, tools } from "./support/sandbox.mjs";

async function project(t, options = {}) {
  const box = sandbox(t);
  box.fixture("clangd");
  box.write({ "../shared/a.h": "" });
  await init(box, { options: { directories: ["../shared"], ...options } });
  return box;
}

/** An environment whose PATH has only these programs. */
function withOnly(box, ...names) {
  const folder = path.join(box.root, "bin");
  fs.mkdirSync(folder);
  for (const name of names)
    fs.symlinkSync(name === "sextant" ? binary : path.join(tools, name), path.join(folder, name));
  return { PATH: folder };
}

test("a sound set-up fits one screen and passes", async (t) => {
  const box = await project(t);
  box.fixture("ts", "web");
  const { code, stdout } = await box.sextant("doctor");
  assert.equal(code, 0, stdout);
  const expected = [
    /search\.directories = \["\.\.\/shared"\] +\(opencode\.json\)/,
    /query\.timeout = 60.*\(default\)/,
    /External +\/.*\/shared\n/,
    /OpenCode +1\.\d+\.\d+/,
    /Plugin .* matches this binary/,
    /clangd .* src\/answer\.cpp: 1 symbol, complete/,
    /typescript .* symbols?, complete/,
    /Database +compile_commands\.json lists 4 files/,
    /Daemon +pid \d+, 2 servers/,
    /No problems found/,
  ];
  for (const pattern of expected) assert.match(stdout, pattern);
  assert.ok(stdout.split("\n").length <= 24, stdout);
});

test("an untouched project is judged by the languages that it builds", async (t) => {
  const box = sandbox(t);
  box.installedServers();
  const modules = Array.from({ length: 12 }, (_, index) => [`src/m${index}.ts`, "export function settle() {}\n"]);
  box.write({
    ...Object.fromEntries(modules),
    "package.json": {},
    "tsconfig.json": {},
    "demo/package.json": { dependencies: { vue: "3" } },
    "demo/tsconfig.json": {},
    "demo/App.vue": '<script setup lang="ts">\nconst { data } = use({ load: async () => 1 })\n</script>\n',
    "tests/fixtures/broken/tsconfig.json": "{",
    "tests/fixtures/extension/CMakeLists.txt": "",
    "tests/fixtures/extension/speedup.c": "int speedup(void);\n",
    "tools/glue.cpp": "int glue();\n",
  });
  const { code, stdout } = await box.sextant("doctor");
  assert.equal(code, 0, stdout);
  assert.match(stdout, /clangd: not tried, as the project builds no file such as tools\/glue\.cpp/);
});

const userSettings = (box, text) => box.write({ [path.join(box.env.XDG_CONFIG_HOME, "sextant/config.toml")]: text });

/** Each breaks a sound project, may return an environment, and must give this one problem and mend. */
const BREAKAGES = {
  SETTINGS_BROKEN: [(box) => box.write({ "sextant.toml": "[query\n" }), /sextant\.toml:1:.*\n.*Correct/],
  UNKNOWN_SETTING: [(box) => userSettings(box, "[query]\ntimout = 3\n"), /config\.toml:2:.*\n.*`timeout`/],
  WRONG_TYPE: [(box) => box.write({ ".ext-search.json": { user_dirs: "x" } }), /json:2:.*list of strings/],
  UNKNOWN_PRESET: [(box) => box.write({ "sextant.toml": 'presets = ["clang"]' }), /Mend: .*clangd/],
  MISSING_DIRECTORY: [(box) => fs.rmSync(box.path("../shared"), { recursive: true }), /Mend: Correct "\.\.\/shared"/],
  OPENCODE_MISSING: [(box) => withOnly(box, "sextant", "clangd"), /Mend: npm install/],
  WRONG_BINARY: [(box) => withOnly(box, "opencode", "clangd"), /Mend: .*SEXTANT_BIN=/],
  PLUGIN_NOT_DECLARED: [(box) => box.write({ "opencode.json": {} }), /Mend: Run `sextant init`/],
  PLUGIN_MISSING: [(box) => fs.rmSync(box.path(".opencode"), { recursive: true }), /Mend: Run `sextant init`/],
  PLUGIN_OUTDATED: [(box) => box.write({ ".opencode/plugins/sextant/index.ts": "" }), /Mend: Run `sextant init`/],
  SERVER_UNAVAILABLE: [(box) => withOnly(box, "sextant", "opencode"), /Mend: .*apt install clangd/],
  NO_COMPILATION_DATABASE: [(box) => fs.rmSync(box.path("compile_commands.json")), /Mend: .*cmake/],
  BROKEN_COMPILATION_DATABASE: [(box) => box.write({ "compile_commands.json": "[{" }), /Mend: Generate it again/],
  STALE_COMPILATION_DATABASE: [(box) => box.compilationDatabase(".", { files: ["gone.cpp"] }), /Mend: .*cmake/],
  DAEMON_UNAVAILABLE: [(box) => ({ SEXTANT_RUNTIME_DIR: box.path("src/main.cpp/run") }), /Mend: .*SEXTANT_RUNTIME_DIR/],
};

for (const [problem, [breakIt, mend]] of Object.entries(BREAKAGES)) {
  test(`${problem} is reported with its mend`, async (t) => {
    const box = await project(t);
    const { code, stdout } = await box.sextant("doctor", { env: breakIt(box) });
    assert.equal(code, 1, stdout);
    assert.match(stdout, new RegExp(`\n1 problem:\n${problem}: `));
    assert.match(stdout, mend);
  });
}

test("a server that dies is reported with its last words", async (t) => {
  const box = await project(t);
  userSettings(box, '[servers.clangd]\ncommand = ["clangd", "--no-such-flag"]\n');
  const { code, stdout } = await box.sextant("doctor");
  assert.equal(code, 1);
  assert.match(stdout, /Unknown command line argument '--no-such-flag'/);
});

test("a missing program in opencode.json is reported, and a present one is not run", async (t) => {
  const box = await project(t);
  const settings = JSON.parse(box.read("opencode.json"));
  const doctor = (...command) => {
    box.write({
      "opencode.json": { ...settings, lsp: { clangd: { command: ["sextant", "proxy", "--", ...command] } } },
    });
    return box.sextant("doctor");
  };
  assert.match((await doctor("/opt/none/clangd")).stdout, /Mend: Install \/opt\/none\/clangd/);
  assert.equal((await doctor("touch", box.path("started"))).code, 0);
  assert.ok(!fs.existsSync(box.path("started")));
});

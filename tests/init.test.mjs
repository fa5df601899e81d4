// `sextant init`.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { checkout, sandbox } from "./support/sandbox.mjs";

const PLUGIN = "./.opencode/plugins/sextant";
const PROXY = ["sextant", "proxy", "--"];

/** Every file below a folder, with its bytes. */
function contents(folder) {
  const files = fs
    .readdirSync(folder, { recursive: true })
    .filter((name) => fs.statSync(path.join(folder, name)).isFile());
  return Object.fromEntries(files.map((name) => [name, fs.readFileSync(path.join(folder, name), "latin1")]));
}

/** Runs init on a C++ project with these settings, and returns them as they are afterwards. */
async function initWith(t, settings) {
  const box = sandbox(t);
  box.write({ "a.cpp": "", "opencode.json": settings });
  const run = await box.sextant("init");
  assert.equal(run.code, 0, run.stderr);
  assert.match((await box.sextant("init")).stdout, /^Nothing to change/);
  return JSON.parse(box.read("opencode.json"));
}

test("it sets up the current directory, says what it did, and changes nothing the second time", async (t) => {
  const box = sandbox(t);
  await box.run("git", ["init", "--quiet"]);
  box.write({ "app/a.cpp": "", "app/web/b.ts": "", "app/c.py": "", "app/node_modules/x/d.go": "", "e.rs": "" });
  const { code, stdout } = await box.sextant("init", { cwd: "app" });
  assert.equal(code, 0);
  assert.match(stdout, /Installed the plugin[\s\S]*Created opencode\.json[\s\S]*lsp\.clangd: sextant proxy -- clangd/);
  assert.deepEqual(JSON.parse(box.read("app/opencode.json")), {
    $schema: "https://opencode.ai/config.json",
    plugin: [[PLUGIN, {}]],
    permission: { lsp: "allow", deps_read: "allow" },
    lsp: {
      clangd: { command: [...PROXY, "clangd", "--background-index"] },
      typescript: { command: [...PROXY, "typescript-language-server", "--stdio"] },
      pyright: { command: [...PROXY, "pyright-langserver", "--stdio"] },
    },
  });
  assert.ok(!fs.existsSync(box.path("opencode.json")));
  const before = contents(box.project);
  assert.match((await box.sextant("init", { cwd: "app" })).stdout, /^Nothing to change/);
  assert.deepEqual(contents(box.project), before);
  assert.match((await box.sextant("init", { cwd: "app/web" })).stdout, /declares the plugin too/);
});

test("it installs every file of the plugin, upgrades them, and keeps the user's options", async (t) => {
  const box = sandbox(t);
  const settings = { plugin: ["other", [PLUGIN, { directories: ["x"] }]], permission: "allow" };
  box.write({ "opencode.json": settings });
  await box.sextant("init", "--symbol-finder");
  box.write({ [`${PLUGIN}/index.ts`]: "// older\n", ".opencode/skills/go-to-definition/SKILL.md": "older\n" });
  assert.match((await box.sextant("init")).stdout, /Updated the plugin .*2 files/);
  const installed = { ...contents(box.path(".opencode")), ...contents(box.path(PLUGIN)) };
  for (const [name, content] of Object.entries(contents(path.join(checkout, "plugin")))) {
    assert.equal(installed[name], content, name);
  }
  assert.deepEqual(JSON.parse(box.read("opencode.json")), settings);
});

test("it keeps comments, the byte order mark, line ends, a link and the file's mode", async (t) => {
  const box = sandbox(t);
  const lines = [
    "\uFEFF// Общие настройки",
    "{",
    '\t"theme": "dark", // mine',
    '\t"lsp": {',
    '\t\t/* tuned */ "clangd": { "command": ["clangd-19", /* quiet */ "--log=error"], "env": { "A": "1" } },',
    "\t},",
    "}",
    "",
  ];
  box.write({ "a.c": "", "../dotfiles/settings": lines.join("\r\n") });
  fs.chmodSync(box.path("../dotfiles/settings"), 0o600);
  fs.symlinkSync("../dotfiles/settings", box.path("opencode.jsonc"));
  assert.equal((await box.sextant("init")).code, 0);
  const text = box.read("../dotfiles/settings");
  assert.ok(text.startsWith(lines.slice(0, 4).join("\r\n")), text);
  assert.ok(
    text.includes(
      '/* tuned */ "clangd": { "command": ["sextant", "proxy", "--", "clangd-19", /* quiet */ "--log=error"]',
    ),
    text,
  );
  assert.doesNotMatch(text, /[^\r]\n|\n /);
  assert.equal(fs.statSync(box.path("opencode.jsonc")).mode & 0o777, 0o600);
  assert.deepEqual(fs.readdirSync(box.project).sort(), [".opencode", "a.c", "opencode.jsonc"]);
  assert.deepEqual(fs.readdirSync(box.path("../dotfiles")), ["settings"]);
});

test("it respects what the user chose", async (t) => {
  const clangd = { command: [...PROXY, "clangd", "--background-index"] };
  assert.deepEqual((await initWith(t, { lsp: true })).lsp, { clangd });
  assert.equal((await initWith(t, { lsp: false })).lsp, false);
  assert.deepEqual((await initWith(t, { lsp: { clangd: { disabled: true } } })).lsp, { clangd: { disabled: true } });
  assert.deepEqual((await initWith(t, { lsp: { clangd: { env: { A: "1" } } } })).lsp, {
    clangd: { env: { A: "1" }, ...clangd },
  });
  const own = (...command) => ({ mine: { command, extensions: [".cpp"] } });
  assert.deepEqual((await initWith(t, { lsp: own("/opt/clangd", "-j2") })).lsp, own(...PROXY, "/opt/clangd", "-j2"));
  assert.equal((await initWith(t, { permission: { lsp: "deny" } })).permission.lsp, "deny");
  assert.deepEqual((await initWith(t, { permission: "ask" })).permission, {
    "*": "ask",
    lsp: "allow",
    deps_read: "allow",
  });
  for (const text of ["", "{}", '{"plugin": ["a"], "plugin": []}']) {
    assert.deepEqual((await initWith(t, text)).plugin, [[PLUGIN, {}]]);
  }
});

test("it follows the project to TypeScript 7", async (t) => {
  const box = sandbox(t);
  box.fixture("ts");
  await box.sextant("init");
  box.typescript(".", "typescript7");
  await box.sextant("init");
  assert.deepEqual(JSON.parse(box.read("opencode.json")).lsp, {
    typescript: { command: ["sextant", "proxy", "typescript-native"] },
  });
});

test("it leaves alone a file that it cannot edit, and says why", async (t) => {
  const cases = [
    ['{\n  "a": 1\n  "b": 2\n}', /opencode\.json:\d: cannot parse/],
    ["[]", /one object/],
    ['{"plugin": "x"}', /`plugin` must be a list/],
    ['{"lsp": {"clangd": {"command": "clangd"}}}', /`lsp\.clangd\.command` must be a list/],
    [Buffer.from("\uFEFF{}", "utf16le"), /not saved as UTF-8/],
  ];
  for (const [text, reason] of cases) {
    const box = sandbox(t);
    box.write({ "a.cpp": "", "opencode.json": text });
    const before = contents(box.project);
    const { code, stderr } = await box.sextant("init");
    assert.equal(code, 1);
    assert.match(stderr, reason);
    assert.deepEqual(contents(box.project), before);
  }
});

test("a write that is cut short leaves the settings whole", async (t) => {
  const box = sandbox(t);
  await box.sextant("init");
  const text = `// ${"padding ".repeat(2000)}\n{}`;
  box.write({ "opencode.json": text });
  const { code } = await box.run("sh", ["-c", "ulimit -f 4; exec sextant init"]);
  assert.notEqual(code, 0);
  assert.equal(box.read("opencode.json"), text);
});

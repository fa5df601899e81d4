// Setting up other agents, undoing a set-up, and what a user already had.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { init, opencode } from "./support/opencode.mjs";
import { sandbox } from "./support/sandbox.mjs";

const PLUGIN = "./.opencode/plugins/sextant";
const ALL = ["claude", "codex", "gemini", "copilot", "cursor", "opencode"].flatMap((host) => ["--host", host]);

const contents = (box) =>
  Object.fromEntries(
    fs
      .readdirSync(box.project, { recursive: true })
      .map((name) => [name, fs.statSync(box.path(name)).isFile() ? box.read(name) : "folder"]),
  );

async function initWith(t, files) {
  const box = sandbox(t);
  box.write({ "a.cpp": "", ...files });
  const { code, stdout, stderr } = await box.sextant("init");
  assert.equal(code, 0, stderr);
  assert.match((await box.sextant("init")).stdout, /^Nothing to change/);
  return { stdout, read: (name = "opencode.json") => JSON.parse(box.read(name)) };
}

test("init --host keeps all else, changes nothing twice, names the trust step, and is undone by --remove", async (t) => {
  const own = {
    ".claude/settings.json":
      '\uFEFF{\r\n  // мой\r\n  "hooks": {\r\n    "PostToolUse": [\r\n      { "hooks": [{ "command": "fmt" }] }\r\n    ]\r\n  }\r\n}\r\n',
    ".mcp.json": { mcpServers: { other: { command: "other" } } },
    ".codex/config.toml": '# mine\r\nmodel = "m"\r\n[mcp_servers.other]\r\ncommand = "other"',
    ".gemini/settings.json": { theme: "dark" },
    ".cursor/hooks.json": { version: 1, hooks: { stop: [{ command: "notify" }] } },
    "opencode.json": { theme: "dark" },
  };
  for (const files of [{}, own]) {
    const box = sandbox(t);
    box.write({ "a.py": "", ...files });
    const before = contents(box);
    const { stdout } = await box.sextant("init", ...ALL);
    assert.match(stdout, /approve the `sextant` server[\s\S]*\/hooks[\s\S]*start `gemini`/);
    const after = contents(box);
    assert.match(after[".codex/config.toml"], /\[mcp_servers\.sextant\]/);
    assert.doesNotMatch((await box.sextant("init", ...ALL)).stdout, /Changed|Created/);
    assert.deepEqual(contents(box), after);
    assert.equal((await box.sextant("init", ...ALL, "--remove")).code, 0);
    assert.deepEqual(contents(box), before);
  }
});

test("init brings the entries of 0.2.0 up to date, and keeps what the user has added to them", async (t) => {
  const own = { type: "command", command: "sextant hook" };
  const group = (matcher, ...others) => [{ ...(matcher && { matcher }), hooks: [own, ...others] }];
  const mcpServers = { sextant: { command: "sextant", args: ["mcp"] } };
  const server = [
    '[mcp_servers.sextant]\ncommand = "sextant"\nargs = ["mcp"]\nomit_tools_from = ["deferred"]\nenv_vars = [',
    '  "SEXTANT_RUNTIME_DIR", "SEXTANT_CONFIG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "VIRTUAL_ENV", "CONDA_PREFIX",',
    '  "PYTHONPATH", "GOFLAGS", "GOPATH", "GOROOT", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "XDG_DATA_HOME",',
    '  "JAVA_HOME", "DOTNET_ROOT",\n]\n',
  ].join("\n");
  const PostToolUse = group("Edit|MultiEdit|Write|NotebookEdit|Bash|Grep");
  const [fresh, box] = [sandbox(t), sandbox(t)];
  box.write({
    ".mcp.json": { mcpServers },
    ".claude/settings.json": { hooks: { SessionStart: group(), PostToolUse, PostToolUseFailure: group("Bash") } },
    ".codex/config.toml": server,
    ".codex/hooks.json": { hooks: { SessionStart: group(), PostToolUse: group("Edit|Write|Bash") } },
    ".gemini/settings.json": {
      mcpServers,
      hooks: { SessionStart: group(), AfterTool: group("write_file|replace|run_shell_command|grep_search") },
    },
  });
  assert.match((await box.sextant("doctor")).stdout, /Claude Code lack .*PowerShell.*Stop[\s\S]*Codex lack .*env_vars/);
  for (const each of [fresh, box]) await each.sextant("init", ...ALL);
  const unspaced = (each) => Object.entries(contents(each)).map(([name, text]) => `${name} ${text.replace(/\s/g, "")}`);
  assert.deepEqual(unspaced(box).sort(), unspaced(fresh).sort());
  const timeoutOf = (file, event) => JSON.parse(box.read(file)).hooks[event][0].hooks[0].timeout;
  assert.equal(timeoutOf(".codex/hooks.json", "SubagentStop"), 600);
  assert.equal(timeoutOf(".gemini/settings.json", "AfterAgent"), 600_000);

  const fmt = { type: "command", command: "fmt" };
  const Stop = [{ hooks: [{ ...own, timeout: 30, statusMessage: "mine" }] }];
  const hooks = { SessionStart: group("startup"), PostToolUseFailure: group("Bash|Mine", fmt), Stop };
  const other = "[mcp_servers.other]\ncommand = 'other'\n";
  for (const [table, kept] of [
    [server.replace('"GOPATH"', '"MINE"'), /"MINE"/],
    [server.replace('"GOPATH",', '"MINE", # why\n'), /"MINE", # why/],
    ['[mcp_servers.sextant]\ncommand = "/opt/sextant" # why\n', /"\/opt\/sextant" # why/],
  ]) {
    box.write({ ".claude/settings.json": { hooks }, ".codex/config.toml": table + other });
    assert.equal((await box.sextant("init", ...ALL)).code, 0);
    for (const part of [kept, /"GOPATH"/, /"NODE_OPTIONS"/, /"MYPYPATH"/, /"XDG_STATE_HOME"/, /'other'/])
      assert.match(box.read(".codex/config.toml"), part);
    const now = JSON.parse(box.read(".claude/settings.json")).hooks;
    assert.deepEqual(now.SessionStart, group());
    assert.deepEqual(now.Stop, [{ hooks: [{ ...own, timeout: 600, statusMessage: "mine" }] }]);
    const fmtAlone = { matcher: "Bash|Mine", hooks: [fmt] };
    assert.deepEqual(now.PostToolUseFailure, [fmtAlone, ...group("Bash|Mine|PowerShell|mcp__sextant__refactor")]);
    assert.doesNotMatch((await box.sextant("init", ...ALL)).stdout, /Changed|Created/);
    await box.sextant("init", ...ALL, "--remove");
    assert.deepEqual(JSON.parse(box.read(".claude/settings.json")), { hooks: { PostToolUseFailure: [fmtAlone] } });
    assert.equal(box.read(".codex/config.toml"), other);
  }
});

test("the server that Claude Code and Copilot share stays until both are removed", async (t) => {
  const box = sandbox(t);
  await box.sextant("init", "--host", "claude", "--host", "copilot");
  await box.sextant("init", "--host", "claude", "--remove");
  const { stdout } = await box.sextant("doctor");
  assert.match(stdout, /Copilot: [\s\S]*No problems found/);
  assert.doesNotMatch(stdout, /Claude/);
  await box.sextant("init", "--host", "copilot", "--remove");
  assert.deepEqual(contents(box), {});
});

test("one file that cannot be edited leaves all of them alone", async (t) => {
  for (const files of [{ ".codex/config.toml": "mcp_servers = {}" }, { ".gemini/settings.json": { hooks: [] } }]) {
    const box = sandbox(t);
    box.write(files);
    const before = contents(box);
    const { code, stderr } = await box.sextant("init", ...ALL);
    assert.deepEqual([code, contents(box)], [1, before]);
    assert.match(stderr, /must be .*Nothing was changed/);
  }
});

test("doctor checks each host that is set up", async (t) => {
  const box = sandbox(t);
  await box.sextant("init", "--host", "claude", "--host", "codex");
  const sound = await box.sextant("doctor");
  assert.match(sound.stdout, /Claude Code: [\s\S]*Codex: [\s\S]*No problems found/);
  assert.doesNotMatch(sound.stdout, /Gemini/);
  fs.rmSync(box.path(".codex/hooks.json"));
  assert.match((await box.sextant("doctor")).stdout, /HOST_INCOMPLETE: .*Codex lack hooks.*\n.*init --host codex/);
});

test("init never widens a permission, nor loses a server's flags", async (t) => {
  const mine = { permission: { lsp: "deny" }, lsp: { clangd: { command: ["clangd", "-j1"] } } };
  const proxied = ["sextant", "proxy", "--", "clangd", "-j1"];
  const beside = await initWith(t, { "opencode.json": mine, "opencode.jsonc": { theme: "dark" } });
  assert.deepEqual(beside.read("opencode.jsonc"), { theme: "dark" });
  assert.deepEqual([beside.read().permission.lsp, beside.read().lsp.clangd.command], ["deny", proxied]);
  const global = (await initWith(t, { "../home/.config/opencode/opencode.json": mine })).read();
  assert.deepEqual([global.permission, global.lsp.clangd.command], [{ deps_read: "allow" }, proxied]);
  const withSettings = async (settings) => (await initWith(t, { "opencode.json": settings })).read().permission;
  assert.deepEqual(await withSettings({ tools: { lsp: false } }), { deps_read: "allow" });
  assert.equal(await withSettings({ permission: "deny" }), "deny");
  assert.deepEqual(await withSettings({ permission: { "*": "deny" } }), { "*": "deny" });
});

test("init keeps a skill that the user edited", async (t) => {
  const box = sandbox(t);
  await box.sextant("init", "--symbol-finder");
  const skill = ".opencode/skills/go-to-definition/SKILL.md";
  const edited = `${box.read(skill)}\nOur own rule.\n`;
  box.write({ [skill]: edited });
  assert.match((await box.sextant("init", "--symbol-finder")).stdout, /SKILL\.md was edited, and is kept/);
  await box.sextant("init", "--remove");
  assert.equal(box.read(skill), edited);
});

test("init takes over the options of the ext-search plugin, and says so", async (t) => {
  const options = { root: "..", directories: ["shared"] };
  for (const more of [[], [[PLUGIN, {}]]]) {
    const plugin = [["./.opencode/plugins/ext-search", options], ...more];
    const { stdout, read } = await initWith(t, { "opencode.json": { plugin } });
    assert.match(stdout, /takes the place of ext-search, and keeps its options/);
    assert.deepEqual(read().plugin, [[PLUGIN, options]]);
  }
});

test("a shell expands {env:NAME} and {file:PATH} in the plugin's options", async (t) => {
  const box = sandbox(t);
  const directories = ["{env:SHARED}/a", "{file:place.txt}"];
  box.write({ "opencode.json": { plugin: [[PLUGIN, { directories }]] }, "place.txt": "../b\n" });
  box.write({ "../a/one.h": "", "../b/two.h": "" });
  const { json } = await box.sextant("glob", "*.h", "--json", { env: { SHARED: box.root } });
  assert.deepEqual(
    json.files.map((file) => path.relative(box.root, file)),
    ["a/one.h", "b/two.h"],
  );
});

test("doctor names a database that gives no external directory, and any broken tsconfig.json", async (t) => {
  const box = sandbox(t);
  box.write({ "a.c": "", "sextant.toml": '[search]\ncompile_commands_dir = "."\n', "web/tsconfig.json": "{ broken" });
  box.compilationDatabase();
  const { code, stdout } = await box.sextant("doctor");
  assert.equal(code, 1);
  assert.match(stdout, /NO_EXTERNAL_DIRECTORY[\s\S]*web\/tsconfig\.json:1: cannot parse/);
});

test("the symbol finder takes contextLines, and lsp takes the position that it gives", async (t) => {
  const box = sandbox(t);
  box.write({ "a.py": `first = 1\n${"pass\n".repeat(6)}last = first\n` });
  await init(box, { flags: ["--symbol-finder"] });
  await opencode(box, 1, async (model) => {
    const find = (contextLines) =>
      model.call("symbol-finder", { file: "a.py", symbol: "first", fragment: "= first", contextLines });
    assert.match(await find(7), /first = 1/);
    const found = await find(0);
    assert.doesNotMatch(found, /pass/);
    const [, line, character] = /LINE: (\d+)\s+COLUMN: (\d+)/.exec(found).map(Number);
    assert.match(
      await model.call("lsp", { operation: "goToDefinition", filePath: "a.py", line, character }),
      /first = 1/,
    );
  });
});

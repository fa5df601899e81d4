// External directories in the real OpenCode, opened in `team/app` with its settings in `team`.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { lines, monorepo, OPTIONS } from "./support/monorepo.mjs";
import { init, metadataOf, onFile, opencode, VERSIONS_BY_WEIGHT } from "./support/opencode.mjs";

const HEADING = "--- External dependencies ---";
const HINT = "(External dependencies may contain additional matches:";
const cwd = "team/app";

const external = (text) => text.split(HEADING)[1] ?? "";
const occurrences = (text, part) => text.split(part).length - 1;
const hint = (text) => text.trimEnd().split("\n").at(-1);

for (const version of VERSIONS_BY_WEIGHT) {
  for (const git of [true, false]) {
    test(`OpenCode ${version}, ${git ? "with" : "without"} git: grep, glob and deps_read cover the shared packages`, async (t) => {
      const box = await monorepo(t, { git });
      const [shared, library] = OPTIONS.directories.map((name) => box.path(name));
      box.write({
        "shared types/noisy.txt": lines("noise", 200),
        "библиотека/quiet.txt": lines("noise", 2),
        "team/app/busy.txt": lines("busy", 90) + lines("flood", 120),
        "shared types/busy.txt": lines("busy", 30) + lines("flood", 1),
        "shared types/long.txt": `${"w".repeat(1999)}😀${"w".repeat(500)}\n${lines("row", 2499)}`,
        "shared types/image.bin": Buffer.from([0, 1, 2]),
        "shared types/huge.log": lines("a line of a large log", 450_000),
      });
      fs.symlinkSync(box.path("other team/code.ts"), box.path("shared types/way-out.ts"));
      // With git, the base is the worktree without being named.
      const options = git ? { directories: OPTIONS.directories } : OPTIONS;
      await init(box, { cwd: "team", options, settings: { permission: { external_directory: "ask" } } });

      const script = async (model) => {
        const grep = (pattern, args) => model.call("grep", { pattern, ...args });
        const read = (file, args) => model.call("deps_read", { filePath: box.path(file), ...args });

        const both = await grep("UserRecord");
        assert.match(both, /^Found 2 matches\n/);
        assert.equal(
          external(both),
          `\nFound 2 matches\n${shared}/user.ts:\n  Line 1: export interface UserRecord {\n\n` +
            `${library}/модуль.ts:\n  Line 1: export function найти(user: UserRecord) {}`,
        );
        const files = await model.call("glob", { pattern: "мод*.ts" });
        assert.equal(files, `${HEADING}\n${library}/модуль.ts`);

        const [onlyShared, quoted, nothing, included, hidden, narrow, inside, top, covering] = await Promise.all([
          grep("onlyShared"),
          grep("No files found|onlyShared"),
          grep("nowhere at all"),
          grep("UserRecord", { include: "user.*" }),
          grep("hiddenName"),
          grep("UserRecord", { path: "deep" }),
          grep("UserRecord", { path: shared, include: "user.ts" }),
          grep("UserRecord", { path: ".." }),
          git ? grep("onlyShared", { path: box.project }) : "onlyShared",
        ]);
        assert.ok(onlyShared.startsWith(HEADING), onlyShared);
        assert.match(quoted, /\/\/ No files found[\s\S]*onlyShared/);
        assert.match(nothing, /^No (files|matches) found$/);
        assert.match(external(included), /^\nFound 1 matches\n.*user\.ts/);
        assert.match(hidden, /\.hidden\/secret\.ts/);
        assert.match(narrow, /util\.ts/);
        assert.match(inside, /interface UserRecord/);
        for (const text of [narrow, inside, covering]) assert.ok(!text.includes(HEADING), text);
        assert.match(top, /notes\.md[\s\S]*External dependencies[\s\S]*user\.ts/);
        assert.equal(occurrences(covering, "onlyShared"), 1);

        const [noise, busy, flood, long] = await Promise.all(
          ["noise", "busy", "flood", "www"].map((word) => grep(word)),
        );
        assert.equal(occurrences(noise, "  Line "), 50);
        assert.match(noise, /quiet\.txt:\n {2}Line 1: noise 1\n {2}Line 2: noise 2/);
        assert.ok(hint(noise).startsWith(`${HINT} ${shared} - `), hint(noise));
        assert.equal(occurrences(external(busy), "  Line "), 100 - 92, "what the built-in's lines leave");
        assert.ok(!flood.includes(HEADING) && hint(flood).startsWith(`${HINT} ${shared}, ${library} - `), hint(flood));
        assert.ok(long.endsWith(`Line 1: ${"w".repeat(1999)}😀...`));

        const reads = await Promise.all([
          read("shared types/user.ts", { offset: 2, limit: 1 }),
          read("shared types/long.txt"),
          read("shared types/user.ts", { offset: 9, limit: 2 }),
          read("shared types"),
          read("shared types/image.bin"),
          read("shared types/huge.log"),
          read("shared types/huge.log", { offset: 450_000 }),
          read("shared types-private/key.ts"),
          read("shared types/way-out.ts"),
          model.call("deps_read", { filePath: `${shared}/../other team/code.ts` }),
          model.call("read", onFile(version, `${library}/модуль.ts`)),
          model.call("read", onFile(version, box.path("team/notes.md"))),
        ]);
        const expected = [
          /^2: {3}name: string;\n\n\(Showing lines 2-2\. Use offset=3/,
          /^1: w+😀\.\.\.\n[\s\S]*\n2000: row 1999\n\n\(Showing lines 1-2000\. Use offset=2001 to continue\.\)$/,
          /lines 9-10 .* 4 lines/,
          /is a folder/,
          /binary file/,
          /too large/,
          /^450000: a line of a large log 450000/,
          /outside the external directories/,
          /outside the external directories/,
          /outside the external directories/,
          /найти/,
          /is shared/,
        ];
        for (const [index, text] of reads.entries()) assert.match(text, expected[index]);
      };
      const { calls } = await opencode(box, version, script, { cwd });
      assert.equal(metadataOf(calls[0]).matches, 4);
      assert.equal(metadataOf(calls[1]).count, 1);
    });
  }

  test(`OpenCode ${version}: other sources of directories, strict paths, and problems told once`, async (t) => {
    const box = await monorepo(t);
    box.write({
      "team/.ext-search.json": { user_dirs: ["~/mine"] },
      [path.join(box.home, "mine/own.ts")]: "marker mine\n",
      "sdk/src/a.c": "marker sdk\n",
      "sdk/src/a.test.c": "marker excluded\n",
      "sdk/src/dist/b.c": "marker dist\n",
      "later/b.c": "marker later\n",
    });
    const database = (file) => box.write({ "team/build/compile_commands.json": [{ directory: box.project, file }] });
    database("sdk/src/a.c");
    const options = {
      root: "../..",
      directories: ["shared types", "gone"],
      compile_commands_dir: "build",
      excludePatterns: ["*.test.*"],
      strict_path_restrictions: true,
      maxResult: 5,
    };
    await init(box, { cwd: "team", options, settings: { permission: { external_directory: "ask" } } });
    const problems = [/gone is not searched/, /`maxResult` is not a setting/, /taken from the opened one/];

    const script = async (model) => {
      const first = await model.call("grep", { pattern: "^marker" });
      assert.deepEqual(first.match(/marker \w+/g), ["marker mine", "marker sdk", "marker dist"]);
      for (const problem of problems) assert.equal(problem.test(first), version === 2, first);
      database("later/b.c");
      const second = await model.call("grep", { pattern: "^marker" });
      assert.deepEqual(second.match(/marker \w+/g), ["marker mine", "marker later"]);
      for (const problem of problems) assert.doesNotMatch(second, problem);

      const redirected = await model.call("grep", { pattern: "UserRecord", path: "../../other team", include: "*.md" });
      assert.match(redirected, /redirected to .*team\)[\s\S]*notes\.md/);
      assert.doesNotMatch(redirected, /theirs|main\.ts/);
      assert.match(await model.call("glob", { pattern: "*.md", path: box.project }), /redirected[\s\S]*notes\.md/);
      assert.doesNotMatch(await model.call("grep", { pattern: "User", path: box.path("shared types") }), /redirected/);
    };
    const { log } = await opencode(box, version, script, { cwd });
    const logged = (problem) => log.split("\n").filter((line) => problem.test(line)).length;
    if (version === 1) assert.deepEqual(problems.map(logged), [1, 1, 1]);
  });

  test(`OpenCode ${version}: only reading is approved, and the user's own rules stand`, async (t) => {
    const box = await monorepo(t);
    const file = box.path("shared types/user.ts");
    box.write({ [path.join(box.home, "diary.txt")]: "dear diary\n", "shared types/plan.secret": "hunter2\n" });
    fs.symlinkSync("plan.secret", box.path("shared types/harmless.txt"));
    const permission = { external_directory: { "*": "ask", "*библиотека*": "deny" }, read: { "*.secret": "deny" } };
    await init(box, { cwd: "team", options: OPTIONS, settings: { permission } });

    const denied = async (model) => {
      const texts = await Promise.all([
        model.call("read", onFile(version, box.path("библиотека/модуль.ts"))),
        model.call("lsp", { operation: "documentSymbol", filePath: box.path("библиотека/модуль.ts") }),
        model.call("deps_read", { filePath: box.path("shared types/plan.secret") }),
        model.call("deps_read", { filePath: box.path("shared types/harmless.txt") }),
      ]);
      for (const text of texts) assert.match(text, /rule which prevents|Permission denied/i);
    };
    await opencode(box, version, denied, { cwd });

    // `opencode run` answers a prompt by rejecting it, so each of these takes a run.
    const prompts = [
      ["external_directory", "write", onFile(version, file, { content: "overwritten" })],
      ["external_directory", version === 1 ? "bash" : "shell", { command: "rm user.ts", workdir: path.dirname(file) }],
      ["external_directory", "read", onFile(version, box.path("shared types-private/key.ts"))],
      ["read", "deps_read", { filePath: box.path("shared types/.env") }],
      ...(version === 2 ? [["external_directory", "read", { path: "~/diary.txt" }]] : []),
    ];
    for (const [asked, tool, args] of prompts) {
      const { calls, log } = await opencode(box, version, (model) => model.call(tool, args), {
        cwd,
        mayBeStopped: true,
      });
      assert.equal(calls[0].state.status, "error", JSON.stringify(calls));
      assert.match(log, new RegExp(`permission requested: ${asked} `));
    }
    assert.match(box.read(file), /interface UserRecord/);
  });

  test(`OpenCode ${version}: a plugin declared globally has no config directory, and no strict paths`, async (t) => {
    const box = await monorepo(t);
    await init(box, { cwd: "other team" });
    const options = { root: "../..", directories: ["shared types"], strict_path_restrictions: true };
    const settings = { plugin: [[box.path("other team/.opencode/plugins/sextant"), options]], permission: "allow" };
    box.write({ [path.join(box.env.XDG_CONFIG_HOME, "opencode/opencode.json")]: settings });
    const script = async (model) => {
      assert.match(await model.call("grep", { pattern: "onlyShared" }), /user\.ts/);
      assert.match(
        await model.call("grep", { pattern: "theirs:", path: box.path("other team") }),
        /^Found 1.*\n.*code\.ts/,
      );
    };
    const { calls, log } = await opencode(box, version, script, { cwd });
    assert.match(version === 1 ? log : calls[0].text, /no config directory.*strict_path_restrictions is off/);
  });
}

test("OpenCode 2: external results follow literal, caseSensitive, hidden and limit", async (t) => {
  const box = await monorepo(t);
  await init(box, { cwd: "team", options: OPTIONS });
  const script = async (model) => {
    assert.match(await model.call("grep", { pattern: "найти(user", literal: true }), /модуль\.ts/);
    assert.match(await model.call("grep", { pattern: "ONLYSHARED", caseSensitive: false }), /user\.ts/);
    assert.equal(await model.call("grep", { pattern: "ONLYSHARED" }), "No matches found");
    assert.match(await model.call("glob", { pattern: "**/secret.ts", hidden: true }), /\.hidden\/secret\.ts/);
    assert.equal(await model.call("glob", { pattern: "**/secret.ts" }), "No files found");
    const limited = await model.call("grep", { pattern: "UserRecord", limit: 3 });
    assert.equal(occurrences(limited, "  Line "), 3);
    assert.ok(hint(limited).startsWith(HINT));
  };
  await opencode(box, 2, script, { cwd });
});

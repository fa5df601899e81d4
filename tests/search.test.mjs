// `sextant grep`, `glob` and `read`, from a shell.

import assert from "node:assert/strict";
import test from "node:test";
import { lines, monorepo, OPTIONS } from "./support/monorepo.mjs";
import { init } from "./support/opencode.mjs";

const SOURCES = {
  "the plugin's options": (box) => init(box, { cwd: "team", options: OPTIONS }),
  "sextant.toml": (box) =>
    box.write({ "team/sextant.toml": `[search]\nroot = ".."\ndirectories = ${JSON.stringify(OPTIONS.directories)}\n` }),
};

for (const [source, configure] of Object.entries(SOURCES)) {
  test(`they cover the external directories of ${source}, and only those`, async (t) => {
    const box = await monorepo(t);
    await configure(box);
    const sextant = (...args) => box.sextant(...args, { cwd: "team/app" });
    const [types, library] = [box.path("shared types/user.ts"), box.path("библиотека/модуль.ts")];
    assert.deepEqual((await sextant("grep", "UserRecord", "--json")).json, {
      matches: [
        { path: types, line: 1, text: "export interface UserRecord {" },
        { path: library, line: 1, text: "export function найти(user: UserRecord) {}" },
      ],
      more: [],
    });
    assert.equal((await sextant("grep", "User", "--include", "мод*")).stdout.split("\n")[1], `${library}:`);
    assert.deepEqual((await sextant("glob", "*.ts", "--json")).json, { files: [types, library], more: [] });
    assert.match((await sextant("read", types, "--offset", "2", "--limit", "1")).stdout, /^2: {3}name: string;\n/);
    const refused = await sextant("read", "main.ts");
    assert.deepEqual([refused.code, refused.stdout], [1, ""]);
    assert.match(refused.stderr, /outside the external directories/);
  });
}

test("--dir replaces the directories, and excludePatterns and the limit apply to it", async (t) => {
  const box = await monorepo(t);
  await init(box, { options: { directories: ["библиотека"] } });
  box.write({ "other team/many.txt": lines("UserRecord", 60) });
  const dirs = ["--dir", "shared types", "--dir", "other team"];
  const { matches, more } = (await box.sextant("grep", "UserRecord", ...dirs, "--limit", "3", "--json")).json;
  const expected = ["shared types/user.ts", "other team/code.ts", "other team/many.txt"];
  assert.deepEqual(
    matches.map(({ path }) => path),
    expected.map((name) => box.path(name)),
  );
  assert.deepEqual(more, [box.path("other team")]);
  assert.match((await box.sextant("read", "other team/code.ts", ...dirs)).stdout, /^1: const theirs/);
});

test("nothing found and each failure exit with 1, and a failure says why", async (t) => {
  const box = await monorepo(t);
  const cases = [
    [["grep", "nowhere", "--dir", "team"], /No matches found/],
    [["grep", "(", "--dir", "team"], /unclosed group/],
    [["glob", "*.ts", "--dir", "gone"], /gone: it does not exist/],
    [["grep", "x"], /no external directories/i],
    [["read", "team/notes.md", "--dir", "team", "--offset", "5"], /it has 1 line/],
  ];
  for (const [args, reason] of cases) {
    const { code, stdout, stderr } = await box.sextant(...args);
    assert.equal(code, 1, args.join(" "));
    assert.match(stdout + stderr, reason);
  }
});

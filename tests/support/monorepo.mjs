// A monorepo in which one team's project, `team/app`, has shared packages beside the team's folder.

import assert from "node:assert/strict";
import { sandbox } from "./sandbox.mjs";

export const OPTIONS = { root: "..", directories: ["shared types", "библиотека"] };

export async function monorepo(t, { git = false } = {}) {
  const box = sandbox(t, { project: "мой mono repo" });
  box.write({
    "team/app/main.ts": "const user: UserRecord = load();\n// No files found\n",
    "team/app/deep/util.ts": "export const helper: UserRecord[] = [];\n",
    "team/notes.md": "UserRecord is shared.\n",
    "shared types/user.ts": "export interface UserRecord {\n  name: string;\n}\nexport const onlyShared = 1;\n",
    "shared types/.hidden/secret.ts": "export const hiddenName = 1;\n",
    "shared types/.env": "TOKEN=hunter2\n",
    "shared types/dist/user.ts": "export interface UserRecord {}\n",
    "shared types/node_modules/dep/index.ts": "export interface UserRecord {}\n",
    "shared types-private/key.ts": "const privateKey: UserRecord = 1;\n",
    "библиотека/модуль.ts": "export function найти(user: UserRecord) {}\n",
    "other team/code.ts": "const theirs: UserRecord = 1;\n",
  });
  if (git) assert.equal((await box.run("git", ["init", "--quiet"])).code, 0);
  return box;
}

/** `count` numbered lines that hold `word`. */
export function lines(word, count) {
  return Array.from({ length: count }, (_, index) => `${word} ${index + 1}\n`).join("");
}

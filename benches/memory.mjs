// Four clients with the same files of googletest open: each with its own clangd, and all through Sextant.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { Client, uriOf } from "../tests/support/lsp.mjs";
import { googletest } from "./corpus.mjs";
import { direct, indexed, inSandbox, megabytes, table } from "./measure.mjs";

const CLIENTS = 4;
const FILES = [
  "googletest/samples/sample1_unittest.cc",
  "googletest/src/gtest_main.cc",
  "googlemock/src/gmock_main.cc",
];
const COMMAND = ["clangd", "--background-index"];

/** The proportional set size of all processes, in which shared libraries count once. */
const measure = (root, start) =>
  inSandbox(async (box) => {
    const clients = [];
    while (clients.length < CLIENTS) clients.push(await start(box));
    for (const file of FILES.map((name) => path.join(root, name))) {
      for (const client of clients) {
        client.edit(file, fs.readFileSync(file, "utf8"), "cpp");
        await client.hears(({ params }) => params?.diagnostics && params.uri === uriOf(file));
      }
    }
    await Promise.all(clients.map(indexed));
    // clangd gives freed memory back at a notification, once a minute. Without the wait, only slow starts would be trimmed.
    await pause(61_000);
    for (const client of clients) {
      client.notify("workspace/didChangeWatchedFiles", { changes: [] });
      assert.ok((await client.request("workspace/symbol", { query: "ParseInt32" })).length > 0);
    }
    return box.processes().reduce((sum, { pid }) => sum + megabytes(pid, "Pss", "smaps_rollup"), 0);
  });

export default async function run() {
  const root = googletest();
  // The index is built once, on disk, so that neither side pays for it.
  await inSandbox(async (box) => {
    const ask = () =>
      box.sextant("query", "workspaceSymbol", "-s", "ParseInt32", "--timeout", "150", "--json", { cwd: root });
    while ((await ask()).json.notes.some(({ code }) => code === "SERVER_BUSY"));
  });
  const options = { cwd: root, capabilities: { window: { workDoneProgress: true } }, params: { rootUri: uriOf(root) } };
  const own = await measure(root, (box) => direct(box, COMMAND, root));
  const shared = await measure(root, (box) => Client.start(box, ["--", ...COMMAND], options));
  const ratio = shared / own;
  table([
    {
      "Four servers": `${own.toFixed()} MB`,
      "Sextant, one server": `${shared.toFixed()} MB`,
      Ratio: `${(100 * ratio).toFixed()}%`,
    },
  ]);
  assert.ok(ratio < 0.4, "sharing takes 40% or more of the memory");
}

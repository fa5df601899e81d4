// What `sextant hook` costs an agent after a tool that changed nothing, from its start to its exit.

import assert from "node:assert/strict";
import path from "node:path";
import { linux, rxjs } from "./corpus.mjs";
import { inSandbox, median, table, timed } from "./measure.mjs";

const TARGET_MS = 30;

export default async function run() {
  const rows = [];
  for (const [name, folder] of Object.entries({ rxjs: rxjs(), Linux: linux() })) {
    const time = await inSandbox(async (box) => {
      // No server is started, so that none indexes the shared tree meanwhile.
      box.write({ [path.join(box.home, ".config/sextant/config.toml")]: "presets = []\n[hook]\nbudget = 60\n" });
      const send = (event) =>
        timed(() => box.sextant("hook", { input: JSON.stringify({ session_id: "a", cwd: folder, ...event }) }));
      await send({ hook_event_name: "SessionStart" });
      const times = [];
      for (let round = 0; round < 50; round++) {
        const event = { hook_event_name: "PostToolUse", tool_name: "Bash", tool_input: { command: "ls" } };
        const [took, { stdout }] = await send(event);
        assert.equal(stdout, "");
        times.push(took);
      }
      return median(times);
    });
    rows.push({ Project: name, "Median, ms": time.toFixed(1) });
  }
  table(rows);
  assert.ok(
    rows.every((row) => row["Median, ms"] < TARGET_MS),
    `a hook took over ${TARGET_MS} ms`,
  );
}

// OpenCode's terminal interface, on a pseudo-terminal of a private tmux server.

import assert from "node:assert/strict";
import path from "node:path";
import { ScriptedModel } from "./model.mjs";
import { environment, program } from "./opencode.mjs";
import { until } from "./sandbox.mjs";

/** Opens the interface for as long as `use({ sees, press })` runs. With a `script`, it also sends a prompt. */
export async function inTerminal(box, version, { script, cwd }, use) {
  const model = new ScriptedModel(script);
  const env = await environment(box, version, model, { cwd });
  const tmux = (...args) =>
    box.run("tmux", ["-u", "-S", path.join(box.root, "tmux"), "-f", "/dev/null", ...args], { cwd, env });
  let screen = "";
  const sees = (pattern) =>
    until(
      () => `${pattern} on this screen:\n${screen}`,
      async () => {
        screen = (await tmux("capture-pane", "-p")).stdout;
        return pattern.test(screen);
      },
    );
  try {
    const args = [
      ...(version === 2 ? ["--standalone"] : []),
      ...(script ? ["--prompt", "go"] : []),
      box.path(cwd ?? "."),
    ];
    const started = await tmux("new-session", "-d", "-x", "200", "-y", "50", program(version), ...args);
    assert.equal(started.code, 0, started.stderr);
    await use({ sees, press: (key) => tmux("send-keys", key) });
  } finally {
    await tmux("kill-server");
    model.close();
  }
}

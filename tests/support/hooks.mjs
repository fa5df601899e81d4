// Sending `sextant hook` the events of a conversation, as Claude Code does.

import assert from "node:assert/strict";

/** The events of one agent. `names` has its `session_id`, and a subagent's `agent_id`. */
export function agent(box, names = {}) {
  async function send(event) {
    const input = JSON.stringify({ session_id: "one", cwd: box.project, ...names, ...event });
    const run = await box.sextant("hook", { input });
    assert.equal(run.code, 0);
    return run.stdout ? run.json : {};
  }
  async function context(event) {
    const { hookSpecificOutput: output } = await send(event);
    if (output) assert.equal(output.hookEventName, event.hook_event_name);
    return output?.additionalContext ?? "";
  }
  const tool = (tool_name, tool_input, tool_response, more) =>
    context({ hook_event_name: "PostToolUse", tool_name, tool_input, tool_response, ...more });
  return {
    async begin(source = "startup") {
      await box.sextant("trust");
      return context({ hook_event_name: "SessionStart", source });
    },
    shell: (command = "true", stdout = "", more = {}) => tool("Bash", { command }, { stdout }, more),
    write(file, text) {
      box.write({ [file]: text });
      return tool("Write", { file_path: box.path(file) }, {});
    },
    stop: () => send({ hook_event_name: names.agent_id ? "SubagentStop" : "Stop" }),
  };
}

/** The `file:line` of each error in a message. */
export const placesIn = (message = "") => [...message.matchAll(/^ {2}(\S+:\d+):\d+ /gm)].map((it) => it[1]).join(" ");

// The hosts that cannot run here, given events as their documentation has them.

import assert from "node:assert/strict";
import test from "node:test";
import { breakable, committed, edit, patientHooks } from "./support/breakable.mjs";
import { sandbox } from "./support/sandbox.mjs";

test("Cursor and VS Code get answers in their own forms, once for an event that comes twice", async (t) => {
  const box = sandbox(t);
  await committed(box, breakable.pyright);
  patientHooks(box);
  await box.sextant("trust");
  const twice = async (event) => {
    const runs = await Promise.all([1, 2].map(() => box.sextant("hook", { input: JSON.stringify(event), cwd: ".." })));
    const answers = runs.filter(({ stdout }) => stdout).map(({ json }) => json);
    assert.ok(answers.length < 2, JSON.stringify(answers));
    return answers[0];
  };
  const cursor = (hook_event_name, more) =>
    twice({ hook_event_name, conversation_id: "c", cursor_version: "3", workspace_roots: [box.project], ...more });
  const cursorStop = (generation_id, loop_count, status = "completed") =>
    cursor("stop", { generation_id, loop_count, status });
  let moment = 0;
  const code = (hook_event_name, more) =>
    twice({ hook_event_name, session_id: "v", cwd: box.project, timestamp: new Date(moment++).toISOString(), ...more });

  assert.equal(await cursor("sessionStart"), undefined);
  box.write({ "Main.java": "class Main {}" });
  assert.match((await cursorStop("first", 0)).followup_message, /could not check.*jdtls.*\nThis is for the user/);
  assert.equal(await cursorStop("first", 1), undefined);
  const undo = edit(box, breakable.pyright.edits.type[0]);
  const written = { tool_name: "Write", tool_input: { file_path: box.path("shape.py") }, tool_use_id: "1" };
  assert.equal(await cursor("postToolUseFailure", { ...written, tool_use_id: "0" }), undefined);
  assert.match((await cursor("postToolUse", { ...written, tool_output: "{}" })).additional_context, /use\.py:3/);
  assert.equal(await cursorStop("second", 0, "aborted"), undefined);
  assert.match((await cursorStop("third", 0)).followup_message, /still has 1 new error.*\n {2}use\.py:3/);
  assert.equal(await cursorStop("third", 1), undefined);
  undo();

  assert.equal(await code("SessionStart", { source: "new" }), undefined);
  edit(box, breakable.pyright.edits.type[0]);
  const replaced = { tool_name: "replace_string_in_file", tool_input: { filePath: box.path("shape.py") } };
  const told = await code("PostToolUse", { ...replaced, tool_use_id: "2", tool_response: "" });
  assert.match(told.hookSpecificOutput.additionalContext, /use\.py:3/);
  const { hookEventName, decision, reason } = (await code("Stop")).hookSpecificOutput;
  assert.deepEqual([hookEventName, decision], ["Stop", "block"]);
  assert.match(reason, /use\.py:3/);
  assert.match((await code("Stop")).systemMessage, /has stopped with 1 new error/);
});

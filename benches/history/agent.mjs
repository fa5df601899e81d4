// Acts in a sandbox as Claude Code would, sends its events to `sextant hook`, and reads the replies.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { git } from "../../tests/support/breakable.mjs";
import { timed } from "../measure.mjs";
import { put } from "./changes.mjs";

const ERROR = /^ {2}(\S.*?):(\d+):\d+ /gm;

export class Agent {
  constructor(box, project, session) {
    Object.assign(this, { box, project, session });
  }

  start() {
    return this.#send({ hook_event_name: "SessionStart", source: "startup" });
  }

  stop() {
    return this.#send({ hook_event_name: "Stop", stop_hook_active: false });
  }

  /** Makes `file` as it is in `state`, with `ending` added. */
  edit(file, state, ending = "") {
    const place = this.box.path(file);
    const text = () => (fs.existsSync(place) ? this.box.read(file) : undefined);
    const before = text();
    put(this.project, this.box.project, file, state);
    if (ending) fs.appendFileSync(place, ending);
    const after = text();
    if (after === undefined) return this.#shell(`rm ${file}`);
    if (before === undefined) return this.#tool("Write", { file_path: place, content: after }, { type: "create" });
    return this.#tool("Edit", { file_path: place, old_string: before, new_string: after }, { originalFile: before });
  }

  async git(command) {
    return this.#shell(`git ${command}`, await git(this.box, ...command.split(" ")));
  }

  idle() {
    return this.#shell("true");
  }

  #shell(command, stdout = "") {
    return this.#tool("Bash", { command }, { stdout, stderr: "" });
  }

  #tool(tool_name, tool_input, tool_response) {
    return this.#send({ hook_event_name: "PostToolUse", tool_name, tool_input, tool_response });
  }

  /** Gives the `wait`, the `errors` told, the `others` among the messages, and whether a stop `isBlocked`. */
  async #send(event) {
    const input = JSON.stringify({ session_id: this.session, cwd: this.box.project, ...event });
    const [wait, run] = await timed(() => this.box.sextant("hook", { input }));
    assert.equal(run.code, 0, run.stderr);
    const reply = run.stdout.trim() ? run.json : {};
    const texts = [reply.hookSpecificOutput?.additionalContext, reply.reason, reply.systemMessage];
    const messages = texts.filter(Boolean).flatMap((text) => text.split(/\n(?=Sextant\b)/));
    return {
      wait,
      errors: messages.flatMap((message) => this.#errorsIn(message)),
      others: messages.filter((message) => this.#errorsIn(message).length === 0),
      isBlocked: reply.decision === "block",
    };
  }

  #errorsIn(message) {
    const found = message.startsWith("Sextant:") ? [...message.matchAll(ERROR)] : [];
    const relative = (file) => path.relative(this.box.project, this.box.path(file));
    return found.map(([, file, line]) => ({ file: relative(file), line: Number(line) }));
  }
}

// A scripted model behind an OpenAI-compatible endpoint on loopback.

import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";

const textOf = (content) => (typeof content === "string" ? content : content.map((part) => part.text).join("\n"));

/**
 * Plays `script(model)`, an async function that makes tool calls with `await model.call(tool, args)` and gets the
 * text that a real model would be shown. Calls made without awaiting in between share one turn.
 */
export class ScriptedModel {
  /** The tools offered in the last request, by name. */
  tools = {};
  /** Every call so far, by id: `{ tool, args, text }`. */
  calls = new Map();
  /** Set when the script has returned or thrown. */
  outcome;

  #script;
  #server = http.createServer((request, response) => this.#serve(request, response));
  #queued = [];
  #waiting = new Map();
  #wake = () => {};
  #hear;

  constructor(script) {
    this.#script = script;
  }

  /** Starts listening, and returns the OpenCode settings that choose this model. Its `id` decides the editing tools. */
  async listen(id = "script") {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    const options = { apiKey: "unused", baseURL: `http://127.0.0.1:${this.#server.address().port}/v1` };
    const models = { [id]: { tool_call: true, limit: { context: 10_000_000, output: 8000 } } };
    return {
      model: `test/${id}`,
      small_model: `test/${id}`,
      enabled_providers: ["test"],
      provider: { test: { npm: "@ai-sdk/openai-compatible", options, models } },
    };
  }

  close() {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  call(tool, args) {
    const id = `call_${this.calls.size}`;
    this.calls.set(id, { tool, args });
    this.#queued.push({ id, type: "function", function: { name: tool, arguments: JSON.stringify(args) } });
    this.#wake();
    return new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  /** Resolves to all that is new in the next request, which may be the first of a subagent. */
  next() {
    return new Promise((resolve) => {
      this.#hear = resolve;
    });
  }

  /** Ends the turn without a call. It resolves only if the model is asked again, to what it was told. */
  stop() {
    this.#wake();
    return this.next();
  }

  async #serve(request, response) {
    const body = await json(request).catch(() => ({}));
    // A request without tools asks for a title or a summary.
    const calls = body.tools?.length ? await this.#nextTurn(body) : [];
    const delta = calls.length ? { tool_calls: calls.map((call, index) => ({ index, ...call })) } : { content: "done" };
    const choices = [
      { index: 0, delta: { role: "assistant", ...delta } },
      { index: 0, delta: {}, finish_reason: calls.length ? "tool_calls" : "stop" },
    ];
    const events = choices.map((choice) => JSON.stringify({ id: "reply", model: "script", choices: [choice] }));
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end([...events, "[DONE]"].map((event) => `data: ${event}\n\n`).join(""));
  }

  async #nextTurn({ tools, messages }) {
    if (this.outcome) return [];
    this.tools = Object.fromEntries(tools.map((tool) => [tool.function.name, tool.function]));
    const woken = new Promise((resolve) => {
      this.#wake = resolve;
    });
    for (const { tool_call_id: id, content } of messages.filter((message) => this.#waiting.has(message.tool_call_id))) {
      const text = textOf(content);
      this.calls.get(id).text = text;
      this.#waiting.get(id)(text);
      this.#waiting.delete(id);
    }
    const news = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
    this.#hear?.(news.map(({ content }) => textOf(content)).join("\n"));
    this.#start();
    await woken;
    return this.#queued.splice(0);
  }

  #start() {
    const script = this.#script;
    this.#script = undefined;
    const end = (outcome) => {
      this.outcome = outcome;
      this.#wake();
    };
    script?.(this).then(
      () => end({}),
      (error) => end({ error }),
    );
  }
}

// LSP over a pair of streams: a client for the tests, and the framing that the scripted server shares.

import { EventEmitter, once } from "node:events";
import { fileURLToPath, pathToFileURL } from "node:url";

export const uriOf = (file) => pathToFileURL(file).href;

/** The words after `sextant proxy` that run the scripted server. */
export const peer = (...habits) => [
  "--",
  process.execPath,
  fileURLToPath(new URL("peer.mjs", import.meta.url)),
  ...habits,
];

export function frame(message) {
  const body = typeof message === "string" ? message : JSON.stringify({ jsonrpc: "2.0", ...message });
  return `Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
}

/** Calls `take` with the text of each message body. Anything else on the stream is an error. */
export function readFrames(stream, take) {
  let chunks = [];
  let size = 0;
  let needed = 0;
  stream.on("data", (chunk) => {
    chunks.push(chunk);
    size += chunk.length;
    while (size >= needed && size > 0) {
      const buffer = chunks.length === 1 ? chunks[0] : Buffer.concat(chunks);
      chunks = [buffer];
      const end = buffer.indexOf("\r\n\r\n");
      if (end < 0) return;
      const header = /^Content-Length: (\d+)/.exec(buffer.toString("latin1", 0, end));
      if (!header) throw new Error(`not a frame: ${buffer.toString("utf8", 0, 200)}`);
      needed = end + 4 + Number(header[1]);
      if (size < needed) return;
      const body = buffer.toString("utf8", end + 4, needed);
      chunks = [buffer.subarray(needed)];
      size -= needed;
      needed = 0;
      take(body);
    }
  });
}

/** OpenCode's client is known by this capability. */
export const AGENT = { textDocument: { synchronization: { didOpen: true }, diagnostic: {} } };

export class Client extends EventEmitter {
  /** Every message received, with its `text`. */
  heard = [];
  stderr = "";
  /** Answers to the server's requests, by method. Others get `null`. */
  answers = {};
  #waiting = new Map();
  #versions = new Map();
  #lastId = 0;

  constructor(child) {
    super();
    this.child = child;
    this.ended = once(child, "close");
    child.stderr.setEncoding("utf8").on("data", (text) => {
      this.stderr += text;
    });
    readFrames(child.stdout, (text) => this.#take({ ...JSON.parse(text), text }));
    child.on("close", () => {
      for (const resolve of this.#waiting.values()) resolve(this.#unanswered());
      this.emit("news");
    });
  }

  /** Starts `sextant proxy WORDS` in a sandbox and initializes it. */
  static async start(box, words, { capabilities = {}, params = {}, ...options } = {}) {
    const client = new Client(box.spawn("sextant", ["proxy", ...words], options));
    client.greeting = await client.call("initialize", { rootUri: uriOf(box.project), capabilities, ...params });
    client.notify("initialized", {});
    return client;
  }

  #take(message) {
    this.heard.push(message);
    if (message.method === undefined) {
      this.#waiting.get(message.id)?.(message);
      this.#waiting.delete(message.id);
    } else if (message.id !== undefined) this.send({ id: message.id, result: this.answers[message.method] ?? null });
    this.emit("news");
  }

  send(message) {
    this.child.stdin.write(frame(message));
  }

  notify(method, params) {
    this.send({ method, params });
  }

  /** The whole response. */
  call(method, params, id = ++this.#lastId) {
    this.send({ id, method, params });
    if (this.child.stdout.closed) return Promise.resolve(this.#unanswered());
    return new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  #unanswered() {
    return { error: { message: `the proxy ended first: ${this.stderr}` } };
  }

  async request(method, params) {
    const { result, error } = await this.call(method, params);
    if (error) throw new Error(`${method}: ${JSON.stringify(error)}`);
    return result;
  }

  /** The first message, past or future, that `wanted` accepts. */
  async hears(wanted) {
    for (;;) {
      const found = this.heard.find(wanted);
      if (found) return found;
      if (this.child.stdout.closed) throw new Error(`the proxy ended first: ${this.stderr}`);
      await once(this, "news", { signal: AbortSignal.timeout(120_000) });
    }
  }

  /** Opens a file, or replaces its text, and returns the version. */
  edit(file, text, languageId = "plaintext") {
    const uri = uriOf(file);
    const version = (this.#versions.get(uri) ?? 0) + 1;
    this.#versions.set(uri, version);
    if (version === 1) this.notify("textDocument/didOpen", { textDocument: { uri, languageId, version, text } });
    else this.notify("textDocument/didChange", { textDocument: { uri, version }, contentChanges: [{ text }] });
    return version;
  }

  /** The whole response to a hover at the start of a file. */
  hover(file) {
    return this.call("textDocument/hover", { textDocument: { uri: uriOf(file) }, position: { line: 0, character: 0 } });
  }

  /** Leaves as LSP says, and returns the exit status. */
  async leave() {
    await this.request("shutdown");
    this.notify("exit");
    return (await this.ended)[0];
  }
}

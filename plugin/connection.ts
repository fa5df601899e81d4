// One `sextant serve` process, and JSON-RPC over its standard streams.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

export interface RequestOptions {
  signal?: AbortSignal;
  progress?: (message: string) => void;
}

interface Pending extends RequestOptions {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

interface Message {
  id?: number;
  method?: string;
  params?: { token?: number; message?: string };
  result?: unknown;
  error?: { message: string };
}

/** The process is gone or never started, as opposed to refusing one request. */
export class Unavailable extends Error {}

/** On Windows npm puts only a `.cmd` file on PATH, which cannot be started without a shell. */
function behindShim(program: string): string {
  if (process.platform !== "win32" || program !== "sextant") return program;
  const places = ["sextant.exe", "node_modules/sextant-lsp/bin/sextant.exe", "../sextant-lsp/bin/sextant.exe"];
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.flatMap((folder) => places.map((place) => join(folder, place))).find(existsSync) ?? program;
}

export class Connection {
  /** Why the process ended, once it has. */
  failure?: Unavailable;

  readonly #child: ChildProcessWithoutNullStreams;
  readonly #pending = new Map<number, Pending>();
  #lastId = 0;
  #received = Buffer.alloc(0);
  #stderr = "";

  constructor(program: string) {
    this.#child = spawn(behindShim(program), ["serve"], { windowsHide: true });
    // A write to a dead process fails; "close" reports the death itself.
    this.#child.stdin.on("error", () => {});
    this.#child.stdout.on("data", (chunk: Buffer) => this.#receive(chunk));
    this.#child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.#stderr = (this.#stderr + text).slice(-400);
    });
    this.#child.on("error", (error: NodeJS.ErrnoException) => {
      const reason = error.code === "ENOENT" ? "it was not found" : error.message;
      this.#fail(`Cannot run \`${program}\`: ${reason}. Install Sextant and put it on PATH, or set SEXTANT_BIN.`);
    });
    this.#child.on("close", (code, signal) => {
      const how = [signal ?? `exit status ${code}`, this.#stderr.replace(/\s+/g, " ").trim()].filter(Boolean);
      this.#fail(`Sextant ended (${how.join(": ")}). The next call starts it again; \`sextant doctor\` may say why.`);
    });
  }

  request<Result>(method: string, params: object, options: RequestOptions = {}): Promise<Result> {
    const id = ++this.#lastId;
    const { signal } = options;
    const cancel = () => {
      this.#send({ method: "$/cancelRequest", params: { id } });
      const isLate = signal?.reason?.name === "TimeoutError";
      this.#pending.get(id)?.reject(new Error(isLate ? "Sextant did not answer in time." : "The call was cancelled."));
    };
    return new Promise<Result>((resolve, reject) => {
      if (this.failure) throw this.failure;
      this.#pending.set(id, { ...options, resolve, reject });
      this.#send({ id, method, params: options.progress ? { ...params, token: id } : params });
      if (signal?.aborted) cancel();
      signal?.addEventListener("abort", cancel);
    }).finally(() => {
      this.#pending.delete(id);
      signal?.removeEventListener("abort", cancel);
    });
  }

  /** The process ends when its input does, which also covers an OpenCode that is killed. */
  close(): void {
    this.#child.stdin.end();
  }

  /** Gives up on a process that is of no use. */
  abandon(reason: string): void {
    this.#fail(reason);
    this.#child.kill("SIGKILL");
  }

  #send(message: object): void {
    // Half of a surrogate pair, left where a line was cut, is not valid in the JSON that Rust reads.
    const whole = (_: string, value: unknown) => (typeof value === "string" ? value.toWellFormed() : value);
    const body = JSON.stringify({ jsonrpc: "2.0", ...message }, whole);
    this.#child.stdin.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
  }

  #receive(chunk: Buffer): void {
    this.#received = Buffer.concat([this.#received, chunk]);
    for (;;) {
      const start = this.#received.indexOf("\r\n\r\n") + 4;
      if (start < 4) return;
      const end = start + Number(/content-length: *(\d+)/i.exec(this.#received.toString("latin1", 0, start))?.[1]);
      if (end > this.#received.length) return;
      try {
        this.#dispatch(JSON.parse(this.#received.toString("utf8", start, end)));
      } catch {
        this.abandon("The program does not answer as `sextant serve` does. Check PATH and SEXTANT_BIN.");
        return;
      }
      this.#received = this.#received.subarray(end);
    }
  }

  #dispatch({ id, method, params, result, error }: Message): void {
    const pending = this.#pending.get((method ? params?.token : id) ?? 0);
    if (method === "sextant/progress") pending?.progress?.(params?.message ?? "");
    else if (error) pending?.reject(new Error(error.message));
    else if (!method) pending?.resolve(result);
  }

  #fail(message: string): void {
    this.failure ??= new Unavailable(message);
    for (const pending of this.#pending.values()) pending.reject(this.failure);
  }
}

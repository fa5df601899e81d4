// What both versions of OpenCode need from Sextant. Every rule lives in the binary; this only carries calls to it.

import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { Connection, type RequestOptions, Unavailable } from "./connection.ts";

export type Args = Record<string, unknown>;

/** What OpenCode knows and the binary does not. */
export interface Host {
  version: 1 | 2;
  directory: string;
  declaration: { file?: string; options?: Args };
  /** The `lsp` settings in force, where OpenCode tells them. */
  servers?: unknown;
}

export interface Problem {
  code: string;
  message: string;
  mend: string;
  isError: boolean;
}

/** A permission that OpenCode must grant before one of Sextant's tools runs. */
export interface Ask {
  permission: string;
  path?: string;
  /** For `edit`: every real path of a change, and its diff. */
  paths?: string[];
  diff?: string;
}

/** The text and the metadata of a tool's result. */
export interface Result {
  output: string;
  metadata?: Args;
  title?: string;
}

/** What to do about a stop. */
export interface Verdict {
  /** Any text sends the agent back. */
  forAgent?: string;
  forUser?: string;
}

/** A sub-session is an agent within the conversation of its top-level session. */
interface Place {
  conversation: string;
  agent: string;
}

type ParentOf = (session: string) => Promise<string | undefined>;

interface Ran extends Result {
  /** A change that is written by a second call, once these are granted. */
  confirm?: { asks: Ask[]; digest: string } | null;
}

interface Reply {
  directories: string[];
  problems: Problem[];
}

interface Prepared extends Reply {
  /** Arguments to replace. */
  changes: Args;
  /** What to tell the model about that. */
  notice?: string | null;
  /** The folders for which this call's `external_directory` prompt is approved. */
  readable: string[];
  asks: Ask[];
}

export interface Tool {
  name: string;
  description: string;
  parameters: { properties: Args };
}

export const PROGRAM = process.env.SEXTANT_BIN || "sextant";

/** A hook delays one of OpenCode's own tools, so it never waits for long. */
const BEFORE_MS = 15_000;
const AFTER_MS = 60_000;
/** More than the greatest `hook.gate_budget`. */
const STOP_MS = 600_000;

/** The tools after which there may be something to tell. */
const WATCHED = ["write", "edit", "multiedit", "patch", "apply_patch", "bash", "shell", "grep", "refactor"];

/** One file for each tool that `sextant init` installed. */
export function installedTools(): Tool[] {
  const folder = path.join(import.meta.dirname, "tools");
  const read = (file: string) => JSON.parse(readFileSync(path.join(folder, file), "utf8").trim());
  const files = readdirSync(folder).filter((file) => /^\w.*\.json$/.test(file));
  return files.sort().map((file) => ({ name: path.basename(file, ".json"), ...read(file) }));
}

export function isSearch(tool: string): boolean {
  return tool === "grep" || tool === "glob";
}

export function isWatched(tool: string): boolean {
  return WATCHED.includes(tool);
}

export function paragraphs(...parts: (string | null | undefined)[]): string {
  return parts.filter(Boolean).join("\n\n");
}

/** The `call` that its methods take is any string that tells one running tool call from all others. */
export class Sextant {
  readonly #host: Host;
  readonly #report: (problems: Problem[], call?: string) => void;
  readonly #calls = new Map<string, Prepared>();
  readonly #conversations = new Map<string, Promise<unknown>>();
  readonly #parentOf: ParentOf;
  readonly #places = new Map<string, Promise<Place>>();
  readonly #compacted = new Set<string>();
  #running?: { connection: Connection; ready: Promise<unknown> };
  /** The last that were heard of, to name when the binary cannot. */
  #directories: string[];

  /** `report` gets the current problems again with each reply. */
  constructor(host: Host, report: (problems: Problem[], call?: string) => void, parentOf: ParentOf) {
    this.#host = host;
    this.#parentOf = parentOf;
    this.#report = report;
    const { directories, compile_commands_dir: database } = host.declaration.options ?? {};
    this.#directories = [directories ?? [], database ? `those of ${database}/compile_commands.json` : []]
      .flat()
      .map(String);
  }

  /** Starts the binary and reports what is wrong with the set-up. */
  async start(): Promise<string[]> {
    await this.#request("sextant/setup", {}).catch(() => {});
    return this.#directories;
  }

  /** Before one of OpenCode's own tools: returns the arguments to replace. A failure changes nothing. */
  async before(call: string, tool: string, args: Args): Promise<Args> {
    if (!isSearch(tool) && tool !== "read") return {};
    return (await this.#prepare(call, tool, args).catch(() => undefined))?.changes ?? {};
  }

  /** Whether a call's `external_directory` prompt, for `patterns` such as `/folder/*`, needs no answer from the user. */
  approves(call: string, patterns: readonly string[]): boolean {
    const readable = this.#calls.get(call)?.readable.map((folder) => path.join(folder, "*")) ?? [];
    return patterns.length > 0 && patterns.every((pattern) => readable.includes(path.normalize(pattern)));
  }

  /** Runs one of Sextant's own tools. `ask` throws where OpenCode refuses. */
  async run(call: string, tool: string, args: Args, ask: (ask: Ask) => Promise<void>, options: RequestOptions) {
    for (const needed of (await this.#prepare(call, tool, args)).asks) await ask(needed);
    const run = (approved?: string) => this.#request<Ran>("sextant/run", { tool, args, approved }, call, options);
    const first = await run();
    for (const needed of first.confirm?.asks ?? []) await ask(needed);
    const { output, title, metadata } = first.confirm ? await run(first.confirm.digest) : first;
    return { output, title, metadata };
  }

  /** After OpenCode's grep or glob: its result with the external ones. It never throws. */
  async searched(call: string, tool: string, args: Args, builtin: Result): Promise<Result> {
    const params = { tool, args, output: builtin.output, metadata: builtin.metadata ?? {} };
    const options = { signal: AbortSignal.timeout(AFTER_MS) };
    const result = await this.#request<Result>("sextant/searched", params, call, options).catch((error): Result => {
      const missed = this.#directories.join(", ");
      const line = missed && `(External dependencies not searched: ${missed} - ${error.message})`;
      return { ...builtin, output: paragraphs(builtin.output, line) };
    });
    return { output: paragraphs(this.#calls.get(call)?.notice, result.output), metadata: result.metadata };
  }

  /** After files were changed: their errors, or nothing. It never throws. */
  async edited(call: string, files: string[]): Promise<string> {
    const options = { signal: AbortSignal.timeout(BEFORE_MS) };
    return this.#request<Result>("sextant/edited", { files }, call, options).then(
      (result) => result.output,
      (error) => `(Not checked for errors: ${error.message})`,
    );
  }

  /** Takes the baseline of a session's conversation and warms the servers, once. It never throws. */
  async begin(session: string): Promise<void> {
    const { conversation } = await this.#place(session);
    if (!this.#conversations.has(conversation)) {
      const options = { signal: AbortSignal.timeout(AFTER_MS) };
      const begun = this.#request("sextant/began", { conversation }, conversation, options).catch(() => {});
      this.#conversations.set(conversation, begun);
    }
    await this.#conversations.get(conversation);
  }

  /** After a tool whose result is `output`: what it broke, or which symbols a grep mixed. It never throws. */
  async ran(call: string, session: string, tool: string, args: Args, output: string): Promise<string> {
    if (!isWatched(tool)) return "";
    const params = { ...(await this.#place(session)), tool, args, output, compacted: this.#compacted.delete(session) };
    return this.#request<Result>("sextant/ran", params, call, { signal: AbortSignal.timeout(AFTER_MS) }).then(
      (result) => result.output,
      (error) => (tool !== "grep" && !output.includes(error.message) ? `(Not checked: ${error.message})` : ""),
    );
  }

  /** A session has been summarised, so it hears its errors again after its next tool. */
  compacted(session: string): void {
    this.#compacted.add(session);
  }

  /** Whether any session has used a tool that may change something. */
  get hasBegun(): boolean {
    return this.#conversations.size > 0;
  }

  /** When a session wants to stop: waits for the whole check. It never throws, and says nothing once `cancelled`. */
  async stopping(session: string, cancelled?: AbortSignal): Promise<Verdict> {
    const place = this.hasBegun ? await this.#place(session) : undefined;
    if (!place || !this.#conversations.has(place.conversation)) return {};
    const signal = AbortSignal.any([AbortSignal.timeout(STOP_MS), ...(cancelled ? [cancelled] : [])]);
    return this.#request<Verdict>("sextant/stopping", place, session, { signal }).catch((error) =>
      cancelled?.aborted ? {} : { forUser: `Sextant could not check the changes: ${error.message}` },
    );
  }

  forget(call: string): void {
    this.#calls.delete(call);
  }

  close(): void {
    this.#running?.connection.close();
  }

  #place(session: string): Promise<Place> {
    const find = async () => {
      const parent = await this.#parentOf(session).catch(() => undefined);
      return parent ? { ...(await this.#place(parent)), agent: session } : { conversation: session, agent: "" };
    };
    const place = this.#places.get(session) ?? find();
    this.#places.set(session, place);
    return place;
  }

  async #prepare(call: string, tool: string, args: Args): Promise<Prepared> {
    this.forget(call);
    const options = { signal: AbortSignal.timeout(BEFORE_MS) };
    const prepared = await this.#request<Prepared>("sextant/prepare", { tool, args }, call, options);
    this.#calls.set(call, prepared);
    return prepared;
  }

  async #request<T>(method: string, params: object, call?: string, options?: RequestOptions): Promise<T & Reply> {
    try {
      const reply = await (await this.#connection()).request<T & Reply>(method, params, options);
      this.#directories = reply.directories;
      this.#report(reply.problems, call);
      return reply;
    } catch (error) {
      // A call shows its own failure; at start-up only a report can.
      if (error instanceof Unavailable && !call) {
        this.#report([{ code: "SEXTANT_UNAVAILABLE", message: error.message, mend: "", isError: true }]);
      }
      throw error;
    }
  }

  async #connection(): Promise<Connection> {
    if (!this.#running || this.#running.connection.failure) {
      const connection = new Connection(PROGRAM);
      const params = { capabilities: {}, initializationOptions: this.#host };
      const ready = connection.request("initialize", params, { signal: AbortSignal.timeout(BEFORE_MS) });
      ready.catch((error) => connection.abandon(error.message));
      this.#running = { connection, ready };
    }
    const { connection, ready } = this.#running;
    await ready;
    return connection;
  }
}

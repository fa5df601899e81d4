// The gate in OpenCode 1. No hook there can hold a stop, so a session that has gone idle is prompted again.

import { isMainThread } from "node:worker_threads";
import type { Sextant } from "./sextant.ts";

interface Message {
  info: {
    role: string;
    agent?: string;
    providerID?: string;
    modelID?: string;
    variant?: string;
    finish?: string;
    summary?: unknown;
    error?: unknown;
  };
  parts: { type: string; text?: string }[];
}

type Request<Data> = (request: { path: { id: string }; query?: object; body?: object }) => Promise<{ data?: Data }>;

export interface Sessions {
  get: Request<{ parentID?: string }>;
  messages: Request<Message[]>;
  prompt: Request<Message>;
}

/** `opencode run`, which leaves once its session is idle. The terminal interface runs plugins in a worker. */
const IS_ONE_RUN = isMainThread && process.argv.includes("run");

// A session that goes on while OpenCode leaves gets a new instance of the plugin, so these belong to none.
const holds = new Map<string, Promise<string>>();
let isLeaving = false;

export class Gate {
  readonly #sessions: Sessions;
  readonly #sextant: Sextant;
  readonly #tell: (message: string) => void;
  #isClosed = false;
  readonly #checks = new Map<string, AbortController>();

  constructor(sessions: Sessions, sextant: Sextant, tell: (message: string) => void) {
    this.#sessions = sessions;
    this.#sextant = sextant;
    this.#tell = tell;
  }

  /** Sends an idle session back until it may stop, and returns what it has said since. It never throws. */
  hold(session: string): Promise<string> {
    const begin = () =>
      this.#sendBack(session)
        .catch(() => "")
        .finally(() => holds.delete(session));
    const hold = holds.get(session) ?? begin();
    holds.set(session, hold);
    return hold;
  }

  /** The session has a new message, so it is not stopping after all. */
  cancel(session: string): void {
    this.#checks.get(session)?.abort();
  }

  /** Whether `opencode run` has stopped listening, so that nobody would answer a permission prompt. */
  get isUnattended(): boolean {
    return isLeaving;
  }

  /** `opencode run` waits for this, which is the one way to hold it. A user who quits is not kept waiting. */
  async close(): Promise<void> {
    if (IS_ONE_RUN && !isLeaving) {
      isLeaving = true;
      for (const said of await Promise.all(holds.values())) if (said) console.error(said);
    }
    this.#isClosed = true;
    for (const check of this.#checks.values()) check.abort();
  }

  async #sendBack(id: string): Promise<string> {
    if (!this.#sextant.hasBegun) return "";
    let last = (await this.#sessions.messages({ path: { id }, query: { limit: 1 } })).data?.at(-1);
    const said: string[] = [];
    while (!this.#isClosed && last && hasStoppedByItself(last)) {
      const check = new AbortController();
      this.#checks.set(id, check);
      const { forAgent, forUser } = await this.#sextant.stopping(id, check.signal);
      this.#checks.delete(id);
      if (forUser) this.#tell(forUser);
      if (forUser && IS_ONE_RUN) console.error(forUser);
      if (!forAgent) break;
      const { agent, providerID, modelID, variant } = last.info;
      const body = { agent, model: { providerID, modelID }, variant, parts: [{ type: "text", text: forAgent }] };
      last = (await this.#sessions.prompt({ path: { id }, body })).data;
      said.push(last?.parts.findLast(({ type }) => type === "text")?.text ?? "");
    }
    return said.length > 0
      ? `Sextant sent the agent back for errors that it had left. Then it said:\n${said.join("\n")}`
      : "";
  }
}

/** Not because the user interrupted it or refused a tool, nor after a failure or a summary. */
function hasStoppedByItself({ info }: Message): boolean {
  return info.role === "assistant" && !info.error && !info.summary && !!info.finish && info.finish !== "tool-calls";
}

// How OpenCode 1's user hears of a problem: once, in the log and in a toast.

import { isMainThread } from "node:worker_threads";
import type { Args, Problem } from "./sextant.ts";

export type Send = (request: object) => Promise<unknown>;

export interface Audience {
  app: { log: Send };
  tui: { showToast: Send };
}

/** A toast that is sent while OpenCode starts is lost. */
const STARTUP_MS = 2500;
const TOAST_MS = 20_000;

const ignore = () => {};

export class Messenger {
  readonly #client: Audience;
  readonly #told = new Set<string>();
  #unshown: Problem[] = [];
  #isOpen = false;
  #renewal?: NodeJS.Timeout;

  constructor(client: Audience) {
    this.#client = client;
    setTimeout(() => this.open(), STARTUP_MS).unref();
  }

  log(level: string, message: string, extra: Args): void {
    const body = { service: "sextant", level, message: `Sextant: ${message}`, extra };
    this.#client.app.log({ body }).catch(ignore);
  }

  report(problems: Problem[]): void {
    for (const problem of problems) {
      if (this.#told.has(problem.message)) continue;
      this.#told.add(problem.message);
      this.#unshown.push(problem);
      this.log(problem.isError ? "error" : "warn", problem.message, { code: problem.code, mend: problem.mend });
    }
    if (this.#isOpen) this.open();
  }

  /** Says something at once, however often it has been said. */
  tell(message: string): void {
    this.log("warn", message.replace(/^Sextant: /, ""), {});
    clearTimeout(this.#renewal);
    this.#client.tui.showToast({ body: { message, variant: "warning", duration: TOAST_MS } }).catch(ignore);
  }

  /** From now on, problems are shown as they come. */
  open(): void {
    this.#isOpen = true;
    const problems = this.#unshown.splice(0);
    if (problems.length === 0) return;
    // A new toast replaces the last, so problems that come together share one.
    const message = problems.map(({ message, mend }) => `${message} ${mend}`.trim()).join("\n\n");
    const variant = problems.some(({ isError }) => isError) ? "error" : "warning";
    clearTimeout(this.#renewal);
    this.#show({ title: "Sextant", message, variant }, TOAST_MS);
  }

  #show(toast: Args, duration: number): void {
    this.#client.tui.showToast({ body: { ...toast, duration } }).catch(ignore);
    // The terminal interface, which runs plugins in a worker, never says when it begins to listen.
    // Renewing the toast for the time that it has left looks like one toast, however slow the machine.
    if (isMainThread || duration <= 2 * STARTUP_MS) return;
    this.#renewal = setTimeout(() => this.#show(toast, duration - STARTUP_MS), STARTUP_MS).unref();
  }
}

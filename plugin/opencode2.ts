// The adapter for OpenCode 2. Its types name only what is used of that version's plugin interface.

import path from "node:path";
import {
  type Args,
  type Ask,
  installedTools,
  isSearch,
  isWatched,
  type Problem,
  paragraphs,
  Sextant,
} from "./sextant.ts";

interface Session {
  sessionID: string;
}

interface Call extends Session {
  id: string;
}

interface ToolContext extends Call {
  agent: string;
  messageID: string;
  signal: AbortSignal;
  progress(update: Args): Promise<void>;
}

interface ToolResult {
  content: { type: string; text?: string }[];
  metadata?: Args & { files?: { file: string; status: string }[] };
  output?: { target?: string };
}

interface ToolEvent extends Call {
  tool: string;
  input: Args;
  /** Absent before the call, and after one that failed. */
  result?: ToolResult;
}

interface Evaluation {
  sessionID: string;
  action: string;
  resources: string[];
  source?: { id: string };
  effect: string;
}

interface Context {
  options?: Args;
  location: { directory: string; project?: { directory: string } };
  /** Version 1 calls `setup` too, without this. */
  tool?: {
    transform(change: (tools: { add(tool: object): void }) => void): Promise<unknown>;
    hook(name: "execute.before" | "execute.after", hook: (event: ToolEvent) => Promise<void>): Promise<unknown>;
  };
  session: {
    hook(name: "experimental.idle" | "compaction", hook: (session: Session) => Promise<void>): Promise<unknown>;
    get(session: Session): Promise<{ parentID?: string }>;
    wait(session: Session): Promise<unknown>;
    /** The model gets the `text`, and the user sees the `description`. */
    synthetic(message: Session & { text: string; description: string; resume?: boolean }): Promise<unknown>;
  };
  permission: {
    hook(name: "evaluate", hook: (evaluation: Evaluation) => void): Promise<unknown>;
    assert(request: object): Promise<void>;
  };
}

const EDITING_TOOLS = ["write", "edit", "patch"];

const key = ({ sessionID, id }: Call) => `${sessionID} ${id}`;
const ignore = () => {};

export async function setup({ options, location, tool: hooks, permission, session }: Context) {
  if (!hooks) return;
  const problemsOf = new Map<string, Problem[]>();
  const told = new Set<string>();
  const sextant = new Sextant(
    { version: 2, directory: location.directory, declaration: { options } },
    (problems, call) => {
      if (call) problemsOf.set(call, problems);
    },
    async (sessionID) => (await session.get({ sessionID })).parentID,
  );

  /** There are no toasts, so each session hears of a problem in a tool's result, once. */
  function untold(call: Call): string {
    const lines = (problemsOf.get(key(call)) ?? []).flatMap(({ message, mend }) => {
      const telling = `${call.sessionID} ${message}`;
      if (told.has(telling)) return [];
      told.add(telling);
      return `(Sextant's set-up has a problem; tell the user. ${message} ${mend})`;
    });
    return lines.join("\n");
  }

  async function execute(tool: string, args: Args, context: ToolContext) {
    const { sessionID, agent, messageID, id, signal } = context;
    const source = { type: "tool", messageID, id };
    const ask = (needed: Ask) =>
      permission.assert({ sessionID, agent, source, ...permissionRequest(needed, location) });
    const progress = (title: string) => void context.progress({ title }).catch(ignore);
    const { output, title, metadata } = await sextant.run(key(context), tool, args, ask, { signal, progress });
    // A result that says whether it was cut is not cut again.
    return { content: paragraphs(output, untold(context)), metadata: { ...metadata, title, truncated: false } };
  }

  async function extended(event: ToolEvent, result: ToolResult): Promise<ToolResult> {
    if (EDITING_TOOLS.includes(event.tool)) {
      const changed = result.metadata?.files?.filter(({ status }) => status !== "deleted").map(({ file }) => file);
      const errors = await sextant.edited(key(event), changed ?? [result.output?.target ?? String(event.input.path)]);
      const text = paragraphs(errors, untold(event));
      return text ? { ...result, content: [...result.content, { type: "text", text }] } : result;
    }
    if (!isSearch(event.tool)) return result;
    const builtin = { output: result.content.map(({ text }) => text).join("\n"), metadata: result.metadata };
    const { output, metadata } = await sextant.searched(key(event), event.tool, event.input, builtin);
    return { ...result, metadata, content: [{ type: "text", text: paragraphs(output, untold(event)) }] };
  }

  async function withNews(event: ToolEvent, result: ToolResult): Promise<ToolResult> {
    if (!isWatched(event.tool)) return result;
    const shown = result.content.map(({ text }) => text).join("\n");
    const text = await sextant.ran(key(event), event.sessionID, event.tool, event.input, shown);
    return text ? { ...result, content: [...result.content, { type: "text", text }] } : result;
  }

  /** OpenCode waits for this before a session goes idle, and goes on if it has been given a message. */
  async function gate({ sessionID }: Session) {
    const { forAgent, forUser } = await sextant.stopping(sessionID);
    problemsOf.delete(sessionID);
    if (forAgent) await session.synthetic({ sessionID, text: forAgent, description: forAgent });
    if (!forUser) return;
    // Any sooner, it would send the agent back.
    const tell = () => session.synthetic({ sessionID, text: forUser, description: forUser, resume: false });
    void session.wait({ sessionID }).then(tell).catch(ignore);
  }

  const tools = installedTools();
  await hooks.transform((editor) => {
    for (const { name, description, parameters: input } of tools) {
      const run = (args: Args, context: ToolContext) => execute(name, args, context);
      editor.add({ name, description, input, options: { codemode: false }, execute: run });
    }
  });
  await hooks.hook("execute.before", async (event) => {
    if (isWatched(event.tool)) await sextant.begin(event.sessionID);
    const changes = await sextant.before(key(event), event.tool, event.input);
    if (Object.keys(changes).length > 0) event.input = { ...event.input, ...changes };
  });
  await hooks.hook("execute.after", async (event) => {
    if (event.result) event.result = await withNews(event, await extended(event, event.result));
    problemsOf.delete(key(event));
    sextant.forget(key(event));
  });
  await session.hook("experimental.idle", (idle) => gate(idle).catch(ignore));
  await session.hook("compaction", async ({ sessionID }) => sextant.compacted(sessionID));
  await permission.hook("evaluate", (evaluation) => {
    const { action, effect, sessionID, source, resources } = evaluation;
    if (action !== "external_directory" || effect !== "ask" || !source) return;
    if (sextant.approves(key({ sessionID, id: source.id }), resources)) evaluation.effect = "allow";
  });
  return () => sextant.close();
}

/** The request that OpenCode's own tools make for the same thing, so that the same rules match. */
function permissionRequest(ask: Ask, { directory, project }: Context["location"]) {
  const { permission: action, path: file, paths, diff } = ask;
  const spelled = (name: string) => name.replaceAll(path.sep, "/");
  const resource = (name: string) => {
    const isInProject = [directory, project?.directory].some((folder) => folder && name.startsWith(folder + path.sep));
    return spelled(isInProject ? path.relative(directory, name) : name);
  };
  if (paths) {
    const resources = paths.map(resource);
    return { action, resources, save: ["*"], metadata: { filepath: resources.join(", "), diff } };
  }
  if (!file) return { action, resources: ["*"], save: ["*"] };
  if (action === "external_directory") {
    const resources = [spelled(path.join(path.dirname(file), "*"))];
    return { action, resources, save: resources };
  }
  return { action, resources: [resource(file)], save: ["*"] };
}

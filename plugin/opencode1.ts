// The adapter for OpenCode 1. Its types name only what is used of that version's plugin interface.

import path from "node:path";
import { pathToFileURL } from "node:url";
import { Gate, type Sessions } from "./gate1.ts";
import { type Audience, Messenger, type Send } from "./messenger.ts";
import {
  type Args,
  type Ask,
  type Host,
  installedTools,
  isSearch,
  isWatched,
  PROGRAM,
  paragraphs,
  type Result,
  Sextant,
} from "./sextant.ts";

interface Client extends Audience {
  postSessionIdPermissionsPermissionId: Send;
  session: Sessions;
  _client?: { patch: Send };
}

interface Config {
  lsp?: boolean | Record<string, { command?: string[] }>;
  plugin_origins?: { spec: string | [string, Args]; source: string }[];
}

interface Call {
  sessionID: string;
  callID: string;
}

interface ToolContext extends Call {
  abort: AbortSignal;
  ask(request: { permission: string; patterns: string[]; always: string[]; metadata: Args }): Promise<void>;
}

interface Part extends Call {
  id: string;
  messageID: string;
  state?: { status: string };
}

type Event =
  | { type: "session.idle" | "session.compacted"; properties: { sessionID: string } }
  | { type: "message.part.updated"; properties: { part: Part } }
  | {
      type: "permission.asked";
      properties: { id: string; sessionID: string; permission: string; patterns: string[]; tool?: { callID: string } };
    };

const key = ({ sessionID, callID }: Call) => `${sessionID} ${callID}`;
const ignore = () => {};

export async function server(input: { client: Client; directory: string; worktree: string }, options?: Args) {
  const { client, directory, worktree } = input;
  const host: Host = { version: 1, directory, declaration: { options } };
  const messenger = new Messenger(client);
  const parentOf = async (id: string) => (await client.session.get({ path: { id } })).data?.parentID;
  const sextant = new Sextant(host, (problems) => messenger.report(problems), parentOf);
  const gate = new Gate(client.session, sextant, (message) => messenger.tell(message));
  const tools = installedTools();
  const runningParts = new Map<string, Part>();
  const wholeOutputs = new Map<string, string>();

  async function execute(tool: string, args: Args, context: ToolContext): Promise<Result> {
    const call = key(context);
    let titled: Promise<unknown> = Promise.resolve();
    const progress = (title: string) => {
      titled = titled
        .then(() => (context.abort.aborted ? undefined : setTitle(client, runningParts.get(call), title)))
        .catch(ignore);
    };
    const ask = (needed: Ask) => context.ask(permissionRequest(needed, worktree));
    try {
      const result = await sextant.run(call, tool, args, ask, { signal: context.abort, progress });
      if (tool === "deps_read") wholeOutputs.set(call, result.output);
      return result;
    } finally {
      // A title that arrived after the result would mark the call as running again.
      await titled;
    }
  }

  return {
    tool: Object.fromEntries(
      tools.map(({ name, description, parameters }) => [
        name,
        {
          description,
          args: parameters.properties,
          execute: (args: Args, context: ToolContext) => execute(name, args, context),
        },
      ]),
    ),

    // Without this, every argument is required.
    async "tool.definition"({ toolID }: { toolID: string }, output: { jsonSchema?: object }) {
      const tool = tools.find(({ name }) => name === toolID);
      if (tool) output.jsonSchema = tool.parameters;
    },

    async config(config: Config) {
      host.declaration.file = declaringFile(config);
      host.servers = config.lsp;
      if (typeof config.lsp === "object" && PROGRAM !== "sextant") config.lsp = withProgram(config.lsp);
      void sextant.start().then((directories) => messenger.log("info", "started", { directories }));
    },

    async "chat.message"({ sessionID }: { sessionID: string }) {
      messenger.open();
      gate.cancel(sessionID);
    },

    async event({ event: { type, properties } }: { event: Event }) {
      if (type === "permission.asked") {
        const { id, sessionID, permission, tool, patterns } = properties;
        const call = permission === "external_directory" && tool && key({ sessionID, callID: tool.callID });
        // No await before the reply: `opencode run` rejects whatever is not answered at once.
        const isApproved = call && sextant.approves(call, patterns);
        if (!isApproved && !gate.isUnattended) return;
        const reply = { path: { id: sessionID, permissionID: id }, body: { response: isApproved ? "once" : "reject" } };
        await client.postSessionIdPermissionsPermissionId(reply).catch(ignore);
      } else if (type === "session.idle") {
        void gate.hold(properties.sessionID);
      } else if (type === "session.compacted") {
        sextant.compacted(properties.sessionID);
      } else if (type === "message.part.updated" && properties.part.state) {
        const [call, { status }] = [key(properties.part), properties.part.state];
        if (status === "running") runningParts.set(call, properties.part);
        if (status !== "completed" && status !== "error") return;
        // Here, because the after-hook does not run for a call that failed.
        runningParts.delete(call);
        wholeOutputs.delete(call);
        sextant.forget(call);
      }
    },

    async "tool.execute.before"(call: Call & { tool: string }, output: { args: Args }) {
      if (isWatched(call.tool)) await sextant.begin(call.sessionID);
      Object.assign(output.args ?? {}, await sextant.before(key(call), call.tool, output.args));
    },

    async "tool.execute.after"(call: Call & { tool: string; args: Args }, result: Result) {
      if (isSearch(call.tool)) Object.assign(result, await sextant.searched(key(call), call.tool, call.args, result));
      // A sub-session's idleness is not waited for, and the result of its task is.
      const { sessionId: child, background } = result.metadata ?? {};
      if (call.tool === "task" && typeof child === "string" && !background) {
        result.output = paragraphs(result.output, await gate.hold(child));
      }
      const news = await sextant.ran(key(call), call.sessionID, call.tool, call.args, result.output ?? "");
      if (news) result.output = paragraphs(result.output, news);
      // OpenCode cuts a plugin's result at 2,000 lines, and with it the line that says where to read on.
      const whole = wholeOutputs.get(key(call));
      if (whole) result.output = whole;
    },

    async dispose() {
      await gate.close();
      sextant.close();
    },
  };
}

/** The request that OpenCode's own tools make for the same thing, so that the same rules match. */
function permissionRequest({ permission, path: file, paths, diff }: Ask, worktree: string) {
  if (paths) {
    const patterns = paths.map((it) => path.relative(worktree, it));
    return { permission, patterns, always: ["*"], metadata: { filepath: patterns.join(", "), diff } };
  }
  if (file && permission === "external_directory") {
    const parentDir = path.dirname(file);
    const patterns = [path.join(parentDir, "*")];
    return { permission, patterns, always: patterns, metadata: { filepath: file, parentDir } };
  }
  return { permission, patterns: [file ? path.relative(worktree, file) : "*"], always: ["*"], metadata: {} };
}

/** A plugin tool's `context.metadata` has no effect, so the call's record is updated through the server. */
async function setTitle(client: Client, part: Part | undefined, title: string) {
  if (!part) return;
  const url = `/session/${part.sessionID}/message/${part.messageID}/part/${part.id}`;
  const body = { ...part, state: { ...part.state, title } };
  await client._client?.patch({ url, body, headers: { "Content-Type": "application/json" } });
}

function declaringFile({ plugin_origins: origins = [] }: Config): string | undefined {
  const own = pathToFileURL(import.meta.dirname).href;
  const isOwn = (spec: unknown) => spec === own || String(spec).startsWith(`${own}/`);
  const source = origins.findLast(({ spec }) => isOwn([spec].flat()[0]))?.source;
  return source && /\.jsonc?$/.test(source) ? source : undefined;
}

/** A copy, since OpenCode shares its global settings between projects, in which `sextant` is `SEXTANT_BIN`. */
function withProgram(servers: Record<string, { command?: string[] }>) {
  const copy = structuredClone(servers);
  for (const { command } of Object.values(copy)) if (command?.[0] === "sextant") command[0] = PROGRAM;
  return copy;
}

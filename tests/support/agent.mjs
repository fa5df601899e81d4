// Runs the real Claude Code, Codex, Gemini CLI or Copilot CLI with a scripted model, in a network that has only loopback.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import path from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { checkout } from "./sandbox.mjs";

const self = fileURLToPath(import.meta.url);

/** Without these, Claude Code prints only the last answer. */
const EVENTS = ["--output-format", "stream-json", "--verbose"];

/** Each agent's command, its calls for each kind of step, and its model's protocol. */
const AGENTS = {
  claude: {
    args: ["-p", "go", "--permission-mode", "acceptEdits", "--allowedTools", "Bash,mcp__sextant", ...EVENTS],
    env: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: "x", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" }),
    home: () => ({}),
    isTurn: (url, body) => /\/messages(\?|$)/.test(url) && body.tools?.length > 0,
    history: (body) => body.messages,
    steps: {
      edit: (file, from, to) => [
        ["Read", { file_path: path.resolve(file) }],
        ["Edit", { file_path: path.resolve(file), old_string: from, new_string: to }],
      ],
      shell: (command) => [["Bash", { command }]],
      grep: (name) => [["Bash", { command: `grep -rn --include=*.py ${name} .` }]],
      tool: (name, args) => [
        ["ToolSearch", { query: `select:mcp__sextant__${name}`, max_results: 1 }],
        [`mcp__sextant__${name}`, args],
      ],
      delegate: () => [
        ["Agent", { description: "work", prompt: "go", subagent_type: "general-purpose", run_in_background: false }],
      ],
    },
    reply(call, id) {
      const usage = { input_tokens: 1, output_tokens: 1 };
      const [block, delta] = call
        ? [
            { type: "tool_use", id: `toolu_${id}`, name: call[0], input: {} },
            { type: "input_json_delta", partial_json: JSON.stringify(call[1]) },
          ]
        : [
            { type: "text", text: "" },
            { type: "text_delta", text: "done" },
          ];
      return [
        { type: "message_start", message: { id: `m${id}`, type: "message", role: "assistant", content: [], usage } },
        { type: "content_block_start", index: 0, content_block: block },
        { type: "content_block_delta", index: 0, delta },
        { type: "content_block_stop", index: 0 },
        { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
        { type: "message_stop" },
      ];
    },
  },
  codex: {
    args: "exec go --trust --dangerously-bypass-hook-trust --sandbox workspace-write -m gpt-5.5".split(" "),
    env: () => ({ OPENAI_API_KEY: "x" }),
    home: (url) => ({
      ".codex/config.toml": [
        'model_provider = "script"\n[model_providers.script]\nname = "script"\nwire_api = "responses"',
        `base_url = "${url}/v1"\nenv_key = "OPENAI_API_KEY"\n[sandbox_workspace_write]\nexclude_slash_tmp = true\n`,
      ].join("\n"),
    }),
    isTurn: (url) => url.includes("/responses"),
    history: (body) => body.input,
    steps: {
      edit: (file, from, to) => [
        ["apply_patch", `*** Begin Patch\n*** Update File: ${file}\n@@\n-${from}\n+${to}\n*** End Patch\n`],
      ],
      shell: (cmd) => [["exec_command", { cmd, login: false, yield_time_ms: 30_000 }]],
      grep: (name) => AGENTS.codex.steps.shell(`rg -n ${name} .`),
      tool: (name, args) => [[name, args, "mcp__sextant"]],
    },
    reply(call, id) {
      const [name, args, namespace] = call ?? [];
      const body =
        typeof args === "string"
          ? { type: "custom_tool_call", input: args }
          : { type: "function_call", arguments: JSON.stringify(args) };
      const done = { type: "message", role: "assistant", content: [{ type: "output_text", text: "done" }] };
      return [
        { type: "response.created", response: { id: `r${id}` } },
        { type: "response.output_item.done", item: call ? { ...body, name, namespace, call_id: `c${id}` } : done },
        { type: "response.completed", response: { id: `r${id}` } },
      ];
    },
  },
  gemini: {
    args: ["-p", "go", "--approval-mode", "yolo"],
    env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "x", GEMINI_CLI_TRUST_WORKSPACE: "true" }),
    home: () => ({
      ".gemini/settings.json": {
        security: { auth: { selectedType: "gemini-api-key" } },
        model: { name: "gemini-3-flash-preview" },
        privacy: { usageStatisticsEnabled: false },
        general: { enableAutoUpdate: false },
      },
    }),
    isTurn: (url, body) => url.includes(":streamGenerateContent") && body.tools?.length > 0,
    history: (body) => body.contents,
    steps: {
      edit: (file_path, old_string, new_string) => [
        ["replace", { file_path, old_string, new_string, instruction: "x" }],
      ],
      shell: (command) => [["run_shell_command", { command }]],
      grep: (pattern) => [["grep_search", { pattern }]],
      tool: (name, args) => [[`mcp_sextant_${name}`, args]],
    },
    reply(call) {
      const parts = [call ? { functionCall: { name: call[0], args: call[1] } } : { text: "done" }];
      return [{ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }] }];
    },
  },
  copilot: {
    args: ["-p", "go", "--allow-all-tools", "--no-auto-update"],
    env: (url) => ({ COPILOT_OFFLINE: "true", COPILOT_PROVIDER_BASE_URL: `${url}/v1`, COPILOT_MODEL: "script" }),
    home: (_, project) => ({ ".copilot/config.json": { trustedFolders: [project] } }),
    isTurn: (url, body) => url.includes("/chat/completions") && body.tools?.length > 0,
    history: (body) => body.messages,
    steps: {
      edit: (file, old_str, new_str) => [["edit", { path: path.resolve(file), old_str, new_str }]],
      shell: (command) => [["bash", { command, description: "run" }]],
      grep: (pattern) => [["grep", { pattern, output_mode: "content", "-n": true }]],
      tool: (name, args) => [[`sextant-${name}`, args]],
      delegate: () => [
        ["task", { name: "work", description: "work", prompt: "go", agent_type: "general-purpose", mode: "sync" }],
      ],
    },
    reply(call, id) {
      const [name, args] = call ?? [];
      const calls = [{ index: 0, id: `c${id}`, type: "function", function: { name, arguments: JSON.stringify(args) } }];
      return [
        { index: 0, delta: { role: "assistant", ...(call ? { tool_calls: calls } : { content: "done" }) } },
        { index: 0, delta: {}, finish_reason: call ? "tool_calls" : "stop" },
      ].map((choice) => ({ id: `r${id}`, object: "chat.completion.chunk", model: "script", choices: [choice] }));
    },
  },
};

export const HOSTS = Object.keys(AGENTS);

/** The network is the test's alone, so any port is free. */
const PORT = 8080;
const URL = `http://127.0.0.1:${PORT}`;

/**
 * Plays steps such as `["shell", "ls"]`. After `["delegate"]` the steps are a subagent's, until it is let go at a
 * `["stop"]`. Returns `seen`, all that the model was sent after each step, and `printed`, the agent's own output.
 * It fails unless the agent is let go when the steps are over.
 */
export async function play(box, host, steps) {
  for (const [file, content] of Object.entries(AGENTS[host].home(URL, box.project)))
    box.write({ [path.join(box.home, file)]: content });
  const user = process.getuid() === 0 ? [] : ["--map-root-user"];
  const inside = ["sh", "-c", 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', "sh"];
  const words = ["--net", ...user, ...inside, process.execPath, self, host, JSON.stringify(steps)];
  const run = await box.run("unshare", words, { env: { SHELL: "/bin/bash" } });
  const story = `${host} did not end with its steps: ${run.stdout}\n${run.stderr.slice(-3000)}`;
  assert.equal(run.json.length, steps.length, story);
  return { seen: run.json, printed: run.stderr };
}

const strings = (value) =>
  typeof value === "object" ? Object.values(value ?? {}).flatMap(strings) : typeof value === "string" ? [value] : [];

async function drive(host, steps) {
  const agent = AGENTS[host];
  const calls = steps.flatMap(([kind, ...args]) =>
    (kind === "stop" ? [undefined] : agent.steps[kind](...args)).map((call, at, all) => ({
      call,
      isLast: at === all.length - 1,
    })),
  );
  const seen = [];
  let turn = 0;
  const server = http.createServer(async (request, response) => {
    const body = await json(request).catch(() => ({}));
    if (!agent.isTurn(request.url, body)) return response.writeHead(404).end();
    const history = agent.history(body);
    const own = history.findLastIndex(({ role, type }) => /assistant|model/.test(role) || /_call$/.test(type));
    if (calls[turn - 1]?.isLast || turn > calls.length) seen.push(strings(history.slice(own + 1)).join("\n"));
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    for (const event of agent.reply(calls[turn]?.call, turn++)) {
      response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await once(server.listen(PORT, "127.0.0.1"), "listening");
  const options = { env: { ...process.env, ...agent.env(URL) }, stdio: ["ignore", 2, 2] };
  await once(spawn(path.join(checkout, "node_modules/.bin", host), agent.args, options), "exit");
  process.stdout.write(JSON.stringify(seen), () => process.exit());
}

if (process.argv[1] === self) await drive(process.argv[2], JSON.parse(process.argv[3]));

// Runs the real OpenCode, version 1 or 2, offline, with a scripted model.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { ScriptedModel } from "./model.mjs";
import { tools } from "./sandbox.mjs";

export const VERSIONS = [1, 2];
/** For tests that start it many times. Version 1 takes seconds to start, so it is left to `make test-heavy`. */
export const VERSIONS_BY_WEIGHT = process.env.HEAVY ? [1] : [2];

const SWITCHED_OFF = [
  "MODELS_FETCH",
  "AUTOUPDATE",
  "LSP_DOWNLOAD",
  "DEFAULT_PLUGINS",
  "FREE_MODELS",
  "EXTERNAL_SKILLS",
  "AUTOCOMPACT",
  "PRUNE",
];
/** Version 2's providers that would look for model servers on this machine, or on the network. */
const PROBING_PROVIDERS = ["ollama", "lmstudio", "vllm", "opencode"];

export function program(version) {
  return path.join(tools, version === 1 ? "opencode" : "opencode2");
}

/** The environment in which OpenCode, opened in `cwd`, talks to `model` and to nothing else. */
export async function environment(box, version, model, { cwd = ".", config = {}, env = {}, modelId } = {}) {
  const settings = {
    ...(await model.listen(modelId)),
    share: "disabled",
    autoupdate: false,
    snapshot: false,
    ...config,
  };
  if (version === 2) settings.plugins = PROBING_PROVIDERS.map((name) => `-opencode.provider.${name}`);
  pretendInstalled(box, path.join(box.env.XDG_CONFIG_HOME, "opencode"));
  for (let folder = box.path(cwd); folder !== box.root; folder = path.dirname(folder)) {
    if (fs.existsSync(path.join(folder, ".opencode"))) pretendInstalled(box, path.join(folder, ".opencode"));
  }
  const off = Object.fromEntries(SWITCHED_OFF.map((name) => [`OPENCODE_DISABLE_${name}`, "1"]));
  return { ...off, OPENCODE_CONFIG_CONTENT: JSON.stringify(settings), ...env };
}

/** OpenCode installs its plugin package from npm into each settings folder, unless it seems to be there. */
function pretendInstalled(box, folder) {
  fs.mkdirSync(path.join(folder, "node_modules"), { recursive: true });
  const lock = { packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } } };
  box.write({ [path.join(folder, "package-lock.json")]: lock });
}

/**
 * One `opencode run`, in which `script` (see `ScriptedModel`) plays the model. It fails if the script does.
 *
 * `opencode run` rejects every permission prompt, which may end the run: `mayBeStopped` allows for that.
 * Returns `{ calls, log }`; each call has `text`, and OpenCode's own record of it as `state`.
 */
export async function opencode(box, version, script, { mayBeStopped = false, ...options } = {}) {
  const model = new ScriptedModel(script);
  try {
    const env = await environment(box, version, model, options);
    const args = ["run", "--format", "json", "--print-logs", "--title", "test"];
    const run = await box.run(program(version), [...args, ...(version === 2 ? ["--standalone"] : []), "go"], {
      cwd: options.cwd,
      env,
    });
    if (model.outcome?.error) throw model.outcome.error;
    for (const line of run.stdout.split("\n").filter((line) => line.startsWith("{"))) {
      const { part } = JSON.parse(line);
      const call = model.calls.get(part?.callID ?? part?.id);
      if (call) call.state = part.state;
    }
    const calls = [...model.calls.values()];
    const story = `the last call was ${JSON.stringify(calls.at(-1))}\n${run.stderr.slice(-3000)}`;
    assert.ok(model.outcome || mayBeStopped, `OpenCode ended before the script did; ${story}`);
    return { calls, log: run.stderr };
  } finally {
    model.close();
  }
}

/** Arguments for OpenCode's read, write and edit, which name the file differently in each version. */
export function onFile(version, file, args = {}) {
  return { [version === 1 ? "filePath" : "path"]: file, ...args };
}

/** The metadata that OpenCode stored for a call. */
export function metadataOf({ state }) {
  return state.metadata.metadata ?? state.metadata;
}

/** Runs `sextant init` in `cwd`, then gives the plugin `options` and adds `settings` to the opencode.json there. */
export async function init(box, { cwd = ".", flags = [], options = {}, settings = {} } = {}) {
  const run = await box.sextant("init", ...flags, { cwd });
  assert.equal(run.code, 0, run.stderr);
  const file = path.join(cwd, "opencode.json");
  const written = JSON.parse(box.read(file));
  written.plugin[0][1] = options;
  box.write({ [file]: { ...written, ...settings, permission: { ...written.permission, ...settings.permission } } });
}

// A private world for one test: its own folder, HOME and daemon, and a check that nothing outlives it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { CLANGD_WITHOUT_LIBRARY_INDEX, ECONOMIES } from "./economies.mjs";

export const checkout = fileURLToPath(new URL("../..", import.meta.url)).replace(/\/$/, "");
export const tools = path.join(checkout, ".tools/bin");
export const servers = path.join(checkout, ".tools/data/sextant/servers");
/** The binary under test. `SEXTANT_TEST_BIN` names another, such as an installed one. */
export const binary =
  process.env.SEXTANT_TEST_BIN ?? path.resolve(checkout, process.env.CARGO_TARGET_DIR ?? "target", "debug/sextant");

/** Only a hang reaches this: it turns one into a failure that says what was awaited. */
const PATIENCE_MS = Number(process.env.SEXTANT_TEST_PATIENCE_MS ?? 180_000);

/** Polls until `condition` gives something truthy, and returns that. */
export async function until(what, condition, patience = PATIENCE_MS) {
  const deadline = Date.now() + patience;
  for (;;) {
    const value = await condition();
    if (value) return value;
    assert.ok(Date.now() < deadline, `gave up waiting for ${typeof what === "function" ? what() : what}`);
    await pause(20);
  }
}

/**
 * A sandbox that is cleaned up when the test `t` ends. Tests of what a name means pass `indexesLibrary`, so that the
 * names of C++'s standard library are among clangd's symbols, as they are for a user.
 */
export function sandbox(t, { indexesLibrary = false, ...options } = {}) {
  const box = new Sandbox(options);
  Object.assign(box.env, ECONOMIES);
  const settings = path.join(box.env.XDG_CONFIG_HOME, "clangd/config.yaml");
  if (!indexesLibrary) box.write({ [settings]: CLANGD_WITHOUT_LIBRARY_INDEX });
  t.after(() => box.close());
  return box;
}

/** Relative paths given to its methods start at `project`, where commands also run unless given a `cwd`. */
export class Sandbox {
  #children = new Set();

  constructor({ project = "project" } = {}) {
    assert.ok(fs.existsSync(binary), `${binary} is missing: run cargo build`);
    this.root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "sx-")));
    this.home = path.join(this.root, "home");
    this.runtime = path.join(this.root, "run");
    this.project = path.join(this.root, project);
    const temporary = path.join(this.root, "tmp");
    for (const folder of [this.home, this.project, temporary]) fs.mkdirSync(folder, { recursive: true });
    this.env = {
      PATH: [path.dirname(binary), tools, process.env.PATH].join(path.delimiter),
      HOME: this.home,
      TMPDIR: temporary,
      LANG: "C.UTF-8",
      XDG_CONFIG_HOME: path.join(this.home, ".config"),
      XDG_CACHE_HOME: path.join(this.home, ".cache"),
      XDG_DATA_HOME: path.join(this.home, ".local/share"),
      XDG_STATE_HOME: path.join(this.home, ".local/state"),
      SEXTANT_RUNTIME_DIR: this.runtime,
      RUSTUP_HOME: process.env.RUSTUP_HOME ?? path.join(os.homedir(), ".rustup"),
      CARGO_HOME: process.env.CARGO_HOME ?? path.join(os.homedir(), ".cargo"),
      // Every descendant inherits this, so it tells the sandbox's processes from all others.
      SEXTANT_TEST_SANDBOX: this.root,
    };
  }

  path(...parts) {
    return path.resolve(this.project, ...parts);
  }

  /** Writes `{ path: content }`. Content that is not a string or bytes is written as JSON. */
  write(files) {
    for (const [name, content] of Object.entries(files)) {
      const isRaw = typeof content === "string" || content instanceof Uint8Array;
      fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
      fs.writeFileSync(this.path(name), isRaw ? content : `${JSON.stringify(content, null, 2)}\n`);
    }
  }

  read(name) {
    return fs.readFileSync(this.path(name), "utf8");
  }

  /** Copies `fixtures/NAME`, with what a user of it would have: a compilation database, or TypeScript. */
  fixture(name, to = ".") {
    const filter = (source) => !["node_modules", ".cache"].includes(path.basename(source));
    fs.cpSync(path.join(checkout, "fixtures", name), this.path(to), { recursive: true, filter });
    if (name === "clangd") this.compilationDatabase(to);
    if (name === "ts") this.typescript(to);
  }

  /** Links one of the checkout's TypeScript packages, `typescript` or `typescript7`, into a project. */
  typescript(folder = ".", from = "typescript") {
    const link = this.path(folder, "node_modules/typescript");
    fs.mkdirSync(path.dirname(link), { recursive: true });
    fs.rmSync(link, { force: true });
    fs.symlinkSync(fs.realpathSync(path.join(checkout, "node_modules", from)), link);
  }

  /** Makes it as if the user had run `sextant install` for the servers that the Makefile installs. */
  installedServers() {
    fs.mkdirSync(path.join(this.env.XDG_DATA_HOME, "sextant"), { recursive: true });
    fs.symlinkSync(servers, path.join(this.env.XDG_DATA_HOME, "sextant/servers"));
    // Java takes its home from the user database, and jdtls looks for news of Gradle.
    this.env.JAVA_TOOL_OPTIONS = `-Duser.home=${this.home} -Djdk.net.hosts.file=${this.root}/no-hosts`;
    const mirror = "<mirror><id>debian</id><mirrorOf>*</mirrorOf><url>file:///usr/share/maven-repo</url></mirror>";
    this.write({ [path.join(this.home, ".m2/settings.xml")]: `<settings><mirrors>${mirror}</mirrors></settings>` });
  }

  /** Writes `folder/compile_commands.json` for `files`, by default every C and C++ source below the folder. */
  compilationDatabase(folder = ".", { files, flags = ["-Iinclude"] } = {}) {
    const directory = this.path(folder);
    const sources =
      files ?? fs.readdirSync(directory, { recursive: true }).filter((name) => /\.(c|cc|cpp)$/.test(name));
    const entry = (file) => ({
      directory,
      file,
      arguments: [file.endsWith(".c") ? "cc" : "c++", ...flags, "-c", file],
    });
    this.write({ [path.join(folder, "compile_commands.json")]: sources.toSorted().map(entry) });
  }

  /** Starts a program. If it is still running when the sandbox closes, it is killed. */
  spawn(program, args = [], { cwd = ".", env = {}, ...options } = {}) {
    const directory = this.path(cwd);
    const child = spawn(program, args, { cwd: directory, env: { ...this.env, PWD: directory, ...env }, ...options });
    // A program may end without reading its input.
    child.stdin?.on("error", () => {});
    this.#children.add(child);
    child.on("exit", () => this.#children.delete(child));
    child.on("error", () => this.#children.delete(child));
    return child;
  }

  /** Runs a program to its end: `{ code, signal, stdout, stderr, json }`. Options: `cwd`, `env`, `input`. */
  async run(program, args = [], { input = "", ...options } = {}) {
    const child = this.spawn(program, args, { timeout: PATIENCE_MS, killSignal: "SIGKILL", ...options });
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) {
      child[name].setEncoding("utf8").on("data", (text) => {
        output[name] += text;
      });
    }
    child.stdin.end(input);
    const [code, signal] = await once(child, "close");
    return {
      code,
      signal,
      ...output,
      get json() {
        try {
          return JSON.parse(output.stdout);
        } catch {
          return assert.fail(`${program} ${args.join(" ")} printed no JSON:\n${output.stdout}${output.stderr}`);
        }
      },
    };
  }

  /** `box.sextant("status", "--json")`. The last argument may be the options of `run`. */
  sextant(...args) {
    const options = typeof args.at(-1) === "object" ? args.pop() : {};
    return this.run(binary, args, options);
  }

  /** The sandbox's live processes: `[{ pid, command }]`, where `command` is a list of words. */
  processes() {
    const mark = `SEXTANT_TEST_SANDBOX=${this.root}`;
    const words = (pid, file) => fs.readFileSync(`/proc/${pid}/${file}`, "utf8").split("\0").filter(Boolean);
    return fs.readdirSync("/proc").flatMap((pid) => {
      try {
        const isOurs = /^\d+$/.test(pid) && words(pid, "environ").includes(mark);
        return isOurs ? [{ pid: Number(pid), command: words(pid, "cmdline") }] : [];
      } catch {
        return []; // It has just ended, or is another user's.
      }
    });
  }

  #log() {
    const logs = fs.existsSync(this.runtime) ? fs.readdirSync(this.runtime).filter((it) => it.endsWith(".log")) : [];
    return logs.map((name) => fs.readFileSync(path.join(this.runtime, name), "utf8")).join("");
  }

  /** Stops the daemon, fails if a process is left, and removes the folder. */
  async close() {
    try {
      await Promise.all([...this.#children].map((child) => child.kill("SIGKILL") && once(child, "exit")));
      const left = () => `these processes to end: ${JSON.stringify(this.processes())}\n${this.#log()}`;
      // A shim that still has a message of its client's would start the daemon again.
      await until(left, () => this.processes().every(({ command }) => command[1] !== "proxy"), 30_000);
      await this.sextant("stop", { cwd: this.root });
      await until(left, () => this.processes().length === 0, 30_000);
    } finally {
      for (const { pid } of this.processes()) {
        try {
          process.kill(pid, "SIGKILL");
        } catch {} // It ended by itself.
      }
      fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
    }
  }
}

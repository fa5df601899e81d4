// Sextant's grep and glob beside ripgrep, on the Linux source tree.
//
// Usage: node benches/search.mjs, after `cargo build --release` and `scripts/install-tools bench`.
// Both are timed as whole processes, in turns, and must give the same number of results. It fails if a target is missed.

import assert from "node:assert/strict";
import { execFile, spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const checkout = fileURLToPath(new URL("..", import.meta.url));
const sextant =
  process.env.SEXTANT_TEST_BIN ?? path.resolve(checkout, process.env.CARGO_TARGET_DIR ?? "target", "release/sextant");
const ripgrep = path.join(checkout, ".tools/bin/rg");
const ARCHIVE = "/usr/src/linux-source-6.1.tar.xz";
const ROUNDS = Number(process.env.ROUNDS ?? 7);
/** More than any search here finds, so that Sextant cannot stop early. */
const LIMIT = "100000";

const SEARCHES = [
  ["grep", "kmem_cache_alloc_bulk"],
  ["grep", "tcp_v4_connect"],
  ["grep", "ext4_fill_super"],
  ["grep", "NoSuchNameAnywhere"],
  ["grep", "(?i)drm_atomic_helper_SWAP_state"],
  ["grep", "vfs_(read|write)\\("],
  ["grep", "struct\\s+io_ring_ctx\\s*\\{"],
  ["glob", "**/*.rs"],
  ["glob", "**/sched*.h"],
  ["glob", "**/*.{rs,awk}"],
  ["glob", "net/ipv4/tcp*.c"],
  ["glob", "**/io_uring.*"],
];

const root = fs.mkdtempSync(path.join(os.tmpdir(), "sx-bench-"));
const env = {
  PATH: process.env.PATH,
  HOME: root,
  SEXTANT_RUNTIME_DIR: path.join(root, "run"),
  SEXTANT_LOG: "sextant::search=debug",
};
const rows = [];

/** A shell holds the clock, because Node takes as long to start a process as a warm search does to run. */
const TIMED = 'start=$EPOCHREALTIME; "$@" 3>&-; status=$?; echo "$start $EPOCHREALTIME" >&3; exit $status';

function run(program, args, cwd = root) {
  const options = {
    cwd,
    env,
    encoding: "utf8",
    maxBuffer: 1 << 28,
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  };
  const { status, output, error } = spawnSync("bash", ["--norc", "-c", TIMED, "bash", program, ...args], options);
  assert.ok(status === 0 || status === 1, `${program} ${args.join(" ")}: ${error ?? output[2]}`);
  const [start, end] = output[3].split(" ").map(Number);
  return { ms: (end - start) * 1000, stdout: output[1] };
}

/** Outside any git worktree, since Debian's .gitignore in the tree ignores everything. */
function unpack() {
  const cache = path.join(os.tmpdir(), `sextant-bench-${os.userInfo().uid}`);
  const tree = path.join(cache, "linux-source-6.1");
  if (!fs.existsSync(tree)) {
    fs.mkdirSync(cache, { recursive: true });
    const partial = fs.mkdtempSync(path.join(cache, "partial-"));
    assert.equal(spawnSync("tar", ["-xf", ARCHIVE, "-C", partial], { stdio: "inherit" }).status, 0);
    fs.renameSync(path.join(partial, path.basename(tree)), tree);
    fs.rmdirSync(partial);
  }
  return tree;
}

/** One search by each program. ripgrep gets the flags of OpenCode's tools, and Sextant's default excludes. */
function pair(tree, [kind, pattern]) {
  const flags = kind === "grep" ? ["--hidden", "-n", "-e", pattern] : ["--files", "-g", pattern];
  const excludes = ["node_modules", ".git", "dist"].flatMap((name) => ["-g", `!${name}`]);
  const theirs = run(ripgrep, ["--no-config", ...flags, ...excludes, "."], tree);
  const ours = run(sextant, [kind, pattern, "--dir", tree, "--limit", LIMIT, "--json"]);
  const found = JSON.parse(ours.stdout);
  const count = (found.matches ?? found.files).length;
  assert.equal(count, theirs.stdout.split("\n").length - 1, `results of ${pattern}`);
  assert.equal(count === 0, pattern.startsWith("NoSuch"), `${pattern} has ${count} results`);
  return { ours: ours.ms, theirs: theirs.ms, count };
}

function median(numbers) {
  return numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
}

function medians(sample) {
  const samples = Array.from({ length: ROUNDS }, sample);
  const [ours, theirs] = ["ours", "theirs"].map((who) => median(samples.map((one) => one[who])));
  return { ours, theirs, count: samples[0].count };
}

function record(work, ours, theirs, result, target = "", isMet = true) {
  rows.push([work, ours, theirs, result, isMet ? target : `${target} **missed**`]);
  if (!isMet) process.exitCode = 1;
}

const ms = (time) => `${time.toFixed(time < 100 ? 1 : 0)} ms`;

/** The most memory that a process has held, in megabytes; 0 once it has ended. */
function peakMemory(pid) {
  const status = fs.existsSync(`/proc/${pid}`) ? fs.readFileSync(`/proc/${pid}/status`, "utf8") : "";
  return (/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? 0) / 1024;
}

/** Runs Sextant to its end, and notes its memory meanwhile. */
async function watched(args, cwd) {
  const start = performance.now();
  const running = promisify(execFile)(sextant, args, { cwd, env });
  let megabytes = 0;
  const watch = setInterval(() => {
    megabytes = Math.max(megabytes, peakMemory(running.child.pid));
  }, 5);
  const { stdout } = await running.finally(() => clearInterval(watch));
  return { ms: performance.now() - start, megabytes, stdout };
}

function logged(text, runtime) {
  const logs = fs.readdirSync(runtime).filter((name) => name.endsWith(".log"));
  return logs.some((name) => fs.readFileSync(path.join(runtime, name), "utf8").includes(text));
}

function stop() {
  run(sextant, ["stop"]);
  fs.rmSync(env.SEXTANT_RUNTIME_DIR, { recursive: true, force: true });
}

/** The daemon's start is part of the time. It is stopped at once, so that its indexing does not slow ripgrep. */
function firstSearch(tree) {
  const { ours, theirs } = medians(() => {
    const sample = pair(tree, SEARCHES[0]);
    stop();
    return sample;
  });
  const ratio = ours / theirs;
  record("First grep", ms(ours), ms(theirs), `${ratio.toFixed(2)}× the time`, "at most 1.3×", ratio <= 1.3);
}

/** The seconds until a daemon has logged that its index is built. */
async function indexed(runtime) {
  const start = performance.now();
  while (!logged(": indexed", runtime)) {
    assert.ok(performance.now() - start < 300_000, "the index was never built");
    await pause(50);
  }
  return (performance.now() - start) / 1000;
}

async function index(tree) {
  pair(tree, SEARCHES[0]);
  const seconds = await indexed(env.SEXTANT_RUNTIME_DIR);
  record("Index ready", `${seconds.toFixed(1)} s`, "", "", "within 20 s", seconds <= 20);
}

function laterSearches(tree) {
  const ratios = { grep: [], glob: [] };
  for (const search of SEARCHES) {
    const { ours, theirs, count } = medians(() => pair(tree, search));
    const [kind, pattern] = search;
    ratios[kind].push(theirs / ours);
    const work = `${kind} \`${pattern.replaceAll("|", "\\|")}\`, ${count} results`;
    record(work, ms(ours), ms(theirs), `${(theirs / ours).toFixed(0)}× faster`);
  }
  for (const [kind, all] of Object.entries(ratios)) {
    const ratio = median(all);
    record(`Later ${kind}s, median`, "", "", `${ratio.toFixed(0)}× faster`, "at least 20×", ratio >= 20);
  }
  const overall = median(Object.values(ratios).flat());
  record("All later searches, median", "", "", `${overall.toFixed(0)}× faster`, "at least 20×", overall >= 20);
}

/** What the daemon takes while it only keeps the index, and another program reads the whole tree. */
async function upkeep(tree) {
  const { pid } = JSON.parse(run(sextant, ["status", "--json"]).stdout).daemon;
  const megabytes = peakMemory(pid);
  record("Daemon with the index, peak", `${megabytes.toFixed(0)} MB`, "", "", "under 150 MB", megabytes < 150);
  const threads = `/proc/${pid}/task`;
  const nanoseconds = (id) => Number.parseInt(fs.readFileSync(`${threads}/${id}/schedstat`, "utf8"), 10);
  const used = () => fs.readdirSync(threads).reduce((sum, id) => sum + nanoseconds(id) / 1e6, 0);
  // Until the threads of the last search have ended.
  await pause(12_000);
  const before = used();
  run(ripgrep, ["--no-config", "--hidden", "-c", "reads every file", tree]);
  await pause(10_000);
  const time = used() - before;
  record("Its processor time over a ripgrep run and 10 s", ms(time), "", "", "under 1 ms", Math.abs(time) < 1);
}

/** A search whose directories come from a large compilation database. */
async function database() {
  const [project, folders] = [path.join(root, "app"), 200];
  fs.mkdirSync(project);
  fs.writeFileSync(path.join(project, "sextant.toml"), '[search]\ncompile_commands_dir = "."\n');
  for (let at = 0; at < folders; at++) {
    fs.mkdirSync(path.join(root, `lib/${at}`), { recursive: true });
    fs.writeFileSync(path.join(root, `lib/${at}/found.c`), "");
  }
  const flags = "-DFEATURE=1 -I/usr/include/some/library ".repeat(10);
  const entries = Array.from({ length: 200_000 }, (_, at) => {
    const file = `../lib/${at % folders}/unit${at}.c`;
    return { directory: project, command: `cc ${flags} -c ${file}`, file };
  });
  const text = JSON.stringify(entries, null, 2);
  assert.ok(text.length > 100e6);
  fs.writeFileSync(path.join(project, "compile_commands.json"), text);
  const samples = [];
  for (let round = 0; round < 3; round++) {
    const { stdout, ...sample } = await watched(["glob", "*.c", "--limit", LIMIT, "--json"], project);
    assert.equal(JSON.parse(stdout).files.length, folders);
    samples.push(sample);
  }
  const [time, megabytes] = ["ms", "megabytes"].map((key) => median(samples.map((sample) => sample[key])));
  const work = `A ${(text.length / 1e6).toFixed(0)} MB compilation database`;
  record(work, `${ms(time)}, ${megabytes.toFixed(0)} MB`, "", "", "under 2 s, 100 MB", time < 2000 && megabytes < 100);
}

try {
  const tree = unpack();
  run(ripgrep, ["--no-config", "--hidden", "-c", "fills the page cache", tree]);
  firstSearch(tree);
  await index(tree);
  laterSearches(tree);
  await upkeep(tree);
  await database();
} finally {
  stop();
  fs.rmSync(root, { recursive: true, force: true });
}
for (const row of [["Work", "Sextant", "ripgrep", "Ratio", "Target"], Array(5).fill("---"), ...rows]) {
  console.log(`| ${row.join(" | ")} |`);
}

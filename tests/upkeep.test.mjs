// What the daemon ends by itself, and how a daemon that is no good is replaced.

import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";
import { HOVER, heldServer } from "./support/held-server.mjs";
import { Client, peer, uriOf } from "./support/lsp.mjs";
import { sandbox, until } from "./support/sandbox.mjs";

const ASK = ["query", "hover", "-f", "a.held", "-s", "name"];

const status = async (box) => (await box.sextant("status", "--json", { cwd: box.root })).json;
const roots = async (box) => (await status(box)).servers.map(({ root }) => path.basename(root)).sort();
const hasEnded = (box, pid) => until(`process ${pid} to end`, () => box.processes().every((it) => it.pid !== pid));

/** A sandbox whose `.held` files get a hover at once. */
function answering(t) {
  const box = sandbox(t);
  heldServer(box, "stalling").release();
  return box;
}

async function ask(box, cwd = ".") {
  box.write({ [`${cwd}/a.held`]: "name\n" });
  const { stdout, stderr } = await box.sextant(...ASK, { cwd });
  assert.match(stdout, /a held name/);
  return stderr;
}

async function setBudget(box, megabytes) {
  await box.sextant("stop");
  const settings = path.join(box.env.XDG_CONFIG_HOME, "sextant/config.toml");
  fs.appendFileSync(settings, `[daemon]\nmax_server_megabytes = ${Math.floor(megabytes)}\n`);
}

test("past the memory budget, the least recently used idle server ends", async (t) => {
  const box = answering(t);
  await ask(box);
  const { daemon, servers } = await status(box);
  assert.ok(daemon.memoryBudget > servers[0].memory && daemon.memoryBudget <= os.totalmem() / 2);
  await setBudget(box, (2.5 * servers[0].memory) / 2 ** 20);
  for (const folder of ["a", "b", "a", "c"]) await ask(box, folder);
  await until("one server to end", async () => (await roots(box)).length < 3);
  assert.deepEqual(await roots(box), ["a", "c"]);
  await ask(box, "b");
});

test("no budget ends a server that is in use", async (t) => {
  const box = answering(t);
  await setBudget(box, 1);
  const editor = await Client.start(box, peer());
  const { pid } = await editor.request("state");
  await ask(box, "../other");
  await until("the idle server to end", async () => (await roots(box)).length === 1);
  assert.equal((await editor.request("state")).pid, pid);
});

test("a deleted project's server ends, and a new project of that name gets its own", async (t) => {
  const box = answering(t);
  for (const folder of ["gone", "kept", "replaced"]) await ask(box, folder);
  const [gone, kept, replaced] = (await status(box)).servers.map(({ pid }) => pid);
  for (const folder of ["gone", "replaced"]) fs.rmSync(box.path(folder), { recursive: true });
  await ask(box, "replaced");
  await hasEnded(box, gone);
  await hasEnded(box, replaced);
  assert.deepEqual(await roots(box), ["kept", "replaced"]);
  assert.equal((await status(box)).servers[0].pid, kept);
});

test("a query that is cancelled, or whose command is killed, stops at the server", async (t) => {
  const [box, other] = [sandbox(t), sandbox(t)];
  const [server, othersServer] = [heldServer(box, "stalling"), heldServer(other, "stalling")];
  for (const it of [box, other]) it.write({ "sextant.toml": "[query]\ntimeout = 3600\n" });
  const editor = await Client.start(box, ["held"]);
  const answer = editor.call("sextant/query", HOVER, "asked");
  await until("the hover", () => server.hasReceived("textDocument/hover"));
  editor.notify("$/cancelRequest", { id: "asked" });
  assert.equal((await answer).error.code, -32800);
  await until("the cancel", () => server.hasReceived("$/cancelRequest"));

  const command = other.spawn("sextant", ASK);
  await until("the hover", () => othersServer.hasReceived("textDocument/hover"));
  command.kill("SIGKILL");
  await until("the cancel", () => othersServer.hasReceived("$/cancelRequest"));
});

test("a daemon whose folder was deleted leaves, and its clients join the next one", async (t) => {
  const box = answering(t);
  const editor = await Client.start(box, peer());
  editor.edit(box.path("a.x"), "kept");
  const old = [(await status(box)).daemon.pid, (await editor.request("state")).pid];
  fs.rmSync(box.runtime, { recursive: true });
  await ask(box, "../other");
  for (const pid of old) await hasEnded(box, pid);
  assert.equal((await editor.hover(box.path("a.x"))).result.contents, "kept");
  assert.deepEqual(await roots(box), ["other", "project"]);

  const unused = sandbox(t);
  await unused.sextant("grep", "x", "--dir", ".");
  fs.rmSync(unused.runtime, { recursive: true });
  await until("the daemon to leave", () => unused.processes().length === 0);
  assert.ok(!fs.existsSync(unused.runtime));
});

test("a daemon that a signal has stopped is replaced by whoever waits for it", async (t) => {
  const box = answering(t);
  const stopDaemon = async () => {
    const { pid } = (await status(box)).daemon;
    process.kill(pid, "SIGSTOP");
    return pid;
  };
  await ask(box);
  const first = await stopDaemon();
  assert.doesNotMatch(await ask(box), /no daemon can run/);
  await hasEnded(box, first);

  const editor = await Client.start(box, peer(), { params: { rootUri: uriOf(box.home) } });
  editor.edit(box.path("a.x"), "kept");
  const second = await stopDaemon();
  assert.equal((await editor.hover(box.path("a.x"))).result.contents, "kept");
  await hasEnded(box, second);

  await editor.leave();
  await stopDaemon();
  assert.equal((await box.sextant("stop")).code, 0);
  await until("every process to end", () => box.processes().length === 0);
});

test("a shell with a low limit on open files leaves no daemon in the way of later ones", async (t) => {
  const box = answering(t);
  const limited = (files, command) => ["sh", ["-c", `ulimit -n ${files} && exec sextant ${command.join(" ")}`]];
  const alone = await box.run(...limited(64, ASK));
  assert.match(alone.stdout, /a held name/);
  assert.match(alone.stderr, /only 64 files/);
  assert.equal((await status(box)).daemon, null);

  const editor = new Client(box.spawn(...limited(200, ["proxy", ...peer()])));
  await editor.request("initialize", { rootUri: uriOf(box.home), capabilities: {} });
  editor.edit(box.path("a.x"), "kept");
  const cramped = (await status(box)).daemon.pid;
  assert.match((await box.run(...limited(200, ASK))).stdout, /a held name/);
  assert.equal((await status(box)).daemon.pid, cramped);

  assert.equal(await ask(box), "");
  await hasEnded(box, cramped);
  const limits = fs.readFileSync(`/proc/${(await status(box)).daemon.pid}/limits`, "utf8");
  assert.ok(Number(/open files +(\d+)/.exec(limits)[1]) >= 1024);
  assert.equal((await editor.hover(box.path("a.x"))).result.contents, "kept");
});

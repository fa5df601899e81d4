// The daemon: one for everyone, gone when idle, and no loss to its clients when it dies.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Client, frame, peer, readFrames, uriOf } from "./support/lsp.mjs";
import { binary, sandbox, until } from "./support/sandbox.mjs";

const status = async (box) => (await box.sextant("status", "--json")).json;
const daemons = (box) => box.processes().filter(({ command }) => command[1] === "daemon");
const serverOf = async (client) => (await client.request("state")).pid;

test("status starts nothing; twenty clients at once get one daemon and one server", async (t) => {
  const box = sandbox(t);
  assert.equal((await status(box)).daemon, null);
  const clients = await Promise.all(Array.from({ length: 20 }, () => Client.start(box, peer())));
  const pids = new Set(await Promise.all(clients.map(serverOf)));
  const { daemon, servers, log } = await status(box);
  assert.deepEqual(
    servers.map(({ pid, clients, root, state }) => [pid, clients, root, state]),
    [[...pids, 20, box.project, "running"]],
  );
  assert.ok(servers[0].memory > 1e6);
  assert.deepEqual(
    daemons(box).map(({ pid }) => pid),
    [daemon.pid],
  );
  assert.equal((await clients[0].request("state")).initialize.processId, daemon.pid);
  assert.match(
    (await box.sextant("status")).stdout,
    new RegExp(`Log: ${log}\nPID .*\n${servers[0].pid} +running +20 +0 +\\d+ MB`),
  );

  assert.equal(fs.statSync(box.runtime).mode & 0o777, 0o700);
  const sockets = fs
    .readdirSync(`/proc/${daemon.pid}/fd`)
    .map(
      (fd) => /socket:\[(\d+)/.exec(fs.readlinkSync(`/proc/${daemon.pid}/fd/${fd}`, { throwIfNoEntry: false }))?.[1],
    );
  const unix = fs.readFileSync("/proc/net/unix", "utf8");
  assert.ok(unix.includes(box.runtime) && sockets.some(Boolean));
  assert.ok(sockets.filter(Boolean).every((inode) => unix.includes(` ${inode}`)));
});

test("another root, argument, option or environment is another server", async (t) => {
  const box = sandbox(t);
  const variants = [
    [peer()],
    [peer("silent")],
    [peer(), { params: { rootUri: uriOf(box.home) } }],
    [peer(), { params: { initializationOptions: { strict: true } } }],
    [peer(), { env: { VIRTUAL_ENV: box.home } }],
    [peer(), { env: { EDITOR: "irrelevant" }, params: { initializationOptions: {} } }],
  ];
  const pids = [];
  for (const [words, options] of variants) pids.push(await serverOf(await Client.start(box, words, options)));
  assert.deepEqual(
    pids.map((pid) => pids.indexOf(pid)),
    [0, 1, 2, 3, 4, 0],
  );
});

test("each client is answered from its own text, and gets that text's diagnostics", async (t) => {
  const box = sandbox(t);
  const clients = [await Client.start(box, peer()), await Client.start(box, peer())];
  for (const [index, client] of clients.entries()) client.edit(box.path("a.x"), `wrong ${index}`);
  for (const [index, client] of clients.entries()) {
    await client.hears((message) => message.params?.diagnostics);
    assert.equal((await client.hover(box.path("a.x"))).result.contents, `wrong ${index}`);
    const reports = client.heard.flatMap((message) => message.params?.diagnostics ?? []);
    assert.deepEqual([...new Set(reports.map((report) => report.message))], [`wrong ${index}`]);
  }
});

test("a joiner that takes no registrations is told of a registered feature when it arrives", async (t) => {
  const box = sandbox(t);
  const rich = await Client.start(box, peer(), {
    capabilities: { textDocument: { formatting: { dynamicRegistration: true } } },
  });
  await rich.request("ask", {
    method: "client/registerCapability",
    params: { registrations: [{ id: "1", method: "textDocument/formatting" }] },
  });
  assert.deepEqual((await Client.start(box, peer())).greeting.result.capabilities.documentFormattingProvider, {});
});

test("a file that a query left open follows the disk for an editor", async (t) => {
  const box = sandbox(t);
  box.write({ "a.x": "main old" });
  const client = await Client.start(box, peer());
  await client.request("sextant/query", { operation: "hover", filePath: "a.x", symbol: "main" });
  box.write({ "a.x": "main new" });
  await until("the new text", async () => (await client.request("state")).texts[uriOf(box.path("a.x"))] === "main new");
});

test("a client that stops reading is dropped, and holds nobody up", async (t) => {
  const box = sandbox(t);
  const [stalled, client] = [await Client.start(box, peer()), await Client.start(box, peer())];
  stalled.child.stdout.pause();
  for (let round = 0; round < 10; round++) assert.equal(await client.request("shout", 8), "shouted");
  assert.equal((await status(box)).servers[0].clients, 1);
});

test("a server outlives a killed client until the idle time ends, and then the daemon leaves", async (t) => {
  const box = sandbox(t);
  const first = await Client.start(box, peer());
  const pid = await serverOf(first);
  first.child.kill("SIGKILL");
  await until("the client to be gone", async () => (await status(box)).servers[0].clients === 0);
  assert.equal(await serverOf(await Client.start(box, peer())), pid);

  const brief = sandbox(t);
  brief.write({ [path.join(brief.home, ".config/sextant/config.toml")]: "[daemon]\nidle_timeout = 0.2\n" });
  await (await Client.start(brief, peer("stubborn"))).leave();
  await until("the daemon and its server to leave", () => brief.processes().length === 0);
});

test("after stop, a shim starts nothing until its client's next message", async (t) => {
  const box = sandbox(t);
  const client = await Client.start(box, peer());
  client.edit(box.path("a.x"), "kept");
  const waiting = client.call("hang");
  await client.request("state");
  assert.equal((await box.sextant("stop")).code, 0);
  assert.match((await waiting).error.message, /sextant stop/);
  assert.equal((await status(box)).daemon, null);
  await until("only the shim to be left", () => box.processes().length === 1);
  assert.equal((await client.hover(box.path("a.x"))).result.contents, "kept");
});

test("a killed daemon leaves no process, and its clients carry on", async (t) => {
  const box = sandbox(t);
  const client = await Client.start(box, peer("stubborn"));
  client.notify("workspace/didChangeConfiguration", { settings: { tabs: 3 } });
  client.edit(box.path("a.x"), "linger here");
  const range = { start: { line: 0, character: 7 }, end: { line: 0, character: 11 } };
  client.notify("textDocument/didChange", {
    textDocument: { uri: uriOf(box.path("a.x")), version: 2 },
    contentChanges: [{ range, text: "on" }],
  });
  const [reading, writing] = [client.hover(box.path("a.x")), client.call("hang")];
  const old = [await serverOf(client), await client.request("child")];
  box.write({ "go on": "" });
  process.kill((await status(box)).daemon.pid, "SIGKILL");
  assert.equal((await reading).result.contents, "linger on");
  assert.match((await writing).error.message, /daemon ended/);
  assert.deepEqual((await client.request("state")).notifications[1].params, { settings: { tabs: 3 } });
  await until("the old server and its child to end", () => box.processes().every(({ pid }) => !old.includes(pid)));
  assert.equal(client.heard.filter((message) => message.result?.capabilities).length, 1);
});

test("a daemon that dies within a large reply costs the client no frame that is not JSON", async (t) => {
  const box = sandbox(t);
  const [child, bodies] = [box.spawn(binary, ["proxy", ...peer()]), []];
  const send = (id, method, params) => child.stdin.write(frame({ id, method, params }));
  const reply = (id) => until(`reply ${id}`, () => bodies.find((it) => it.includes(`"id":${id},`) && it.endsWith("}")));
  readFrames(child.stdout, (text) => bodies.push(text));
  send(1, "initialize", { capabilities: {} });
  await reply(1);
  send(undefined, "initialized", {});
  const { pid } = (await status(box)).daemon;
  const bytesRead = () => Number(/rchar: (\d+)/.exec(fs.readFileSync(`/proc/${pid}/io`, "utf8"))[1]);
  const before = bytesRead();
  // The first reply blocks the shim, so the daemon can send only the beginning of the second.
  child.stdout.pause();
  send(2, "big", 8 << 20);
  await until("the first reply to begin", () => child.stdout.readableLength > 1000);
  send(3, "big", 8 << 20);
  await until("the daemon to have the second reply", () => bytesRead() - before > 16 << 20);
  await status(box);
  process.kill(pid, "SIGKILL");
  await until("the daemon to end", () => box.processes().every((it) => it.pid !== pid));
  child.stdout.resume();
  assert.equal(JSON.parse(await reply(2)).result.length, 8 << 20);
  assert.match(JSON.parse(await reply(3)).error.message, /daemon ended/);
  send(4, "big", 8 << 20);
  assert.equal(JSON.parse(await reply(4)).result.length, 8 << 20);
  assert.deepEqual(bodies.map((body) => JSON.parse(body).id).filter(Boolean), [1, 2, 3, 4]);
});

test("the daemon of an earlier release leaves once no editor uses it, and at a stop", async (t) => {
  for (const command of [["grep", "x", "--dir", "."], ["stop"]]) {
    const [earlier, box] = [sandbox(t), sandbox(t)];
    const editor = await Client.start(earlier, peer());
    const stem = `sextant-${(await status(earlier)).daemon.version}`;
    fs.mkdirSync(box.runtime, { mode: 0o700 });
    for (const end of ["sock", "lock"]) {
      fs.symlinkSync(path.join(earlier.runtime, `${stem}.${end}`), path.join(box.runtime, `sextant-0.0.1.${end}`));
    }
    const { stdout } = await box.sextant(...command);
    if (command[0] === "stop") assert.match(stdout, /Stopped/);
    else assert.equal(await serverOf(editor), (await status(earlier)).servers[0].pid);
    await editor.leave();
    await until("the earlier daemon to leave", () => daemons(earlier).length === 0);
  }
});

test("a stale socket, another version's files and a long path are no obstacle", async (t) => {
  const box = sandbox(t);
  const version = (await box.sextant("--version")).stdout.trim().replace(" ", "-");
  box.write({ [path.join(box.runtime, `${version}.sock`)]: "", [path.join(box.runtime, "sextant-0.0.1.sock")]: "" });
  await Client.start(box, peer());
  assert.equal((await status(box)).servers.length, 1);

  const deep = sandbox(t);
  deep.env.SEXTANT_RUNTIME_DIR = path.join(deep.root, "x".repeat(120));
  await Client.start(deep, peer());
  assert.equal((await status(deep)).servers.length, 1);
});

test("where no daemon can start, the same work is done in the process, with a word on why", async (t) => {
  // No user can create anything below a file, or in /proc.
  for (const folder of ["a.x/run", "/proc/sextant"]) {
    const box = sandbox(t);
    box.write({ "a.x": "main" });
    box.fixture("clangd");
    box.env.SEXTANT_RUNTIME_DIR = box.path(folder);
    const client = await Client.start(box, peer());
    assert.equal((await client.request("state")).initialize.processId, client.child.pid);
    await client.leave();
    assert.match(client.stderr, /no daemon can run/);
    const { json, stderr } = await box.sextant("query", "findReferences", "-s", "getUltimateAnswer", "--json");
    assert.deepEqual([json.status, json.total, /no daemon can run/.test(stderr)], ["complete", 4, true]);
    assert.equal((await box.sextant("grep", "42", "--dir", "src")).code, 0);
  }
});

test("the log is bounded", async (t) => {
  const box = sandbox(t);
  const client = await Client.start(box, peer(), { env: { SEXTANT_LOG: "debug" } });
  await client.request("flood", 20);
  const { log } = await status(box);
  await until("the log to turn over", () => fs.existsSync(`${log}.old`));
  await box.sextant("stop");
  assert.ok(fs.statSync(log).size + fs.statSync(`${log}.old`).size < 2.2e6);
});

test("past the limit of clients, one more is refused at once", async (t) => {
  const box = sandbox(t);
  // The daemon starts with the limit on open files that macOS gives.
  await box.run("sh", ["-c", "ulimit -S -n 256 && exec sextant grep x --dir ."]);
  for (let batch = 0; batch < 16; batch++)
    await Promise.all(Array.from({ length: 16 }, () => Client.start(box, peer())));
  assert.match((await Client.start(box, peer())).greeting.error.message, /limit of 256 clients/);
});

test("a server that is ended gets exit after its reply to shutdown, or after a wait for it", async (t) => {
  for (const [habit, order] of [
    ["slow-to-stop", "reply exit "],
    ["deaf-to-stop", "exit "],
  ]) {
    const box = sandbox(t);
    await Client.start(box, peer(habit));
    await box.sextant("stop");
    assert.equal(fs.readFileSync(box.path("farewell"), "utf8"), order);
  }
});

test("a server is told of just the kinds of change on disk that it asked for", async (t) => {
  const box = sandbox(t);
  box.write({ "a.new": "", "a.any": "", "a.old": "" });
  const client = await Client.start(box, peer());
  box.write({ "a.old": "changed before anyone looks" });
  const watchers = [
    { globPattern: "**/*.new", kind: 1 },
    { globPattern: "**/*.old", kind: 2 },
    { globPattern: "**/*.any" },
  ];
  const registration = { id: "w", method: "workspace/didChangeWatchedFiles", registerOptions: { watchers } };
  await client.request("ask", { method: "client/registerCapability", params: { registrations: [registration] } });
  await Client.start(box, peer());
  const changes = async () =>
    (await client.request("state")).notifications
      .flatMap(({ params }) => params?.changes ?? [])
      .map(({ uri, type }) => `${path.basename(uri)} ${type}`);
  box.write({ "b.new": "" });
  await until("the new file to be reported", async () => (await changes()).includes("b.new 1"));
  for (const name of ["a.new", "a.any"]) fs.rmSync(box.path(name));
  await until("the deletion to be reported", async () => (await changes()).includes("a.any 3"));
  const all = await changes();
  assert.deepEqual([all.includes("a.old 2"), all.includes("a.new 3")], [true, false]);
});

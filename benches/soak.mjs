// Eight clients with eight texts of one file, 100,000 requests, and a server that is killed 50 times.

import assert from "node:assert/strict";
import { Client, peer } from "../tests/support/lsp.mjs";
import { inSandbox, megabytes, table, timed } from "./measure.mjs";

const CLIENTS = 8;
const REQUESTS = 100_000;
const KILLS = 50;
const IN_FLIGHT = 4;

async function soak(box) {
  const clients = await Promise.all(Array.from({ length: CLIENTS }, () => Client.start(box, peer("silent"))));
  const { daemon } = (await box.sextant("status", "--json")).json;
  const counts = { sent: 0, right: 0, errors: 0, kills: 0 };
  const memory = [];
  const kill = async () => {
    memory.push(megabytes(daemon.pid, "VmRSS"));
    process.kill((await clients[0].request("state")).pid, "SIGKILL");
    counts.kills++;
  };
  const work = async (client, index) => {
    while (counts.sent < REQUESTS) {
      if (counts.sent++ % (REQUESTS / KILLS) === 1000) await kill();
      const { result, error } = await client.hover(box.path("a.x"));
      if (error) counts.errors++;
      else if (result.contents === `text ${index}`) counts.right++;
    }
  };
  for (const [index, client] of clients.entries()) client.edit(box.path("a.x"), `text ${index}`);
  const workers = clients.flatMap((client, index) =>
    Array.from({ length: IN_FLIGHT }, () => () => work(client, index)),
  );
  const [time] = await timed(() => Promise.all(workers.map((worker) => worker())));
  const { restarts } = (await box.sextant("status", "--json")).json.servers[0];
  for (const client of clients) {
    assert.equal(await client.leave(), 0);
    const ids = client.heard.filter((message) => !message.method).map((message) => message.id);
    assert.equal(new Set(ids).size, ids.length, "a request was answered twice");
  }
  const [early, late] = [memory[4], memory.at(-1)];
  table([
    {
      Requests: counts.sent,
      "Answered once, from the right text": counts.right,
      Errors: counts.errors,
      Kills: counts.kills,
      Restarts: restarts,
      "Daemon at a tenth": `${early.toFixed(1)} MB`,
      "At the end": `${late.toFixed(1)} MB`,
      Time: `${(time / 1000).toFixed()} s`,
    },
  ]);
  assert.deepEqual([counts.right, restarts], [REQUESTS, KILLS]);
  assert.ok(late < early + 2, "the daemon's memory grows");
}

// Closing the sandbox fails if a process is left.
export default () => inSandbox(soak);

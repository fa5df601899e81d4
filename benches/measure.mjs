// What the benchmarks share: timing, medians, tables and a sandbox.

import fs from "node:fs";
import { Client, uriOf } from "../tests/support/lsp.mjs";
import { Sandbox } from "../tests/support/sandbox.mjs";

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** `[milliseconds, result]` */
export async function timed(work) {
  const start = performance.now();
  const result = await work();
  return [performance.now() - start, result];
}

/** Runs each contender once a round, so that a change in the machine's load falls on all. Gives their samples. */
export async function interleaved(rounds, contenders) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, measure] of Object.entries(contenders)) samples[name].push(...[await measure(round)].flat());
  }
  return samples;
}

export function table(rows) {
  const line = (cells) => console.log(`| ${cells.join(" | ")} |`);
  line(Object.keys(rows[0]));
  line(Object.keys(rows[0]).map(() => "---"));
  for (const row of rows) line(Object.values(row));
  console.log();
}

/** A language server of the benchmark's own, with no Sextant before it. */
export async function direct(box, [program, ...args], cwd = box.project) {
  const server = new Client(box.spawn(program, args, { cwd }));
  const capabilities = { window: { workDoneProgress: true } };
  const initializationOptions = { tsserver: { useSyntaxServer: "never" }, disableAutomaticTypingAcquisition: true };
  await server.request("initialize", { rootUri: uriOf(cwd), capabilities, initializationOptions });
  server.notify("initialized", {});
  return server;
}

export const indexed = (client) =>
  client.hears(({ params }) => params?.token === "backgroundIndexProgress" && params.value?.kind === "end");

/** A field of `/proc/PID/FILE` that counts kilobytes, in megabytes. */
export const megabytes = (pid, field, file = "status") =>
  Number(new RegExp(`^${field}:\\s*(\\d+)`, "m").exec(fs.readFileSync(`/proc/${pid}/${file}`, "utf8"))[1]) / 1024;

export async function inSandbox(work) {
  const box = new Sandbox();
  try {
    return await work(box);
  } finally {
    await box.close();
  }
}

// Cost at a usual size and at ten times that; then each limit passed, under a cap on memory and time.

import assert from "node:assert/strict";
import fs from "node:fs";
import { Client, peer } from "../tests/support/lsp.mjs";
import { inSandbox, interleaved, median, table, timed } from "./measure.mjs";

const times = (count, item) => Array.from({ length: count }, (_, index) => item(index));
const succeeds = async (run) => assert.equal((await run).code, 0, (await run).stderr);
const locating = (box, text, fragment) => {
  const file = `${text.length}-${fragment.length}.ts`;
  box.write({ [file]: text });
  return () => succeeds(box.sextant("locate", "-b", "-f", file, "-s", "settle", "-F", fragment));
};
const fetching = (client, size) => async () => {
  assert.equal((await client.request("big", size)).length, size);
  client.heard.length = 0;
};

/** Each takes a scale, 1 or 10, and gives the work to time. */
const GROWTH = {
  "Source file of 1 MB": (box, scale) =>
    locating(
      box,
      times(25_000 * scale, (n) => `const v${n} = settle(${n}, "some text");\n`).join(""),
      "v7 = settle(7, 'other')",
    ),
  "Minified line of 1 MB": (box, scale) =>
    locating(box, times(50_000 * scale, (n) => `v${n}=settle(${n});`).join(""), "v7=settle(8)"),
  "One token repeated, 1 MB": (box, scale) => locating(box, "settle ".repeat(150_000 * scale), "settle settle other"),
  "Fragment of 6 kB": (box, scale) =>
    locating(
      box,
      times(9000, (n) => `v${n} = settle(${n});\n`).join(""),
      times(270 * scale, (n) => `w${n} = settle(${n});\n`).join(""),
    ),
  "Pattern of 3 kB": (box, scale) => {
    box.write({ "shared/a.ts": times(9000, (n) => `name${n}\n`).join("") });
    return () => succeeds(box.sextant("grep", times(300 * scale, (n) => `name${n}`).join("|"), "--dir", "shared"));
  },
  "Frame of 10 MB": async (box, scale) => fetching(await Client.start(box, peer()), scale * 1e7),
  "The same frame without Sextant": (box, scale) =>
    fetching(new Client(box.spawn(peer()[1], peer().slice(2))), scale * 1e7),
  "900 requests in flight": async (box, scale) => {
    const client = await Client.start(box, peer());
    return () => Promise.all(times(900 * scale, () => client.request("big", 10)));
  },
  "20 clients": (box, scale) => async () => {
    const clients = await Promise.all(times(20 * scale, () => Client.start(box, peer())));
    await Promise.all(clients.map((client) => client.leave()));
  },
};

const PAST = {
  "Frame of 1 TB": [
    ["proxy", "--no-share", ...peer()],
    /larger than the limit/,
    "Content-Length: 1000000000000\r\n\r\n",
  ],
  "Header of 20 MB": [["proxy", "--no-share", ...peer()], /without a complete frame header/, "x".repeat(2e7)],
  "Source file of 10 GB": [["locate", "-f", "huge.ts", "-s", "a", "-F", "a"], /larger than the limit/],
  "Fragment of 100 kB": [["locate", "-f", "a.ts", "-s", "a", "-F", "a ".repeat(5e4)], /INPUT_TOO_LARGE/],
  "Pattern of 100 kB": [["grep", "a".repeat(1e5), "--dir", "."], /past the limit/],
  "Pattern that compiles to gigabytes": [["grep", "((\\w{100}){100}){100}", "--dir", "."], /size limit/],
  "Settings nested 100,000 deep": [["grep", "a"], /nest/, "", "deep"],
};

async function refusal(box, name, [words, message, input, cwd]) {
  const capped = ["--as=2000000000", "--cpu=10", "sextant", ...words];
  const [time, run] = await timed(() => box.run("prlimit", capped, { input, cwd }));
  assert.equal(run.code, 1, name);
  assert.match(run.stdout + run.stderr, message);
  return { Input: name, "Refused in": `${time.toFixed()} ms` };
}

export default async function run() {
  const rows = [];
  for (const [Input, prepare] of Object.entries(GROWTH)) {
    await inSandbox(async (box) => {
      const [usual, large] = [await prepare(box, 1), await prepare(box, 10)];
      const samples = await interleaved(5, {
        usual: async () => (await timed(usual))[0],
        large: async () => (await timed(large))[0],
      });
      const [one, ten] = [median(samples.usual), median(samples.large)];
      rows.push({
        Input,
        Time: `${one.toFixed()} ms`,
        "At ten times the size": `${ten.toFixed()} ms`,
        Growth: `${(ten / one).toFixed(1)}×`,
      });
    });
  }
  table(rows);
  await inSandbox(async (box) => {
    box.write({ "a.ts": "a", "huge.ts": "", "deep/opencode.json": `{"plugin": ["sextant"], "x": ${"[".repeat(1e5)}` });
    fs.truncateSync(box.path("huge.ts"), 1e10);
    const refusals = [];
    for (const [name, test] of Object.entries(PAST)) refusals.push(await refusal(box, name, test));
    table(refusals);
  });
  // Caches and noise may add half again; a square would be a hundredfold.
  assert.deepEqual(
    rows.filter((row) => Number.parseFloat(row.Growth) > 15),
    [],
  );
}

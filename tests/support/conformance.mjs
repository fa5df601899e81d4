// The steps that every preset passes on its real server. tests/presets/README.md gives the fixtures' format.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { assertCountsAddUp } from "./answers.mjs";
import { places } from "./projects.mjs";
import { checkout, until } from "./sandbox.mjs";
import { parseCase, words } from "./txtar.mjs";

const folder = path.join(checkout, "tests/presets");
const LAYERS = ["added", "broken", "breaking"];

/** One for each preset: `{ name, head, layers }`. A layer has the files of one state, marks included. */
export const fixtures = fs
  .readdirSync(folder)
  .filter((file) => file.endsWith(".txtar"))
  .map((file) => {
    const text = fs.readFileSync(path.join(folder, file), "utf8");
    const lines = text.split("\n-- ")[0].matchAll(/^(\w+): (.*)$/gm);
    const head = Object.fromEntries([...lines].map(([, key, value]) => [key, words(value)]));
    const layers = { base: {}, added: {}, broken: {}, breaking: {} };
    for (const [name, content] of Object.entries(parseCase(text).files)) {
      const layer = LAYERS.find((it) => name.startsWith(`${it}/`));
      layers[layer ?? "base"][layer ? name.slice(layer.length + 1) : name] = content;
    }
    return { name: path.basename(file, ".txtar"), head, layers };
  });

/** The lines with a mark, as `path:line`. */
export function marked(files, mark) {
  const inFile = ([name, text]) =>
    text.split("\n").flatMap((line, at) => (line.includes(mark) ? [`${name}:${at + 1}`] : []));
  return Object.entries(files).flatMap(inFile).sort();
}

const mapTexts = (files, change) =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [name, change(text)]));
const plain = (box, files) =>
  mapTexts(files, (text) => text.replace(/[⟦⟧⟨⟩«»✗]/g, "").replaceAll("@ROOT@", box.project));

/** Writes the fixture's project, with the npm packages that it depends on. */
export function layOut(box, { head, layers }) {
  box.write(plain(box, layers.base));
  for (const [name, from = name] of (head.packages ?? []).map((it) => it.split("="))) {
    fs.mkdirSync(box.path("node_modules"), { recursive: true });
    fs.symlinkSync(fs.realpathSync(path.join(checkout, "node_modules", from)), box.path("node_modules", name));
  }
}

export async function conform(t, box, fixture) {
  const { name, head, layers } = fixture;
  const write = (files) => box.write(plain(box, files));
  /** Runs a command, and checks its status: `complete`, or else `partial` with the note that the fixture gives. */
  const run = async (step, ...args) => {
    const { json, stdout } = await box.sextant(...args, "--json", "--timeout=170");
    const story = `${args.join(" ")}\n${stdout.replaceAll(box.project, "")}`;
    const code = head.partial?.find((it) => it.startsWith(`${step}=`))?.split("=")[1];
    assert.equal(json.status, code ? "partial" : "complete", story);
    assert.ok(!code || json.notes.some((note) => note.code === code), story);
    assertCountsAddUp(json, box.project);
    return { ...json, story };
  };
  const expectPlaces = (items, expected, story) => assert.deepEqual(places(box, items), expected, story);
  const references = async (files, symbol = head.symbol, mark = "⟦") => {
    const { results, story } = await run("references", "query", "findReferences", ...symbol);
    expectPlaces(results, marked(files, mark), story);
  };
  const step = (title, body) =>
    t.test(title, async () => {
      try {
        await body();
      } finally {
        for (const file of Object.keys(layers.added)) fs.rmSync(box.path(file), { force: true });
        const isChanged = ([file, text]) => box.read(file) !== text;
        box.write(Object.fromEntries(Object.entries(plain(box, layers.base)).filter(isChanged)));
      }
    });
  const servers = async () => (await box.sextant("status", "--json")).json.servers;

  layOut(box, fixture);
  const git = async (...args) => assert.equal((await box.run("git", args)).code, 0);
  await git("init", "-q");
  box.write({ ".git/info/exclude": "node_modules\n" });
  await git("add", ".");
  await git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "base");

  await step("cold references", async () => {
    await references(layers.base);
    const preset = fs.readFileSync(path.join(checkout, `config/presets/${name}.toml`), "utf8");
    const [, program = "typescript-language-server"] = preset.match(/^command = \[\s*"([^"]+)/m) ?? [];
    assert.ok(
      (await servers()).some(({ command }) => command[0] === program),
      `${program} did not answer`,
    );
  });

  await step("a decoy", () => references(layers.base, head.decoy, "⟨"));

  await step("readSymbol", async () => {
    const { results, story } = await run("readSymbol", "query", "readSymbol", ...head.symbol);
    const [, body] = Object.values(layers.base)
      .join("")
      .match(/«([^»]*)»/);
    assert.deepEqual(
      results.map((it) => it.body.trim()),
      [plain(box, { body }).body],
      story,
    );
  });

  await step("shell edits", async () => {
    const lower = (text) => (text.includes("⟦") ? text.replace("\n", "\n\n\n") : text);
    const edited = { ...mapTexts(layers.base, lower), ...layers.added };
    write(Object.fromEntries(Object.entries(edited).filter(([, text]) => text.includes("⟦"))));
    await references(edited);
    for (const file of Object.keys(layers.added)) fs.rmSync(box.path(file));
    await references(mapTexts(layers.base, lower));
  });

  await step("a killed server", async () => {
    const pids = (await servers()).map((server) => server.pid).filter(Boolean);
    assert.notEqual(pids.length, 0);
    for (const pid of pids) process.kill(pid, "SIGKILL");
    await until("the servers to end", () => box.processes().every(({ pid }) => !pids.includes(pid)));
    await references(layers.base);
  });

  await step("diagnostics", async () => {
    const [file] = Object.keys(layers.broken);
    for (const files of [layers.base, layers.broken, layers.base]) {
      write({ [file]: files[file] });
      const { results, story } = await run("diagnostics", "query", "diagnostics", "-f", file);
      const errors = results.filter((it) => it.severity === "error");
      expectPlaces(errors, files === layers.broken ? marked(files, "✗") : [], story);
    }
  });

  await step("check", async () => {
    write(layers.breaking);
    const { errors, story } = await run("check", "check");
    expectPlaces(errors, marked({ ...layers.base, ...layers.breaking }, "✗"), story);
  });

  await step("rename", async () => {
    for (const [code, ...symbol] of head.refused ? [head.refused] : []) {
      const { json, stdout } = await box.sextant("rename", ...symbol, "--to", "other", "--apply", "--json");
      assert.deepEqual([json.applied, json.notes.some((note) => note.code === code)], [false, true], stdout);
    }
    const to = Object.values(layers.base).join("").includes("⟦S") ? "Clear" : "clear";
    const args = ["rename", ...head.symbol, "--to", to, "--apply"];
    const { applied, story } = await run("rename", ...args);
    assert.equal(applied, true, story);
    const renamed = mapTexts(layers.base, (text) => text.replace(/⟦\w+⟧/g, to));
    for (const [file, text] of Object.entries(plain(box, renamed))) assert.equal(box.read(file), text, story);
  });

  await step("asking changes nothing", async () => {
    const status = async () => (await box.run("git", ["status", "--porcelain"])).stdout;
    assert.equal(await status(), "", "an earlier step wrote into the project");
    const hook = (hook_event_name) =>
      box.sextant("hook", { input: JSON.stringify({ hook_event_name, session_id: "one", tool_name: "Bash" }) });
    await box.sextant("trust");
    await hook("SessionStart");
    write(layers.breaking);
    const before = await status();
    await hook("PostToolUse");
    await box.sextant("doctor");
    await box.sextant("stop");
    assert.equal(await status(), before);
  });
}

// The plugin in the real OpenCode when things go wrong or take long.

import assert from "node:assert/strict";
import path from "node:path";
import test from "node:test";
import { patientHooks } from "./support/breakable.mjs";
import { HOVER, heldServer } from "./support/held-server.mjs";
import { monorepo, OPTIONS } from "./support/monorepo.mjs";
import { init, opencode, VERSIONS_BY_WEIGHT } from "./support/opencode.mjs";
import { binary, sandbox, until } from "./support/sandbox.mjs";
import { inTerminal } from "./support/terminal.mjs";

const services = (box) =>
  box.processes().filter(({ command }) => command[1] === "serve" && /sextant$/.test(command[0]));

for (const version of VERSIONS_BY_WEIGHT) {
  test(`OpenCode ${version}: without the binary, the built-in results stay and each call says what is missing`, async (t) => {
    const box = await monorepo(t);
    await init(box, { cwd: "team", options: OPTIONS });
    const script = async (model) => {
      const found = await model.call("grep", { pattern: "UserRecord" });
      assert.match(
        found,
        /^Found 2 matches[\s\S]*\n\(External dependencies not searched: shared types, библиотека - .*\)$/,
      );
      assert.match(
        await model.call("lsp", { operation: "hover", symbol: "user" }),
        /Cannot run .*nowhere.*SEXTANT_BIN/,
      );
    };
    await opencode(box, version, script, { cwd: "team/app", env: { SEXTANT_BIN: box.path("nowhere") } });
  });

  test(`OpenCode ${version}: a binary that is killed fails one call, and the next starts it again`, async (t) => {
    const box = sandbox(t);
    const server = heldServer(box, "stalling");
    await init(box);
    await opencode(box, version, async (model) => {
      const interrupted = model.call("lsp", HOVER);
      await until("the hover", () => server.hasReceived("textDocument/hover"));
      process.kill(services(box)[0].pid, "SIGKILL");
      assert.match(await interrupted, /Sextant ended \(SIGKILL\)/);
      server.release();
      assert.match(await model.call("lsp", HOVER), /a held name/);
    });
    await until("the service to end with OpenCode", () => services(box).length === 0);
  });

  test(`OpenCode ${version}: Escape in the terminal cancels the request at the server`, async (t) => {
    const box = sandbox(t);
    const server = heldServer(box, "stalling");
    await init(box);
    box.write({ "sextant.toml": "[query]\ntimeout = 3600\n" });
    await inTerminal(box, version, { script: (model) => model.call("lsp", HOVER) }, async ({ sees, press }) => {
      await until("the hover", () => server.hasReceived("textDocument/hover"));
      await sees(/esc.*interrupt/i);
      assert.ok(!server.hasReceived("$/cancelRequest"));
      await press("Escape");
      await sees(/again/i);
      await press("Escape");
      await until("the cancel", () => server.hasReceived("$/cancelRequest"));
    });
  });
}

test("OpenCode 1: a call's title shows what it waits for, and then its result stands", async (t) => {
  const box = sandbox(t);
  const server = heldServer(box, "indexing");
  await init(box);
  const record = ({ part }) => part?.tool === "lsp" && `${part.state.status} ${part.state.title}\n`;
  box.write({
    "states.txt": "",
    ".opencode/plugins/observer.js": `import fs from "node:fs";
      export const Observer = async () => ({
        event: async ({ event }) => fs.appendFileSync(${JSON.stringify(box.path("states.txt"))}, (${record})(event.properties) || ""),
      });`,
  });
  await opencode(box, 1, async (model) => {
    const answer = model.call("lsp", HOVER);
    await until("the title", () => /running hover name: .*Counting sheep/.test(box.read("states.txt")));
    server.release();
    assert.match(await answer, /a held name/);
  });
  assert.match(box.read("states.txt"), /completed hover name\n$/);
});

test("OpenCode 1: a set-up problem is a toast in the terminal", async (t) => {
  const box = await monorepo(t);
  await init(box, { cwd: "team", options: { ...OPTIONS, directories: ["gone"] } });
  await inTerminal(box, 1, { cwd: "team/app" }, ({ sees }) => sees(/Sextant[\s\S]*The external directory[\s\S]*gone/));
});

test("OpenCode 1: SEXTANT_BIN is enough, for the plugin and for diagnostics, when the binary is not on PATH", async (t) => {
  const box = sandbox(t);
  box.fixture("clangd");
  patientHooks(box);
  await init(box);
  const PATH = box.env.PATH.split(path.delimiter).slice(1).join(path.delimiter);
  const script = async (model) => {
    assert.match(await model.call("write", { filePath: "src/answer.cpp", content: "int a = mistake;\n" }), /'mistake'/);
    assert.match(await model.call("lsp", { operation: "hover", symbol: "squared" }), /double/);
    assert.equal((await box.sextant("status", "--json")).json.servers.length, 1);
  };
  await opencode(box, 1, script, { env: { PATH, SEXTANT_BIN: binary } });
});

// The npm packages that `scripts/dist` writes, installed by the real npm with its install scripts off.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { test } from "node:test";
import { publish, registry } from "./support/registry.mjs";
import { binary, checkout, sandbox, until } from "./support/sandbox.mjs";

/** The binary under test takes long to pack, so the package holds a script that runs it. */
const STAND_IN = `#!/bin/sh\nexec '${binary}' "$@"\n`;
const PACK = `
import pathlib, runpy, sys
own = {"name": "sextant-lsp", "version": "1.0.0", "description": "", "license": "MIT", "keywords": []}
program = {"sextant": sys.stdin.buffer.read()}
runpy.run_path(sys.argv[1])["npm_packages"](pathlib.Path.cwd(), own, sys.argv[2], program, {})
`;

async function run(box, ...words) {
  const { code, stdout, stderr } = await box.run(...words);
  assert.equal(code, 0, stdout + stderr);
  return stdout.trim();
}

test("the command works without install scripts, and no platform's needs a shell", async (t) => {
  const [box, mirror] = [sandbox(t), await registry(t)];
  const words = ["-c", PACK, path.join(checkout, "scripts/dist"), `${process.platform}-${process.arch}`];
  await run(box, "python3", words, { input: STAND_IN, env: { HOME: process.env.HOME } });
  for (const archive of fs.readdirSync(box.project)) {
    const folder = fs.mkdtempSync(path.join(box.root, "unpacked-"));
    await run(box, "tar", ["xf", archive, "-C", folder, "--strip-components=1"]);
    publish(folder);
  }
  const flags = [`--prefix=${box.project}`, `--registry=${mirror.url}`, "--ignore-scripts", "--no-audit"];
  await run(box, "npm", ["install", "--global", "--no-update-notifier", ...flags, "sextant-lsp"]);
  const command = box.path("bin/sextant");
  const launcher = fs.realpathSync(command);

  // What npm writes on Windows.
  const shim = createRequire(fs.realpathSync(await run(box, "which", ["npm"])))("cmd-shim");
  await shim(launcher, box.path("windows/sextant"));
  assert.match(box.read("windows/sextant.cmd"), /node/);
  assert.doesNotMatch(box.read("windows/sextant.cmd"), /bin.sh/);
  assert.match(await run(box, box.path("windows/sextant"), ["--version"]), /^sextant /);
  assert.equal((await box.run(box.path("windows/sextant"), ["--no-such-flag"])).code, 2);

  const server = box.spawn(launcher, ["mcp"]);
  await until("the binary to run", () => box.processes().some((it) => it.command[0] === binary));
  server.kill("SIGTERM");
  await once(server, "exit");
  await until("it to end with the launcher", () => box.processes().length === 0);

  assert.match(await run(box, command, ["--version"]), /^sextant /);
  assert.equal(box.read(command), STAND_IN, "after its first run, the command is the binary itself");
});

// Each way to install Sextant, on a machine without Rust. `make check-install` runs this.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { publish, registry } from "../support/registry.mjs";
import { checkout, sandbox } from "../support/sandbox.mjs";

const dist = path.resolve(checkout, process.env.CARGO_TARGET_DIR ?? "target", "dist");
const built = (pattern) =>
  fs
    .readdirSync(dist)
    .filter((it) => pattern.test(it))
    .map((it) => path.join(dist, it));
const isNative = (file) => fs.readFileSync(file).subarray(1, 4).toString() === "ELF";

async function run(box, program, args, options) {
  const { code, stdout, stderr } = await box.run(program, args, options);
  assert.equal(code, 0, stdout + stderr);
  return stdout;
}

async function firstMinutes(box, binary) {
  const hasRust = (folder) => ["cargo", "rustc"].some((name) => fs.existsSync(path.join(folder, name)));
  const PATH = process.env.PATH.split(":")
    .filter((folder) => !hasRust(folder))
    .join(":");
  const output = await run(box, process.execPath, [path.join(checkout, "tests/installed.test.mjs")], {
    env: { PATH, SEXTANT_TEST_BIN: binary },
  });
  assert.match(output, /^# pass 1$/m);
}

async function unpack(box, archive) {
  const folder = fs.mkdtempSync(path.join(box.root, "unpacked-"));
  await run(box, "tar", ["xf", archive, "-C", folder, "--strip-components=1"]);
  return folder;
}

for (const name of ["repository", "archive"]) {
  test(`cargo install, from the ${name}`, (t) =>
    firstMinutes(sandbox(t), path.join(process.env.SEXTANT_TEST_BUILDS, name, "bin/sextant")));
}

test("the release archive", async (t) => {
  const box = sandbox(t);
  await run(box, "sha256sum", ["--check", ...built(/\.sha256$/)], { cwd: dist });
  const folder = await unpack(box, ...built(/\.tar\.gz$/));
  const licences = box.read(path.join(folder, "THIRD-PARTY-LICENSES"));
  for (const grammar of box.read(path.join(checkout, "Cargo.toml")).match(/^tree-sitter\S*/gm)) {
    assert.match(licences, new RegExp(`\\b${grammar} \\d`));
  }
  assert.ok(fs.statSync(path.join(folder, "sextant")).size < 45e6);
  await firstMinutes(box, path.join(folder, "sextant"));

  await t.test("its binary needs no C library, so an old one or Alpine's will do", async () => {
    box.write({ [path.join(folder, "a.py")]: "def settle(): ...\n" });
    const words = ["/sextant", "locate", "-f", "/a.py", "-s", "settle", "-F", "def settle", "-m", "json"];
    const found = await run(box, "unshare", ["--map-root-user", `--root=${folder}`, ...words]);
    assert.match(found, /"column": ?5/);
  });
});

test("the wheel", async (t) => {
  const box = sandbox(t);
  const environment = path.join(box.root, "venv");
  await run(box, "python3", ["-m", "venv", environment], { env: { HOME: process.env.HOME } });
  await run(box, path.join(environment, "bin/pip"), ["install", "--no-index", ...built(/\.whl$/)]);
  assert.ok(isNative(path.join(environment, "bin/sextant")));
  await firstMinutes(box, path.join(environment, "bin/sextant"));
});

for (const runsScripts of [true, false]) {
  test(`npm, ${runsScripts ? "with" : "without"} install scripts`, async (t) => {
    const [box, mirror] = [sandbox(t), await registry(t)];
    for (const archive of built(/\.tgz$/)) publish(await unpack(box, archive));
    const prefix = path.join(box.root, "global");
    const flags = [`--prefix=${prefix}`, `--registry=${mirror.url}`, `--ignore-scripts=${!runsScripts}`, "--no-audit"];
    await run(box, "npm", ["install", "--global", "--no-update-notifier", ...flags, "sextant-lsp"]);
    const command = path.join(prefix, "bin/sextant");
    assert.equal(isNative(command), runsScripts);
    await run(box, command, ["--version"]);
    await run(box, command, ["hook"], { input: "{}", env: { PATH: box.home } });
    await firstMinutes(box, command);
  });
}

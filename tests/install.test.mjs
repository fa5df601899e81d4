// `sextant install`, with the real package managers and mirrors on this machine.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { fixtures, layOut, marked } from "./support/conformance.mjs";
import { places } from "./support/projects.mjs";
import { registry } from "./support/registry.mjs";
import { binary, sandbox, tools, until } from "./support/sandbox.mjs";
import { treeOf } from "./support/tree.mjs";

const fixture = (name) => fixtures.find((it) => it.name === name);

/** A user who has only these programs, and no language server. */
async function newcomer(t, ...programs) {
  const box = sandbox(t);
  const bin = path.join(box.root, "bin");
  fs.mkdirSync(bin);
  for (const name of programs) {
    const words = name === "python3" ? [name, ["-c", "import sys; print(sys.executable)"]] : ["which", [name]];
    const { stdout } = await box.run(...words, { env: { HOME: process.env.HOME } });
    fs.symlinkSync(stdout.trim(), path.join(bin, name));
  }
  box.env.PATH = bin;
  return box;
}

async function withNpm(t) {
  const [box, mirror] = [await newcomer(t, "node", "npm", "python3"), await registry(t)];
  box.write({ [path.join(box.home, ".npmrc")]: `registry=${mirror.url}\nupdate-notifier=false\nfetch-retries=0\n` });
  return { box, mirror };
}

const references = async (box, name) =>
  (await box.sextant("query", "findReferences", ...fixture(name).head.symbol, "--json", "--timeout=170")).json;

for (const name of ["typescript", "pyright", "vue"]) {
  test(`with only Node.js and Python, one install and one question give an answer from ${name}`, async (t) => {
    const { box, mirror } = await withNpm(t);
    const { head, layers } = fixture(name);
    layOut(box, { head: name === "vue" ? head : {}, layers });
    const [before, command] = [treeOf(box, "utf8"), new RegExp(`\`sextant install ${name}\``)];
    assert.match(JSON.stringify((await references(box, name)).notes), command);
    assert.match((await box.sextant("doctor")).stdout, command);
    assert.deepEqual(mirror.downloads, []);

    const { code, stdout, stderr } = await box.sextant("install");
    assert.equal(code, 0, stdout + stderr);
    assert.deepEqual(stdout.match(/^\S+(?=: installed in )/gm), [name]);
    assert.notEqual(mirror.downloads.length, 0);
    const { status, results } = await references(box, name);
    assert.deepEqual([status, places(box, results)], ["complete", marked(layers.base, "⟦")]);
    assert.deepEqual(treeOf(box, "utf8"), before);
    assert.match((await box.sextant("install")).stdout, /already there/);
    assert.doesNotMatch((await box.sextant("init", "--host", "claude")).stdout, command);
  });
}

test("an install that is killed counts for nothing, and of two at once only one downloads", async (t) => {
  const { box, mirror } = await withNpm(t);
  layOut(box, fixture("pyright"));
  assert.match((await box.sextant("init")).stdout, /`sextant install pyright`/);
  let release;
  const held = new Promise((resolve) => {
    release = resolve;
  });
  mirror.deliver = (bytes) => held.then(() => bytes);
  const start = () => box.spawn(binary, ["install", "pyright"]);
  const killed = start();
  await until("the first download", () => mirror.downloads.length === 1);
  killed.kill("SIGKILL");
  await until("npm to end with it", () => box.processes().length === 0);
  assert.equal((await references(box, "pyright")).notes[0].code, "SERVER_UNAVAILABLE");

  const first = box.sextant("install", "pyright");
  await until("the second download", () => mirror.downloads.length === 2);
  const second = start();
  assert.match(String(await once(second.stdout, "data")), /waiting for another/);
  release();
  assert.deepEqual([(await once(second, "exit"))[0], (await first).code, mirror.downloads.length], [0, 0, 2]);
  assert.equal((await references(box, "pyright")).status, "complete");
});

test("a damaged download installs nothing, and does not stop the other presets", async (t) => {
  const { box, mirror } = await withNpm(t);
  mirror.deliver = (bytes) => (mirror.downloads.at(-1).startsWith("pyright") ? bytes.subarray(0, -9) : bytes);
  const { code, stdout } = await box.sextant("install", "pyright", "lua", "typescript");
  assert.equal(code, 1);
  assert.match(stdout, /^pyright: not installed: .*\nTo install it yourself: npm/m);
  assert.match(stdout, /^lua: not installed: it needs one of these on PATH: micromamba/m);
  assert.match(stdout, /^typescript: installed/m);
  const folders = fs.readdirSync(path.join(box.env.XDG_DATA_HOME, "sextant/servers"));
  assert.deepEqual(
    folders.filter((it) => /^pyright.*(?<!\.lock)$/.test(it)),
    [],
  );
  assert.match((await box.sextant("install", "pyrite")).stderr, /`pyrite` is not a preset \(.*pyright/);
});

test("a proprietary server is installed only by name", async (t) => {
  const { box, mirror } = await withNpm(t);
  layOut(box, fixture("intelephense"));
  assert.match((await box.sextant("install")).stdout, /left out, as it is proprietary.*`sextant install intelephense`/);
  assert.deepEqual(mirror.downloads, []);
});

test("the project's own server comes first, then one on PATH, then Sextant's", async (t) => {
  const box = await newcomer(t, "node");
  box.installedServers();
  layOut(box, fixture("pyright"));
  for (const folder of [undefined, box.env.PATH, box.path("node_modules/.bin")]) {
    const program = folder && path.join(folder, "pyright-langserver");
    if (program) {
      fs.mkdirSync(folder, { recursive: true });
      fs.symlinkSync(path.join(tools, "pyright-langserver"), program);
    }
    assert.ok((await box.sextant("install")).stdout.includes(`already there, ${program ?? box.env.XDG_DATA_HOME}`));
  }
});

/** Writes a zip archive of `{ name: text }`. */
async function zip(box, file, entries) {
  const script = [
    "import json, sys, zipfile",
    "with zipfile.ZipFile(sys.argv[1], 'w') as archive:",
    "    for name, text in json.load(sys.stdin).items(): archive.writestr(name, text)",
  ];
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const { code, stderr } = await box.run("python3", ["-c", script.join("\n"), file], {
    input: JSON.stringify(entries),
  });
  assert.equal(code, 0, stderr);
}

test("pip takes the pinned version from the user's index", async (t) => {
  const box = await newcomer(t, "python3");
  const [index, about] = [path.join(box.root, "index"), "ty-1.5.0.dist-info"];
  await zip(box, path.join(index, "ty/ty-1.5.0-py3-none-any.whl"), {
    "mirrored.py": "def main(): ...\n",
    [`${about}/METADATA`]: "Metadata-Version: 2.1\nName: ty\nVersion: 1.5.0\n",
    [`${about}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    [`${about}/entry_points.txt`]: "[console_scripts]\nty = mirrored:main\n",
    [`${about}/RECORD`]: "",
  });
  box.write({ [path.join(index, "ty/index.html")]: '<a href="ty-1.5.0-py3-none-any.whl">ty</a>' });
  layOut(box, fixture("ty"));
  const { code, stdout, stderr } = await box.sextant("install", { env: { PIP_INDEX_URL: `file://${index}` } });
  assert.equal(code, 0, stdout + stderr);
  assert.match(box.read((await box.sextant("install")).stdout.match(/already there, (.*)/)[1]), /mirrored/);
});

/** A module proxy whose gopls only says which Go has built it, and the environment in which `go` uses that. */
async function moduleProxy(box) {
  const [proxy, module] = [path.join(box.root, "proxy"), "golang.org/x/tools/gopls"];
  const [release, manifest] = [path.join(proxy, module, "@v/v0.21.1"), `module ${module}\n`];
  const main = 'syscall.Write(1, []byte(`{"GoVersion": "` + runtime.Version() + `"}`))';
  await zip(box, `${release}.zip`, {
    [`${module}@v0.21.1/go.mod`]: manifest,
    [`${module}@v0.21.1/main.go`]: `package main\nimport ("runtime"; "syscall")\nfunc main() { ${main} }\n`,
  });
  box.write({ [`${release}.mod`]: manifest, [`${release}.info`]: { Version: "v0.21.1" } });
  box.write({ [path.join(release, "../list")]: "v0.21.1\n" });
  return { GOPROXY: `file://${proxy}`, GOSUMDB: "off", GOFLAGS: "-modcacherw" };
}

test("gopls is built with a Go that understands the project, from the user's module proxy", async (t) => {
  const box = await newcomer(t, "python3", "go");
  const env = await moduleProxy(box);
  box.write({ "go.mod": "module bank\n\ngo 1.26\n", "bank.go": "package bank\n" });
  const { code, stdout, stderr } = await box.sextant("install", { env });
  assert.equal(code, 0, stdout + stderr);
  const [, program] = (await box.sextant("install")).stdout.match(/already there, (.*)/);
  assert.match((await box.run(program)).json.GoVersion, /^go1\.26/);

  // The mirror has no such Go, and the gopls that other projects use stays.
  box.write({ "go.mod": "module bank\n\ngo 1.99\n" });
  const newer = await box.sextant("install", { env });
  assert.equal(newer.code, 1, newer.stdout);
  assert.match(newer.stderr, /go1\.99\.0/);
  assert.ok(fs.existsSync(program));
});

test("a gopls on PATH that is older than the project's Go is named, and its false error is not told", async (t) => {
  const box = sandbox(t);
  const source = "package bank\n\nfunc fee() int { return 1 }\n\nvar Fee = new(fee())\n";
  box.write({ "go.mod": "module bank\n\ngo 1.26\n", "bank.go": source });
  const cause = /built with Go 1\.25, and the module is written in Go 1\.26/;
  assert.match((await box.sextant("install")).stdout, cause);
  const { status, results, notes } = (await box.sextant("query", "diagnostics", "-f", "bank.go", "--json")).json;
  assert.deepEqual([status, results], ["partial", []]);
  assert.match(notes[0].message, cause);
});

test("a language that the project does not build is not installed", async (t) => {
  const box = await newcomer(t, "node");
  box.installedServers();
  box.write({ "pyproject.toml": "", "bank.py": "", "tests/fixtures/extension/speedup.c": "" });
  const { code, stdout } = await box.sextant("install");
  assert.equal(code, 0, stdout);
  assert.match(stdout, /clangd: left out, as the project builds none of its files/);
});

// Real code for the benchmarks, prepared once in the system's temporary folder.

import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { checkout } from "../tests/support/sandbox.mjs";
import { fromCratesIo, fromDebian, fromDebianSource, fromNpm, fromPyPi, runner } from "./registries.mjs";

export const cache = path.join(os.tmpdir(), `sextant-corpus-${os.userInfo().uid}`);

export function prepared(name, prepare) {
  const folder = path.join(cache, name);
  const done = `${folder}.done`;
  if (!fs.existsSync(done)) {
    fs.rmSync(folder, { recursive: true, force: true });
    fs.mkdirSync(folder, { recursive: true });
    prepare(folder, runner(folder));
    fs.writeFileSync(done, "");
  }
  return fs.realpathSync(folder);
}

/** Debian's googletest, with a compilation database that lists its tests and samples too. */
export const googletest = () =>
  prepared("googletest", (folder, run) => {
    fs.cpSync("/usr/src/googletest", folder, { recursive: true });
    const options = ["CMAKE_EXPORT_COMPILE_COMMANDS", "gtest_build_tests", "gtest_build_samples", "gmock_build_tests"];
    run("cmake", "-B", "build", "-Wno-dev", ...options.map((option) => `-D${option}=ON`));
    fs.writeFileSync(path.join(folder, ".ignore"), "build\n.cache\n");
  });

/** The TypeScript sources that the rxjs package ships. */
export const rxjs = () =>
  prepared("rxjs", (folder) => {
    fromNpm(folder, "rxjs@7.8.2", "src", "package.json", "tsconfig.json");
    linkTypeScript(folder);
  });

const LUMINO = {
  algorithm: "2.0.2",
  collections: "2.0.2",
  commands: "2.3.1",
  coreutils: "2.2.0",
  disposable: "2.1.3",
  domutils: "2.0.2",
  dragdrop: "2.1.5",
  keyboard: "2.0.2",
  messaging: "2.0.2",
  polling: "2.1.3",
  properties: "2.0.2",
  signaling: "2.1.3",
  virtualdom: "2.0.2",
  widgets: "2.5.0",
};

/** JupyterLab's widget toolkit, a monorepo put together again from its packages. They ship no tsconfig.json. */
export const lumino = () =>
  prepared("lumino", (folder) => {
    const paths = { "@lumino/*": ["./packages/*/src/index.ts"] };
    const compilerOptions = { target: "es2018", module: "esnext", moduleResolution: "bundler", noEmit: true, paths };
    write(folder, "package.json", { private: true, workspaces: ["packages/*"] });
    write(folder, "package-lock.json", {});
    write(folder, "tsconfig.base.json", { compilerOptions: { ...compilerOptions, strict: true, types: [] } });
    for (const [name, version] of Object.entries(LUMINO)) {
      const member = path.join(folder, "packages", name);
      fromNpm(member, `@lumino/${name}@${version}`, "src", "package.json");
      write(member, "tsconfig.json", { extends: "../../tsconfig.base.json", include: ["src"] });
      link(folder, `node_modules/@lumino/${name}`, `../../packages/${name}`);
    }
    linkTypeScript(folder);
  });

/** CommonJS, with the tests and examples that the npm package leaves out. */
export const express = () =>
  prepared("express", (folder, run) => {
    fromDebianSource(folder, "node-express");
    run("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund");
    linkTypeScript(folder);
  });

/** Typed Python, with its tests. */
export const flask = () =>
  prepared("flask", (folder) => {
    fromPyPi(folder, "flask", "3.1.0");
    const needs = ["werkzeug==3.1.3", "jinja2==3.1.4", "itsdangerous==2.2.0", "click==8.1.7", "blinker==1.9.0"];
    virtualEnvironment(folder, [...needs, "asgiref==3.8.1", "python-dotenv==1.0.1", "pytest==8.3.3"]);
  });

/** Python with few annotations, with its tests. */
export const requests = () =>
  prepared("requests", (folder) => {
    fromPyPi(folder, "requests", "2.32.3");
    const needs = ["urllib3==2.2.3", "idna==3.10", "certifi==2024.8.30", "charset-normalizer==3.4.0"];
    virtualEnvironment(folder, [...needs, "pytest==8.3.3"]);
  });

/** Go with a file for each platform. Its one dependency is in a folder that the go command does not list. */
export const bbolt = () =>
  prepared("bbolt", (folder, run) => {
    fromDebian(folder, "golang-github-coreos-bbolt-dev", "usr/share/gocode/src/go.etcd.io/bbolt");
    fromDebian(path.join(folder, ".modules/sys"), "golang-golang-x-sys-dev", "usr/share/gocode/src/golang.org/x/sys");
    run("go", "mod", "edit", "-go=1.17", "-replace=golang.org/x/sys=./.modules/sys");
  });

export const walkdir = () => crate("walkdir", "2.5.0");

/** Rust with a feature that is off, conditions that a build script sets, and integration tests. */
export const semver = () => crate("semver", "1.0.23");

/** C with a port for each system, and its tests. */
export const libuv = () =>
  prepared("libuv", (folder, run) => {
    fromDebianSource(folder, "libuv1");
    run("cmake", "-B", "build", "-Wno-dev", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON");
  });

/** C++ with its tests, which Debian's patches build against the system's googletest. */
export const leveldb = () =>
  prepared("leveldb", (folder, run) => {
    fromDebianSource(folder, "leveldb", { patched: true });
    run("cmake", "-B", "build", "-Wno-dev", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON");
  });

/** Linux with its default configuration. A dry run of the build gives the compilation database. */
export const linux = () =>
  prepared("linux", (folder, run) => {
    run("tar", "xf", "/usr/src/linux-source-6.1.tar.xz", "--strip-components=1");
    run("make", "-j2", "defconfig", "prepare");
    // The dry run fails where a step reads what an earlier one would have made.
    const steps = run("sh", "-c", "make --dry-run --keep-going vmlinux || true");
    const commands = [...steps.matchAll(/; +(gcc -Wp,-MMD,[^;\n]* -c -o \S+\.o (\S+\.c)) *;/g)];
    const units = new Map(commands.map(([, command, file]) => [file, { directory: folder, command, file }]));
    if (units.size < 1500) throw new Error(`the dry run of Linux's build gave only ${units.size} units`);
    write(folder, "compile_commands.json", [...units.values()]);
  });

/** Copies a prepared project to `to`, where it may be changed and built. */
export function copyProject(folder, to) {
  runner(folder)("cp", "-a", ".", to);
  const database = path.join(to, "build/compile_commands.json");
  if (fs.existsSync(database)) fs.writeFileSync(database, fs.readFileSync(database, "utf8").replaceAll(folder, to));
}

const crate = (name, version) =>
  prepared(name, (folder, run) => {
    fromCratesIo(folder, name, version);
    run("cargo", "fetch");
  });

/** A `.venv` with the project's `src` installed as editable, by a relative path so that a copy uses its own. */
function virtualEnvironment(folder, packages) {
  const run = runner(folder);
  run("python3", "-m", "venv", ".venv");
  run(".venv/bin/pip", "install", "--no-compile", ...packages);
  const site = run(".venv/bin/python", "-c", "import site; print(site.getsitepackages()[0], end='')");
  fs.writeFileSync(path.join(site, "project.pth"), `${path.relative(site, path.join(folder, "src"))}\n`);
}

const write = (folder, name, value) => fs.writeFileSync(path.join(folder, name), JSON.stringify(value, null, 2));

function link(folder, name, target) {
  fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
  fs.symlinkSync(target, path.join(folder, name));
}

const linkTypeScript = (folder) =>
  link(folder, "node_modules/typescript", fs.realpathSync(path.join(checkout, "node_modules/typescript")));

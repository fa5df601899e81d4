// Unpacks a package's sources into a folder, through each registry's own client.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { tools } from "../tests/support/sandbox.mjs";

/** Gives a function that runs a program in `cwd`, and shows its output only if it fails. */
export const runner =
  (cwd) =>
  (program, ...args) =>
    execFileSync(program, args, {
      cwd,
      env: { ...process.env, PATH: [tools, process.env.PATH].join(path.delimiter) },
      stdio: ["ignore", "pipe", "pipe"],
      encoding: "utf8",
      maxBuffer: 1 << 30,
    });

function download(folder, work) {
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "sx-download-"));
  const find = (pattern) => fs.readdirSync(scratch).find((name) => pattern.test(name));
  fs.mkdirSync(folder, { recursive: true });
  try {
    work({ scratch, run: runner(scratch), find });
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true });
  }
}

/** `members` are the files and folders to take. */
export const fromNpm = (folder, release, ...members) =>
  download(folder, ({ run, find }) => {
    run("npm", "pack", "--silent", release);
    run("tar", "xf", find(/\.tgz$/), "-C", folder, "--strip-components=1", ...members.map((it) => `package/${it}`));
  });

export const fromPyPi = (folder, name, version) =>
  download(folder, ({ run, find }) => {
    run("python3", "-m", "venv", "tools");
    run("tools/bin/pip", "download", "--no-deps", "--no-binary", name, `${name}==${version}`);
    run("tar", "xf", find(/\.tar\.gz$/), "-C", folder, "--strip-components=1", "--no-same-owner");
  });

export const fromCratesIo = (folder, name, version) =>
  download(folder, ({ scratch, run }) => {
    const manifest = `[package]\nname = "fetch"\nedition = "2021"\n[lib]\npath = "lib.rs"\n[dependencies]\n${name} = "=${version}"\n`;
    fs.writeFileSync(path.join(scratch, "Cargo.toml"), manifest);
    fs.writeFileSync(path.join(scratch, "lib.rs"), "");
    run("cargo", "vendor");
    fs.cpSync(path.join(scratch, "vendor", name), folder, { recursive: true });
  });

/** The folder `inside` of a binary package. Debian offers one version for each of its releases. */
export const fromDebian = (folder, name, inside) =>
  download(folder, ({ scratch, run, find }) => {
    run("apt-get", "download", name);
    run("dpkg-deb", "-x", find(/\.deb$/), "files");
    fs.cpSync(path.join(scratch, "files", inside), folder, { recursive: true });
  });

/**
 * A source package, from the system's Debian mirror. Its lists are kept apart, so the system's stay as they are.
 * `release` names another release of Debian than the system's.
 */
export const fromDebianSource = (folder, name, { patched = false, release } = {}) =>
  download(folder, ({ scratch, run, find }) => {
    const format = `deb-src $(REPO_URI) ${release ?? "$(RELEASE)"} main`;
    const mirrors = [release ? "Label: Debian" : "Origin: Debian", "Component: main"];
    const sources = run("apt-get", "indextargets", "--format", format, ...mirrors);
    if (!sources.trim()) throw new Error(`${name} comes from Debian, and apt knows no mirror: run apt-get update`);
    fs.writeFileSync(path.join(scratch, "sources.list"), [...new Set(sources.split("\n"))].join("\n"));
    for (const part of ["lists/partial", "parts"]) fs.mkdirSync(path.join(scratch, part), { recursive: true });
    const places = {
      "Etc::SourceList": "sources.list",
      "Etc::SourceParts": "parts",
      "State::Lists": "lists",
      Cache: ".",
    };
    const options = Object.entries(places).map(([key, place]) => `-oDir::${key}=${path.join(scratch, place)}`);
    run("apt-get", ...options, "update");
    run("apt-get", ...options, "source", "--download-only", name);
    if (patched) {
      run("dpkg-source", "-x", find(/\.dsc$/), "files");
      const filter = (source) => !["debian", ".pc"].includes(path.basename(source));
      fs.cpSync(path.join(scratch, "files"), folder, { recursive: true, filter });
    } else {
      run("tar", "xf", find(/\.orig\.tar\.\w+$/), "-C", folder, "--strip-components=1", "--no-same-owner");
    }
  });

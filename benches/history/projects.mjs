// Real projects, each as two consecutive releases. They are prepared once, in the corpus folder.

import fs from "node:fs";
import path from "node:path";
import { copyProject, prepared } from "../corpus.mjs";
import { fromCratesIo, fromDebian, fromDebianSource, fromNpm, fromPyPi, runner } from "../registries.mjs";
import { cargo, go, mypy, ninja, tsc } from "./checkers.mjs";

const vegaLite = {
  releases: ["5.21.0", "5.22.0"],
  checker: tsc,
  sources: /\.ts$/,
  settings: /^(package|tsconfig)\.json$/,
  fetch: (folder, release) =>
    fromNpm(folder, `vega-lite@${release}`, "src", "README.md", "package.json", "tsconfig.json"),
  install({ installed, beside }) {
    const needs = ["typescript@5.5.4", "vega@5.30.0", "json-stringify-pretty-compact@3.0.0", "tslib@2.6.3"];
    const flags = ["--prefix", ".", "--ignore-scripts", "--no-audit", "--no-fund"];
    // In the project itself, npm would fetch the tools of its website too.
    runner(beside)("npm", "install", ...flags, ...needs, "@types/node@20.14.12");
    fs.renameSync(path.join(beside, "node_modules"), path.join(installed, "node_modules"));
  },
};

const pytest = {
  releases: ["8.3.5", "8.4.0"],
  checker: mypy,
  sources: /^(src|testing|scripts)\/.*\.py$/,
  settings: /^pyproject\.toml$/,
  fetch: (folder, release) => fromPyPi(folder, "pytest", release),
  install({ installed }) {
    const needs = ["mypy==1.15.0", "iniconfig==2.0.0", "attrs==25.1.0", "pluggy==1.5.0", "packaging==24.2"];
    const more = ["tomli==2.2.1", "exceptiongroup==1.2.2", "types-setuptools==75.8.0.20250210"];
    runner(installed)("python3", "-m", "venv", ".venv");
    runner(installed)(".venv/bin/pip", "install", ...needs, ...more, "types-tabulate==0.9.0.20241207");
  },
  /** The scripts of a virtual environment name its folder. */
  settle(folder, { installed }) {
    const scripts = fs.readdirSync(path.join(folder, ".venv/bin"), { withFileTypes: true });
    for (const { name } of scripts.filter((entry) => entry.isFile())) {
      const script = path.join(folder, ".venv/bin", name);
      fs.writeFileSync(script, fs.readFileSync(script, "utf8").replaceAll(installed, folder));
    }
  },
};

const taglib = {
  releases: ["bookworm", "trixie"],
  checker: ninja,
  sources: /\.(c|cpp|h|tcc)$/,
  settings: /CMakeLists\.txt$/,
  // The tests are not built. Nearly every unit includes the other files, so one step would cost two whole builds.
  leftOut: /^(tests|3rdparty)\/|^taglib\/(toolkit\/)?[^/]+\.(h|tcc)$/,
  fetch: (folder, release) => fromDebianSource(folder, "taglib", { release }),
  /** The newer release needs C++17. Without that, nearly each of its files would fail, and all for the same reason. */
  install({ installed }) {
    const settings = path.join(installed, "taglib/CMakeLists.txt");
    fs.writeFileSync(settings, fs.readFileSync(settings, "utf8").replace("CXX_STANDARD 98", "CXX_STANDARD 17"));
  },
  settle(folder) {
    const options = ["CMAKE_EXPORT_COMPILE_COMMANDS=ON", "BUILD_EXAMPLES=ON", "BUILD_TESTING=OFF"];
    runner(folder)("cmake", "-B", "build", "-G", "Ninja", "-Wno-dev", ...options.map((option) => `-D${option}`));
  },
};

const GO_MODULES = {
  "github.com/google/go-cmp": "golang-github-google-go-cmp-dev",
  "golang.org/x/sync": "golang-golang-x-sync-dev",
  "golang.org/x/sys": "golang-golang-x-sys-dev",
};

const procfs = {
  releases: ["bookworm", "trixie"],
  checker: go,
  sources: /\.go$/,
  settings: /^go\.mod$/,
  fetch: (folder, release) => fromDebianSource(folder, "golang-github-prometheus-procfs", { release }),
  /** A workspace file supplies the dependencies, so that each release's go.mod stays as it is. */
  install({ installed, beside }) {
    const replacements = Object.entries(GO_MODULES).map(([module, name]) => {
      fromDebian(path.join(beside, name), name, `usr/share/gocode/src/${module}`);
      return `replace ${module} => ${path.join(beside, name)}\n`;
    });
    fs.writeFileSync(path.join(installed, "go.work"), `go 1.20\n\nuse .\n\n${replacements.join("")}`);
    runner(installed)("env", `GOCACHE=${path.join(beside, "home/.cache/go-build")}`, ...go.own);
  },
};

const noodlesVcf = {
  releases: ["0.51.0", "0.52.0"],
  checker: cargo,
  sources: /\.rs$/,
  settings: /^Cargo\.toml$/,
  leftOut: /^\.cargo/,
  fetch: (folder, release) => fromCratesIo(folder, "noodles-vcf", release),
  install({ installed, newer }) {
    for (const folder of [installed, newer]) runner(folder)("cargo", "fetch");
  },
};

const PROJECTS = { "vega-lite": vegaLite, pytest, taglib, procfs, "noodles-vcf": noodlesVcf };

export const NAMES = Object.keys(PROJECTS);

/**
 * The folders of a project below `root`. `installed` is the older release with its dependencies. `beside` holds what
 * lies outside a project, and in `home` what a developer's home folder would have.
 */
export const folders = (root) =>
  Object.fromEntries(["older", "newer", "installed", "beside"].map((name) => [name, path.join(root, name)]));

export function project(name) {
  const described = PROJECTS[name];
  if (!described) throw new Error(`${name} is none of these projects: ${NAMES.join(", ")}`);
  const root = prepared(`${name}-${described.releases.join("-")}`, (root) => {
    const { older, newer, installed, beside } = folders(root);
    described.fetch(older, described.releases[0]);
    described.fetch(newer, described.releases[1]);
    copyProject(older, installed);
    fs.mkdirSync(beside);
    described.install?.(folders(root));
  });
  return { name, root, ...folders(root), ...described };
}

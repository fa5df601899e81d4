// The real projects whose own tests judge a write. Each has:
//
// - `fetch`, which fills a folder with its sources and dependencies, once;
// - `sources`, the files that are searched for strings, and `pick`, those whose declarations and paths may change;
// - `fixed`, the names that a language or a library chose, which no maintainer could change;
// - `configure`, what a maintainer runs after a checkout or a move;
// - `format`, the words of a command that formats a file from stdin;
// - `judge`, its compiler or type checker and then its tests, and `passed`, which counts the tests in their output.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { prepared } from "../corpus.mjs";
import { byCtags } from "../oracle/ctags.mjs";
import { byTypeScript } from "../oracle/typescript.mjs";
import { fromCratesIo, fromDebian, fromDebianSource, fromNpm, fromPyPi } from "../registries.mjs";

const BIOME = path.join(import.meta.dirname, "../../node_modules/.bin/biome");
const write = (folder, name, text) => fs.writeFileSync(path.join(folder, name), text);
const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const sum = (pattern) => (output) =>
  [...output.matchAll(pattern)].reduce((total, [, count]) => total + Number(count), 0);

const TWINE_NEEDS = `readme-renderer==44.0 requests==2.32.3 requests-toolbelt==1.0.0 urllib3==2.3.0 keyring==25.6.0
  rfc3986==2.0.0 rich==13.9.4 packaging==24.2 id==1.5.0 docutils==0.21.2 pretend==1.0.9 pytest==8.3.4 pytest-socket==0.7.0
  mypy==1.14.1 types-requests==2.32.0.20241016 setuptools==75.8.0 setuptools-scm==8.1.0`;

/** Strictly typed Python, whose tests patch by name and whose commands are entry points. */
const twine = {
  language: "Python",
  hasUntypedTests: true,
  sources: /\.py$/,
  pick: /^twine\//,
  fixed: /^$/,
  declarations: byCtags,
  fetch(folder, run) {
    fromPyPi(folder, "twine", "6.1.0");
    run("python3", "-m", "venv", ".venv");
    run(".venv/bin/pip", "install", ...TWINE_NEEDS.split(/\s+/));
    const site = run(".venv/bin/python", "-c", "import site; print(site.getsitepackages()[0], end='')");
    write(site, "project.pth", `${path.relative(site, folder)}\n`);
  },
  // The scripts of a copied environment name the original's Python. The entry points are read from the egg-info.
  configure: `sed -i "1s|^#!.*/.venv/|#!$PWD/.venv/|" .venv/bin/*mypy*
    SETUPTOOLS_SCM_PRETEND_VERSION=6.1.0 .venv/bin/python -c 'import setuptools; setuptools.setup()' -q egg_info`,
  format: (file) => ["ruff", "format", "--no-cache", "--stdin-filename", file, "-"],
  judge: ".venv/bin/python -B -m mypy twine && .venv/bin/python -B -m pytest -q -p no:cacheprovider",
  passed: sum(/(\d+) passed/g),
};

/** The third version of zod's API, with its tests. The package ships no settings, so these stand in. */
const zod = {
  language: "TypeScript",
  sources: /\.ts$/,
  pick: /^src\/v3\/(?!tests|standard-schema)/,
  fixed: /^(toString|toJSON)$/,
  declarations: byTypeScript,
  fetch(folder, run) {
    fromNpm(folder, "zod@3.25.76", "src/v3", "README.md");
    // These need packages that the tests do not.
    run("sh", "-c", "rm -r src/v3/benchmarks src/v3/tests/language-server.*");
    const devDependencies = {
      "@standard-schema/spec": "1.0.0",
      "@types/node": "20.19.43",
      typescript: "5.5.4",
      vitest: "2.1.9",
    };
    write(
      folder,
      "package.json",
      json({ name: "zod", type: "module", exports: { "./v3": "./src/v3/index.ts" }, devDependencies }),
    );
    const compilerOptions = {
      strict: true,
      target: "es2020",
      lib: ["es2020", "dom"],
      module: "nodenext",
      noEmit: true,
      skipLibCheck: true,
    };
    write(folder, "tsconfig.json", json({ compilerOptions, include: ["src"] }));
    run("npm", "install", "--ignore-scripts", "--no-audit", "--no-fund");
  },
  format: (file) => [
    BIOME,
    "format",
    "--indent-style=space",
    "--line-width=120",
    "--trailing-commas=es5",
    `--stdin-file-path=${file}`,
  ],
  judge: "node_modules/.bin/tsc && node_modules/.bin/vitest run --no-isolate --no-file-parallelism --reporter=dot",
  passed: sum(/Tests +(\d+) passed/g),
};

const COBRA_NEEDS = {
  "github.com/cpuguy83/go-md2man/v2@v2.0.2": "golang-github-cpuguy83-go-md2man-v2-dev",
  "github.com/inconshreveable/mousetrap@v1.0.1": "golang-github-inconshreveable-mousetrap-dev",
  "github.com/russross/blackfriday/v2@v2.1.0": "golang-github-russross-blackfriday-v2-dev",
  "github.com/spf13/pflag@v1.0.5": "golang-github-spf13-pflag-dev",
  "gopkg.in/yaml.v3@v3.0.1": "golang-gopkg-yaml.v3-dev",
};

/** Go, whose templates name methods and fields. Its dependencies are in a folder that the go command does not list. */
const cobra = {
  language: "Go",
  sources: /\.go$/,
  pick: /^(?!.*_(test|win)\.go)/,
  fixed: /^(init|Error|String|Len|Less|Swap)$/,
  declarations: byCtags,
  fetch(folder, run) {
    fromDebianSource(folder, "golang-github-spf13-cobra");
    for (const [release, name] of Object.entries(COBRA_NEEDS)) {
      const [module] = release.split("@");
      const place = `./.modules/${name}`;
      fromDebian(path.join(folder, place), name, `usr/share/gocode/src/${module}`);
      // Its own requirements are for its tests.
      write(folder, `${place}/go.mod`, `module ${module}\n`);
      run("go", "mod", "edit", `-require=${release}`, `-replace=${module}=${place}`);
    }
  },
  format: () => [path.join(execFileSync("go", ["env", "GOROOT"], { encoding: "utf8" }).trim(), "bin/gofmt")],
  // One test depends on the version of ShellCheck, and one on not being run by root.
  judge: "GOOS=windows go build ./... && go test -v -skip '^TestBashCompletions$|^TestFailGen' ./...",
  passed: (output) => output.match(/^--- PASS/gm)?.length ?? 0,
};

/** Rust with features, links in its documentation, and examples there that are tests. */
const textwrap = {
  language: "Rust",
  sources: /\.rs$/,
  pick: /^src\/(?!fuzzing)/,
  fixed: /^(new|from)$/,
  declarations: byCtags,
  fetch(folder, run) {
    fromCratesIo(folder, "textwrap", "0.16.1");
    run("cargo", "fetch");
  },
  format: () => ["rustfmt", "--edition=2021"],
  judge: "cargo test --offline",
  passed: sum(/^test result: ok\. (\d+) passed/gm),
};

/** C with CMake. Its tests are in C and in Python, which loads the library and calls it by name. */
const cmark = {
  language: "C",
  sources: /\.(c|h|cpp|py)$/,
  // The scanners are generated.
  pick: /^src\/(?!scanners)/,
  fixed: /^$/,
  declarations: byCtags,
  fetch: (folder) => fromDebianSource(folder, "cmark"),
  // The style is that of its makefile's target `format`.
  configure: `echo 'BasedOnStyle: LLVM' > .clang-format
    cmake -B build -G Ninja -Wno-dev -DCMAKE_BUILD_TYPE=Debug -DCMAKE_EXPORT_COMPILE_COMMANDS=ON`,
  format: (file) => ["clang-format", `--assume-filename=${file}`],
  // The pathological inputs have time limits, which a busy machine misses.
  judge: "cmake --build build && ctest --test-dir build --output-on-failure -E pathological",
  passed: sum(/ 0 tests failed out of (\d+)/g),
};

/** C++ with overloads, templates and virtual methods. Its test prints their names, and three builds list its files. */
const tinyxml2 = {
  language: "C++",
  sources: /^[^/]+\.(cpp|h)$/,
  pick: /^tinyxml2\./,
  fixed: /^operator/,
  declarations: byCtags,
  fetch: (folder) => fromDebianSource(folder, "tinyxml2"),
  configure: "cmake -B build -G Ninja -Wno-dev -DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
  format: (file) => ["clang-format", "--style={DisableFormat: true}", `--assume-filename=${file}`],
  judge: "cmake --build build && build/xmltest",
  passed: sum(/^Pass (\d+), Fail 0/gm),
};

const FAMILIES = { twine, zod, cobra, textwrap, cmark };
const PROJECTS = { ...FAMILIES, tinyxml2 };

/** One project for each family of languages, and all. */
export const [NAMES, ALL_NAMES] = [FAMILIES, PROJECTS].map(Object.keys);

/** A project by its name, prepared in `folder`. */
export function project(name) {
  if (!PROJECTS[name]) throw new Error(`${name} is none of these projects: ${ALL_NAMES.join(", ")}`);
  return { name, folder: prepared(name, PROJECTS[name].fetch), configure: "true", ...PROJECTS[name] };
}

// The projects of a first try, as their makers ship them. Each has:
//
// - `fetch`, which fills a folder with its sources and nothing else;
// - `file` and `head`, the file and the words with which a function is declared, up to its name;
// - `judge`, a build or a run of its tests that writes only in `$TMPDIR`.

import { fromCratesIo, fromDebianSource, fromPyPi } from "../registries.mjs";

const debian = (name) => (folder) => fromDebianSource(folder, name);
const CMAKE = 'cmake -B "$TMPDIR/build" -G Ninja -Wno-dev -DCMAKE_BUILD_TYPE=Debug && cmake --build "$TMPDIR/build"';
const JAVAC = 'javac -nowarn -d "$TMPDIR/classes" $(find src/main -name "*.java")';
const CARGO = 'cp -r . "$TMPDIR/copy" && cd "$TMPDIR/copy" && cargo check; code=$?; rm -r "$PWD"; exit $code';
const GO = "go test -run NONE ./...";

export const PROJECTS = {
  libyaml: {
    language: "C, CMake",
    fetch: debian("libyaml"),
    file: "src/api.c",
    head: "yaml_string_extend",
    judge: CMAKE,
  },
  tinyxml2: {
    language: "C++, CMake",
    fetch: debian("tinyxml2"),
    file: "tinyxml2.h",
    head: "static bool ToUnsigned64",
    judge: CMAKE,
  },
  libebml: {
    language: "C++, CMake",
    fetch: debian("libebml"),
    file: "ebml/EbmlElement.h",
    head: "EBML_DLL_API CodedSizeLength",
    judge: CMAKE,
  },
  univocity: {
    language: "Java, Maven",
    fetch: debian("univocity-parsers"),
    file: "src/main/java/com/univocity/parsers/common/ArgumentUtils.java",
    head: "static int[] toIntArray",
    judge: JAVAC,
  },
  jargs: {
    language: "Java, Ant",
    fetch: debian("jargs"),
    file: "src/jargs/gnu/CmdLineParser.java",
    head: "String[] getRemainingArgs",
    judge: JAVAC.replace("src/main", "src/jargs/gnu src/jargs/examples"),
  },
  tomlkit: {
    language: "Python",
    fetch: (folder) => fromPyPi(folder, "tomlkit", "0.13.2"),
    file: "tomlkit/_utils.py",
    head: "def escape_string",
    judge: `python3 -B -c 'import tomlkit; tomlkit.dumps({"a b": "c"})'`,
  },
  cachetools: {
    language: "Python",
    fetch: (folder) => fromPyPi(folder, "cachetools", "5.5.0"),
    file: "src/cachetools/keys.py",
    head: "def typedkey",
    judge: "PYTHONPATH=src python3 -B -m unittest -q tests.test_keys tests.test_func",
  },
  "css-what": {
    language: "TypeScript",
    fetch: debian("node-css-what"),
    file: "src/parse.ts",
    head: "export function isTraversal",
    judge: 'node "$TSC" --noEmit --target es2020 --rootDir src',
  },
  uuid: { language: "Go", fetch: debian("golang-github-google-uuid"), file: "util.go", head: "func xtob", judge: GO },
  mux: {
    language: "Go",
    fetch: debian("golang-github-gorilla-mux"),
    file: "mux.go",
    head: "func matchInArray",
    judge: GO,
  },
  humantime: {
    language: "Rust",
    fetch: (folder) => fromCratesIo(folder, "humantime", "2.1.0"),
    file: "src/date.rs",
    head: "pub fn parse_rfc3339_weak",
    judge: CARGO,
  },
  heck: {
    language: "Rust",
    fetch: (folder) => fromCratesIo(folder, "heck", "0.5.0"),
    file: "src/lib.rs",
    head: "fn capitalize",
    judge: CARGO,
  },
};

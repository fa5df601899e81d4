// C and C++ without a database: Sextant configures CMake and Meson privately, and `check` judges their scripts.

import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import test from "node:test";
import { checked, commit, committed, edit, git } from "./support/breakable.mjs";
import { AGENT, Client, uriOf } from "./support/lsp.mjs";
import { withClient } from "./support/mcp.mjs";
import { sandbox } from "./support/sandbox.mjs";

const code = {
  "include/half.h": "int half(int n);\n",
  "config.h.in": "#define SIZE_@KIND@ 4\n",
  "half.c": '#include "half.h"\n#include "config.h"\nint half(int n) { return n / SIZE_SMALL; }\n',
  "main.c": '#include "half.h"\nint main(void) { return half(LIMIT); }\n',
  "tests/test.c": '#include "half.h"\nint main(void) { return half(TESTED); }\n',
};

const cmake = {
  ...code,
  "CMakeLists.txt": `cmake_minimum_required(VERSION 3.16)
project(one C)
option(ONE_BUILD_TESTS "" OFF)
set(KIND SMALL CACHE STRING "")
configure_file(config.h.in config.h)
add_library(half half.c)
target_include_directories(half PUBLIC include PRIVATE \${CMAKE_BINARY_DIR})
add_executable(app main.c)
target_compile_definitions(app PRIVATE LIMIT=1)
target_link_libraries(app half)
if(ONE_BUILD_TESTS)
  add_subdirectory(tests)
endif()
`,
  "tests/CMakeLists.txt": "add_executable(t test.c)\ntarget_link_libraries(t half)\nadd_definitions(-DTESTED=2)\n",
  "windows.cmd.cmake": "echo one\n",
};

const meson = {
  ...code,
  "meson.build": `project('one', 'c')
configure_file(input: 'config.h.in', output: 'config.h', configuration: {'KIND': 'SMALL'})
inc = include_directories('include')
half = static_library('half', 'half.c', include_directories: inc)
executable('app', 'main.c', c_args: '-DLIMIT=1', link_with: half, include_directories: inc)
if get_option('tests')
  executable('t', 'tests/test.c', c_args: '-DTESTED=2', link_with: half, include_directories: inc)
endif
`,
  "meson_options.txt": "option('tests', type: 'boolean', value: false)\n",
};

/** The status, the files that use `half`, and the notes. */
async function references(box, file = "include/half.h") {
  const { json } = await box.sextant("query", "findReferences", "-s", "half", "-f", file, "--json");
  const files = json.results.map((result) => path.relative(box.project, result.path));
  const doubts = json.status === "complete" ? [] : json.notes;
  const notes = doubts.map((note) => `${note.code} ${note.message} ${note.suggestion}`);
  return [json.status, ...new Set(files.toSorted()), ...notes].join(" ");
}

const untouched = async (box) => assert.equal(await git(box, "status", "--porcelain", "--ignored"), "");

async function checkEach(box, edits) {
  for (const [change, expected] of edits) {
    const undo = edit(box, change);
    assert.match(await checked(box), expected, change.join(" -> "));
    undo();
  }
}

async function project(t, files, options) {
  const box = sandbox(t, options);
  await committed(box, { files });
  return box;
}

test("a CMake project answers with its tests, is healthy, and has its scripts checked", async (t) => {
  const box = await project(t, cmake, { project: "my project" });
  assert.equal(await references(box), "complete half.c include/half.h main.c tests/test.c");
  const doctor = await box.sextant("doctor");
  assert.match(doctor.stdout, /Database +Sextant's own, from cmake, lists 3 files/);
  assert.doesNotMatch(doctor.stdout, /_DATABASE|PROJECT_NOT_LOADED/);
  await checkEach(box, [
    [["include/half.h", "int n", "int n, int m"], /^complete half.c:3 main.c:2 tests\/test.c:2$/],
    [["CMakeLists.txt", "LIMIT=1", "OTHER=1"], /^complete main.c:2$/],
    [["CMakeLists.txt", "KIND SMALL", "KIND LARGE"], /^complete half.c:3$/],
    [["CMakeLists.txt", "(app half)", "(app half m)"], /^partial FILE_NOT_CHECKED .*link line of `app`/],
    [["tests/CMakeLists.txt", "add_definitions", "add_defs"], /^complete tests\/CMakeLists.txt:3$/],
    [["windows.cmd.cmake", "one", "two"], /^complete$/],
  ]);
  await untouched(box);

  box.write({ "more.c": '#include "half.h"\nint more(void) { return half(8); }\n' });
  edit(box, ["CMakeLists.txt", "half.c", "half.c more.c"]);
  const { json } = await box.sextant("check", "--json");
  assert.deepEqual([json.status, json.errors, json.notes], ["complete", [], []]);
  assert.equal(json.files, 3, "only the script, the new unit and its header are checked");
  assert.equal(await references(box), "complete half.c include/half.h main.c more.c tests/test.c");
  edit(box, ["CMakeLists.txt", "half.c more.c", "more.c"]);
  assert.equal(await checked(box), "complete main.c:2 more.c:2 tests/test.c:2");
});

test("an agent's own client gets the diagnostics of the configured project, and shares its server", async (t) => {
  const box = await project(t, cmake);
  const client = await Client.start(box, ["clangd"], { capabilities: AGENT });
  client.edit(box.path("half.c"), box.read("half.c"), "c");
  const pulled = await client.request("textDocument/diagnostic", { textDocument: { uri: uriOf(box.path("half.c")) } });
  assert.deepEqual(pulled.items, []);
  assert.equal(await references(box), "complete half.c include/half.h main.c tests/test.c");
  assert.equal((await box.sextant("status", "--json")).json.servers.length, 1);
});

test("a build folder of any name wins, and its options hold for both sides", async (t) => {
  const box = await project(t, { ...cmake, ".gitignore": "out\n" });
  const options = ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_C_FLAGS=-DFALLBACK=1"];
  assert.equal((await box.run("cmake", ["-B", "out/mine", ...options])).code, 0);
  assert.match((await box.sextant("doctor")).stdout, /Database +out\/mine\/compile_commands.json lists 2 files/);
  const before = box.read("out/mine/CMakeCache.txt");
  await checkEach(box, [
    [["CMakeLists.txt", "LIMIT=1", "LIMIT=FALLBACK"], /^complete$/],
    [["config.h.in", "SIZE", "WIDTH"], /^complete half.c:3$/],
    [["tests/CMakeLists.txt", "=2", "=3"], /^partial FILE_NOT_CHECKED .*options leave it out/],
  ]);
  assert.equal(box.read("out/mine/CMakeCache.txt"), before);
});

test("a preset, a pattern and a header that is generated among the sources, in a subfolder", async (t) => {
  const script = `cmake_minimum_required(VERSION 3.16)
project(one C)
option(BUILD_TESTS "" ON)
if(BUILD_TESTS)
  find_package(NoSuchFramework REQUIRED)
endif()
file(STRINGS kind KIND)
configure_file(config.h.in \${CMAKE_SOURCE_DIR}/config.h)
file(GLOB units *.c)
add_executable(app \${units})
target_include_directories(app PRIVATE include)
`;
  const presets = { version: 3, configurePresets: [{ name: "dev", cacheVariables: { CMAKE_C_FLAGS: "-DLIMIT=1" } }] };
  const { "tests/test.c": _, ...units } = code;
  const files = Object.entries({ ...units, "CMakeLists.txt": script, "CMakePresets.json": presets, kind: "SMALL\n" });
  const box = await project(t, Object.fromEntries(files.map(([name, text]) => [`team/${name}`, text])));
  assert.equal(await references(box, "team/half.c"), "complete team/half.c team/include/half.h team/main.c");
  assert.equal(await checked(box, "--all"), "complete");
  await untouched(box);
  box.write({ "team/kind": "LARGE\n", "team/more.c": "int more(void) { return LIMIT + lost; }\n" });
  assert.equal(await checked(box), "complete team/half.c:3 team/more.c:1");
});

test("nothing is downloaded, and the note gives the cause", async (t) => {
  const requests = [];
  const server = http.createServer((request, response) => response.end(`${requests.push(request.url)}`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  const address = `http://127.0.0.1:${server.address().port}`;
  const script = `cmake_minimum_required(VERSION 3.16)
project(one NONE)
file(DOWNLOAD ${address}/tool.cmake \${CMAKE_BINARY_DIR}/tool.cmake)
include(FetchContent)
FetchContent_Declare(fmt URL ${address}/fmt.tar.gz)
FetchContent_MakeAvailable(fmt)
use_fmt()
`;
  const box = await project(t, { ...code, "CMakeLists.txt": script });
  const cause = /^partial .*NO_COMPILATION_DATABASE .*CMakeLists.txt:\d: .*would download fmt, tool.cmake/;
  assert.match(await references(box), cause);
  assert.deepEqual(requests, []);
});

test("without trust nothing is configured, and Make and Bazel get their commands", async (t) => {
  const box = sandbox(t);
  await committed(box, { files: { ...code, Makefile: "all:\n" } });
  assert.match(await references(box), /NO_COMPILATION_DATABASE .*bear -- make/);
  box.write({ "MODULE.bazel": "" });
  assert.match(await references(box), /NO_COMPILATION_DATABASE .*bazel run/);
  box.write({ "CMakeLists.txt": `project(one NONE)\nfile(WRITE "${box.root}/ran" "")\n` });
  const ask = async (call) => {
    const answer = await call("lsp", { operation: "findReferences", symbol: "half", filePath: "half.c" });
    assert.match(answer, /NO_COMPILATION_DATABASE.*Sextant configures it privately/);
  };
  await withClient(box, ask, { trusts: false });
  assert.ok(!fs.existsSync(path.join(box.root, "ran")));
  assert.match(await references(box), /NO_COMPILATION_DATABASE .*has no unit/);
});

test("a Meson project answers with its tests, and has its scripts checked", async (t) => {
  const box = await project(t, meson);
  assert.equal(await references(box), "complete half.c include/half.h main.c tests/test.c");
  await checkEach(box, [
    [["meson.build", "SMALL", "LARGE"], /^complete half.c:3$/],
    [["meson.build", "static_library", "static_lib"], /^complete meson.build:4$/],
    [["meson.build", "'-DLIMIT=1', link_with: half", "'-DOTHER'"], /^partial main.c:2 .*link line of `app`/],
  ]);
  await untouched(box);
});

test("of a changed database, only the units whose commands differ are compiled", async (t) => {
  const box = sandbox(t);
  box.write({ "a.c": "int a = LIMIT;\n", "b.c": "int b = LIMIT;\n" });
  box.compilationDatabase(".", { flags: ["-DLIMIT=1"] });
  await commit(box);
  edit(box, ["compile_commands.json", "LIMIT", "OTHER"]);
  const { json } = await box.sextant("check", "--json");
  assert.deepEqual(
    [json.status, json.files, json.errors.map((error) => error.path)],
    ["complete", 1, [box.path("a.c")]],
  );
});

// How each project's whole suite is run, by its own runner. Each gives a map from a test file to `{ failed, seconds }`.
// `peer` gives the test files that the ecosystem's own tool selects for a changed file.

import fs from "node:fs";
import path from "node:path";

const LIMIT = { timeout: 600_000 };
const shell = async (box, script) => (await box.run("sh", ["-c", `exec 2>&1; ${script}`], LIMIT)).stdout;
const each = (text, pattern) => [...text.matchAll(pattern)];

const filesIn = (box, folder, pattern) =>
  fs
    .readdirSync(box.path(folder))
    .filter((name) => pattern.test(name))
    .map((name) => path.join(folder, name));

function tally(results) {
  const files = new Map();
  for (const [file, failed, seconds] of results) {
    const known = files.get(file) ?? { failed: false, seconds: 0 };
    files.set(file, { failed: known.failed || failed, seconds: known.seconds + seconds });
  }
  return files;
}

const PYTEST = ".venv/bin/python -B -m pytest -q -p no:cacheprovider --continue-on-collection-errors";

const twine = {
  failure: "raise SystemError('zq')",
  prepare: (box) =>
    shell(
      box,
      `.venv/bin/python -m pip install -q pytest-testmon==2.1.3; TESTMON_DATAFILE=../testmon ${PYTEST} --testmon -p cacheprovider -o cache_dir=../cache`,
    ),
  async run(box) {
    const output = await shell(box, `${PYTEST} -o junit_family=xunit1 --junitxml=../results.xml`);
    const broken = output.includes("while loading conftest");
    if (broken) return tally(filesIn(box, "tests", /^test_.*\.py$/).map((file) => [file, true, 0]));
    const cases = box.read("../results.xml").split("<testcase ").slice(1);
    return tally(
      cases.map((it) => [
        it.match(/file="([^"]+)"/)[1],
        /<(failure|error) /.test(it),
        Number(it.match(/time="([^"]+)"/)[1]),
      ]),
    );
  },
  async peer(box) {
    const script = `cp ../testmon ../copy; TESTMON_DATAFILE=../copy ${PYTEST.replace("-p no:cacheprovider", "-o cache_dir=../cache")} --testmon-nocollect --collect-only`;
    return each(await shell(box, script), /^(?:ERROR )?(tests\/\w+\.py)/gm).map(([, file]) => file);
  },
};

const VITEST = "--no-isolate --no-file-parallelism --reporter=json --outputFile=../results.json";

const zod = {
  failure: 'if (Date.now()) throw new Error("zq");',
  async run(box) {
    await shell(box, `node_modules/.bin/vitest run ${VITEST}`);
    const { testResults } = JSON.parse(box.read("../results.json"));
    return tally(
      testResults.map((it) => [
        path.relative(box.project, it.name),
        it.status === "failed",
        (it.endTime - it.startTime) / 1000,
      ]),
    );
  },
  async peer(box) {
    return each(await shell(box, "node_modules/.bin/vitest list --filesOnly --changed"), /^(\S+\.test\.ts)$/gm).map(
      ([, file]) => file,
    );
  },
};

/** A panic ends a package's program, so each file's tests run by themselves. */
const cobra = {
  failure: 'if len("zq") > 0 { panic("zq") }',
  async run(box) {
    const results = [];
    for (const folder of [".", "doc"]) {
      await shell(box, `go test -vet=off -c -o ../program ./${folder}`);
      for (const file of filesIn(box, folder, /_test\.go$/)) {
        const names = each(box.read(file), /^func ((?:Test|Example)\w*)\(/gm).map(([, name]) => name);
        const args = [`-test.run=^(${names.join("|")})$`, "-test.skip=^TestBashCompletions$|^TestFailGen"];
        const began = performance.now();
        const { code } = await box.run(box.path("../program"), args, { cwd: folder, ...LIMIT });
        results.push([file, code !== 0, (performance.now() - began) / 1000]);
      }
    }
    return tally(results);
  },
};

/** A binary's time is shared evenly among its tests. */
const textwrap = {
  failure: 'if "zq".len() > 0 { panic!("zq") }',
  async run(box) {
    const parts = (await shell(box, "cargo test --offline --no-fail-fast"))
      .split(/^ +(?:Running|Doc-tests) /m)
      .slice(1);
    const fileOf = (part, name) =>
      name.match(/^\S+\.rs/)?.[0] ??
      part.match(/^tests\/\S+\.rs/)?.[0] ??
      `src/${name.replace(/(^|::)tests::.*/, "").replaceAll("::", "/") || "lib"}.rs`;
    return tally(
      parts.flatMap((part) => {
        const tests = each(part, /^test (.*) \.\.\. (ok|FAILED)/gm);
        const seconds = Number(part.match(/finished in ([\d.]+)s/)?.[1] ?? 0) / tests.length;
        return tests.map(([, name, verdict]) => [fileOf(part, name), verdict === "FAILED", seconds]);
      }),
    );
  },
};

const cmark = {
  failure: "__builtin_trap();",
  async run(box) {
    const output = await shell(box, "cmake --build build && ctest --test-dir build -j2 -E pathological");
    const { tests } = JSON.parse(await shell(box, "ctest --test-dir build --show-only=json-v1"));
    const fileOf = (name) => {
      const script = tests.find((test) => test.name === name).command.find((word) => word.endsWith(".py"));
      return script ? path.relative(box.project, script) : "api_test/main.c";
    };
    return tally(
      each(output, /Test +#\d+: (\S+) \.+ *(.*?) +([\d.]+) sec/g).map(([, name, verdict, seconds]) => [
        fileOf(name),
        verdict !== "Passed",
        Number(seconds),
      ]),
    );
  },
};

export const SUITES = { twine, zod, cobra, textwrap, cmark };

// Real code for the benchmarks, prepared once in the system's temporary folder.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { checkout } from "../tests/support/sandbox.mjs";

const cache = path.join(os.tmpdir(), `sextant-corpus-${os.userInfo().uid}`);

function prepared(name, prepare) {
  const folder = path.join(cache, name);
  const done = `${folder}.done`;
  if (!fs.existsSync(done)) {
    fs.rmSync(folder, { recursive: true, force: true });
    fs.mkdirSync(folder, { recursive: true });
    prepare(folder, (program, ...args) =>
      execFileSync(program, args, { cwd: folder, stdio: ["ignore", "ignore", "inherit"] }),
    );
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
  prepared("rxjs", (folder, run) => {
    run("npm", "pack", "--silent", "rxjs@7.8.2");
    run(
      "tar",
      "xzf",
      "rxjs-7.8.2.tgz",
      "--strip-components=1",
      "package/src",
      "package/package.json",
      "package/tsconfig.json",
    );
    fs.mkdirSync(path.join(folder, "node_modules"));
    fs.symlinkSync(path.join(checkout, "node_modules/typescript"), path.join(folder, "node_modules/typescript"));
  });

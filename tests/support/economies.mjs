// Spares the real programs work that pays off only in a long life, or that every test would repeat.
// The benchmarks do without this, since they measure the programs as users have them.

import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

const preload = fileURLToPath(new URL("short-lived.cjs", import.meta.url));

export const ECONOMIES = {
  NODE_OPTIONS: `--max-semi-space-size=32 --require ${JSON.stringify(preload)}`,
  // The same for Bun, on which OpenCode runs.
  BUN_JSC_useFTLJIT: "0",
  BUN_JSC_maximumInliningDepth: "1",
  BUN_JSC_numberOfGCMarkers: "1",
  // Go would compile its standard library for each test. An entry's key is the hash of all its inputs.
  GOCACHE: path.join(os.tmpdir(), `sextant-go-cache-${os.userInfo().uid}`),
  GOGC: "400",
};

/** clangd parses all of C++'s standard library at each start, to complete names from headers that are not included. */
export const CLANGD_WITHOUT_LIBRARY_INDEX = "Index:\n  StandardLibrary: No\n";

// An earlier release to measure beside this one. BASELINE names its binary.

import path from "node:path";
import { Sandbox } from "../tests/support/sandbox.mjs";

export const BASELINE = process.env.BASELINE && path.resolve(process.env.BASELINE);

class BaselineSandbox extends Sandbox {
  sextant(...args) {
    const options = typeof args.at(-1) === "object" ? args.pop() : {};
    return this.run(BASELINE, args, options);
  }
}

/** Runs `work` with a sandbox whose `sextant` and daemon are the earlier release's. */
export async function inBaselineSandbox(work) {
  const box = new BaselineSandbox();
  try {
    return await work(box);
  } finally {
    await box.close();
  }
}

// A language server for `.held` files that a test can hold up, to look at a call while it waits.
// It indexes for as long as the file `indexing` exists, and never answers a hover while `stalling` does.

import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { receive, send } from "./frames.mjs";

const script = fileURLToPath(import.meta.url);

export const HOVER = { operation: "hover", filePath: "a.held", symbol: "name" };

/** Sets the server up in a sandbox's user settings, held in the given state. */
export function heldServer(box, state) {
  const command = JSON.stringify([process.execPath, script, box.root]);
  box.write({
    "a.held": "name\n",
    [path.join(box.root, state)]: "",
    [path.join(box.root, "methods")]: "",
    [path.join(box.env.XDG_CONFIG_HOME, "sextant/config.toml")]:
      `[servers.held]\ncommand = ${command}\nextensions = [".held"]\nready = "initialized"\n`,
  });
  return {
    release: () => fs.rmSync(path.join(box.root, state)),
    hasReceived: (method) => box.read(path.join(box.root, "methods")).includes(method),
  };
}

function serve(folder) {
  const is = (state) => fs.existsSync(path.join(folder, state));
  const progress = (value) => send(process.stdout, { method: "$/progress", params: { token: "index", value } });
  receive(process.stdin, ({ id, method }) => {
    fs.appendFileSync(path.join(folder, "methods"), `${method}\n`);
    if (method === "initialize") {
      if (is("indexing")) {
        progress({ kind: "begin", title: "Counting sheep" });
        const watcher = fs.watch(folder, () => {
          if (is("indexing")) return;
          watcher.close();
          progress({ kind: "end" });
        });
      }
      send(process.stdout, { id, result: { capabilities: { hoverProvider: true, textDocumentSync: 1 } } });
    } else if (method === "textDocument/hover") {
      if (!is("stalling")) send(process.stdout, { id, result: { contents: "a held name" } });
    } else if (method === "exit") {
      process.exit();
    } else if (method && id !== undefined) {
      send(process.stdout, { id, result: null });
    }
  });
  process.stdin.on("end", () => process.exit());
}

if (process.argv[1] === script) serve(process.argv[2]);

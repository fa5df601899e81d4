// The official SDK's client, connected to `sextant mcp`.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { uriOf } from "./lsp.mjs";
import { binary } from "./sandbox.mjs";

/**
 * `use` gets a function that gives a call's text after OK or ERROR. `roots` is a list of folders, which may change.
 * The user has trusted the project and the roots, unless `trusts` is false.
 */
export async function withClient(box, use, { args = [], cwd = box.project, roots, trusts = true } = {}) {
  for (const folder of trusts ? [box.project, cwd, ...(roots ?? [])] : []) await box.sextant("trust", { cwd: folder });
  const client = new Client({ name: "test", version: "1" }, { capabilities: roots ? { roots: {} } : {} });
  if (roots) {
    client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: roots.map((root) => ({ uri: uriOf(root) })) }));
  }
  await client.connect(new StdioClientTransport({ command: binary, args: ["mcp", ...args], cwd, env: box.env }));
  const call = async (name, args, options) => {
    const { content, isError } = await client.callTool({ name, arguments: args }, undefined, options);
    return `${isError ? "ERROR" : "OK"} ${content.map(({ text }) => text).join("\n")}`;
  };
  try {
    await use(call, client);
  } finally {
    await client.close();
  }
}

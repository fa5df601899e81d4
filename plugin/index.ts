// Sextant's plugin for OpenCode. Version 1 calls `server`; version 2 calls `setup`.

import { server } from "./opencode1.ts";
import { setup } from "./opencode2.ts";

export default { id: "sextant", server, setup };

// Makes the `sextant` command the native binary itself. It runs before npm links the command, and downloads nothing.

const fs = require("node:fs");
const path = require("node:path");

const isWindows = process.platform === "win32";
const platform = `sextant-lsp-${process.platform}-${process.arch}`;
const command = path.join(__dirname, "bin", "sextant.exe");

// Other managers may already have written a shim that hands the file to `sh`.
if (isWindows || process.env.npm_config_user_agent?.startsWith("npm/")) {
  try {
    fs.copyFileSync(require.resolve(`${platform}/bin/sextant${isWindows ? ".exe" : ""}`), `${command}.new`);
    fs.renameSync(`${command}.new`, command);
  } catch (error) {
    console.error(`sextant-lsp could not take its binary from ${platform}: ${error.message}`);
  }
}

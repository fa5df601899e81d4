// Makes the `sextant` command the native binary itself, so that no Node.js process runs with it. It downloads nothing.

const fs = require("node:fs");
const path = require("node:path");

const platform = `sextant-lsp-${process.platform}-${process.arch}`;
const command = path.join(__dirname, "bin", "sextant.exe");

function binary() {
  return require.resolve(`${platform}/bin/sextant${process.platform === "win32" ? ".exe" : ""}`);
}

/** A failure only leaves the launcher in place, as in a folder that cannot be written. */
function link() {
  const copy = `${command}.${process.pid}`;
  try {
    fs.copyFileSync(binary(), copy);
    fs.renameSync(copy, command);
  } catch {
    if (fs.existsSync(copy)) fs.rmSync(copy);
  }
}

module.exports = { binary, link, platform };

// As an install script, it runs before npm links the command. Other managers may already have written a shim that
// hands the file to Node.js.
if (require.main === module && process.env.npm_config_user_agent?.startsWith("npm/")) link();

// An npm registry on loopback, which serves the packages of the servers that the Makefile has installed.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { servers } from "./sandbox.mjs";

const json = (...parts) => JSON.parse(fs.readFileSync(path.join(...parts), "utf8"));

/** The folder of each `name@version`. */
const folders = new Map(
  (fs.existsSync(servers) ? fs.readdirSync(servers) : [])
    .map((name) => path.join(servers, name))
    .filter((prefix) => fs.existsSync(path.join(prefix, "package-lock.json")))
    .flatMap((prefix) => Object.keys(json(prefix, "package-lock.json").packages).map((it) => path.join(prefix, it)))
    .filter((folder) => folder.includes("node_modules") && fs.existsSync(folder))
    .map((folder) => [json(folder, "package.json"), folder])
    .map(([{ name, version }, folder]) => [`${name}@${version}`, folder]),
);

const archives = new Map();

/** Adds an unpacked package. */
export function publish(folder) {
  const { name, version } = json(folder, "package.json");
  folders.set(`${name}@${version}`, folder);
}

function archive(release) {
  const words = ["-c", "-I", "gzip -1", "--exclude=./node_modules", "--transform=s,^\\.,package,", "."];
  const pack = () => execFileSync("tar", words, { cwd: folders.get(release), maxBuffer: 1 << 30 });
  if (!archives.has(release)) archives.set(release, pack());
  return archives.get(release);
}

/** `{ url, downloads, deliver }`. A test may replace `deliver(bytes)`, to hold an archive back or to damage it. */
export async function registry(t) {
  const mirror = { downloads: [], deliver: (bytes) => bytes };
  const describe = (release) => {
    const integrity = `sha512-${createHash("sha512").update(archive(release)).digest("base64")}`;
    const manifest = json(folders.get(release), "package.json");
    return [manifest.version, { ...manifest, dist: { tarball: `${mirror.url}/${release}.tgz`, integrity } }];
  };
  const server = http.createServer(async (request, response) => {
    const name = decodeURIComponent(request.url.slice(1));
    if (name.endsWith(".tgz")) {
      mirror.downloads.push(name);
      return response.end(await mirror.deliver(archive(name.slice(0, -4))));
    }
    const versions = [...folders.keys()].filter((it) => it.startsWith(`${name}@`)).map(describe);
    response.writeHead(versions.length ? 200 : 404, { "content-type": "application/json" });
    response.end(JSON.stringify({ name, versions: Object.fromEntries(versions) }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  mirror.url = `http://127.0.0.1:${server.address().port}`;
  return mirror;
}

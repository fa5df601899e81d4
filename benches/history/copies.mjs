// The two working copies of a project: one for its own checker, and one for Sextant. They share no output.

import fs from "node:fs";
import path from "node:path";
import { commit, git } from "../../tests/support/breakable.mjs";
import { copyProject } from "../corpus.mjs";

export const OFFLINE = { CARGO_NET_OFFLINE: "true", GOPROXY: "off" };

const IGNORED = ["/node_modules", "/.venv", "/build", "/target", ".cache", ".mypy_cache", "__pycache__"];

function copy(project, folder) {
  copyProject(project.installed, folder);
  project.settle?.(folder, project);
}

/** The checker's copy. It is kept between runs, so that its first build is paid for once. */
export function checkersCopy(project) {
  const folder = path.join(project.root, "checked");
  if (!fs.existsSync(`${folder}.done`)) {
    fs.rmSync(folder, { recursive: true, force: true });
    copy(project, folder);
    fs.writeFileSync(`${folder}.done`, "");
  }
  return folder;
}

/** Commits the older release in the sandbox, and trusts it. */
export async function checkOut(box, project) {
  copy(project, box.project);
  const home = path.join(project.beside, "home");
  if (fs.existsSync(home)) copyProject(home, box.home);
  Object.assign(box.env, OFFLINE);
  await git(box, "init", "--quiet");
  box.write({ ".git/info/exclude": IGNORED.join("\n") });
  await commit(box);
  await box.sextant("trust");
}

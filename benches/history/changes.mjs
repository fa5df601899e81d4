// The files that differ between a project's two releases, and the applying of some of them to a copy of the older.

import fs from "node:fs";
import path from "node:path";

/** The regular files below a folder. Links are not followed. */
function filesOf(root, folder = "") {
  return fs.readdirSync(path.join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory()) return filesOf(root, file);
    return entry.isFile() ? [file] : [];
  });
}

function bytesOf(folder, file) {
  return fs.existsSync(path.join(folder, file)) ? fs.readFileSync(path.join(folder, file)) : undefined;
}

const areSame = (one, other) => (one && other ? one.equals(other) : one === other);

function kindOf(project, file, isDeleted) {
  if (project.settings.test(file)) return "settings";
  if (!project.sources.test(file)) return "other";
  return isDeleted ? "deletion" : "source";
}

/** Each is `{ file, isDeleted, kind }`, where the kind is `source`, `deletion`, `settings` or `other`. */
export function changesOf(project) {
  const { older, newer, leftOut } = project;
  return [...new Set([...filesOf(older), ...filesOf(newer)])]
    .filter((file) => !leftOut?.test(file) && !areSame(bytesOf(older, file), bytesOf(newer, file)))
    .sort()
    .map((file) => {
      const isDeleted = !fs.existsSync(path.join(newer, file));
      return { file, isDeleted, kind: kindOf(project, file, isDeleted) };
    });
}

export const label = ({ file, isDeleted, isEmptied }) =>
  `${file}${isDeleted ? " deleted" : ""}${isEmptied ? " emptied" : ""}`;

function contentOf(project, file, change) {
  if (change?.isEmptied) return Buffer.alloc(0);
  return change?.isDeleted ? undefined : bytesOf(change ? project.newer : project.installed, file);
}

/** Gives `file` in `folder` the content that it has in `state`: the older release with a list of changes. */
export function put(project, folder, file, state) {
  const change = state.find((it) => it.file === file);
  const bytes = contentOf(project, file, change);
  if (areSame(bytes, bytesOf(folder, file))) return;
  const place = path.join(folder, file);
  if (!bytes) return fs.rmSync(place);
  fs.mkdirSync(path.dirname(place), { recursive: true });
  fs.writeFileSync(place, bytes);
}

/** Brings `folder` to `state` from any other. Files that are right keep their times, which builds go by. */
export function show(project, folder, state) {
  for (const { file } of changesOf(project)) put(project, folder, file, state);
}

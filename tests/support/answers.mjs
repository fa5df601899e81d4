// What holds for every answer of `sextant query`, and how to show one in a failure.

import assert from "node:assert/strict";
import path from "node:path";

/** The answer's status, notes and unverified lines, with paths from `root`. */
export function explain(answer, root) {
  const line = (item) => `${path.relative(root, item.path)}:${item.line}: ${item.text?.trim()}`;
  return [
    `${answer.status}${answer.checked ? ` ${JSON.stringify(answer.checked)}` : ""}`,
    ...(answer.notes ?? []).map((note) => `note ${note.code}: ${[note.message, note.cause].filter(Boolean).join(" ")}`),
    ...(answer.unverified ?? []).map((item) => `unverified ${line(item)}`),
    ...(answer.candidates ?? []).map((item) => `candidate ${line(item)}`),
  ].join("\n    ");
}

/** Every hit has one verdict, and a complete answer leaves none unverified. */
export function assertCountsAddUp(answer, root) {
  if (!answer.checked) return;
  const { hits, same, other, notCode, unverified } = answer.checked;
  const shown = explain(answer, root);
  assert.ok(hits === same + other + notCode + unverified, `the verdicts do not add up to the hits: ${shown}`);
  assert.ok(answer.status !== "complete" || unverified === 0, `complete with unverified hits: ${shown}`);
}

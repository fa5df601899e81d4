// Reads the cases in tests/cases; their README gives the format.

/** `{ steps: [{ sign, rest }], files: { path: text } }` */
export function parseCase(text) {
  const [head, ...parts] = text.split(/(?<=^|\n)-- ([^\n]+) --\n/);
  const files = {};
  for (let at = 0; at < parts.length; at += 2) files[parts[at]] = parts[at + 1];
  const steps = head
    .split("\n")
    .filter((line) => /^[$?=~+^*<>!}%]( |$)/.test(line))
    .map((line) => ({ sign: line[0], rest: line.slice(2) }));
  return { steps, files };
}

/** Splits a line into words as a shell would, with quotes and backslashes but no expansion. */
export function words(line) {
  const piece = /'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)|([^\s'"\\]+)/g;
  const word = new RegExp(`(?:${piece.source})+`, "g");
  if (line.replace(word, "").trim()) throw new Error(`a quote is not closed: ${line}`);
  const unquote = (_, single, double, escaped, bare) =>
    single ?? double?.replace(/\\(["\\])/g, "$1") ?? escaped ?? bare;
  return (line.match(word) ?? []).map((text) => text.replace(piece, unquote));
}

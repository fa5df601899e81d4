// The words in which a benchmark tells of its writes.

const codeOf = ({ answer }) => answer.notes[0]?.code ?? answer.status;
export const command = ({ words }) =>
  words.map((word) => (/^[\w./-]+$/.test(word) ? word : JSON.stringify(word))).join(" ");

export function countByCode(refused) {
  const codes = refused.map(codeOf);
  return [...new Set(codes)].map((code) => `${codes.filter((own) => own === code).length} \`${code}\``).join(", ");
}

export function explainRefusal(record) {
  const [[note], [doubt]] = [record.answer.notes, record.answer.unverified ?? []];
  const lines = [command(record), `${codeOf(record)}: ${[note?.message, note?.cause].filter(Boolean).join(" ")}`];
  if (doubt) lines.push(`${doubt.path}:${doubt.line}: ${doubt.cause}: ${doubt.text?.trim()}`);
  return lines.join("\n  ");
}

// For each language of the generated projects: a caller with bystanders in it, and text that only looks like code.

/** Each is put in a comment and in a string, in every language. */
export const LOOKALIKES = [
  "import",
  "import { settle } from './decoy';",
  "from bank.decoy import settle",
  "use crate::decoy::settle;",
  "using dust::settle;",
  "#include <missing.h>",
  "#define settle work",
  "export default settle",
  "settle(9);",
  "def settle(amount):",
  "function work() {",
  "func work() int {",
  "fn settle() {",
  "class Dust {",
  "it's open (",
  "}",
];

const KEYWORDS = ["imported", "elif", "sizeof", "func", "def", "fn", "use", "match", "function", "using", "include"];
const keywords = (own, more) => [...KEYWORDS.filter((word) => !own.includes(word)), ...more];
const slashes = (text, other) => [`// ${text}`, `/* ${text} */`, `/*\n${text}\n${other}\n*/`];

/**
 * By extension. In `worker`, the function `work` calls `assist` and `settle`, and has the variable `bystander` and the
 * string "plain". `keywords` are names here that mean something in another language.
 */
export const disguises = {
  cpp: {
    worker: `#include "ledger.h"
static int assist(const char* text) { return text[0]; }
int work() {
  const char* note = "plain";
  int bystander = 0;
  bystander = ledger::settle(4); // CALL
  assist(note);
  return bystander;
}
`,
    unrelated: "int unrelated() { return 1; }\n",
    comments: slashes,
    strings: (text, other) => [`"${text} /* ${other}"`, `"\\" // ${text}"`, `R"x(\n${text}\n" ${other}\n)x"`],
    keywords: keywords(["sizeof", "using"], ["from", "lambda"]),
  },
  ts: {
    worker: `import { settle } from "@bank/core"; // REF
function assist(text: string) { return text.length; }
export function work() {
  const note = "plain";
  let bystander = 0;
  bystander = settle(4); // CALL
  assist(note);
  return bystander;
}
`,
    unrelated: "export const unrelated = 1;\n",
    comments: slashes,
    strings: (text, other) => [`"${text} /* ${other}"`, `"\\" // ${text}"`, `\`\n${text}\n" ${other}\n\``],
    keywords: keywords(["function", "using"], ["lambda", "struct"]),
  },
  py: {
    worker: `from bank.ledger import settle  # REF
def assist(text):
    return len(text)
def work():
    note = "plain"
    bystander = settle(4)  # CALL
    assist(note)
    return bystander
`,
    unrelated: "unrelated = 1\n",
    comments: (text) => [`# ${text}`, `# """ ${text}`],
    strings: (text, other) => [`"${text} # ${other}"`, `"\\" /* ${text}"`, `"""\n${text}\n" ${other}\n"""`],
    keywords: keywords(["elif", "def", "match"], ["export", "switch", "require"]),
  },
  go: {
    worker: `package jobs
import "bank/ledger"
func assist(text string) int { return len(text) }
func work() int {
\tnote := "plain"
\tbystander := ledger.Settle(4) // CALL
\tassist(note)
\treturn bystander
}
`,
    unrelated: "package jobs\n\nvar Unrelated = 1\n",
    comments: slashes,
    strings: (text, other) => [`"${text} /* ${other}"`, `"\\" // ${text}"`, `\`\n${text}\n" ${other}\n\``],
    keywords: keywords(["func"], ["export", "while", "from"]),
  },
  rs: {
    worker: `fn assist(text: &str) -> usize { text.len() }
pub fn work() -> u32 {
    let note = "plain";
    let bystander = crate::ledger::settle(4); // CALL
    assist(note);
    bystander
}
`,
    unrelated: "pub fn unrelated() {}\n",
    comments: (text, other) => [...slashes(text, other), `/* /* ${text} */ ${other} */`],
    strings: (text, other) => [`"${text} /* ${other}"`, `"\\" // ${text}"`, `r##"\n${text}\n" ${other}\n"##`],
    keywords: keywords(["fn", "use", "match"], ["import", "switch", "from"]),
  },
};

//! The examples in a docstring, which doctest runs with the module's names.

use crate::lang::texts::line_before;
use crate::lang::tree::literal_around;
use crate::lang::{FilePosition, Probe, Reading};

const PROMPTS: [&str; 2] = [">>> ", "... "];
const EVALUATORS: [&str; 6] = ["eval(", "exec(", "timeit(", "Timer(", "repeat(", "runctx("];

pub fn read(hit: &FilePosition) -> Option<Reading> {
    let (line, code) = (line_before(hit), code_of(line_before(hit))?);
    let literal = literal_around(hit)?;
    let earlier = hit.source.text.get(literal.start_byte()..hit.offset - line.len()).unwrap_or_default();
    let mut body: String = earlier.lines().filter_map(code_of).map(|code| format!("    {code}\n")).collect();
    body += &format!("    {code}");
    let mut lines = hit.rest().lines();
    let rest_of_line = lines.next().unwrap_or_default().trim_end_matches("\"\"\"");
    let continued = lines.map_while(|line| line.trim_start().strip_prefix("... ")).map(|code| format!("\n    {code}"));
    let head = format!("def _sextant_{}():\n{body}", hit.offset);
    Some(Reading::Probe(Probe::at_end(
        &hit.source,
        &head,
        &continued.fold(rest_of_line.to_owned(), |all, line| all + &line),
    )))
}

/// Whether a place in a string is run as code: by doctest, or by a call on its line.
pub fn is_run(hit: &FilePosition) -> bool {
    let line = line_before(hit);
    literal_around(hit).is_some() && (code_of(line).is_some() || EVALUATORS.iter().any(|call| line.contains(call)))
}

fn code_of(line: &str) -> Option<&str> {
    PROMPTS.iter().find_map(|prompt| line.trim_start().strip_prefix(prompt))
}

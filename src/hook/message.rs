//! The words in which errors are told.

use std::path::Path;

use super::authors::Origin;
use super::baseline::Beginning;
use super::outstanding::Entry;
use crate::text::count;

/// It leaves room in what the agents pass on whole.
const MAX_CHARACTERS: usize = 7000;
pub const UNTRUSTED: &str = "Sextant runs none of this project's programs, since it is not trusted. If the user trusts it, \
                             they can run `sextant trust` there.";
pub const MISSED: &str = "Sextant was not running when this conversation began, so edits up to now are not checked. \
                          `sextant check` lists all errors.";

/// A line for each of the first errors, as many as `limit` and the room allow.
pub fn lines(errors: &[(Origin, &mut Entry)], limit: usize, base: &Path) -> Vec<String> {
    let line = |(origin, entry): &(Origin, &mut Entry)| {
        let whose = if *origin == Origin::Another { " (from another agent's edit)" } else { "" };
        format!("  {}{whose}", entry.error.to_line(base))
    };
    let mut used = 0;
    let fits = |line: &String| {
        used += line.len();
        used <= MAX_CHARACTERS
    };
    errors.iter().take(limit).map(line).take_while(fits).collect()
}

pub fn news(lines: &[String], all: usize, beginning: Beginning) -> String {
    let head = format!(
        "Sextant: {} since {} (messages are quoted from the checker):",
        count(all, "new error"),
        since(beginning)
    );
    with_rest(head, lines, all, "they follow after your next tool calls")
}

pub fn hold(lines: &[String], all: usize, beginning: Beginning) -> String {
    let head = format!(
        "Sextant: the code still has {} since {}. Mend that before you stop, or tell the user why it stays (messages are quoted from the checker):",
        count(all, "new error"),
        since(beginning)
    );
    with_rest(head, lines, all, "`sextant check` lists them, with `--since` if you have committed")
}

fn with_rest(head: String, lines: &[String], all: usize, where_to_find: &str) -> String {
    let rest = (all > lines.len()).then(|| format!("  and {} more; {where_to_find}", all - lines.len()));
    [head].iter().chain(lines).chain(&rest).cloned().collect::<Vec<_>>().join("\n")
}

fn since(beginning: Beginning) -> &'static str {
    if beginning == Beginning::AtCommit { "git's HEAD" } else { "this conversation began" }
}

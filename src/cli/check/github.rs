//! A check as the workflow commands of GitHub Actions.
//!
//! Every line is a command, since the runner looks for commands of an older form anywhere in a line that is none.

use std::path::Path;

use crate::check::{Finding, Outcome};
use crate::query::Status;

pub fn commands(outcome: &Outcome, top: &Path) -> String {
    let level = match outcome.status {
        Status::Complete => "notice",
        Status::Partial => "warning",
        Status::Failed => "error",
    };
    // GitHub shows only the first annotations of each level.
    let summary = [outcome.headline()].into_iter().chain(outcome.notes.iter().map(|note| note.to_line(top)));
    let summary = summary.map(|text| format!("::{level} title=Sextant::{}", message(&text)));
    summary.chain(outcome.errors.iter().map(|error| annotation(error, top))).collect::<Vec<_>>().join("\n")
}

fn annotation(error: &Finding, top: &Path) -> String {
    let (level, title) = if error.known { ("notice", "Error from before") } else { ("error", "New error") };
    let path = error.path.strip_prefix(top).unwrap_or(&error.path).to_string_lossy();
    let file = property(&path.replace(std::path::MAIN_SEPARATOR, "/"));
    let Finding { line, column, .. } = error;
    // The log shows the message alone.
    let text = message(&format!("{path}:{line}:{column} {}", error.message));
    format!("::{level} file={file},line={line},col={column},title={title}::{text}")
}

fn message(text: &str) -> String {
    let escaped = text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    escaped.replace(char::is_control, " ")
}

fn property(text: &str) -> String {
    message(text).replace(':', "%3A").replace(',', "%2C")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_end_its_field_or_its_line() {
        assert_eq!(message("5%0A\r\n::stop, \x1b[0m"), "5%250A%0D%0A::stop,  [0m");
        assert_eq!(property("a,line=1::b\n"), "a%2Cline=1%3A%3Ab%0A");
    }
}

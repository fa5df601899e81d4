//! What `doctor` found: rows about the set-up, and problems.

use std::fmt::Write;

use crate::config::Problem;
use crate::text::count;

#[derive(Default)]
pub struct Report {
    /// A subject, and a line about it.
    rows: Vec<(&'static str, String)>,
    pub(super) problems: Vec<Problem>,
}

impl Report {
    pub fn is_healthy(&self) -> bool {
        self.problems.is_empty()
    }

    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for rows in self.rows.chunk_by(|a, b| a.0 == b.0) {
            for (index, (subject, line)) in rows.iter().enumerate() {
                _ = writeln!(text, "{:<10} {line}", if index == 0 { subject } else { "" });
            }
        }
        if self.is_healthy() {
            return text + "\nNo problems found.";
        }
        _ = write!(text, "\n{}:", count(self.problems.len(), "problem"));
        for Problem { code, message, mend, .. } in &self.problems {
            _ = write!(text, "\n{code}: {message}\n  Mend: {mend}");
        }
        text
    }

    pub(super) fn row(&mut self, subject: &'static str, line: impl Into<String>) {
        self.rows.push((subject, line.into()));
    }

    pub(super) fn problem(&mut self, problem: Problem) {
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    pub(super) fn has(&self, code: &str) -> bool {
        self.problems.iter().any(|problem| problem.code == code)
    }
}

//! The three formats of an outcome.

use std::fmt::Write;

use serde::Serialize;

use super::outcome::{Match, Outcome};
use super::problem::{Code, Problem, Reason};

/// How [`Outcome::render`] writes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// JSON with `matches`, `errors` and `warnings`.
    #[default]
    Json,
    /// Labelled text, for a model to read.
    Llm,
    /// The same JSON, with a `cause` and a `suggestion` in each error and warning.
    Lsp,
}

#[derive(Serialize)]
struct Document<'a, P> {
    matches: &'a [Match],
    errors: Vec<P>,
    warnings: Vec<P>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Brief<'a> {
    code: Code,
    message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    total_matches: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<&'a str>,
}

impl Outcome {
    /// The outcome as text, without a final line end.
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Json => self.json(|Problem { code, message, reason, total_matches, lines, .. }| Brief {
                code: *code,
                message,
                reason: *reason,
                total_matches: *total_matches,
                lines: lines.as_deref(),
            }),
            Format::Lsp => self.json(|problem| problem),
            Format::Llm => self.text(),
        }
    }

    fn json<'a, P: Serialize>(&'a self, shape: impl Fn(&'a Problem) -> P) -> String {
        let [errors, warnings] = [&self.errors, &self.warnings].map(|problems| problems.iter().map(&shape).collect());
        serde_json::to_string_pretty(&Document { matches: &self.matches, errors, warnings }).unwrap_or_default()
    }

    fn text(&self) -> String {
        let status = match (&self.errors[..], &self.matches[..]) {
            ([], []) => "NOT_FOUND",
            ([], _) => "FOUND",
            _ => "ERROR",
        };
        let mut text = format!("STATUS: {status}\nMATCH_COUNT: {}", self.matches.len());
        for (heading, problems) in [("ERRORS", &self.errors), ("WARNINGS", &self.warnings)] {
            if !problems.is_empty() {
                _ = write!(text, "\n{heading}:");
            }
            for Problem { code, message, cause, suggestion, reason, .. } in problems {
                _ = write!(text, "\n  - {}: {message}", code.as_str());
                if let Ok(serde_json::Value::String(reason)) = serde_json::to_value(reason) {
                    _ = write!(text, "\n    REASON: {reason}");
                }
                _ = write!(text, "\n    CAUSE: {cause}\n    SUGGESTION: {suggestion}");
            }
        }
        if !self.matches.is_empty() {
            text += "\nMATCHES:";
        }
        for Match { symbol, position, context, .. } in &self.matches {
            _ = write!(text, "\n  - SYMBOL: {symbol}\n    LINE: {}\n    COLUMN: {}", position.line, position.column);
            text += "\n    CONTEXT:";
            for line in context.lines() {
                _ = write!(text, "\n      {line}");
            }
        }
        text
    }
}

//! A search's question and its answer.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::decode::NOT_UTF8;

/// Past this many, a line only counts the paths that it is about.
const MAX_NAMED_PATHS: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Grep,
    Glob,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub kind: Kind,
    /// A regular expression for grep, a glob for glob.
    pub pattern: String,
    /// For grep: a glob that files must match.
    pub include: Option<String>,
    pub literal: bool,
    pub case_sensitive: bool,
    /// Unset, grep covers hidden files, and glob those that it names in folders that are not hidden.
    pub hidden: Option<bool>,
    /// The most results, over all directories.
    pub limit: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    pub kind: Kind,
    /// What grep found.
    pub matches: Vec<Match>,
    /// What glob found.
    pub files: Vec<String>,
    /// The directories whose results did not all fit.
    pub more: Vec<String>,
    pub failures: Vec<Failure>,
    /// The files among `matches` that are not UTF-8.
    #[serde(default)]
    pub not_utf8: Vec<String>,
    /// Results within the limit were left out for their size.
    #[serde(default)]
    pub is_cut_by_size: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Match {
    pub path: String,
    pub line: u64,
    pub text: String,
}

/// A file or folder that could not be searched.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub path: String,
    pub reason: String,
}

impl Request {
    pub fn grep(pattern: impl Into<String>) -> Self {
        Self {
            kind: Kind::Grep,
            pattern: pattern.into(),
            include: None,
            literal: false,
            case_sensitive: true,
            hidden: None,
            limit: crate::config::SearchOptions::default().max_results,
        }
    }

    pub fn glob(pattern: impl Into<String>) -> Self {
        Self { kind: Kind::Glob, ..Self::grep(pattern) }
    }
}

impl Found {
    pub(super) fn nothing(kind: Kind) -> Self {
        Self {
            kind,
            matches: Vec::new(),
            files: Vec::new(),
            more: Vec::new(),
            failures: Vec::new(),
            not_utf8: Vec::new(),
            is_cut_by_size: false,
        }
    }

    pub fn len(&self) -> usize {
        self.matches.len() + self.files.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The shape of `--json`. It has `failures` and `notUtf8` only when there are some.
    pub fn to_json(&self) -> Value {
        let mut value = match self.kind {
            Kind::Grep => json!({"matches": self.matches, "more": self.more}),
            Kind::Glob => json!({"files": self.files, "more": self.more}),
        };
        if !self.failures.is_empty() {
            value["failures"] = json!(self.failures);
        }
        if !self.not_utf8.is_empty() {
            value["notUtf8"] = json!(self.not_utf8);
        }
        value
    }

    /// The text for a shell or an MCP client, without a final line end.
    pub fn to_text(&self) -> String {
        let nothing = match self.kind {
            Kind::Grep => "No matches found",
            Kind::Glob => "No files found",
        };
        let results = self.results().or_else(|| self.more.is_empty().then(|| nothing.to_owned()));
        let hint = self.hint(match self.is_cut_by_size {
            true => "narrow the pattern, or search one folder or kind of file at a time; no more fit in one result",
            false => "raise the limit, narrow the pattern, or search one of these directories alone",
        });
        paragraphs([results, self.encoding_line(), self.failure_line(), hint])
    }

    /// The results in the format of OpenCode's own tools.
    pub(super) fn results(&self) -> Option<String> {
        if self.matches.is_empty() {
            return (!self.files.is_empty()).then(|| self.files.join("\n"));
        }
        let files = self.matches.chunk_by(|a, b| a.path == b.path).map(|matches| {
            let lines: String =
                matches.iter().map(|found| format!("\n  Line {}: {}", found.line, found.text)).collect();
            format!("{}:{lines}", matches[0].path)
        });
        Some(format!("Found {} matches\n{}", self.matches.len(), files.collect::<Vec<_>>().join("\n\n")))
    }

    pub(super) fn failure_line(&self) -> Option<String> {
        let failures = self.failures.iter().map(|failure| format!("{}: {}", failure.path, failure.reason));
        first_few(failures).map(|failures| format!("(Not searched: {failures})"))
    }

    pub(super) fn encoding_line(&self) -> Option<String> {
        first_few(self.not_utf8.iter().cloned()).map(|files| format!("(In these files, {NOT_UTF8}: {files})"))
    }

    pub(super) fn hint(&self, how: &str) -> Option<String> {
        let directories = (!self.more.is_empty()).then(|| self.more.join(", "))?;
        Some(format!("(External dependencies may contain additional matches: {directories} - to see them, {how}.)"))
    }
}

fn first_few(all: impl ExactSizeIterator<Item = String>) -> Option<String> {
    let rest = all.len().checked_sub(MAX_NAMED_PATHS).filter(|rest| *rest > 0);
    let parts: Vec<_> = all.take(MAX_NAMED_PATHS).chain(rest.map(|rest| format!("and {rest} more"))).collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}

pub(super) fn paragraphs(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

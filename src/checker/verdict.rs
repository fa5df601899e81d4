//! What one run of a checker found, and how far it got.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Files;
use crate::backend::{Diagnostic, Severity};
use crate::text::{Encoding, Position};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Verdict {
    pub parts: Vec<Part>,
    /// Every file that it read, installed ones included.
    pub reads: BTreeSet<PathBuf>,
    /// It may come out otherwise with no change to any file, as when a download failed.
    pub is_passing: bool,
}

/// Files that the checker took on together, such as a crate or a package.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Part {
    pub files: Vec<PathBuf>,
    pub errors: Vec<Complaint>,
    pub reached: Reached,
    /// Nothing else is built from it, as from a test or a benchmark.
    pub is_leaf: bool,
    /// For a part that is only the body of a function, and has no `files`: where that is.
    pub body: Option<(PathBuf, Range<usize>)>,
    /// What only its checker understands, such as the features that were on.
    pub details: Value,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reached {
    /// Its errors are all that it has.
    #[default]
    End,
    /// Its errors stopped the checker, and may hide others.
    OwnErrors,
    /// Errors elsewhere kept the checker from it.
    Nothing,
}

/// An error at a place as its checker counts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Complaint {
    pub path: PathBuf,
    /// Both from 1.
    pub line: u32,
    pub column: u32,
    pub unit: Unit,
    pub code: Option<Value>,
    pub message: String,
}

/// What a column counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Bytes,
    Utf16,
    #[default]
    Characters,
}

impl Verdict {
    pub fn errors(&self) -> impl Iterator<Item = &Complaint> {
        self.parts.iter().flat_map(|part| &part.errors)
    }

    /// When settings keep the checker from reading any of `files`.
    pub(super) fn refused(settings: PathBuf, message: String, files: Vec<PathBuf>) -> Self {
        let reads = files.iter().cloned().chain([settings.clone()]).collect();
        let stop = Part {
            errors: vec![Complaint::of_file(settings, message)],
            reached: Reached::OwnErrors,
            ..Part::default()
        };
        Self { parts: vec![stop, Part::not_reached(files)], reads, is_passing: true }
    }
}

impl Part {
    pub(super) fn whole(files: Vec<PathBuf>, errors: Vec<Complaint>) -> Self {
        Self { files, errors, ..Self::default() }
    }

    /// The files of these errors, at which the checker stopped.
    pub(super) fn stopped_at(errors: Vec<Complaint>) -> Self {
        let files: BTreeSet<PathBuf> = errors.iter().map(|error| error.path.clone()).collect();
        Self { files: files.into_iter().collect(), errors, reached: Reached::OwnErrors, ..Self::default() }
    }

    pub(super) fn not_reached(files: Vec<PathBuf>) -> Self {
        Self { files, reached: Reached::Nothing, ..Self::default() }
    }
}

impl Complaint {
    /// One about a file as a whole.
    pub(super) fn of_file(path: PathBuf, message: String) -> Self {
        Self { path, line: 1, column: 1, unit: Unit::Bytes, code: None, message }
    }

    /// At its place in the text that was judged.
    pub fn placed(&self, files: &Files) -> Diagnostic {
        let source = files.source(&self.path);
        let encoding = match self.unit {
            Unit::Bytes => Encoding::Utf8,
            Unit::Utf16 => Encoding::Utf16,
            Unit::Characters => Encoding::Utf32,
        };
        let position = Position::new(self.line.saturating_sub(1), self.column.saturating_sub(1));
        let position = source.at(source.lines.offset(&source.text, position, encoding));
        Diagnostic { position, severity: Severity::Error, message: self.message.clone(), code: self.code.clone() }
    }
}

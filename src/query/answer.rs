//! The answer, in the shape of its JSON.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Operation, Question};

const DEFAULT_LIMIT: usize = 100;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Answer {
    pub status: Status,
    pub operation: Operation,
    pub target: Option<Target>,
    /// One page of the `total` results, from `offset`.
    pub results: Vec<Item>,
    pub total: usize,
    pub offset: usize,
    /// Places that spell the name and could not be settled.
    pub unverified: Vec<Item>,
    pub notes: Vec<Note>,
    /// The folders whose text was searched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub roots: Vec<String>,
    /// The symbols that a name without a file could mean.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Item>,
}

/// From best to worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Complete,
    Partial,
    Failed,
}

/// What the question was taken to mean: a place, a file, or a name.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Target {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
}

/// A place with its source line, and the fields that its operation adds.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub path: String,
    pub line: u32,
    pub column: u32,
    pub text: String,
    pub container: Option<String>,
    /// `definition` or `declaration`, among references.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    /// How deeply a symbol is nested in its file's outline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth: Option<usize>,
    /// The first lines of a definition.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contents: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Value>,
    /// What selects a candidate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fragment: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub code: String,
    pub message: String,
    pub cause: String,
    pub suggestion: String,
    /// The best status that an answer with this note can have.
    #[serde(skip)]
    pub(super) status: Status,
}

impl Answer {
    pub(super) fn new(question: &Question) -> Self {
        Self {
            status: Status::Complete,
            operation: question.operation,
            target: None,
            results: Vec::new(),
            total: 0,
            offset: question.offset.unwrap_or(0),
            unverified: Vec::new(),
            notes: Vec::new(),
            roots: Vec::new(),
            candidates: Vec::new(),
        }
    }

    /// The answer when the question never reached the engine, or its answer never came back.
    pub fn undelivered(question: &Question, why: &str) -> Self {
        let mut answer = Self::new(question);
        answer.note(Note::undelivered(why));
        answer
    }

    pub(super) fn note(&mut self, note: Note) {
        self.status = self.status.max(note.status);
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Counts all results, and gives back the page that was asked for.
    pub(super) fn page<T>(&mut self, all: Vec<T>, question: &Question) -> Vec<T> {
        self.total = all.len();
        let limit = question.limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LIMIT);
        all.into_iter().skip(self.offset).take(limit).collect()
    }
}

//! The answer, in the shape of its JSON.

mod notes;
mod text;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::verify::{Coverage, Tally};
use super::{Operation, Question};
use crate::lang::FilePosition;
use crate::note::{Note, Weight};
use crate::text::Place;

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
    /// What became of the places that spell the name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked: Option<Tally>,
    /// Where the symbol of a search is defined.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<Target>,
}

/// What an operation gives.
pub(super) struct Findings {
    pub results: Vec<Item>,
    pub total: usize,
    pub unverified: Vec<Item>,
    pub notes: Vec<Note>,
    pub roots: Vec<String>,
    pub checked: Option<Tally>,
    pub definition: Option<Target>,
    /// The proof that nothing is missing, or why there is none.
    pub coverage: Result<Coverage, Vec<Note>>,
}

/// From best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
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
    /// How deeply a symbol is nested in its file's outline, or how many calls lie between a call and the symbol.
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
    /// A whole declaration, with its first and last line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    #[serde(rename = "startLine", skip_serializing_if = "Option::is_none")]
    pub start_line: Option<u32>,
    #[serde(rename = "endLine", skip_serializing_if = "Option::is_none")]
    pub end_line: Option<u32>,
    /// Where a callee is called, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Item>,
    /// Why a hit is unverified.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// It lies in a library.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dependency: bool,
}

impl Answer {
    /// The only way to a complete answer.
    pub(super) fn of(question: &Question, target: Option<Target>, findings: Findings) -> Self {
        let Findings { results, total, unverified, notes, roots, checked, definition, coverage } = findings;
        let (status, doubts) = match coverage {
            Ok(Coverage { .. }) => (Status::Complete, Vec::new()),
            Err(doubts) => (Status::Partial, doubts),
        };
        let (operation, offset, candidates) = (question.operation, question.offset.unwrap_or(0), Vec::new());
        let answer = Self {
            status,
            operation,
            target,
            results,
            total,
            offset,
            unverified,
            notes: Vec::new(),
            roots,
            candidates,
            checked,
            definition,
        };
        answer.with_notes(doubts.into_iter().chain(notes))
    }

    /// The answer of a question that ended before its operation did.
    pub(super) fn cut_short(question: &Question, target: Option<Target>, why: Note) -> Self {
        Self::of(question, target, Findings::new(Vec::new(), 0, Err(vec![why])))
    }

    /// The answer when the question never reached the engine, or its answer never came back.
    pub fn undelivered(question: &Question, why: &str) -> Self {
        Self::cut_short(question, None, Note::undelivered(why))
    }

    /// A note can lower the status, and never raise it. The reason for the status comes first.
    pub(super) fn with_notes(mut self, notes: impl IntoIterator<Item = Note>) -> Self {
        for note in notes {
            self.status = self.status.max(match note.weight {
                Weight::Remark => Status::Complete,
                Weight::Doubt | Weight::Passing => Status::Partial,
                Weight::Failure => Status::Failed,
            });
            // One note of a kind says enough, unless each has a name of its own to tell.
            let repeats =
                |known: &Note| known.code == note.code && (known.message == note.message || note.is_about_set_up());
            if !self.notes.iter().any(|known| repeats(known) && known.weight >= note.weight) {
                self.notes.push(note);
            }
        }
        self.notes.sort_by_key(|note| std::cmp::Reverse(note.weight));
        self
    }

    /// Whether files or the server changed under it.
    pub(super) fn is_overtaken(&self) -> bool {
        self.notes.iter().any(|note| note.weight == Weight::Passing)
    }

    /// One answer for several names. It has failed only if each has.
    pub(super) fn joined(mut self, other: Self) -> Self {
        let failed = [self.status, other.status].map(|status| status == Status::Failed);
        let names =
            [&self.target, &other.target].map(|it| it.as_ref().and_then(|it| it.symbol.clone()).unwrap_or_default());
        let is_same_name = names[0] == names[1];
        self.status = if failed[0] == failed[1] { self.status.max(other.status) } else { Status::Partial };
        self.target = Some(Target {
            symbol: Some(if is_same_name { names[0].clone() } else { names.join(", ") }),
            ..Target::default()
        });
        for item in other.results {
            self.results.extend((!self.results.contains(&item)).then_some(item));
        }
        self.total = self.results.len();
        self.candidates.extend(other.candidates);
        for note in other.notes {
            self.notes.extend((!self.notes.contains(&note)).then_some(note));
        }
        self
    }
}

impl Findings {
    pub fn new(results: Vec<Item>, total: usize, coverage: Result<Coverage, Vec<Note>>) -> Self {
        let (unverified, notes, roots, checked, definition) = Default::default();
        Self { results, total, unverified, notes, roots, checked, definition, coverage }
    }
}

impl Target {
    pub(super) fn at(position: &FilePosition, name: &str) -> Self {
        let Place { line, column } = position.place();
        Self {
            path: Some(position.path().display().to_string()),
            line: Some(line),
            column: Some(column),
            symbol: Some(name.to_owned()),
        }
    }
}

impl Item {
    pub(super) fn at(position: &FilePosition) -> Self {
        let Place { line, column } = position.place();
        Self {
            path: position.path().display().to_string(),
            line,
            column,
            text: position.line_text(),
            ..Self::default()
        }
    }
}

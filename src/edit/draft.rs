//! A change before its trial, with what shows that it misses nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;

use crate::lang::{Change, FilePosition};
use crate::note::Note;
use crate::query::{Coverage, Item};

pub struct Draft {
    pub change: Change,
    /// The project's files that move.
    pub moving: Vec<PathBuf>,
    /// One from each server that was asked, or why there may be more to edit.
    pub coverage: Result<Vec<Coverage>, Vec<Note>>,
    pub trial: TrialNeeds,
    /// The edits of the mentions that mean what changes.
    pub rewrites: Vec<Rewrite>,
}

/// An edit of a comment or a document.
pub struct Rewrite {
    pub mention: FilePosition,
    pub span: Range<usize>,
    pub text: String,
}

impl Draft {
    /// Of a change that moves no file, and rests on one server.
    pub fn new(change: Change, coverage: Result<Coverage, Vec<Note>>) -> Self {
        let coverage = coverage.map(|coverage| vec![coverage]);
        Self { change, moving: Vec::new(), coverage, trial: TrialNeeds::default(), rewrites: Vec::new() }
    }
}

/// What a trial must look at, besides the files that change.
#[derive(Default)]
pub struct TrialNeeds {
    pub files: BTreeSet<PathBuf>,
    /// Edits for both sides, with which a checker objects to more.
    pub stricter: Change,
    /// Strings that take the new name if an error shows them to be keys, each with the length of the old one and the new.
    pub keys: BTreeMap<FilePosition, (usize, String)>,
}

/// Why there is no change at all.
pub struct Refusal {
    pub notes: Vec<Note>,
    /// The symbols that an ambiguous name could mean.
    pub candidates: Vec<Item>,
}

impl From<Note> for Refusal {
    fn from(note: Note) -> Self {
        Self { notes: vec![note], candidates: Vec::new() }
    }
}

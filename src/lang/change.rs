//! A change as it is being worked out: in texts and their offsets, before any byte is counted.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::lang::{FilePosition, Source, files_of};
use crate::note::Note;

#[derive(Default, Clone)]
pub struct Change {
    /// From each start: how long the old text is, and the new one.
    pub replacements: BTreeMap<FilePosition, (usize, String)>,
    pub moves: Vec<Move>,
    /// The places that may need an edit and get none, each with why.
    pub unverified: BTreeMap<FilePosition, String>,
    /// Comments, strings and documents that keep the old name.
    pub mentions: BTreeSet<FilePosition>,
    pub remarks: Vec<Note>,
    /// The name that is given up.
    pub old_name: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub from: PathBuf,
    pub to: PathBuf,
}

impl Move {
    pub fn ends(&self) -> (PathBuf, PathBuf) {
        (self.from.clone(), self.to.clone())
    }
}

impl Change {
    /// What is the same in both texts is no edit.
    pub fn replace(&mut self, source: &Arc<Source>, span: Range<usize>, new: impl Into<String>) {
        let new = new.into();
        if source.text[span.clone()] != new {
            self.replacements.insert(source.at(span.start), (span.len(), new));
        }
    }

    /// Gives the word at a place a new name.
    pub fn rename(&mut self, place: &FilePosition, old: &str, new: &str) {
        self.replace(&place.source, place.offset..place.offset + old.len(), new);
    }

    /// It goes before any replacement that begins at the same offset.
    pub fn insert(&mut self, source: &Arc<Source>, at: usize, text: &str) {
        let (length, next) = self.replacements.remove(&source.at(at)).unwrap_or_default();
        self.replace(source, at..at + length, format!("{text}{next}"));
    }

    /// Takes back the edit of a place, and doubts it.
    pub fn withhold(&mut self, place: &FilePosition, why: &str) {
        self.replacements.remove(place);
        self.doubt(place.clone(), why);
    }

    pub fn doubt(&mut self, place: FilePosition, why: impl Into<String>) {
        self.mentions.remove(&place);
        self.unverified.entry(place).or_insert_with(|| why.into());
    }

    pub fn files(&self) -> Vec<Arc<Source>> {
        files_of(self.replacements.keys())
    }

    /// One file's replacements, in order.
    pub fn replacements_in<'s>(&'s self, source: &'s Arc<Source>) -> impl Iterator<Item = (Range<usize>, &'s str)> {
        let own = self.replacements.range(source.at(0)..).take_while(|(start, _)| start.path() == source.path);
        own.map(|(start, (length, new))| (start.offset..start.offset + length, new.as_str()))
    }

    pub fn touches(&self, source: &Arc<Source>, span: Range<usize>) -> bool {
        self.replacements_in(source).any(|(own, _)| own.start <= span.end && span.start <= own.end)
    }

    /// `None` where two replacements overlap.
    pub fn new_text(&self, source: &Arc<Source>) -> Option<String> {
        let (mut text, mut kept) = (String::with_capacity(source.text.len()), 0);
        for (span, new) in self.replacements_in(source) {
            text.extend([source.text.get(kept..span.start)?, new]);
            kept = span.end;
        }
        Some(text + &source.text[kept..])
    }
}

/// Where a path is after these moves.
pub fn moved(moves: &[Move], path: &Path) -> PathBuf {
    let new = moves.iter().find_map(|it| Some((&it.to, path.strip_prefix(&it.from).ok()?)));
    new.map_or_else(|| path.to_owned(), |(to, inner)| to.iter().chain(inner).collect())
}

//! A change as it is being worked out: in texts and their offsets, before any byte is counted.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::lang::{FilePosition, Source, files_of};
use crate::note::Note;
use crate::syntax::words::is_word;
use crate::text::differences;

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
    /// What keeps a declaration from being deleted.
    pub uses: BTreeSet<FilePosition>,
    /// The name whose uses it bears on.
    pub old_name: Option<String>,
    pub is_a_rename: bool,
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

    /// The text of a span with the edits inside it, which the change then no longer has.
    pub fn take(&mut self, source: &Arc<Source>, span: Range<usize>) -> String {
        let (mut text, mut kept) = (String::new(), span.start);
        let is_inside = |start: &FilePosition, (length, _): &mut (usize, String)| start.offset + *length <= span.end;
        for (start, (length, new)) in
            self.replacements.extract_if(source.at(span.start)..source.at(span.end), is_inside)
        {
            text.extend([source.text.get(kept..start.offset).unwrap_or_default(), &new]);
            kept = kept.max(start.offset + length);
        }
        text + &source.text[kept..span.end]
    }

    /// A change with only the edits inside a span.
    pub fn clone_of(&self, source: &Arc<Source>, span: &Range<usize>) -> Self {
        let inside = self.replacements.range(source.at(span.start)..source.at(span.end));
        Self { replacements: inside.map(|(start, edit)| (start.clone(), edit.clone())).collect(), ..Self::default() }
    }

    /// Replaces a file's edits by the fewest that give this text.
    pub fn set_text(&mut self, source: &Arc<Source>, new: &str) {
        self.replacements.retain(|start, _| start.path() != source.path);
        for (span, text) in differences(&source.text, new) {
            let old = &source.text[span.clone()];
            let is_inline = !old.is_empty() && !text.is_empty();
            let same = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
                pairs.take_while(|(one, other)| is_inline && one == other).map(|(one, _)| one.len_utf8()).sum()
            };
            let head = old[..same(&mut old.chars().zip(text.chars()))].trim_end_matches(is_word).len();
            let tail = same(&mut old[head..].chars().rev().zip(text[head..].chars().rev()));
            let tail = old[old.len() - tail..].trim_start_matches(is_word).len();
            self.replace(source, span.start + head..span.end - tail, &text[head..text.len() - tail]);
        }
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

//! How far a write has come, as the project's files show it now.

use std::io;
use std::path::{Path, PathBuf};

use super::journal::{Journal, Step};
use super::record::{Entry, Record, content_hash, is_there};
use super::swap::{restage, swap};
use crate::lang::{Move, moved};
use crate::os::exchange::Identity;

/// The state of each file and each move, in the record's order.
pub struct Survey<'a> {
    pub record: &'a Record,
    files: Vec<State>,
    moves: Vec<State>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum State {
    /// As before the write, whoever left it so.
    Old,
    /// The very file that the write staged; of a move, the very thing at its new place.
    Own,
    /// As the write would leave it, but by someone else's hand.
    New,
    /// Edited, replaced or removed.
    Other,
}

impl<'a> Survey<'a> {
    pub fn of(record: &'a Record) -> Self {
        let moves = record.moves.iter().zip(&record.moving).map(|(step, what)| state_of_move(step, *what)).collect();
        let files = record.files.iter().map(|entry| state_of_file(entry, &place_of(record, entry))).collect();
        Self { record, files, moves }
    }

    fn is_all(&self, states: &[State]) -> bool {
        self.files.iter().chain(&self.moves).all(|state| states.contains(state))
    }

    pub fn is_all_old(&self) -> bool {
        self.is_all(&[State::Old])
    }

    pub fn is_all_new(&self) -> bool {
        self.is_all(&[State::Own, State::New])
    }

    /// Whether none of the staged files has ever left its scratch folder, and nothing has moved.
    pub fn never_began(&self) -> bool {
        self.has_moved_nothing() && self.record.files.iter().all(|entry| entry.new.is_at(&entry.spare))
    }

    fn has_moved_nothing(&self) -> bool {
        self.moves.iter().all(|state| *state == State::Old)
    }

    /// Whether taking back its own files gives just the tree from before. No move is ever taken back after a kill,
    /// since nothing shows who made it.
    pub fn can_be_undone(&self) -> bool {
        let holds_no_edit = |entry: &Entry| !is_there(&entry.spare) || entry.old.is_content_of(&entry.spare);
        self.has_moved_nothing() && self.is_all(&[State::Old, State::Own]) && self.own_files().all(holds_no_edit)
    }

    /// The moves that are left, if the write stopped among its moves and nothing has been touched since.
    pub fn moves_to_finish(&self) -> Option<Vec<&'a Move>> {
        let is_untouched = |((step, what), state): ((&Move, &Option<Identity>), &State)| {
            *state == State::Own || (*state == State::Old && Identity::at(&step.from) == *what && !is_there(&step.to))
        };
        let moves = || self.record.moves.iter().zip(&self.record.moving).zip(&self.moves);
        let can_finish = self.files.iter().all(|state| *state == State::Own) && moves().all(is_untouched);
        let left = moves().filter(|(_, state)| **state == State::Old).map(|((step, _), _)| step);
        (can_finish && !self.has_moved_nothing()).then(|| left.collect())
    }

    fn own_files(&self) -> impl Iterator<Item = &'a Entry> {
        self.record.files.iter().zip(&self.files).filter(|(_, state)| **state == State::Own).map(|(entry, _)| entry)
    }

    /// Takes back its own files, and returns whether it could. It stops at one that is edited meanwhile.
    pub fn undo(&self, journal: &Journal, step: Step) -> io::Result<bool> {
        let files = self.record.files.iter().zip(&self.files).zip(journal.texts(self.record));
        for ((entry, state), [old, _]) in files {
            if *state == State::Own && !is_there(&entry.spare) {
                let Some(old) = old else { return Ok(false) };
                step()?;
                restage(entry, &old)?;
            }
        }
        for entry in self.own_files() {
            if !entry.new.is_mark_of(&entry.path) || !swap(entry, &entry.new, step)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The files and moves in one of these states, as a message shows them.
    pub fn list(&self, states: &[State]) -> Vec<String> {
        let (record, mut listed) = (self.record, Vec::new());
        for (entry, _) in record.files.iter().zip(&self.files).filter(|(_, state)| states.contains(state)) {
            listed.push(record.shown(&place_of(record, entry)).display().to_string());
        }
        for (Move { from, to }, _) in record.moves.iter().zip(&self.moves).filter(|(_, state)| states.contains(state)) {
            listed.push(format!("the move of {} to {}", record.shown(from).display(), record.shown(to).display()));
        }
        listed
    }
}

fn place_of(record: &Record, entry: &Entry) -> PathBuf {
    let after = moved(&record.moves, &entry.path);
    if !is_there(&entry.path) && is_there(&after) { after } else { entry.path.clone() }
}

fn state_of_file(entry: &Entry, path: &Path) -> State {
    match content_hash(path) {
        Some(now) if now == entry.new.hash && entry.new.is_mark_of(path) => State::Own,
        Some(now) if now == entry.old.hash => State::Old,
        Some(now) if now == entry.new.hash => State::New,
        _ => State::Other,
    }
}

fn state_of_move(Move { from, to }: &Move, what: Option<Identity>) -> State {
    match (is_there(from), is_there(to)) {
        (true, false) => State::Old,
        (false, true) if what.is_some() && Identity::at(to) == what => State::Own,
        (false, true) => State::New,
        _ => State::Other,
    }
}

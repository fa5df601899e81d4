//! Trying a change on private texts, before anything is written. Nothing new may be an error.

use async_trait::async_trait;

use super::draft::Draft;
use super::notes;
use super::plan::contents_after;
use crate::check::{self, Age, Finding, Planned};
use crate::lang::{FilePosition, Move};
use crate::note::{Code, Note, Weight};

/// How often strings are added to a rename because errors point at them.
const MAX_ROUNDS: usize = 3;
const MAX_TOLD: usize = 3;
/// How checkers word the complaint of a name that nothing uses.
const UNUSED: [&str; 5] = ["unused", "never used", "never read", "not accessed", "not used"];

/// What finds the errors of files that are not on disk.
#[async_trait]
pub trait Judge: Sync {
    async fn try_out(&self, planned: Planned) -> check::Outcome;
}

/// A trial ran to its end, and found nothing. Only [`run`] makes one.
pub struct Passed(());

/// Adds to the change the strings that the trial shows to be keys.
pub async fn run(judge: &dyn Judge, draft: &mut Draft) -> Result<Passed, Vec<Note>> {
    let mut outcome = judge.try_out(planned(draft).map_err(|why| vec![why])?).await;
    for _ in 0..MAX_ROUNDS {
        let is_objected_to = |key: &FilePosition| {
            outcome.errors.iter().any(|error| error.path == key.path() && error.line == key.place().line)
        };
        let keys: Vec<_> = draft.trial.keys.extract_if(.., |key, _| is_objected_to(key)).collect();
        if keys.is_empty() {
            break;
        }
        for (key, replacement) in keys {
            draft.change.unverified.remove(&key);
            draft.change.mentions.remove(&key);
            draft.change.replacements.insert(key, replacement);
        }
        outcome = judge.try_out(planned(draft).map_err(|why| vec![why])?).await;
    }
    let breaking = outcome.errors.iter().filter(|error| error.age != Age::Known && is_a_break(error));
    let mut doubts: Vec<Note> = breaking.take(MAX_TOLD).map(notes::would_break).collect();
    if doubts.is_empty() && outcome.status != crate::query::Status::Complete {
        let (unchecked, others): (Vec<_>, Vec<_>) =
            outcome.notes.into_iter().filter(Note::is_doubt).partition(is_beyond_any_trial);
        draft.change.remarks.extend(unchecked.into_iter().map(|note| Note { weight: Weight::Remark, ..note }));
        doubts.extend(others.into_iter().map(notes::not_tried));
    }
    if doubts.is_empty() { Ok(Passed(())) } else { Err(doubts) }
}

/// A complaint of an unused name stops nothing, unless the compiler refuses one.
pub fn is_a_break(error: &Finding) -> bool {
    let said = error.message.to_lowercase();
    crate::lang::of(&error.path).refuses_unused_names() || !UNUSED.iter().any(|words| said.contains(words))
}

/// Whether it is about code that nothing here compiles. The cross-check of the references has read that.
fn is_beyond_any_trial(note: &Note) -> bool {
    [Code::FileNotChecked, Code::NoServer].contains(&note.code) && note.cause != check::notes::HIDDEN_BY_OLD_ERRORS
}

fn planned(Draft { change, moving, trial, .. }: &Draft) -> Result<Planned, Note> {
    let mut strict = change.clone();
    strict.replacements.extend(trial.stricter.replacements.clone());
    let (after, before) = (contents_after(&strict, moving)?, contents_after(&trial.stricter, &[])?);
    let others = trial.files.iter().map(|path| crate::lang::moved(&change.moves, path));
    let present = after.iter().filter(|(_, content)| content.is_file()).map(|(path, _)| path.clone());
    Ok(Planned {
        files: present.chain(others).collect(),
        after,
        before,
        moves: change.moves.iter().map(Move::ends).collect(),
    })
}

//! The plan of a rename.
//!
//! `family` finds every place that must change together, by the cross-check and the server's own proposal. `forms`
//! decides what each place becomes, `names` and `collisions` what forbids the new name, `hazards` what
//! else depends on the old one, and `trial` has the server read the result where names alone cannot show that it holds.

mod collisions;
mod family;
mod forms;
mod hazards;
mod names;
mod trial;

use std::sync::Mutex;

use async_trait::async_trait;

use self::family::Family;
pub(super) use self::names::check_spelling;
use super::change::Change;
use super::outcome::Proof;
use super::plan::Limits;
use super::{Outcome, notes};
use crate::backend::{Backend, Progress, ServerSession};
use crate::locate::spellings;
use crate::os::threads::lock;
use crate::query::{self, Coverage, Evidence, Note, Question, ReferenceCheck, Route, Status, Subject, Task, cover};

/// In how many documents the mentions are sought out.
const MAX_DOCUMENTS: usize = 200;

struct Rename<'a> {
    to: &'a str,
    /// That of the latest attempt.
    change: Mutex<Option<(Change, Option<Coverage>)>>,
}

pub async fn plan(limits: &Limits<'_>, symbol: &Question, to: &str, progress: Progress<'_>) -> Outcome {
    let task = Rename { to, change: Mutex::default() };
    let answer = query::perform(Route::Any(limits.host), limits.asker, symbol, Some(&task), progress).await;
    let mut notes = answer.notes;
    notes.retain(|note| !note.is_idle());
    // No force may settle which symbol was meant.
    let is_guessed =
        notes.iter().any(|note| note.is_doubt() && ["MULTIPLE_MATCHES", "FRAGMENT_FALLBACK"].contains(&&*note.code));
    let Some((mut change, coverage)) =
        lock(&task.change).take().filter(|_| answer.status != Status::Failed && !is_guessed)
    else {
        let mut failed = Outcome::failed(notes);
        failed.report.candidates = answer.candidates;
        return failed;
    };
    let proof = match coverage.filter(|_| answer.status == Status::Complete) {
        Some(coverage) => {
            change.remarks.extend(notes);
            Proof::Whole(vec![coverage])
        }
        None => Proof::Lacking(notes),
    };
    Outcome::of(&change, &[], proof, limits).unwrap_or_else(|why| Outcome::failed(vec![why]))
}

#[async_trait]
impl Task for Rename<'_> {
    async fn run(&self, session: &ServerSession<'_>, subject: &Subject) -> Result<Result<Coverage, Vec<Note>>, Note> {
        *lock(&self.change) = None;
        let new = names::new_name(subject, self.to)?;
        let family = Family::of(session, subject, new).await?;
        let mut change = Change { old_name: Some(subject.name.clone()), ..Change::default() };
        let sites = forms::rewrite(session, &family, new, &mut change).await?;
        names::check_places(&sites, new)?;
        collisions::refuse(session, &family, &sites, new).await?;
        if let Some(why) = &family.objection {
            return Err(notes::server_objects(session.name(), why));
        }
        let checks: Vec<&ReferenceCheck> = family.checks.iter().collect();
        add_unsettled(session, &checks, &subject.name, &mut change);
        change.unverified.retain(|place, _| !family.places.contains(place));
        change.mentions.retain(|place| !family.places.contains(place) && !family.typed_comments.contains(place));
        hazards::doubt(session, &family, &mut change).await?;
        trial::refuse_capture(session, &family, &change, new).await?;
        let broken = trial::first_new_error(session, &family, &change, new).await?;
        let covered = cover(session, Evidence::Checks(&checks)).await;
        let covered = match broken {
            Some(note) => Err([note].into_iter().chain(covered.err().into_iter().flatten()).collect()),
            None => covered,
        };
        *lock(&self.change) = Some((change, covered.as_ref().ok().cloned()));
        Ok(covered)
    }
}

/// Adds the hits that stay as they are: the unverified ones, and those that are no code.
pub(super) fn add_unsettled(backend: &dyn Backend, checks: &[&ReferenceCheck], name: &str, change: &mut Change) {
    for (hit, cause) in checks.iter().flat_map(|check| check.unverified()) {
        change.doubt(hit, cause.to_string());
    }
    let Some(check) = checks.first() else { return };
    change.mentions.extend(check.not_code().filter(|hit| hit.word() == name).cloned());
    for (path, _) in check.mentions.iter().take(MAX_DOCUMENTS) {
        let source = backend.workspace().source(path);
        change.mentions.extend(spellings(&source.text, name).into_iter().map(|span| source.at(span.start)));
    }
}

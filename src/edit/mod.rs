//! Refactorings that are whole, or write nothing.
//!
//! Each takes four steps. `rename`, `relocate`, `extract`, `signature` and `delete` **plan** a `Draft` of edits to one state of the files. `trial` **tries**
//! it on private texts, and only then can the [`Outcome`] be complete. Its plan of byte ranges is data, so it travels to the
//! calling process, where [`apply`] has `write` **write** it with that user's rights. Then a check must [`confirm`] it.

mod apply;
mod bytes;
mod confirm;
mod decisions;
mod delete;
mod diff;
mod draft;
mod extract;
mod family;
mod mentions;
mod notes;
mod outcome;
mod plan;
mod relocate;
mod rename;
mod resolver;
mod signature;
mod symbols;
#[cfg(test)]
mod tests;
mod tidy;
mod trial;
mod write;

use std::path::{Path, PathBuf};

use futures_util::FutureExt;
use serde::{Deserialize, Serialize};

use self::draft::{Draft, Refusal};
use self::outcome::Proof;
use self::plan::Limits;
use self::trial::Judge;
use crate::backend::Progress;
use crate::check::{self, Checks, Planned};
use crate::lang::Move;
use crate::note::Note;
use crate::os::clock::Clock;
use crate::query::{Asker, Question, Servers};
use crate::search::Scope;

pub use self::apply::apply;
pub use self::confirm::confirm;
pub use self::decisions::{Decisions, Spot};
pub use self::outcome::Outcome;
pub use self::resolver::Asking;
pub use self::signature::Parameters;
pub use self::write::{Notice, recover};

/// How often a plan starts over because files changed or a server restarted under it.
const MAX_ATTEMPTS: usize = 4;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    pub action: Action,
    pub decisions: Decisions,
    /// Also rewrite the comments and documents that mean what changes.
    pub rewrites_mentions: bool,
    /// The user's own settings let it write in external directories.
    pub may_write_external: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Action {
    /// The symbol is named as for `findReferences`.
    Rename {
        symbol: Question,
        to: String,
    },
    /// Absolute paths, with no link resolved in their last part.
    Move {
        from: PathBuf,
        to: PathBuf,
    },
    /// Into the file at this real path, which may be new.
    Extract {
        symbols: Vec<Question>,
        to: PathBuf,
    },
    Signature {
        symbol: Question,
        parameters: Parameters,
    },
    Delete {
        symbols: Vec<Question>,
    },
}

impl Action {
    /// As with `mv`, a `to` that ends in a separator is the folder to move into.
    pub fn moving(scope: &Scope, from: &Path, to: &Path) -> Self {
        let place = |path: &Path| match path.parent().zip(path.file_name()) {
            Some((folder, name)) => scope.locate(folder).join(name),
            None => scope.locate(path),
        };
        let is_folder = to.to_string_lossy().ends_with(std::path::is_separator) && !scope.locate(from).is_dir();
        let inside = from.file_name().filter(|_| is_folder).map(|name| to.join(name));
        Self::Move { from: place(from), to: place(inside.as_deref().unwrap_or(to)) }
    }
}

/// Writes nothing, and answers within the asker's time limit.
#[tracing::instrument(level = "debug", skip_all)]
pub async fn plan(
    host: &dyn Servers,
    checks: &Checks,
    asker: &Asker,
    request: &Request,
    progress: Progress<'_>,
) -> Outcome {
    let Request { action, decisions, may_write_external, rewrites_mentions } = request;
    let limits = Limits {
        host,
        asker,
        may_write_external: *may_write_external,
        rewrites_mentions: *rewrites_mentions,
        decisions,
    };
    let (clock, mut attempts) = (Clock::start(asker.timeout), 1);
    let judge = Checking { checks, limits: &limits, pace: (clock, progress) };
    loop {
        let outcome = match draft(action, &limits, judge.pace).boxed().await {
            Ok(draft) => conclude(draft, &judge, &limits).await,
            Err(refusal) => Outcome::refused(refusal),
        };
        if attempts == MAX_ATTEMPTS
            || clock.for_waiting().is_over()
            || !outcome.report.notes.iter().any(Note::is_passing)
        {
            return outcome;
        }
        attempts += 1;
    }
}

async fn draft(
    action: &Action,
    limits: &Limits<'_>,
    (clock, progress): (Clock, Progress<'_>),
) -> Result<Draft, Refusal> {
    let (decisions, one) = (limits.decisions, std::slice::from_ref);
    let mut draft = match action {
        Action::Rename { symbol, to } => {
            symbols::draft(limits, one(symbol), &rename::Rename { to, decisions }, progress).await?
        }
        Action::Move { from, to } => {
            relocate::draft(limits, Move { from: from.clone(), to: to.clone() }, (clock, progress)).await?
        }
        Action::Extract { symbols, to } => {
            symbols::draft(limits, symbols, &extract::Extract { to, limits }, progress).await?
        }
        Action::Signature { symbol, parameters: wanted } => {
            symbols::draft(limits, one(symbol), &signature::Signature { wanted, decisions }, progress).await?
        }
        Action::Delete { symbols } => symbols::draft(limits, symbols, &delete::Delete { decisions }, progress).await?,
    };
    mentions::rewrite(std::mem::take(&mut draft.rewrites), limits.rewrites_mentions, &mut draft.change);
    // A new name or path changes no other line.
    if !matches!(action, Action::Rename { .. } | Action::Move { .. }) {
        tidy::tidy(&mut draft.change, limits.asker, clock).await;
    }
    Ok(draft)
}

async fn conclude(mut draft: Draft, judge: &dyn Judge, limits: &Limits<'_>) -> Outcome {
    if !draft.change.uses.is_empty() {
        return Outcome::in_use(&draft.change);
    }
    // A change that may not be written is refused before the time of a trial is spent on it.
    if let Err(why) = plan::Plan::of(&draft.change, &draft.moving, limits) {
        return Outcome::failed(vec![why]);
    }
    let proof = prove(&mut draft, judge).await;
    Outcome::of(&draft.change, &draft.moving, proof, limits).unwrap_or_else(|why| Outcome::failed(vec![why]))
}

/// A draft that has doubts is not tried, unless the trial may settle one.
async fn prove(draft: &mut Draft, judge: &dyn Judge) -> Result<Proof, Vec<Note>> {
    let coverages = draft.coverage.clone()?;
    let doubts = &draft.change.unverified;
    if !doubts.is_empty() && !doubts.keys().any(|place| draft.trial.keys.contains_key(place)) {
        return Err(Vec::new());
    }
    Ok(Proof { coverages, trial: trial::run(judge, draft).await? })
}

/// The project's checkers and servers, as the judge of a trial.
struct Checking<'a> {
    checks: &'a Checks,
    limits: &'a Limits<'a>,
    pace: (Clock, Progress<'a>),
}

#[async_trait::async_trait]
impl Judge for Checking<'_> {
    async fn try_out(&self, planned: Planned) -> check::Outcome {
        Box::pin(self.checks.try_out(self.limits.host, self.limits.asker, planned, self.pace)).await
    }
}

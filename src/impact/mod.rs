//! What a change touches, which tests can observe it, and what it has left unused.
//!
//! `declarations` compares the two texts of each changed file. `observers` lists the tests by what they may load, which
//! is the only proof that leaves one out. `chains` orders them by verified references, and `leftovers` searches for the
//! uses of each name that the change has stopped spelling.

mod chains;
mod declarations;
mod leftovers;
mod notes;
mod observers;
mod outcome;
mod study;
mod symbol;

use serde::{Deserialize, Serialize};

use crate::backend::Progress;
use crate::check::{self, Changes, Checks, Since, survey};
use crate::note::Note;
use crate::os::clock::Clock;
use crate::query::{Asker, Question, Servers};

pub use self::outcome::Outcome;
pub use self::study::Study;

/// How often it starts over because files changed or a server restarted under it.
const MAX_ATTEMPTS: usize = 4;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Request {
    /// Since a git revision, or else since `HEAD`.
    Changes(Option<String>),
    /// It is about to change.
    Symbol(Question),
}

/// Answers within the asker's time limit.
#[tracing::instrument(level = "debug", skip_all)]
pub async fn impact(
    host: &dyn Servers,
    checks: &Checks,
    asker: &Asker,
    request: &Request,
    progress: Progress<'_>,
) -> Outcome {
    let (clock, mut attempts) = (Clock::start(asker.timeout), 1);
    loop {
        let outcome = attempt(host, checks, asker, request, (clock, progress)).await.unwrap_or_else(|refusal| *refusal);
        if attempts == MAX_ATTEMPTS || clock.for_waiting().is_over() || !outcome.notes.iter().any(Note::is_passing) {
            return outcome;
        }
        attempts += 1;
    }
}

async fn attempt(
    host: &dyn Servers,
    checks: &Checks,
    asker: &Asker,
    request: &Request,
    pace: (Clock, Progress<'_>),
) -> Result<Outcome, Box<Outcome>> {
    let workspace = survey(host, asker, pace.0).await.map_err(Note::from)?;
    let study = Study::new((host, checks), asker, workspace, pace);
    Ok(match request {
        Request::Changes(since) => {
            let since = Since::of(&check::Request { since: since.clone(), ..check::Request::default() }, asker).await?;
            study.of_changes(&Changes::read(&study.workspace, asker, &since).await?).await?
        }
        Request::Symbol(question) => study.of_symbol(symbol::find(host, asker, question, pace.1).await?).await?,
    })
}

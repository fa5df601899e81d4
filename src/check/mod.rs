//! The errors that are new since a baseline, anywhere in a project.
//!
//! [`Changes`] holds what each file was that differs from the baseline. A [`Run`] has the project's own `builds` judge
//! both sides, and `compare` pairs their errors. `rest` finds what they did not reach and the change may have, and has
//! that `served` by a language server, which also gives the `first` errors while a slow checker runs. The [`Outcome`] is
//! complete only when each changed file, and each that may depend on one, is accounted for in one of these ways.

mod baseline;
mod builds;
mod changes;
mod compare;
mod first;
mod git;
mod headers;
mod installed;
mod names;
pub mod notes;
mod outcome;
mod reach;
mod recent;
mod request;
mod rest;
mod run;
mod scripts;
mod served;
mod sessions;
mod sides;
#[cfg(test)]
mod tests;
mod toolset;
mod trial;
mod witnesses;

use std::sync::{Arc, Mutex};

use tokio_util::sync::CancellationToken;

use self::recent::Recent;
use crate::backend::Progress;
use crate::checker::Runner;
use crate::note::{Fault, Note, Reply};
use crate::os::clock::Clock;
use crate::os::threads::lock;
use crate::project::Workspace;
use crate::query::{Asker, Servers};

pub use self::baseline::roots_of;
pub use self::changes::{Changes, Head, Since};
pub use self::git::Git;
pub use self::names::Names;
pub use self::outcome::{Age, Finding, Outcome, Tally, shown};
pub use self::request::{Earlier, Request};
pub use self::run::Run;
pub use self::sessions::Sessions;
pub use self::sides::{Selection, builds_of};
pub use self::toolset::Toolset;
pub use self::trial::Planned;

/// How often a check starts over because files changed or a server restarted under it.
const MAX_ATTEMPTS: usize = 4;

/// What a host keeps between checks.
#[derive(Default)]
pub struct Checks {
    pub runner: Arc<Runner>,
    recent: Recent,
}

impl Checks {
    /// Answers within the asker's time limit. Dropping the future cancels the check, but not a checker that has begun.
    #[tracing::instrument(level = "debug", skip_all)]
    pub async fn check(&self, host: &dyn Servers, asker: &Asker, request: &Request, progress: Progress<'_>) -> Outcome {
        let (clock, mut attempts) = (Clock::start(asker.timeout), 1);
        if let Some(note) = request.paths.iter().find_map(|path| notes::unless_checkable(path, asker)) {
            return Outcome::failed(request, note);
        }
        loop {
            match self.attempt(host, asker, request, (clock, progress)).await {
                Ok(outcome) if outcome.is_overtaken() && attempts < MAX_ATTEMPTS && !clock.for_waiting().is_over() => {}
                Ok(outcome) => return outcome,
                Err(note) => return Outcome::failed(request, note),
            }
            attempts += 1;
        }
    }

    /// The errors that a write would bring. Its verdicts are kept, so the check after that write finds them.
    #[tracing::instrument(level = "debug", skip_all)]
    pub async fn try_out(
        &self,
        host: &dyn Servers,
        asker: &Asker,
        planned: Planned,
        (clock, progress): (Clock, Progress<'_>),
    ) -> Outcome {
        let ((changes, selection), tally) = (planned.into_changes(), Mutex::default());
        let checking = async {
            let workspace = survey(host, asker, clock).await?;
            let run = Run::prepare(self, host, asker, (workspace, &changes), selection, &tally, progress).await?;
            run.check(std::time::Duration::MAX, &CancellationToken::new()).await;
            Ok::<_, Fault>(())
        };
        match checking.await {
            Ok(()) => Outcome::of(&changes, std::mem::take::<Tally>(&mut lock(&tally)), false),
            Err(fault) => Outcome::failed(&Request::default(), fault.into()),
        }
    }

    async fn attempt(
        &self,
        host: &dyn Servers,
        asker: &Asker,
        request: &Request,
        (clock, progress): (Clock, Progress<'_>),
    ) -> Result<Outcome, Note> {
        let workspace = survey(host, asker, clock).await?;
        if let Some(outcome) = self.recent.recall(asker, request, &workspace).await {
            return Ok(outcome);
        }
        let changes = match &request.earlier {
            Some(files) => Changes::since_write(&workspace, files),
            None => Changes::read(&workspace, asker, &Since::of(request, asker).await?).await?,
        };
        let changes = Changes { moves: request.moves.clone(), ..changes };
        let (tally, selection) =
            (Mutex::default(), Selection { paths: request.paths.clone(), all: request.all, ..Selection::default() });
        let run = Run::prepare(self, host, asker, (workspace, &changes), selection, &tally, progress).await?;
        // It competes with the checker for the cores, so here it only insures against the time limit.
        run.check(asker.timeout / 3, &CancellationToken::new()).await;
        let tally = std::mem::take::<Tally>(&mut lock(&tally));
        let witnesses = tally.witnesses.clone();
        let outcome = Outcome::of(&changes, tally, request.all);
        self.recent.keep(&run, request, witnesses, &outcome);
        Ok(outcome)
    }
}

/// A check covers the whole checkout, since a change in one of its folders can break another.
pub async fn survey(host: &dyn Servers, asker: &Asker, clock: Clock) -> Reply<Arc<Workspace>> {
    Ok(Workspace::survey(host.engine(), vec![asker.checkout().to_owned()], Some(&asker.scope), clock).await?.into())
}

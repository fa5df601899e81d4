//! The errors that are new since a baseline, anywhere in a project.
//!
//! [`Changes`] holds the old text of each file that differs from the baseline. `reach` finds the files that those
//! can break, `run` asks their servers for errors, `baseline` gets the errors that the same files had before, and
//! `compare` pairs the two. The [`Outcome`] is complete only if every server's part has a `Coverage`.
//!
//! A hook is the same check, with the baseline and the memory of a `conversation`.

mod baseline;
mod changes;
mod compare;
mod conversation;
mod copy;
mod git;
mod headers;
mod outcome;
mod reach;
mod run;
mod spread;
mod start;
mod suspects;
mod symbols;
mod told;

use std::path::PathBuf;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use self::changes::Changes;
pub use self::conversation::{Event, EventKind};
use self::outcome::Tally;
pub use self::outcome::{Note, Outcome, one_line, shown};
pub use self::run::roots_of;
use self::run::{Run, Selection};
use crate::backend::{Clock, Progress, Reply, Workspace};
use crate::os::threads::lock;
use crate::query::{Asker, Servers};

/// How often a check starts over because files changed or a server restarted under it.
const MAX_ATTEMPTS: usize = 4;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Request {
    /// Only the files at or below these real paths are checked.
    pub paths: Vec<PathBuf>,
    /// A git revision; `HEAD` without one.
    pub since: Option<String>,
    /// Check every file, and list the errors that the baseline had too.
    pub all: bool,
    /// In place of a revision: the files that a write has just changed.
    pub earlier: Option<Vec<Earlier>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Earlier {
    pub path: PathBuf,
    /// `None` for a file that was not there.
    pub text: Option<String>,
}

/// What a host keeps between checks.
#[derive(Default)]
pub struct Checker {
    copies: copy::Copies,
    conversations: conversation::Conversations,
}

impl Checker {
    /// Answers within the asker's time limit. Dropping the future cancels the check.
    #[tracing::instrument(level = "debug", skip_all)]
    pub async fn check(&self, host: &dyn Servers, asker: &Asker, request: &Request, progress: Progress<'_>) -> Outcome {
        let (clock, mut attempts) = (Clock::start(asker.timeout), 1);
        if let Some(path) = request.paths.iter().find_map(|path| Note::unless_checkable(path, asker)) {
            return Outcome::failed(request, path);
        }
        loop {
            let attempt = async {
                let workspace = survey(host, asker, clock).await?;
                let changes = match &request.earlier {
                    Some(files) => Changes::since_write(&workspace, files),
                    None => Changes::since_revision(&workspace, asker.project(), request.since.as_deref()).await?,
                };
                let selection = Selection {
                    causes: changes.paths(),
                    earlier: &Default::default(),
                    paths: &request.paths,
                    again: Vec::new(),
                    all: request.all,
                };
                let tally = Mutex::default();
                let run = Run { checker: self, host, asker, workspace, changes: &changes, tally: &tally, progress };
                run.check(selection).await;
                Ok::<_, Note>((changes.since.clone(), std::mem::take::<Tally>(&mut lock(&tally))))
            };
            match attempt.await {
                Ok((_, tally)) if tally.is_spoilt() && attempts < MAX_ATTEMPTS && !clock.for_waiting().is_over() => {}
                Ok((since, tally)) => return Outcome::of(since, tally, request.all),
                Err(note) => return Outcome::failed(request, note),
            }
            attempts += 1;
        }
    }

    /// Deletes the copies of baselines. Their servers must have ended.
    pub fn close(&self) {
        self.copies.delete();
    }
}

pub async fn survey(host: &dyn Servers, asker: &Asker, clock: Clock) -> Reply<std::sync::Arc<Workspace>> {
    Ok(Workspace::survey(host.engine(), vec![asker.project().to_owned()], Some(&asker.scope), clock).await?.into())
}

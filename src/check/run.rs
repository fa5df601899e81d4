//! The course of one check.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::sides::{Selection, Sides};
use super::{Changes, Checks, Tally, notes, scripts};
use crate::backend::{Doubt, Progress};
use crate::checker::Build;
use crate::note::{Note, Reply};
use crate::os::clock::Clock;
use crate::os::threads::lock;
use crate::project::Workspace;
use crate::query::{Asker, Servers};

const MAX_WARMED_FILES: usize = 500;
const MAX_WARMED_BUILDS: usize = 3;

pub struct Run<'a> {
    pub(super) checks: &'a Checks,
    pub(super) host: &'a dyn Servers,
    pub(super) asker: &'a Asker,
    pub(super) changes: &'a Changes,
    pub(super) sides: Arc<Sides>,
    pub(super) clock: Clock,
    pub(super) progress: Progress<'a>,
    tally: &'a Mutex<Tally>,
}

impl<'a> Run<'a> {
    pub async fn prepare(
        checks: &'a Checks,
        host: &'a dyn Servers,
        asker: &'a Asker,
        (workspace, changes): (Arc<Workspace>, &'a Changes),
        selection: Selection,
        tally: &'a Mutex<Tally>,
        progress: Progress<'a>,
    ) -> Reply<Self> {
        let (own_asker, own_changes, clock) = (asker.clone(), changes.clone(), workspace.clock);
        let preparing = clock.blocking("looking for the project's checkers", move |_| {
            Sides::of(workspace, &own_asker, own_changes, selection)
        });
        let (sides, settled) =
            scripts::settle(preparing.await?, &changes.moves, (&checks.runner, asker), (clock, progress)).await?;
        lock(&sides.first_sight).meet(&sides.found.builds, &sides.before, &sides.now);
        settled.into_iter().for_each(|settled| scripts::tell(settled, &sides, &mut lock(tally)));
        let unjudged = &sides.found.unjudged;
        lock(tally).doubts.extend((!unjudged.is_empty()).then(|| notes::not_reached(unjudged)));
        Ok(Self { checks, host, asker, changes, sides: Arc::new(sides), clock, progress, tally })
    }

    /// Fills the tally as it goes. The language servers are asked for first errors if a checker outlasts `patience`.
    /// Once `superseded`, it only waits for the checkers.
    pub async fn check(&self, patience: Duration, superseded: &CancellationToken) {
        self.tally().remarks.extend(self.changes.notes.iter().cloned());
        self.tally().names = self.sides.names.clone();
        let judging = self.clock.for_checking().within(self.judge_builds());
        let first = async {
            superseded.run_until_cancelled(self.first_answer(patience)).await;
            std::future::pending().await
        };
        let judged = tokio::select! {
            biased;
            judged = judging => judged,
            never = first => never,
        };
        lock(&self.sides.first_sight).save();
        match judged {
            Some(_) if superseded.is_cancelled() => return,
            Some(judged) => match superseded.run_until_cancelled(self.account_for_rest(judged)).await {
                Some(accounted) => accounted.unwrap_or_else(|fault| self.doubt(fault.into())),
                None => return,
            },
            None => self.note_unfinished(),
        }
        self.sides.now.workspace.gaps().into_iter().for_each(|gap| self.doubt(Doubt::NotSearched(gap).into()));
        self.look_again().await;
    }

    /// Notes what is installed. The checkers of a small project judge it, which later runs build on.
    pub async fn warm(&self) {
        lock(&self.sides.first_sight).save();
        for build in self.builds_to_warm() {
            _ = self.checks.runner.verdict(build, &self.sides.before, BTreeSet::new()).await;
        }
    }

    pub(super) fn builds_to_warm(&self) -> Vec<&Arc<dyn Build>> {
        let Sides { now, found, .. } = &*self.sides;
        let builds = found.builds.iter().filter(|build| !build.about().is_unit && !build.about().takes_files);
        let builds = Vec::from_iter(builds);
        let size = now.all().iter().filter(|path| builds.iter().any(|build| build.is_code(path))).count();
        if size <= MAX_WARMED_FILES && builds.len() <= MAX_WARMED_BUILDS { builds } else { Vec::new() }
    }

    fn note_unfinished(&self) {
        let running: BTreeSet<String> = self.tally().unfinished.values().map(|(name, _)| name.clone()).collect();
        let doing = if running.is_empty() {
            "the checkers were being chosen".to_owned()
        } else {
            format!("{} ran", Vec::from_iter(running).join(" and "))
        };
        self.doubt(notes::goes_on(self.clock.ran_out(&doing)));
        let subjects: Vec<PathBuf> = self.tally().unfinished.values().map(|(_, subject)| subject.clone()).collect();
        if !subjects.is_empty() {
            self.doubt(notes::not_reached(&subjects));
        }
    }

    /// Each checker and server vouches for its own time only, and the changes were listed before any began.
    async fn look_again(&self) {
        let workspace = &self.sides.now.workspace;
        match workspace.again().await {
            Ok(now) => {
                let is_code = |path: &PathBuf| self.sides.languages.iter().any(|preset| preset.covers(path));
                let is_read = |path: &PathBuf| {
                    self.sides
                        .found
                        .builds
                        .iter()
                        .any(|build| !build.about().is_unit && build.is_settings(path, &self.sides.now))
                };
                let overtaken = now.changes_since(workspace).into_iter().find(|path| is_code(path) || is_read(path));
                overtaken.into_iter().for_each(|path| self.doubt(Doubt::FileChanged(path).into()));
            }
            Err(fault) => self.doubt(fault.into()),
        }
    }

    pub(super) fn tally(&self) -> MutexGuard<'_, Tally> {
        lock(self.tally)
    }

    pub(super) fn doubt(&self, note: Note) {
        self.tally().doubts.push(note);
    }

    /// Runs work on the two sides on another thread, within the time limit.
    pub(super) async fn work<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Sides, &std::sync::atomic::AtomicBool) -> T + Send + 'static,
    ) -> Reply<T> {
        let sides = self.sides.clone();
        self.clock.blocking("following the changes", move |stop| work(&sides, stop)).await
    }
}

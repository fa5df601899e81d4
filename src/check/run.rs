//! The course of one check.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::installed::FirstSight;
use super::reach::{Reach, by_language};
use super::{Changes, Checks, Names, Tally, notes, scripts};
use crate::backend::{Doubt, Progress};
use crate::checker::{self, Files, Found};
use crate::config::Preset;
use crate::note::{Note, Reply};
use crate::os::clock::Clock;
use crate::os::threads::lock;
use crate::project::Workspace;
use crate::query::{Asker, Choices, Servers};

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

/// Which files to check, and to report on.
#[derive(Clone, Default)]
pub struct Selection {
    /// Only those at or below one of these, if there are any. A file among them is checked even if nothing reaches it.
    pub paths: Vec<PathBuf>,
    /// Also those that nothing reaches.
    pub all: bool,
    /// Have the baseline judged before the present, since steady editing has kept that from happening.
    pub baseline_first: bool,
    /// The present is only planned. The errors of all files count, and no unit is compiled that is not among the paths.
    pub is_trial: bool,
}

/// The two states that are compared, and what follows from them alone.
pub struct Sides {
    pub now: Arc<Files>,
    pub before: Arc<Files>,
    pub names: Arc<Names>,
    pub selection: Selection,
    /// One for each language.
    pub languages: Vec<Preset>,
    /// The names of the servers that may answer for a checker of the same name.
    pub servers: Vec<String>,
    pub found: Found,
    /// The build scripts at stake that configuring accounts for.
    pub settled: BTreeSet<PathBuf>,
    pub first_sight: Mutex<FirstSight>,
    /// Each language's dependants of the changes, once they were needed.
    dependants: Vec<std::sync::OnceLock<Option<BTreeSet<PathBuf>>>>,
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
        let Sides { now, before, found, .. } = &*self.sides;
        let builds = found.builds.iter().filter(|build| !build.about().is_unit && !build.about().takes_files);
        let size = now.all().iter().filter(|path| builds.clone().any(|build| build.is_code(path))).count();
        for build in builds.clone().filter(|_| size <= MAX_WARMED_FILES && builds.clone().count() <= MAX_WARMED_BUILDS)
        {
            let if_slow = async {
                tokio::time::sleep(super::first::SLOW).await;
                self.warm_forerunner(build).await;
            };
            _ = tokio::join!(self.checks.runner.verdict(build, before, BTreeSet::new()), if_slow);
        }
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

impl Sides {
    #[tracing::instrument(level = "debug", name = "sides", skip_all)]
    fn of(workspace: Arc<Workspace>, asker: &Asker, changes: Changes, selection: Selection) -> Self {
        let mut first_sight = FirstSight::of(&asker.caller.checks_folder(asker.checkout()), &changes.label);
        let at_stake: BTreeSet<PathBuf> =
            changes.paths().into_iter().chain(first_sight.regenerated(&workspace)).collect();
        let now = Files::new(workspace.clone(), changes.planned, at_stake.clone());
        let before = Files::new(workspace, changes.old, at_stake);
        let (found, languages) = builds_of(asker, &now);
        first_sight.meet(&found.builds, &before, &now);
        let (names, dependants) =
            (Arc::new(Names::of(&before, &now)), languages.iter().map(|_| Default::default()).collect());
        // A checker that the user prefers may not be the one whose server the project gets.
        let servers = Choices::new(asker)
            .presets()
            .filter(|_| asker.caller.checks.prefer.is_empty())
            .map(|preset| preset.name.clone())
            .collect();
        let (settled, first_sight) = (BTreeSet::new(), first_sight.into());
        Self { now, before, names, selection, languages, servers, found, settled, first_sight, dependants }
    }

    pub fn language<'s>(&'s self, index: usize, stop: &'s std::sync::atomic::AtomicBool) -> Reach<'s> {
        Reach { now: &self.now, before: &self.before, preset: &self.languages[index], stop }
    }

    /// `None` where any file of the language may depend on the changes.
    pub fn dependants(&self, index: usize, stop: &std::sync::atomic::AtomicBool) -> Option<&BTreeSet<PathBuf>> {
        // A search that was cut short proves nothing.
        let find =
            || self.language(index, stop).dependants().filter(|_| !stop.load(std::sync::atomic::Ordering::Relaxed));
        let is_forced = |reached: &BTreeSet<PathBuf>| {
            crate::lang::of_preset(&self.languages[index]).is_forced_on_all(reached, &self.found.files_of_flags)
        };
        self.dependants[index].get_or_init(|| find().filter(|reached| !is_forced(reached))).as_ref()
    }

    pub fn may_depend(&self, path: &Path, stop: &std::sync::atomic::AtomicBool) -> bool {
        let language = self.languages.iter().position(|preset| preset.covers(path));
        language.and_then(|index| self.dependants(index, stop)).is_none_or(|dependants| dependants.contains(path))
    }

    /// Whether it must be checked, whatever reaches it.
    pub fn is_required(&self, path: &Path) -> bool {
        self.selection.all || self.now.at_stake.contains(path) || self.selection.paths.iter().any(|named| named == path)
    }
}

impl Selection {
    pub fn reports(&self, path: &Path) -> bool {
        self.is_trial || self.includes(path)
    }

    pub fn includes(&self, path: &Path) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|named| path.starts_with(named))
    }
}

/// The project's builds, and one preset for each language that the asker has a server for.
pub fn builds_of(asker: &Asker, files: &Arc<Files>) -> (Found, Vec<Preset>) {
    let presets: Vec<Preset> = Choices::new(asker).presets().cloned().collect();
    (checker::find(&asker.caller, &presets, asker.checkout(), files), by_language(presets.iter()))
}

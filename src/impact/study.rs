//! One question about a change, in one state of the files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::chains::{self, Chain};
use super::declarations::{Changed, How, Versions};
use super::observers::{Observer, Observers};
use super::outcome::{Outcome, Test, Unused};
use super::symbol::Symbol;
use super::{leftovers, notes};
use crate::backend::Progress;
use crate::check::{Changes, Checks, Sessions, builds_of};
use crate::checker::Files;
use crate::lang::{self, BuiltTests, Command, Runner, Suite};
use crate::note::Note;
use crate::os::clock::Clock;
use crate::project::Workspace;
use crate::query::{Asker, Servers};

/// How long references are followed, and how often that fits into a longer time limit.
const PATIENCE: Duration = Duration::from_millis(1200);
const PATIENCES_IN_A_LIMIT: u32 = 50;

pub struct Study<'a> {
    pub workspace: Arc<Workspace>,
    checks: &'a Checks,
    asker: &'a Asker,
    sessions: Sessions<'a>,
    pace: (Clock, Progress<'a>),
    /// It ends when the order of the tests is no longer worth waiting for.
    due: Clock,
}

/// The tests that can observe a change, the likeliest first.
struct Selection {
    tests: Vec<(Observer, Option<Chain>)>,
    /// How many test files the project has.
    all: usize,
    builds: Arc<Vec<BuiltTests>>,
    notes: Vec<Note>,
}

impl<'a> Study<'a> {
    pub fn new(
        (host, checks): (&'a dyn Servers, &'a Checks),
        asker: &'a Asker,
        workspace: Arc<Workspace>,
        pace: (Clock, Progress<'a>),
    ) -> Self {
        let due = Clock::start(PATIENCE.max(asker.timeout / PATIENCES_IN_A_LIMIT));
        Self { workspace, checks, asker, sessions: Sessions::new(host, asker, pace), pace, due }
    }

    pub(super) async fn of_changes(&self, changes: &Changes) -> Result<Outcome, Note> {
        let (versions, changed) = self.compare(changes).await?;
        let (unused, doubts) = leftovers::find(&self.workspace, &self.sessions, &versions).await?;
        let mut selection = self.select(changes.paths(), &changed).await?;
        selection.notes.extend(changes.notes.iter().cloned().chain(doubts).chain(notes::unknown_files(changes)));
        Ok(Outcome {
            since: Some(changes.since.clone()),
            files: changes.paths().len(),
            unused,
            ..self.conclude(&changed, selection).await
        })
    }

    pub(super) async fn of_symbol(&self, Symbol { declarations, notes }: Symbol) -> Result<Outcome, Note> {
        let here =
            |place: &lang::FilePosition| Changed::at(self.workspace.source(place.path()).at(place.offset), How::Body);
        let changed: Vec<Changed> =
            declarations.iter().filter(|place| place.declaration().is_some()).map(here).collect();
        let files: BTreeSet<PathBuf> = declarations.iter().map(|place| place.path().to_owned()).collect();
        let mut selection = self.select(files.clone(), &changed).await?;
        selection.notes.extend(notes);
        Ok(Outcome { files: files.len(), ..self.conclude(&changed, selection).await })
    }

    /// Only those that a complete search has found.
    pub async fn leftovers(&self, changes: &Changes) -> Result<Vec<Unused>, Note> {
        let (versions, _) = self.compare(changes).await?;
        let (unused, _) = leftovers::find(&self.workspace, &self.sessions, &versions).await?;
        Ok(if self.sessions.cover().await.1.is_empty() { unused } else { Vec::new() })
    }

    /// Whether a command runs tests at all.
    pub fn runs_tests(command: &Command) -> bool {
        lang::all()
            .into_iter()
            .flat_map(|language| language.runners())
            .any(|runner| runner.invocation(command).is_some())
    }

    /// The likely tests that these commands leave out, though one is of their runner, with the commands for them.
    /// `is_new` is asked of each likely test, whether it ran or not.
    pub async fn left_out(
        &self,
        changes: &Changes,
        run: &[Command],
        mut is_new: impl FnMut(&std::path::Path) -> bool,
    ) -> Result<Outcome, Note> {
        let (_, changed) = self.compare(changes).await?;
        let mut selection = self.select(changes.paths(), &changed).await?;
        let view = self.workspace.view();
        let suite = Suite::new(&view, &BTreeSet::new(), &selection.builds);
        selection.tests.retain(|(observer, chain)| {
            let Some(own) = observer.runner.filter(|_| chain.is_some()) else { return false };
            // One runner may run another's tests.
            let runners = lang::of(&observer.path).runners().iter().chain([&own]);
            let named = runners
                .flat_map(|runner| run.iter().filter_map(|command| Some((*runner, runner.invocation(command)?))));
            let verdicts: Vec<bool> =
                named.map(|(runner, invocation)| runner.has_run(&invocation, &observer.path, &suite)).collect();
            !verdicts.is_empty() && is_new(&observer.path) && !verdicts.contains(&true)
        });
        drop(suite);
        Ok(self.conclude(&changed, selection).await)
    }

    async fn compare(&self, changes: &Changes) -> Result<(Vec<Versions>, Vec<Changed>), Note> {
        let old = changes.old.clone();
        let comparing = self.workspace.search(move |workspace, _| {
            let versions: Vec<Versions> =
                old.iter().filter_map(|(path, content)| Versions::of(path, content, workspace)).collect();
            let changed = versions.iter().flat_map(Versions::changed).collect();
            (versions, changed)
        });
        Ok(comparing.await?)
    }

    async fn select(&self, files: BTreeSet<PathBuf>, changed: &[Changed]) -> Result<Selection, Note> {
        let (builds, mut notes) = if files.is_empty() { Default::default() } else { self.builds().await };
        let (builds, changed_files) = (Arc::new(builds), files.clone());
        let shared = builds.clone();
        let listing = self.workspace.search(move |workspace, stop| {
            Observers::of(&changed_files, &Suite::new(&workspace.until(stop), &changed_files, &shared))
        });
        let Observers { tests, all } = listing.await?;
        let asking = (&self.sessions, self.due);
        let (mut chains, doubts) = chains::find(&self.workspace, asking, (&files, changed), &tests).await;
        notes.extend(doubts.into_iter().chain(notes::unsearched(&self.workspace)));
        let mut tests: Vec<_> = tests
            .into_iter()
            .map(|observer| (chains.remove(&observer.path), observer))
            .map(|(chain, observer)| (observer, chain))
            .collect();
        tests.sort_by_cached_key(|(observer, chain)| chains::rank(observer, chain.as_ref(), &files));
        Ok(Selection { tests, all, builds, notes })
    }

    async fn builds(&self) -> (Vec<BuiltTests>, Vec<Note>) {
        let files = Files::new(self.workspace.clone(), BTreeMap::new(), BTreeSet::new());
        let (mut builds, mut doubts) = (Vec::new(), Vec::new());
        for database in builds_of(self.asker, &files).0.databases {
            match self.pace.0.for_waiting().within(database.tests(&files, &self.checks.runner, self.pace.1)).await {
                Some(Some(Ok(tests))) => builds.push(tests),
                Some(Some(Err(failure))) => doubts.push(notes::not_configured(&failure)),
                Some(None) => {}
                None => doubts.push(self.pace.0.ran_out("configuring the build").into()),
            }
        }
        (builds, doubts)
    }

    async fn conclude(&self, changed: &[Changed], Selection { tests, all, builds, mut notes }: Selection) -> Outcome {
        notes.extend(self.sessions.cover().await.1);
        let view = self.workspace.view();
        let suite = Suite::new(&view, &BTreeSet::new(), &builds);
        let has_likely = tests.iter().any(|(_, chain)| chain.is_some());
        let likely = tests.iter().filter(|(_, chain)| chain.is_some() || !has_likely).map(|(observer, _)| observer);
        Outcome {
            changed: changed.iter().map(Changed::to_item).collect(),
            commands: commands(likely, &suite),
            commands_for_all: commands(tests.iter().map(|(observer, _)| observer), &suite),
            tests: tests.iter().map(|(observer, chain)| Test::of(observer, chain.as_ref())).collect(),
            test_files: all,
            ..Outcome::with(notes)
        }
    }
}

fn commands<'o>(tests: impl Iterator<Item = &'o Observer>, suite: &Suite) -> Vec<Command> {
    let mut runs: Vec<(&dyn Runner, Vec<PathBuf>)> = Vec::new();
    for (runner, path) in tests.filter_map(|test| Some((test.runner?, test.path.clone()))) {
        match runs.iter_mut().find(|(other, _)| other.names() == runner.names()) {
            Some((_, paths)) => paths.push(path),
            None => runs.push((runner, vec![path])),
        }
    }
    runs.iter().flat_map(|(runner, paths)| runner.commands(paths, suite)).collect()
}

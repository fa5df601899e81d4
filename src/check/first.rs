//! The first answer, while a slow checker runs: a language server's errors in the likeliest files, and those of the
//! checker's forerunner.
//!
//! The choice of files is a guess, since it only tells errors early. The checker's verdict replaces them.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;

use super::builds::placed;
use super::compare::Unpaired;
use super::names::quoted_names;
use super::run::Run;
use super::served::Errand;
use super::sides::Sides;
use super::{Age, Finding};
use crate::backend::Diagnostic;
use crate::checker::Build;

/// A checker that took less than this is as quick as any server.
const QUICK: Duration = Duration::from_millis(350);
/// One that took less than this needs no forerunner.
const SLOW: Duration = Duration::from_secs(2);
const MAX_FILES: usize = 40;
const MAX_NAMES: usize = 8;

impl Run<'_> {
    pub(super) async fn first_answer(&self, patience: Duration) {
        let slow: Vec<_> = self.sides.found.builds.iter().filter(|build| build.about().is_slow).collect();
        let was_quick = slow
            .iter()
            .filter_map(|build| self.checks.runner.duration(&***build))
            .max()
            .is_some_and(|time| time < QUICK);
        // Even with no patience, a verdict that is kept comes first.
        tokio::time::sleep(patience.max(if was_quick { QUICK } else { QUICK / 10 })).await;
        let is_running = |build: &&Arc<dyn Build>| self.tally().unfinished.contains_key(&build.about().id());
        let (ahead, others): (Vec<_>, Vec<_>) =
            slow.into_iter().filter(is_running).partition(|build| build.forerunner().is_some());
        // A forerunner is quicker than a server and has the checker's opinions, so the two do not compete for a core.
        let in_turn = async {
            let told = join_all(ahead.iter().map(|build| self.run_ahead(build).boxed()).collect::<Vec<_>>()).await;
            let silent = ahead.iter().zip(told).filter(|(_, told)| told.is_none()).map(|(build, _)| *build);
            self.ask_servers(&Vec::from_iter(silent)).await;
        };
        tokio::join!(self.ask_servers(&others), in_turn);
    }

    async fn ask_servers(&self, slow: &[&Arc<dyn Build>]) {
        if slow.is_empty() {
            return;
        }
        let Ok(files) = self.work(Sides::likeliest).await else { return };
        let errand = |path: PathBuf| {
            let build = slow
                .iter()
                .find(|build| build.owns(&path) && self.tally().unfinished.contains_key(&build.about().id()))?;
            Some((path, Errand { agrees: build.about().agrees_with_server, is_suspect: false }))
        };
        self.serve_early(files.into_iter().filter_map(errand).collect()).await;
    }

    /// Tells the errors that a build's forerunner finds now, and not in the baseline. `None` where that is none.
    async fn run_ahead(&self, build: &Arc<dyn Build>) -> Option<()> {
        let (runner, Sides { now, before, .. }) = (&self.checks.runner, &*self.sides);
        let forerunner = build.forerunner().filter(|_| self.is_slow(&**build))?;
        let errors = placed(runner.verdict(&forerunner, now, BTreeSet::new()).await.ok()?.errors(), now);
        errors.first()?;
        let old = runner.verdict(&forerunner, before, BTreeSet::new()).await.ok()?;
        let known = Unpaired::of(placed(old.errors(), before)).pair(&errors, &self.sides);
        let new = errors.iter().zip(known).filter(|(_, is_known)| !is_known);
        let new = Vec::from_iter(new.map(|(error, _)| Finding::of(error, Age::New)));
        (!new.is_empty()).then(|| self.tally().tell_early(new.into_iter()))
    }

    pub fn has_forerunners(&self) -> bool {
        self.builds_to_warm().iter().any(|build| build.forerunner().is_some())
    }

    /// Starts the forerunners of slow builds, and has each judge the baseline. False while one is not ready for that.
    pub async fn warm_forerunners(&self) -> bool {
        let (runner, mut are_ready) = (&self.checks.runner, true);
        for build in self.builds_to_warm() {
            let Some(forerunner) = build.forerunner().filter(|_| self.is_slow(&**build)) else { continue };
            are_ready &= runner.verdict(&forerunner, &self.sides.before, BTreeSet::new()).await.is_ok();
        }
        are_ready
    }

    fn is_slow(&self, build: &dyn Build) -> bool {
        self.checks.runner.duration(build).is_none_or(|time| time > SLOW)
    }
}

impl Sides {
    /// The changed files, the last one written first, and then those that spell a changed name.
    fn likeliest(&self, stop: &AtomicBool) -> Vec<PathBuf> {
        let is_code = |path: &PathBuf| {
            self.now.has(path) && self.selection.includes(path) && self.languages.iter().any(|it| it.is_source(path))
        };
        let mut changed =
            Vec::from_iter(self.before.replaced.keys().filter(|path| self.languages.iter().any(|it| it.covers(path))));
        changed.sort_by_cached_key(|path| {
            std::cmp::Reverse(
                crate::os::files::changed_at(path).or_else(|| crate::os::files::changed_at(path.parent()?)),
            )
        });
        let mut searches = Vec::new();
        let names = changed
            .iter()
            .enumerate()
            .flat_map(|(rank, path)| self.names.like(path).into_iter().map(move |name| (rank, name)));
        for (rank, name) in names.take(MAX_NAMES) {
            let spells_it = |path: &PathBuf| {
                is_code(path) && !crate::locate::spellings(&self.now.source(path).text, name).is_empty()
            };
            let files: Vec<PathBuf> =
                self.now.workspace.containing(name, false, stop).into_iter().filter(spells_it).collect();
            searches.push(((rank, !self.names.removed.contains(name)), files));
        }
        // A rare name tells more than a common one.
        searches.sort_by_key(|(rank, files)| (*rank, files.len()));
        let (latest, others) = changed.split_at(changed.len().min(1));
        let ordered =
            latest.iter().map(|path| (*path).clone()).chain(searches.into_iter().flat_map(|(_, files)| files));
        let mut seen = BTreeSet::new();
        ordered
            .chain(others.iter().map(|path| (*path).clone()))
            .filter(|path| is_code(path) && seen.insert(path.clone()))
            .take(MAX_FILES)
            .collect()
    }

    /// Whether it cannot be an old one, whatever the baseline's are: it quotes a name that is gone, or the name at its
    /// place, which the change has brought into that file from no other.
    pub fn is_surely_new(&self, error: &Diagnostic) -> bool {
        let (word, replaced) = (error.position.word(), &self.before.replaced);
        let was_spelt = |path: &PathBuf| self.before.source(path).text.contains(word);
        let is_brought_in = replaced.contains_key(error.position.path())
            && quoted_names(&error.message).any(|name| name == word)
            && !self.names.renamed.values().any(|name| name == word)
            && self.now.at_stake.iter().all(|path| replaced.contains_key(path) && !was_spelt(path));
        is_brought_in || self.names.is_removed_in(&error.message)
    }

    /// Whether any checker of the language must reject it, whatever its opinions.
    pub fn is_certain(&self, error: &Diagnostic) -> bool {
        let said =
            format!("{}: {}", error.code.as_ref().and_then(|code| code.as_str()).unwrap_or_default(), error.message);
        let language = self.languages.iter().find(|preset| preset.covers(error.position.path()));
        language.is_some_and(|preset| preset.certain.iter().any(|pattern| pattern.is_match(&said)))
            || self.names.is_removed_in(&error.message)
    }

    /// Whether it is that, or lies on a line that the change left alone and so has broken from afar.
    pub fn is_beyond_opinion(&self, error: &Diagnostic) -> bool {
        let line = || {
            error
                .position
                .source
                .lines
                .line(&error.position.source.text, error.position.source.lines.line_of(error.position.offset))
                .trim()
        };
        self.is_certain(error) || self.before.source(error.position.path()).text.lines().any(|old| old.trim() == line())
    }
}

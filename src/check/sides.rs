//! The two states that a check compares, and what follows from them alone.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::installed::FirstSight;
use super::reach::{Reach, by_language};
use super::{Changes, Names};
use crate::checker::{self, Files, Found};
use crate::config::Preset;
use crate::project::Workspace;
use crate::query::{Asker, Choices};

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

impl Sides {
    #[tracing::instrument(level = "debug", name = "sides", skip_all)]
    pub(super) fn of(workspace: Arc<Workspace>, asker: &Asker, changes: Changes, selection: Selection) -> Self {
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

//! The first answer: a language server's errors in the likeliest files, while a slow checker runs.
//!
//! The choice of files is a guess, since it only tells errors early. The checker's verdict replaces them.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::run::{Run, Sides};
use super::served::Errand;
use crate::backend::Diagnostic;

/// A checker that took less than this is as quick as any server.
const QUICK: Duration = Duration::from_millis(350);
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
        let Ok(files) = self.work(Sides::likeliest).await else { return };
        let errand = |path: PathBuf| {
            let build = slow
                .iter()
                .find(|build| build.owns(&path) && self.tally().unfinished.contains_key(&build.about().id()))?;
            Some((path, Errand { agrees: build.about().agrees_with_server, is_suspect: false }))
        };
        self.serve_early(files.into_iter().filter_map(errand).collect()).await;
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

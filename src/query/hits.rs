//! The project's files, and the places where their code spells a name.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::clock::Clock;
use super::inquiry::{Inquiry, read};
use super::source::{Source, Spot};
use super::{Note, Outcome};
use crate::locate::{Region, first_word, occurrences};
use crate::mux::View;
use crate::search::{Engine, Scope, Snapshot, Tree};
use crate::text::{count, uri};

/// The most text that one search holds in memory.
const MAX_HELD_BYTES: usize = 512 << 20;

/// The roots of one question, as they were when it was asked.
#[derive(Default)]
pub struct Project {
    pub roots: Vec<(Arc<Tree>, Arc<Snapshot>)>,
    /// The asker's external directories, whose `excludePatterns` apply here too.
    scope: Option<Scope>,
    /// Why parts of the roots are missing.
    pub gaps: Vec<String>,
}

impl Project {
    /// A root that a search of another one covers is left out.
    pub async fn survey(
        engine: &Arc<Engine>,
        mut roots: Vec<PathBuf>,
        scope: Option<&Scope>,
        clock: Clock,
    ) -> Outcome<Arc<Self>> {
        let (engine, mut project) = (engine.clone(), Self { scope: scope.cloned(), ..Self::default() });
        roots.extend(scope.iter().flat_map(|scope| scope.directories.clone()));
        roots.sort();
        roots.dedup();
        let survey = move |stop: &AtomicBool| {
            for root in roots {
                if project.roots.iter().any(|(_, snapshot)| snapshot.covers(&root)) {
                    continue;
                }
                let tree = engine.tree(&root);
                match tree.snapshot(stop) {
                    Ok(snapshot) => project.roots.push((tree, snapshot)),
                    Err(why) => project.gaps.push(why),
                }
            }
            let unreadable: Vec<_> = project.roots.iter().flat_map(|(_, snapshot)| snapshot.unreadable()).collect();
            if let Some(first) = unreadable.first() {
                project.gaps.push(format!(
                    "{} could not be read, such as {}",
                    count(unreadable.len(), "path"),
                    first.display()
                ));
            }
            Arc::new(project)
        };
        clock.blocking("listing the project's files", survey).await
    }

    pub fn root_names(&self) -> Vec<String> {
        self.roots.iter().map(|(tree, _)| tree.root().display().to_string()).collect()
    }

    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.roots
            .iter()
            .flat_map(|(_, snapshot)| snapshot.files())
            .map(|(path, _)| path)
            .filter(|path| self.admits(path))
    }

    pub fn has(&self, path: &Path) -> bool {
        self.roots.iter().any(|(_, snapshot)| snapshot.revision(path).is_some())
    }

    fn admits(&self, path: &Path) -> bool {
        self.scope.as_ref().is_none_or(|scope| path.starts_with(&scope.opened) || !scope.excludes(path))
    }

    /// The `wanted` files whose text on disk holds `needle`.
    pub fn containing(
        &self,
        needle: &str,
        ignore_case: bool,
        wanted: &(dyn Fn(&Path) -> bool + Sync),
        stop: &AtomicBool,
    ) -> BTreeSet<PathBuf> {
        let wanted = |path: &Path| wanted(path) && self.admits(path);
        self.roots
            .iter()
            .flat_map(|(tree, snapshot)| tree.containing(snapshot, needle, ignore_case, &wanted, stop))
            .collect()
    }
}

/// The offsets at which code spells `name`.
pub fn in_code(text: &str, path: &Path, name: &str) -> impl Iterator<Item = usize> + use<> {
    occurrences(text, path, name).into_iter().filter(|(_, region)| *region == Region::Code).map(|(span, _)| span.start)
}

/// What a file must hold to spell `name`: `operator` for `operator ==`.
pub fn needle(name: &str) -> &str {
    first_word(name.trim_start_matches('~'))
}

impl Inquiry<'_> {
    /// Every place in the project's code that spells `name`. Files of the type of `like` count, and `like` itself.
    pub async fn hits(&self, name: &str, like: Option<&Path>) -> Outcome<Vec<Spot>> {
        let word = name.to_owned();
        self.search(needle(name), false, like, move |source| in_code(&source.text, &source.path, &word).collect()).await
    }

    /// The places that `find` picks in the asker's text of each file that holds `needle`, in order.
    pub async fn search(
        &self,
        needle: &str,
        ignore_case: bool,
        like: Option<&Path>,
        find: impl Fn(&Source) -> Vec<usize> + Send + 'static,
    ) -> Outcome<Vec<Spot>> {
        let (project, server, view) = (self.project.clone(), Arc::clone(&self.server), self.view);
        let (needle, like) = (needle.to_owned(), like.map(Path::to_owned));
        let searching = move |stop: &AtomicBool| {
            let preset = &server.launch.preset;
            let wanted = |path: &Path| match &like {
                Some(like) if !preset.covers(like) && path.extension() == like.extension() => true,
                _ => preset.is_source(path) || (preset.languages.is_empty() && like.is_none()),
            };
            let mut paths = project.containing(&needle, ignore_case, &wanted, stop);
            if let View::Query(Some(client)) = view {
                let open: Vec<_> = server.mux().documents_of(client).filter_map(uri::to_path).collect();
                paths.extend(open.iter().map(|path| uri::real_path(path)).filter(|path| wanted(path)));
            }
            paths.extend(like.clone());
            let (mut found, mut missed, mut held) = (Vec::new(), Vec::new(), 0);
            for path in paths.into_iter().take_while(|_| !stop.load(Ordering::Relaxed)) {
                let source = (held < MAX_HELD_BYTES).then(|| read(&server, view, &path));
                let Some(source) = source.filter(|source| source.exists || source.is_gone()) else {
                    missed.push(path);
                    continue;
                };
                let offsets = find(&source);
                if !offsets.is_empty() {
                    held += source.text.len();
                    found.push((source, offsets));
                }
            }
            (found, missed)
        };
        let (found, missed) = self.clock.blocking("searching the project's text", searching).await?;
        self.project.gaps.iter().for_each(|gap| self.note(Note::not_searched(gap)));
        if let Some(first) = missed.first() {
            let files = count(missed.len(), "file");
            self.note(Note::not_searched(&format!("{files} could not be read or held, such as {}", first.display())));
        }
        let mut spots = Vec::new();
        for (source, offsets) in found {
            let own = self.adopt(source.clone());
            if own.text != source.text {
                self.note(Note::kept_changing(&source.path));
                continue;
            }
            spots.extend(offsets.into_iter().map(|offset| own.at(offset)));
        }
        Ok(spots)
    }
}

/// The files of some places, each once.
pub fn files_of<'s>(spots: impl IntoIterator<Item = &'s Spot>) -> Vec<Arc<Source>> {
    let mut sources: Vec<_> = spots.into_iter().map(|spot| spot.source.clone()).collect();
    sources.dedup_by(|a, b| Arc::ptr_eq(a, b));
    sources.sort_by(|a, b| a.path.cmp(&b.path));
    sources.dedup_by(|a, b| a.path == b.path);
    sources
}

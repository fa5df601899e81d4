//! The one graph of the project's imports. Each language says where a file's imports lead, erring towards too many.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::lang;
use crate::lang::{Edge, FileNames, Language, Maybe, Source};
use crate::project::Workspace;

impl Workspace {
    /// The files that a file imports. `None` where that may be any file.
    fn imported_by(&self, source: &Arc<Source>, more: &FileNames, stop: &AtomicBool) -> Option<Vec<PathBuf>> {
        if !source.exists || source.syntax.grammar.is_none() {
            return Some(Vec::new());
        }
        let all = || self.roots.iter().flat_map(|(_, it)| it.files().map(|(path, _)| path).chain(it.ignored_files()));
        let names = [self.derived.names.get_or_init(|| lang::file_names(all())), more];
        let named = |name: &str| names.iter().flat_map(|names| names.get(name)).flatten().cloned().collect();
        let mut found = Vec::new();
        for edge in source.language().imports(source, &named, &self.until(stop)) {
            match edge {
                Edge::Resolved(files) => found.extend(files),
                Edge::External => {}
                Edge::Unknown => return None,
            }
        }
        Some(found)
    }

    /// For each file, the greatest `weight` among the files that it depends on. One whose imports cannot be told
    /// gets `unknown`. `more` are files that the listing lacks.
    pub fn heaviest_dependency(
        &self,
        files: &[Arc<Source>],
        more: impl Iterator<Item = PathBuf>,
        (weight, unknown): (&dyn Fn(&Path) -> u64, u64),
        stop: &AtomicBool,
    ) -> Vec<u64> {
        let more = lang::file_names(more);
        let mut paths: Vec<PathBuf> = files.iter().map(|file| file.path.clone()).collect();
        let mut indexes: HashMap<PathBuf, usize> = paths.iter().cloned().zip(0..).collect();
        let (mut dependants, mut starts) = (vec![Vec::new(); paths.len()], Vec::new());
        for index in 0.. {
            let Some(path) = paths.get(index).filter(|_| !stop.load(Ordering::Relaxed)) else { break };
            let source = files
                .get(index)
                .cloned()
                .unwrap_or_else(|| self.read_already(path).unwrap_or_else(|| Source::read(path)));
            let Some(imported) = self.imported_by(&source, &more, stop) else {
                starts.push((unknown, index));
                continue;
            };
            for path in imported {
                let other = *indexes.entry(path.clone()).or_insert_with(|| {
                    paths.push(path.clone());
                    dependants.push(Vec::new());
                    paths.len() - 1
                });
                dependants[other].push(index);
            }
        }
        for (path, dependants) in paths.iter().zip(&dependants).filter(|(_, dependants)| !dependants.is_empty()) {
            let weight = weight(path);
            starts.extend(dependants.iter().filter(|_| weight > 0).map(|dependant| (weight, *dependant)));
        }
        // The heaviest spreads first, so each file is reached once.
        starts.sort_unstable();
        let mut heaviest = vec![0; paths.len()];
        while let Some((weight, index)) = starts.pop() {
            if heaviest[index] < weight {
                heaviest[index] = weight;
                starts.extend(dependants[index].iter().map(|dependant| (weight, *dependant)));
            }
        }
        heaviest.truncate(files.len());
        heaviest
    }

    /// The changed files of one language, and all that depend on them at any depth. `None` where that may be any file.
    /// `sources` are all of that language.
    pub fn dependants(
        &self,
        language: &dyn Language,
        changed: BTreeSet<PathBuf>,
        sources: impl FnOnce() -> Vec<Arc<Source>>,
        stop: &AtomicBool,
    ) -> Option<BTreeSet<PathBuf>> {
        if changed.is_empty() {
            return Some(changed);
        }
        if let Some(reached) = self.dependants_by_search(language, &changed, stop) {
            return Some(reached);
        }
        if changed.iter().any(|path| language.declares_for_all(&self.source(path)) == Maybe::Unknown) {
            return None;
        }
        let sources = sources();
        let more = changed.iter().cloned().chain(self.links().into_keys());
        let weights = self.heaviest_dependency(&sources, more, (&|path| u64::from(changed.contains(path)), 1), stop);
        let mut reached = changed.clone();
        for (source, _) in sources.iter().zip(weights).filter(|(it, weight)| *weight > 0 || changed.contains(&it.path))
        {
            if !source.text.trim().is_empty() && language.declares_for_all(source).may_be() {
                return None;
            }
            reached.insert(source.path.clone());
        }
        Some(reached)
    }

    /// For a language in which a search of the text finds a file's importers, so that not every file need be parsed.
    fn dependants_by_search(
        &self,
        language: &dyn Language,
        changed: &BTreeSet<PathBuf>,
        stop: &AtomicBool,
    ) -> Option<BTreeSet<PathBuf>> {
        let (mut reached, mut waiting) = (changed.clone(), Vec::from_iter(changed.iter().cloned()));
        while let Some(path) = waiting.pop().filter(|_| !stop.load(Ordering::Relaxed)) {
            let importers = language.importers(&path, &self.until(stop))?;
            waiting.extend(importers.into_iter().filter(|importer| reached.insert(importer.clone())));
        }
        Some(reached)
    }
}

//! Which files a file depends on, through imports or includes at any depth.
//!
//! An import is matched by the names in it, not resolved, which errs towards too many.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Reply, ServerSession, Source, Workspace};
use crate::syntax::{Grammar, Habit, words};

/// With fewer files to ask about again, following imports would cost more than it saves.
const WORTH_FOLLOWING: usize = 100;

const NODE_MODULES: &str = "assert async_hooks buffer child_process cluster crypto dgram dns events fs http http2 https module \
                            net os path perf_hooks process querystring readline stream string_decoder timers tls tty url \
                            util v8 vm worker_threads zlib";

/// The files that an import may mean, under each name that it may use for them.
#[derive(Default)]
pub(super) struct FileNames(HashMap<String, Vec<PathBuf>>);

impl FileNames {
    fn of(paths: impl Iterator<Item = PathBuf>) -> Self {
        let mut names = Self::default();
        for path in paths {
            let file = name_of(&path);
            let stem = file.split('.').next().unwrap_or_default();
            let folder = path.parent().filter(|_| ["index", "__init__"].contains(&stem)).map(name_of);
            let is_module =
                Grammar::of(&path).is_some_and(|it| !it.has(Habit::Preprocessor)) || file.ends_with(".json");
            for name in if is_module { [Some(stem.to_owned()), folder] } else { [Some(file.clone()), None] }
                .into_iter()
                .flatten()
            {
                names.0.entry(name).or_default().push(path.clone());
            }
        }
        names
    }
}

impl Workspace {
    /// For each file, the greatest `weight` among the files that it depends on. One whose imports cannot be told
    /// gets `unknown`. `more` are files that the listing lacks.
    pub fn heaviest_dependency(
        &self,
        files: &[Arc<Source>],
        more: impl Iterator<Item = PathBuf>,
        (weight, unknown): (&dyn Fn(&Path) -> u64, u64),
        stop: &AtomicBool,
    ) -> Vec<u64> {
        let all = || self.roots.iter().flat_map(|(_, it)| it.files().map(|(path, _)| path).chain(it.ignored_files()));
        let names = [self.derived.names.get_or_init(|| FileNames::of(all())), &FileNames::of(more)];
        let mut paths: Vec<PathBuf> = files.iter().map(|file| file.path.clone()).collect();
        let mut indexes: HashMap<PathBuf, usize> = paths.iter().cloned().zip(0..).collect();
        let (mut dependants, mut starts) = (vec![Vec::new(); paths.len()], Vec::new());
        for index in 0.. {
            let Some(path) = paths.get(index).filter(|_| !stop.load(Ordering::Relaxed)) else { break };
            let source = files
                .get(index)
                .cloned()
                .unwrap_or_else(|| self.read_already(path).unwrap_or_else(|| Source::read(path)));
            let Some(imported) = imported_by(&source, names) else {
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
}

impl ServerSession<'_> {
    /// Whether anything that each file depends on has changed since its generation. Its own text is not compared.
    #[tracing::instrument(level = "debug", skip_all, fields(files = files.len()))]
    pub(super) async fn are_behind(&self, files: Vec<(Arc<Source>, u64)>) -> Reply<Vec<bool>> {
        let oldest = files.iter().map(|(_, generation)| *generation).min().unwrap_or(u64::MAX);
        let (last_change, last_reshaping, changed) = {
            let process = &self.server.memory().process;
            let newer = process.changed.iter().filter(|(_, generation)| **generation > oldest);
            let changed: HashMap<PathBuf, u64> = newer.map(|(path, generation)| (path.clone(), *generation)).collect();
            (process.last_change, process.last_reshaping, changed)
        };
        let includes = self.parses_alone();
        let mut doubtful: Vec<_> =
            files.iter().filter(|(_, generation)| *generation < last_change).map(|(file, _)| file.clone()).collect();
        if doubtful.is_empty() || (!includes && doubtful.len() < WORTH_FOLLOWING) {
            return Ok(files.iter().map(|(_, generation)| *generation < last_change).collect());
        }
        doubtful.dedup_by(|a, b| a.path == b.path);
        self.workspace
            .search(move |workspace, stop| {
                let reaches_all = |(path, _): &(&PathBuf, &u64)| !includes && Source::read(path).syntax.is_ambient();
                let floor = changed.iter().filter(reaches_all).map(|(_, generation)| *generation).max().unwrap_or(0);
                let floor = if includes { 0 } else { floor.max(last_reshaping) };
                let weight = |path: &Path| changed.get(path).copied().unwrap_or(0);
                let newest =
                    workspace.heaviest_dependency(&doubtful, changed.keys().cloned(), (&weight, last_change), stop);
                let newest: HashMap<&Path, u64> = doubtful.iter().map(|file| &*file.path).zip(newest).collect();
                let is_behind = |(file, generation): &(Arc<Source>, u64)| {
                    newest.get(&*file.path).is_some_and(|it| floor.max(*it) > *generation)
                };
                files.iter().map(is_behind).collect()
            })
            .await
    }
}

/// `None` where it may depend on any file.
fn imported_by<'n>(source: &Source, names: [&'n FileNames; 2]) -> Option<Vec<&'n PathBuf>> {
    let named = |name: String| names.into_iter().filter_map(move |names| names.0.get(&name)).flatten();
    if !source.exists || source.syntax.grammar.is_none() {
        return Some(Vec::new());
    }
    let (mut found, folder) = (Vec::new(), source.path.parent()?);
    for module in source.syntax.modules()? {
        if source.syntax.has_habit(Habit::Preprocessor) {
            found.extend(named(name_of(Path::new(module))).filter(|path| may_mean(module, path)));
        } else if source.syntax.has_habit(Habit::ImportsNameFiles) {
            let package = module.bytes().take_while(|byte| *byte == b'.').count().checked_sub(1);
            let package = package.and_then(|levels| folder.ancestors().nth(levels)).map(name_of);
            found.extend(words::split(module).texts().map(str::to_owned).chain(package).flat_map(named));
        } else if module.starts_with('.') {
            let name = name_of(&crate::text::uri::real_path(&folder.join(module)));
            found.extend([name.split('.').next().unwrap_or_default().to_owned(), name].into_iter().flat_map(named));
        } else if may_be_mapped(source, module) {
            return None;
        } else if NODE_MODULES.split(' ').any(|it| it == module) {
            found.extend(named(module.to_owned()));
        }
    }
    Some(found)
}

/// Whether settings can map a script's import to any file. They cannot if it is relative, or leads out of the project.
pub fn may_be_mapped(source: &Source, module: &str) -> bool {
    let package: PathBuf = Path::new(module).iter().take(1 + usize::from(module.starts_with('@'))).collect();
    let is_installed = || {
        let mut places = source
            .path
            .ancestors()
            .skip(1)
            .filter_map(|it| dunce::canonicalize(it.join("node_modules").join(&package)).ok());
        places.next().is_some_and(|real| real.iter().any(|name| name == "node_modules"))
    };
    let is_of_node = module.starts_with("node:") || NODE_MODULES.split(' ').any(|it| package == Path::new(it));
    !(source.syntax.has_habit(Habit::ImportsNameFiles) || module.starts_with('.') || is_of_node || is_installed())
}

/// Whether an `#include` that is written so may mean a file.
pub(super) fn may_mean(written: &str, path: &Path) -> bool {
    let mut own = path.components().rev();
    Path::new(written)
        .components()
        .rev()
        .take_while(|it| matches!(it, Component::Normal(_)))
        .all(|it| own.next() == Some(it))
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

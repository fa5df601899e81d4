//! The project's files as one question sees them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use crate::config::is_installed;
use crate::lang::{FileNames, Source};
use crate::mux::Text;
use crate::note::Reply;
use crate::os::clock::Clock;
use crate::os::threads::lock;
use crate::search::{Engine, Scope, Snapshot, Tree, worktree_top};
use crate::text::{count, uri};

/// The most text that one search holds in memory.
const MAX_HELD_BYTES: usize = 512 << 20;
const MAX_KEPT_SEARCHES: usize = 256;

/// It reads each file once, so that one answer has one text of it.
pub struct Workspace {
    pub clock: Clock,
    pub roots: Vec<(Arc<Tree>, Arc<Snapshot>)>,
    /// The asker's external directories, whose `excludePatterns` apply here too.
    pub scope: Option<Scope>,
    /// An editor's texts that are not on disk.
    pub unsaved: HashMap<PathBuf, Text>,
    /// Why parts of the roots were not searched.
    gaps: Mutex<Vec<String>>,
    sources: Mutex<HashMap<PathBuf, Arc<Source>>>,
    spellings: Mutex<HashMap<String, Arc<Source>>>,
    pub derived: Arc<Derived>,
}

/// A text, and whether case is ignored.
type Needle = (String, bool);

/// What follows from the snapshots alone, and so outlasts a question.
#[derive(Default)]
pub struct Derived {
    searches: Mutex<HashMap<Needle, Arc<BTreeSet<PathBuf>>>>,
    pub names: OnceLock<FileNames>,
}

impl Workspace {
    /// A root that a search of another one covers is left out.
    #[tracing::instrument(level = "debug", skip_all)]
    pub async fn survey(
        engine: &Arc<Engine>,
        mut roots: Vec<PathBuf>,
        scope: Option<&Scope>,
        clock: Clock,
    ) -> Reply<Self> {
        let (engine, mut workspace) = (engine.clone(), Self { scope: scope.cloned(), ..Self::empty(clock) });
        roots.extend(scope.iter().flat_map(|scope| scope.directories.clone()));
        roots.sort();
        roots.dedup();
        let survey = move |stop: &AtomicBool| {
            for root in roots {
                if workspace.roots.iter().any(|(_, snapshot)| snapshot.covers(&root)) {
                    continue;
                }
                let tree = engine.tree(&root);
                match tree.snapshot(stop) {
                    Ok(snapshot) => workspace.roots.push((tree, snapshot)),
                    Err(why) => lock(&workspace.gaps).push(why),
                }
            }
            let unreadable: Vec<_> = workspace.roots.iter().flat_map(|(_, snapshot)| snapshot.unreadable()).collect();
            if let Some(first) = unreadable.first() {
                let paths = count(unreadable.len(), "path");
                lock(&workspace.gaps).push(format!("{paths} could not be read, such as {}", first.display()));
            }
            workspace.derived =
                Derived::of(workspace.roots.iter().map(|(_, snapshot)| Arc::downgrade(snapshot)).collect());
            workspace
        };
        clock.blocking("listing the project's files", survey).await
    }

    /// With no roots: it reads files, and searches none.
    pub fn empty(clock: Clock) -> Self {
        let (roots, scope, unsaved, gaps, sources, spellings, derived) = Default::default();
        Self { clock, roots, scope, unsaved, gaps, sources, spellings, derived }
    }

    pub fn root_names(&self) -> Vec<String> {
        self.roots.iter().map(|(tree, _)| tree.root().display().to_string()).collect()
    }

    /// Ignored folders that are too large to watch for generated files.
    pub fn unfollowed(&self) -> Vec<PathBuf> {
        self.roots.iter().flat_map(|(_, snapshot)| snapshot.unfollowed()).collect()
    }

    pub fn gaps(&self) -> Vec<String> {
        lock(&self.gaps).clone()
    }

    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let all = self.roots.iter().flat_map(|(_, snapshot)| snapshot.files());
        all.map(|(path, _)| path).filter(|path| self.admits(path))
    }

    pub fn has(&self, path: &Path) -> bool {
        self.roots.iter().any(|(_, snapshot)| snapshot.revision(path).is_some())
    }

    /// Whether a file is a library's, not the project's own nor made by its build.
    pub fn is_dependency(&self, path: &Path) -> bool {
        !self.has(path) && (is_installed(path) || !self.roots.iter().any(|(tree, _)| path.starts_with(tree.root())))
    }

    /// Whether a file lies in another worktree, inside one of the roots.
    pub fn is_foreign(&self, path: &Path) -> bool {
        let is_nested = |top: PathBuf| {
            let roots = || self.roots.iter().map(|(tree, _)| tree.root());
            roots().any(|root| top.starts_with(root)) && !roots().any(|root| root.starts_with(&top))
        };
        !self.has(path) && worktree_top(path).is_some_and(is_nested)
    }

    fn admits(&self, path: &Path) -> bool {
        self.scope.as_ref().is_none_or(|scope| path.starts_with(&scope.opened) || !scope.excludes(path))
    }

    fn hides(&self, path: &Path) -> bool {
        self.scope.as_ref().is_some_and(|scope| scope.hides(path))
    }

    /// The asker's text of a real path.
    pub fn source(&self, path: &Path) -> Arc<Source> {
        if let Some(known) = lock(&self.sources).get(path) {
            return known.clone();
        }
        let source = match self.unsaved.get(path) {
            Some(text) => Source::new(path.to_owned(), Some(text.clone())),
            None => Source::read(path),
        };
        let source = if self.hides(path) { Source::new(path.to_owned(), None) } else { source };
        lock(&self.sources).entry(path.to_owned()).or_insert(source).clone()
    }

    /// The same for a URI in any spelling.
    pub fn source_of(&self, spelling: &str) -> Arc<Source> {
        if let Some(known) = lock(&self.spellings).get(spelling) {
            return known.clone();
        }
        let source = self.source(&self.path_of(spelling));
        lock(&self.spellings).insert(spelling.to_owned(), source.clone());
        source
    }

    pub fn path_of(&self, spelling: &str) -> PathBuf {
        uri::to_path(spelling).map_or_else(|| spelling.into(), |path| self.real(path))
    }

    /// A listed path is real already.
    pub fn real(&self, path: PathBuf) -> PathBuf {
        if self.has(&path) { path } else { uri::real_path(&path) }
    }

    /// The file, if this question has read it.
    pub fn read_already(&self, path: &Path) -> Option<Arc<Source>> {
        lock(&self.sources).get(path).cloned()
    }

    /// The files whose text holds `needle`.
    pub fn containing(&self, needle: &str, ignore_case: bool, stop: &AtomicBool) -> BTreeSet<PathBuf> {
        let key = (needle.to_owned(), ignore_case);
        let known = lock(&self.derived.searches).get(&key).cloned();
        let found = known.unwrap_or_else(|| {
            let each = self
                .roots
                .iter()
                .flat_map(|(tree, snapshot)| tree.containing(snapshot, needle, ignore_case, &|_| true, stop));
            let (found, searches) = (Arc::new(each.collect::<BTreeSet<_>>()), &mut *lock(&self.derived.searches));
            if searches.len() >= MAX_KEPT_SEARCHES {
                searches.clear();
            }
            searches.extend((!stop.load(Ordering::Relaxed)).then(|| (key, found.clone())));
            found
        });
        found.iter().filter(|path| self.admits(path) && !self.hides(path)).chain(self.unsaved.keys()).cloned().collect()
    }

    /// Runs a search of the workspace on another thread, within the time limit.
    pub async fn search<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self, &AtomicBool) -> T + Send + 'static,
    ) -> Reply<T> {
        let workspace = self.clone();
        self.clock.blocking("searching the project's text", move |stop| work(&workspace, stop)).await
    }

    /// What cannot be read or held becomes a gap.
    pub(super) fn read_all(
        &self,
        paths: impl Iterator<Item = PathBuf>,
        stop: &AtomicBool,
    ) -> impl Iterator<Item = Arc<Source>> {
        let (mut held, mut has_missed) = (0, false);
        paths.take_while(|_| !stop.load(Ordering::Relaxed)).filter_map(move |path| {
            let source = (held < MAX_HELD_BYTES).then(|| self.source(&path)).filter(|it| it.exists || it.is_gone());
            held += source.as_ref().map_or(0, |source| source.text.len());
            if source.is_none() && !std::mem::replace(&mut has_missed, true) {
                lock(&self.gaps).push(format!("some files could not be read or held, such as {}", path.display()));
            }
            source
        })
    }
}

impl Derived {
    fn of(snapshots: Vec<Weak<Snapshot>>) -> Arc<Self> {
        type Kept = Vec<(Vec<Weak<Snapshot>>, Arc<Derived>)>;
        static KEPT: Mutex<Kept> = Mutex::new(Vec::new());
        let kept = &mut *lock(&KEPT);
        kept.retain(|(of, _)| of.iter().all(|snapshot| snapshot.strong_count() > 0));
        let known = kept.iter().find(|(of, _)| of.iter().map(Weak::as_ptr).eq(snapshots.iter().map(Weak::as_ptr)));
        let known = known.map(|(_, derived)| derived.clone());
        known.unwrap_or_else(|| kept.push_mut((snapshots, Arc::default())).1.clone())
    }
}

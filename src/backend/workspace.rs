//! The project's files as one question sees them, and the places where they spell a name.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::dependencies::FileNames;
use super::{Clock, FilePosition, Reply, Source, lock};
use crate::config::Preset;
use crate::locate::spellings;
use crate::mux::Text;
use crate::search::{Engine, Scope, Snapshot, Tree, worktree_top};
use crate::syntax::words::first_word;
use crate::syntax::{Grammar, Habit, Region, dashed, lexer};
use crate::text::{count, read_source, uri};

/// The most text that one search holds in memory.
const MAX_HELD_BYTES: usize = 512 << 20;
const MAX_KEPT_SEARCHES: usize = 256;
/// Files that no translation unit includes, so that nothing need be searched to learn that.
const PROSE: [&str; 10] = ["md", "rst", "html", "json", "yml", "yaml", "toml", "xml", "cmake", "svg"];

/// It reads each file once, so that one answer has one text of it.
pub struct Workspace {
    pub clock: Clock,
    pub(super) roots: Vec<(Arc<Tree>, Arc<Snapshot>)>,
    /// The asker's external directories, whose `excludePatterns` apply here too.
    pub(super) scope: Option<Scope>,
    /// An editor's texts that are not on disk.
    pub(super) unsaved: HashMap<PathBuf, Text>,
    /// Why parts of the roots were not searched.
    gaps: Mutex<Vec<String>>,
    sources: Mutex<HashMap<PathBuf, Arc<Source>>>,
    spellings: Mutex<HashMap<String, Arc<Source>>>,
    pub(super) derived: Arc<Derived>,
}

/// A text, and whether case is ignored.
type Needle = (String, bool);

/// What follows from the snapshots alone, and so outlasts a question.
#[derive(Default)]
pub(super) struct Derived {
    searches: Mutex<HashMap<Needle, Arc<BTreeSet<PathBuf>>>>,
    pub names: OnceLock<FileNames>,
}

/// Every place that spells a name, each in one of these.
#[derive(Default)]
pub struct Hits {
    /// In order, in the code of files that the server reads.
    pub code: Vec<FilePosition>,
    /// In files that can hold code of the language, and that no server judges.
    pub embedded: Vec<FilePosition>,
    /// In the comments and strings of either.
    pub quiet: Vec<FilePosition>,
    /// In other files, with how many each has.
    pub mentions: Vec<(PathBuf, usize)>,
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

    /// Takes a client's unsaved texts in place of the disk's.
    pub fn see_unsaved(&mut self, server: &super::Server, view: crate::mux::View) {
        self.unsaved.extend(super::sync::unsaved_texts(server, view));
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
        let is_installed = path.iter().any(|name| name == "node_modules" || name == "site-packages");
        !self.has(path) && (is_installed || !self.roots.iter().any(|(tree, _)| path.starts_with(tree.root())))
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

    pub(super) fn path_of(&self, spelling: &str) -> PathBuf {
        uri::to_path(spelling).map_or_else(|| spelling.into(), |path| self.real(path))
    }

    /// A listed path is real already.
    pub(super) fn real(&self, path: PathBuf) -> PathBuf {
        if self.has(&path) { path } else { uri::real_path(&path) }
    }

    /// The file, if this question has read it.
    pub(super) fn read_already(&self, path: &Path) -> Option<Arc<Source>> {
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

    /// The positions that `find` picks in the source files that hold `needle`, in order. `like` is one such file.
    pub async fn find(
        self: &Arc<Self>,
        (needle, ignore_case): (&str, bool),
        preset: &Preset,
        like: &Path,
        find: impl Fn(&Source) -> Vec<usize> + Send + 'static,
    ) -> Reply<Vec<FilePosition>> {
        let (needle, is_code) = (needle.to_owned(), code_filter(preset, like));
        self.search(move |workspace, stop| {
            let paths = workspace.containing(&needle, ignore_case, stop).into_iter().filter(|path| is_code(path));
            let sources = workspace.read_all(paths, stop);
            sources.flat_map(|source| find(&source).into_iter().map(move |offset| source.at(offset))).collect()
        })
        .await
    }

    /// Every place in the roots that spells `name`, in files of any type. The symbol is of the language of `like`.
    #[tracing::instrument(level = "debug", skip(self, preset, like))]
    pub async fn hits(self: &Arc<Self>, name: &str, preset: &Preset, like: &Path) -> Reply<Hits> {
        let (name, is_code, like) = (name.to_owned(), code_filter(preset, like), like.to_owned());
        let preset = preset.clone();
        self.search(move |workspace, stop| {
            let ignores_case = Grammar::of(&like).is_some_and(|it| it.has(Habit::IgnoresCase));
            let mut paths = workspace.containing(needle(&name), ignores_case, stop);
            paths.insert(like.clone());
            let has_templates = Grammar::of(&like).is_some_and(|it| it.family() == "ecmascript");
            let in_templates = dashed(&name).filter(|_| has_templates).map(|it| workspace.containing(&it, false, stop));
            paths.extend(
                in_templates.into_iter().flatten().filter(|it| Grammar::of(it).is_some_and(Grammar::is_markup)),
            );
            let embeds = |path: &Path| {
                let grammar = Grammar::of(&like).filter(|_| !preset.covers(path));
                grammar.is_some_and(|it| {
                    it.may_be_in(path)
                        || workspace.is_script_for(it, path)
                        || (it.has(Habit::Preprocessor) && workspace.is_odd_include(path, stop))
                })
            };
            let (paths, others): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| is_code(path) || embeds(path));
            let mut hits = Hits::default();
            for source in workspace.read_all(paths.into_iter(), stop) {
                hits.add(&source, &name, is_code(&source.path));
            }
            for path in others.into_iter().take_while(|_| !stop.load(Ordering::Relaxed)) {
                let text = read_source(&path).ok().filter(|text| !text.contains('\0')).unwrap_or_default();
                hits.mentions.extend(Some((path, spellings(&text, &name).len())).filter(|(_, hits)| *hits > 0));
            }
            hits
        })
        .await
    }

    fn is_script_for(&self, grammar: &Grammar, path: &Path) -> bool {
        grammar.has_interpreters() && path.extension().is_none() && grammar.is_run_by(&self.source(path).text)
    }

    fn is_odd_include(&self, path: &Path, stop: &AtomicBool) -> bool {
        let is_prose = path.extension().is_some_and(|own| PROSE.iter().any(|prose| own == *prose));
        !is_prose && lexer::Syntax::of(path).is_none() && self.is_included(path, stop)
    }

    /// Whether an `#include` of the project may mean this file.
    pub fn is_included(&self, path: &Path, stop: &AtomicBool) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let mut others = self
            .containing(&name, false, stop)
            .into_iter()
            .filter(|it| Grammar::of(it).is_some_and(|it| it.has(Habit::Preprocessor)));
        others.any(|other| {
            self.source(&other).syntax.includes().any(|written| super::dependencies::may_mean(written, path))
        })
    }

    /// What cannot be read or held becomes a gap.
    fn read_all(&self, paths: impl Iterator<Item = PathBuf>, stop: &AtomicBool) -> impl Iterator<Item = Arc<Source>> {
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

impl Hits {
    pub fn add(&mut self, source: &Arc<Source>, name: &str, is_served: bool) {
        let mut offsets = source.syntax.other_spellings(name);
        offsets.extend(spellings(&source.text, name).into_iter().map(|span| span.start));
        offsets.sort_unstable();
        for offset in offsets {
            match (source.syntax.region(offset), is_served) {
                (Region::Code, true) => self.code.push(source.at(offset)),
                (Region::Code, false) => self.embedded.push(source.at(offset)),
                _ => self.quiet.push(source.at(offset)),
            }
        }
    }
}

/// Whether a file is source code for a preset's server. One without extensions takes those like `like`.
fn code_filter(preset: &Preset, like: &Path) -> impl Fn(&Path) -> bool + Send + use<> {
    let (preset, like) = (preset.clone(), like.to_owned());
    move |path| {
        path == like || preset.is_source(path) || (!preset.covers(&like) && path.extension() == like.extension())
    }
}

/// What a file must hold to spell `name`: `operator` for `operator ==`.
pub fn needle(name: &str) -> &str {
    first_word(name.trim_start_matches('~'))
}

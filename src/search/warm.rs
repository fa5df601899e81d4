//! Which trees are alive and which are indexed, and the thread that indexes them.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, Weak};

use super::lock;
use super::rules::Verdict;
use super::scan::Limits;
use super::snapshot::Snapshot;
use super::tree::{Observer, Tree};
use super::walk::Walk;
use super::watch::Watcher;
use crate::config::IndexOptions;

/// How many indexed trees are kept when nobody else holds them.
const MAX_KEPT: usize = 16;
/// An index is brought up to date once this many files, or bytes, must be read on every search.
const STALE_FILES: usize = 128;
const STALE_BYTES: u64 = 8 << 20;

pub struct Warm {
    options: IndexOptions,
    limits: Limits,
    pub watcher: Arc<Watcher>,
    /// Set when the engine is dropped.
    pub closing: AtomicBool,
    trees: Mutex<HashMap<PathBuf, Weak<Tree>>>,
    /// The indexed trees, the most recently searched last.
    kept: Mutex<Vec<Kept>>,
    jobs: Mutex<Jobs>,
    finished: Condvar,
}

struct Kept {
    tree: Arc<Tree>,
    /// The listing that its index was last compared with.
    compared: Weak<super::folder::Folder>,
}

#[derive(Default)]
struct Jobs {
    /// The first is in hand. A thread runs just while there is one.
    roots: VecDeque<PathBuf>,
    /// Roots too large for a tree, which are not tried again.
    refused: HashSet<PathBuf>,
}

impl Warm {
    pub fn new(options: IndexOptions, scratch: Option<PathBuf>, limits: Limits) -> Arc<Self> {
        Arc::new(Self {
            options,
            limits,
            watcher: Arc::new(Watcher::new(scratch)),
            closing: AtomicBool::new(false),
            trees: Mutex::default(),
            kept: Mutex::default(),
            jobs: Mutex::default(),
            finished: Condvar::new(),
        })
    }

    pub fn tree(self: &Arc<Self>, root: &Path) -> Arc<Tree> {
        let mut trees = lock(&self.trees);
        trees.get(root).and_then(Weak::upgrade).unwrap_or_else(|| {
            let tree =
                Arc::new(Tree::new(root.to_owned(), self.watcher.clone(), Arc::<Self>::downgrade(self), self.limits));
            trees.retain(|_, tree| tree.strong_count() > 0);
            trees.insert(root.to_owned(), Arc::downgrade(&tree));
            tree
        })
    }

    /// The tree at `root`, if it is kept for its index.
    pub fn kept(&self, root: &Path) -> Option<Arc<Tree>> {
        lock(&self.kept).iter().find(|kept| kept.tree.root() == root).map(|kept| kept.tree.clone())
    }

    /// After a search of the disk that saw `seen` entries, or fewer than there are.
    pub fn searched_cold(self: &Arc<Self>, root: &Path, seen: usize, ended_early: bool) {
        if ended_early || seen >= self.options.min_files {
            self.enqueue(root);
        }
    }

    /// After a search of a snapshot.
    pub fn searched(self: &Arc<Self>, tree: &Arc<Tree>, snapshot: &Snapshot) {
        let listing = Arc::downgrade(&snapshot.folder);
        let is_compared = {
            let mut all = lock(&self.kept);
            let place = all.iter().position(|kept| Arc::ptr_eq(&kept.tree, tree));
            place.map(|place| all.remove(place)).is_some_and(|kept| {
                all.push(Kept { tree: kept.tree, compared: listing.clone() });
                kept.compared.ptr_eq(&listing)
            })
        };
        let is_due = match tree.index() {
            None => snapshot.folder.tracking.total >= self.options.min_files,
            Some(_) if is_compared => false,
            Some(index) => {
                let (mut files, mut bytes) = (0, 0);
                snapshot.for_each_file(|_, _, file| {
                    if !index.covers(file.revision) {
                        (files, bytes) = (files + 1, bytes + file.size);
                    }
                });
                // What did not fit the cap would not fit now either.
                files >= index.left_out + STALE_FILES || (index.left_out == 0 && bytes >= STALE_BYTES)
            }
        };
        if is_due {
            self.enqueue(tree.root());
        }
    }

    /// Lets go of a tree and its index.
    pub fn forget(&self, root: &Path) {
        let forgotten: Vec<_> = lock(&self.kept).extract_if(.., |kept| kept.tree.root() == root).collect();
        forgotten.iter().for_each(|kept| kept.tree.set_index(None));
    }

    #[cfg(test)]
    pub fn wait_until_idle(&self) {
        drop(self.finished.wait_while(lock(&self.jobs), |jobs| !jobs.roots.is_empty()));
    }

    fn enqueue(self: &Arc<Self>, root: &Path) {
        let mut jobs = lock(&self.jobs);
        let is_off = !self.options.enabled || self.options.max_megabytes == 0;
        if is_off || jobs.refused.contains(root) || jobs.roots.iter().any(|waiting| waiting == root) {
            return;
        }
        jobs.roots.push_back(root.to_owned());
        if jobs.roots.len() == 1 {
            let (warm, root) = (self.clone(), root.to_owned());
            if std::thread::Builder::new().name("sextant-index".into()).spawn(move || warm.work(root)).is_err() {
                jobs.roots.clear();
            }
        }
    }

    /// One thread does all indexing, which leaves the other cores to searches and servers.
    fn work(self: &Arc<Self>, mut root: PathBuf) {
        loop {
            let outcome = self.build(&root);
            let mut jobs = lock(&self.jobs);
            if let Err(reason) = outcome {
                tracing::debug!(root = %root.display(), reason, "not indexed");
                jobs.refused.extend(root.is_dir().then_some(root));
            }
            jobs.roots.pop_front();
            let Some(next) = jobs.roots.front() else { return self.finished.notify_all() };
            root = next.clone();
        }
    }

    fn build(self: &Arc<Self>, root: &Path) -> Result<(), String> {
        if self.kept(root).is_none() && !self.is_large(root) {
            return Ok(());
        }
        let tree = self.tree(root);
        let snapshot = tree.snapshot(&self.closing)?;
        if self.kept(root).is_none() {
            // From here on, globs are answered from the snapshot.
            lock(&self.kept).push(Kept { tree: tree.clone(), compared: Weak::new() });
        }
        let cap = self.options.max_megabytes.saturating_mul(1 << 20);
        let mut index = tree.index().unwrap_or_default();
        loop {
            let others: Vec<_> =
                lock(&self.kept).iter().map(|kept| kept.tree.clone()).filter(|other| other.root() != root).collect();
            let taken: usize = others.iter().filter_map(|other| other.index()).map(|index| index.bytes()).sum();
            index = Arc::new(index.updated(&snapshot, cap.saturating_sub(taken), &self.closing));
            // Only a tree that nobody else holds makes room: two that are in use would evict each other for ever.
            // Its two holders are the list of kept trees and `others`.
            let oldest = others.iter().find(|other| Arc::strong_count(other) == 2);
            match oldest.filter(|_| index.left_out > 0 || others.len() >= MAX_KEPT) {
                Some(oldest) if !self.closing.load(Ordering::Relaxed) => self.forget(oldest.root()),
                _ => break,
            }
        }
        tracing::debug!(root = %root.display(), bytes = index.bytes(), left_out = index.left_out, "indexed");
        tree.set_index(Some(index));
        Ok(())
    }

    /// Counts no further than it must, and watches nothing.
    fn is_large(&self, root: &Path) -> bool {
        let walk = Walk {
            root,
            listing: None,
            may_admit: &|_| true,
            admits: &|path, entry, rules| {
                !entry.is_always_left_out() && rules.judge(path, entry.is_folder()) != Verdict::Ignored
            },
            enough: self.options.min_files.max(1),
            stop: &self.closing,
        };
        walk.run(|| |_: &Path| Ok(vec![()])).results.len() >= self.options.min_files
    }
}

impl Observer for Warm {
    fn searched(self: Arc<Self>, tree: &Arc<Tree>, snapshot: &Snapshot) {
        Self::searched(&self, tree, snapshot);
    }
}

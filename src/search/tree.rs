//! A directory that is kept level with the disk.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use grep_searcher::BinaryDetection;

use super::folder::{Entry, Zone};
use super::git::Tracked;
use super::index::Index;
use super::lock;
use super::matcher::Pattern;
use super::scan::{Doubt, Limits, Scan, Spent};
use super::snapshot::Snapshot;
use super::walk::Walk;
use super::watch::{Inbox, Watcher};

/// Watched from its first snapshot until its last holder drops it.
pub struct Tree {
    root: PathBuf,
    watcher: Arc<Watcher>,
    inbox: Arc<Inbox>,
    observer: Weak<dyn Observer>,
    limits: Limits,
    serves_queries: AtomicBool,
    state: Mutex<State>,
    /// Absent until the first one is built.
    index: Mutex<Option<Arc<Index>>>,
}

#[derive(Default)]
struct State {
    latest: Option<Arc<Snapshot>>,
    last_revision: u64,
    tracked: Tracked,
    /// A scan took events and did not finish.
    is_behind: bool,
}

/// Hears of each search of a tree.
pub(super) trait Observer: Send + Sync {
    fn searched(self: Arc<Self>, tree: &Arc<Tree>, snapshot: &Snapshot);
}

impl Tree {
    pub(super) fn new(root: PathBuf, watcher: Arc<Watcher>, observer: Weak<dyn Observer>, limits: Limits) -> Self {
        let inbox = watcher.subscribe(&root);
        Self {
            root,
            watcher,
            inbox,
            observer,
            limits,
            serves_queries: false.into(),
            state: Mutex::default(),
            index: Mutex::default(),
        }
    }

    /// Until this is called, the tree follows only what grep and glob need.
    pub(super) fn serve_queries(&self) {
        self.serves_queries.store(true, Ordering::Relaxed);
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The files as they are now. It is the same `Arc` as last time when no folder or file differs.
    pub fn snapshot(&self, stop: &AtomicBool) -> Result<Arc<Snapshot>, String> {
        let state = &mut *lock(&self.state);
        let is_caught_up = self.watcher.catch_up();
        let pending = self.inbox.take();
        let old = state.latest.as_ref().map(|snapshot| &snapshot.folder);
        let doubt = match old {
            _ if state.is_behind || pending.is_lost || !is_caught_up => Doubt::Watches,
            Some(old) if old.tracking.total >= self.limits.always_scan_below => Doubt::None,
            _ => Doubt::Stamps,
        };
        state.is_behind = true;
        let none = BTreeSet::new();
        let mut scan = Scan {
            root: &self.root,
            watcher: &self.watcher,
            inbox: &self.inbox,
            touched: &pending.paths,
            zone: if self.serves_queries.load(Ordering::Relaxed) { Zone::PROJECT } else { Zone::default() },
            tracked_has_changed: state.tracked.refresh(stop),
            tracked: &mut state.tracked,
            last_revision: &mut state.last_revision,
            limits: self.limits,
            stop,
            spent: Spent::default(),
            met_hard_link: false,
        };
        let mut folder = scan.run(old, doubt)?;
        if scan.met_hard_link && doubt == Doubt::None {
            scan.touched = &none;
            folder = scan.run(Some(&folder), Doubt::Stamps)?;
        }
        state.is_behind = false;
        let unchanged = state.latest.take().filter(|latest| Arc::ptr_eq(&latest.folder, &folder));
        let snapshot = unchanged.unwrap_or_else(|| Arc::new(Snapshot::new(self.root.clone(), folder)));
        Ok(state.latest.insert(snapshot).clone())
    }

    /// The `wanted` files of one of this tree's snapshots whose text may hold `needle`, in path order.
    /// A file that cannot be read is among them. After a stop, the list is incomplete.
    pub fn containing(
        self: &Arc<Self>,
        snapshot: &Snapshot,
        needle: &str,
        ignore_case: bool,
        wanted: &(dyn Fn(&Path) -> bool + Sync),
        stop: &AtomicBool,
    ) -> Vec<PathBuf> {
        let Ok(pattern) = Pattern::new(needle, true, ignore_case) else {
            return snapshot.files().map(|(path, _)| path).filter(|path| wanted(path)).collect();
        };
        let ruled_out = self.index().map(|index| index.rules_out(&pattern.need, true)).unwrap_or_default();
        let leads = snapshot.catalog().leading_to(&[], |revision| !ruled_out.contains(revision));
        let walk = Walk {
            root: &snapshot.root,
            listing: Some(snapshot.folder.clone()),
            may_admit: &|entry: &Entry| {
                entry.project_file().is_some_and(|file| !ruled_out.contains(file.revision))
                    || entry.project_folder().is_some_and(|folder| leads.contains(folder))
            },
            admits: &|path, entry, _| entry.is_folder() || wanted(path),
            enough: usize::MAX,
            stop,
        };
        let walked = walk.run(|| {
            let mut reader = pattern.reader(BinaryDetection::none(), stop);
            move |path: &Path| {
                Ok(if reader.lines(path, 1).is_ok_and(|lines| lines.is_empty()) { vec![] } else { vec![()] })
            }
        });
        if let Some(observer) = self.observer.upgrade() {
            observer.searched(self, snapshot);
        }
        walked.results.into_iter().map(|(path, _)| path).collect()
    }

    pub(super) fn index(&self) -> Option<Arc<Index>> {
        lock(&self.index).clone()
    }

    pub(super) fn set_index(&self, index: Option<Arc<Index>>) {
        *lock(&self.index) = index;
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.watcher.unsubscribe(&self.inbox);
    }
}

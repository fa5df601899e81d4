//! A tree's files at one moment. Two snapshots share every folder that did not change between them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::catalog::Catalog;
use super::folder::{Entry, File, Folder};
use super::rules::Verdict;

/// The project's files: the regular ones that git tracks or that no ignore file excludes, hidden ones included,
/// outside `.git`, `node_modules`, a Python environment's `site-packages` and nested linked worktrees. It also follows
/// ignored files, for their changes.
pub struct Snapshot {
    pub(super) root: PathBuf,
    pub(super) folder: Arc<Folder>,
    unreadable: Vec<PathBuf>,
    catalog: OnceLock<Catalog>,
    links: OnceLock<Vec<(PathBuf, PathBuf)>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Change {
    Created,
    Changed,
    Deleted,
}

impl Snapshot {
    pub(super) fn new(root: PathBuf, folder: Arc<Folder>) -> Self {
        let mut unreadable = folder.tracking.unreadable.clone();
        unreadable.sort();
        unreadable.dedup();
        Self { root, folder, unreadable, catalog: OnceLock::new(), links: OnceLock::new() }
    }

    pub(super) fn catalog(&self) -> &Catalog {
        self.catalog.get_or_init(|| Catalog::of(&self.folder))
    }

    /// Each file's absolute path and revision, in path order.
    pub fn files(&self) -> impl Iterator<Item = (PathBuf, u64)> + '_ {
        self.walk(Entry::project_folder, Entry::project_file)
    }

    /// The ignored files that are followed, in path order. None of them is among [`Self::files`].
    pub fn ignored_files(&self) -> impl Iterator<Item = PathBuf> + '_ {
        self.walk(Entry::followed_folder, |entry| entry.followed_file().filter(|_| !entry.is_in_project))
            .map(|(path, _)| path)
    }

    /// The symbolic links that no ignore file matches, each with its target as it is written.
    pub fn links(&self) -> &[(PathBuf, PathBuf)] {
        self.links.get_or_init(|| {
            let (mut links, mut waiting) = (Vec::new(), vec![(self.root.clone(), &self.folder)]);
            while let Some((path, folder)) = waiting.pop() {
                let own = folder
                    .links
                    .iter()
                    .filter(|(name, _)| **name != *"node_modules" && !folder.tracking.zone.is_ignored);
                let own = own.map(|(name, target)| (path.join(&**name), target.clone()));
                links.extend(own.filter(|(link, _)| folder.rules.judge(link, false) != Verdict::Ignored));
                let inner = folder.entries.iter().filter_map(|entry| Some((entry.project_folder()?, &entry.name)));
                waiting.extend(inner.map(|(inner, name)| (path.join(&**name), inner)));
            }
            links
        })
    }

    /// The ignored folders that are too large to follow. Of the changes in them, only those to tracked files are known.
    pub fn unfollowed(&self) -> Vec<PathBuf> {
        self.folder.tracking.unfollowed.iter().map(|(path, _)| path.clone()).collect()
    }

    fn walk(
        &self,
        as_folder: fn(&Entry) -> Option<&Arc<Folder>>,
        as_file: fn(&Entry) -> Option<&File>,
    ) -> impl Iterator<Item = (PathBuf, u64)> + '_ {
        let mut open = vec![(self.root.clone(), self.folder.entries.iter())];
        std::iter::from_fn(move || {
            loop {
                let (folder, entries) = open.last_mut()?;
                let Some(entry) = entries.next() else {
                    open.pop();
                    continue;
                };
                if let Some(file) = as_file(entry) {
                    return Some((folder.join(&*entry.name), file.revision));
                }
                let inner = as_folder(entry).map(|inner| (folder.join(&*entry.name), inner.entries.iter()));
                open.extend(inner);
            }
        })
    }

    /// The revision of the file at an absolute, real path, if it is one of these files.
    pub fn revision(&self, path: &Path) -> Option<u64> {
        let mut names = path.strip_prefix(&self.root).ok()?.iter();
        let name = names.next_back()?;
        let folder = names.try_fold(&self.folder, |folder, name| folder.get(name)?.project_folder())?;
        Some(folder.get(name)?.project_file()?.revision)
    }

    /// Whether the files of this folder are among these. Of an ignored folder, git must track them all.
    pub fn covers(&self, folder: &Path) -> bool {
        let names = folder.strip_prefix(&self.root).ok();
        names
            .and_then(|names| names.iter().try_fold(&self.folder, |folder, name| folder.get(name)?.project_folder()))
            .is_some_and(|folder| is_whole(folder))
    }

    /// What happened since an older snapshot of the same tree, in path order. It skips unchanged folders.
    /// Ignored files count too. A file that joins the project's is `Created`, and one that leaves them `Deleted`.
    pub fn changes_since(&self, older: &Snapshot) -> Vec<(PathBuf, Change)> {
        let mut changes = Vec::new();
        compare(&self.root, Some(&older.folder), Some(&self.folder), &mut changes);
        for (folder, _) in &self.folder.tracking.unfollowed {
            // The files of a folder that has outgrown the limit are still there.
            changes.retain(|(path, change)| {
                *change != Change::Deleted
                    || !path.starts_with(folder)
                    || older.revision(path).is_some()
                    || !path.is_file()
            });
        }
        changes
    }

    /// The folders and files that could not be examined. A repository's `index` is among them when git failed
    /// to list it, so that tracked files may be missing.
    pub fn unreadable(&self) -> &[PathBuf] {
        &self.unreadable
    }

    /// Calls `visit` with each file's folder and name. Unlike [`Self::files`], it builds no path for a file.
    pub(super) fn for_each_file(&self, mut visit: impl FnMut(&Path, &OsStr, &File)) {
        let mut waiting = vec![(self.root.clone(), &self.folder)];
        while let Some((path, folder)) = waiting.pop() {
            for entry in &folder.entries {
                if let Some(file) = entry.project_file() {
                    visit(&path, &entry.name, file);
                }
                waiting.extend(entry.project_folder().map(|folder| (path.join(&*entry.name), folder)));
            }
        }
    }
}

fn is_whole(folder: &Folder) -> bool {
    let is_covered = |entry: &Entry| {
        entry.is_always_left_out() || (entry.is_in_project && entry.project_folder().is_none_or(|it| is_whole(it)))
    };
    !folder.tracking.zone.is_ignored || folder.entries.iter().all(is_covered)
}

fn compare(path: &Path, old: Option<&Arc<Folder>>, new: Option<&Arc<Folder>>, changes: &mut Vec<(PathBuf, Change)>) {
    if old.map(Arc::as_ptr) == new.map(Arc::as_ptr) {
        return;
    }
    let mut old = old.into_iter().flat_map(|folder| &folder.entries).peekable();
    let mut new = new.into_iter().flat_map(|folder| &folder.entries).peekable();
    while let Some(name) = old.peek().copied().into_iter().chain(new.peek().copied()).map(|entry| &*entry.name).min() {
        let (before, after) = (old.next_if(|entry| *entry.name == *name), new.next_if(|entry| *entry.name == *name));
        let state = |entry: Option<&Entry>| Some((entry?.is_in_project, entry?.followed_file()?.revision));
        let change = match (state(before), state(after)) {
            (None, Some(_)) | (Some((false, _)), Some((true, _))) => Some(Change::Created),
            (Some(_), None) | (Some((true, _)), Some((false, _))) => Some(Change::Deleted),
            (before, after) => (before != after).then_some(Change::Changed),
        };
        changes.extend(change.map(|change| (path.join(name), change)));
        let (before, after) = (before.and_then(Entry::followed_folder), after.and_then(Entry::followed_folder));
        if before.is_some() || after.is_some() {
            compare(&path.join(name), before, after, changes);
        }
    }
}

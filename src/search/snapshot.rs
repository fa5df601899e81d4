//! A tree's files at one moment. Two snapshots share every folder that did not change between them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::catalog::Catalog;
use super::folder::{Entry, File, Folder};

/// The regular files that ignore files do not exclude, hidden ones included, outside `.git` and `node_modules`.
pub struct Snapshot {
    pub(super) root: PathBuf,
    pub(super) folder: Arc<Folder>,
    catalog: OnceLock<Catalog>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Change {
    Created,
    Changed,
    Deleted,
}

impl Snapshot {
    pub(super) fn new(root: PathBuf, folder: Arc<Folder>) -> Self {
        Self { root, folder, catalog: OnceLock::new() }
    }

    pub(super) fn catalog(&self) -> &Catalog {
        self.catalog.get_or_init(|| Catalog::of(&self.folder))
    }

    /// Each file's absolute path and revision, in path order.
    pub fn files(&self) -> impl Iterator<Item = (PathBuf, u64)> + '_ {
        let mut open = vec![(self.root.clone(), self.folder.entries.iter())];
        std::iter::from_fn(move || {
            loop {
                let (folder, entries) = open.last_mut()?;
                let Some(entry) = entries.next() else {
                    open.pop();
                    continue;
                };
                let path = folder.join(&*entry.name);
                if let Some(file) = entry.tracked_file() {
                    return Some((path, file.revision));
                }
                open.extend(entry.tracked_folder().map(|folder| (path, folder.entries.iter())));
            }
        })
    }

    /// The revision of the file at an absolute, real path, if it is one of these files.
    pub fn revision(&self, path: &Path) -> Option<u64> {
        let mut names = path.strip_prefix(&self.root).ok()?.iter();
        let name = names.next_back()?;
        let folder = names.try_fold(&self.folder, |folder, name| folder.get(name)?.tracked_folder())?;
        Some(folder.get(name)?.tracked_file()?.revision)
    }

    /// Whether the files of this folder are among these.
    pub fn covers(&self, folder: &Path) -> bool {
        let names = folder.strip_prefix(&self.root).ok();
        names
            .and_then(|names| names.iter().try_fold(&self.folder, |folder, name| folder.get(name)?.tracked_folder()))
            .is_some()
    }

    /// What happened since an older snapshot of the same tree, in path order. It skips unchanged folders.
    pub fn changes_since(&self, older: &Snapshot) -> Vec<(PathBuf, Change)> {
        let mut changes = Vec::new();
        compare(&self.root, Some(&older.folder), Some(&self.folder), &mut changes);
        changes
    }

    /// The folders and files that could not be examined.
    pub fn unreadable(&self) -> &[PathBuf] {
        &self.folder.tracking.unreadable
    }

    /// Calls `visit` with each file's folder and name. Unlike [`Self::files`], it builds no path for a file.
    pub(super) fn for_each_file(&self, mut visit: impl FnMut(&Path, &OsStr, &File)) {
        let mut waiting = vec![(self.root.clone(), &self.folder)];
        while let Some((path, folder)) = waiting.pop() {
            for entry in &folder.entries {
                if let Some(file) = entry.tracked_file() {
                    visit(&path, &entry.name, file);
                }
                waiting.extend(entry.tracked_folder().map(|folder| (path.join(&*entry.name), folder)));
            }
        }
    }
}

fn compare(path: &Path, old: Option<&Arc<Folder>>, new: Option<&Arc<Folder>>, changes: &mut Vec<(PathBuf, Change)>) {
    if old.map(Arc::as_ptr) == new.map(Arc::as_ptr) {
        return;
    }
    let mut old = old.into_iter().flat_map(|folder| &folder.entries).peekable();
    let mut new = new.into_iter().flat_map(|folder| &folder.entries).peekable();
    while let Some(name) = old.peek().copied().into_iter().chain(new.peek().copied()).map(|entry| &*entry.name).min() {
        let (before, after) = (old.next_if(|entry| *entry.name == *name), new.next_if(|entry| *entry.name == *name));
        let revision = |entry: Option<&Entry>| Some(entry?.tracked_file()?.revision);
        let change = match (revision(before), revision(after)) {
            (None, Some(_)) => Some(Change::Created),
            (Some(_), None) => Some(Change::Deleted),
            (before, after) => (before != after).then_some(Change::Changed),
        };
        changes.extend(change.map(|change| (path.join(name), change)));
        let (before, after) = (before.and_then(Entry::tracked_folder), after.and_then(Entry::tracked_folder));
        if before.is_some() || after.is_some() {
            compare(&path.join(name), before, after, changes);
        }
    }
}

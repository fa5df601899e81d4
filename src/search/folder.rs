//! One folder's listing: what a cold walk reads from the disk, and what a snapshot is made of.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::rules::{Present, Rules, Verdict};
use crate::os::files::Stamp;

#[derive(Clone)]
pub struct Folder {
    pub rules: Arc<Rules>,
    pub present: Present,
    /// Its regular files and folders, sorted by name. Links are never followed.
    pub entries: Vec<Entry>,
    /// Its symbolic links, sorted by name, each with its target as it is written.
    pub links: Vec<(Box<OsStr>, PathBuf)>,
    /// One of its ignore files can change without an event in this folder.
    pub has_distant_rules: bool,
    pub tracking: Tracking,
}

#[derive(Clone)]
pub struct Entry {
    pub name: Box<OsStr>,
    /// Known in a snapshot. A cold walk asks the rules only where the answer matters.
    pub verdict: Option<Verdict>,
    /// It is one of the project's files, or a folder that can hold some. Known in a snapshot.
    pub is_in_project: bool,
    pub node: Node,
}

#[derive(Clone)]
pub enum Node {
    File(File),
    /// Without a listing, a walk that wants the folder reads it from the disk.
    Folder(Option<Arc<Folder>>),
}

/// What a snapshot knows of a file. Outside a snapshot, and for a file that it does not follow, it is all zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct File {
    /// From 1, and never used twice in one tree.
    pub revision: u64,
    pub size: u64,
    pub stamp: Stamp,
    /// A hash of the contents, kept while the stamp is too recent to be trusted.
    pub digest: Option<std::num::NonZeroU64>,
}

/// What a snapshot needs to bring a folder level with the disk.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tracking {
    pub identity: (u64, u64),
    pub is_watched: bool,
    /// Events tell of every change to its entries.
    pub is_trusted: bool,
    /// It, or a folder below it, must be looked at even without an event.
    pub needs_visit: bool,
    /// The zone that its parent gave it.
    pub zone: Zone,
    /// It is the top of a linked worktree, so none of its entries is followed.
    pub is_worktree: bool,
    /// The entries in it and below it, apart from those of ignored folders.
    pub total: usize,
    /// What following the ignored folders costs, in it and below it.
    pub ignored_weight: usize,
    /// The ignored folders below it that were too large to follow, each with its stamp at the time.
    pub unfollowed: Vec<(PathBuf, Stamp)>,
    /// What could not be examined, in it and below it.
    pub unreadable: Vec<PathBuf>,
}

impl Folder {
    pub fn list(path: &Path, inherited: &Arc<Rules>) -> io::Result<Self> {
        Self::list_at_most(path, inherited, usize::MAX)
    }

    /// Reads no further once it has more than `limit` entries.
    pub fn list_at_most(path: &Path, inherited: &Arc<Rules>, limit: usize) -> io::Result<Self> {
        let (mut entries, mut present, mut has_linked_rules) = (Vec::new(), Present::default(), false);
        let mut links = Vec::new();
        for entry in std::fs::read_dir(path)? {
            let entry = entry?;
            let (name, kind) = match entry.file_type() {
                Ok(kind) => (entry.file_name(), kind),
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                Err(error) => return Err(error),
            };
            has_linked_rules |= present.note(&name) && kind.is_symlink();
            if kind.is_dir() || kind.is_file() {
                let node = if kind.is_dir() { Node::Folder(None) } else { Node::File(File::default()) };
                entries.push(Entry { name: name.into_boxed_os_str(), verdict: None, is_in_project: false, node });
            } else if kind.is_symlink() {
                links.extend(std::fs::read_link(entry.path()).ok().map(|target| (name.into_boxed_os_str(), target)));
            }
            if entries.len() > limit {
                break;
            }
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        links.sort_unstable();
        let (rules, has_distant_rules) = (inherited.inside(path, present), has_linked_rules || present.has_git());
        Ok(Self { rules, present, entries, links, has_distant_rules, tracking: Tracking::default() })
    }

    pub fn get(&self, name: &OsStr) -> Option<&Entry> {
        self.entries.binary_search_by(|entry| (*entry.name).cmp(name)).ok().map(|index| &self.entries[index])
    }
}

impl Entry {
    pub fn is_folder(&self) -> bool {
        matches!(self.node, Node::Folder(_))
    }

    /// Whether no snapshot follows it, whatever git and the ignore files say.
    pub fn is_always_left_out(&self) -> bool {
        *self.name == *".git" || *self.name == *"node_modules"
    }

    pub fn followed_file(&self) -> Option<&File> {
        match &self.node {
            Node::File(file) if file.revision != 0 => Some(file),
            _ => None,
        }
    }

    pub fn followed_folder(&self) -> Option<&Arc<Folder>> {
        match &self.node {
            Node::Folder(folder) => folder.as_ref(),
            Node::File(_) => None,
        }
    }

    pub fn project_file(&self) -> Option<&File> {
        self.followed_file().filter(|_| self.is_in_project)
    }

    pub fn project_folder(&self) -> Option<&Arc<Folder>> {
        self.followed_folder().filter(|_| self.is_in_project)
    }
}

/// What holds for a folder and all below it. The default is what grep and glob need.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Zone {
    /// An ignore file matches this folder, or one above it.
    pub is_ignored: bool,
    /// Git may track something here that an ignore file matches.
    pub asks_git: bool,
    pub follows_ignored: bool,
    /// Nested worktrees and an environment's packages are left out, ignored or not.
    pub leaves_out_others: bool,
    pub is_in_environment: bool,
}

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
    /// One of its ignore files can change without an event in this folder.
    pub has_distant_rules: bool,
    pub tracking: Tracking,
}

#[derive(Clone)]
pub struct Entry {
    pub name: Box<OsStr>,
    /// Known in a snapshot. A cold walk asks the rules only where the answer matters.
    pub verdict: Option<Verdict>,
    pub node: Node,
}

#[derive(Clone)]
pub enum Node {
    File(File),
    /// Without a listing, a walk that wants the folder reads it from the disk.
    Folder(Option<Arc<Folder>>),
}

/// What a snapshot knows of a file. Outside a snapshot, and for an ignored file, it is all zero.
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
    /// The entries in it and below it.
    pub total: usize,
    /// What could not be examined, in it and below it.
    pub unreadable: Vec<PathBuf>,
}

impl Folder {
    pub fn list(path: &Path, inherited: &Arc<Rules>) -> io::Result<Self> {
        let (mut entries, mut present, mut has_linked_rules) = (Vec::new(), Present::default(), false);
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
                entries.push(Entry { name: name.into_boxed_os_str(), verdict: None, node });
            }
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let (rules, has_distant_rules) = (inherited.inside(path, present), has_linked_rules || present.has_git());
        Ok(Self { rules, present, entries, has_distant_rules, tracking: Tracking::default() })
    }

    pub fn get(&self, name: &OsStr) -> Option<&Entry> {
        self.entries.binary_search_by(|entry| (*entry.name).cmp(name)).ok().map(|index| &self.entries[index])
    }
}

impl Entry {
    pub fn is_folder(&self) -> bool {
        matches!(self.node, Node::Folder(_))
    }

    /// Whether a snapshot is to follow this entry, given what the ignore files say of it.
    pub fn is_followed(&self, verdict: Verdict) -> bool {
        verdict != Verdict::Ignored && *self.name != *".git" && *self.name != *"node_modules"
    }

    /// The file, if a snapshot follows it.
    pub fn tracked_file(&self) -> Option<&File> {
        match &self.node {
            Node::File(file) if file.revision != 0 => Some(file),
            _ => None,
        }
    }

    /// The folder, if a snapshot follows it.
    pub fn tracked_folder(&self) -> Option<&Arc<Folder>> {
        match &self.node {
            Node::Folder(folder) => folder.as_ref(),
            Node::File(_) => None,
        }
    }
}

//! Bringing a tree's folders level with the disk, looking only where something may have changed.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufRead, BufReader};
use std::num::NonZeroU64;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use super::check;
use super::folder::{Entry, File, Folder, Node, Tracking};
use super::rules::Rules;
use super::watch::Watcher;
use crate::os::files::{Stamp, identity, is_hard_linked, is_recent, open_without_waiting};
use crate::text::MAX_SOURCE_BYTES;

/// The most files and folders in one tree.
pub const MAX_ENTRIES: usize = 1_000_000;
/// Folders nested deeper count as unreadable, which keeps the recursion within a thread's stack.
const MAX_DEPTH: usize = 200;
/// The digest of a file that could not be hashed. It equals no other, not even itself.
const UNKNOWN: NonZeroU64 = NonZeroU64::MIN;

/// How little of the older listing can be believed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// Events tell of every change in the trusted folders.
    None,
    /// Every file's stamp is compared.
    Stamps,
    /// The watches are in doubt too, and are set again.
    Watches,
}

pub struct Scan<'a> {
    pub root: &'a Path,
    pub watcher: &'a Watcher,
    /// The paths that events named.
    pub touched: &'a BTreeSet<PathBuf>,
    pub last_revision: &'a mut u64,
    pub max_entries: usize,
    pub stop: &'a AtomicBool,
    /// Entries listed so far, to give up early on a tree that is too large.
    pub listed: usize,
    /// An event named a file with several names, so another of them may have changed in silence.
    pub met_hard_link: bool,
}

enum Failed {
    Folder(io::Error),
    Scan(String),
}

impl Scan<'_> {
    /// The root's listing. It is `old` itself when nothing differs.
    pub fn run(&mut self, old: Option<&Arc<Folder>>, doubt: Doubt) -> Result<Arc<Folder>, String> {
        self.listed = 0;
        match self.folder(self.root, old, &Rules::above(self.root), doubt, 0) {
            Ok(folder) if folder.tracking.total > self.max_entries => Err(self.too_large()),
            Ok(folder) => Ok(folder),
            Err(Failed::Scan(reason)) => Err(reason),
            Err(Failed::Folder(error)) => {
                Err(format!("Cannot list {}: {error}. Check that the folder is still there.", self.root.display()))
            }
        }
    }

    fn folder(
        &mut self,
        path: &Path,
        old: Option<&Arc<Folder>>,
        inherited: &Arc<Rules>,
        doubt: Doubt,
        depth: usize,
    ) -> Result<Arc<Folder>, Failed> {
        check(self.stop).map_err(Failed::Scan)?;
        if depth > MAX_DEPTH {
            return Err(Failed::Folder(io::Error::other("it is nested too deeply")));
        }
        let identity = identity(&path.metadata().map_err(Failed::Folder)?);
        // A folder that was made, moved or given new permissions has lost its watch, and so have those below it.
        let same = old.filter(|old| old.tracking.identity == identity && !self.touched.contains(path));
        let doubt = if same.is_some() { doubt } else { Doubt::Watches };
        // The watch comes before the listing, so that no change falls between them.
        let is_watched = match same {
            Some(old) if doubt < Doubt::Watches => old.tracking.is_watched,
            _ => self.watcher.watch(path),
        };
        let believed = same.filter(|old| doubt == Doubt::None && old.tracking.is_trusted);
        let mut folder = match believed {
            Some(old) if !self.touched_below(path).any(|touched| touched.parent() == Some(path)) => {
                Folder { rules: inherited.inside(path, old.present), ..Folder::clone(old) }
            }
            _ => Folder::list(path, inherited).map_err(Failed::Folder)?,
        };
        self.listed += folder.entries.len();
        if self.listed > self.max_entries {
            return Err(Failed::Scan(self.too_large()));
        }
        let same_rules = old.filter(|old| old.rules.fingerprint == folder.rules.fingerprint);
        if let Some(old) = same_rules {
            folder.rules = old.rules.clone();
        }

        let total = folder.entries.len();
        let mut tracking = Tracking { identity, is_watched, is_trusted: is_watched, total, ..Tracking::default() };
        for entry in &mut folder.entries {
            let path = path.join(&*entry.name);
            let before = old.and_then(|old| old.get(&entry.name)).filter(|old| old.is_folder() == entry.is_folder());
            let known = before.filter(|_| same_rules.is_some()).and_then(|before| before.verdict);
            let verdict = known.unwrap_or_else(|| folder.rules.judge(&path, entry.is_folder()));
            entry.verdict = Some(verdict);
            entry.node = if entry.is_folder() { Node::Folder(None) } else { Node::File(File::default()) };
            if !entry.is_followed(verdict) {
                continue;
            }
            let outcome = if entry.is_folder() {
                match before.and_then(Entry::tracked_folder) {
                    Some(old) if doubt == Doubt::None && same_rules.is_some() && self.is_quiet(&path, old) => {
                        Ok(old.clone())
                    }
                    old => self.folder(&path, old, &folder.rules, doubt, depth + 1),
                }
                .map(|child| tracking.adopt(child))
            } else {
                match before.and_then(Entry::tracked_file) {
                    Some(old) if believed.is_some() && !self.touched.contains(&path) => Ok(Node::File(*old)),
                    old => self.file(&path, old, &mut tracking).map_err(Failed::Folder),
                }
            };
            match outcome {
                Ok(node) => entry.node = node,
                Err(Failed::Scan(reason)) => return Err(Failed::Scan(reason)),
                Err(Failed::Folder(error)) => {
                    tracking.is_trusted = false;
                    tracking.unreadable.extend((error.kind() != io::ErrorKind::NotFound).then_some(path));
                }
            }
        }
        tracking.needs_visit |= !tracking.is_trusted || folder.has_distant_rules;
        folder.tracking = tracking;
        folder.entries.shrink_to_fit();
        Ok(same_rules.filter(|old| is_same(old, &folder)).cloned().unwrap_or_else(|| Arc::new(folder)))
    }

    fn file(&mut self, path: &Path, old: Option<&File>, tracking: &mut Tracking) -> io::Result<Node> {
        let now = SystemTime::now();
        let metadata = path.symlink_metadata()?;
        let is_touched = self.touched.contains(path);
        if is_hard_linked(&metadata) {
            tracking.is_trusted = false;
            self.met_hard_link |= is_touched || old.is_none();
        }
        let (stamp, size) = (Stamp::of(&metadata), metadata.len());
        let same = old.filter(|old| old.stamp == stamp && !is_touched);
        let unchanged =
            same.filter(|old| old.digest.is_none_or(|known| known != UNKNOWN && known == digest(path, size)));
        let Some(old) = unchanged else { return Ok(Node::File(self.new_revision(path, &metadata, now))) };
        Ok(Node::File(File { digest: old.digest.filter(|_| is_recent(&metadata, now)), ..*old }))
    }

    fn new_revision(&mut self, path: &Path, metadata: &Metadata, now: SystemTime) -> File {
        *self.last_revision += 1;
        let digest = is_recent(metadata, now).then(|| digest(path, metadata.len()));
        File { revision: *self.last_revision, size: metadata.len(), stamp: Stamp::of(metadata), digest }
    }

    /// Whether a folder, and all below it, can be kept without a look.
    fn is_quiet(&self, path: &Path, old: &Folder) -> bool {
        !old.tracking.needs_visit && self.touched_below(path).next().is_none()
    }

    /// The touched paths at or below `folder`.
    fn touched_below<'s>(&'s self, folder: &'s Path) -> impl Iterator<Item = &'s PathBuf> {
        let from_folder = self.touched.range::<Path, _>((Bound::Included(folder), Bound::Unbounded));
        from_folder.take_while(move |path| path.starts_with(folder))
    }

    fn too_large(&self) -> String {
        format!(
            "{} holds more than {} files and folders. Open a smaller folder, or list what is generated in .ignore.",
            self.root.display(),
            self.max_entries
        )
    }
}

impl Tracking {
    fn adopt(&mut self, child: Arc<Folder>) -> Node {
        self.total += child.tracking.total;
        self.needs_visit |= child.tracking.needs_visit;
        self.unreadable.extend_from_slice(&child.tracking.unreadable);
        Node::Folder(Some(child))
    }
}

fn is_same(old: &Folder, new: &Folder) -> bool {
    let is_same_entry = |(old, new): (&Entry, &Entry)| {
        old.name == new.name
            && match (&old.node, &new.node) {
                (Node::File(old), Node::File(new)) => old == new,
                (Node::Folder(old), Node::Folder(new)) => {
                    old.as_ref().map(Arc::as_ptr) == new.as_ref().map(Arc::as_ptr)
                }
                _ => false,
            }
    };
    (&old.tracking, old.present, old.entries.len()) == (&new.tracking, new.present, new.entries.len())
        && old.entries.iter().zip(&new.entries).all(is_same_entry)
}

/// A hash of a file's contents.
pub fn digest(path: &Path, size: u64) -> NonZeroU64 {
    let hash = || {
        let (mut source, mut hasher) = (BufReader::new(open_without_waiting(path).ok()?), DefaultHasher::new());
        loop {
            let piece = source.fill_buf().ok()?;
            if piece.is_empty() {
                return NonZeroU64::new(hasher.finish());
            }
            hasher.write(piece);
            let length = piece.len();
            source.consume(length);
        }
    };
    (size <= MAX_SOURCE_BYTES).then(hash).flatten().unwrap_or(UNKNOWN)
}

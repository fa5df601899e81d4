//! Bringing a tree's folders level with the disk, looking only where something may have changed.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufRead, BufReader};
use std::num::NonZeroU64;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use super::check;
use super::folder::{Entry, File, Folder, Node, Tracking, Zone};
use super::git::{Tracked, Tracks};
use super::rules::{Rules, Verdict};
use super::watch::{Inbox, Watcher};
use crate::os::files::{Stamp, identity, is_hard_linked, is_recent, open_without_waiting};
use crate::text::MAX_SOURCE_BYTES;

/// The most files and folders in one tree.
pub const MAX_ENTRIES: usize = 1_000_000;
/// Folders nested deeper count as unreadable, which keeps the recursion within a thread's stack.
const MAX_DEPTH: usize = 200;
/// What an ignored folder weighs beside its entries, since it takes a watch.
const FOLDER_WEIGHT: usize = 9;
/// A larger ignored file is known by its stamp alone: a build writes many, and none is source code.
const MAX_HASHED_IGNORED_BYTES: u64 = 1 << 20;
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
    pub inbox: &'a Inbox,
    /// The paths that events named.
    pub touched: &'a BTreeSet<PathBuf>,
    /// The root's zone.
    pub zone: Zone,
    pub tracked: &'a mut Tracked,
    /// Git tracks other files than at the last scan, which no event tells of.
    pub tracked_has_changed: bool,
    pub last_revision: &'a mut u64,
    pub limits: Limits,
    pub stop: &'a AtomicBool,
    pub spent: Spent,
    /// An event named a file with several names, so another of them may have changed in silence.
    pub met_hard_link: bool,
}

/// How much of the limits a scan has used, to give up early on what is too large.
#[derive(Default)]
pub struct Spent {
    listed: usize,
    /// The weight of all the ignored folders that are followed.
    ignored: usize,
    /// What the outermost ignored folder in hand may still weigh.
    allowance: usize,
}

/// How a folder is to be looked at.
#[derive(Clone, Copy)]
struct Visit<'a> {
    inherited: &'a Arc<Rules>,
    zone: Zone,
    doubt: Doubt,
    depth: usize,
    /// Only its weight is wanted: nothing is watched, and no file is examined.
    only_weighs: bool,
}

/// A folder, as the last scan of its parent knew it.
#[derive(Clone, Copy)]
struct Child<'a> {
    path: &'a Path,
    old: Option<&'a Arc<Folder>>,
    has_same_rules: bool,
}

enum Failed {
    Folder(io::Error),
    /// The ignored folder in hand is past its allowance.
    Overweight,
    Scan(String),
}

impl Scan<'_> {
    /// The root's listing. It is `old` itself when nothing differs.
    pub fn run(&mut self, old: Option<&Arc<Folder>>, doubt: Doubt) -> Result<Arc<Folder>, String> {
        self.spent = Spent { ignored: old.map_or(0, |old| old.tracking.ignored_weight), ..Spent::default() };
        let visit = Visit { inherited: &Rules::above(self.root), zone: self.zone, doubt, depth: 0, only_weighs: false };
        match self.folder(self.root, old, visit) {
            Ok(folder) if folder.tracking.total <= self.limits.max_entries => check(self.stop).map(|()| folder),
            Ok(_) | Err(Failed::Overweight) => Err(self.too_large()),
            Err(Failed::Scan(reason)) => Err(reason),
            Err(Failed::Folder(error)) => {
                Err(format!("Cannot list {}: {error}. Check that the folder is still there.", self.root.display()))
            }
        }
    }

    fn folder(&mut self, path: &Path, old: Option<&Arc<Folder>>, visit: Visit) -> Result<Arc<Folder>, Failed> {
        check(self.stop).map_err(Failed::Scan)?;
        if visit.depth > MAX_DEPTH {
            return Err(Failed::Folder(io::Error::other("it is nested too deeply")));
        }
        let identity = identity(&path.metadata().map_err(Failed::Folder)?);
        // A folder that was made, moved or given new permissions has lost its watch, and so have those below it.
        let same = old.filter(|old| old.tracking.identity == identity && !self.touched.contains(path));
        let doubt = if same.is_some() { visit.doubt } else { Doubt::Watches };
        // The watch comes before the listing, so that no change falls between them.
        let is_watched = match same {
            Some(old) if doubt < Doubt::Watches => old.tracking.is_watched,
            _ => !visit.only_weighs && self.watcher.watch(path),
        };
        let believed = same.filter(|old| doubt == Doubt::None && old.tracking.is_trusted);
        let limit = if visit.zone.is_weighed() { self.spent.allowance } else { usize::MAX };
        let mut folder = match believed {
            Some(old) if !self.touched_below(path).any(|touched| touched.parent() == Some(path)) => {
                Folder { rules: visit.inherited.inside(path, old.present), ..Folder::clone(old) }
            }
            _ => Folder::list_at_most(path, visit.inherited, limit).map_err(Failed::Folder)?,
        };
        let mut tracking =
            Tracking { identity, is_watched, is_trusted: is_watched, zone: visit.zone, ..Tracking::default() };
        self.count(folder.entries.len(), &mut tracking)?;
        let same_rules = old.filter(|old| old.rules.fingerprint == folder.rules.fingerprint);
        if let Some(old) = same_rules {
            folder.rules = old.rules.clone();
        }

        tracking.is_worktree = visit.depth > 0 && visit.zone.is_worktree(path, &folder);
        let zone = visit.zone.seeing(&folder, visit.depth == 0);
        let has_a_manifest = folder.get(OsStr::new(crate::config::folders::OUTPUT_FOLDER.1)).is_some();
        for entry in &mut folder.entries {
            let path = path.join(&*entry.name);
            let before = old.and_then(|old| old.get(&entry.name)).filter(|old| old.is_folder() == entry.is_folder());
            let known = before.filter(|_| same_rules.is_some()).and_then(|before| before.verdict);
            entry.verdict = Some(known.unwrap_or_else(|| folder.rules.judge(&path, entry.is_folder())));
            entry.node = if entry.is_folder() { Node::Folder(None) } else { Node::File(File::default()) };
            entry.is_in_project = false;
            if tracking.is_worktree || zone.leaves_out(entry) {
                continue;
            }
            let inner = self.place(&path, entry, zone.entering(entry, has_a_manifest), &folder.rules, &mut tracking);
            if !entry.is_in_project && !inner.follows_ignored {
                continue;
            }
            let outcome = if entry.is_folder() {
                // Comparing stamps in spite of the watches is worth it only for the project's own files.
                let doubt = if doubt == Doubt::Stamps && !entry.is_in_project { Doubt::None } else { doubt };
                let visit = Visit { inherited: &folder.rules, zone: inner, doubt, depth: visit.depth + 1, ..visit };
                let child = Child {
                    path: &path,
                    old: before.and_then(Entry::followed_folder),
                    has_same_rules: same_rules.is_some(),
                };
                match inner.is_weighed() && !zone.is_weighed() {
                    true => self.outermost_ignored(child, visit, old.map(|old| &old.tracking), &mut tracking),
                    false => self.child(child, visit).map(Some),
                }
                .map(|child| Node::Folder(child.inspect(|child| tracking.adopt(child))))
            } else if visit.only_weighs {
                continue;
            } else {
                let is_believed =
                    believed.is_some() && before.is_some_and(|it| it.is_in_project == entry.is_in_project);
                match before.and_then(Entry::followed_file) {
                    Some(old) if is_believed && !self.touched.contains(&path) => Ok(Node::File(*old)),
                    old => self.file(&path, old, entry.is_in_project, &mut tracking).map_err(Failed::Folder),
                }
            };
            match outcome {
                Ok(node) => entry.node = node,
                Err(Failed::Folder(error)) => {
                    tracking.is_trusted = false;
                    let matters = entry.is_in_project && error.kind() != io::ErrorKind::NotFound;
                    tracking.unreadable.extend(matters.then_some(path));
                }
                Err(failed) => return Err(failed),
            }
            entry.is_in_project &= !entry.followed_folder().is_some_and(|child| child.tracking.is_worktree);
        }
        tracking.needs_visit |= !tracking.is_trusted || folder.has_distant_rules;
        folder.tracking = tracking;
        folder.entries.shrink_to_fit();
        Ok(same_rules.filter(|old| is_same(old, &folder)).cloned().unwrap_or_else(|| Arc::new(folder)))
    }

    /// Holds a folder's entries against the limit of its zone.
    fn count(&mut self, entries: usize, tracking: &mut Tracking) -> Result<(), Failed> {
        if tracking.zone.is_weighed() {
            tracking.ignored_weight = FOLDER_WEIGHT + entries;
            return self.spend(tracking.ignored_weight);
        }
        tracking.total = if tracking.zone.is_ignored { 0 } else { entries };
        self.spent.listed += tracking.total;
        if self.spent.listed > self.limits.max_entries { Err(Failed::Scan(self.too_large())) } else { Ok(()) }
    }

    fn spend(&mut self, weight: usize) -> Result<(), Failed> {
        self.spent.allowance = self.spent.allowance.checked_sub(weight).ok_or(Failed::Overweight)?;
        Ok(())
    }

    /// Decides whether an entry is the project's, and returns the zone inside it.
    fn place(&mut self, path: &Path, entry: &mut Entry, zone: Zone, rules: &Rules, tracking: &mut Tracking) -> Zone {
        if !zone.is_ignored && entry.verdict != Some(Verdict::Ignored) {
            entry.is_in_project = true;
            return zone;
        }
        let top = rules.git_top.as_deref().filter(|_| zone.asks_git);
        let tracks = top.map_or(Ok(Tracks::Nothing), |top| self.tracked.find(self.root, top, path, self.stop));
        let tracks = tracks.unwrap_or_else(|index| {
            if !tracking.unreadable.contains(&index) {
                tracking.unreadable.push(index);
            }
            Tracks::Nothing
        });
        entry.is_in_project = tracks == Tracks::Itself || (tracks == Tracks::SomethingBelow && entry.is_folder());
        // A submodule has ignore files of its own.
        Zone { is_ignored: tracks != Tracks::Itself, asks_git: entry.is_in_project, ..zone }
    }

    fn child(&mut self, Child { path, old, has_same_rules }: Child, visit: Visit) -> Result<Arc<Folder>, Failed> {
        match old.filter(|old| has_same_rules && self.is_quiet(path, old, visit)) {
            Some(old) if visit.zone.is_weighed() => self.spend(old.tracking.ignored_weight).map(|()| old.clone()),
            Some(old) => Ok(old.clone()),
            None => self.folder(path, old, visit),
        }
    }

    /// Follows an ignored folder if it is within the limits, and otherwise only the files in it that git tracks.
    fn outermost_ignored(
        &mut self,
        child: Child,
        visit: Visit,
        before: Option<&Tracking>,
        tracking: &mut Tracking,
    ) -> Result<Option<Arc<Folder>>, Failed> {
        let refusal = before.and_then(|before| before.unfollowed.iter().find(|(path, _)| path == child.path));
        let stamp = || child.path.metadata().map(|metadata| Stamp::of(&metadata)).map_err(Failed::Folder);
        let old_weight = child.old.map_or(0, |old| old.tracking.ignored_weight);
        self.spent.ignored = self.spent.ignored.saturating_sub(old_weight);
        // One that was too large is weighed again only when its own entries have changed, as after a clean.
        if refusal.is_none_or(|(_, known)| stamp().ok() != Some(*known)) {
            // A submodule can put one such folder inside another.
            let outer_allowance = self.spent.allowance;
            let outcome = self.within_allowance(child, visit);
            self.spent.allowance = outer_allowance;
            match outcome {
                Err(Failed::Overweight) if old_weight == 0 => {}
                Err(Failed::Overweight) => self.watcher.give_back(self.inbox, |path| path.starts_with(child.path)),
                outcome => {
                    return outcome.inspect(|folder| self.spent.ignored += folder.tracking.ignored_weight).map(Some);
                }
            }
        }
        tracking.unfollowed.push((child.path.to_owned(), stamp()?));
        tracking.needs_visit = true;
        let doubt = if old_weight > 0 { Doubt::Watches } else { visit.doubt };
        let tracked_only = Visit { zone: Zone { follows_ignored: false, ..visit.zone }, doubt, ..visit };
        visit.zone.asks_git.then(|| self.child(child, tracked_only)).transpose()
    }

    fn within_allowance(&mut self, child: Child, visit: Visit) -> Result<Arc<Folder>, Failed> {
        let allowance = self.limits.max_ignored_each.min(self.limits.max_ignored.saturating_sub(self.spent.ignored));
        if child.old.is_none_or(|old| old.tracking.ignored_weight == 0) {
            self.spent.allowance = allowance;
            self.folder(child.path, None, Visit { only_weighs: true, ..visit })?;
        }
        self.spent.allowance = allowance;
        self.child(child, visit)
    }

    fn file(
        &mut self,
        path: &Path,
        old: Option<&File>,
        is_in_project: bool,
        tracking: &mut Tracking,
    ) -> io::Result<Node> {
        let now = SystemTime::now();
        let metadata = path.symlink_metadata()?;
        let is_touched = self.touched.contains(path);
        if is_in_project && is_hard_linked(&metadata) {
            tracking.is_trusted = false;
            self.met_hard_link |= is_touched || old.is_none();
        }
        let (stamp, size) = (Stamp::of(&metadata), metadata.len());
        let needs_digest = is_recent(&metadata, now) && (is_in_project || size <= MAX_HASHED_IGNORED_BYTES);
        let same = old.filter(|old| old.stamp == stamp && !is_touched);
        let unchanged =
            same.filter(|old| old.digest.is_none_or(|known| known != UNKNOWN && known == digest(path, size)));
        if let Some(old) = unchanged {
            return Ok(Node::File(File { digest: old.digest.filter(|_| needs_digest), ..*old }));
        }
        *self.last_revision += 1;
        let digest = needs_digest.then(|| digest(path, size));
        Ok(Node::File(File { revision: *self.last_revision, size, stamp, digest }))
    }

    /// Whether a folder, and all below it, can be kept without a look.
    fn is_quiet(&self, path: &Path, old: &Folder, visit: Visit) -> bool {
        visit.doubt == Doubt::None
            && old.tracking.zone == visit.zone
            && !old.tracking.needs_visit
            && !(self.tracked_has_changed && visit.zone.asks_git)
            && self.touched_below(path).next().is_none()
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
            self.limits.max_entries
        )
    }
}

impl Tracking {
    fn adopt(&mut self, child: &Folder) {
        self.total += child.tracking.total;
        self.needs_visit |= child.tracking.needs_visit;
        self.unreadable.extend_from_slice(&child.tracking.unreadable);
        self.ignored_weight += child.tracking.ignored_weight;
        self.unfollowed.extend_from_slice(&child.tracking.unfollowed);
    }
}

fn is_same(old: &Folder, new: &Folder) -> bool {
    let is_same_entry = |(old, new): (&Entry, &Entry)| {
        (&old.name, old.is_in_project) == (&new.name, new.is_in_project)
            && match (&old.node, &new.node) {
                (Node::File(old), Node::File(new)) => old == new,
                (Node::Folder(old), Node::Folder(new)) => {
                    old.as_ref().map(Arc::as_ptr) == new.as_ref().map(Arc::as_ptr)
                }
                _ => false,
            }
    };
    (&old.tracking, old.present, old.entries.len()) == (&new.tracking, new.present, new.entries.len())
        && old.links == new.links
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

#[derive(Debug, Clone, Copy)]
pub(super) struct Limits {
    /// A smaller tree has its stamps compared even when it is watched. That takes a few milliseconds, and sees
    /// what no event tells of: a write through a memory map, or through a new hard link from outside.
    pub always_scan_below: usize,
    pub max_entries: usize,
    /// The most that is followed of one ignored folder, and of all together, in entries. A folder counts as ten.
    pub max_ignored_each: usize,
    pub max_ignored: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { always_scan_below: 1000, max_entries: MAX_ENTRIES, max_ignored_each: 10_000, max_ignored: 30_000 }
    }
}

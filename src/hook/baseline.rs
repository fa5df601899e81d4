//! A project as it was when a conversation began: its commits, and the files that differed from them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::history::History;
use super::store::Store;
use crate::check::{Changes, Since};
use crate::checker::Content;
use crate::config::is_secret;
use crate::note::Note;
use crate::os::files::{changed_at, is_recent};
use crate::project::Workspace;
use crate::query::Asker;
use crate::syntax::Grammar;
use crate::text::read_bytes;

/// The most that one conversation keeps of files that git could not give back.
const MAX_KEPT_BYTES: usize = 64 << 20;
const MAX_FILE_BYTES: u64 = 2 << 20;

#[derive(Serialize, Deserialize)]
pub struct Baseline {
    pub time: SystemTime,
    pub beginning: Beginning,
    pub histories: Vec<History>,
    kept: BTreeMap<PathBuf, Kept>,
    #[serde(skip)]
    texts: Vec<u8>,
}

/// How a conversation comes to a checkout.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    AtItsStart,
    /// From another worktree, where it began at this time.
    From(SystemTime),
    /// Its beginning was missed.
    Late,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Beginning {
    Seen,
    /// It was missed, so the baseline is the last commit.
    AtCommit,
    /// It was missed, and there is no commit, so the edits up to then are part of the baseline.
    Missed,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    content: KeptContent,
    /// A file that was last written at this time is still the same.
    written: Option<SystemTime>,
}

#[derive(Serialize, Deserialize)]
enum KeptContent {
    Absent,
    Link(PathBuf),
    /// Its place among the texts.
    Bytes(Range<usize>),
    /// It was too large, held credentials, or was being written.
    Lost,
}

impl Baseline {
    pub async fn take(listing: &Arc<Workspace>, asker: &Asker, arrival: Arrival) -> Result<Self, Note> {
        let (time, is_late) = match arrival {
            Arrival::From(began) => (began, true),
            _ => (SystemTime::now(), arrival == Arrival::Late),
        };
        let changes = Changes::read(listing, asker, &Since { takes_all_uncommitted: true, ..Since::default() }).await?;
        let mut paths = Vec::from_iter(changes.paths());
        let beginning = match (is_late, changes.since == "nothing") {
            (false, _) => Beginning::Seen,
            (true, false) => Beginning::AtCommit,
            (true, true) => Beginning::Missed,
        };
        let project = asker.checkout().to_owned();
        paths.retain(|path| beginning != Beginning::AtCommit || !path.starts_with(&project));
        let mut histories = Vec::new();
        for head in changes.heads {
            histories.push(match arrival {
                Arrival::From(began) => History::since(head, began, asker.caller.is_trusted).await,
                _ => History::begin(head, asker.caller.is_trusted).await,
            });
        }
        let keeping = listing.search(move |_, stop| {
            let mut baseline = Self { time, beginning, histories, kept: BTreeMap::new(), texts: Vec::new() };
            paths.sort_by_cached_key(|path| (!path.starts_with(&project), Grammar::of(path).is_none()));
            paths.into_iter().take_while(|_| !stop.load(Ordering::Relaxed)).for_each(|path| baseline.keep(path));
            baseline
        });
        let mut baseline = keeping.await?;
        for path in listing.again().await?.changes_since(listing) {
            baseline.kept.entry(path).and_modify(|kept| *kept = Kept { content: KeptContent::Lost, written: None });
        }
        Ok(baseline)
    }

    fn keep(&mut self, path: PathBuf) {
        let (now, written) = (SystemTime::now(), changed_at(&path));
        let kept = match path.symlink_metadata() {
            Err(_) => Kept { content: KeptContent::Absent, written: None },
            Ok(metadata) if metadata.is_symlink() => {
                Kept { content: std::fs::read_link(&path).map_or(KeptContent::Lost, KeptContent::Link), written: None }
            }
            Ok(metadata) => {
                let fits = metadata.len() <= MAX_FILE_BYTES && self.texts.len() < MAX_KEPT_BYTES && !is_secret(&path);
                match fits.then(|| read_bytes(&path).ok()).flatten() {
                    Some(bytes) => {
                        let content = KeptContent::Bytes(self.texts.len()..self.texts.len() + bytes.len());
                        self.texts.extend(bytes);
                        Kept { content, written: written.filter(|_| !is_recent(&metadata, now)) }
                    }
                    None => Kept { content: KeptContent::Lost, written },
                }
            }
        };
        self.kept.insert(path, kept);
    }

    pub fn has_uncommitted_files(&self) -> bool {
        !self.kept.is_empty()
    }

    /// How the files differ from it.
    pub async fn changes(self: &Arc<Self>, listing: &Arc<Workspace>, asker: &Asker) -> Result<Changes, Note> {
        let pinned = self.histories.iter().map(|history| history.head.clone()).collect();
        let mut changes =
            Changes::read(listing, asker, &Since { pinned, takes_all_uncommitted: true, ..Since::default() }).await?;
        changes.label = format!("{} at {:?}", changes.label, self.time);
        let baseline = self.clone();
        let overlaying = listing.search(move |listing, _| {
            baseline.kept.iter().for_each(|(path, kept)| baseline.overlay(&mut changes, path, kept, listing));
            changes
        });
        Ok(overlaying.await?)
    }

    fn overlay(&self, changes: &mut Changes, path: &Path, kept: &Kept, listing: &Workspace) {
        changes.old.remove(path);
        changes.unknown.remove(path);
        if kept.written.is_some() && kept.written == changed_at(path) {
            return;
        }
        let content = match &kept.content {
            KeptContent::Absent => Some(Content::Absent),
            KeptContent::Link(target) => Some(Content::Link(target.clone())),
            KeptContent::Bytes(place) => self.texts.get(place.clone()).map(|bytes| Content::Bytes(bytes.into())),
            KeptContent::Lost => None,
        };
        match content {
            Some(content) => changes.set(path.to_owned(), content, listing),
            None => _ = changes.unknown.insert(path.to_owned()),
        }
    }

    pub fn save(&self, store: &Store) {
        store.write_bytes("texts", &self.texts);
        store.write("baseline", self);
    }

    pub fn load(store: &Store) -> Option<Self> {
        Some(Self { texts: store.read_bytes("texts")?, ..store.read("baseline")? })
    }
}

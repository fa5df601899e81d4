//! What is remembered about one server between questions.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::Outline;
use super::inputs::Inputs;
use super::references::Listed;
use crate::lang::SymbolIdentity;
use crate::mux::Key;
use crate::os::files::Stamp;
use crate::search::{Snapshot, Tree};

/// Past these, what is remembered is dropped and asked for again.
const MAX_OUTLINES: usize = 4096;
const MAX_LISTINGS: usize = 64;
const MAX_IDENTITIES: usize = 500_000;

#[derive(Default)]
pub struct Memory {
    /// The state of each root that the server has been told of.
    pub told: HashMap<PathBuf, (Arc<Tree>, Arc<Snapshot>)>,
    /// Rises with each change on disk that the server may care about.
    pub generation: u64,
    /// The files that queries hold open, with how many use each now; the longest unused comes first.
    pub pins: Vec<(Key, usize)>,
    /// Of each open file when it was last read; `None` where a further write might have kept it.
    pub stamps: HashMap<Key, Option<Stamp>>,
    pub inputs: Inputs,
    /// The fingerprint of the build files whose packages Sextant last fetched for it, and the errors of that.
    pub restored: (String, Vec<String>),
    /// The variables that its next processes get, besides those of its launch.
    pub environment: BTreeMap<String, String>,
    pub process: Process,
}

/// What holds only until the server restarts.
#[derive(Default)]
pub struct Process {
    pub started: Option<SystemTime>,
    /// The generation at which each file last changed.
    pub changed: HashMap<PathBuf, u64>,
    /// The last generation at which any file changed, and at which one came or went or set the project's settings.
    pub last_change: u64,
    pub last_reshaping: u64,
    /// Its lists of files are out of date.
    pub needs_reload: bool,
    /// It has settings or packages that are no longer the project's.
    pub needs_restart: bool,
    /// What its quirks do once for each process has been done.
    pub is_prepared: bool,
    pub seen: HashMap<PathBuf, Seen>,
    pub identities: HashMap<PathBuf, Learnt>,
    identity_count: usize,
    /// Under the position that was asked about.
    pub listings: HashMap<(PathBuf, usize), Arc<Listed>>,
    /// With the hash of the text that each describes.
    outlines: HashMap<PathBuf, (u64, Arc<Outline>)>,
    /// The generation at which a file's pushed diagnostics were last asked for.
    pub diagnosed: HashMap<PathBuf, u64>,
    /// The files that it was seen to check, with the hash of their comments then.
    pub checks: HashMap<PathBuf, u64>,
    /// Whether its stored index was made after the last change to a file and to what that includes.
    pub is_indexed: HashMap<PathBuf, bool>,
    /// Its readiness signal, or progress under these tokens, was waited for in vain.
    pub sends_no_signal: bool,
    pub unused_tokens: HashSet<String>,
    /// How many requests of each method have failed in a row with an internal error.
    pub internal_errors: HashMap<String, u32>,
}

/// The last time that the server was known to have read a file.
#[derive(Default)]
pub struct Seen {
    pub generation: u64,
    /// The hashes of the text and of its preprocessor lines.
    pub text: u64,
    pub directives: u64,
    pub version: Option<i64>,
}

/// What the names in one text were found to refer to.
#[derive(Default)]
pub struct Learnt {
    pub text: u64,
    /// It holds until a file that this one depends on changes after this generation.
    pub generation: u64,
    pub identities: HashMap<usize, SymbolIdentity>,
}

impl Memory {
    pub fn forget_process(&mut self, now: SystemTime) {
        self.process = Process { started: Some(now), ..Process::default() };
    }
}

impl Process {
    pub fn seen_at(&self, path: &Path) -> u64 {
        self.seen.get(path).map_or(0, |seen| seen.generation)
    }

    /// Whether the file has changed on disk since the server last read it.
    pub fn has_changed(&self, path: &Path) -> bool {
        self.changed.get(path).is_some_and(|changed| *changed > self.seen_at(path))
    }

    pub fn outline(&self, path: &Path, text: u64) -> Option<Arc<Outline>> {
        self.outlines.get(path).filter(|(hash, _)| *hash == text).map(|(_, outline)| outline.clone())
    }

    pub fn keep_outline(&mut self, path: &Path, text: u64, outline: Arc<Outline>) {
        if self.outlines.len() >= MAX_OUTLINES {
            self.outlines.clear();
        }
        self.outlines.insert(path.to_owned(), (text, outline));
    }

    pub fn forget_outline(&mut self, path: &Path) {
        self.outlines.remove(path);
    }

    pub fn keep_listing(&mut self, anchor: (PathBuf, usize), listed: Listed) {
        if self.listings.len() >= MAX_LISTINGS {
            self.listings.clear();
        }
        self.listings.insert(anchor, Arc::new(listed));
    }

    /// Where to put `more` identities of a text, as they are at a generation.
    pub fn learnt(&mut self, path: &Path, text: u64, generation: u64, more: usize) -> &mut Learnt {
        self.identity_count += more;
        if self.identity_count > MAX_IDENTITIES {
            (self.identities, self.identity_count) = (HashMap::new(), more);
        }
        let learnt = self.identities.entry(path.to_owned()).or_default();
        if (learnt.text, learnt.generation) != (text, generation) {
            *learnt = Learnt { text, generation, identities: HashMap::new() };
        }
        learnt
    }
}

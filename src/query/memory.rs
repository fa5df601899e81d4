//! What queries remember about one server between questions.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::meaning::Meaning;
use super::outline::Outline;
use crate::mux::Key;
use crate::os::files::Stamp;
use crate::search::{Snapshot, Tree};

/// Past this many, the outlines are dropped and asked for again.
const MAX_OUTLINES: usize = 4096;

#[derive(Default)]
pub struct Memory {
    /// The state of each root that the server has been told of.
    pub levels: HashMap<PathBuf, (Arc<Tree>, Arc<Snapshot>)>,
    /// Rises with each change on disk.
    pub generation: u64,
    /// The files that queries hold open, with how many use each now; the longest unused comes first.
    pub pins: Vec<(Key, usize)>,
    /// Of each open file when it was last read; `None` where a further write might have kept it.
    pub stamps: HashMap<Key, Option<Stamp>>,
    pub process: Process,
}

/// What holds only until the server restarts.
#[derive(Default)]
pub struct Process {
    pub started: Option<SystemTime>,
    /// The generation at which each file last changed.
    pub changed: HashMap<PathBuf, u64>,
    /// The last generation at which a file changed that others may include, or the compiler's flags did.
    pub headers_changed: u64,
    pub flags_changed: u64,
    /// Files came or went, so the server's lists of them are out of date.
    pub needs_reload: bool,
    pub seen: HashMap<PathBuf, Seen>,
    /// The names of the files that each file includes.
    pub includes: HashMap<PathBuf, Arc<[String]>>,
    /// With the hash of the text that each describes.
    outlines: HashMap<PathBuf, (u64, Arc<Outline>)>,
    /// The generation at which a file's pushed diagnostics were last asked for.
    pub diagnosed: HashMap<PathBuf, u64>,
    /// Its readiness signal, or progress under these tokens, was waited for in vain.
    pub sends_no_signal: bool,
    pub unused_tokens: HashSet<String>,
    /// The files that were opened without a usable compilation database.
    pub lacked_database: HashSet<PathBuf>,
}

/// The last time that the server was known to have read a file.
#[derive(Default)]
pub struct Seen {
    pub generation: u64,
    /// The hashes of the text and of its preprocessor lines.
    pub text: u64,
    pub directives: u64,
    pub version: Option<i64>,
    /// What the name at each offset was found to mean.
    pub meanings: HashMap<usize, Meaning>,
    /// The offsets that the server's index lists as a reference to something.
    pub indexed: HashSet<usize>,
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
}

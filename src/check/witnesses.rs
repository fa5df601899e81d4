//! What an outcome rests on, besides the project's files.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use crate::backend::Server;
use crate::checker::{Files, Verdict};

/// What a check rests on, besides the project's own files and its commits.
#[derive(Clone)]
pub struct Witnesses {
    /// Installed and generated files, each with its hash.
    files: BTreeMap<PathBuf, u64>,
    /// Each with the count of its starts.
    servers: Vec<(Weak<Server>, u32)>,
    /// False if it may come out otherwise with nothing changed.
    pub is_lasting: bool,
}

impl Default for Witnesses {
    fn default() -> Self {
        Self { files: BTreeMap::new(), servers: Vec::new(), is_lasting: true }
    }
}

impl Witnesses {
    pub fn add(&mut self, verdict: &Verdict, files: &Files) {
        self.is_lasting &= !verdict.is_passing;
        for path in verdict.reads.iter().filter(|path| !files.has(path)) {
            if !self.files.contains_key(path) {
                self.files.insert(path.clone(), files.hash(path));
            }
        }
    }

    pub fn add_server(&mut self, server: &Arc<Server>) {
        // One that a check starts and ends by itself follows no inputs in between.
        self.is_lasting &= server.pid.load(std::sync::atomic::Ordering::Relaxed) != 0;
        self.servers.push((Arc::downgrade(server), server.mux().starts()));
    }

    pub(super) fn hold(&self, files: &Files) -> bool {
        let is_as_it_was = |(server, starts): &(Weak<Server>, u32)| {
            server.upgrade().is_some_and(|it| it.has_same_inputs() && it.mux().starts() == *starts)
        };
        self.files.iter().all(|(path, hash)| files.hash(path) == *hash) && self.servers.iter().all(is_as_it_was)
    }
}

//! A conversation's files in the state folder, so that it outlives the daemon.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::config::fingerprint;
use crate::os::files::{ensure_private_folder, replace};
use crate::query::Asker;

const VERSION: u32 = 1;
const MAX_CONVERSATIONS: usize = 200;
const MAX_BYTES: u64 = 512 << 20;
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// The files' path, less their extensions. Without a state folder, nothing is kept.
#[derive(Clone)]
pub struct Store(Option<PathBuf>);

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    content: T,
}

impl Store {
    pub fn of(asker: &Asker, conversation: &str) -> Self {
        let name = fingerprint(&format!("{conversation}\0{}", asker.checkout().display()));
        Self(asker.caller.state.as_ref().map(|state| state.join("conversations").join(name)))
    }

    pub fn read_bytes(&self, part: &str) -> Option<Vec<u8>> {
        std::fs::read(self.0.as_ref()?.with_extension(part)).ok()
    }

    pub fn read<T: DeserializeOwned>(&self, part: &str) -> Option<T> {
        let stored: Versioned<T> = serde_json::from_slice(&self.read_bytes(part)?).ok()?;
        (stored.version == VERSION).then_some(stored.content)
    }

    /// A conversation that cannot be kept still works for as long as the daemon runs.
    pub fn write_bytes(&self, part: &str, bytes: &[u8]) {
        let write = |stem: &PathBuf| -> io::Result<()> {
            let draft = stem.with_extension(format!("{part}-draft"));
            ensure_private_folder(&stem.with_file_name(""))?;
            std::fs::write(&draft, bytes)?;
            replace(&draft, &stem.with_extension(part))
        };
        if let Some(Err(error)) = self.0.as_ref().map(write) {
            tracing::warn!("a conversation could not be kept: {error}");
        }
    }

    pub fn write<T: Serialize>(&self, part: &str, content: &T) {
        if let Ok(bytes) = serde_json::to_vec(&Versioned { version: VERSION, content }) {
            self.write_bytes(part, &bytes);
        }
    }

    /// Deletes the conversations that were used longest ago, past the limits.
    pub fn prune(&self) {
        let Some(folder) = self.0.as_deref().and_then(Path::parent) else { return };
        let mut conversations = BTreeMap::<PathBuf, (Option<SystemTime>, u64, Vec<PathBuf>)>::new();
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            let (used, bytes, files) = conversations.entry(entry.path().with_extension("")).or_default();
            (*used, *bytes) = ((*used).max(metadata.modified().ok()), *bytes + metadata.len());
            files.push(entry.path());
        }
        let (mut newest_first, mut total) = (Vec::from_iter(conversations.into_values()), 0);
        newest_first.sort_by_key(|(used, ..)| std::cmp::Reverse(*used));
        for (index, (used, bytes, files)) in newest_first.into_iter().enumerate() {
            total += bytes;
            let is_old = used.and_then(|used| used.elapsed().ok()).is_some_and(|age| age > MAX_AGE);
            if is_old || index >= MAX_CONVERSATIONS || total > MAX_BYTES {
                files.iter().for_each(|file| _ = std::fs::remove_file(file));
            }
        }
    }
}

//! Keeping a file open on its server.

use std::sync::Arc;

use super::Server;
use crate::config::{Changes, Preset};
use crate::lang::Source;
use crate::mux::{Command, Key};

/// Keeps a file open on the server. After that it stays open until others need its place.
pub struct Pin(pub(super) Arc<Server>, pub(super) Key);

impl Pin {
    pub fn new(server: &Arc<Server>, source: &Source) -> Self {
        let key = source.key.clone();
        {
            let pins = &mut server.memory().pins;
            let users = pins.iter().position(|(pinned, _)| *pinned == key).map_or(0, |at| pins.remove(at).1);
            pins.push((key.clone(), users + 1));
        }
        // Read afresh: the question's own text may be a client's, or older than another question's.
        let on_disk = Source::read(&source.path);
        server.command(Command::Pin { uri: key.to_string(), text: on_disk.exists.then(|| on_disk.text.clone()) });
        Self(server.clone(), key)
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        let Self(server, key) = self;
        let kept = kept_open(&server.launch.preset);
        let evicted: Vec<_> = {
            let pins = &mut server.memory().pins;
            if let Some(at) = pins.iter().position(|(pinned, _)| pinned == key) {
                let (key, users) = pins.remove(at);
                pins.push((key, users - 1));
            }
            let surplus = pins.iter().filter(|(_, users)| *users == 0).count().saturating_sub(kept);
            pins.extract_if(.., |(_, users)| *users == 0).take(surplus).collect()
        };
        evicted.into_iter().for_each(|(key, _)| server.command(Command::Unpin(key)));
    }
}

/// How many files stay open between questions.
fn kept_open(preset: &Preset) -> usize {
    match () {
        () if preset.rechecks_open_files => 1,
        // It parses each file alone, with its includes.
        () if preset.changes == Changes::Index => 8,
        () => 24,
    }
}

//! What waits to be written to one peer.

use std::collections::{BTreeMap, HashMap};

use super::Key;
use crate::wire::Frame;

/// How much may wait behind the next message.
const MAX_WAITING_BYTES: usize = 64 << 20;

/// A queue with a cap, in which newer diagnostics replace those that have not left yet.
#[derive(Default)]
pub struct Outbox {
    frames: BTreeMap<u64, (Option<Key>, Frame)>,
    replaceable: HashMap<Key, u64>,
    pushed: u64,
    bytes: usize,
}

impl Outbox {
    /// Queues a frame. `false` means that the peer has fallen too far behind and must be dropped.
    #[must_use]
    pub fn push(&mut self, frame: Frame, replaces: Option<Key>) -> bool {
        self.pushed += 1;
        let older = replaces.clone().and_then(|key| self.replaceable.insert(key, self.pushed));
        if let Some((_, older)) = older.and_then(|place| self.frames.remove(&place)) {
            self.bytes -= older.size();
        }
        self.bytes += frame.size();
        self.frames.insert(self.pushed, (replaces, frame));
        self.bytes - self.frames.first_key_value().map_or(0, |(_, (_, next))| next.size()) <= MAX_WAITING_BYTES
    }

    pub fn pop(&mut self) -> Option<Frame> {
        let (_, (key, frame)) = self.frames.pop_first()?;
        key.and_then(|key| self.replaceable.remove(&key));
        self.bytes -= frame.size();
        Some(frame)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn newer_diagnostics_replace_queued_ones() {
        let mut outbox = Outbox::default();
        for (value, key) in [(1, Some("a")), (2, None), (3, Some("b")), (4, Some("a"))] {
            assert!(outbox.push(json!(value).into(), key.map(Key::from)));
        }
        assert_eq!(std::iter::from_fn(|| outbox.pop()).map(|frame| frame.body()).collect::<Vec<_>>(), ["2", "3", "4"]);
    }

    #[test]
    fn the_cap_counts_what_waits_behind_the_next_message() {
        let mut outbox = Outbox::default();
        let megabyte = Frame::from(json!("x".repeat((1 << 20) - 2)));
        assert_eq!((0..100).take_while(|_| outbox.push(megabyte.clone(), None)).count(), 65);
    }
}

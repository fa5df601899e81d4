//! Code that is shown to a server, and never written, to learn what a name in a string would mean there.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use crate::lang::{FilePosition, Source};
use crate::mux::Text;

#[derive(Clone)]
pub struct Probe {
    source: Arc<Source>,
    at: usize,
    /// The code up to the name, and from it on.
    head: String,
    tail: String,
}

impl Probe {
    /// On lines of their own, after all of a file.
    pub fn at_end(source: &Arc<Source>, head: &str, tail: &str) -> Self {
        Self { source: source.clone(), at: source.text.len(), head: format!("\n{head}"), tail: format!("{tail}\n") }
    }

    /// It must not hold a line break, since every line of the file has to keep its number.
    pub fn before(place: &FilePosition, head: &str, tail: &str) -> Self {
        Self { source: place.source.clone(), at: place.offset, head: head.to_owned(), tail: tail.to_owned() }
    }

    pub fn path(&self) -> &Path {
        &self.source.path
    }

    /// The texts with all the probes in them, and the place of each probe's name.
    pub fn insert_all(probes: &[Self]) -> (Vec<Arc<Source>>, Vec<FilePosition>) {
        let mut ordered: Vec<(usize, &Self)> = probes.iter().enumerate().collect();
        ordered.sort_by_key(|(_, probe)| (probe.path(), probe.at));
        let (mut drafts, mut places) = (Vec::new(), BTreeMap::new());
        for in_file in ordered.chunk_by(|(_, one), (_, other)| one.path() == other.path()) {
            let source = &in_file[0].1.source;
            let (mut text, mut kept, mut offsets) = (String::new(), 0, Vec::new());
            for (index, probe) in in_file {
                text.extend([&source.text[kept..probe.at], &probe.head]);
                offsets.push((*index, text.len()));
                text.push_str(&probe.tail);
                kept = probe.at;
            }
            let draft = Source::new(source.path.clone(), Some(Text::new(&(text + &source.text[kept..]))));
            places.extend(offsets.into_iter().map(|(index, offset)| (index, draft.at(offset))));
            drafts.push(draft);
        }
        (drafts, places.into_values().collect())
    }
}

/// With `|` before the name.
impl std::fmt::Debug for Probe {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}|{}", self.head.trim_start(), self.tail.trim_end())
    }
}

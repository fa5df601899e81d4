//! A check of files that are not written yet, against those on disk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::sides::Selection;
use crate::checker::Content;
use crate::text::read_bytes;

/// A state of the files that a write would make.
pub struct Planned {
    pub after: BTreeMap<PathBuf, Content>,
    /// What it is compared with, where that is not the disk.
    pub before: BTreeMap<PathBuf, Content>,
    /// Those that must be judged. A checker of the whole project judges all the others too.
    pub files: BTreeSet<PathBuf>,
    pub moves: Vec<(PathBuf, PathBuf)>,
}

impl Planned {
    pub(super) fn into_changes(mut self) -> (super::Changes, Selection) {
        let on_disk = |path: &Path| read_bytes(path).map_or(Content::Absent, |bytes| Content::Bytes(bytes.into()));
        let old =
            self.after.keys().map(|path| (path.clone(), self.before.remove(path).unwrap_or_else(|| on_disk(path))));
        let (since, old) = ("now".to_owned(), old.collect());
        let selection = Selection { paths: self.files.into_iter().collect(), is_trial: true, ..Selection::default() };
        (super::Changes { since, old, planned: self.after, moves: self.moves, ..Default::default() }, selection)
    }
}

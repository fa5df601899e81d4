//! A snapshot's file names and revisions, laid end to end, to learn quickly which folders a search can pass by.
//!
//! Most searches want a few folders of thousands. Visiting the others costs more than reading the files that count.

use std::collections::HashSet;
use std::ops::Range;

use super::folder::{Folder, Node};

#[derive(Default)]
pub struct Catalog {
    /// Each name ends with a NUL.
    names: Vec<u8>,
    revisions: Vec<u64>,
    /// Each folder comes after its parent.
    rows: Vec<Row>,
}

struct Row {
    address: usize,
    parent: usize,
    names: Range<usize>,
    revisions: Range<usize>,
    /// It holds a folder that the snapshot does not follow.
    has_unknown: bool,
}

/// Some folders of one snapshot.
pub struct Folders(HashSet<usize>);

impl Catalog {
    pub fn of(root: &Folder) -> Self {
        let mut catalog = Self::default();
        let mut waiting = vec![(root, 0)];
        while let Some((folder, parent)) = waiting.pop() {
            let (names, revisions, mut has_unknown) = (catalog.names.len(), catalog.revisions.len(), false);
            for entry in &folder.entries {
                match &entry.node {
                    Node::File(file) => {
                        catalog.names.extend(entry.name.as_encoded_bytes());
                        catalog.names.push(0);
                        catalog.revisions.push(file.revision);
                    }
                    Node::Folder(Some(child)) => waiting.push((child, catalog.rows.len())),
                    Node::Folder(None) => has_unknown = true,
                }
            }
            let (names, revisions) = (names..catalog.names.len(), revisions..catalog.revisions.len());
            catalog.rows.push(Row { address: address(folder), parent, names, revisions, has_unknown });
        }
        catalog
    }

    /// The folders on the way to a file that may have both a fitting name and a fitting revision.
    /// `names_fit` is given all the names of one folder at once.
    pub fn leading_to(&self, names_fit: impl Fn(&[u8]) -> bool, revision_fits: impl Fn(u64) -> bool) -> Folders {
        let mut leads = vec![false; self.rows.len()];
        for (at, row) in self.rows.iter().enumerate().rev() {
            leads[at] = leads[at]
                || row.has_unknown
                || (self.revisions[row.revisions.clone()].iter().any(|revision| revision_fits(*revision))
                    && names_fit(&self.names[row.names.clone()]));
            leads[row.parent] |= leads[at];
        }
        Folders(self.rows.iter().zip(leads).filter(|(_, leads)| *leads).map(|(row, _)| row.address).collect())
    }
}

impl Folders {
    pub fn contains(&self, folder: &Folder) -> bool {
        self.0.contains(&address(folder))
    }
}

/// The snapshot keeps its folders alive, so an address names one.
fn address(folder: &Folder) -> usize {
    std::ptr::from_ref(folder).addr()
}

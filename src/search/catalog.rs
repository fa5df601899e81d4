//! A snapshot's file names and revisions, laid end to end, to learn quickly which folders a search can pass by.
//!
//! Most searches want a few folders of thousands. Visiting the others costs more than reading the files that count.

use std::collections::HashSet;
use std::ops::Range;

use memchr::memmem::Finder;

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
    names_end: usize,
    revisions: Range<usize>,
    /// It holds a folder that is not the project's, which a search reads from the disk.
    has_unknown: bool,
}

/// Some folders of one snapshot.
pub struct Folders(HashSet<usize>);

impl Catalog {
    pub fn of(root: &Folder) -> Self {
        let mut catalog = Self::default();
        let mut waiting = vec![(root, 0)];
        while let Some((folder, parent)) = waiting.pop() {
            let (revisions, mut has_unknown) = (catalog.revisions.len(), false);
            for entry in &folder.entries {
                match &entry.node {
                    Node::File(file) => {
                        catalog.names.extend(entry.name.as_encoded_bytes());
                        catalog.names.push(0);
                        catalog.revisions.push(file.revision);
                    }
                    Node::Folder(Some(child)) if entry.is_in_project => waiting.push((child, catalog.rows.len())),
                    Node::Folder(_) => has_unknown = true,
                }
            }
            let (names_end, revisions) = (catalog.names.len(), revisions..catalog.revisions.len());
            catalog.rows.push(Row { address: address(folder), parent, names_end, revisions, has_unknown });
        }
        catalog
    }

    /// The folders on the way to a file that may have both a fitting name and a fitting revision.
    /// A name fits if it holds one of `name_parts`, or if there are none.
    pub fn leading_to(&self, name_parts: &[Finder], revision_fits: impl Fn(u64) -> bool) -> Folders {
        let mut has_name = vec![name_parts.is_empty(); self.rows.len()];
        for part in name_parts {
            let mut from = 0;
            while let Some(found) = part.find(&self.names[from..]) {
                let at = self.rows.partition_point(|row| row.names_end <= from + found);
                (has_name[at], from) = (true, self.rows[at].names_end);
            }
        }
        let mut leads = vec![false; self.rows.len()];
        for (at, row) in self.rows.iter().enumerate().rev() {
            leads[at] = leads[at]
                || row.has_unknown
                || (has_name[at] && self.revisions[row.revisions.clone()].iter().any(|it| revision_fits(*it)));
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

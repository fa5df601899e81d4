//! Comparing two listings of the same roots.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::note::{Fault, Reply};
use crate::os::clock::Clock;
use crate::project::Workspace;

/// For a second look, which may come long after the question that took the first has ended.
const LOOK_WITHIN: Duration = Duration::from_secs(120);

impl Workspace {
    pub fn root_paths(&self) -> Vec<PathBuf> {
        self.roots.iter().map(|(tree, _)| tree.root().to_owned()).collect()
    }

    /// The same roots as they are now.
    pub async fn again(&self) -> Reply<Arc<Self>> {
        let trees: Vec<_> = self.roots.iter().map(|(tree, _)| tree.clone()).collect();
        let listing = Clock::start(LOOK_WITHIN).blocking("listing the project's files", move |stop| {
            trees.into_iter().map(|tree| Ok((tree.clone(), tree.snapshot(stop)?))).collect::<Result<Vec<_>, String>>()
        });
        let mut now = Self::empty(self.clock);
        (now.roots, now.scope) = (listing.await?.map_err(Fault::Internal)?, self.scope.clone());
        Ok(Arc::new(now))
    }

    /// The project's symbolic links, each with its target as it is written.
    pub fn links(&self) -> BTreeMap<PathBuf, PathBuf> {
        self.roots.iter().flat_map(|(_, snapshot)| snapshot.links()).cloned().collect()
    }

    /// The ignored files whose changes are followed, such as generated code.
    pub fn ignored_files(&self) -> impl Iterator<Item = PathBuf> {
        self.roots.iter().flat_map(|(_, snapshot)| snapshot.ignored_files())
    }

    /// The project's files and links that came, went or were written since an older listing.
    pub fn changes_since(&self, older: &Self) -> Vec<PathBuf> {
        let mut changes = self.all_changes_since(older);
        changes.retain(|path| self.has(path) || older.has(path));
        if !self.is_listing_of(older) {
            let (before, after) = (older.links(), self.links());
            let differs = |path: &&PathBuf| before.get(*path) != after.get(*path);
            changes.extend(before.keys().chain(after.keys()).filter(differs).cloned());
        }
        changes
    }

    /// The files that did, ignored ones included.
    pub fn all_changes_since(&self, older: &Self) -> Vec<PathBuf> {
        let older_of = |root: &Path| older.roots.iter().find(|(tree, _)| tree.root() == root);
        let each = self.roots.iter().filter_map(|(tree, now)| Some(now.changes_since(&older_of(tree.root())?.1)));
        each.flatten().map(|(path, _)| path).collect()
    }

    /// Whether it has the other's roots, and nothing at all has changed in them.
    pub fn is_listing_of(&self, other: &Self) -> bool {
        let snapshots =
            |workspace: &'_ Self| workspace.roots.iter().map(|(_, snapshot)| Arc::as_ptr(snapshot)).collect::<Vec<_>>();
        snapshots(self) == snapshots(other)
    }
}

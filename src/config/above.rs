//! Looking for a file at or above a folder, without taking what another user has put into a shared one.

use std::path::{Path, PathBuf};

use crate::os::owner::Owner;

/// Whether `path` exists, and may be used for the folder `start`, at or above which it was looked for.
/// Anything in `start` or its repository may. Above those, it must belong to this user or to the owner of `start`.
pub fn may_take(path: &Path, start: &Path) -> bool {
    path.exists()
        && (path.starts_with(start)
            || is_own(path, start)
            || repository_top(start).is_some_and(|top| path.starts_with(top)))
}

/// The nearest file or folder of this name that may be taken.
pub fn nearest(name: &str, start: &Path) -> Option<PathBuf> {
    start.ancestors().map(|folder| folder.join(name)).find(|path| may_take(path, start))
}

/// The top of the git worktree around a folder.
pub fn repository_top(start: &Path) -> Option<&Path> {
    start.ancestors().find(|folder| {
        let git = folder.join(".git");
        git.exists() && (*folder == start || is_own(&git, start))
    })
}

/// The owner of any folder on the way could replace the file, so each of those counts.
fn is_own(path: &Path, start: &Path) -> bool {
    let owner_of = |path: &Path| path.symlink_metadata().ok().map(|metadata| Owner::of(&metadata));
    let owners = [Some(Owner::of_this_process()), start.ancestors().find_map(owner_of)];
    let mut way = path.ancestors().take_while(|part| !start.starts_with(part));
    way.all(|part| owner_of(part).is_some_and(|owner| owners.contains(&Some(owner))))
}

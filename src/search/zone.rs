//! Which of a folder's entries are the project's, and which others a snapshot follows.
//!
//! The project's files are those that no ignore file matches, and those that git tracks. The other ignored files are
//! followed only so that their changes are known: a server reads generated code, whatever git thinks of it.

use std::ffi::OsStr;
use std::path::Path;

use super::folder::{Entry, Folder, Zone};
use super::git::is_linked_worktree;
use crate::config::folders::{CACHE_MARKS, CACHE_NAMES, ENVIRONMENT_MARKS, ENVIRONMENT_PACKAGES, OUTPUT_FOLDER};

impl Zone {
    /// The root of a tree that queries use.
    pub const PROJECT: Self = Self {
        is_ignored: false,
        asks_git: true,
        follows_ignored: true,
        leaves_out_others: true,
        is_in_environment: false,
    };

    /// Whether its folders count against the limits on what is ignored.
    pub fn is_weighed(self) -> bool {
        self.is_ignored && self.follows_ignored
    }

    /// Whether a folder below the root is the top of another project.
    pub fn is_worktree(self, path: &Path, folder: &Folder) -> bool {
        self.leaves_out_others && folder.present.has_git() && is_linked_worktree(path)
    }

    /// Whether no snapshot follows an entry, whatever git and the ignore files say.
    pub fn leaves_out(self, entry: &Entry) -> bool {
        entry.is_always_left_out() || (self.is_in_environment && *entry.name == *ENVIRONMENT_PACKAGES)
    }

    /// The zone of a folder, once its listing is known.
    pub fn seeing(self, folder: &Folder, is_root: bool) -> Self {
        let holds = |marks: [&str; 2]| marks.iter().any(|mark| folder.get(OsStr::new(mark)).is_some());
        Self {
            follows_ignored: self.follows_ignored && (is_root || !holds(CACHE_MARKS)),
            is_in_environment: self.is_in_environment || (self.leaves_out_others && holds(ENVIRONMENT_MARKS)),
            ..self
        }
    }

    /// The zone of an entry, as far as its name tells.
    pub fn entering(self, entry: &Entry, is_beside_a_manifest: bool) -> Self {
        let is_named = |name: &&str| *entry.name == **name;
        let is_cache = CACHE_NAMES.iter().any(is_named) || (is_beside_a_manifest && is_named(&OUTPUT_FOLDER.0));
        Self { follows_ignored: self.follows_ignored && !(is_cache && entry.is_folder()), ..self }
    }
}

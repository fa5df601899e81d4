//! grep, glob and read across external directories, and a live view of a project's files.
//!
//! A [`Scope`] says where to look, a [`Request`] what for, and the [`Engine`] answers with a [`Found`].
//! Around a call of OpenCode's own grep or glob, [`Scope::plan`] says what to search and words the result.
//!
//! Every search is one ordered, parallel walk. Cold, it lists folders from the disk. Warm, it takes them from a
//! [`Snapshot`] of a watched [`Tree`], and an index names the files that need no reading.

mod access;
mod catalog;
mod database;
mod decode;
mod engine;
mod excludes;
mod filter;
mod folder;
mod found;
mod git;
mod grams;
mod hook;
mod index;
mod matcher;
mod narrow;
mod rules;
mod scan;
mod scope;
mod snapshot;
#[cfg(test)]
mod tests;
mod tree;
mod walk;
mod warm;
mod watch;
mod zone;

pub use database::database_sources;
pub use engine::Engine;
pub use found::{Failure, Found, Kind, Match, Request};
pub use git::{REDIRECTIONS as GIT_REDIRECTIONS, may_be_sparse, not_checked_out, repository_of, worktree_top};
pub use hook::Builtin;
#[cfg(any(test, fuzzing))]
pub(crate) use matcher::assert_never_rules_out_a_match;
pub use scope::Scope;
pub use snapshot::{Change, Snapshot};
pub use tree::Tree;

use std::sync::atomic::{AtomicBool, Ordering};

use crate::os::threads::lock;

/// Lines are cut at this many characters, as in OpenCode's own tools.
const MAX_LINE_CHARACTERS: usize = 2000;

fn check(stop: &AtomicBool) -> Result<(), String> {
    if stop.load(Ordering::Relaxed) { Err("The call was cancelled.".to_owned()) } else { Ok(()) }
}

/// How many UTF-16 units a text takes inside a JSON string, which is how agents measure a tool's result.
pub fn quoted_length(text: &str) -> usize {
    let length = |character: char| match character {
        '"' | '\\' | '\n' | '\r' | '\t' => 2,
        ..' ' => 6,
        _ => character.len_utf16(),
    };
    text.chars().map(length).sum()
}

/// One line as it is shown: decoded, without its line end, and cut.
fn shown_line(bytes: &[u8]) -> String {
    let start = &bytes[..bytes.len().min(4 * (MAX_LINE_CHARACTERS + 1))];
    crate::text::clip(String::from_utf8_lossy(start).trim_end_matches(['\n', '\r']), MAX_LINE_CHARACTERS)
}

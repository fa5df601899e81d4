//! Setting a project up (`init`, `trust`, `install`), and saying what is wrong with its set-up (`doctor`).
//!
//! They look at the `plugin`'s files, the project's `languages`, `opencode.json`, the settings of other `agents`, and
//! git's `pre_commit` hook.

mod agents;
mod checkers;
mod codex;
mod doctor;
mod edit;
mod files;
mod hooks;
mod init;
mod install;
mod json;
mod languages;
mod plugin;
mod pre_commit;
mod report;
mod trial;
mod trust;

pub use doctor::doctor;
pub use init::init;
pub use install::install;
pub use trust::trust;

use std::path::Path;

/// A path as a person in `base` would write it.
fn shown(path: &Path, base: &Path) -> String {
    path.strip_prefix(base).ok().filter(|rest| *rest != Path::new("")).unwrap_or(path).display().to_string()
}

//! Renames and moves that are whole, or write nothing.
//!
//! A host makes the [`Outcome`]: `rename` and `relocate` collect a `Change` to the texts of one state of the files, and
//! `plan` turns that into a [`Plan`] of byte ranges, once nothing forbids it. The plan is data, so it travels to the
//! calling process, where [`apply`] has `write` carry it out with that user's rights.

mod apply;
mod bytes;
mod change;
mod diff;
mod notes;
mod outcome;
mod plan;
mod relocate;
mod rename;
#[cfg(test)]
mod tests;
mod write;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::apply::apply;
pub use self::outcome::Outcome;
pub use self::write::{Notice, recover};
use crate::backend::Progress;
use crate::query::{Asker, Question, Servers};
use crate::search::Scope;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    pub action: Action,
    /// The user's own settings let it write in external directories.
    pub may_write_external: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Action {
    /// The symbol is named as for `findReferences`.
    Rename { symbol: Question, to: String },
    /// Absolute paths, with no link resolved in their last part.
    Move { from: PathBuf, to: PathBuf },
}

impl Action {
    /// As with `mv`, a `to` that ends in a separator is the folder to move into.
    pub fn moving(scope: &Scope, from: &Path, to: &Path) -> Self {
        let place = |path: &Path| match path.parent().zip(path.file_name()) {
            Some((folder, name)) => scope.locate(folder).join(name),
            None => scope.locate(path),
        };
        let is_folder = to.to_string_lossy().ends_with(std::path::is_separator) && !scope.locate(from).is_dir();
        let inside = from.file_name().filter(|_| is_folder).map(|name| to.join(name));
        Self::Move { from: place(from), to: place(inside.as_deref().unwrap_or(to)) }
    }
}

/// Writes nothing, and answers within the asker's time limit.
#[tracing::instrument(level = "debug", skip_all)]
pub async fn plan(host: &dyn Servers, asker: &Asker, request: &Request, progress: Progress<'_>) -> Outcome {
    let limits = plan::Limits { host, asker, may_write_external: request.may_write_external };
    match &request.action {
        Action::Rename { symbol, to } => rename::plan(&limits, symbol, to, progress).await,
        Action::Move { from, to } => relocate::plan(&limits, from, to, progress).await,
    }
}

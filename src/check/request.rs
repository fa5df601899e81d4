//! What a check is asked for.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// Only the files at or below these real paths are checked.
    pub paths: Vec<PathBuf>,
    /// A git revision; `HEAD` without one.
    pub since: Option<String>,
    /// Compare with the commit where `HEAD` left that revision.
    pub merge_base: bool,
    /// Check every file, and list the errors that the baseline had too.
    pub all: bool,
    /// In place of a revision: the files that a write has just changed.
    pub earlier: Option<Vec<Earlier>>,
    /// The files and folders that have moved since the baseline, each from its old path to its present one.
    #[serde(default)]
    pub moves: Vec<(PathBuf, PathBuf)>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Earlier {
    pub path: PathBuf,
    /// `None` for a file that was not there.
    pub text: Option<String>,
}

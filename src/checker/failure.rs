//! Why a checker gave no verdict.

use std::path::PathBuf;

/// Why there is no verdict. It is never a clean result.
#[derive(Debug, Clone, PartialEq)]
pub enum Failure {
    /// This file changed while it was being read, so asking again may do.
    Changed(PathBuf),
    /// It ends the sentence that begins with the checker's name.
    Unable(String),
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::Unable(format!("could not be run: {error}"))
    }
}

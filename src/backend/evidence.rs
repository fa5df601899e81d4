//! Why replies are unsure, and the evidence that they are not.

use std::path::PathBuf;

use crate::config::Problem;
use crate::note::Fault;

#[derive(Debug, Clone, PartialEq)]
pub enum Doubt {
    /// No file was entered, so nothing shows that the server has a project.
    NeverReady(String),
    /// Nothing shows that it has finished loading.
    NoSignOfReadiness {
        server: String,
        has_rule: bool,
    },
    Busy {
        server: String,
        work: String,
    },
    Restarted(String),
    FileChanged(PathBuf),
    ChangesUnread {
        server: String,
        files: usize,
    },
    NotLoaded {
        server: String,
        why: String,
    },
    NoDatabase {
        file: String,
        source: PathBuf,
        mend: String,
    },
    BrokenDatabase(Problem),
    NoProject(Inferred),
    NotSearched(String),
    /// Tracked files of its language that a sparse checkout leaves out.
    NotCheckedOut(Vec<PathBuf>),
    /// The files could not be compared with the disk again.
    Unconfirmed(Fault),
}

/// A file that no project lists, and what to do about that.
#[derive(Debug, Clone, PartialEq)]
pub struct Inferred {
    pub path: PathBuf,
    pub mend: String,
}

/// The server was ready and healthy, had the project's settings, and no file changed while it was asked.
#[derive(Debug, Clone)]
pub struct Attestation(pub(super) ());

impl Doubt {
    /// Whether asking again at once may be free of it.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Restarted(_) | Self::FileChanged(_))
    }
}

#[cfg(test)]
impl Attestation {
    pub fn of_a_fake() -> Self {
        Self(())
    }
}

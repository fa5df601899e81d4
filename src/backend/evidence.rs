//! Why a request has no reply, why replies are unsure, and the evidence that they are not.

use std::path::PathBuf;
use std::time::Duration;

use crate::config::Problem;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("The time limit of {} s ran out while {doing}", limit.as_secs_f64())]
    TimeLimit { limit: Duration, doing: String },
    #[error("{0}")]
    Unavailable(String),
    #[error("{server} does not support {what}")]
    Unsupported { server: String, what: String },
    /// The server is alive, and gave an error or a reply of the wrong shape.
    #[error("{server} could not answer {method}: {}", crate::text::clip(why, 2000))]
    Refused { server: String, method: String, why: String },
    /// Sextant's own.
    #[error("{0}")]
    Internal(String),
}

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

impl Fault {
    pub fn is_time_limit(&self) -> bool {
        matches!(self, Self::TimeLimit { .. })
    }

    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Unsupported { .. } | Self::Refused { .. })
    }
}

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

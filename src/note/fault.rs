//! Why a request has no reply.

use std::time::Duration;

use super::Weight::{Doubt as Partial, Failure};
use super::{note, sentence};
use crate::note::{Code, Note};

pub const ASK_AGAIN: &str =
    "Ask again: the server keeps what it has done. `--timeout` or `query.timeout` sets the limit.";

pub type Reply<T> = Result<T, Fault>;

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

impl Fault {
    pub fn is_time_limit(&self) -> bool {
        matches!(self, Self::TimeLimit { .. })
    }

    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Unsupported { .. } | Self::Refused { .. })
    }
}

impl From<Fault> for Note {
    fn from(fault: Fault) -> Self {
        let message = sentence(&fault.to_string());
        match fault {
            Fault::TimeLimit { .. } => note(
                Partial,
                Code::TimeLimit,
                message,
                "The server is slow, busy or hung, so results may be missing.",
                ASK_AGAIN,
            ),
            Fault::Unavailable(why) => Self::unavailable(&why),
            Fault::Unsupported { server, what } => Self::unsupported(&server, &what),
            Fault::Refused { .. } => note(
                Failure,
                Code::ServerError,
                message,
                "The server returned an error.",
                "Check the file's diagnostics, or use grep.",
            ),
            Fault::Internal(why) => Self::undelivered(&why),
        }
    }
}

impl Note {
    pub fn unavailable(why: &str) -> Self {
        let cause = "The language server is not running.";
        note(Failure, Code::ServerUnavailable, sentence(why), cause, "Run `sextant doctor` to check the set-up.")
    }

    pub fn unsupported(server: &str, what: &str) -> Self {
        let message = format!("{server} does not support {what}.");
        note(
            Failure,
            Code::UnsupportedOperation,
            message,
            "The server lacks this request.",
            "Try findReferences, or grep.",
        )
    }

    pub fn undelivered(why: &str) -> Self {
        let cause = "The question did not get to a server and back.";
        note(Failure, Code::DaemonUnavailable, sentence(why), cause, "Ask again; if it persists, run `sextant doctor`.")
    }
}

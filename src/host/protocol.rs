//! What front ends and the host say to each other. Both are one version of one binary, so none of it is a promise,
//! except that [`Status`] is the JSON of `sextant status`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tokio_util::codec::FramedRead;

use crate::os::process::most_open_files;
use crate::os::socket::Reader;
use crate::query::{Asker, Question};
use crate::search::{Request, Scope};
use crate::wire::{Frame, Framer, Message};
use crate::{check, edit, hook};

const OPEN: &str = "sextant/open";
/// Notifications from the host: a query's progress; `sextant stop`; a connection that it will not serve.
pub const PROGRESS: &str = "sextant/progress";
pub const STOPPED: &str = "sextant/stopped";
pub const REFUSED: &str = "sextant/refused";

/// The first message of a connection.
#[derive(Serialize, Deserialize)]
pub struct Greeting<O = Opening> {
    pub opening: O,
    /// The limit on open files that a daemon would have if this front end started it.
    pub open_files: u64,
}

/// What a connection is for. All but `Attach` get one response, and then the connection ends.
/// Later releases send `Status` and `Stop` to this one, so those must keep their form.
#[derive(Serialize, Deserialize)]
pub enum Opening {
    /// LSP follows. `words` are the arguments of `sextant proxy`, and `directory` is where it runs.
    Attach {
        asker: Asker,
        words: Vec<String>,
        directory: PathBuf,
    },
    Query {
        asker: Asker,
        question: Question,
    },
    Check {
        asker: Asker,
        request: check::Request,
    },
    Impact {
        asker: Asker,
        request: crate::impact::Request,
    },
    Plan {
        asker: Asker,
        request: edit::Request,
    },
    Hook {
        asker: Asker,
        event: hook::Event,
    },
    Search {
        scope: Scope,
        request: Request,
    },
    Status,
    Stop,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Status {
    pub daemon: Option<DaemonStatus>,
    pub servers: Vec<ServerStatus>,
    /// The daemon's log file.
    pub log: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DaemonStatus {
    pub pid: u32,
    pub version: String,
    /// The bytes that all servers may take together.
    #[serde(rename = "memoryBudget")]
    pub memory_budget: Option<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ServerStatus {
    pub pid: Option<u32>,
    pub command: Vec<String>,
    pub root: String,
    /// `starting`, `running`, `restarting` or `failed`.
    pub state: String,
    pub clients: usize,
    pub restarts: u32,
    /// Resident bytes, its children's included.
    pub memory: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Opening {
    pub fn frame(&self) -> Result<Frame, String> {
        let greeting = Greeting { opening: self, open_files: most_open_files() };
        let params = serde_json::to_value(greeting).map_err(|error| format!("the request cannot be sent: {error}"))?;
        Ok(Message::request(&0.into(), OPEN, params).into())
    }
}

pub type Frames = FramedRead<Reader, Framer>;

//! The checkers that stay running between jobs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tokio::io::BufReader;
use tokio::process::ChildStdin;
use tokio::task::JoinHandle;
use tokio::time::Instant;

use crate::os::process::ProcessTree;
use crate::os::socket::Reader;

/// Those that are idle. One that is at work belongs to its job, and ends if that is dropped.
#[derive(Default)]
pub struct Residents {
    pub(super) idle: Mutex<HashMap<u64, Resident>>,
    pub(super) at_work: Mutex<HashMap<u32, Arc<Label>>>,
}

pub struct Label {
    pub name: String,
    pub directory: PathBuf,
}

pub(super) struct Resident {
    pub label: Arc<Label>,
    pub since: Instant,
    pub tree: ProcessTree,
    pub setup: u64,
    pub stdin: ChildStdin,
    pub stdout: BufReader<Reader>,
    pub last_words: JoinHandle<Vec<u8>>,
}

//! Who wrote which file, and so who caused an error.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::os::files::changed_at;

const MAX_CLAIMS_OF_A_FILE: usize = 8;

/// The writes of one conversation's agents.
#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Claims(BTreeMap<PathBuf, Vec<Claim>>);

#[derive(Clone, Serialize, Deserialize)]
struct Claim {
    agent: String,
    time: SystemTime,
    /// The file's own time then.
    written: Option<SystemTime>,
    /// The tool says that it wrote the file. A command only names it.
    is_sure: bool,
}

/// A write that may have caused an error.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cause {
    pub path: PathBuf,
    /// The file's time when the error was found.
    pub written: Option<SystemTime>,
    /// When the error was last known to be absent.
    pub after: SystemTime,
}

/// In the order in which errors are told.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Own,
    Unknown,
    Another,
}

/// The claims in one checkout, as one agent sees them.
pub struct Authors<'a> {
    pub agent: &'a str,
    pub own: Claims,
    pub others: Vec<Claims>,
}

impl Claims {
    pub fn add(&mut self, path: &Path, agent: &str, is_sure: bool) {
        let claims = self.0.entry(path.to_owned()).or_default();
        claims.push(Claim { agent: agent.to_owned(), time: SystemTime::now(), written: changed_at(path), is_sure });
        claims.drain(..claims.len().saturating_sub(MAX_CLAIMS_OF_A_FILE));
    }

    pub fn has_any_of(&self, agent: &str) -> bool {
        self.0.values().flatten().any(|claim| claim.agent == agent)
    }

    fn on<'c>(&'c self, cause: &'c Cause) -> impl Iterator<Item = &'c Claim> {
        let is_within = |claim: &&Claim| {
            let is_later = claim.written.zip(cause.written).is_some_and(|(claimed, found)| claimed > found);
            claim.written == cause.written || (claim.written.unwrap_or(claim.time) >= cause.after && !is_later)
        };
        self.0.get(&cause.path).into_iter().flatten().filter(is_within)
    }
}

impl Cause {
    pub fn of(path: &Path, after: SystemTime) -> Self {
        Self { path: path.to_owned(), written: changed_at(path), after }
    }
}

impl Authors<'_> {
    /// A top-level agent answers for its subagents.
    pub fn origin(&self, causes: &[Cause]) -> Origin {
        let is_own = |cause: &Cause| self.own.on(cause).any(|claim| self.agent.is_empty() || claim.agent == self.agent);
        let is_known = |cause: &Cause| {
            let mut claims = self.others.iter().chain([&self.own]).flat_map(|claims| claims.on(cause));
            claims.any(|claim| claim.is_sure && claim.written == cause.written)
        };
        match () {
            () if causes.iter().any(is_own) => Origin::Own,
            () if !causes.is_empty() && causes.iter().all(is_known) => Origin::Another,
            () => Origin::Unknown,
        }
    }
}

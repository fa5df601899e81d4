//! What a host tells of a conversation, and what it is told back.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::check::Checks;
use crate::query::Servers;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Event {
    pub conversation: String,
    /// A subagent's name within the conversation. Empty for the top-level agent.
    pub agent: String,
    /// Where the agent works, if the event is about another worktree.
    pub home: Option<PathBuf>,
    /// How long the agent may be kept waiting.
    pub budget: Duration,
    /// A check that is expected to take longer is left to a later event.
    pub patience: Duration,
    pub kind: EventKind,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum EventKind {
    Began,
    /// It was resumed or compacted, and may have forgotten what it heard.
    Continued,
    ToolRan(Tool),
    Stopping,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Tool {
    /// The same for one call that two hosts' settings both report.
    pub call: Option<String>,
    /// What the agent was shown of the tool's result.
    pub shown: String,
    /// The one identifier that it searched for.
    pub searched: Option<String>,
    /// The real paths of the files that it is known to have written.
    pub written: Vec<PathBuf>,
    /// Those of the files that its command names.
    pub named: Vec<PathBuf>,
    /// Those of its shell commands that may run tests.
    pub commands: Vec<crate::lang::Command>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Reply {
    /// At a stop, any text sends the agent back.
    pub for_agent: String,
    pub for_user: String,
}

/// What a conversation's work runs on.
#[derive(Clone)]
pub struct Means {
    pub host: Arc<dyn Servers>,
    pub checks: Arc<Checks>,
}

impl Reply {
    /// Of a conversation that has worked in several worktrees.
    pub(super) fn joined(replies: &[Self]) -> Self {
        let all = |text: fn(&Self) -> &str| {
            replies.iter().map(text).filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n")
        };
        Self { for_agent: all(|reply| &reply.for_agent), for_user: all(|reply| &reply.for_user) }
    }
}

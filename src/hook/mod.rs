//! Conversations: which errors are outstanding, and who has heard them.
//!
//! A `conversation` has a `baseline`, which `history` adds to when other people's commits arrive. Each state of the
//! files gets a `job` that checks it in the background. What that finds joins the `outstanding` errors, and an
//! [`Event`] only delivers from those, the agent's own first by what `authors` knows. The `gate` waits for the whole
//! check at a stop. The `store` keeps all that a later daemon needs.

mod authors;
mod baseline;
mod conversation;
mod gate;
mod history;
mod job;
mod message;
mod outstanding;
mod shown;
mod state;
mod store;
mod symbols;
mod warm;

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::conversation::{Conversation, Turn};
use crate::backend::Clock;
use crate::check::Checks;
use crate::os::threads::lock;
use crate::query::{Asker, Servers};
use crate::search::repository_of;

/// The others are read from the store when they go on.
const MAX_IN_MEMORY: usize = 32;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Event {
    pub conversation: String,
    /// A subagent's name within the conversation. Empty for the top-level agent.
    pub agent: String,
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
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Reply {
    /// At a stop, any text sends the agent back.
    pub for_agent: String,
    pub for_user: String,
}

/// The last one used comes first.
#[derive(Default)]
pub struct Conversations(Mutex<VecDeque<Arc<Conversation>>>);

/// What a conversation's work runs on.
#[derive(Clone)]
pub struct Means {
    pub host: Arc<dyn Servers>,
    pub checks: Arc<Checks>,
}

impl Conversations {
    /// Dropping the future leaves the check running, and nothing counts as heard.
    pub async fn hook(&self, means: Means, asker: Asker, event: Event) -> Reply {
        let Some(conversation) = self.find(&means, asker, &event) else { return Reply::default() };
        let is_neighbour =
            |other: &&Arc<Conversation>| other.checkout == conversation.checkout && other.id != conversation.id;
        let neighbours = lock(&self.0).iter().filter(is_neighbour).cloned().collect();
        let (clock, patience) = (Clock::start(event.budget), event.patience);
        let turn = Turn { conversation: &conversation, neighbours, means, agent: event.agent, clock, patience };
        match event.kind {
            EventKind::Began => turn.begin().await,
            EventKind::Continued => turn.repeat().await,
            EventKind::ToolRan(tool) => turn.after_tool(tool).await,
            EventKind::Stopping => turn.gate().await,
        }
    }

    /// `None` at the stop of a conversation that has done nothing.
    fn find(&self, means: &Means, asker: Asker, event: &Event) -> Option<Arc<Conversation>> {
        let all = &mut *lock(&self.0);
        // A shell wanders, and only another worktree of the repository is another place of work.
        let is_it = |known: &Arc<Conversation>| {
            let (own, other) = (&known.checkout, asker.checkout());
            let is_elsewhere = || repository_of(own).is_some_and(|repository| Some(repository) == repository_of(other));
            known.id == event.conversation && (own == other || !is_elsewhere())
        };
        let known = all.iter().position(is_it).and_then(|index| all.remove(index));
        let found = match (&event.kind, known) {
            (EventKind::Began, _) => Conversation::begin(means, asker, &event.conversation, false),
            (_, Some(known)) if !known.has_failed() => {
                known.follow(asker);
                known
            }
            (kind, _) => match Conversation::stored(&asker, &event.conversation) {
                Some(stored) => stored,
                None if matches!(kind, EventKind::Stopping) => return None,
                None => Conversation::begin(means, asker, &event.conversation, matches!(kind, EventKind::ToolRan(_))),
            },
        };
        all.push_front(found.clone());
        all.truncate(MAX_IN_MEMORY);
        Some(found)
    }
}

//! Conversations: which errors are outstanding, and who has heard them.
//!
//! A `conversation` has a `baseline`, which `history` adds to when other people's commits arrive. Each state of the
//! files gets a `job` that checks it in the background. What that finds joins the `outstanding` errors, and an
//! [`Event`] only delivers from those, the agent's own first by what `authors` knows. The `gate` waits for the whole
//! check at a stop. The `store` keeps all that a later daemon needs.

mod authors;
mod baseline;
mod conversation;
mod event;
mod gate;
mod history;
mod impact;
mod job;
mod message;
mod outstanding;
mod shown;
mod state;
mod store;
mod symbols;
mod warm;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use self::baseline::Arrival;
use self::conversation::{Conversation, Turn};
use crate::os::clock::Clock;
use crate::os::threads::lock;
use crate::query::Asker;
use crate::search::repository_of;

pub use self::event::{Event, EventKind, Means, Reply, Tool};

/// The others are read from the store when they go on.
const MAX_IN_MEMORY: usize = 32;

/// The last one used comes first.
#[derive(Default)]
pub struct Conversations(Mutex<VecDeque<Arc<Conversation>>>);

impl Conversations {
    /// Dropping the future leaves the check running, and nothing counts as heard.
    pub async fn hook(&self, means: Means, asker: Asker, event: Event) -> Reply {
        let (clock, found) = (Clock::start(event.budget), self.find(&means, asker, &event));
        let all = Vec::from_iter(lock(&self.0).iter().cloned());
        let turn = |conversation| Turn::new(conversation, &all, &means, &event, clock);
        match (&event.kind, &found) {
            (EventKind::Stopping, _) => {
                let mut gates = Vec::new();
                for conversation in all.iter().filter(|conversation| conversation.id == event.conversation) {
                    gates.push(turn(conversation).gate());
                }
                Reply::joined(&futures_util::future::join_all(gates).await)
            }
            (_, None) => Reply::default(),
            (EventKind::Began, Some(found)) => turn(found).begin().await,
            (EventKind::Continued, Some(found)) => turn(found).repeat().await,
            (EventKind::ToolRan(tool), Some(found)) => turn(found).after_tool(tool).await,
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
        let elsewhere =
            all.iter().filter(|other| other.id == event.conversation).filter_map(|other| other.began()).min();
        let found = match (&event.kind, known) {
            (EventKind::Began, _) => Conversation::begin(means, asker, &event.conversation, Arrival::AtItsStart),
            (_, Some(known)) if !known.has_failed() => {
                known.follow(asker);
                known
            }
            (kind, _) => match Conversation::stored(&asker, &event.conversation) {
                Some(stored) => stored,
                None if matches!(kind, EventKind::Stopping) => return None,
                None if matches!(kind, EventKind::Continued) => {
                    Conversation::begin(means, asker, &event.conversation, Arrival::AtItsStart)
                }
                None => Conversation::begin(
                    means,
                    asker,
                    &event.conversation,
                    elsewhere.map_or(Arrival::Late, Arrival::From),
                ),
            },
        };
        all.push_front(found.clone());
        all.truncate(MAX_IN_MEMORY);
        Some(found)
    }
}

//! The gate: an agent that wants to stop is sent back once for the errors that it has left.

use std::sync::Arc;

use futures_util::FutureExt;

use super::authors::{Cause, Origin};
use super::baseline::{Baseline, Beginning};
use super::conversation::Turn;
use super::job::Look;
use super::outstanding::Entry;
use super::state::State;
use super::{Reply, message};
use crate::check::notes;
use crate::note::Note;
use crate::os::threads::lock;
use crate::text::count;

const MAX_LISTED: usize = 30;
/// An agent that mends each error by making another is let go after this many rounds.
const MAX_HOLDS_IN_A_ROW: usize = 3;
/// How often the check starts over because files changed under it.
const MAX_ATTEMPTS: usize = 5;
const UNFINISHED: &str = "Sextant could not finish checking the changes in time, so they may have broken code. `sextant check` waits for the answer.";

impl Turn<'_> {
    pub async fn gate(self) -> Reply {
        let for_user = match self.clock.within(self.whole_check()).await {
            Some(Ok(false)) => return Reply::default(),
            Some(Ok(true)) => None,
            Some(Err(why)) => Some(format!("Sextant could not check the changes: {}", why.to_line(&self.base))),
            None => Some(UNFINISHED.to_owned()),
        };
        let Some(Ok(baseline)) = self.baseline().now_or_never() else {
            return Reply { for_user: for_user.unwrap_or_default(), ..Reply::default() };
        };
        let may_hold = !lock(&self.conversation.state).memory.outstanding.is_empty();
        let leftovers = if may_hold { self.clock.within(self.leftovers().boxed()).await.flatten() } else { None };
        let state = &mut lock(&self.conversation.state);
        state.absorb(&baseline);
        let mut reply = self.verdict(state, &baseline);
        if !reply.for_agent.is_empty() {
            reply.for_agent.extend(leftovers.map(|text| format!("\n{text}")));
        } else {
            let doubt = for_user.or_else(|| self.doubt(state));
            reply.for_user = doubt
                .into_iter()
                .chain(Some(reply.for_user).filter(|text| !text.is_empty()))
                .collect::<Vec<_>>()
                .join("\n");
        }
        if self.agent.is_empty() {
            state.gated = state.look.clone();
        }
        self.conversation.save(state);
        reply
    }

    /// Waits until the files as they are have been checked. False if the agent has changed nothing.
    async fn whole_check(&self) -> Result<bool, Note> {
        if !self.agent.is_empty() && !self.authors().own.has_any_of(&self.agent) {
            return Ok(false);
        }
        let state = &self.conversation.state;
        for attempt in 0..MAX_ATTEMPTS {
            // What mends an error may lie outside the files, as a library does.
            let again = attempt == 0 && !lock(state).memory.outstanding.is_empty();
            let baseline = self.catch_up(again).await?;
            let ended = {
                let state = lock(state);
                let Some(job) = &state.job else { return Ok(true) };
                match self.may_have_changed(&state, &job.look) {
                    true => job.ended.clone(),
                    false => return Ok(!state.memory.outstanding.is_empty()),
                }
            };
            ended.cancelled().await;
            let latest = lock(state).latest.clone();
            let look = Look::take(&self.means, &self.conversation.asker(), latest).await?;
            let state = &mut lock(state);
            state.absorb(&baseline);
            let is_current = state.job.is_none() && state.look.as_ref().is_some_and(|last| look.is_like(last));
            if is_current && !state.doubts.iter().any(Note::is_about_change) {
                return Ok(true);
            }
        }
        Err(notes::kept_changing())
    }

    /// Whether anything has changed since it last stopped, that no other agent is known to have written.
    fn may_have_changed(&self, state: &State, now: &Arc<Look>) -> bool {
        let Some(then) = state.gated.as_ref().filter(|_| self.agent.is_empty()).or(state.first_look.as_ref()) else {
            return true;
        };
        let (authors, changes) = (self.authors(), now.changes_since(then));
        let is_anothers = |path: &std::path::PathBuf| authors.origin(&[Cause::of(path, then.time)]) == Origin::Another;
        now.toolset != then.toolset || !changes.iter().all(is_anothers) || (changes.is_empty() && state.gated.is_none())
    }

    fn verdict(&self, state: &mut State, baseline: &Baseline) -> Reply {
        let (Some(look), base) = (&state.look, self.base.clone()) else { return Reply::default() };
        let mut errors = self.in_order(&mut state.memory.outstanding, look, &[]);
        let may_be_older = |entry: &Entry| {
            baseline.beginning == Beginning::AtCommit
                && entry.causes.iter().all(|cause| cause.written.is_none_or(|time| time < baseline.time))
        };
        errors.retain(|(origin, entry)| {
            *origin == Origin::Own || (*origin == Origin::Unknown && self.agent.is_empty() && !may_be_older(entry))
        });
        // The list may be cut, and those that it was not held for are the reason.
        errors.sort_by_key(|(_, entry)| entry.held.contains(&self.agent));
        let (lines, all) = (message::lines(&errors, MAX_LISTED, &base), errors.len());
        let holds = &mut state.memory.agents.entry(self.agent.clone()).or_default().holds;
        if *holds < MAX_HOLDS_IN_A_ROW && errors.iter().any(|(_, entry)| !entry.held.contains(&self.agent)) {
            *holds += 1;
            for (index, (_, entry)) in errors.iter_mut().enumerate() {
                entry.held.insert(self.agent.clone());
                entry.heard.extend((index < lines.len()).then(|| self.agent.clone()));
            }
            return Reply { for_agent: message::hold(&lines, all, baseline.beginning), ..Reply::default() };
        }
        let was_held = std::mem::take(holds) > 0 && self.agent.is_empty();
        let left = errors.first().filter(|_| was_held).map(|(_, first)| {
            format!(
                "Sextant: the agent has stopped with {} in the code, such as {}",
                count(all, "new error"),
                first.error.to_line(&base)
            )
        });
        Reply { for_user: left.unwrap_or_default(), ..Reply::default() }
    }

    /// The first reason for which the check is not complete, if the user has not had it.
    fn doubt(&self, state: &mut State) -> Option<String> {
        let base = self.base.clone();
        let lines =
            state.doubts.iter().map(|doubt| format!("Sextant could not check everything: {}", doubt.to_line(&base)));
        lines.take(1).find(|line| state.memory.is_first_mention(line))
    }
}

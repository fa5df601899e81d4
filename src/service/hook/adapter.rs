//! What every host's adapter is, and what it makes of an event.

use std::path::Path;

use serde_json::{Value, json};

use super::tool::{Call, prints_its_response, strings};
use crate::hook::{EventKind, Reply, Tool};
use crate::service::tools::text;

pub struct Adapter {
    /// Hosts read each other's settings, so only the event itself says whose it is.
    pub has_sent: fn(&Value) -> bool,
    /// Given the agent's folder. `None` for an event that needs no answer, or whose answer the host would drop.
    pub read: for<'a> fn(&'a Value, &Path) -> Option<Reading<'a>>,
    /// The lines to print, for a reply that has something to say.
    pub answer: fn(&Answer) -> Vec<Value>,
}

pub struct Reading<'a> {
    pub conversation: &'a str,
    /// Empty for the top-level agent.
    pub agent: &'a str,
    pub kind: EventKind,
    /// Where a host may send one event twice: what is the same in both, and in no other event of this agent.
    pub identity: Option<String>,
}

pub struct Answer<'a> {
    pub event: &'a Value,
    pub is_stop: bool,
    pub reply: Reply,
}

impl<'a> Reading<'a> {
    /// Of an event that names its conversation and its agent as Claude Code does.
    pub fn of(event: &'a Value, kind: EventKind) -> Self {
        let [conversation, agent] = ["session_id", "agent_id"].map(|key| text(event, key).unwrap_or_default());
        Self { conversation, agent, kind, identity: None }
    }
}

impl Answer<'_> {
    /// The form that Claude Code began, and that most hosts have taken up.
    pub fn in_common_form(&self) -> Value {
        let Reply { for_agent, for_user } = &self.reply;
        let mut answer = match (for_agent.is_empty(), self.is_stop) {
            (true, _) => json!({}),
            (false, true) => json!({"decision": "block", "reason": for_agent}),
            (false, false) => {
                json!({"hookSpecificOutput": {"hookEventName": name_of(self.event), "additionalContext": for_agent}})
            }
        };
        if !for_user.is_empty() {
            answer["systemMessage"] = json!(for_user);
        }
        answer
    }
}

pub fn name_of(event: &Value) -> &str {
    text(event, "hook_event_name").unwrap_or_default()
}

pub fn session_start(event: &Value) -> EventKind {
    match text(event, "source") {
        Some("compact" | "resume") => EventKind::Continued,
        _ => EventKind::Began,
    }
}

/// `results` are the parts of the event that may hold what the tool printed.
pub fn tool_ran(event: &Value, results: &[&Value], directory: &Path) -> EventKind {
    let name = text(event, "tool_name").unwrap_or_default();
    let printed = results.iter().filter(|_| prints_its_response(name)).flat_map(|result| strings(result));
    let output = printed.collect::<Vec<_>>().join("\n");
    let tool = Call { name, input: &event["tool_input"], output: &output, directory }.to_tool();
    EventKind::ToolRan(Tool { call: text(event, "tool_use_id").map(str::to_owned), ..tool })
}

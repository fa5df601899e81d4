//! Copilot CLI and VS Code. Both run Claude Code's hooks as well as their own, and send them the same events.

use std::path::Path;

use serde_json::{Value, json};

use super::adapter::{Adapter, Answer, Reading, name_of, session_start, tool_ran};
use crate::hook::EventKind;
use crate::service::tools::text;

pub const ADAPTER: Adapter = Adapter { has_sent, read, answer };

fn has_sent(event: &Value) -> bool {
    event["timestamp"].is_string() && event["permission_mode"].is_null()
}

fn read<'a>(event: &'a Value, directory: &Path) -> Option<Reading<'a>> {
    let kind = match name_of(event) {
        "SessionStart" => session_start(event),
        // A command that fails comes as this too.
        "PostToolUse" => tool_ran(event, &[&event["tool_result"], &event["tool_response"]], directory),
        // The CLI's subagents send both, one after the other.
        "Stop" if !event["parent_agent_id"].is_null() => return None,
        "Stop" | "SubagentStop" => EventKind::Stopping,
        _ => return None,
    };
    let mut reading = Reading::of(event, kind);
    // The tools of the CLI's subagent run in a session of its own.
    let session = text(event, "session_id").or(text(event, "sessionId")).unwrap_or_default();
    reading.conversation = text(event, "parent_agent_id").filter(|_| session == reading.agent).unwrap_or(session);
    // The CLI gives a call no id.
    let moment = || format!("{} {} {}", event["timestamp"], event["tool_name"], event["tool_input"]);
    reading.identity = Some(text(event, "tool_use_id").map_or_else(moment, str::to_owned));
    Some(reading)
}

/// The CLI reads the top of an answer, and VS Code mostly its `hookSpecificOutput`.
fn answer(answer: &Answer) -> Vec<Value> {
    let (mut both, for_agent, for_user) = (answer.in_common_form(), &answer.reply.for_agent, &answer.reply.for_user);
    match (for_agent.is_empty(), answer.is_stop) {
        (true, _) => {}
        (false, false) => both["additionalContext"] = json!(for_agent),
        (false, true) => {
            both["hookSpecificOutput"] =
                json!({"hookEventName": name_of(answer.event), "decision": "block", "reason": for_agent})
        }
    }
    // The CLI shows no `systemMessage`, and VS Code takes only one object.
    let is_cli = std::env::var_os("COPILOT_CLI").is_some();
    let shown = (is_cli && !for_user.is_empty()).then(|| json!({"type": "progress", "message": for_user}));
    shown.into_iter().chain([both]).collect()
}

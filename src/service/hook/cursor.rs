//! Cursor, as its documentation describes it. It can run Claude Code's hooks too, and sends them its own events.

use std::path::Path;

use serde_json::{Value, json};

use super::adapter::{Adapter, Answer, Reading, name_of, tool_ran};
use crate::hook::{EventKind, Reply};
use crate::service::tools::text;

pub const ADAPTER: Adapter = Adapter { has_sent: |event| event["cursor_version"].is_string(), read, answer };

/// A failed tool's event takes no answer, and a subagent's stop does not say which subagent it is.
fn read<'a>(event: &'a Value, directory: &Path) -> Option<Reading<'a>> {
    let (kind, identity) = match name_of(event) {
        "sessionStart" => (EventKind::Began, Some(String::new())),
        "postToolUse" => {
            let parsed = text(event, "tool_output").and_then(|output| serde_json::from_str::<Value>(output).ok());
            (tool_ran(event, &[parsed.as_ref().unwrap_or(&event["tool_output"])], directory), None)
        }
        "stop" | "Stop" if event["status"] == "completed" => {
            let turn = text(event, "generation_id").map(|turn| format!("{turn} {}", event["loop_count"]));
            (EventKind::Stopping, turn)
        }
        _ => return None,
    };
    Some(Reading { conversation: text(event, "conversation_id")?, agent: "", kind, identity })
}

fn answer(Answer { event, is_stop, reply: Reply { for_agent, for_user } }: &Answer) -> Vec<Value> {
    match (for_agent.is_empty(), is_stop) {
        (false, false) => vec![json!({"additional_context": for_agent})],
        (false, true) => vec![json!({"followup_message": for_agent})],
        // A follow-up is all that the user sees of a stop. It makes another stop, so none answers another.
        (true, true) if event["loop_count"] == 0 => {
            vec![json!({"followup_message": format!("{for_user}\nThis is for the user: change nothing.")})]
        }
        (true, _) => Vec::new(),
    }
}

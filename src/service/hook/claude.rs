//! Claude Code, and Codex, whose events and answers are the same. Both refuse an answer with a field of another host.

use std::path::Path;

use serde_json::Value;

use super::adapter::{Adapter, Reading, name_of, session_start, tool_ran};
use crate::hook::EventKind;

pub const ADAPTER: Adapter = Adapter { has_sent: |_| true, read, answer: |answer| vec![answer.in_common_form()] };

fn read<'a>(event: &'a Value, directory: &Path) -> Option<Reading<'a>> {
    let kind = match name_of(event) {
        "SessionStart" => session_start(event),
        "PostToolUse" | "PostToolUseFailure" => tool_ran(event, &[&event["tool_response"], &event["error"]], directory),
        "Stop" | "SubagentStop" => EventKind::Stopping,
        _ => return None,
    };
    Some(Reading::of(event, kind))
}

//! Gemini CLI.

use std::path::Path;

use serde_json::Value;

use super::adapter::{Adapter, Reading, name_of, session_start, tool_ran};
use super::tool::is_shell;
use crate::hook::EventKind;
use crate::service::tools::text;

pub const ADAPTER: Adapter = Adapter { has_sent, read, answer: |answer| vec![answer.in_common_form()] };

fn has_sent(event: &Value) -> bool {
    let is_its_session = || std::env::var("GEMINI_SESSION_ID").is_ok_and(|session| event["session_id"] == session);
    matches!(name_of(event), "AfterTool" | "AfterAgent") || is_its_session()
}

fn read<'a>(event: &'a Value, directory: &Path) -> Option<Reading<'a>> {
    let response = &event["tool_response"];
    let kind = match name_of(event) {
        "SessionStart" => session_start(event),
        // It drops what is said after an edit that failed.
        "AfterTool" if !response["error"].is_null() && !text(event, "tool_name").is_some_and(is_shell) => return None,
        "AfterTool" => tool_ran(event, &[response], directory),
        "AfterAgent" => EventKind::Stopping,
        _ => return None,
    };
    Some(Reading::of(event, kind))
}

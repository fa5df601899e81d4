//! `sextant hook`: one event of Claude Code, Codex or Gemini CLI, and what to add to that agent's context.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::time::{Instant, timeout, timeout_at};

use super::Project;
use super::grep::{name_in_command, name_in_pattern};
use super::tools::text;
use crate::check::{Event, EventKind};
use crate::config::HOOK_BUDGET;
use crate::config::trust::Consent;
use crate::host::Link;
use crate::query::Asker;
use crate::search::worktree_top;
use crate::text::clip;

const MAX_EVENT_BYTES: u64 = 64 << 20;
/// How much of a tool's result is compared with what there is to tell.
const MAX_SHOWN_CHARACTERS: usize = 200_000;
/// What the agents pass on whole.
const MAX_CONTEXT_CHARACTERS: usize = 9000;
/// Past the budget, for the daemon's answer to arrive.
const GRACE: Duration = Duration::from_millis(750);
const SHELLS: [&str; 4] = ["Bash", "run_shell_command", "bash", "shell"];
const GREPS: [&str; 4] = ["Grep", "grep_search", "search_file_content", "grep"];

/// The JSON to print for the event on standard input, if there is anything to say.
pub async fn hook() -> Option<Value> {
    let began = Instant::now();
    let event = timeout(HOOK_BUDGET, read_event()).await.ok()??;
    let (name, tool) = (text(&event, "hook_event_name")?, text(&event, "tool_name").unwrap_or_default());
    let kind = match name {
        "SessionStart" => EventKind::Began { continues: event["source"] == "compact" },
        // Gemini CLI drops what is said after an edit that failed.
        "AfterTool" if !event["tool_response"]["error"].is_null() && !SHELLS.contains(&tool) => return None,
        "PostToolUse" | "PostToolUseFailure" | "AfterTool" => {
            // An edit's response repeats the file, which the agent is not shown.
            let is_printed = SHELLS.contains(&tool) || GREPS.contains(&tool);
            let parts = [&event["tool_response"], &event["error"]].into_iter().filter(|_| is_printed);
            tool_ran(tool, &event["tool_input"], &parts.flat_map(strings).collect::<Vec<_>>().join("\n"))
        }
        _ => return None,
    };
    let project =
        timeout(HOOK_BUDGET, Project::load(directory_of(&event)?, None, Consent::Remembered)).await.ok()?.ok()?;
    let conversation = text(&event, "session_id").unwrap_or_default();
    let context = context(&Link::new(), &project, project.asker(), (conversation, kind), began).await;
    let context = project.after_notices(conversation, context);
    (!context.is_empty()).then(|| json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}}))
}

pub fn tool_ran(tool: &str, input: &Value, shown: &str) -> EventKind {
    let searched = match () {
        () if GREPS.contains(&tool) => text(input, "pattern").and_then(name_in_pattern),
        () if SHELLS.contains(&tool) => text(input, "command").and_then(name_in_command),
        () => None,
    };
    EventKind::ToolRan { shown: clip(shown, MAX_SHOWN_CHARACTERS), searched }
}

/// What to tell the agent, within the budget that started at `began`.
pub async fn context(
    link: &Link,
    project: &Project,
    asker: Asker,
    (conversation, kind): (&str, EventKind),
    began: Instant,
) -> String {
    let root = asker.project();
    if root.parent().is_none() || project.settings.home.folder.as_deref() == Some(root) {
        return String::new();
    }
    let budget = project.settings.hook_budget;
    let event = Event { conversation: conversation.to_owned(), budget: budget.saturating_sub(began.elapsed()), kind };
    let told = timeout_at(began + budget + GRACE, link.hook(asker, event)).await;
    let told = told.unwrap_or_else(|_| Err("its daemon did not answer in time".to_owned()));
    clip(&told.unwrap_or_else(|why| format!("Sextant is not checking for errors: {why}.")), MAX_CONTEXT_CHARACTERS)
}

/// It does not wait for the end of the input, which an agent may leave open.
async fn read_event() -> Option<Value> {
    let (mut input, mut bytes) = (tokio::io::stdin().take(MAX_EVENT_BYTES), Vec::with_capacity(64 << 10));
    loop {
        let has_ended = input.read_buf(&mut bytes).await.ok()? == 0;
        if has_ended || bytes.trim_ascii_end().ends_with(b"}") {
            match serde_json::from_str(&without_surrogates(&crate::text::decode(&bytes))) {
                Err(error) if error.is_eof() && !has_ended => {}
                event => return event.ok(),
            }
        }
    }
}

/// JavaScript escapes half of a surrogate pair where it has cut a text, and that is no JSON to Rust.
fn without_surrogates(json: &str) -> String {
    let is_half = |rest: &str| rest.starts_with(|digit| matches!(digit, '8' | '9' | 'a'..='f'));
    let mut parts = json.split("\\ud");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |all, rest| all + if is_half(rest) { "\\ue" } else { "\\ud" } + rest)
}

/// The agent's project, unless its shell has gone to another worktree.
fn directory_of(event: &Value) -> Option<PathBuf> {
    let current = text(event, "cwd").map(PathBuf::from).or_else(|| std::env::current_dir().ok())?;
    let named = ["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"].into_iter().find_map(std::env::var_os).map(PathBuf::from);
    let named = named.filter(|named| worktree_top(&current).is_none_or(|top| named.starts_with(top)));
    named.into_iter().chain([current]).find(|folder| folder.is_dir())
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

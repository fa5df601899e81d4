//! `sextant hook`: one event of Claude Code, Codex or Gemini CLI, and the answer in that agent's form.

mod input;
mod tool;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, timeout, timeout_at};

pub use self::tool::Call;
use super::Project;
use super::tools::text;
use crate::config::HOOK_BUDGET;
use crate::config::trust::Consent;
use crate::hook::{Event, EventKind, Reply, Tool};
use crate::host::Link;
use crate::query::Asker;
use crate::search::worktree_top;
use crate::text::clip;

/// What the agents pass on whole.
const MAX_CONTEXT_CHARACTERS: usize = 9000;
/// Past the budget, for the daemon's answer to arrive.
const GRACE: Duration = Duration::from_millis(750);
/// For an agent to send its event, which may be hundreds of megabytes.
const READ_WITHIN: Duration = Duration::from_secs(8);

/// An event, whatever its host.
pub struct Arrival<'a> {
    pub conversation: &'a str,
    /// Empty for the top-level agent.
    pub agent: &'a str,
    pub kind: EventKind,
    /// When the agent began to wait.
    pub began: Instant,
}

/// The JSON to print for the event on standard input, if there is anything to say.
pub async fn hook() -> Option<Value> {
    let event = timeout(READ_WITHIN, input::read_event()).await.ok()??;
    let (began, name) = (Instant::now(), text(&event, "hook_event_name")?);
    let current = text(&event, "cwd").map(PathBuf::from).or_else(|| std::env::current_dir().ok())?;
    let kind = kind_of(name, &event, &current)?;
    let is_stop = matches!(kind, EventKind::Stopping);
    let project =
        timeout(HOOK_BUDGET, Project::load(project_of(current)?, None, Consent::Remembered)).await.ok()?.ok()?;
    let (conversation, agent) =
        (text(&event, "session_id").unwrap_or_default(), text(&event, "agent_id").unwrap_or_default());
    let Reply { for_agent, for_user } =
        reply(&Link::new(), &project, project.asker(), Arrival { conversation, agent, kind, began }).await;
    match is_stop {
        true if !for_agent.is_empty() => Some(json!({"decision": "block", "reason": for_agent})),
        true => (!for_user.is_empty()).then(|| json!({"systemMessage": for_user})),
        false => {
            let context = project.after_notices(conversation, for_agent);
            (!context.is_empty())
                .then(|| json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}}))
        }
    }
}

fn kind_of(name: &str, event: &Value, directory: &Path) -> Option<EventKind> {
    let tool = text(event, "tool_name").unwrap_or_default();
    match name {
        "SessionStart" if matches!(text(event, "source"), Some("compact" | "resume")) => Some(EventKind::Continued),
        "SessionStart" => Some(EventKind::Began),
        // Gemini CLI drops what is said after an edit that failed.
        "AfterTool" if !event["tool_response"]["error"].is_null() && !tool::is_shell(tool) => None,
        "PostToolUse" | "PostToolUseFailure" | "AfterTool" => {
            let parts =
                [&event["tool_response"], &event["error"]].into_iter().filter(|_| tool::prints_its_response(tool));
            let output = parts.flat_map(tool::strings).collect::<Vec<_>>().join("\n");
            let ran = Call { name: tool, input: &event["tool_input"], output: &output, directory }.to_tool();
            Some(EventKind::ToolRan(Tool { call: text(event, "tool_use_id").map(str::to_owned), ..ran }))
        }
        "Stop" | "SubagentStop" | "AfterAgent" => text(event, "session_id").map(|_| EventKind::Stopping),
        _ => None,
    }
}

/// What to tell the agent and the user, within the event's budget.
pub async fn reply(
    link: &Link,
    project: &Project,
    asker: Asker,
    Arrival { conversation, agent, kind, began }: Arrival<'_>,
) -> Reply {
    let (root, options, is_stop) = (asker.project(), &project.settings.hook, matches!(kind, EventKind::Stopping));
    if root.parent().is_none() || project.settings.home.folder.as_deref() == Some(root) || (is_stop && !options.gate) {
        return Reply::default();
    }
    let whole = if is_stop { options.gate_budget } else { options.budget() };
    let (conversation, agent, budget) =
        (conversation.to_owned(), agent.to_owned(), whole.saturating_sub(began.elapsed()));
    let replying =
        link.hook(asker, Event { conversation, agent, home: None, budget, patience: options.patience(), kind });
    match timeout_at(began + whole + GRACE, replying).await {
        Ok(Ok(reply)) => Reply { for_agent: clip(&reply.for_agent, MAX_CONTEXT_CHARACTERS), ..reply },
        Ok(Err(why)) if is_stop => {
            Reply { for_user: format!("Sextant could not check the changes: {why}."), ..Reply::default() }
        }
        Ok(Err(why)) => Reply { for_agent: format!("Sextant is not checking for errors: {why}."), ..Reply::default() },
        Err(_) if is_stop => Reply {
            for_user: "Sextant could not check the changes: its daemon did not answer in time.".to_owned(),
            ..Reply::default()
        },
        // A later event finds the check further on.
        Err(_) => Reply::default(),
    }
}

/// The agent's project, unless its shell has gone to another worktree.
fn project_of(current: PathBuf) -> Option<PathBuf> {
    let named = ["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"].into_iter().find_map(std::env::var_os).map(PathBuf::from);
    let named = named.filter(|named| worktree_top(&current).is_none_or(|top| named.starts_with(top)));
    named.into_iter().chain([current]).find(|folder| folder.is_dir())
}

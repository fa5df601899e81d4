//! `sextant hook`: one event of an agent, and the answer in that agent's form.
//!
//! Each host has an `adapter`, in a file of its own, which reads its events and shapes its answers.

mod adapter;
mod claude;
mod copilot;
mod cursor;
mod gemini;
mod input;
mod tool;
mod twice;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};

use self::adapter::{Adapter, Answer, Reading, name_of};
pub use self::tool::Call;
use super::Project;
use crate::config::trust::Consent;
use crate::config::{HOOK_BUDGET, fingerprint};
use crate::hook::{Event, EventKind, Reply};
use crate::host::Link;
use crate::query::Asker;
use crate::search::{repository_of, worktree_top};
use crate::text::clip;
use crate::text::uri::real_path;

/// The last takes whatever the others have not sent.
const ADAPTERS: [Adapter; 4] = [cursor::ADAPTER, gemini::ADAPTER, copilot::ADAPTER, claude::ADAPTER];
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
    /// Where the agent works, if the event is about another worktree.
    pub home: Option<PathBuf>,
    pub kind: EventKind,
    /// When the agent began to wait.
    pub began: Instant,
}

/// The lines to print for the event on standard input, if there is anything to say.
pub async fn hook() -> Option<Vec<Value>> {
    let event = timeout(READ_WITHIN, input::read_event()).await.ok()??;
    let (began, adapter) = (Instant::now(), ADAPTERS.iter().find(|adapter| (adapter.has_sent)(&event))?);
    let mut named = [&event["cwd"], &event["workspace_roots"][0]].into_iter().filter_map(Value::as_str);
    let current =
        named.find(|folder| !folder.is_empty()).map(PathBuf::from).or_else(|| std::env::current_dir().ok())?;
    let Reading { conversation, agent, mut kind, identity } = (adapter.read)(&event, &current)?;
    let is_stop = matches!(kind, EventKind::Stopping);
    if is_stop && conversation.is_empty() {
        return None;
    }
    let usual = project_of(current)?;
    let (folder, home) =
        other_worktree(&kind, &usual).map_or((usual.clone(), None), |other| (other, Some(real_path(&usual))));
    let project = timeout(HOOK_BUDGET, Project::load(folder, None, Consent::Remembered)).await.ok()?.ok()?;
    let identity = identity.map(|identity| format!("{conversation} {agent} {} {identity}", name_of(&event)));
    match (&mut kind, identity, &project.settings.home.state) {
        (EventKind::ToolRan(tool), Some(identity), _) => tool.call = Some(fingerprint(&identity)),
        (_, Some(identity), Some(state)) if twice::is_repeated(state, &identity) => return None,
        _ => {}
    }
    let mut reply =
        reply(&Link::new(), &project, project.asker(), Arrival { conversation, agent, home, kind, began }).await;
    if !is_stop {
        reply.for_agent = project.after_notices(conversation, reply.for_agent);
    }
    let is_silent = reply.for_agent.is_empty() && reply.for_user.is_empty();
    (!is_silent).then(|| (adapter.answer)(&Answer { event: &event, is_stop, reply }))
}

/// What to tell the agent and the user, within the event's budget.
pub async fn reply(
    link: &Link,
    project: &Project,
    asker: Asker,
    Arrival { conversation, agent, home, kind, began }: Arrival<'_>,
) -> Reply {
    let (root, options, is_stop) = (asker.project(), &project.settings.hook, matches!(kind, EventKind::Stopping));
    if root.parent().is_none() || project.settings.home.folder.as_deref() == Some(root) || (is_stop && !options.gate) {
        return Reply::default();
    }
    let whole = if is_stop { options.gate_budget } else { options.budget() };
    let (conversation, agent, budget) =
        (conversation.to_owned(), agent.to_owned(), whole.saturating_sub(began.elapsed()));
    let replying = link.hook(asker, Event { conversation, agent, home, budget, patience: options.patience(), kind });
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

/// The top of another worktree of the project's repository, if the tool wrote there.
fn other_worktree(kind: &EventKind, project: &Path) -> Option<PathBuf> {
    let EventKind::ToolRan(tool) = kind else { return None };
    let top_of = |path: &Path| path.ancestors().find(|folder| folder.join(".git").exists()).map(real_path);
    let top = top_of(tool.written.first()?)?;
    (Some(&top) != top_of(project).as_ref() && repository_of(&top)? == repository_of(project)?).then_some(top)
}

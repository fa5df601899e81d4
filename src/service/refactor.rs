//! The `refactor` tool, the only one that writes.

use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;
use tokio::time::Instant;

use super::Project;
use super::tools::{flag, reporting, required, text};
use crate::edit::{Action, Decisions, Outcome, Request, Spot};
use crate::host::Link;
use crate::query::{Asker, Operation, Question};
use crate::text::clip;

/// What the check after a write may take, however long the plan took.
const LEAST_FOR_CHECK: Duration = Duration::from_secs(3);

/// Whether the call may write.
#[derive(Clone, Copy)]
pub enum Leave<'a> {
    /// The host asked before it called.
    Given,
    /// For the plan with this digest.
    For(&'a str),
    NotYet,
}

/// Keeps to the asker's time limit for the plan and the check together.
pub async fn refactor<Sent: Future<Output = ()>>(
    (link, project): (&Link, &Project),
    mut asker: Asker,
    (args, leave): (&Value, Leave<'_>),
    report: impl FnMut(String) -> Sent,
) -> Result<Outcome, String> {
    let to = required(args, "to")?;
    let action = match required(args, "operation")? {
        "move" => Action::moving(&project.scope, required(args, "filePath")?.as_ref(), to.as_ref()),
        "rename" => {
            let [file_path, fragment] = ["filePath", "fragment"].map(|name| text(args, name).map(str::to_owned));
            let symbol = Some(required(args, "symbol")?.to_owned());
            let symbol = Question { file_path, symbol, fragment, ..Question::of(Operation::FindReferences) };
            Action::Rename { symbol, to: to.to_owned() }
        }
        other => return Err(format!("`{}` is not an operation. Use rename or move.", clip(other, 60))),
    };
    let decisions = Decisions::new(&project.scope, spots(args, "edit")?, spots(args, "keep")?);
    let request = Request { action, decisions, may_write_external: project.settings.may_write_external };
    let ((sender, progress), end) = (watch::channel(String::new()), Instant::now() + asker.timeout);
    let work = async {
        let show = |message| _ = sender.send(message);
        let outcome = link.plan(asker.clone(), request, show).await;
        let outcome = match leave {
            Leave::For(digest) => outcome.only_if(digest),
            Leave::Given => outcome,
            Leave::NotYet => return outcome,
        };
        asker.timeout = end.saturating_duration_since(Instant::now()).max(LEAST_FOR_CHECK);
        match applies(args) {
            true => link.apply(Some(asker), outcome, (forces(args), &project.settings.home), show).await,
            false => outcome,
        }
    };
    Ok(reporting(work, progress, report).await)
}

/// A model may give one place without a list.
fn spots(args: &Value, name: &str) -> Result<Vec<Spot>, String> {
    let given = args[name].as_array().map_or(std::slice::from_ref(&args[name]), Vec::as_slice);
    let spot = |value: &Value| value.as_str().unwrap_or_default().parse().map_err(|why| format!("In `{name}`, {why}."));
    given.iter().filter(|value| !value.is_null()).map(spot).collect()
}

pub fn applies(args: &Value) -> bool {
    flag(args, "apply") == Some(true)
}

pub fn forces(args: &Value) -> bool {
    flag(args, "force") == Some(true)
}

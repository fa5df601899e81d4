//! The `refactor` tool, the only one that writes.

use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;
use tokio::time::Instant;

use super::Project;
use super::tools::{flag, reporting, required, text};
use crate::edit::{Action, Decisions, Outcome, Parameters, Request, Spot};
use crate::host::Link;
use crate::query::{Asker, Question};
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
    let request = Request {
        action: action(project, args)?,
        decisions: Decisions::new(&project.scope, spots(args, "edit")?, spots(args, "keep")?),
        may_write_external: project.settings.may_write_external,
        rewrites_mentions: flag(args, "mentions") == Some(true),
    };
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

fn action(project: &Project, args: &Value) -> Result<Action, String> {
    let [file, fragment] = ["filePath", "fragment"].map(|name| text(args, name).map(str::to_owned));
    let one = || Ok::<_, String>(Question::about(required(args, "symbol")?.to_owned(), file.clone(), fragment.clone()));
    let mut names = [texts(args, "symbol")?, texts(args, "symbols")?].concat();
    names.retain(|name| !name.is_empty());
    let symbols = Question::about_each(names, file.clone(), fragment.clone());
    Ok(match required(args, "operation")? {
        "rename" => Action::Rename { to: required(args, "to")?.to_owned(), symbol: one()? },
        "move" if symbols.is_empty() => {
            let to = required(args, "to")?;
            Action::moving(&project.scope, required(args, "filePath")?.as_ref(), to.as_ref())
        }
        "move" => Action::Extract { symbols, to: project.scope.locate(required(args, "to")?) },
        "signature" => {
            let given = |name| texts(args, name).map(|list| list.into_iter().filter(|it| !it.is_empty()).collect());
            let added: Vec<String> = given("add")?;
            let values = if added.is_empty() { given("value")? } else { texts(args, "value")? };
            let parameters = Parameters::new((added, values), given("remove")?, given("order")?);
            Action::Signature {
                symbol: one()?,
                parameters: parameters.map_err(|why| format!("For a signature, {why}."))?,
            }
        }
        "delete" if symbols.is_empty() => Action::Delete { symbols: vec![one()?] },
        "delete" => Action::Delete { symbols },
        other => {
            return Err(format!("`{}` is not an operation. Use rename, move, signature or delete.", clip(other, 60)));
        }
    })
}

/// What a call is shown as.
pub fn title(args: &Value) -> String {
    let operation = text(args, "operation").unwrap_or_default();
    match text(args, "to") {
        Some(to) => format!("{operation} to {to}"),
        None => format!("{operation} {}", text(args, "symbol").unwrap_or_default()).trim_end().to_owned(),
    }
}

/// A model may give one without a list, and a number without quotes.
fn texts(args: &Value, name: &str) -> Result<Vec<String>, String> {
    let given = args[name].as_array().map_or(std::slice::from_ref(&args[name]), Vec::as_slice);
    let read = |value: &Value| match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(format!("`{name}` must be a list of strings.")),
    };
    given.iter().filter(|value| !value.is_null()).map(read).collect()
}

fn spots(args: &Value, name: &str) -> Result<Vec<Spot>, String> {
    texts(args, name)?.iter().map(|spot| spot.parse().map_err(|why| format!("In `{name}`, {why}."))).collect()
}

pub fn applies(args: &Value) -> bool {
    flag(args, "apply") == Some(true)
}

pub fn forces(args: &Value) -> bool {
    flag(args, "force") == Some(true)
}

//! `rename` and `move`.

use anyhow::Result;

use super::arguments::{Move, Rename, Writing};
use super::navigate::spinner;
use super::{print, settings, warn};
use crate::edit::{Action, Decisions, Request};
use crate::host::Link;
use crate::query::{Asker, Operation, Question};
use crate::search::Scope;

pub async fn rename(Rename { file, symbol, fragment, to, writing }: Rename) -> Result<bool> {
    let symbol =
        Question { file_path: file, symbol: Some(symbol), fragment, ..Question::of(Operation::FindReferences) };
    edit(|_| Action::Rename { symbol, to }, writing).await
}

pub async fn relocate(Move { from, to, writing }: Move) -> Result<bool> {
    edit(|scope| Action::moving(scope, &from, &to), writing).await
}

async fn edit(action: impl FnOnce(&Scope) -> Action, writing: Writing) -> Result<bool> {
    let Writing { apply, force, no_check, timeout, json, edit, keep } = writing;
    let settings = settings()?;
    let scope = Scope::resolve(&settings);
    scope.problems.iter().for_each(warn);
    let mut asker = Asker::new(&settings, &scope);
    asker.timeout = timeout.unwrap_or(asker.timeout);
    let request = Request {
        action: action(&scope),
        decisions: Decisions::new(&scope, edit, keep),
        may_write_external: settings.may_write_external,
    };
    let (link, (spinner, mut show)) = (Link::new(), spinner());
    let mut outcome = link.plan(asker.clone(), request, &mut show).await;
    if apply {
        outcome = link.apply((!no_check).then_some(asker), outcome, (force, &settings.home), show).await;
    }
    spinner.finish_and_clear();
    link.close().await;
    print(if json { serde_json::to_string(&outcome.report)? } else { outcome.to_text(&settings.opened) })?;
    Ok(outcome.is_a_success(apply))
}

//! The commands that write.

use anyhow::Result;

use super::arguments::{Delete, Move, Rename, Signature, Writing};
use super::navigate::spinner;
use super::{print, settings, usage_error, warn};
use crate::edit::{Action, Decisions, Parameters, Request};
use crate::host::Link;
use crate::query::{Asker, Question};
use crate::search::Scope;

pub async fn rename(Rename { file, symbol, fragment, to, mentions, writing }: Rename) -> Result<bool> {
    edit(|_| Action::Rename { symbol: Question::about(symbol, file, fragment), to }, mentions, writing).await
}

pub async fn relocate(Move { from, to, symbol, file, fragment, destination, mentions, writing }: Move) -> Result<bool> {
    let action = |scope: &Scope| match destination {
        Some(to) => Action::Extract { symbols: Question::about_each(symbol, file, fragment), to: scope.locate(to) },
        None => Action::moving(scope, &from.unwrap_or_default(), &to.unwrap_or_default()),
    };
    edit(action, mentions, writing).await
}

pub async fn signature(arguments: Signature) -> Result<bool> {
    let Signature { file, symbol, fragment, add, value, remove, order, writing } = arguments;
    let parameters = Parameters::new((add, value), remove, order).unwrap_or_else(|why| usage_error("signature", &why));
    edit(|_| Action::Signature { symbol: Question::about(symbol, file, fragment), parameters }, false, writing).await
}

pub async fn delete(Delete { file, symbol, fragment, writing }: Delete) -> Result<bool> {
    edit(|_| Action::Delete { symbols: Question::about_each(symbol, file, fragment) }, false, writing).await
}

async fn edit(action: impl FnOnce(&Scope) -> Action, rewrites_mentions: bool, writing: Writing) -> Result<bool> {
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
        rewrites_mentions,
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

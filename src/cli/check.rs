//! `check`.

use std::process::ExitCode;

use anyhow::Result;

use super::arguments::Check;
use super::navigate::spinner;
use super::{print, settings, warn};
use crate::check::Request;
use crate::host::Link;
use crate::query::{Asker, Status};
use crate::search::Scope;

/// Nothing new was found, and something was not checked.
const PARTIAL: u8 = 3;

pub async fn check(Check { paths, since, all, timeout, json }: Check) -> Result<ExitCode> {
    let settings = settings()?;
    let scope = Scope::resolve(&settings);
    scope.problems.iter().for_each(warn);
    let mut asker = Asker::new(&settings, &scope);
    asker.timeout = timeout.unwrap_or(asker.timeout);
    let request =
        Request { paths: paths.iter().map(|path| scope.locate(path)).collect(), since, all, ..Request::default() };
    let (link, (spinner, show)) = (Link::new(), spinner());
    let outcome = link.check(asker, request, show).await;
    spinner.finish_and_clear();
    link.close().await;
    print(if json { serde_json::to_string(&outcome)? } else { outcome.to_text(&settings.opened) })?;
    Ok(match (outcome.status, outcome.new_errors()) {
        (Status::Complete, 0) => ExitCode::SUCCESS,
        (Status::Partial, 0) => PARTIAL.into(),
        _ => ExitCode::FAILURE,
    })
}

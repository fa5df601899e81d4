//! `check` and its formats, and `pre-commit`.

mod commit;
mod github;
mod run;
mod sarif;

use std::process::ExitCode;

use anyhow::Result;

pub use self::commit::pre_commit;
use self::run::Checking;
use super::arguments::{Check, CheckFormat};
use super::print;
use crate::check::Request;
use crate::query::Status;

/// Nothing new was found, and something was not checked.
const PARTIAL: u8 = 3;

pub async fn check(Check { paths, since, merge_base, all, timeout, format, json }: Check) -> Result<ExitCode> {
    let checking = Checking::here(timeout)?;
    let paths = paths.iter().map(|path| checking.scope.locate(path)).collect();
    let outcome = checking.run(Request { paths, since, merge_base, all, ..Request::default() }).await;
    let opened = &checking.settings.opened;
    let top = checking.settings.worktree.as_ref().unwrap_or(opened);
    print(match if json { CheckFormat::Json } else { format } {
        CheckFormat::Text => outcome.to_text(opened),
        CheckFormat::Json => serde_json::to_string(&outcome)?,
        CheckFormat::Sarif => sarif::log(&outcome, top).to_string(),
        CheckFormat::Github => github::commands(&outcome, top),
    })?;
    Ok(match (outcome.status, outcome.new_errors()) {
        (Status::Complete, 0) => ExitCode::SUCCESS,
        (Status::Partial, 0) => PARTIAL.into(),
        _ => ExitCode::FAILURE,
    })
}

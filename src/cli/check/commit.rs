//! `pre-commit`: the errors that the commit being made would bring. Nothing is stashed, and no file is touched.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use super::run::Checking;
use crate::check::{Earlier, Finding, Outcome, Request};
use crate::cli::arguments::PreCommit;
use crate::cli::{git, print, warn};
use crate::query::Status;
use crate::text::decode;

const DIFF: [&str; 4] = ["diff", "--name-only", "--no-renames", "--ignore-submodules"];
const NOT_ALL_STAGED: &str =
    "Some changes are not staged. The files were read as they are on disk, so the commit alone may differ.";

pub async fn pre_commit(PreCommit { strict, timeout }: PreCommit) -> Result<ExitCode> {
    let checking = Checking::here(timeout)?;
    let (is_complete, errors) = match check_staged(&checking).await {
        Ok(None) => return Ok(ExitCode::SUCCESS),
        Ok(Some(outcome)) => {
            print(outcome.to_text(&checking.settings.opened))?;
            (outcome.status == Status::Complete, outcome.new_errors())
        }
        Err(why) => {
            warn(why);
            (false, 0)
        }
    };
    if errors > 0 || (strict && !is_complete) {
        warn("the commit is stopped. `git commit --no-verify` makes it all the same.");
        return Ok(ExitCode::FAILURE);
    }
    if !is_complete {
        warn("not everything was checked, and the commit goes ahead.");
    }
    Ok(ExitCode::SUCCESS)
}

/// `None` where there is nothing to check.
async fn check_staged(checking: &Checking) -> Result<Option<Outcome>, String> {
    let top = git::place(&checking.settings.opened, &["--show-toplevel"])?;
    if !git::has_commit(&top, "HEAD") {
        warn("a first commit has nothing to be compared with. `sextant check` lists all its errors.");
        return Ok(None);
    }
    let staged = git::names(&top, &[&DIFF[..], &["--cached"]].concat())?;
    if staged.is_empty() {
        warn("nothing is staged, so nothing was checked.");
        return Ok(None);
    }
    let is_whole = git::names(&top, &DIFF)?.is_empty()
        && git::names(&top, &["ls-files", "--others", "--exclude-standard", "--directory", "--no-empty-directory"])?
            .is_empty();
    // The changes that are left out are then on both sides, so their errors are not the commit's.
    let earlier = (!is_whole).then(|| staged.iter().map(|name| committed(&top, name)).collect());
    let mut outcome = checking.run(Request { earlier, ..Request::default() }).await;
    if outcome.new_errors() > 0 && git::has_commit(&top, "MERGE_HEAD") {
        let theirs = checking.run(Request { since: Some("MERGE_HEAD".to_owned()), ..Request::default() }).await;
        keep_those_new_to_both(&mut outcome, theirs);
    }
    if !is_whole {
        outcome.since = "HEAD".to_owned();
        warn(NOT_ALL_STAGED);
    }
    Ok(Some(outcome))
}

fn committed(top: &Path, name: &str) -> Earlier {
    let bytes = git::output(top, &["cat-file", "--filters", &format!("HEAD:{name}")]);
    Earlier { path: top.join(name), text: bytes.ok().map(|bytes| decode(&bytes)) }
}

/// An error that the merged branch had is not the merge's.
fn keep_those_new_to_both(ours: &mut Outcome, theirs: Outcome) {
    let is_same = |a: &Finding, b: &Finding| (&a.path, a.line, &a.message) == (&b.path, b.line, &b.message);
    let before = ours.errors.len();
    ours.errors.retain(|error| theirs.errors.iter().any(|other| is_same(error, other)));
    ours.known += before - ours.errors.len();
    if theirs.status != Status::Complete {
        ours.status = Status::Partial;
        ours.notes.extend(theirs.notes);
    }
}

//! Writing a plan: all of it, or nothing.

use std::path::Path;

use super::bytes::{hash, spliced};
use super::change::moved;
use super::plan::{FilePlan, Plan};
use super::write::{Failure, Rewrite, Write};
use super::{Outcome, notes};
use crate::check::Earlier;
use crate::query::{Note, Status};
use crate::text::{decode, read_bytes, read_source};

/// Writes the outcome's plan, and returns what the files were before. `state` is the user's state folder.
pub fn apply(outcome: &mut Outcome, force: bool, state: Option<&Path>) -> Option<Vec<Earlier>> {
    let Some(plan) = outcome.writable(force).cloned() else {
        let could_be_forced = outcome.writable(true).is_some();
        outcome.report.notes.extend(could_be_forced.then(notes::not_whole));
        return None;
    };
    let report = &mut outcome.report;
    match write(plan, state, &mut report.notes) {
        Ok(earlier) => {
            report.applied = true;
            Some(earlier)
        }
        Err(Failure { why, is_partly_written }) => {
            report.notes.insert(0, why);
            (report.status, report.is_partly_written, outcome.diff) =
                (Status::Failed, is_partly_written, String::new());
            None
        }
    }
}

fn write(plan: Plan, state: Option<&Path>, remarks: &mut Vec<Note>) -> Result<Vec<Earlier>, Failure> {
    let state = state.ok_or_else(|| notes::cannot_write(Path::new("The journal"), "there is no home folder"))?;
    let files = plan.files.iter().map(rewrite).collect::<Result<_, _>>()?;
    let write = Write { directory: plan.project, files, moves: plan.moves };
    let earlier = earlier(&write);
    write.carry_out(state, remarks).map(|()| earlier)
}

fn rewrite(FilePlan { path, hash: expected, splices }: &FilePlan) -> Result<Rewrite, Note> {
    let old = read_bytes(path).ok().filter(|old| hash(old) == *expected).ok_or_else(|| notes::changed(path))?;
    let new = spliced(&old, splices).ok_or_else(|| notes::changed(path))?;
    Ok(Rewrite { path: path.clone(), old, new })
}

/// Every file that the plan touches, as it is before.
fn earlier(write: &Write) -> Vec<Earlier> {
    let mut all: Vec<Earlier> = Vec::new();
    for it in &write.moves {
        for path in ignore::WalkBuilder::new(&it.from).hidden(false).build().flatten().map(|it| it.into_path()) {
            let Some(text) = read_source(&path).ok().filter(|text| !text.contains('\0')) else { continue };
            all.push(Earlier { path: moved(&write.moves, &path), text: None });
            all.push(Earlier { path, text: Some(text) });
        }
    }
    all.extend(write.files.iter().map(|file| Earlier { path: file.path.clone(), text: Some(decode(&file.old)) }));
    all
}

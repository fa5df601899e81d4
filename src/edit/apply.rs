//! Writing a plan: all of it, or nothing.

use std::path::{Path, PathBuf};

use super::bytes::{hash, spliced};
use super::plan::{FilePlan, Plan};
use super::write::{Failure, Rewrite, Write};
use super::{Outcome, notes};
use crate::check::{self, Earlier};
use crate::lang::{Move, moved};
use crate::note::Note;
use crate::query::Status;
use crate::text::{decode, read_bytes, read_source};

/// A write that was carried out.
pub struct Written {
    write: Write,
    state: PathBuf,
    pub(super) is_forced: bool,
    /// The check that compares the project with what the files were before.
    pub request: check::Request,
}

impl Written {
    /// It fails, and changes nothing, if one of its files has been edited since.
    pub(super) fn undo(self, remarks: &mut Vec<Note>) -> Result<(), Failure> {
        let Write { directory, files, moves, hollow } = self.write;
        let restored = |Rewrite { path, old, new }| Rewrite { path: moved(&moves, &path), old: new, new: old };
        let files = files.into_iter().map(restored).collect();
        let moves = moves.iter().map(|one| Move { from: one.to.clone(), to: one.from.clone() }).collect();
        Write { directory, files, moves, hollow }.carry_out(&self.state, remarks)
    }
}

/// Writes the outcome's plan. `state` is the user's state folder.
pub fn apply(outcome: &mut Outcome, force: bool, state: Option<&Path>) -> Option<Written> {
    let Some(plan) = outcome.writable(force).cloned() else {
        let could_be_forced = outcome.writable(true).is_some();
        outcome.report.notes.extend(could_be_forced.then(notes::not_whole));
        return None;
    };
    let report = &mut outcome.report;
    match write(plan, state, &mut report.notes) {
        Ok(written) => {
            report.applied = true;
            Some(Written { is_forced: force, ..written })
        }
        Err(Failure { why, is_partly_written }) => {
            report.notes.insert(0, why);
            (report.status, report.is_partly_written, outcome.diff) =
                (Status::Failed, is_partly_written, String::new());
            None
        }
    }
}

fn write(plan: Plan, state: Option<&Path>, remarks: &mut Vec<Note>) -> Result<Written, Failure> {
    let state = state.ok_or_else(|| notes::cannot_write(Path::new("The journal"), "there is no home folder"))?;
    let files = plan.files.iter().map(rewrite).collect::<Result<_, _>>()?;
    let hollow = plan.files.iter().filter(|file| file.is_new).map(|file| file.path.clone()).collect();
    let write = Write { directory: plan.project, files, moves: plan.moves, hollow };
    let request = check::Request {
        earlier: Some(earlier(&write)),
        moves: write.moves.iter().map(Move::ends).collect(),
        ..check::Request::default()
    };
    write.carry_out(state, remarks)?;
    Ok(Written { write, state: state.to_owned(), is_forced: false, request })
}

fn rewrite(FilePlan { path, hash: expected, is_new, splices }: &FilePlan) -> Result<Rewrite, Note> {
    let old = if *is_new { Some(Vec::new()) } else { read_bytes(path).ok() };
    let old = old.filter(|old| hash(old) == *expected).ok_or_else(|| notes::changed(path))?;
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
    let text = |file: &Rewrite| (!write.hollow.contains(&file.path)).then(|| decode(&file.old));
    all.extend(write.files.iter().map(|file| Earlier { path: file.path.clone(), text: text(file) }));
    all
}

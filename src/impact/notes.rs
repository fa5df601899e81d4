//! Why an answer about a change is not complete.

use std::path::PathBuf;

use crate::check::Changes;
use crate::checker::Failure;
use crate::lang::FilePosition;
use crate::note::{ASK_AGAIN, Code, Note, Weight, note, some_of};
use crate::project::Workspace;
use crate::text::count;

pub fn not_declared_here(name: &str) -> Note {
    Note::failure(
        Code::DeclaredInDependency,
        format!("The project has no declaration of `{name}`."),
        "Name one of its own.",
    )
}

pub fn unknown_files(changes: &Changes) -> Vec<Note> {
    let mut notes = Vec::new();
    if !changes.unknown.is_empty() {
        let files: Vec<PathBuf> = changes.unknown.iter().cloned().collect();
        let message =
            format!("What {} held before is not known, so its declarations are not compared.", some_of(&files));
        notes.push(Note::doubt(Code::NoBaseline, message, "The tests are listed as if all of it had changed."));
    }
    let absent: Vec<PathBuf> = changes.not_checked_out.iter().cloned().collect();
    notes.extend((!absent.is_empty()).then(|| Note::not_checked_out(&absent)));
    notes
}

pub fn unsearched(workspace: &Workspace) -> Option<Note> {
    let gaps = workspace.gaps();
    let doubt = Note::doubt(
        Code::NotSearched,
        "Some files could not be read, and may be tests or lead to some.".to_owned(),
        "",
    );
    (!gaps.is_empty()).then(|| doubt.because(gaps.join(" ")))
}

pub fn not_configured(failure: &Failure) -> Note {
    match failure {
        Failure::Changed(path) => {
            note(Weight::Passing, Code::FilesChanged, format!("{} changed meanwhile.", path.display()), "", ASK_AGAIN)
        }
        Failure::Unable(why) => {
            let message = format!("The build's tests are not known: its program {why}.");
            Note::doubt(Code::CheckerFailed, message, "Each file that is named as a test is listed.")
        }
    }
}

pub fn followed_so_far(name: &str, steps: usize) -> Note {
    let message = format!(
        "From `{name}` on, {} from the change, the likely tests are a guess by spelling. The list itself is whole.",
        count(steps.saturating_sub(1), "step")
    );
    Note::remark(Code::StoppedEarly, message, "A longer time limit verifies more.")
}

pub fn may_be_unused(declared: &FilePosition) -> Note {
    let message = format!(
        "`{}` at {declared:?} may be unused now, but some places that spell it could not be verified.",
        declared.word()
    );
    Note::doubt(Code::Unverified, message, "`findReferences` lists them.")
}

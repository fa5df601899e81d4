//! Every reason for which a check is not complete, and its remarks.

use std::path::{Path, PathBuf};

use crate::backend::Doubt;
use crate::checker::Failure;
use crate::lang::FilePosition;
use crate::note::{Code, Fault, Note, some_of};
use crate::query::Asker;
use crate::text::{clip, count};

pub const HIDDEN_BY_OLD_ERRORS: &str = "They may hide new ones.";

fn note(code: Code, message: String, cause: &str, suggestion: &str) -> Note {
    Note::doubt(code, message, suggestion).because(cause.to_owned())
}

pub fn kept_changing() -> Note {
    note(Code::FilesChanged, "The files kept changing.".to_owned(), "", "Run `sextant check` once they are at rest.")
}

pub fn goes_on(limit: Fault) -> Note {
    Note { suggestion: "It goes on in the background: check again.".to_owned(), ..limit.into() }
}

pub fn no_merge_base(revision: &str) -> Note {
    let message = format!("HEAD and `{}` have no common ancestor here.", clip(revision, 100));
    note(Code::UnknownRevision, message, "", "In a shallow clone, fetch the history of both: git fetch --unshallow")
}

pub fn checker_missing(name: &str, folder: &Path, why: &str) -> Note {
    let message = format!("The checker of {} is {name}, and {why}.", folder.display());
    note(Code::CheckerMissing, message, "The language server answers in its place.", "")
}

pub fn checker_failed(name: &str, subject: &Path, why: &str) -> Note {
    let message = format!("For {}, {name} {}.", subject.display(), why.trim_end_matches('.'));
    note(
        Code::CheckerFailed,
        message,
        "",
        "Mend that, or name it in `check.disable` to have the language server answer alone.",
    )
}

pub fn of_failure(what: &str, failure: Failure) -> Note {
    match failure {
        Failure::Changed(path) => Doubt::FileChanged(path).into(),
        Failure::Unable(why) => note(Code::NotChecked, format!("{what} {}.", why.trim_end_matches('.')), "", ""),
    }
}

pub fn stopped_early(name: &str) -> Note {
    note(Code::StoppedEarly, format!("{name} stops at these errors."), "", "Check again once they are mended.")
}

pub fn removed_name(first: &FilePosition, all: usize) -> Note {
    let message =
        format!("`{}` is gone, and {} may still use it, such as {first:?}.", first.word(), count(all, "place"));
    note(Code::FileNotChecked, message, "The language's tools take no missing function or module for an error.", "")
}

pub fn unless_checkable(path: &Path, asker: &Asker) -> Option<Note> {
    if !path.starts_with(asker.checkout()) && !asker.checkout().starts_with(path) && !asker.scope.is_external(path) {
        let message = format!("{} is outside the project and its external directories.", path.display());
        return Some(note(Code::OutsideProject, message, "", "Check from a folder of its own project."));
    }
    let message = format!("{} does not exist.", path.display());
    (!path.exists()).then(|| note(Code::FileNotFound, message, "", "Name a file or a folder, or none."))
}

pub fn git(why: String) -> Note {
    note(Code::NoBaseline, format!("The baseline cannot be read: {why}."), "", "Mend that, and check again.")
}

pub fn unknown_revision(revision: &str) -> Note {
    let message = format!("`{}` names no commit here.", clip(revision, 100));
    note(Code::UnknownRevision, message, "", "Give a branch, a tag or a commit of the project's repository.")
}

pub fn no_commit(project: &Path) -> Note {
    let message = format!("No commit holds {}, so it is compared with nothing.", project.display());
    note(Code::NoCommit, message, "Every file is checked, and every error counts as new.", "")
}

pub fn external_without_commit(folder: &Path) -> Note {
    let message = format!("No commit holds {}.", folder.display());
    note(Code::NoCommit, message, "Only its files that are newer than the project's commit count as changed.", "")
}

pub fn no_baseline(files: &[PathBuf], why: &str) -> Note {
    let message = format!("The errors in {} may be older than the baseline.", some_of(files));
    note(Code::NoBaseline, message, why, "")
}

pub fn old_text_unknown(files: &[PathBuf]) -> String {
    format!("Nothing kept the old text of {}.", some_of(files))
}

pub fn no_server(files: &[PathBuf]) -> Note {
    let message = format!("No language server checks {}.", some_of(files));
    note(Code::NoServer, message, "", "Run the project's own checker on that.")
}

pub fn unchecked(server: &str, files: &[PathBuf], why: &str) -> Note {
    let message = format!("{server} does not check all of {}: {}.", some_of(files), why.trim_end_matches('.'));
    note(Code::FileNotChecked, message, "", "")
}

pub fn not_reached(files: &[PathBuf]) -> Note {
    note(Code::NotChecked, format!("Not checked: {}.", some_of(files)), "", "")
}

pub fn taken_in(files: &[PathBuf]) -> Note {
    let message = format!("The build does not take in {}.", some_of(files));
    note(Code::NotInProject, message, "It was checked as if its parent module declared it.", "Declare it there.")
}

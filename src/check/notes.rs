//! Every reason for which a check is not complete, and its remarks.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::one_line;
use crate::backend::{Doubt, Fault, FilePosition};
use crate::checker::Failure;
use crate::query::{self, Asker};
use crate::text::{clip, count};

const MAX_NAMED_FILES: usize = 5;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub code: String,
    pub message: String,
    pub cause: String,
    pub suggestion: String,
}

fn note(code: &str, message: String, cause: &str, suggestion: &str) -> Note {
    Note { code: code.to_owned(), message, cause: cause.to_owned(), suggestion: suggestion.to_owned() }
}

fn some_of(paths: &[PathBuf]) -> String {
    let names: Vec<_> = paths.iter().take(MAX_NAMED_FILES).map(|path| path.to_string_lossy()).collect();
    match paths.len() - names.len() {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

impl Note {
    pub fn to_line(&self, base: &Path) -> String {
        let text = [&self.message, &self.cause, &self.suggestion].map(String::as_str).join(" ");
        let prefix = format!("{}{}", base.display(), std::path::MAIN_SEPARATOR);
        let text = if base.parent().is_some() { text.replace(&prefix, "") } else { text };
        format!("[{}] {}", self.code, one_line(&text, 800))
    }

    /// Whether more time may remove it.
    pub fn is_about_time(&self) -> bool {
        ["TIME_LIMIT", "SERVER_BUSY"].contains(&&*self.code)
    }

    /// Whether checking again at once may be free of it.
    pub fn is_passing(&self) -> bool {
        ["FILES_CHANGED", "SERVER_RESTARTED"].contains(&&*self.code)
    }

    /// Whether it follows from the files alone.
    pub fn is_lasting(&self) -> bool {
        ["FILE_NOT_CHECKED", "NO_SERVER", "NO_COMMIT", "NOT_IN_PROJECT", "STOPPED_EARLY", "CHECKER_MISSING"]
            .contains(&&*self.code)
    }

    /// Whether mending the new errors may remove it.
    pub fn may_follow_from_errors(&self) -> bool {
        ["FILE_NOT_CHECKED", "NO_BASELINE"].contains(&&*self.code)
    }

    pub fn kept_changing() -> Self {
        note("FILES_CHANGED", "The files kept changing.".to_owned(), "", "Run `sextant check` once they are at rest.")
    }

    pub(super) fn goes_on(limit: Fault) -> Self {
        Self { suggestion: "It goes on in the background: check again.".to_owned(), ..limit.into() }
    }

    pub(super) fn no_merge_base(revision: &str) -> Self {
        let message = format!("HEAD and `{}` have no common ancestor here.", clip(revision, 100));
        note("UNKNOWN_REVISION", message, "", "In a shallow clone, fetch the history of both: git fetch --unshallow")
    }

    pub(super) fn checker_missing(name: &str, folder: &Path, why: &str) -> Self {
        let message = format!("The checker of {} is {name}, and {why}.", folder.display());
        note("CHECKER_MISSING", message, "The language server answers in its place.", "")
    }

    pub(super) fn checker_failed(name: &str, subject: &Path, why: &str) -> Self {
        let message = format!("For {}, {name} {}.", subject.display(), why.trim_end_matches('.'));
        note(
            "CHECKER_FAILED",
            message,
            "",
            "Mend that, or name it in `check.disable` to have the language server answer alone.",
        )
    }

    pub(super) fn of_failure(what: &str, failure: Failure) -> Self {
        match failure {
            Failure::Changed(path) => Doubt::FileChanged(path).into(),
            Failure::Unable(why) => note("NOT_CHECKED", format!("{what} {}.", why.trim_end_matches('.')), "", ""),
        }
    }

    pub(super) fn stopped_early(name: &str) -> Self {
        note("STOPPED_EARLY", format!("{name} stops at these errors."), "", "Check again once they are mended.")
    }

    pub(super) fn not_checked_out(files: &[PathBuf]) -> Self {
        let message = format!("The sparse checkout leaves out {}, which may use what has changed.", some_of(files));
        note("FILE_NOT_CHECKED", message, "", "`git sparse-checkout add` brings a folder in.")
    }

    pub(super) fn removed_name(first: &FilePosition, all: usize) -> Self {
        let message =
            format!("`{}` is gone, and {} may still use it, such as {first:?}.", first.word(), count(all, "place"));
        note("FILE_NOT_CHECKED", message, "The language's tools take no missing function or module for an error.", "")
    }

    pub(super) fn unless_checkable(path: &Path, asker: &Asker) -> Option<Self> {
        if !path.starts_with(asker.checkout()) && !asker.checkout().starts_with(path) && !asker.scope.is_external(path)
        {
            let message = format!("{} is outside the project and its external directories.", path.display());
            return Some(note("OUTSIDE_PROJECT", message, "", "Check from a folder of its own project."));
        }
        let message = format!("{} does not exist.", path.display());
        (!path.exists()).then(|| note("FILE_NOT_FOUND", message, "", "Name a file or a folder, or none."))
    }

    pub fn git(why: String) -> Self {
        note("NO_BASELINE", format!("The baseline cannot be read: {why}."), "", "Mend that, and check again.")
    }

    pub(super) fn unknown_revision(revision: &str) -> Self {
        let message = format!("`{}` names no commit here.", clip(revision, 100));
        note("UNKNOWN_REVISION", message, "", "Give a branch, a tag or a commit of the project's repository.")
    }

    pub(super) fn no_commit(project: &Path) -> Self {
        let message = format!("No commit holds {}, so it is compared with nothing.", project.display());
        note("NO_COMMIT", message, "Every file is checked, and every error counts as new.", "")
    }

    pub(super) fn external_without_commit(folder: &Path) -> Self {
        let message = format!("No commit holds {}.", folder.display());
        note("NO_COMMIT", message, "Only its files that are newer than the project's commit count as changed.", "")
    }

    pub(super) fn no_baseline(files: &[PathBuf], why: &str) -> Self {
        let message = format!("The errors in {} may be older than the baseline.", some_of(files));
        note("NO_BASELINE", message, why, "")
    }

    pub(super) fn old_text_unknown(files: &[PathBuf]) -> String {
        format!("Nothing kept the old text of {}.", some_of(files))
    }

    pub(super) fn no_server(files: &[PathBuf]) -> Self {
        let message = format!("No language server checks {}.", some_of(files));
        note("NO_SERVER", message, "", "Run the project's own checker on that.")
    }

    pub(super) fn unchecked(server: &str, files: &[PathBuf], why: &str) -> Self {
        let message = format!("{server} does not check all of {}: {}.", some_of(files), why.trim_end_matches('.'));
        note("FILE_NOT_CHECKED", message, "", "")
    }

    pub(super) fn not_reached(files: &[PathBuf]) -> Self {
        note("NOT_CHECKED", format!("Not checked: {}.", some_of(files)), "", "")
    }
}

impl From<query::Note> for Note {
    fn from(query::Note { code, message, cause, suggestion, .. }: query::Note) -> Self {
        Self { code, message, cause, suggestion }
    }
}

impl From<Fault> for Note {
    fn from(fault: Fault) -> Self {
        query::Note::from(fault).into()
    }
}

impl From<Doubt> for Note {
    fn from(doubt: Doubt) -> Self {
        query::Note::from(doubt).into()
    }
}

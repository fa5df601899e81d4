//! What a check found, in the shape of its JSON, and as text.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Request;
use crate::backend::{Diagnostic, Doubt, Fault, Source};
use crate::query::{self, Asker, Coverage, Status};
use crate::text::{Place, clip, count};

/// How many errors the text lists. The JSON has all.
const MAX_LISTED: usize = 100;
const MAX_NAMED_FILES: usize = 5;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    pub since: String,
    /// How many were checked.
    pub files: usize,
    /// How many of their errors the baseline had too.
    pub known: usize,
    pub notes: Vec<Note>,
    pub errors: Vec<Finding>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    pub path: PathBuf,
    pub line: u32,
    pub column: u32,
    pub severity: String,
    pub code: Option<Value>,
    pub message: String,
    pub text: String,
    /// The baseline had it too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub known: bool,
    /// The declaration around it.
    #[serde(skip)]
    pub container: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub code: String,
    pub message: String,
    pub cause: String,
    pub suggestion: String,
}

/// A check's findings so far.
#[derive(Default)]
pub struct Tally {
    /// The errors of each file that was checked.
    pub files: BTreeMap<PathBuf, Vec<Finding>>,
    /// For each server's part, and for each thing that was left out, the proof or why there is none.
    pub parts: Vec<Result<Coverage, Vec<Note>>>,
    pub remarks: Vec<Note>,
    /// The changed files as they were checked.
    pub texts: Vec<Arc<Source>>,
}

impl Tally {
    pub fn doubts(&self) -> impl Iterator<Item = &Note> {
        self.parts.iter().filter_map(|part| part.as_ref().err()).flatten()
    }

    /// Whether checking again at once may be free of a doubt.
    pub fn is_spoilt(&self) -> bool {
        self.doubts().any(|note| ["FILES_CHANGED", "SERVER_RESTARTED"].contains(&&*note.code))
    }
}

impl Outcome {
    pub(super) fn of(since: String, tally: Tally, lists_known: bool) -> Self {
        let status = if tally.parts.iter().all(Result::is_ok) { Status::Complete } else { Status::Partial };
        let mut notes: Vec<Note> = Vec::new();
        for note in tally.doubts().chain(&tally.remarks) {
            let is_repeated = notes.contains(note) || notes.iter().filter(|it| it.code == note.code).count() >= 3;
            notes.extend((!is_repeated).then(|| note.clone()));
        }
        let (files, mut errors) = (tally.files.len(), tally.files.into_values().flatten().collect::<Vec<_>>());
        let known = errors.iter().filter(|error| error.known).count();
        errors.retain(|error| lists_known || !error.known);
        Self { status, since, files, known, notes, errors }
    }

    pub(super) fn failed(request: &Request, why: Note) -> Self {
        let since = request.since.clone().unwrap_or_else(|| "HEAD".to_owned());
        let status = if why.code == "TIME_LIMIT" { Status::Partial } else { Status::Failed };
        Self { status, since, files: 0, known: 0, notes: vec![why], errors: Vec::new() }
    }

    /// When the request never reached a host, or its answer never came back.
    pub fn undelivered(request: &Request, why: &str) -> Self {
        Self::failed(request, Fault::Internal(why.to_owned()).into())
    }

    pub fn new_errors(&self) -> usize {
        self.errors.iter().filter(|error| !error.known).count()
    }

    /// Paths below `base` are written from there.
    pub fn to_text(&self, base: &Path) -> String {
        let found = match self.new_errors() {
            0 => "no new errors".to_owned(),
            errors => count(errors, "new error"),
        };
        let known =
            if self.known > 0 { format!(", {} from before", count(self.known, "error")) } else { String::new() };
        let since = if self.since == "nothing" { String::new() } else { format!(" since {}", self.since) };
        let files = count(self.files, "file");
        let mut text = match self.status {
            Status::Complete => format!("complete: {found}{since} ({files} checked{known})"),
            Status::Partial => format!("partial: {found}{since} in what was checked ({files}{known})"),
            Status::Failed => "failed: nothing was checked".to_owned(),
        };
        let mut errors: Vec<_> = self.errors.iter().collect();
        errors.sort_by_key(|error| error.known);
        for error in errors.iter().take(MAX_LISTED) {
            let age = if error.known { " (from before)" } else { "" };
            _ = write!(text, "\n{}{age}\n    {}", error.to_line(base), one_line(&error.text, 200));
        }
        if errors.len() > MAX_LISTED {
            _ = write!(text, "\nand {} more; give a path to see those of one folder", errors.len() - MAX_LISTED);
        }
        self.notes.iter().for_each(|note| _ = write!(text, "\n{}", note.to_line(base)));
        text
    }
}

impl Finding {
    pub(super) fn of(Diagnostic { position, message, code, .. }: &Diagnostic, known: bool) -> Self {
        let (Place { line, column }, path) = (position.place(), position.path().to_owned());
        let (severity, code, message) = ("error".to_owned(), code.clone(), clip(message, 1000));
        let container = position.syntax().container(position.offset);
        Self { path, line, column, severity, code, message, text: position.line_text(), known, container }
    }

    pub(super) fn to_line(&self, base: &Path) -> String {
        format!("{}:{}:{} {}", shown(&self.path, base), self.line, self.column, one_line(&self.message, 300))
    }
}

pub fn shown(path: &Path, base: &Path) -> String {
    one_line(&path.strip_prefix(base).unwrap_or(path).to_string_lossy(), 300)
}

/// Text from a file or a server can then neither begin a line of its own nor steer a terminal.
pub fn one_line(text: &str, limit: usize) -> String {
    let words = text.split(|it: char| it.is_whitespace() || it.is_control()).filter(|word| !word.is_empty());
    clip(&words.collect::<Vec<_>>().join(" "), limit)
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
    pub(super) fn is_about_time(&self) -> bool {
        ["TIME_LIMIT", "SERVER_BUSY"].contains(&&*self.code)
    }

    pub(super) fn unless_checkable(path: &Path, asker: &Asker) -> Option<Self> {
        if !path.starts_with(asker.project()) && !asker.project().starts_with(path) && !asker.scope.is_external(path) {
            let message = format!("{} is outside the project and its external directories.", path.display());
            return Some(note("OUTSIDE_PROJECT", message, "", "Check from a folder of its own project."));
        }
        let message = format!("{} does not exist.", path.display());
        (!path.exists()).then(|| note("FILE_NOT_FOUND", message, "", "Name a file or a folder, or none."))
    }

    pub(super) fn git(why: String) -> Self {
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

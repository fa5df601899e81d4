//! What a check found, in the shape of its JSON, and as text.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

use super::witnesses::Witnesses;
use super::{Changes, Names, Request};
use crate::backend::Diagnostic;
use crate::checker::About;
use crate::note::{Code, Fault, Note, Weight};
use crate::query::Status;
use crate::text::{Place, clip, count, one_line};

/// How many errors the text lists. The JSON has all.
const MAX_LISTED: usize = 100;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    pub since: String,
    /// How many were checked.
    pub files: usize,
    /// How many of their errors the baseline had too.
    pub known: usize,
    pub checkers: Vec<CheckerRun>,
    pub notes: Vec<Note>,
    pub errors: Vec<Finding>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CheckerRun {
    pub name: String,
    pub directory: PathBuf,
    /// How long this check waited for it.
    pub seconds: f64,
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
    #[serde(skip)]
    pub age: Age,
    /// The declaration around a new one.
    #[serde(skip)]
    pub container: Option<String>,
    /// The word at its place.
    #[serde(skip)]
    pub word: String,
    /// It is from the first answer.
    #[serde(skip)]
    pub is_early: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Age {
    #[default]
    New,
    /// The baseline's errors are not known well enough to tell.
    Unsure,
    Known,
}

/// A check's findings so far.
#[derive(Default)]
pub struct Tally {
    /// Those that a checker or a server has judged.
    pub files: BTreeSet<PathBuf>,
    pub doubts: Vec<Note>,
    pub remarks: Vec<Note>,
    /// Every file at stake has been judged, proved independent or doubted. Without that, no lack of doubts is a proof.
    pub is_accounted_for: bool,
    pub names: Arc<Names>,
    /// By who reported them.
    findings: BTreeMap<u64, Vec<Finding>>,
    /// A server's, until a checker has judged their file.
    early: Vec<Finding>,
    /// The builds that have no verdict yet, each with its checker and its subject.
    pub(super) unfinished: BTreeMap<u64, (String, PathBuf)>,
    /// Each checker in a folder, with when its first run began and its last one ended.
    checkers: BTreeMap<(String, PathBuf), (Instant, Instant)>,
    pub(super) witnesses: Witnesses,
}

impl Tally {
    /// It replaces what `reporter` said before.
    pub(super) fn report(&mut self, reporter: u64, files: impl IntoIterator<Item = PathBuf>, findings: Vec<Finding>) {
        self.files.extend(files);
        self.findings.insert(reporter, findings);
    }

    pub(super) fn tell_early(&mut self, findings: impl Iterator<Item = Finding>) {
        // A server and a forerunner word one error differently.
        let is_told = |new: &Finding| self.early.iter().any(|old| old.line == new.line && old.path == new.path);
        let news = Vec::from_iter(findings.filter(|finding| !is_told(finding)));
        self.early.extend(news.into_iter().map(|finding| Finding { is_early: true, ..finding }));
    }

    pub(super) fn add_checker(&mut self, about: &About, began: Instant) {
        let (key, now) = ((about.name.clone(), about.directory.clone()), Instant::now());
        self.checkers.entry(key).and_modify(|times| *times = (times.0.min(began), now)).or_insert((began, now));
    }

    pub(super) fn has_error_at(&self, path: &Path, line: u32) -> bool {
        self.findings.values().flatten().any(|error| error.line == line && error.path == path)
    }

    /// One that several builds report is listed once, and is new if it is in any of them.
    pub fn errors(&self) -> Vec<Finding> {
        let is_settled = |early: &&Finding| {
            let at_its_line = || {
                self.findings.values().flatten().filter(|error| error.line == early.line && error.path == early.path)
            };
            self.is_accounted_for
                || (self.files.contains(&early.path) && !at_its_line().any(|error| error.age == Age::Unsure))
        };
        let mut errors: Vec<&Finding> =
            self.findings.values().flatten().chain(self.early.iter().filter(|it| !is_settled(it))).collect();
        errors.sort_by_key(|error| (error.identity(), error.age));
        errors.dedup_by_key(|error| error.identity());
        errors.into_iter().cloned().collect()
    }

    pub fn is_complete(&self) -> bool {
        self.is_accounted_for && self.doubts.is_empty()
    }
}

impl Outcome {
    pub(super) fn of(changes: &Changes, tally: Tally, lists_known: bool) -> Self {
        let status = if tally.is_complete() { Status::Complete } else { Status::Partial };
        let mut notes: Vec<Note> = Vec::new();
        let remarks: Vec<Note> =
            tally.remarks.iter().map(|note| Note { weight: Weight::Remark, ..note.clone() }).collect();
        for note in tally.doubts.iter().chain(&remarks) {
            let is_repeated = notes.contains(note) || notes.iter().filter(|it| it.code == note.code).count() >= 3;
            notes.extend((!is_repeated).then(|| note.clone()));
        }
        let mut errors = tally.errors();
        let known = errors.iter().filter(|error| error.known).count();
        errors.retain(|error| lists_known || !error.known);
        let run = |((name, directory), (began, ended)): ((String, PathBuf), (Instant, Instant))| CheckerRun {
            name,
            directory,
            seconds: (ended - began).as_millis() as f64 / 1000.0,
        };
        let (files, checkers) = (tally.files.len(), tally.checkers.into_iter().map(run).collect());
        Self { status, since: changes.since.clone(), files, known, checkers, notes, errors }
    }

    pub(super) fn failed(request: &Request, why: Note) -> Self {
        let since = request.since.clone().unwrap_or_else(|| "HEAD".to_owned());
        let status = if why.code == Code::TimeLimit { Status::Partial } else { Status::Failed };
        Self { status, since, files: 0, known: 0, checkers: Vec::new(), notes: vec![why], errors: Vec::new() }
    }

    /// When the request never reached a host, or its answer never came back.
    pub fn undelivered(request: &Request, why: &str) -> Self {
        Self::failed(request, Fault::Internal(why.to_owned()).into())
    }

    pub(super) fn is_overtaken(&self) -> bool {
        self.notes.iter().any(Note::is_about_change)
    }

    pub(super) fn is_lasting(&self) -> bool {
        self.notes.iter().all(Note::is_lasting)
    }

    /// The same, for a check that waited for no checker.
    pub(super) fn again(&self) -> Self {
        Self {
            checkers: self.checkers.iter().map(|run| CheckerRun { seconds: 0.0, ..run.clone() }).collect(),
            ..self.clone()
        }
    }

    pub fn new_errors(&self) -> usize {
        self.errors.iter().filter(|error| !error.known).count()
    }

    pub fn headline(&self) -> String {
        let found = match self.new_errors() {
            0 => "no new errors".to_owned(),
            errors => count(errors, "new error"),
        };
        let known =
            if self.known > 0 { format!(", {} from before", count(self.known, "error")) } else { String::new() };
        let since = if self.since == "nothing" { String::new() } else { format!(" since {}", self.since) };
        let names: BTreeSet<&str> = self.checkers.iter().map(|run| &*run.name).collect();
        let by = if names.is_empty() { String::new() } else { format!(" by {}", Vec::from_iter(names).join(", ")) };
        let (files, has_nothing) = (count(self.files, "file"), self.files == 0 && self.errors.is_empty());
        match self.status {
            Status::Complete if has_nothing => {
                format!("complete: nothing to check, as no change{since} bears on code that exists")
            }
            Status::Complete => format!("complete: {found}{since} ({files} checked{by}{known})"),
            Status::Partial if has_nothing => "partial: nothing was checked".to_owned(),
            Status::Partial => format!("partial: {found}{since} in what was checked ({files}{by}{known})"),
            Status::Failed => "failed: nothing was checked".to_owned(),
        }
    }

    /// Paths below `base` are written from there.
    pub fn to_text(&self, base: &Path) -> String {
        let mut text = self.headline();
        let mut errors = Vec::from_iter(&self.errors);
        errors.sort_by_key(|error| error.known && self.errors.len() > MAX_LISTED);
        for error in errors.into_iter().take(MAX_LISTED) {
            let age = if error.known { " (from before)" } else { "" };
            _ = write!(text, "\n{}{age}\n    {}", error.to_line(base), one_line(&error.text, 200));
        }
        if self.errors.len() > MAX_LISTED {
            _ = write!(text, "\nand {} more; give a path to see those of one folder", self.errors.len() - MAX_LISTED);
        }
        self.notes.iter().for_each(|note| _ = write!(text, "\n{}", note.to_line(base)));
        text
    }
}

impl Finding {
    pub(super) fn of(Diagnostic { position, message, code, .. }: &Diagnostic, age: Age) -> Self {
        let (Place { line, column }, path) = (position.place(), position.path().to_owned());
        // A compiler that is made to include a file of credentials quotes from it.
        let is_secret = crate::config::is_secret(&path);
        let [message, text] = [clip(message, 1000), position.line_text()]
            .map(|text| if is_secret { "(not shown)".to_owned() } else { text });
        let container = (age == Age::New).then(|| position.syntax().container(position.offset)).flatten();
        Self {
            path,
            line,
            column,
            severity: "error".to_owned(),
            code: code.clone(),
            message,
            text,
            known: age == Age::Known,
            age,
            container,
            word: position.word().to_owned(),
            is_early: false,
        }
    }

    fn identity(&self) -> (&Path, u32, u32, &str) {
        (&self.path, self.line, self.column, self.message.lines().next().unwrap_or_default())
    }

    pub fn to_line(&self, base: &Path) -> String {
        format!("{}:{}:{} {}", shown(&self.path, base), self.line, self.column, one_line(&self.message, 300))
    }
}

pub fn shown(path: &Path, base: &Path) -> String {
    one_line(&path.strip_prefix(base).unwrap_or(path).to_string_lossy(), 300)
}

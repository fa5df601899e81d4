//! The answer about a change, and its text.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::chains::Chain;
use super::declarations::Item;
use super::observers::Observer;
use crate::check::shown;
use crate::lang::Command;
use crate::note::{Fault, Note};
use crate::query::{self, Status};
use crate::text::paths::relative;
use crate::text::{count, one_line};

/// How many lines of each kind the short text has.
const MAX_LISTED: usize = 12;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub status: Status,
    /// `None` for a symbol.
    pub since: Option<String>,
    pub notes: Vec<Note>,
    /// How many files the change has.
    pub files: usize,
    pub changed: Vec<Item>,
    pub tests: Vec<Test>,
    /// How many the project has.
    pub test_files: usize,
    /// For the likely tests, or for all where none is likely.
    pub commands: Vec<Command>,
    pub commands_for_all: Vec<Command>,
    pub unused: Vec<Unused>,
    /// For an ambiguous name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<query::Item>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Test {
    pub path: PathBuf,
    pub likely: bool,
    pub via: Vec<String>,
    /// Why it is listed where no import leads to the change, or is likely without a chain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub because: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Unused {
    pub path: PathBuf,
    pub line: u32,
    pub symbol: String,
    #[serde(rename = "import", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_import: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_in_tests: bool,
}

impl From<Note> for Box<Outcome> {
    fn from(note: Note) -> Self {
        Self::new(Outcome::failed(vec![note]))
    }
}

impl Outcome {
    pub(super) fn with(all: Vec<Note>) -> Self {
        let mut notes = Vec::new();
        for note in all {
            notes.extend((!notes.contains(&note)).then_some(note));
        }
        let status = if notes.iter().any(Note::is_doubt) { Status::Partial } else { Status::Complete };
        let (since, changed, tests, commands, commands_for_all, unused, candidates) = Default::default();
        Self {
            status,
            since,
            notes,
            files: 0,
            changed,
            tests,
            test_files: 0,
            commands,
            commands_for_all,
            unused,
            candidates,
        }
    }

    pub(super) fn failed(notes: Vec<Note>) -> Self {
        Self { status: Status::Failed, ..Self::with(notes) }
    }

    pub fn undelivered(why: &str) -> Self {
        Self::failed(vec![Fault::Internal(why.to_owned()).into()])
    }

    /// The short form lists only the likely tests.
    pub fn to_text(&self, base: &Path, lists_all: bool) -> String {
        let (mut text, limit) = (self.headline(), if lists_all { usize::MAX } else { MAX_LISTED });
        let mut section = |title: &str, lines: Vec<String>| {
            if !lines.is_empty() {
                _ = write!(text, "\n{title}");
                lines.iter().take(limit).for_each(|line| _ = write!(text, "\n  {line}"));
                text.extend((lines.len() > limit).then(|| format!("\n  and {} more", lines.len() - limit)));
            }
        };
        let place = |path: &Path, line: u32| format!("{}:{line}", shown(path, base));
        let how = |item: &Item| {
            self.since.as_ref().map(|_| format!(" ({:?})", item.change).to_lowercase()).unwrap_or_default()
        };
        let changed = self
            .changed
            .iter()
            .map(|item| format!("{} {}{}", place(&item.path, item.line), one_line(&item.symbol, 100), how(item)));
        section(if self.since.is_some() { "Changed:" } else { "Declared at:" }, changed.collect());
        section(
            "Candidates:",
            self.candidates.iter().map(|it| format!("{} {}", place(it.path.as_ref(), it.line), it.text)).collect(),
        );
        let (likely, rest): (Vec<&Test>, Vec<&Test>) = self.tests.iter().partition(|test| test.likely);
        section("Likely tests:", likely.iter().map(|test| test.to_line(base)).collect());
        if likely.is_empty() || lists_all {
            section(
                "Tests that can observe it, with no reference known to lead there:",
                rest.iter().map(|test| test.to_line(base)).collect(),
            );
        }
        let commands = if lists_all { &self.commands_for_all } else { &self.commands };
        let lines: Vec<String> = commands.iter().map(|command| shell_line(command, base)).collect();
        let is_short = lists_all || !likely.is_empty() || rest.len() <= MAX_LISTED;
        section("Run:", if is_short { lines } else { Vec::new() });
        section("Left unused:", self.unused.iter().map(|unused| unused.to_line(base)).collect());
        if !lists_all && !rest.is_empty() && (!likely.is_empty() || !is_short) {
            let number = count(rest.len(), if likely.is_empty() { "test file" } else { "more test file" });
            _ = write!(text, "\n{number} can observe it; `all` lists them, with their command.");
        }
        self.notes.iter().for_each(|note| _ = write!(text, "\n{}", note.to_line(base)));
        text
    }

    fn headline(&self) -> String {
        let status = format!("{:?}", self.status).to_lowercase();
        let reach = format!("{} of {} can observe it", self.tests.len(), count(self.test_files, "test file"));
        match &self.since {
            _ if self.status == Status::Failed => "impact: failed".to_owned(),
            Some(since) if self.files == 0 => format!("impact: nothing has changed since {since} ({status})"),
            Some(since) => {
                format!("impact of the change to {} since {since}: {reach} ({status})", count(self.files, "file"))
            }
            None => format!(
                "impact of a change to `{}`: {reach} ({status})",
                self.changed.first().map_or("", |item| &item.symbol)
            ),
        }
    }

    /// For an agent whose test run has left these out.
    pub fn to_reminder(&self, base: &Path) -> Option<String> {
        let (first, number) = (self.tests.first()?, count(self.tests.len(), "test file"));
        let commands: Vec<String> = self.commands.iter().map(|command| shell_line(command, base)).collect();
        let such_as = if self.tests.len() > 1 { ", such as" } else { ":" };
        Some(format!(
            "Sextant: that run left out {number} likely to be affected by your changes{such_as} {}\n  {}",
            first.to_line(base),
            commands.join("\n  ")
        ))
    }
}

impl Test {
    pub(super) fn of(observer: &Observer, chain: Option<&Chain>) -> Self {
        let via = chain.map(|chain| chain.via.clone()).unwrap_or_default();
        Self {
            path: observer.path.clone(),
            likely: chain.is_some(),
            via,
            because: match chain {
                Some(chain) => {
                    chain.word.as_ref().filter(|_| chain.via.is_empty()).map(|word| format!("it spells `{word}`"))
                }
                None => observer.distance.clone().err(),
            },
        }
    }

    fn to_line(&self, base: &Path) -> String {
        let why = match &self.because {
            Some(why) => format!(" ({why})"),
            None if !self.via.is_empty() => format!(" via {}", one_line(&self.via.join(" > "), 200)),
            None if self.likely => " (changed)".to_owned(),
            None => String::new(),
        };
        format!("{}{why}", shown(&self.path, base))
    }
}

impl Unused {
    pub fn to_line(&self, base: &Path) -> String {
        let remark = [(self.is_import, " (import)"), (self.only_in_tests, " (only tests use it)")]
            .into_iter()
            .find(|(holds, _)| *holds);
        format!(
            "{}:{} {}{}",
            shown(&self.path, base),
            self.line,
            one_line(&self.symbol, 100),
            remark.map_or("", |(_, text)| text)
        )
    }
}

/// To be read and copied. Sextant never runs it.
fn shell_line(Command { directory, command }: &Command, base: &Path) -> String {
    let quoted = |word: &str| shlex::try_quote(word).map_or_else(|_| word.to_owned(), std::borrow::Cow::into_owned);
    let line = command.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
    if directory == base { line } else { format!("(cd {} && {line})", quoted(&relative(base, directory))) }
}

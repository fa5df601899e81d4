//! What a write comes to, in the shape of its JSON, and as text.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::draft::Refusal;
use super::plan::{Limits, Plan};
use super::trial::Passed;
use super::{diff, notes};
use crate::check::{self, shown};
use crate::lang::{Change, FilePosition, Move, moved};
use crate::note::{Code, Note};
use crate::query::{Coverage, Item, Status};
use crate::text::{Place, count, one_line};

/// How many mentions the JSON lists, and how many places of each kind the text does.
const MAX_MENTIONS: usize = 1000;
const MAX_LISTED: usize = 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub report: Report,
    /// What can be written: for a complete outcome, and for a partial one by force.
    pub plan: Option<Plan>,
    pub diff: String,
}

/// The part that users see as JSON.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    pub status: Status,
    pub applied: bool,
    /// The write failed, and could not be undone without a loss.
    #[serde(default, rename = "partlyWritten", skip_serializing_if = "std::ops::Not::not")]
    pub is_partly_written: bool,
    pub notes: Vec<Note>,
    pub unverified: Vec<Mention>,
    pub edits: Vec<Edit>,
    pub mentions: Vec<Mention>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<Move>,
    /// What keeps a declaration from being deleted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<Mention>,
    /// The symbols that an ambiguous name could mean.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Item>,
    /// The errors that are new after the write.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<check::Outcome>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Edit {
    path: PathBuf,
    line: u32,
    column: u32,
    old: String,
    new: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Mention {
    path: PathBuf,
    line: u32,
    column: u32,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<String>,
}

/// What a complete change rests on.
#[expect(dead_code, reason = "it is held as evidence")]
pub(super) struct Proof {
    /// One from each server that was asked. A move may need none.
    pub coverages: Vec<Coverage>,
    pub trial: Passed,
}

impl Outcome {
    /// The only way to a plan. `files` are those that move.
    pub(super) fn of(
        change: &Change,
        files: &[PathBuf],
        proof: Result<Proof, Vec<Note>>,
        limits: &Limits,
    ) -> Result<Self, Note> {
        let plan = Plan::of(change, files, limits)?;
        let (is_whole, mut notes) = (proof.is_ok() && change.unverified.is_empty(), proof.err().unwrap_or_default());
        if !change.unverified.is_empty() {
            let decide = notes::not_mended(change.unverified.len(), change.is_a_rename);
            match notes.iter_mut().find(|note| note.code == Code::Unverified) {
                Some(note) => note.suggestion = decide.suggestion,
                None => notes.push(decide),
            }
        }
        notes.extend(change.remarks.iter().cloned());
        notes.extend(change.mentions.len().checked_sub(MAX_MENTIONS).filter(|it| *it > 0).map(notes::more_mentions));
        let edit = |(start, (length, new)): (&FilePosition, &(usize, String))| {
            let Place { line, column } = start.place();
            Edit {
                path: start.path().to_owned(),
                line,
                column,
                old: start.rest()[..*length].to_owned(),
                new: new.clone(),
            }
        };
        let report = Report {
            status: if is_whole { Status::Complete } else { Status::Partial },
            unverified: change.unverified.iter().map(|(place, why)| Mention::at(place, Some(why))).collect(),
            edits: change.replacements.iter().map(edit).collect(),
            mentions: change.mentions.iter().take(MAX_MENTIONS).map(|place| Mention::at(place, None)).collect(),
            moves: change.moves.clone(),
            ..Self::failed(notes).report
        };
        Ok(Self { report, plan: Some(plan), diff: diff::unified(change, files, &limits.asker.scope.opened) })
    }

    pub(super) fn failed(notes: Vec<Note>) -> Self {
        let (unverified, edits, mentions, moves, uses, candidates, check) = Default::default();
        let status = Status::Failed;
        let report = Report {
            status,
            applied: false,
            is_partly_written: false,
            notes,
            unverified,
            edits,
            mentions,
            moves,
            uses,
            candidates,
            check,
        };
        Self { report, plan: None, diff: String::new() }
    }

    pub(super) fn in_use(change: &Change) -> Self {
        let mut outcome = Self::failed(vec![notes::in_use(change.uses.len())]);
        outcome.report.uses = change.uses.iter().take(MAX_MENTIONS).map(|place| Mention::at(place, None)).collect();
        outcome
    }

    pub(super) fn refused(Refusal { notes, candidates }: Refusal) -> Self {
        let mut outcome = Self::failed(notes);
        outcome.report.candidates = candidates;
        outcome
    }

    /// When the request never reached a host, or its answer never came back.
    pub fn undelivered(why: &str) -> Self {
        Self::failed(vec![notes::undelivered(why)])
    }

    /// Whether the command did what it was asked to.
    pub fn is_a_success(&self, was_to_write: bool) -> bool {
        self.report.status != Status::Failed && (self.report.applied || !was_to_write)
    }

    /// The plan that may be written, if there is one.
    pub fn writable(&self, force: bool) -> Option<&Plan> {
        self.plan.as_ref().filter(|plan| (force || self.report.status == Status::Complete) && !plan.paths().is_empty())
    }

    /// Withdraws a plan that is not the one with this digest.
    pub fn only_if(self, digest: &str) -> Self {
        let is_another = self.plan.as_ref().is_some_and(|plan| plan.digest() != digest);
        if is_another { Self::failed(vec![notes::approved_another()]) } else { self }
    }

    /// Paths below `base` are written from there. The diff comes last, since a cap may cut it.
    pub fn to_text(&self, base: &Path) -> String {
        let Report { status, applied, notes, unverified, edits, mentions, moves, uses, candidates, check, .. } =
            &self.report;
        let files = count(edits.chunk_by(|a, b| a.path == b.path).count(), "file");
        let mut what: Vec<_> =
            moves.iter().map(|it| format!("{} to {}", shown(&it.from, base), shown(&it.to, base))).collect();
        what.push(format!("{} in {files}", count(edits.len(), "edit")));
        let (what, written) = (what.join(", "), if *applied { "written" } else { "nothing written" });
        let mut text = match status {
            Status::Complete => format!("complete: {what}; {written}"),
            Status::Partial => format!("partial: {what}; {written}"),
            Status::Failed if self.report.is_partly_written => "failed: partly written".to_owned(),
            Status::Failed => format!("failed: {written}"),
        };
        notes.iter().for_each(|note| _ = write!(text, "\n{}", note.to_line(base)));
        for Item { path, line, fragment, .. } in candidates {
            let fragment = one_line(fragment.as_deref().unwrap_or_default(), 200);
            _ = write!(text, "\n  {}:{line} fragment: {fragment}", shown(Path::new(path), base));
        }
        for (title, places) in [("Uses", uses), ("Unverified", unverified), ("Mentions, not changed", mentions)] {
            text.extend((!places.is_empty()).then(|| format!("\n{title}:")));
            for Mention { path, line, text: quoted, cause, .. } in places.iter().take(MAX_LISTED) {
                let cause = cause.as_ref().map(|cause| format!(" ({cause})")).unwrap_or_default();
                let path = if *applied { moved(moves, path) } else { path.clone() };
                _ = write!(text, "\n  {}:{line} {}{cause}", shown(&path, base), one_line(quoted, 160));
            }
            text.extend((places.len() > MAX_LISTED).then(|| format!("\n  and {} more", places.len() - MAX_LISTED)));
        }
        text.extend(check.iter().map(|check| format!("\ncheck {}", check.to_text(base))));
        if !self.diff.is_empty() {
            _ = write!(text, "\n\n{}", self.diff.strip_suffix('\n').unwrap_or(&self.diff));
        }
        text
    }
}

impl Mention {
    fn at(place: &FilePosition, cause: Option<&String>) -> Self {
        let Place { line, column } = place.place();
        Self { path: place.path().to_owned(), line, column, text: place.line_text(), cause: cause.cloned() }
    }
}

//! The errors that are new since a conversation's baseline, and who has heard each.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::authors::Cause;
use super::job::{Findings, Look};
use crate::check::{Finding, Names};
use crate::locate::spellings;
use crate::syntax::lexer::Syntax;
use crate::syntax::words::{is_name, split};

/// With more files that may have caused an error, its origin is unknown.
const MAX_CAUSES: usize = 20;
/// After more changes than this, only a new check shows that an error is still there.
const MAX_LATER_CHANGES: usize = 20;
const PROSE: [&str; 4] = ["md", "rst", "adoc", "log"];

#[derive(Default, Serialize, Deserialize)]
pub struct Outstanding(Vec<Entry>);

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub error: Finding,
    container: Option<String>,
    /// A language server found it, and the checker may word it otherwise.
    is_early: bool,
    pub causes: Vec<Cause>,
    /// The names that it is about.
    names: BTreeSet<String>,
    /// See [`Findings::base`].
    base: String,
    /// The agents that have been sent its text, and those that have been sent back for it.
    pub heard: BTreeSet<String>,
    pub held: BTreeSet<String>,
    /// The last state that had it.
    #[serde(skip)]
    seen: Option<Arc<Look>>,
}

/// The files that were written since the last whole check, and when that was.
pub struct Window {
    pub files: Vec<PathBuf>,
    pub after: SystemTime,
}

impl Outstanding {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bases(&self) -> BTreeSet<String> {
        self.0.iter().map(|entry| entry.base.clone()).collect()
    }

    pub fn entries(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.0.iter_mut()
    }

    /// Takes in what the check of one state has found. An error that only moved stays heard.
    pub fn absorb(&mut self, findings: &Findings, look: &Arc<Look>, window: &Window) {
        let mut unmatched = HashMap::<PathBuf, Vec<Entry>>::new();
        self.0.drain(..).for_each(|entry| unmatched.entry(entry.error.path.clone()).or_default().push(entry));
        let mut matched: Vec<Option<Entry>> = findings.errors.iter().map(|_| None).collect();
        for is_same in
            [Entry::is_at_same_place, Entry::is_on_same_text, Entry::is_in_same_declaration, Entry::is_reworded]
        {
            for ((error, _), slot) in findings.errors.iter().zip(&mut matched).filter(|(_, slot)| slot.is_none()) {
                let Some(entries) = unmatched.get_mut(&error.path) else { continue };
                *slot = entries.iter().position(|entry| is_same(entry, error)).map(|index| entries.swap_remove(index));
            }
        }
        for ((error, may_be_foreign), known) in findings.errors.iter().zip(matched) {
            let new = || (!may_be_foreign).then(|| Entry::new(error, &findings.names, window));
            let Some(mut entry) = known.or_else(new) else { continue };
            if entry.seen.as_ref().is_none_or(|seen| seen.time <= look.time) {
                (entry.container, entry.is_early) = (error.container.clone(), error.is_early);
                (entry.error, entry.seen) = (error.clone(), Some(look.clone()));
            }
            if !may_be_foreign {
                entry.base.clone_from(&findings.base);
            }
            self.0.push(entry);
        }
        let is_later = |entry: &Entry| entry.seen.as_ref().is_some_and(|seen| seen.time > look.time);
        let withdraw = |mut entry: Entry| {
            entry.seen.take_if(|seen| Arc::ptr_eq(seen, look));
            entry
        };
        self.0.extend(
            unmatched.into_values().flatten().filter(|entry| !findings.is_whole || is_later(entry)).map(withdraw),
        );
    }

    /// Those that the files have now: found in this state, or in an earlier one and untouched by what changed since.
    pub fn present(&mut self, now: &Look) -> Vec<&mut Entry> {
        let broken: BTreeSet<PathBuf> = self.0.iter().map(|entry| entry.error.path.clone()).collect();
        let mut changes = HashMap::<*const Look, Vec<PathBuf>>::new();
        let is_present = |entry: &&mut Entry| {
            let Some(seen) = entry.seen.as_ref().filter(|seen| seen.toolset == now.toolset) else { return false };
            let changes = changes.entry(Arc::as_ptr(seen)).or_insert_with(|| now.changes_since(seen));
            changes.len() <= MAX_LATER_CHANGES
                && !changes.iter().any(|path| entry.may_be_mended_by(path, broken.contains(path), now))
        };
        self.0.iter_mut().filter(is_present).collect()
    }
}

impl Entry {
    fn new(error: &Finding, changed: &Names, window: &Window) -> Self {
        let words: BTreeSet<&str> =
            split(&error.message).texts().chain(split(&error.text).texts()).filter(|word| is_name(word)).collect();
        let is_behind =
            |path: &&PathBuf| **path == error.path || words.iter().any(|word| changed.is_changed_in(path, word));
        let likely: Vec<&PathBuf> = window.files.iter().filter(is_behind).collect();
        let files = if likely.is_empty() { window.files.iter().collect() } else { likely };
        let causes =
            files.iter().filter(|_| files.len() <= MAX_CAUSES).map(|path| Cause::of(path, window.after)).collect();
        let names =
            words.into_iter().filter(|word| changed.has(word)).chain([&*error.word]).filter(|word| is_name(word));
        let (container, is_early, base, heard, held, seen) = Default::default();
        Self {
            error: error.clone(),
            causes,
            names: names.map(str::to_owned).collect(),
            container,
            is_early,
            base,
            heard,
            held,
            seen,
        }
    }

    fn is_at_same_place(&self, error: &Finding) -> bool {
        self.is_on_same_text(error) && (self.error.line, self.error.column) == (error.line, error.column)
    }

    fn is_on_same_text(&self, error: &Finding) -> bool {
        self.is_in_same_declaration(error) && self.error.text == error.text
    }

    fn is_in_same_declaration(&self, error: &Finding) -> bool {
        self.error.message == error.message && self.container == error.container
    }

    fn is_reworded(&self, error: &Finding) -> bool {
        self.error.text == error.text && (self.is_early != error.is_early || self.error.message == error.message)
    }

    /// A file that is broken itself spells the same names, and declares none of them.
    fn may_be_mended_by(&self, path: &Path, is_broken: bool, now: &Look) -> bool {
        if Syntax::of(path).is_none() {
            return !path.extension().is_some_and(|extension| PROSE.iter().any(|prose| extension == *prose));
        }
        let is_a_cause =
            self.causes.is_empty() || path == self.error.path || self.causes.iter().any(|cause| cause.path == path);
        let is_settings = path.file_name().is_some_and(|name| name.to_string_lossy().contains("config"));
        let spells_one = || self.names.iter().any(|name| !spellings(&now.listing.source(path).text, name).is_empty());
        is_a_cause
            || is_settings
            || self.error.text.contains(&crate::lang::of(path).module_name(path))
            || (!is_broken && spells_one())
    }
}

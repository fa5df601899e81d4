//! The texts of a change while it is finished step by step.
//!
//! A [`Change`] holds edits at the places that a server has verified. What follows from them, such as the imports, is
//! easier to see in the new texts. So each further step parses those again, and no two edits can overlap.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::lang::layout::{insertion, removal};
use crate::lang::{Change, Codebase, Source};
use crate::mux::Text;
use crate::note::{Fault, Note};

pub struct Drafts<'a> {
    pub codebase: &'a dyn Codebase,
    texts: BTreeMap<PathBuf, Arc<Source>>,
    /// For a file that has no line yet.
    line_end: &'static str,
}

impl<'a> Drafts<'a> {
    pub fn of(change: &Change, codebase: &'a dyn Codebase) -> Result<Self, Note> {
        let files = change.files();
        let mut drafts =
            Self { codebase, texts: BTreeMap::new(), line_end: files.first().map_or("\n", |file| file.line_end()) };
        for file in &files {
            let overlap = || Fault::Internal(format!("two edits of {} overlap", file.path.display()));
            drafts.set(&file.path, &change.new_text(file).ok_or_else(overlap)?);
        }
        Ok(drafts)
    }

    pub fn get(&self, path: &Path) -> Arc<Source> {
        self.texts.get(path).cloned().unwrap_or_else(|| self.codebase.source(path))
    }

    pub fn changed(&self) -> Vec<PathBuf> {
        self.texts.keys().cloned().collect()
    }

    /// The new text gets the file's line ends.
    pub fn splice(&mut self, path: &Path, span: Range<usize>, text: &str) {
        let old = self.get(path);
        let line_end = if old.text.contains('\n') { old.line_end() } else { self.line_end };
        let text = text.replace("\r\n", "\n").replace('\n', line_end);
        self.set(path, &[&old.text[..span.start], &text, &old.text[span.end..]].concat());
    }

    pub fn remove(&mut self, path: &Path, span: &Range<usize>) {
        self.splice(path, removal(&self.get(path), span), "");
    }

    /// At the start of a line, with `blanks` blank lines around it.
    pub fn paste(&mut self, path: &Path, at: usize, text: &str, blanks: usize) {
        if !text.trim().is_empty() {
            let (span, text) = insertion(&self.get(path), at, text, blanks);
            self.splice(path, span, &text);
        }
    }

    /// Makes the change's edits those that lead to these texts.
    pub fn finish(self, change: &mut Change) {
        for (path, draft) in &self.texts {
            change.set_text(&self.codebase.source(path), &draft.text);
        }
    }

    fn set(&mut self, path: &Path, text: &str) {
        self.texts.insert(path.to_owned(), Source::new(path.to_owned(), Some(Text::new(text))));
    }
}

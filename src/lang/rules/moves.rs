//! What a move of a file or a folder must mend.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use crate::lang::{Change, Codebase, FilePosition, Move, Resolver, Source, moved};
use crate::note::{Code, Note};
use crate::text::paths::{folder_of, joined, relative};

/// A move, while it is worked out.
pub struct Relocation<'a> {
    pub resolver: &'a dyn Resolver,
    pub codebase: &'a dyn Codebase,
    /// The project's files that move.
    pub files: Vec<PathBuf>,
    pub change: Change,
    /// The places whose paths were read and need no edit, so that they are no mentions either.
    pub settled: BTreeSet<FilePosition>,
}

#[async_trait]
pub trait Moves: Sync {
    /// Whether `mend_move` reads the language's imports. Otherwise a move of one of its files is a doubt.
    fn mends_moves(&self) -> bool {
        false
    }

    /// Whether a path without an ending can mean one of its files. Otherwise that names what a build makes.
    fn may_omit_endings(&self) -> bool {
        false
    }

    /// What must move along.
    fn companion(&self, _from: &Path, _to: &Path) -> Result<Option<Move>, Note> {
        Ok(None)
    }

    /// Mends the imports to and from what moves. It is asked about every move, whatever the moving files are.
    async fn mend_move(&self, _: &mut Relocation<'_>) -> Result<(), Note> {
        Ok(())
    }

    /// Why a place that spells the name of what moves, and that `mend_move` passed over, needs it where it is.
    fn why_needed(&self, _place: &FilePosition, _path_start: &FilePosition, _from: &Path) -> Option<&'static str> {
        None
    }
}

impl<'a> Relocation<'a> {
    pub fn new(resolver: &'a dyn Resolver, files: Vec<PathBuf>, change: Change) -> Self {
        Self { resolver, codebase: resolver.codebase(), files, change, settled: BTreeSet::new() }
    }

    /// Where a path is afterwards.
    pub fn moved(&self, path: &Path) -> PathBuf {
        moved(&self.change.moves, path)
    }

    pub fn is_moving(&self, path: &Path) -> bool {
        self.change.moves.iter().any(|one| path.starts_with(&one.from))
    }

    /// The moving files of one family of languages.
    pub fn moving(&self, family: &str) -> Vec<Arc<Source>> {
        let own = self.files.iter().filter(|path| crate::lang::codebase::is_of(family, path));
        own.map(|path| self.codebase.source(path)).collect()
    }

    /// Whether a file comes to lie in another folder than the files that are beside it now.
    pub fn leaves_its_folder(&self, file: &Path) -> bool {
        folder_of(&self.moved(file)) != self.moved(folder_of(file))
    }

    /// Keeps a path that starts at its file's folder leading to what it does now.
    pub fn mend_path(&mut self, source: &Arc<Source>, span: Range<usize>) {
        let written = &source.text[span.clone()];
        let (target, new_file) = (self.moved(&joined(folder_of(&source.path), written)), self.moved(&source.path));
        self.settled.insert(source.at(span.start));
        if joined(folder_of(&new_file), written) != target {
            let way = relative(folder_of(&new_file), &target);
            let start = if written.starts_with('.') && !way.starts_with("..") { "./" } else { "" };
            self.change.replace(source, span, format!("{start}{way}"));
        }
    }

    /// The files that `is_wanted` takes among those that move, and those that hold one of `names`.
    pub async fn sources(
        &self,
        mut names: BTreeSet<String>,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Result<Vec<Arc<Source>>, Note> {
        names.remove("");
        let mut paths = self.resolver.files_with(names).await?;
        paths.extend(self.files.iter().cloned());
        Ok(paths.iter().filter(|path| is_wanted(path)).map(|path| self.codebase.source(path)).collect())
    }
}

pub fn not_movable(path: &Path, why: &str) -> Note {
    Note::failure(Code::NotMovable, format!("{} cannot be moved there: {why}.", path.display()), "")
}

pub fn exists(path: &Path) -> Note {
    let suggestion = "Give the whole new path, which must be free.";
    Note::failure(Code::DestinationExists, format!("{} exists.", path.display()), suggestion)
}

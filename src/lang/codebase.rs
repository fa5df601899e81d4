//! What a rule may ask of the world around a file.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use crate::lang::{FilePosition, Probe, Source, SymbolIdentity};
use crate::note::Note;
use crate::syntax::Grammar;

/// The project's files.
pub trait Codebase: Sync {
    /// The folders that are searched.
    fn roots(&self) -> Vec<PathBuf>;
    fn files(&self) -> Vec<PathBuf>;
    fn has(&self, path: &Path) -> bool;
    fn is_dependency(&self, path: &Path) -> bool;
    fn source(&self, path: &Path) -> Arc<Source>;

    /// The files whose text holds `needle`.
    fn containing(&self, needle: &str) -> BTreeSet<PathBuf>;

    /// Whether each file may import, at any depth, one of which `on` holds.
    fn may_depend(&self, files: &[Arc<Source>], on: &dyn Fn(&Path) -> bool) -> Vec<bool>;

    /// The files of one family of languages whose text holds any of `needles`.
    fn code_with(&self, family: &str, needles: &[&str]) -> Vec<Arc<Source>> {
        let paths: BTreeSet<PathBuf> = needles.iter().flat_map(|needle| self.containing(needle)).collect();
        paths.iter().filter(|path| is_of(family, path)).map(|path| self.source(path)).collect()
    }
}

/// What names mean, as only a language server can tell.
#[async_trait]
pub trait Resolver: Sync {
    fn codebase(&self) -> &dyn Codebase;

    /// The same as [`Codebase::containing`] for any of `needles`, within the time limit.
    async fn files_with(&self, needles: BTreeSet<String>) -> Result<BTreeSet<PathBuf>, Note>;

    /// Where code in the language of `like` spells a name.
    async fn hits(&self, name: &str, like: &Path) -> Result<Vec<FilePosition>, Note>;

    /// The places are in order.
    async fn identities(&self, places: &[FilePosition]) -> Result<Vec<SymbolIdentity>, Note>;

    /// The files that the name or the path at a place leads to.
    async fn files_meant_at(&self, place: &FilePosition) -> Result<Vec<PathBuf>, Note>;

    async fn probe(&self, probes: &[Probe]) -> Result<Vec<SymbolIdentity>, Note>;
    async fn member_of_value(
        &self,
        source: &Arc<Source>,
        value: Range<usize>,
        name: &str,
    ) -> Result<SymbolIdentity, Note>;
    async fn references(&self, place: &FilePosition) -> Result<References, Note>;

    /// What the server of `sample` would edit for a move.
    async fn proposal(&self, sample: &Path, from: &Path, to: &Path) -> Result<Vec<Replacement>, Note>;

    async fn identity(&self, place: &FilePosition) -> Result<SymbolIdentity, Note> {
        Ok(self.identities(std::slice::from_ref(place)).await?.pop().unwrap_or_default())
    }
}

pub struct References {
    pub found: Vec<FilePosition>,
    /// Each with why.
    pub unverified: Vec<(FilePosition, String)>,
    /// Why there may be more.
    pub gap: Option<String>,
}

/// An edit that a server proposes.
pub struct Replacement {
    pub start: FilePosition,
    pub end: usize,
    pub text: String,
}

pub fn is_of(family: &str, path: &Path) -> bool {
    Grammar::of(path).is_some_and(|grammar| grammar.family() == family)
}

//! What a journal says of its write, as it is stored.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::git::Repositories;
use super::project::Project;
use crate::edit::bytes::hash;
use crate::lang::{Move, moved};
use crate::os::exchange::{Identity, nanoseconds};
use crate::text::read_bytes;

pub const VERSION: u32 = 2;

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    pub phase: Phase,
    pub project: Project,
    pub files: Vec<Entry>,
    pub moves: Vec<Move>,
    /// Of what each move takes away.
    pub moving: Vec<Option<Identity>>,
    /// Those that it creates, innermost first.
    pub folders: Vec<PathBuf>,
    /// The files that are not to be left empty.
    #[serde(default)]
    pub hollow: Vec<PathBuf>,
    /// The digest of what git held of these paths as the write began; absent if that is not known.
    pub git: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// None of the project's files has changed.
    Staging,
    /// The project may be part old and part new.
    Writing,
    /// The project's files are not to be touched again. Only the spares are left to look after.
    Over,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    /// Before any move.
    pub path: PathBuf,
    /// In a scratch folder: the new file until the two are exchanged, and then the old one.
    pub spare: PathBuf,
    pub old: Version,
    pub new: Version,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Version {
    /// SHA-256.
    pub hash: String,
    /// How many bytes it takes among the journal's texts.
    pub length: usize,
    /// The file that held it.
    pub mark: Option<Mark>,
}

/// Tells one file from any other with the same bytes, and from itself once it has been written again.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    identity: Identity,
    modified: u64,
    length: u64,
}

impl Record {
    pub fn paths(&self) -> BTreeSet<&Path> {
        let moved = self.moves.iter().flat_map(|Move { from, to }| [from, to]);
        self.files.iter().map(|entry| &entry.path).chain(moved).map(PathBuf::as_path).collect()
    }

    pub fn scratch_folders(&self) -> BTreeSet<&Path> {
        self.files.iter().filter_map(|entry| entry.spare.parent()).collect()
    }

    /// The digest of what git holds of its paths now.
    pub fn ask_git(&self) -> Option<String> {
        Repositories::of(self.paths()).digest(&self.project.root)
    }

    /// The same write in a project whose folder has been renamed.
    pub fn within(mut self, project: &Project) -> Self {
        let renamed = [Move { from: self.project.root.clone(), to: project.root.clone() }];
        let files = self.files.iter_mut().flat_map(|entry| [&mut entry.path, &mut entry.spare]);
        let moves = self.moves.iter_mut().flat_map(|Move { from, to }| [from, to]);
        files
            .chain(moves)
            .chain(&mut self.folders)
            .chain(&mut self.hollow)
            .for_each(|path| *path = moved(&renamed, path));
        Self { project: project.clone(), ..self }
    }

    /// A path as a message shows it.
    pub fn shown<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.project.root).unwrap_or(path)
    }
}

impl Entry {
    /// Whether all that the file at `path` holds is one of the two versions.
    pub fn knows(&self, path: &Path) -> bool {
        content_hash(path).is_some_and(|now| now == self.old.hash || now == self.new.hash)
    }
}

impl Version {
    pub fn of(bytes: &[u8], mark: Option<Mark>) -> Self {
        Self { hash: hash(bytes), length: bytes.len(), mark }
    }

    pub fn is_content_of(&self, path: &Path) -> bool {
        content_hash(path).is_some_and(|now| now == self.hash)
    }

    pub fn is_mark_of(&self, path: &Path) -> bool {
        self.mark.is_some() && self.mark == Mark::at(path)
    }

    /// The very file, with the very bytes.
    pub fn is_at(&self, path: &Path) -> bool {
        self.is_mark_of(path) && self.is_content_of(path)
    }
}

impl Mark {
    pub fn at(path: &Path) -> Option<Self> {
        let metadata = path.symlink_metadata().ok().filter(|metadata| metadata.is_file())?;
        let modified = nanoseconds(metadata.modified().ok()?);
        Some(Self { identity: Identity::of(&metadata), modified, length: metadata.len() })
    }
}

/// A link has no content of its own.
pub fn content_hash(path: &Path) -> Option<String> {
    read_bytes(path).ok().filter(|_| !path.is_symlink()).map(|bytes| hash(&bytes))
}

pub fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

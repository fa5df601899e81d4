//! The user's consent to run a project's programs, and to read outside its repository for it.
//!
//! It is one small file for each project in the user's own state folder, so nothing in a project can give it.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::above::repository_top;
use super::packages::fingerprint;
use super::{Home, Problem};
use crate::text::uri::real_path;
use crate::text::{read_bytes, read_source};

const VERSION: u32 = 1;

/// Who says that a project may be run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Consent {
    /// The user started the command there: in a shell, an editor or OpenCode.
    Given,
    /// An agent's settings started it, and may do so in any folder. Only `sextant trust` or `init` counts.
    Remembered,
}

#[derive(Serialize, Deserialize, PartialEq)]
struct Record {
    version: u32,
    /// The folder that a repository's worktrees share, or the folder of a project outside git.
    path: PathBuf,
    /// When that was created, in nanoseconds, where the system tells. Another clone in its place is not trusted.
    created: Option<u128>,
}

/// Returns the project's top folder.
pub fn give(folder: &Path, home: &Home) -> Result<PathBuf, String> {
    let top = top_of(folder, home).unwrap_or(folder);
    if holds_all_projects(top, home) {
        return Err(format!("{} holds all your projects. Run this in one of them.", top.display()));
    }
    let record = Record::of(repository(folder, home).unwrap_or_else(|| top.to_owned()));
    let file = record.file(home).ok_or("There is no home folder in which to remember the trust.")?;
    let write = || -> io::Result<()> {
        let draft = file.with_extension(std::process::id().to_string());
        file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::write(&draft, serde_json::to_vec(&record)?)?;
        std::fs::rename(draft, &file)
    };
    write().map(|()| top.to_owned()).map_err(|error| format!("Cannot write {}: {error}.", file.display()))
}

/// Returns whether it was trusted.
pub fn withdraw(folder: &Path, home: &Home) -> Result<bool, String> {
    let files: Vec<PathBuf> = standing_records(folder, home).filter_map(|record| record.file(home)).collect();
    for file in &files {
        std::fs::remove_file(file).map_err(|error| format!("Cannot delete {}: {error}.", file.display()))?;
    }
    Ok(!files.is_empty())
}

pub fn is_remembered(folder: &Path, home: &Home) -> bool {
    standing_records(folder, home).next().is_some()
}

/// The folder beyond which an untrusted project may read nothing.
pub(super) fn bounds_of<'f>(folder: &'f Path, home: &Home) -> &'f Path {
    top_of(folder, home).unwrap_or(folder)
}

pub(super) fn lacking(top: &Path) -> Problem {
    let message = format!(
        "{} is not trusted, so Sextant runs none of its programs or build scripts, and reads nothing outside it.",
        top.display()
    );
    Problem::warning(NOT_TRUSTED, message, "If the user trusts it, they can run `sextant trust` there.")
}

pub const NOT_TRUSTED: &str = "NOT_TRUSTED";

fn standing_records(folder: &Path, home: &Home) -> impl Iterator<Item = Record> {
    let candidates: Vec<PathBuf> = match top_of(folder, home) {
        // A folder that was trusted before `git init` is still the same folder.
        Some(top) => repository(folder, home).into_iter().chain([top.to_owned()]).collect(),
        None => folder.ancestors().map(Path::to_owned).collect(),
    };
    candidates.into_iter().map(Record::of).filter(|record| {
        let stored = record.file(home).and_then(|file| read_bytes(&file).ok());
        stored.and_then(|bytes| serde_json::from_slice::<Record>(&bytes).ok()).as_ref() == Some(record)
    })
}

/// A repository of dotfiles in the home folder does not make one project of all that lies there.
fn top_of<'f>(folder: &'f Path, home: &Home) -> Option<&'f Path> {
    repository_top(folder).filter(|top| !holds_all_projects(top, home))
}

pub(super) fn holds_all_projects(folder: &Path, home: &Home) -> bool {
    folder.parent().is_none() || home.folder.as_ref().is_some_and(|home| home.starts_with(folder))
}

/// The folder that the repository's worktrees share. A `.git` file can claim any repository, so that must agree.
fn repository(folder: &Path, home: &Home) -> Option<PathBuf> {
    let top = top_of(folder, home)?;
    let git = top.join(".git");
    if git.symlink_metadata().ok()?.is_dir() {
        return Some(git);
    }
    let named = |file: &Path, base: &Path| {
        Some(real_path(&base.join(read_source(file).ok()?.trim_start_matches("gitdir:").trim())))
    };
    let own = named(&git, top)?;
    if let Some(common) = named(&own.join("commondir"), &own) {
        let is_listed = own.parent() == Some(&common.join("worktrees")) && named(&own.join("gitdir"), &own)? == git;
        return is_listed.then_some(common);
    }
    // A submodule is a part of the repository around it.
    repository(top.parent()?, home).filter(|outer| own.starts_with(outer) && own != *outer)
}

impl Record {
    fn of(path: PathBuf) -> Self {
        let created = path.metadata().and_then(|metadata| metadata.created()).ok();
        let created = created.and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        Self { version: VERSION, path, created: created.map(|age| age.as_nanos()) }
    }

    fn file(&self, home: &Home) -> Option<PathBuf> {
        Some(home.state.as_ref()?.join("trusted").join(format!("{}.json", fingerprint(&self.path.to_string_lossy()))))
    }
}

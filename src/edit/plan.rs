//! The plan of a change, and what forbids one.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::bytes::{Splice, hash, spliced, splices};
use super::decisions::Decisions;
use super::notes;
use crate::backend::Doubt;
use crate::checker::Content;
use crate::config::is_installed;
use crate::lang::{Change, Move, Source, moved};
use crate::locate::spellings;
use crate::note::Note;
use crate::query::{Asker, Servers};
use crate::search::worktree_top;
use crate::text::{decode, read_bytes, uri};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The folder of the project whose journal records the write.
    pub(super) project: PathBuf,
    /// At their paths before any move.
    pub(super) files: Vec<FilePlan>,
    pub(super) moves: Vec<Move>,
    /// The files that move, at their old and their new paths.
    pub(super) carried: Vec<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct FilePlan {
    pub path: PathBuf,
    /// Of the content that the splices were made from.
    pub hash: String,
    /// It is not there yet, and counts as empty.
    pub is_new: bool,
    pub splices: Vec<Splice>,
}

/// Where a change may go.
pub(super) struct Limits<'a> {
    pub host: &'a dyn Servers,
    pub asker: &'a Asker,
    pub may_write_external: bool,
    pub rewrites_mentions: bool,
    pub decisions: &'a Decisions,
}

impl Plan {
    pub(super) fn of(change: &Change, moving: &[PathBuf], limits: &Limits) -> Result<Self, Note> {
        let carried = moving.iter().flat_map(|path| [path.clone(), moved(&change.moves, path)]).collect();
        let mut plan = Self {
            project: limits.asker.project().to_owned(),
            files: Vec::new(),
            moves: change.moves.clone(),
            carried,
        };
        for source in change.files() {
            let (bytes, splices) = splices_of(change, &source)?;
            plan.files.push(FilePlan {
                path: source.path.clone(),
                hash: hash(&bytes),
                is_new: !source.exists,
                splices,
            });
        }
        plan.paths().into_iter().try_for_each(|path| limits.admit(path))?;
        limits.unsaved(&plan, change.old_name.as_deref()).map_or(Ok(plan), |path| Err(notes::unsaved(&path)))
    }

    /// Every real path that it writes, takes away or creates.
    pub fn paths(&self) -> BTreeSet<&Path> {
        let moved = self.moves.iter().flat_map(|it| [&it.from, &it.to]);
        self.files.iter().map(|file| &file.path).chain(moved).chain(&self.carried).map(PathBuf::as_path).collect()
    }

    /// Differs for any other change, and for the same one on other contents.
    pub fn digest(&self) -> String {
        hash(format!("{self:?}").as_bytes())
    }
}

impl Limits<'_> {
    pub fn admit(&self, path: &Path) -> Result<(), Note> {
        let (scope, project) = (&self.asker.scope, self.asker.project());
        if scope.hides(path) || scope.hides(&path.join("any")) {
            return Err(Note::secret(path));
        }
        let external = scope.directories.iter().find(|it| path.starts_with(it) && !path.starts_with(&scope.opened));
        let is_nested = worktree_top(path).is_some_and(|top| top != project && top.starts_with(project));
        match path.strip_prefix(external.map_or(project, PathBuf::as_path)) {
            Ok(_) if external.is_some() && !self.may_write_external => Err(notes::external(path)),
            Ok(inner)
                if !is_installed(inner)
                    && !inner.iter().any(|name| name == ".git")
                    && inner != ""
                    && (external.is_some() || !is_nested) =>
            {
                Ok(())
            }
            _ => Err(notes::outside(path)),
        }
    }

    /// A file whose text in an editor is not the disk's, if the plan touches it or it may use the old name.
    fn unsaved(&self, plan: &Plan, old_name: Option<&str>) -> Option<PathBuf> {
        let touched = plan.paths();
        self.host.running().iter().find_map(|server| {
            let texts: Vec<_> = server.mux().unsaved_texts().map(|(key, text)| (key.clone(), text.clone())).collect();
            texts.into_iter().find_map(|(key, text)| {
                let path = uri::to_path(&key).filter(|path| self.admit(path).is_ok())?;
                let matters = path.ancestors().any(|it| touched.contains(it))
                    || old_name.is_some_and(|name| !spellings(&text, name).is_empty());
                // An editor may have saved it a moment ago.
                let is_saved = || {
                    read_bytes(&path)
                        .is_ok_and(|it| decode(&it).lines().eq(text.trim_start_matches('\u{feff}').lines()))
                };
                (matters && !is_saved()).then_some(path)
            })
        })
    }
}

/// A file's bytes, and the splices that make its new text.
fn splices_of(change: &Change, source: &std::sync::Arc<Source>) -> Result<(Vec<u8>, Vec<Splice>), Note> {
    let bytes = match source.is_gone() && !source.path.is_symlink() {
        true => Some(Vec::new()),
        false => read_bytes(&source.path).ok().filter(|bytes| source.exists && decode(bytes) == *source.text),
    };
    let bytes = bytes.ok_or_else(|| Doubt::FileChanged(source.path.clone()))?;
    let splices = change.new_text(source).and_then(|text| splices(&bytes, change.replacements_in(source), &text));
    Ok((bytes, splices.ok_or_else(|| notes::inexact(&source.path))?))
}

/// What each path that a change bears on would hold.
pub(super) fn contents_after(change: &Change, moving: &[PathBuf]) -> Result<BTreeMap<PathBuf, Content>, Note> {
    let mut contents = BTreeMap::new();
    for path in moving {
        contents.insert(path.clone(), Content::Absent);
        contents.extend(read_bytes(path).ok().map(|bytes| (moved(&change.moves, path), Content::Bytes(bytes.into()))));
    }
    // The packages that are installed inside a folder move with it.
    let folders: BTreeSet<&Path> = moving.iter().flat_map(|path| path.ancestors().skip(1)).collect();
    let entries =
        folders.into_iter().filter(|folder| moved(&change.moves, folder) != *folder).flat_map(std::fs::read_dir);
    for packages in entries.flatten().flatten().map(|entry| entry.path()).filter(|path| is_installed(path)) {
        contents.insert(moved(&change.moves, &packages), Content::Link(packages));
    }
    for source in change.files() {
        let (bytes, splices) = splices_of(change, &source)?;
        let new = spliced(&bytes, &splices).ok_or_else(|| notes::inexact(&source.path))?;
        contents.insert(moved(&change.moves, &source.path), Content::Bytes(new.into()));
    }
    Ok(contents)
}

//! Which files differ from a baseline, and what they held.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::git::{Blob, Git};
use super::{Earlier, Request, notes};
use crate::checker::Content;
use crate::note::Note;
use crate::os::files::changed_since;
use crate::project::Workspace;
use crate::query::Asker;
use crate::search::repository_of;
use crate::text::{decode, read_bytes};

#[derive(Default, Clone)]
pub struct Changes {
    /// The baseline's name.
    pub since: String,
    /// Tells it from every other baseline. Empty for one that no later check will have.
    pub label: String,
    pub heads: Vec<Head>,
    pub old: BTreeMap<PathBuf, Content>,
    /// For a trial: what the present has in place of the disk's.
    pub planned: BTreeMap<PathBuf, Content>,
    /// Files that may have changed, from a content that nobody kept; and folders of which that holds for all they had.
    pub unknown: BTreeSet<PathBuf>,
    /// Tracked files that a sparse checkout leaves out.
    pub not_checked_out: BTreeSet<PathBuf>,
    /// Files and folders, each from its old path to its present one. A unit that moved keeps its flags.
    pub moves: Vec<(PathBuf, PathBuf)>,
    pub notes: Vec<Note>,
}

/// The commit of one repository, and the revision that named it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub folder: PathBuf,
    pub revision: String,
    pub commit: Option<String>,
}

/// Which commits to compare with.
#[derive(Default)]
pub struct Since {
    pub name: String,
    /// Of the project's repository. Any other is compared with its own `HEAD`.
    pub revision: Option<String>,
    /// In place of those, for the repositories in these folders.
    pub pinned: Vec<Head>,
    /// Whether the files of an external directory outside git count as added. Otherwise their times decide.
    pub takes_all_uncommitted: bool,
}

/// A workspace beside its commits.
struct Reading<'a> {
    workspace: &'a Workspace,
    is_trusted: bool,
    committed: HashSet<PathBuf>,
    changes: Changes,
}

impl Since {
    pub async fn of(request: &Request, asker: &Asker) -> Result<Self, Note> {
        let name = request.since.clone().unwrap_or_else(|| "HEAD".to_owned());
        if name == "HEAD" {
            return Ok(Self { name, ..Self::default() });
        }
        let git = Git { folder: asker.checkout().to_owned(), is_trusted: asker.caller.is_trusted };
        let commit = git.commit(&name).await.map_err(notes::git)?.ok_or_else(|| notes::unknown_revision(&name))?;
        if !request.merge_base {
            return Ok(Self { revision: Some(name.clone()), name, ..Self::default() });
        }
        let base = git.merge_base(&commit).await.ok_or_else(|| notes::no_merge_base(&name))?;
        Ok(Self { name: format!("the merge base with {name}"), revision: Some(base), ..Self::default() })
    }
}

impl Changes {
    #[tracing::instrument(level = "debug", name = "read_changes", skip_all)]
    pub async fn read(workspace: &Workspace, asker: &Asker, since: &Since) -> Result<Self, Note> {
        let changes = Self { since: since.name.clone(), ..Self::default() };
        let reading = Reading { workspace, is_trusted: asker.caller.is_trusted, committed: HashSet::new(), changes };
        let read = workspace.clock.within(reading.of(asker.checkout(), since)).await;
        read.ok_or_else(|| workspace.clock.ran_out("reading the baseline from git"))?.map_err(notes::git)
    }

    pub(super) fn since_write(workspace: &Workspace, files: &[Earlier]) -> Self {
        let mut changes = Self { since: "the change".to_owned(), ..Self::default() };
        for Earlier { path, text } in files {
            changes.set(
                path.clone(),
                text.as_ref().map_or(Content::Absent, |text| Content::Bytes(text.as_bytes().into())),
                workspace,
            );
        }
        changes
    }

    pub fn paths(&self) -> BTreeSet<PathBuf> {
        self.old.keys().chain(&self.unknown).cloned().collect()
    }

    /// Says what the baseline has at a path. That is a change unless the disk has the same.
    pub fn set(&mut self, path: PathBuf, old: Content, workspace: &Workspace) {
        let is_same = match &old {
            Content::Absent => !workspace.has(&path) && !path.is_symlink(),
            Content::Link(target) => std::fs::read_link(&path).is_ok_and(|now| now == *target),
            Content::Bytes(bytes) => !path.is_symlink() && read_bytes(&path).is_ok_and(|now| is_same_text(bytes, &now)),
        };
        self.unknown.remove(&path);
        _ = if is_same { self.old.remove(&path) } else { self.old.insert(path, old) };
    }
}

/// Git may have changed the line ends.
fn is_same_text(old: &[u8], now: &[u8]) -> bool {
    let is_text = |bytes: &[u8]| str::from_utf8(bytes).is_ok() && !bytes.contains(&0);
    old == now || (is_text(old) && is_text(now) && decode(old).lines().eq(decode(now).lines()))
}

impl Reading<'_> {
    async fn of(mut self, project: &Path, since: &Since) -> Result<Changes, String> {
        let mut bare = Vec::new();
        for root in self.workspace.root_paths() {
            let before = self.committed.len();
            let revision = since.revision.as_deref().filter(|_| repository_of(&root) == repository_of(project));
            self.add_repository(&root, revision.unwrap_or("HEAD"), since).await?;
            bare.extend((self.committed.len() == before).then_some(root));
        }
        for folder in self.nested_repositories() {
            self.add_repository(&folder, "HEAD", since).await?;
        }
        let (outer, external): (Vec<_>, Vec<_>) = bare.into_iter().partition(|root| project.starts_with(root));
        if !outer.is_empty() {
            self.changes.since = "nothing".to_owned();
            self.changes.notes.push(notes::no_commit(project));
        }
        self.changes.notes.extend(external.iter().map(|folder| notes::external_without_commit(folder)));
        let external = if since.takes_all_uncommitted { Vec::new() } else { external };
        let own = self
            .changes
            .heads
            .iter()
            .find(|head| project.starts_with(&head.folder))
            .and_then(|head| head.commit.clone());
        let committed_at = match own.filter(|_| !external.is_empty()) {
            Some(commit) => Some(self.git(project).time(&commit).await?),
            None => None,
        };
        for path in self.uncommitted() {
            if path.starts_with(project) || !external.iter().any(|folder| path.starts_with(folder)) {
                self.changes.old.insert(path, Content::Absent);
            } else if committed_at.is_some_and(|time| changed_since(&path, time)) {
                self.changes.unknown.insert(path);
            }
        }
        let commits = self.changes.heads.iter().filter_map(|head| head.commit.as_deref());
        self.changes.label = commits.collect::<Vec<_>>().join(" ");
        Ok(self.changes)
    }

    fn git(&self, folder: &Path) -> Git {
        Git { folder: folder.to_owned(), is_trusted: self.is_trusted }
    }

    fn uncommitted(&self) -> Vec<PathBuf> {
        self.workspace
            .files()
            .chain(self.workspace.links().into_keys())
            .filter(|path| !self.committed.contains(path))
            .collect()
    }

    fn nested_repositories(&self) -> Vec<PathBuf> {
        let (roots, uncommitted) = (self.workspace.root_paths(), self.uncommitted());
        let is_inner = |folder: &&Path| roots.iter().any(|root| folder.starts_with(root) && folder != root);
        let folders: BTreeSet<_> =
            uncommitted.iter().flat_map(|path| path.ancestors().skip(1).take_while(is_inner)).collect();
        let is_read = |folder: &Path| self.committed.contains(folder);
        folders
            .into_iter()
            .filter(|folder| folder.join(".git").exists() && !is_read(folder))
            .map(Path::to_owned)
            .collect()
    }

    async fn add_repository(&mut self, folder: &Path, revision: &str, since: &Since) -> Result<(), String> {
        let commit = match since.pinned.iter().find(|head| head.folder == folder) {
            Some(head) => head.commit.clone(),
            None => self.git(folder).commit(revision).await?,
        };
        self.changes.heads.push(Head {
            folder: folder.to_owned(),
            revision: revision.to_owned(),
            commit: commit.clone(),
        });
        let mut waiting = Vec::from_iter(commit.map(|commit| (folder.to_owned(), commit)));
        while let Some((folder, commit)) = waiting.pop() {
            for (inner, commit) in self.add_commit(&self.git(&folder), &commit).await? {
                self.committed.insert(inner.clone());
                if !inner.join(".git").exists() {
                    self.changes.unknown.extend(was_checked_out(&inner, &folder).then_some(inner));
                } else if self.git(&inner).commit(&commit).await?.is_some() {
                    waiting.push((inner, commit));
                } else {
                    self.committed.extend(self.workspace.files().filter(|path| path.starts_with(&inner)));
                    self.changes.unknown.insert(inner);
                }
            }
        }
        Ok(())
    }

    /// Returns its submodules.
    async fn add_commit(&mut self, git: &Git, commit: &str) -> Result<Vec<(PathBuf, String)>, String> {
        let (listing, touched, unwatched) =
            tokio::try_join!(git.listing(commit), git.touched(commit), git.unwatched())?;
        let suspected: BTreeSet<&PathBuf> = touched.iter().chain(&unwatched.present).collect();
        let suspected = suspected.into_iter().filter(|path| !unwatched.not_checked_out.contains(*path));
        let (paths, blobs): (Vec<&PathBuf>, Vec<&Blob>) =
            suspected.filter_map(|path| Some((path, listing.files.get(path)?))).unzip();
        for ((path, blob), content) in paths.iter().zip(&blobs).zip(git.contents(&blobs).await?) {
            match content {
                Some(target)
                    if blob.is_link
                        && !path.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() == target.len() as u64) =>
                {
                    self.changes.set((*path).clone(), Content::Link(decode(&target).into()), self.workspace);
                }
                Some(bytes) => self.changes.set((*path).clone(), Content::Bytes(bytes.into()), self.workspace),
                None => _ = self.changes.unknown.insert((*path).clone()),
            }
        }
        let differing: Vec<&PathBuf> =
            paths.into_iter().filter(|path| matches!(self.changes.old.get(*path), Some(Content::Bytes(_)))).collect();
        for path in git.filtered(&differing).await? {
            match git.checked_out(commit, &path).await {
                Some(bytes) => self.changes.set(path, Content::Bytes(bytes.into()), self.workspace),
                None => _ = (self.changes.old.remove(&path), self.changes.unknown.insert(path)),
            }
        }
        self.changes.not_checked_out.extend(unwatched.not_checked_out);
        self.committed.extend(listing.files.into_keys());
        Ok(listing.submodules)
    }
}

/// A submodule that was never asked for has an empty folder, and nothing in the repository.
fn was_checked_out(submodule: &Path, outer: &Path) -> bool {
    let name = submodule.strip_prefix(outer).unwrap_or(submodule);
    !submodule.exists() || repository_of(outer).is_some_and(|common| common.join("modules").join(name).exists())
}

//! Which files differ from a baseline, and what they held.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Note;
use super::git::Commit;
use crate::backend::{Source, Workspace};
use crate::mux::Text;
use crate::os::files::changed_since;
use crate::syntax::Region;
use crate::text::decode;

const READING: &str = "reading the baseline from git";

/// After this long, the rest of two texts counts as rewritten.
const MAX_COMPARING: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Changes {
    /// The baseline's name.
    pub since: String,
    /// Each file as the baseline has it. One that was added since does not exist there.
    pub old: BTreeMap<PathBuf, Arc<Source>>,
    /// Files that may have changed, from a text that nobody kept.
    pub unknown: BTreeSet<PathBuf>,
    pub notes: Vec<Note>,
}

/// A workspace beside its commits.
#[derive(Default)]
pub struct Comparison {
    /// Each with the files that it has and that may differ from it. An inner one follows its outer one.
    pub commits: Vec<(Commit, Vec<PathBuf>)>,
    /// The files that no commit has.
    pub uncommitted: Vec<PathBuf>,
    /// The roots of which no commit has any file.
    bare_roots: Vec<PathBuf>,
}

impl Changes {
    /// The revision is the project's. Any other repository is compared with its own `HEAD`.
    pub async fn since_revision(workspace: &Workspace, project: &Path, revision: Option<&str>) -> Result<Self, Note> {
        let reading = async {
            let own = Commit::named(project, revision.unwrap_or("HEAD")).await.map_err(Note::git)?;
            if let (None, Some(revision)) = (&own, revision.filter(|revision| *revision != "HEAD")) {
                return Err(Note::unknown_revision(revision));
            }
            let Comparison { commits, uncommitted, bare_roots } =
                Comparison::of(workspace, project, revision).await.map_err(Note::git)?;
            let mut changes = Self { since: revision.unwrap_or("HEAD").to_owned(), ..Self::default() };
            for (commit, touched) in commits {
                changes.read_from(&commit, &touched, workspace).await?;
            }
            let (outer, external): (Vec<_>, Vec<_>) = bare_roots.into_iter().partition(|it| project.starts_with(it));
            if !outer.is_empty() {
                changes.since = "nothing".to_owned();
                changes.notes.push(Note::no_commit(project));
            }
            changes.notes.extend(external.iter().map(|folder| Note::external_without_commit(folder)));
            let committed_at = match own.filter(|_| !external.is_empty()) {
                Some(commit) => Some(commit.time().await.map_err(Note::git)?),
                None => None,
            };
            for path in uncommitted {
                if path.starts_with(project) || !external.iter().any(|folder| path.starts_with(folder)) {
                    changes.old.insert(path.clone(), Source::new(path, None));
                } else if committed_at.is_some_and(|time| changed_since(&path, time)) {
                    changes.unknown.insert(path);
                }
            }
            Ok(changes)
        };
        workspace.clock.within(reading).await.unwrap_or_else(|| Err(workspace.clock.ran_out(READING).into()))
    }

    pub fn since_write(workspace: &Workspace, files: &[super::Earlier]) -> Self {
        let mut changes = Self { since: "the change".to_owned(), ..Self::default() };
        files
            .iter()
            .for_each(|it| changes.add(Source::new(it.path.clone(), it.text.as_deref().map(Text::new)), workspace));
        changes
    }

    pub fn paths(&self) -> BTreeSet<PathBuf> {
        self.old.keys().chain(&self.unknown).cloned().collect()
    }

    /// A file as the baseline has it.
    pub fn before(&self, now: &Arc<Source>) -> Arc<Source> {
        self.old.get(&now.path).unwrap_or(now).clone()
    }

    /// Where changed lines of a file hold code that a build may leave out.
    pub fn edited_conditional_code(&self, now: &Arc<Source>) -> Vec<usize> {
        let (Some(old), syntax) = (self.old.get(&now.path), &now.syntax) else { return Vec::new() };
        let is_at_stake = |at: &usize| {
            syntax.is_conditional(*at)
                && syntax.region(*at) == Region::Code
                && !syntax.is_in_directive(*at)
                && !syntax.is_commented_out(*at)
        };
        let [before, after] = [old, now].map(|it| it.text.lines().map(str::trim).collect::<Vec<_>>());
        let deadline = Instant::now() + MAX_COMPARING;
        let changes = similar::capture_diff_slices_deadline(similar::Algorithm::Myers, &before, &after, Some(deadline));
        let lines = changes.iter().filter(|it| it.tag() != similar::DiffTag::Equal).flat_map(|it| it.new_range());
        let code = lines.filter(|line| !after[*line].is_empty());
        code.map(|line| after[line].as_ptr().addr() - now.text.as_ptr().addr()).filter(is_at_stake).collect()
    }

    async fn read_from(&mut self, commit: &Commit, paths: &[PathBuf], workspace: &Workspace) -> Result<(), Note> {
        for (path, content) in paths.iter().zip(commit.contents(paths).await.map_err(Note::git)?) {
            match content.map(|bytes| decode(&bytes)) {
                Some(text) if text.contains('\0') => {}
                Some(text) => self.add(Source::new(path.clone(), Some(Text::new(&text))), workspace),
                None => _ = self.unknown.insert(path.clone()),
            }
        }
        Ok(())
    }

    pub fn add(&mut self, old: Arc<Source>, workspace: &Workspace) {
        let now = workspace.source(&old.path);
        // By lines, because git may have changed the line ends.
        if now.exists != old.exists || !now.text.lines().eq(old.text.lines()) {
            self.old.insert(old.path.clone(), old);
        }
    }
}

impl Comparison {
    pub async fn of(workspace: &Workspace, project: &Path, revision: Option<&str>) -> Result<Self, String> {
        let (mut comparison, mut committed) = (Self::default(), HashSet::new());
        for root in workspace.root_paths() {
            let is_own = crate::search::repository_of(&root) == crate::search::repository_of(project);
            let before = committed.len();
            if let Some(commit) = Commit::named(&root, revision.filter(|_| is_own).unwrap_or("HEAD")).await? {
                comparison.add(commit, &mut committed).await?;
            }
            comparison.bare_roots.extend((committed.len() == before).then_some(root));
        }
        comparison.uncommitted = workspace.files().filter(|path| !committed.contains(path)).collect();
        let (roots, uncommitted) = (workspace.root_paths(), &comparison.uncommitted);
        let is_inner = |folder: &&Path| roots.iter().any(|root| folder.starts_with(root) && folder != root);
        let folders: BTreeSet<_> =
            uncommitted.iter().flat_map(|path| path.ancestors().skip(1).take_while(is_inner)).collect();
        let nested: Vec<_> = folders.into_iter().filter(|it| it.join(".git").exists()).map(Path::to_owned).collect();
        for folder in nested {
            let is_known = comparison.commits.iter().any(|(commit, _)| commit.folder == folder);
            if !is_known && let Some(commit) = Commit::named(&folder, "HEAD").await? {
                comparison.add(commit, &mut committed).await?;
            }
        }
        comparison.uncommitted.retain(|path| !committed.contains(path));
        Ok(comparison)
    }

    async fn add(&mut self, commit: Commit, committed: &mut HashSet<PathBuf>) -> Result<(), String> {
        let mut waiting = vec![commit];
        while let Some(commit) = waiting.pop() {
            let (listing, mut touched) = tokio::try_join!(commit.listing(), commit.touched())?;
            touched.retain(|path| listing.files.contains(path));
            committed.extend(listing.files);
            waiting.extend(listing.submodules.into_iter().filter(|it| it.folder.join(".git").exists()));
            self.commits.push((commit, touched));
        }
        Ok(())
    }
}

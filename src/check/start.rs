//! A project as it was when a conversation began: its commits, and the texts that differed from them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use super::changes::Comparison;
use super::git::Commit;
use super::{Changes, Note};
use crate::backend::{Source, Workspace};
use crate::mux::Text;
use crate::os::threads::lock;
use crate::syntax::Grammar;
use crate::text::read_source;

/// The most text that one conversation keeps of files that git could not give back, and of one such file.
const MAX_KEPT_BYTES: (usize, u64) = (64 << 20, 2 << 20);

pub struct Start {
    pub listing: Arc<Workspace>,
    /// Files that differed from the baseline already in that listing.
    pub edited: BTreeSet<PathBuf>,
    /// What the conversation must be told about its baseline.
    pub caveat: Option<&'static str>,
    commits: Vec<Commit>,
    kept: Mutex<HashMap<PathBuf, Kept>>,
}

#[derive(Clone)]
enum Kept {
    Text(Text),
    Absent,
    Binary,
    Lost,
}

impl Start {
    pub async fn now(listing: Arc<Workspace>, project: &Path) -> Result<Self, Note> {
        let Comparison { commits, uncommitted, .. } =
            Comparison::of(&listing, project, None).await.map_err(Note::git)?;
        let (commits, touched): (Vec<_>, Vec<_>) = commits.into_iter().unzip();
        let (mut paths, project) = ([touched.concat(), uncommitted].concat(), project.to_owned());
        let keeping = listing.search(move |_, stop| {
            paths.sort_by_cached_key(|path| (!path.starts_with(&project), Grammar::of(path).is_none()));
            let mut room = MAX_KEPT_BYTES.0;
            let keep = |path: PathBuf| {
                let fits = || path.metadata().is_ok_and(|it| it.len() <= MAX_KEPT_BYTES.1);
                let text = (room > 0 && !stop.load(Ordering::Relaxed) && fits()).then(|| read_source(&path).ok());
                let text = text.flatten().inspect(|text| room = room.saturating_sub(text.len()));
                (
                    path,
                    text.map_or(
                        Kept::Lost,
                        |it| if it.contains('\0') { Kept::Binary } else { Kept::Text(Text::new(&it)) },
                    ),
                )
            };
            paths.into_iter().map(keep).collect()
        });
        let kept = Mutex::new(keeping.await?);
        Ok(Self { listing, edited: BTreeSet::new(), caveat: None, commits, kept })
    }

    /// For a conversation whose beginning was missed, as after the daemon has ended.
    pub async fn late(listing: Arc<Workspace>, project: &Path) -> Result<Self, Note> {
        let changes = Changes::since_revision(&listing, project, None).await?;
        let start = Self::now(listing, project).await?;
        if changes.since != "HEAD" {
            let caveat = "Sextant was not running when this conversation began, so edits up to now are not checked. \
                          `sextant check` lists all errors.";
            return Ok(Self { caveat: Some(caveat), ..start });
        }
        let kept = |old: &Source| if old.exists { Kept::Text(old.text.clone()) } else { Kept::Absent };
        lock(&start.kept).extend(changes.old.iter().map(|(path, old)| (path.clone(), kept(old))));
        Ok(Self { edited: changes.old.into_keys().collect(), ..start })
    }

    /// Distrusts the texts of the files that were written while they were being kept.
    pub fn confirm(&self, now: &Workspace) {
        let kept = &mut lock(&self.kept);
        for path in now.changes_since(&self.listing).iter().filter(|path| !self.edited.contains(*path)) {
            kept.get_mut(path).into_iter().for_each(|text| *text = Kept::Lost);
        }
    }

    pub async fn changes(&self, workspace: &Workspace) -> Result<Changes, Note> {
        let paths: BTreeSet<_> =
            workspace.changes_since(&self.listing).into_iter().chain(self.edited.clone()).collect();
        let mut unread: Vec<_> = paths.iter().filter(|it| self.listing.has(it)).cloned().collect();
        unread.retain(|path| !lock(&self.kept).contains_key(path));
        for commit in self.commits.iter().rev() {
            let own: Vec<_> = unread.extract_if(.., |path| path.starts_with(&commit.folder)).collect();
            let kept = |bytes: Vec<u8>| match crate::text::decode(&bytes) {
                text if text.contains('\0') => Kept::Binary,
                text => Kept::Text(Text::new(&text)),
            };
            let contents = commit.contents(&own).await.map_err(Note::git)?;
            lock(&self.kept).extend(own.into_iter().zip(contents.into_iter().map(|it| it.map_or(Kept::Lost, kept))));
        }
        let mut changes = Changes::default();
        for path in paths {
            let is_absent = !self.listing.has(&path) && !self.edited.contains(&path);
            match lock(&self.kept).get(&path).cloned().filter(|_| !is_absent).unwrap_or(Kept::Absent) {
                Kept::Text(text) => changes.add(Source::new(path, Some(text)), workspace),
                Kept::Absent => _ = changes.old.insert(path.clone(), Source::new(path, None)),
                Kept::Binary => {}
                Kept::Lost => _ = changes.unknown.insert(path),
            }
        }
        changes.old.retain(|path, old| old.exists || workspace.has(path));
        Ok(changes)
    }
}

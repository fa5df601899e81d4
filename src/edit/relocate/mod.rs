//! The plan of a move: the file or folder, and the imports and includes to it and from it.
//!
//! Each family of languages has a file that reads the paths in its code. Where the text alone does not show which file
//! a path means, the server says. `listings` then finds what else spells the old path.

mod golang;
mod includes;
mod links;
mod listings;
mod paths;
mod python;
mod rust;
mod scripts;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) use self::paths::relative;
use super::change::{Change, Move, moved};
use super::outcome::Proof;
use super::plan::Limits;
use super::{Outcome, notes};
use crate::backend::{Backend, Clock, Doubt, FilePosition, Progress, Reply, ServerSession, Source, Workspace};
use crate::check::{roots_of, survey};
use crate::mux::View;
use crate::query::{Choices, Evidence, Note, cover};
use crate::syntax::{Grammar, Habit, lexer};

/// How often it starts over because files changed or a server restarted under it.
const MAX_ATTEMPTS: usize = 4;

struct Relocation<'a> {
    limits: &'a Limits<'a>,
    progress: Progress<'a>,
    workspace: Arc<Workspace>,
    /// The project's files that move.
    files: Vec<PathBuf>,
    change: Change,
    sessions: Vec<Arc<ServerSession<'a>>>,
    /// The places whose paths were read and need no edit, so that they are no mentions either.
    settled: BTreeSet<FilePosition>,
}

pub async fn plan(limits: &Limits<'_>, from: &Path, to: &Path, progress: Progress<'_>) -> Outcome {
    let clock = Clock::start(limits.asker.timeout);
    for attempt in 1.. {
        let outcome =
            attempt_plan(limits, from, to, (clock, progress)).await.unwrap_or_else(|why| Outcome::failed(vec![why]));
        if attempt == MAX_ATTEMPTS
            || clock.for_waiting().is_over()
            || !outcome.report.notes.iter().any(Note::is_passing)
        {
            return outcome;
        }
    }
    Outcome::undelivered("no plan was made")
}

async fn attempt_plan(
    limits: &Limits<'_>,
    from: &Path,
    to: &Path,
    (clock, progress): (Clock, Progress<'_>),
) -> Result<Outcome, Note> {
    match from.symlink_metadata() {
        Err(_) => return Err(notes::not_found(from)),
        Ok(it) if it.is_symlink() => {
            return Err(notes::not_movable(from, "it is a link; move the file that it leads to"));
        }
        Ok(_) if to.symlink_metadata().is_ok() => return Err(notes::exists(to)),
        Ok(_) if to.starts_with(from) => return Err(notes::not_movable(from, "that is inside itself")),
        Ok(_) => [from, to].into_iter().try_for_each(|path| limits.admit(path))?,
    }
    let workspace = survey(limits.host, limits.asker, clock).await?;
    let mut change = Change { moves: vec![Move { from: from.to_owned(), to: to.to_owned() }], ..Change::default() };
    change.moves.extend(rust::companion(from, to)?);
    let files = workspace.files().filter(|path| moved(&change.moves, path) != *path).collect();
    let mut relocation =
        Relocation { limits, progress, workspace, files, change, sessions: Vec::new(), settled: BTreeSet::new() };
    relocation.mend().await?;
    let Relocation { workspace, files, change, sessions, .. } = relocation;
    let (mut coverages, mut doubts) = (Vec::new(), Vec::new());
    for session in &sessions {
        match cover(&**session, Evidence::Declarations).await {
            Ok(coverage) => coverages.push(coverage),
            Err(notes) => doubts.extend(notes),
        }
    }
    let moves = change.moves.clone();
    let links = workspace.search(move |workspace, _| links::broken_by(&moves, &workspace.root_paths())).await?;
    doubts.extend(links.first().map(|link| notes::dangling(link, links.len())));
    doubts.extend(workspace.gaps().into_iter().map(|gap| Doubt::NotSearched(gap).into()));
    let overtaken = survey(limits.host, limits.asker, clock).await?.changes_since(&workspace);
    doubts
        .extend(overtaken.into_iter().find(|path| Grammar::of(path).is_some()).map(|it| Doubt::FileChanged(it).into()));
    let proof = if doubts.is_empty() { Proof::Whole(coverages) } else { Proof::Lacking(doubts) };
    Outcome::of(&change, &files, proof, limits)
}

impl<'a> Relocation<'a> {
    async fn mend(&mut self) -> Result<(), Note> {
        golang::refuse(self)?;
        for path in self.files.clone() {
            let family = |path: &Path| Grammar::of(path).map(Grammar::family);
            if family(&path).is_some() && family(&path) != family(&self.moved(&path)) {
                return Err(notes::not_movable(&path, "it would be a file of another language"));
            }
            if Grammar::of(&path).is_none_or(|it| it.has(Habit::ServerDecides)) && lexer::Syntax::of(&path).is_some() {
                let start = self.workspace.source(&path).at(0);
                self.change.doubt(start, "Sextant cannot read the imports of this language");
            }
        }
        includes::mend(self).await?;
        scripts::mend(self).await?;
        python::mend(self).await?;
        rust::mend(self).await?;
        Ok(listings::name(self).await?)
    }

    fn moved(&self, path: &Path) -> PathBuf {
        moved(&self.change.moves, path)
    }

    fn is_moving(&self, path: &Path) -> bool {
        self.change.moves.iter().any(|it| path.starts_with(&it.from))
    }

    /// The files that `is_wanted` takes among those that move, and those that hold one of `names`.
    async fn sources(
        &self,
        names: BTreeSet<String>,
        is_wanted: impl Fn(&Path) -> bool + Send + 'static,
    ) -> Reply<Vec<Arc<Source>>> {
        let mut paths: BTreeSet<PathBuf> = self.files.iter().cloned().collect();
        let reading = self.workspace.search(move |workspace, stop| {
            paths.extend(
                names.iter().filter(|it| !it.is_empty()).flat_map(|name| workspace.containing(name, false, stop)),
            );
            paths.iter().filter(|path| is_wanted(path)).map(|path| workspace.source(path)).collect()
        });
        reading.await
    }

    /// The server of a file, ready for questions about it.
    async fn session(&mut self, file: &Path) -> Result<Arc<ServerSession<'a>>, Note> {
        let Limits { host, asker, .. } = self.limits;
        let server = Choices::new(asker).server(*host, file, &[])?;
        let session = match self.sessions.iter().find(|it| Arc::ptr_eq(&it.server, &server)) {
            Some(known) => known.clone(),
            None => {
                let (roots, pace) =
                    ((roots_of(asker, &server), Some(&asker.scope)), (self.workspace.clock, self.progress));
                let session = ServerSession::connect(&server, View::Query(None), roots, file, pace).await?;
                self.sessions.push_mut(Arc::new(session)).clone()
            }
        };
        session.enter(&session.workspace().source(file)).await?;
        Ok(session)
    }

    /// The files that the server takes the name or the path at a place to mean.
    async fn meant_at(&mut self, place: &FilePosition) -> Result<Vec<PathBuf>, Note> {
        match self.session(place.path()).await?.definitions(place).await {
            Err(fault) if fault.is_refusal() => Ok(Vec::new()),
            found => Ok(found?.iter().filter(|it| *it != place).map(|it| it.path().to_owned()).collect()),
        }
    }
}

fn is_of(family: &str, path: &Path) -> bool {
    Grammar::of(path).is_some_and(|grammar| grammar.family() == family)
}

//! The plan of a move. Each language mends its imports; `links` finds the symbolic links that would break.

mod links;

use std::path::Path;
use std::sync::Arc;

use super::draft::{Draft, TrialNeeds};
use super::plan::Limits;
use super::resolver::Asking;
use super::{mentions, notes};
use crate::backend::{Doubt, Progress};
use crate::check::{Sessions, survey};
use crate::lang::{self, Change, Move, Relocation, exists, moved, not_movable};
use crate::note::{Note, Reply};
use crate::os::clock::Clock;
use crate::project::Workspace;
use crate::syntax::{Grammar, lexer};

pub async fn draft(limits: &Limits<'_>, whole: Move, (clock, progress): (Clock, Progress<'_>)) -> Result<Draft, Note> {
    check_ends(limits, &whole)?;
    let workspace = survey(limits.host, limits.asker, clock).await?;
    let mut change = Change { moves: vec![whole.clone()], ..Change::default() };
    for language in lang::all() {
        change.moves.extend(language.companion(&whole.from, &whole.to)?);
    }
    let files = workspace.files().filter(|path| moved(&change.moves, path) != *path).collect();
    let sessions = Sessions::new(limits.host, limits.asker, (clock, progress));
    let resolver = Asking::new(&workspace, &sessions);
    let mut relocation = Relocation::new(&resolver, files, change);
    check_languages(&mut relocation)?;
    lang::mend_move(&mut relocation).await?;
    let Relocation { files: moving, mut change, .. } = relocation;
    limits.decisions.settle(&mut change, None, Vec::new())?;
    let (coverages, mut doubts) = sessions.cover().await;
    doubts.extend(doubts_about_files(limits, &workspace, &change).await?);
    let coverage = if doubts.is_empty() { Ok(coverages) } else { Err(doubts) };
    let rewrites = mentions::moved(&change, &workspace.view());
    Ok(Draft { change, moving, coverage, trial: TrialNeeds::default(), rewrites })
}

fn check_ends(limits: &Limits, Move { from, to }: &Move) -> Result<(), Note> {
    match from.symlink_metadata() {
        Err(_) => Err(notes::not_found(from)),
        Ok(metadata) if metadata.is_symlink() => Err(not_movable(from, "it is a link; move the file that it leads to")),
        Ok(_) if to.symlink_metadata().is_ok() => Err(exists(to)),
        Ok(_) if to.starts_with(from) => Err(not_movable(from, "that is inside itself")),
        Ok(_) => [from, to].into_iter().try_for_each(|path| limits.admit(path)),
    }
}

/// A file keeps its language, and one whose imports nothing reads is a doubt.
fn check_languages(relocation: &mut Relocation) -> Result<(), Note> {
    let family = |path: &Path| Grammar::of(path).map(Grammar::family);
    for path in relocation.files.clone() {
        if family(&path).is_some() && family(&path) != family(&relocation.moved(&path)) {
            return Err(not_movable(&path, "it would be a file of another language"));
        }
        if !lang::of(&path).mends_moves() && lexer::Syntax::of(&path).is_some() {
            let start = relocation.codebase.source(&path).at(0);
            relocation.change.doubt(start, "Sextant cannot read the imports of this language");
        }
    }
    Ok(())
}

async fn doubts_about_files(limits: &Limits<'_>, workspace: &Arc<Workspace>, change: &Change) -> Reply<Vec<Note>> {
    let moves = change.moves.clone();
    let links = workspace.search(move |workspace, _| links::broken_by(&moves, &workspace.root_paths())).await?;
    let mut doubts = Vec::from_iter(links.first().map(|link| notes::dangling(link, links.len())));
    doubts.extend(workspace.gaps().into_iter().map(|gap| Doubt::NotSearched(gap).into()));
    let absent = workspace.not_checked_out().await?;
    doubts.extend((!absent.is_empty()).then(|| Note::not_checked_out(&absent)));
    let changed = survey(limits.host, limits.asker, workspace.clock).await?.changes_since(workspace);
    doubts.extend(
        changed.into_iter().find(|path| Grammar::of(path).is_some()).map(|path| Doubt::FileChanged(path).into()),
    );
    Ok(doubts)
}

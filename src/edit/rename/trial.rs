//! Having the server read the renamed texts, where a value can fit a type by its shape. No reference then ties the two
//! names together, and only the type checker shows that one needs the other.

use std::collections::HashMap;
use std::sync::Arc;

use super::family::Family;
use crate::backend::{Backend, Diagnostic, FilePosition, Reply, ServerSession, Source, files_of};
use crate::edit::change::Change;
use crate::edit::notes;
use crate::mux::Text;
use crate::query::Note;
use crate::syntax::{Habit, Role};

/// The doubt, if the files that spell the name have an error with the change that they lack without it.
pub async fn first_new_error(session: &ServerSession<'_>, family: &Family<'_>, change: &Change) -> Reply<Option<Note>> {
    let is_member = |it: &&FilePosition| {
        it.declaration().is_some_and(|it| it.is_member) || it.syntax().has_role(it.offset, Role::Shorthand)
    };
    let namesakes = family.checks.iter().flat_map(|check| check.others()).filter(|it| !family.places.contains(it));
    let namesakes = files_of(namesakes.filter(is_member));
    let may_fit = family.target.syntax().has_habit(Habit::ModulesAreValues)
        && family.declaration().is_some_and(|(_, it)| it.is_member);
    if !may_fit || namesakes.is_empty() || !session.sees_drafts() || !change.unverified.is_empty() {
        return Ok(None);
    }
    let renamed = |old: &Arc<Source>| Source::new(old.path.clone(), change.new_text(old).map(|text| Text::new(&text)));
    let (edited, workspace) = (change.files(), session.workspace());
    // Where the two meet, a file names the type of one of them.
    let owners = family.places.iter().filter_map(crate::query::owner_of).map(|it| it.word().to_owned());
    let owners: std::collections::BTreeSet<String> = owners.collect();
    let naming = workspace.search(move |workspace, stop| {
        owners.iter().flat_map(|name| workspace.containing(name, false, stop)).collect::<Vec<_>>()
    });
    let naming =
        naming.await?.into_iter().filter(|path| session.preset().is_source(path)).map(|path| workspace.source(&path));
    let all: Vec<_> =
        edited.iter().cloned().chain(namesakes).chain(naming.take(MAX_FURTHER_FILES)).map(|it| it.at(0)).collect();
    let (drafts, files): (Vec<_>, Vec<_>) =
        (edited.iter().map(renamed).collect(), files_of(&all).iter().map(renamed).collect());
    let Some(after) = session.errors_with(&drafts, &files).await? else { return Ok(None) };
    let files: Vec<_> =
        files_of(after.iter().map(|it| &it.position)).iter().map(|it| workspace.source(&it.path)).collect();
    let Some(before) = session.errors_with(&[], &files).await? else { return Ok(None) };
    // A rename moves no line.
    let key = |it: &Diagnostic| (it.position.path().to_owned(), it.position.place().line);
    let mut known = HashMap::<_, usize>::new();
    before.iter().for_each(|error| *known.entry(key(error)).or_default() += 1);
    let is_new = |error: &&Diagnostic| {
        known.get_mut(&key(error)).is_none_or(|left| left.checked_sub(1).map(|less| *left = less).is_none())
    };
    Ok(after.iter().find(is_new).map(|error| notes::would_break(&error.position, &error.message)))
}

/// The check after the write reads the rest.
const MAX_FURTHER_FILES: usize = 50;

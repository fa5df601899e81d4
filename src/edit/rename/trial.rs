//! Having the server read the renamed texts, where no search shows what the new name does: a value can fit a type by
//! its shape, with no reference to tie the two names together, and a library can have the name already.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::family::Family;
use crate::backend::{Backend, Diagnostic, FilePosition, Reply, ServerSession, Source, files_of};
use crate::edit::change::Change;
use crate::edit::notes;
use crate::locate::spellings;
use crate::mux::Text;
use crate::query::Note;
use crate::syntax::{Grammar, Habit, Role};

/// The check after the write reads the rest.
const MAX_FURTHER_FILES: usize = 50;
/// In how many units of C a new name is looked up among the system's.
const MAX_UNITS: usize = 3;

/// The doubt, if the files that spell the name have an error with the change that they lack without it.
pub async fn first_new_error(
    session: &ServerSession<'_>,
    family: &Family<'_>,
    change: &Change,
    new: &str,
) -> Reply<Option<Note>> {
    let may_fit = family.target.syntax().has_habit(Habit::ModulesAreValues)
        && family.declaration().is_some_and(|(_, it)| it.is_member);
    if session.preset().imports_from_disk || !change.unverified.is_empty() {
        return Ok(None);
    }
    // A member may implement a library's, for which the server gives no place.
    if family.target.syntax().has_habit(Habit::ServerDecides)
        && session.preset().fence.is_some()
        && session.takes_drafts()
    {
        return error_with(session, change, &Change::default(), change.files()).await;
    }
    if !may_fit || !session.sees_drafts() {
        return Ok(None);
    }
    let is_member = |it: &&FilePosition| {
        it.declaration().is_some_and(|it| it.is_member) || it.syntax().has_role(it.offset, Role::Shorthand)
    };
    let (edited, workspace) = (change.files(), session.workspace());
    let others = family.checks.iter().flat_map(|check| check.others()).filter(is_member).chain(family.strings());
    let mut namesakes = files_of(others.filter(|it| !change.replacements.contains_key(it)));
    let has_new_key =
        |file: &&Arc<Source>| spellings(&file.text, new).iter().any(|it| file.syntax.has_role(it.start, Role::Key));
    namesakes.extend(edited.iter().filter(has_new_key).cloned());
    if namesakes.is_empty() {
        return Ok(None);
    }
    // A value that loses an optional member is no error, so on both sides the member is made a required one.
    let (mut without, mut with) =
        (Change::default(), Change { replacements: change.replacements.clone(), ..Change::default() });
    for file in edited.iter().chain(&namesakes) {
        let is_optional = |it: &Range<usize>| {
            file.text[it.end..].starts_with('?') && file.syntax.declared_at(it.start).is_some_and(|it| it.is_member)
        };
        for name in spellings(&file.text, &family.name).into_iter().filter(is_optional) {
            [&mut without, &mut with].into_iter().for_each(|it| it.replace(file, name.end..name.end + 1, " "));
        }
    }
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
    error_with(session, &with, &without, files_of(&all)).await
}

/// The first error of these files that they have with one change and not with the other.
async fn error_with(
    session: &ServerSession<'_>,
    with: &Change,
    without: &Change,
    files: Vec<Arc<Source>>,
) -> Reply<Option<Note>> {
    let workspace = session.workspace();
    let errors = async |change: &Change, files: Vec<Arc<Source>>| {
        session.errors_with(&changed(change, &change.files()), &changed(change, &files)).await
    };
    let Some(after) = errors(with, files).await? else { return Ok(None) };
    let files = files_of(after.iter().map(|it| &it.position)).iter().map(|it| workspace.source(&it.path)).collect();
    let Some(before) = errors(without, files).await? else { return Ok(None) };
    // A rename moves no line.
    let key = |it: &Diagnostic| (it.position.path().to_owned(), it.position.place().line);
    let mut known = HashMap::<_, usize>::new();
    before.iter().for_each(|error| *known.entry(key(error)).or_default() += 1);
    let is_new = |error: &&Diagnostic| {
        known.get_mut(&key(error)).is_none_or(|left| left.checked_sub(1).map(|less| *left = less).is_none())
    };
    Ok(after.iter().find(is_new).map(|error| notes::would_break(&error.position, &error.message)))
}

fn changed(change: &Change, files: &[Arc<Source>]) -> Vec<Arc<Source>> {
    files.iter().map(|old| Source::new(old.path.clone(), change.new_text(old).map(|text| Text::new(&text)))).collect()
}

/// Refuses a name that a library has, and that no search of the project's text shows.
pub async fn refuse_capture(
    session: &ServerSession<'_>,
    family: &Family<'_>,
    change: &Change,
    new: &str,
) -> Result<(), Note> {
    let Some((place, own)) = family.declaration() else { return Ok(()) };
    let rival = match place.syntax().grammar.map(Grammar::family) {
        Some("c") => {
            let is_global = own.local_to.is_none() && place.syntax().path_to(own).len() == 1;
            let mut declared = declared_by_the_system(session, change, new).await?.into_iter();
            declared.find(|it| is_global || it.syntax().is_in_directive(it.offset))
        }
        Some("rust") if own.is_member && own.kind.is_function() => other_method(session, family, change, new).await?,
        _ if place.syntax().has_habit(Habit::ServerDecides) && session.takes_drafts() => {
            other_method(session, family, change, new).await?
        }
        _ => None,
    };
    rival.map_or(Ok(()), |place| Err(notes::collision(new, "is already declared", &place)))
}

async fn declared_by_the_system(session: &ServerSession<'_>, change: &Change, new: &str) -> Reply<Vec<FilePosition>> {
    let (mut files, mut found) = (change.files(), Vec::new());
    files.retain(|it| it.syntax.includes().next().is_some());
    files.sort_by_key(|it| std::cmp::Reverse(it.syntax.includes().count()));
    for file in files.iter().take(MAX_UNITS) {
        let head = format!("{}\n__typeof__(", &*file.text);
        let draft = Source::new(file.path.clone(), Some(Text::new(&format!("{head}{new}) *sextant_probe;\n"))));
        found.extend(session.definitions_with(std::slice::from_ref(&draft), &[draft.at(head.len())]).await?.concat());
    }
    found.retain(|it| it.word() == new && session.workspace().is_dependency(it.path()));
    Ok(found)
}

/// In Rust a method can come from any trait in scope, and of other languages Sextant knows no scopes.
/// So each use of either name must keep its definition.
async fn other_method(
    session: &ServerSession<'_>,
    family: &Family<'_>,
    change: &Change,
    new: &str,
) -> Reply<Option<FilePosition>> {
    let present = session.workspace().hits(new, session.preset(), family.target.path()).await?.code;
    let is_at_risk = |it: &&FilePosition| it.site().is_call || it.syntax().has_habit(Habit::ServerDecides);
    let calls: Vec<_> = family.places.iter().chain(&present).filter(is_at_risk).cloned().collect();
    let drafts = changed(change, &files_of(calls.iter().chain(change.replacements.keys())));
    let in_draft = |call: &FilePosition| {
        let earlier = change.replacements_in(&call.source).take_while(|(span, _)| span.start < call.offset);
        let offset = earlier.fold(call.offset, |offset, (span, text)| offset + text.len() - span.len());
        drafts.iter().find(|it| it.path == call.path()).map(|it| it.at(offset))
    };
    let before = session.definitions_with(&[], &calls).await?;
    let after = session.definitions_with(&drafts, &calls.iter().filter_map(in_draft).collect::<Vec<_>>()).await?;
    // A rename moves no line.
    let lines = |all: &[FilePosition]| all.iter().map(|it| (it.path().to_owned(), it.place().line)).collect::<Vec<_>>();
    let mut pairs = before.into_iter().zip(after);
    let differing = pairs.find(|(old, now)| !old.is_empty() && !now.is_empty() && lines(old) != lines(now));
    Ok(differing.and_then(|(old, now)| old.into_iter().chain(now).find(|it| !family.places.contains(it))))
}

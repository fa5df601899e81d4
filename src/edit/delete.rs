//! The plan of deleting declarations that nothing uses.

use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;

use super::decisions::Decisions;
use super::draft::Draft;
use super::family::Family;
use super::resolver::Asking;
use super::symbols::{Planner, check_of, declarations_of, doubt_unnamed, doubt_unsettled};
use super::{mentions, notes};
use crate::backend::Backend;
use crate::lang::calls::may_have_an_effect;
use crate::lang::layout::{joined_spans, removal};
use crate::lang::names::is_in_a_binding;
use crate::lang::{Change, Drafts, FilePosition, ImplicitUse, Resolver, Source, files_of, part_at, whole_declaration};
use crate::note::{Code, Note};
use crate::query::{Evidence, ReferenceCheck, Subject, cover};
use crate::syntax::Kind;

pub struct Delete<'a> {
    pub decisions: &'a Decisions,
}

type Removed = Vec<(Arc<Source>, Range<usize>)>;

#[async_trait]
impl Planner for Delete<'_> {
    async fn draft(&self, backend: &dyn Backend, subjects: &[Subject]) -> Result<Draft, Note> {
        let (resolver, mut change) = (Asking::new(backend.workspace(), &backend), Change::default());
        let (mut checks, mut removed, mut decided) = (Vec::new(), Removed::new(), Vec::new());
        for subject in subjects {
            let (mut check, declared) = check_of(backend, subject).await?;
            decided.extend(self.decisions.decide(&mut check));
            refuse_implicit_use(&declared, &resolver, &mut change)?;
            doubt_unnamed(&declared, resolver.codebase(), &mut change);
            removed.extend(text_of(&check, &declared)?);
            change.uses.extend(relatives_of(backend, &declared).await?);
            checks.push(check);
        }
        let is_removed = |place: &FilePosition| {
            removed.iter().any(|(file, span)| file.path == place.path() && span.contains(&place.offset))
        };
        let mut handed_on = Vec::new();
        for check in &mut checks {
            check.dismiss(is_removed);
            let (listed, used): (Vec<_>, Vec<_>) = check.references.iter().cloned().partition(is_only_handed_on);
            change.uses.extend(used);
            handed_on.extend(listed.into_iter().filter(|place| !is_removed(place)));
            doubt_unsettled(check, backend, is_removed, &mut change);
            change.mentions.extend(
                mentions::of(backend, check)
                    .into_iter()
                    .filter(|place| !is_removed(place) && !check.texts.contains(place)),
            );
        }
        change.uses.retain(|place| !is_removed(place));
        change.mentions.retain(|place| !change.unverified.contains_key(place));
        if change.uses.is_empty() {
            remove(&removed, &handed_on, &resolver, &mut change).await?;
            self.decisions.settle(&mut change, None, decided)?;
        }
        change.old_name = subjects.first().map(|subject| subject.name.clone());
        Ok(Draft::new(change, cover(backend, Evidence::Checks(&Vec::from_iter(&checks))).await))
    }
}

fn refuse_implicit_use(declared: &FilePosition, resolver: &dyn Resolver, change: &mut Change) -> Result<(), Note> {
    let Some(own) = declared.declaration() else { return Ok(()) };
    let why = match declared.language().implicit_use(declared, resolver.codebase()) {
        _ if [Kind::Parameter, Kind::TypeParameter].contains(&own.kind) => {
            return Err(notes::is_a_parameter(declared.word()));
        }
        _ if own.kind == Kind::Module && declared.after().starts_with(';') => {
            return Err(notes::is_a_file(declared.word()));
        }
        Some(ImplicitUse::Certain(why) | ImplicitUse::Inherited(why)) => {
            return Err(notes::used_implicitly(declared, why));
        }
        Some(ImplicitUse::Possible(why)) => why,
        None if own.kind.is_value() && may_have_an_effect(&declared.source, &own.span) => {
            "working out its value may have an effect"
        }
        None if [Kind::Field, Kind::Key, Kind::EnumMember].contains(&own.kind) => {
            "its position or its name may be data"
        }
        None => return Ok(()),
    };
    change.doubt(declared.clone(), why);
    Ok(())
}

/// Each declaration of the symbol, and of a type also the methods that are declared outside it.
fn text_of(check: &ReferenceCheck, declared: &FilePosition) -> Result<Removed, Note> {
    let declarations = declarations_of(check, declared);
    let path = |place: &FilePosition| {
        place
            .declaration()
            .map(|own| place.syntax().path_to(own).iter().rev().take(2).map(|it| it.to_string()).collect::<Vec<_>>())
    };
    let is_a_member = declared.declaration().is_some_and(|own| own.is_member || !own.qualifiers.is_empty());
    let own = declarations
        .iter()
        .filter(|place| !is_a_member || path(place) == path(declared))
        .filter_map(|place| Some((place, place.declaration()?)));
    let parts = check.references.iter().filter_map(|place| Some((place, part_at(place)?)));
    own.chain(parts).map(|(place, own)| Ok((place.source.clone(), whole_declaration(&place.source, own)?))).collect()
}

/// The methods that one overrides or is overridden by, through which it may be called.
async fn relatives_of(backend: &dyn Backend, declared: &FilePosition) -> Result<Vec<FilePosition>, Note> {
    if declared.declaration().is_none_or(|own| !own.is_member || !own.kind.is_function()) {
        return Ok(Vec::new());
    }
    let subject = Subject { position: declared.clone(), name: declared.word().to_owned(), notes: Vec::new() };
    match Family::of(backend, &subject, &format!("{}_", subject.name)).await {
        Err(note) if note.code == Code::DeclaredInDependency => {
            Err(notes::used_implicitly(declared, "it overrides what a library calls"))
        }
        family => Ok(family?.places.into_iter().collect()),
    }
}

/// Whether a reference only imports or exports the name.
fn is_only_handed_on(place: &FilePosition) -> bool {
    is_in_a_binding(place) || place.language().is_in_a_list_of_exports(place)
}

async fn remove(
    removed: &Removed,
    handed_on: &[FilePosition],
    resolver: &dyn Resolver,
    change: &mut Change,
) -> Result<(), Note> {
    for file in files_of(&Vec::from_iter(removed.iter().map(|(file, _)| file.at(0)))) {
        let spans = removed.iter().filter(|(own, _)| own.path == file.path).map(|(_, span)| span.clone());
        for span in joined_spans(&file, spans.collect()) {
            match file.language().stand_in(&file, &span) {
                Some(text) => change.replace(&file, span, text),
                None => change.replace(&file, removal(&file, &span), ""),
            }
        }
    }
    let mut drafts = Drafts::of(change, resolver.codebase())?;
    for place in handed_on {
        let bindings = place.language().statements(&place.source).into_iter().flat_map(|own| own.bindings);
        match bindings.into_iter().find(|binding| binding.item.contains(&place.offset)) {
            Some(binding) => drafts.drop_import(place.path(), &binding.import),
            None => place.language().drop_export(place.word(), place.path(), &mut drafts),
        }
    }
    drafts.drop_orphans(removed, resolver).await?;
    if let Some((file, _)) = removed.first() {
        file.language().drop_unneeded(removed, &mut drafts, resolver).await?;
    }
    drafts.finish(change);
    Ok(())
}

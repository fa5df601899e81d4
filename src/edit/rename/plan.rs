//! The steps from a symbol to the draft of its rename.

use std::collections::BTreeSet;
use std::path::PathBuf;

use async_trait::async_trait;

use super::scopes::Scene;
use super::{meanings, members, names};
use crate::backend::Backend;
use crate::edit::decisions::Decisions;
use crate::edit::draft::{Draft, TrialNeeds};
use crate::edit::family::Family;
use crate::edit::resolver::Asking;
use crate::edit::symbols::{Planner, doubt_unsettled};
use crate::edit::{mentions, notes};
use crate::lang::{self, Change, FilePosition, Relocation, Renaming, Resolver, collision, files_of, owner_of};
use crate::note::Note;
use crate::query::{Evidence, ReferenceCheck, Subject, cover};
use crate::syntax::{Grammar, Role};

pub struct Rename<'a> {
    pub to: &'a str,
    pub decisions: &'a Decisions,
}

#[async_trait]
impl Planner for Rename<'_> {
    async fn draft(&self, backend: &dyn Backend, subjects: &[Subject]) -> Result<Draft, Note> {
        draft_with(backend, &subjects[0], self.to, self.decisions).await
    }
}

pub async fn draft_with(
    backend: &dyn Backend,
    subject: &Subject,
    to: &str,
    decisions: &Decisions,
) -> Result<Draft, Note> {
    let new = names::new_name(subject, to)?;
    let mut family = Family::of(backend, subject, new).await?;
    let decided = family.decide(decisions);
    let (resolver, language) = (Asking::new(backend.workspace(), &backend), subject.position.language());
    let renaming = family.renaming(new, &resolver);
    let mut change = Change { old_name: Some(subject.name.clone()), is_a_rename: true, ..Change::default() };
    let sites = language.rewrite(&renaming, &mut change).await?;
    family.texts.iter().for_each(|text| change.rename(text, renaming.old, new));
    names::check_places(&sites, &renaming)?;
    let hits = resolver.hits(new, subject.position.path()).await?;
    refuse_collisions(backend, &renaming, &sites, &hits).await?;
    if let Some(why) = &family.objection {
        return Err(notes::server_objects(backend.name(), why));
    }
    add_unsettled(backend, &family, &mut change);
    doubt_other_spellings(&renaming, &mut change);
    language.follow_name(&renaming, &mut change).await?;
    let moving = follow_moves(&resolver, &mut change).await?;
    decisions.settle(&mut change, Some((renaming.old, new)), decided)?;
    meanings::refuse_capture(backend, &renaming, &change, (&sites, &hits)).await?;
    let trial = trial_needs(&renaming, &family, &hits, &change);
    let rewrites = mentions::renamed(&family.checks[0], &change, new);
    let checks: Vec<&ReferenceCheck> = family.checks.iter().collect();
    let coverage = cover(backend, Evidence::Checks(&checks)).await.map(|coverage| vec![coverage]);
    Ok(Draft { change, moving, coverage, trial, rewrites })
}

async fn refuse_collisions(
    backend: &dyn Backend,
    renaming: &Renaming<'_>,
    sites: &[FilePosition],
    hits: &[FilePosition],
) -> Result<(), Note> {
    let scene = Scene::new(renaming, sites, hits);
    let found = match scene.with_inner_names() {
        None if scene.is_member => members::among_members(backend, &scene).await?,
        None => scene.in_scope(),
        found => found,
    };
    if let Some((how, place)) = found {
        return Err(collision(renaming.new, how, &place));
    }
    renaming.target.language().refuse_clash(renaming, sites, hits).await
}

/// Adds the hits that stay as they are: those in doubt, and the mentions.
fn add_unsettled(backend: &dyn Backend, family: &Family, change: &mut Change) {
    let Some(first) = family.checks.first() else { return };
    change.mentions.extend(mentions::of(backend, first).into_iter().filter(|hit| !family.is_renamed(hit)));
    family.checks.iter().for_each(|check| doubt_unsettled(check, backend, |hit| family.is_renamed(hit), change));
}

/// A use in other letters that nothing has mended, such as `[Audited]` for `AuditedAttribute`.
fn doubt_other_spellings(renaming: &Renaming, change: &mut Change) {
    let may_vary = |place: &FilePosition| {
        !place.language().knows_scopes() || place.syntax().grammar.is_some_and(Grammar::is_markup)
    };
    let is_a_variant = |word: &str| {
        !word.is_empty() && word != renaming.old && renaming.old.to_lowercase().starts_with(&word.to_lowercase())
    };
    for place in renaming.references.iter().filter(|place| place.source.exists && renaming.declared.is_some()) {
        if may_vary(place) && is_a_variant(place.word()) && !change.touches(&place.source, place.offset..place.offset) {
            change.doubt((*place).clone(), "it spells the name otherwise");
        }
    }
}

/// A file that moves along with its class may be listed somewhere. Returns the files that move.
async fn follow_moves(resolver: &dyn Resolver, change: &mut Change) -> Result<Vec<PathBuf>, Note> {
    let files: Vec<PathBuf> = change.moves.iter().map(|one| one.from.clone()).collect();
    if !files.is_empty() {
        let mut relocation = Relocation::new(resolver, files.clone(), std::mem::take(change));
        lang::mend_listings(&mut relocation).await?;
        *change = relocation.change;
    }
    Ok(files)
}

/// A value can fit a type by its shape, with no reference to tie the two names together.
fn trial_needs(renaming: &Renaming, family: &Family, hits: &[FilePosition], change: &Change) -> TrialNeeds {
    let language = renaming.target.language();
    let mut needs =
        TrialNeeds { files: hits.iter().map(|hit| hit.path().to_owned()).collect(), ..TrialNeeds::default() };
    if !language.fits_by_shape() || renaming.member().is_none() {
        return needs;
    }
    let texts = family.checks.iter().flat_map(|check| check.not_code()).filter(|hit| !family.is_renamed(hit));
    let keys = texts.filter(|hit| language.may_be_a_typed_key(hit) && !change.replacements.contains_key(hit));
    needs.keys = keys.map(|key| (key.clone(), (renaming.old.len(), renaming.new.to_owned()))).collect();
    let is_a_member = |other: &&FilePosition| {
        other.declaration().is_some_and(|own| own.is_member) || other.syntax().has_role(other.offset, Role::Shorthand)
    };
    let namesakes = files_of(renaming.namesakes.iter().copied().filter(is_a_member).chain(needs.keys.keys()));
    if !namesakes.is_empty() {
        let owners: BTreeSet<String> =
            renaming.places.iter().filter_map(owner_of).map(|owner| owner.word().to_owned()).collect();
        let family = renaming.target.syntax().grammar.map_or("", Grammar::family);
        let naming = renaming.codebase().code_with(family, &Vec::from_iter(owners.iter().map(String::as_str)));
        needs.files.extend(namesakes.iter().chain(&naming).map(|file| file.path.clone()));
        for file in namesakes.iter().chain(&change.files()) {
            language.make_required(file, renaming.old, &mut needs.stricter);
        }
    }
    needs
}

//! The ways in which a macro can spoil a rename.

use super::units::is_unit;
use crate::lang::{Change, FilePosition, Renaming, collision, is_bare};
use crate::locate::spellings;
use crate::note::Note;
use crate::syntax::Kind;

/// A macro that puts the name together from parts uses it where no edit can reach.
pub async fn doubt_pasted_names(renaming: &Renaming<'_>, change: &mut Change) -> Result<(), Note> {
    let unspelt = renaming
        .references
        .difference(&renaming.expansions)
        .filter(|place| !["", renaming.old].contains(&place.word()));
    let unspelt: Vec<FilePosition> = unspelt.map(|place| (*place).clone()).collect();
    for (place, identity) in unspelt.iter().zip(renaming.resolver.identities(&unspelt).await?) {
        let end_of_arguments = place.source.at(place.offset + place.rest().find(';').unwrap_or(0));
        if identity.is_macro && renaming.places.range(place..&end_of_arguments).next().is_none() {
            change.doubt(place.clone(), "a macro puts the name together here");
        }
    }
    Ok(())
}

/// `(p)->next` in a macro's body is a member of whatever type each expansion gives it.
pub async fn doubt_shared_bodies(renaming: &Renaming<'_>, change: &mut Change) -> Result<(), Note> {
    if !renaming.namesakes.iter().any(|other| other.declaration().is_some_and(|own| own.is_member)) {
        return Ok(());
    }
    for place in renaming.places.iter().filter(|place| place.site().is_member) {
        let Some(around) = place.syntax().macro_around(place.offset) else { continue };
        let expansions = renaming.resolver.hits(&place.source.text[around.name.clone()], place.path()).await?;
        let is_another =
            |hit: &FilePosition| !hit.syntax().is_in_directive(hit.offset) && !renaming.references.contains(hit);
        if expansions.iter().any(is_another) {
            change.withhold(place, "the macro may be expanded for another type's member too");
        }
    }
    Ok(())
}

/// A macro knows no scope, so it takes every word of its name that comes after it.
pub fn refuse_clash(renaming: &Renaming, sites: &[FilePosition], hits: &[FilePosition]) -> Result<(), Note> {
    let is_macro = |place: &FilePosition| place.declaration().is_some_and(|own| own.kind == Kind::Macro);
    let is_renaming_one = renaming.declared.is_some_and(|(_, own)| own.kind == Kind::Macro);
    let is_far_reaching = sites.iter().any(|site| site.declaration().is_some() && !is_unit(site.path()));
    let meets = |hit: &&FilePosition| {
        let is_near = sites.iter().any(|site| site.path() == hit.path()) || !is_unit(hit.path());
        match is_macro(hit) || is_renaming_one {
            true => is_near || (is_renaming_one && is_far_reaching),
            false => meets_in_a_body(hit, sites),
        }
    };
    let Some(hit) = hits.iter().find(meets) else { return Ok(()) };
    let how = if hit.declaration().is_some() { "is already declared" } else { "would come to mean the renamed symbol" };
    Err(collision(renaming.new, how, hit))
}

/// A macro's parameter would take a name in its body, and the body one where it is expanded.
fn meets_in_a_body(hit: &FilePosition, sites: &[FilePosition]) -> bool {
    let Some(around) = hit.syntax().macro_around(hit.offset) else { return false };
    if !spellings(&hit.source.text[around.parameters.clone()], hit.word()).is_empty() {
        return sites.iter().any(|site| site.path() == hit.path() && around.span.contains(&site.offset));
    }
    let is_beside_an_expansion = |site: &FilePosition| {
        let function =
            site.syntax().around(site.offset).find(|outer| outer.kind.is_function() && outer.name.start != site.offset);
        let name = &hit.source.text[around.name.clone()];
        function.is_some_and(|function| !spellings(&site.source.text[function.span.clone()], name).is_empty())
    };
    is_bare(hit) && sites.iter().filter(|site| is_bare(site)).any(is_beside_an_expansion)
}

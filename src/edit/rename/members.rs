//! Whether a member's new name is taken in its type, or in one that is joined to that. The rules err towards refusing.

use std::collections::BTreeSet;

use super::scopes::{CAPTURED, Collision, DECLARED, Scene, is_of_a_scope};
use crate::backend::Backend;
use crate::lang::{FilePosition, member_of, nearest_declaration, owner_of, type_at};
use crate::note::Reply;
use crate::query::{Lineage, joined_lineages};
use crate::syntax::{Declaration, Kind};

pub async fn among_members(backend: &dyn Backend, scene: &Scene<'_>) -> Reply<Collision> {
    let members: Vec<&FilePosition> = scene.sites.iter().filter(|site| is_a_member(site)).collect();
    let is_a_rival = |other: &FilePosition| members.iter().any(|own| share_names(own, other));
    let (mut types, mut above, mut joined) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for member in &members {
        types.extend(types_of(backend, member).await?);
    }
    for own in &types {
        above.extend(Lineage::of(backend, own, true).await?.types);
        joined.extend(joined_lineages(backend, own).await?.into_iter().flat_map(|lineage| lineage.types));
    }
    if let Some(rival) = above.iter().chain(&joined).flat_map(|other| member_of(other, scene.new)).find(is_a_rival) {
        return Ok(Some((DECLARED, rival)));
    }
    for hit in scene.hits.iter().filter(|hit| is_a_member(hit) && is_a_rival(hit)) {
        let mut is_related = members.iter().any(|own| are_beside(own, hit));
        for its in types_of(backend, hit).await? {
            is_related |= above.contains(&its)
                || Lineage::of(backend, &its, false).await?.types.iter().any(|it| types.contains(it));
        }
        if is_related {
            return Ok(Some((DECLARED, hit.clone())));
        }
    }
    Ok(scene.hits.iter().find(|hit| would_find_the_member(hit, scene, &types)).map(|hit| (CAPTURED, hit.clone())))
}

/// A macro may declare one, with no parse to show it.
fn is_a_member(place: &FilePosition) -> bool {
    let is_in_a_type = || place.syntax().around(place.offset).next().is_some_and(|around| around.kind.has_members());
    place.declaration().is_some_and(|own| own.is_member)
        || (place.syntax().has_preprocessor() && !place.site().is_clean && is_in_a_type())
}

/// Whether two members of one type could not have one name.
fn share_names(own: &FilePosition, other: &FilePosition) -> bool {
    let is_called = |place: &FilePosition| place.declaration().is_some_and(|own| own.kind.is_function());
    let is_private = |place: &FilePosition| place.before().ends_with('#');
    (!other.language().separates_fields_from_methods() || is_called(own) == is_called(other))
        && is_private(own) == is_private(other)
}

/// Whether two members are declared in one literal, or on one value.
fn are_beside(own: &FilePosition, other: &FilePosition) -> bool {
    let holder = |place: &FilePosition| {
        let mut around = place.syntax().around(place.offset);
        around
            .find(|around| around.name.start != place.offset && around.kind != Kind::Key)
            .map(|around| around.name.start)
    };
    let qualifier = other.syntax().qualifier(other.offset);
    own.path() == other.path()
        && own.syntax().qualifier(own.offset) == qualifier
        && (holder(own) == holder(other) || qualifier.is_some_and(|name| name != "self" && name != "this"))
        && owner_of(own) == owner_of(other)
        && !other.language().implements_by_methods()
}

/// Inside the class, a name that comes from outside would find the member first.
fn would_find_the_member(hit: &FilePosition, scene: &Scene, types: &BTreeSet<FilePosition>) -> bool {
    let is_of_the_type = |around: &Declaration| {
        let names = std::iter::once(&around.name).chain(around.qualifiers.last());
        names.map(|span| &hit.source.text[span.clone()]).any(|name| types.iter().any(|own| own.word() == name))
    };
    is_of_a_scope(hit)
        && hit.declaration().is_none()
        && hit.language().may_be_implicit_member(hit)
        && nearest_declaration(hit).is_none()
        && (hit.syntax().around(hit.offset).any(is_of_the_type)
            || scene.sites.iter().any(|site| site.path() == hit.path()))
}

/// The types that a member belongs to: the one around it, and the one that a receiver or an `impl` block names.
async fn types_of(backend: &dyn Backend, member: &FilePosition) -> Reply<Vec<FilePosition>> {
    let written = member.declaration().and_then(|own| own.qualifiers.last()).map(|span| member.source.at(span.start));
    let mut types: Vec<FilePosition> = owner_of(member).into_iter().collect();
    let block = types.first().filter(|owner| type_at(owner).is_some_and(|own| own.kind == Kind::Impl)).cloned();
    if let Some(name) = written.or(block) {
        types.extend(
            backend.identity(&name).await?.definitions.into_iter().filter(|place| place.declaration().is_some()),
        );
    }
    Ok(types)
}

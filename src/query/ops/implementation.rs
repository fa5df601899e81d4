//! `goToImplementation`: the server's list, and every type that the cross-check shows to derive from the symbol's.

use std::collections::BTreeSet;

use super::Context;
use super::incoming_calls::subclasses;
use crate::backend::{Backend, Feature};
use crate::lang::{FilePosition, owner_of, type_at};
use crate::note::Reply;
use crate::query::answer::Findings;
use crate::query::resolve::Subject;
use crate::query::verify::{Cause, Lineage, ReferenceCheck, Twins};
use crate::query::{Operation, Outcome};
use crate::syntax::{Kind, Role};

pub async fn run(context: &Context<'_>, subject: &Subject) -> Outcome<Findings> {
    let backend = context.backend;
    if !subject.position.syntax().is_parsed() {
        context.require(Feature::Implementation, Operation::GoToImplementation)?;
    }
    let (mut waiting, mut checks, mut found) = (vec![subject.position.clone()], Vec::new(), BTreeSet::new());
    while let Some(next) = waiting.get(checks.len()).cloned() {
        let name = if checks.is_empty() { &subject.name } else { next.word() };
        let mut check = ReferenceCheck::run(backend, &next, name).await?;
        // Only a declaration, or a type's name in one, can make an implementation.
        let is_member = check
            .declaration()
            .is_some_and(|(place, it)| (it.kind.is_function() || it.kind.is_value()) && type_at(place).is_none());
        check.dismiss(|hit| {
            let (syntax, site) = (hit.syntax(), hit.site());
            let is_plain = hit.declaration().is_none()
                && !syntax.has_role(hit.offset, Role::Base)
                && !syntax.has_role(hit.offset, Role::Key);
            site.is_clean && is_plain && (is_member || site.is_call)
        });
        found.extend(listed(backend, &check).await?);
        if next.language().implements_by_methods() {
            found.extend(in_other_builds(backend, &mut check, &found).await?);
        }
        if is_member {
            found.extend(overrides(backend, &mut check).await?);
        }
        let is_anonymous = |it: &&FilePosition| match is_member {
            true => it.language().anonymous_owner(it).is_some(),
            false => it.language().is_an_anonymous_base(it),
        };
        let is_new = |it: &&FilePosition| !found.iter().any(|other| is_on_the_line_of(other, it));
        found.extend(check.references.iter().filter(is_anonymous).filter(is_new).cloned().collect::<Vec<_>>());
        let is_a_parent = |reference: &&FilePosition| reference.language().is_derived_at(reference);
        for link in check.references.iter().filter(is_a_parent).cloned().collect::<Vec<_>>() {
            check.doubt(link, Cause::Relative);
        }
        for subtype in subclasses(&check).into_iter().filter(|_| !is_member) {
            let kind = type_at(&subtype).map(|it| it.kind);
            let is_structural = subtype.language().implements_by_methods();
            let is_listed = found.iter().any(|it| is_on_the_line_of(it, &subtype));
            if !is_structural && !is_listed && matches!(kind, Some(Kind::Class | Kind::Struct | Kind::Impl)) {
                found.insert(subtype.clone());
            }
            let is_a_supertrait = kind == Some(Kind::Interface) && !subtype.language().implements_bases_too();
            if !is_structural
                && kind != Some(Kind::Impl)
                && !is_a_supertrait
                && !waiting.contains(&subtype)
                && backend.workspace().has(subtype.path())
            {
                waiting.push(subtype);
            }
        }
        checks.push(check);
    }
    // A server lists a class as its own implementation. That stands only for a function or a class with no other.
    let own = &checks[0].identity.definitions;
    let mut found: Vec<FilePosition> = found.into_iter().collect();
    crate::query::prefer(&mut found, |it| !own.contains(it));
    let checks: Vec<&ReferenceCheck> = checks.iter().collect();
    Ok(context.checked(&checks, context.definitions(found).await).await?)
}

fn is_on_the_line_of(one: &FilePosition, other: &FilePosition) -> bool {
    one.path() == other.path() && one.place().line == other.place().line
}

/// The server's own list, without the values whose type only mentions the symbol.
async fn listed(backend: &dyn Backend, check: &ReferenceCheck<'_>) -> Reply<Vec<FilePosition>> {
    if !backend.supports(Feature::Implementation) {
        return Ok(Vec::new());
    }
    let references: Vec<FilePosition> = check.references.iter().cloned().collect();
    let mut found = backend.implementations(&check.anchor, &references).await?;
    found.retain(|place| {
        let syntax = place.syntax();
        // `const Alias = Base` is the class itself.
        if place.declaration().is_some_and(|it| it.kind.is_value() && !it.bases.is_empty()) {
            return false;
        }
        let is_value = place.declaration().is_none() && syntax.is_clean(place.offset);
        if !is_value || !place.language().fits_by_shape() || check.references.contains(place) {
            return true;
        }
        // The type is written on the variable that takes the value, or on the function that returns it.
        let mut around = syntax.around(place.offset).take(2).map(|it| it.span.clone()).peekable();
        let names_it = |span: std::ops::Range<usize>| {
            let mut named = check.references.range(place.source.at(span.start)..place.source.at(span.end));
            named.any(|it| !syntax.is_nested_type(it.offset))
        };
        !syntax.has_role(place.offset, Role::NoValue) && (around.peek().is_none() || around.any(names_it))
    });
    Ok(found)
}

/// A server lists what implements an interface in the present build. The types that have one of its methods in
/// files of other builds are asked about from their own side.
async fn in_other_builds(
    backend: &dyn Backend,
    check: &mut ReferenceCheck<'_>,
    found: &BTreeSet<FilePosition>,
) -> Reply<Vec<FilePosition>> {
    let Some((place, own)) = check.declaration() else { return Ok(Vec::new()) };
    let syntax = place.syntax();
    let is_its_method =
        |it: &&crate::syntax::Declaration| it.kind == Kind::Method && !it.has_body && own.span.contains(&it.name.start);
    let Some(method) = syntax.declarations().iter().find(is_its_method).map(|it| place.source.at(it.name.start)) else {
        return Ok(Vec::new());
    };
    let (place, is_method, mut more) = (place.clone(), own.kind == Kind::Method, Vec::new());
    for hit in backend.workspace().hits(method.word(), backend.preset(), method.path()).await?.code {
        let Some(receiver) =
            hit.declaration().and_then(|it| it.qualifiers.last()).map(|span| hit.source.at(span.start))
        else {
            continue;
        };
        let is_found = |it: &FilePosition| {
            *it == hit || (it.word() == receiver.word() && it.path().parent() == hit.path().parent())
        };
        if !hit.language().may_be_of_another_build(&hit.source) || found.iter().any(is_found) {
            continue;
        }
        let asked = if is_method { &hit } else { &receiver };
        match backend.implementations(asked, &[]).await {
            Ok(interfaces) if interfaces.contains(&place) && is_method => more.push(hit),
            Ok(interfaces) if interfaces.contains(&place) => {
                more.extend(backend.identity(&receiver).await?.definitions)
            }
            Err(fault) if !fault.is_refusal() => return Err(fault),
            Err(_) => check.doubt(hit, Cause::Inactive),
            Ok(_) => {}
        }
    }
    Ok(more)
}

/// The definitions among a member's references whose types derive from its own.
async fn overrides(backend: &dyn Backend, check: &mut ReferenceCheck<'_>) -> Reply<Vec<FilePosition>> {
    let Some(own) = check.identity.definitions.iter().find_map(owner_of) else { return Ok(Vec::new()) };
    let (mut found, name) = (Vec::new(), check.name.clone());
    let above = Lineage::of(backend, &own, false).await?.types;
    let mut joined = check.joined_types(&own, &name).await?.to_vec();
    joined.retain(|it| !above.contains(it));
    for member in check.references.iter().filter(|it| it.declaration().is_some()) {
        let Some(owner) =
            owner_of(member).filter(|it| *it != own && type_at(it).is_some_and(|it| it.kind != Kind::Interface))
        else {
            continue;
        };
        let mut derives = joined.contains(&owner);
        for supertype in Lineage::of(backend, &owner, !backend.workspace().has(own.path())).await?.types.iter().skip(1)
        {
            derives |= Twins(backend).are(supertype, &own).await? == Some(true);
        }
        match member.declaration().is_some_and(|it| it.has_body) {
            true => found.extend(derives.then(|| member.clone())),
            false if derives && member.language().has_prototypes() => found.extend(backend.definitions(member).await?),
            false => {}
        }
    }
    Ok(found)
}

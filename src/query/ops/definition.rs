//! `goToDefinition`.

use super::Context;
use crate::backend::{Backend, Feature};
use crate::lang::{FilePosition, SymbolIdentity};
use crate::note::Reply;
use crate::query::answer::Findings;
use crate::query::resolve::Subject;
use crate::query::verify::{Evidence, ReferenceCheck, cover, provider_of};
use crate::query::{Operation, Outcome};

pub async fn run(context: &Context<'_>, subject: &Subject) -> Outcome<Findings> {
    context.require(Feature::Definition, Operation::GoToDefinition)?;
    let (mut places, identity) = find(context.backend, &subject.position).await?;
    if let [body] = &places[..]
        && may_have_other_bodies(context.backend, &subject.position, body).await?
    {
        let mut check = ReferenceCheck::run(context.backend, &subject.position, &subject.name).await?;
        check.dismiss(|hit| !is_another_body(hit, body));
        let others: Vec<_> = check.references.iter().filter(|it| is_another_body(it, body)).cloned().collect();
        places.extend(others);
        places.sort();
        return Ok(context.checked(&[&check], context.definitions(places).await).await?);
    }
    if places.is_empty() {
        context.backend.check_health(&subject.position.source).await?;
    }
    let is_bare =
        |place: &FilePosition| place.language().has_prototypes() && place.declaration().is_some_and(|it| !it.has_body);
    let role = places.iter().all(is_bare).then(|| "declaration".to_owned());
    let (mut items, total) = context.definitions(places).await;
    items.iter_mut().for_each(|item| item.role = role.clone());
    Ok(Findings::new(items, total, cover(context.backend, Evidence::Resolved(&subject.name, &identity)).await))
}

/// A prototype may have a definition for each target, of which a server's index keeps one.
async fn may_have_other_bodies(backend: &dyn Backend, asked: &FilePosition, body: &FilePosition) -> Reply<bool> {
    let is_of_a_unit = backend.preset().database.as_ref().is_some_and(|kind| kind.is_unit(body.path()));
    if !body.language().has_prototypes() || !is_of_a_unit || (asked.path() == body.path() && asked != body) {
        return Ok(false);
    }
    let hits = backend.workspace().hits(body.word(), backend.preset(), body.path()).await?.code;
    Ok(hits.iter().any(|hit| is_another_body(hit, body)))
}

fn is_another_body(hit: &FilePosition, body: &FilePosition) -> bool {
    hit.path() != body.path()
        && !hit.before().ends_with('.')
        && hit.declaration().is_some_and(|own| own.has_body)
        && hit.language().is_redeclaration(hit, body)
}

/// The definitions, and what shows that they are no guess: a server may go by the spelling, or stop at an import.
pub(super) async fn find(backend: &dyn Backend, position: &FilePosition) -> Reply<(Vec<FilePosition>, SymbolIdentity)> {
    let mut places = match provider_of(backend, position).await? {
        Some(provider) => vec![provider],
        None => backend.definitions(position).await?,
    };
    let declares = position.declaration().is_some_and(|it| it.has_body) && position.site().is_clean;
    // Asked at a definition, a server may answer with nothing, or with what that implements.
    if declares
        && !places.contains(position)
        && !position.syntax().has_role(position.offset, crate::syntax::Role::Injected)
    {
        places = vec![position.clone()];
    }
    let identity = match position.language().has_prototypes() && !declares && !places.is_empty() {
        true => backend.identity(position).await?,
        false => SymbolIdentity::defined_at(places.iter().cloned()),
    };
    Ok((places, identity))
}

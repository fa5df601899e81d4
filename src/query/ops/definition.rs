//! `goToDefinition`.

use super::Context;
use crate::backend::{Backend, Feature, FilePosition, Reply, SymbolIdentity};
use crate::query::answer::Findings;
use crate::query::resolve::Subject;
use crate::query::verify::{Evidence, cover, provider_of};
use crate::query::{Operation, Outcome};
use crate::syntax::Habit;

pub async fn run(context: &Context<'_>, subject: &Subject) -> Outcome<Findings> {
    context.require(Feature::Definition, Operation::GoToDefinition)?;
    let (places, identity) = find(context.backend, &subject.position).await?;
    if places.is_empty() {
        context.backend.check_health(&subject.position.source).await?;
    }
    let is_bare = |place: &FilePosition| {
        place.syntax().has_habit(Habit::Preprocessor) && place.declaration().is_some_and(|it| !it.has_body)
    };
    let role = places.iter().all(is_bare).then(|| "declaration".to_owned());
    let (mut items, total) = context.definitions(places).await;
    items.iter_mut().for_each(|item| item.role = role.clone());
    Ok(Findings::new(items, total, cover(context.backend, Evidence::Resolved(&subject.name, &identity)).await))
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
    let identity = match position.syntax().has_habit(Habit::Preprocessor) && !declares && !places.is_empty() {
        true => backend.identity(position).await?,
        false => SymbolIdentity::defined_at(places.iter().cloned()),
    };
    Ok((places, identity))
}

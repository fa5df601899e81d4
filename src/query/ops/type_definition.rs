//! `goToTypeDefinition`.

use super::Context;
use crate::backend::Feature;
use crate::query::answer::Findings;
use crate::query::resolve::Subject;
use crate::query::{Operation, Outcome};

pub async fn run(context: &Context<'_>, subject: &Subject) -> Outcome<Findings> {
    context.require(Feature::TypeDefinition, Operation::GoToTypeDefinition)?;
    let places = context.backend.type_definitions(&subject.position).await?;
    Ok(context.resolved(subject, context.definitions(places).await).await?)
}

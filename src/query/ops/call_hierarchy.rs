//! `prepareCallHierarchy`.

use super::Context;
use crate::backend::Feature;
use crate::query::answer::Findings;
use crate::query::resolve::Subject;
use crate::query::{Item, Operation, Outcome};

pub async fn run(context: &Context<'_>, subject: &Subject) -> Outcome<Findings> {
    context.require(Feature::CallHierarchy, Operation::PrepareCallHierarchy)?;
    let (page, total) = context.paging.page(context.backend.call_items(&subject.position).await?, |it| &it.position);
    let mut items = Vec::new();
    for callable in page {
        items.push(Item {
            name: Some(callable.label),
            kind: Some(callable.kind.to_owned()),
            ..context.item(&callable.position).await
        });
    }
    Ok(context.resolved(subject, (items, total)).await?)
}

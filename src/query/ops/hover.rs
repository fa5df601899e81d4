//! `hover`.

use super::Context;
use crate::backend::Feature;
use crate::query::answer::Findings;
use crate::query::resolve::Subject;
use crate::query::{Item, Operation, Outcome};

pub async fn run(context: &Context<'_>, subject: &Subject) -> Outcome<Findings> {
    context.require(Feature::Hover, Operation::Hover)?;
    let contents = context.backend.hover(&subject.position).await?;
    let item = Item { contents, ..context.item(&subject.position).await };
    let (page, total) = context.paging.page(item.contents.iter().map(|_| subject.position.clone()).collect(), |it| it);
    let page = (page.iter().map(|_| item.clone()).collect(), total);
    Ok(context.resolved(subject, page).await?)
}

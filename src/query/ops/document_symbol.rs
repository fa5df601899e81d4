//! `documentSymbol`: the symbols of one file, in order, without imports and the variables inside functions.

use std::sync::Arc;

use super::Context;
use crate::backend::Feature;
use crate::lang::Source;
use crate::query::answer::Findings;
use crate::query::verify::{Evidence, cover};
use crate::query::{Item, Operation, Outcome};

pub async fn run(context: &Context<'_>, source: &Arc<Source>) -> Outcome<Findings> {
    context.require(Feature::Outline, Operation::DocumentSymbol)?;
    let outline = context.backend.outline(source).await?;
    if outline.is_empty() {
        context.backend.check_health(source).await?;
    }
    let shown = outline
        .0
        .iter()
        .filter(|it| !outline.is_local(it) || it.kind == "class" || (it.is_function() && it.is_named()));
    let shown = shown.map(|entry| (source.at(entry.offset), entry));
    let shown = shown.filter(|(position, _)| !(position.site().is_import && position.site().is_clean));
    let mut shown: Vec<_> = shown.collect();
    shown.sort_by_key(|(position, _)| position.offset);
    shown.dedup_by_key(|(position, entry)| (position.offset, &entry.label));
    let (page, total) = context.paging.page(shown, |(position, _)| position);
    let items = page.into_iter().map(|(position, entry)| Item {
        name: Some(entry.label.clone()),
        kind: Some(entry.kind.to_owned()),
        depth: Some(outline.parents(entry).count()),
        container: outline.container(entry.offset),
        ..Item::at(&position)
    });
    Ok(Findings::new(items.collect(), total, cover(context.backend, Evidence::Outline(source, &outline)).await))
}

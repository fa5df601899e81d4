//! `diagnostics`: a file's errors, then its warnings.

use std::sync::Arc;

use super::Context;
use crate::backend::{Diagnostic, Severity};
use crate::lang::Source;
use crate::note::Note;
use crate::query::answer::Findings;
use crate::query::verify::{Evidence, cover};
use crate::query::{Item, Outcome};
use crate::text::clip;

pub async fn run(context: &Context<'_>, source: &Arc<Source>) -> Outcome<Findings> {
    let report = context.backend.diagnostics(source).await?;
    let mut all: Vec<&Diagnostic> = report.diagnostics.iter().collect();
    all.sort_by_key(|it| (it.severity, it.position.offset, &it.message));
    all.dedup_by_key(|it| (it.severity, it.position.offset, &it.message));
    let (page, total) = context.paging.page(all, |it| &it.position);
    let items = page.into_iter().map(item).collect();
    let notes =
        context.backend.workspace().unfollowed().iter().take(1).map(|folder| Note::not_followed(folder)).collect();
    Ok(Findings {
        notes,
        ..Findings::new(items, total, cover(context.backend, Evidence::Diagnostics(source, &report)).await)
    })
}

pub fn item(Diagnostic { position, severity, message, code }: &Diagnostic) -> Item {
    Item {
        severity: Some(if *severity == Severity::Error { "error" } else { "warning" }.to_owned()),
        message: Some(clip(message, 1000)),
        code: code.clone(),
        container: position.syntax().container(position.offset),
        ..Item::at(position)
    }
}

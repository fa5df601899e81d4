//! `findReferences`.

use super::Context;
use crate::backend::Feature;
use crate::lang::FilePosition;
use crate::lang::texts::name_before;
use crate::note::Note;
use crate::query::answer::Findings;
use crate::query::resolve::Subject;
use crate::query::verify::ReferenceCheck;
use crate::query::{Item, Operation, Outcome};

pub async fn run(context: &Context<'_>, subject: &Subject) -> Outcome<Findings> {
    context.require(Feature::References, Operation::FindReferences)?;
    let mut check = ReferenceCheck::run(context.backend, &subject.position, &subject.name).await?;
    check.read_texts().await?;
    let (page, total) = context.page(check.references.iter().cloned());
    let mut items = Vec::new();
    for reference in &page {
        items
            .push(Item { role: check.role_of(reference).map(str::to_owned), ..item(context, &check, reference).await });
    }
    let strings = check.suspects.keys().filter(|hit| name_before(hit).is_some()).cloned().collect::<Vec<_>>();
    let mut findings = context.checked(&[&check], (items, total)).await?;
    if !strings.is_empty() {
        findings.notes.push(Note::named_in_strings(&check.name, &strings, findings.roots.first().map(String::as_str)));
    }
    Ok(findings)
}

/// Where the parse failed, the server knows better what encloses a reference.
pub(super) async fn item(context: &Context<'_>, check: &ReferenceCheck<'_>, reference: &FilePosition) -> Item {
    let item = context.item(reference).await;
    Item { container: item.container.or_else(|| check.containers.get(reference).cloned()), ..item }
}

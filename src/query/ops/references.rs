//! `findReferences`.

use super::Context;
use crate::backend::{Feature, FilePosition};
use crate::locate::spellings;
use crate::query::answer::Findings;
use crate::query::resolve::Subject;
use crate::query::verify::ReferenceCheck;
use crate::query::{Item, Note, Operation, Outcome};
use crate::syntax::Region;
use crate::syntax::words::last_word;

/// Files in which a program is configured, and how many of them are read for a dotted path.
const SETTINGS: [&str; 7] = ["toml", "cfg", "ini", "json", "yaml", "yml", "xml"];
const MAX_SETTINGS: usize = 50;

pub async fn run(context: &Context<'_>, subject: &Subject) -> Outcome<Findings> {
    context.require(Feature::References, Operation::FindReferences)?;
    let check = ReferenceCheck::run(context.backend, &subject.position, &subject.name).await?;
    let (page, total) = context.page(check.references.iter().cloned());
    let mut items = Vec::new();
    for reference in &page {
        items
            .push(Item { role: check.role_of(reference).map(str::to_owned), ..item(context, &check, reference).await });
    }
    let strings = dotted_paths(context, &check);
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

/// The strings and settings that name the symbol after its module or its owner, as in `"mail.quiet.Backend"`.
fn dotted_paths(context: &Context<'_>, check: &ReferenceCheck<'_>) -> Vec<FilePosition> {
    let Some((place, declaration)) = check.declaration() else { return Vec::new() };
    let module = place.path().with_extension("");
    let mut owners: Vec<String> =
        place.syntax().path_to(declaration).into_iter().rev().skip(1).take(1).map(str::to_owned).collect();
    if owners.is_empty() {
        owners.extend(module.iter().rev().take(3).map(|name| name.to_string_lossy().into_owned()));
    }
    let is_setting = |path: &std::path::Path| path.extension().is_some_and(|own| SETTINGS.iter().any(|it| own == *it));
    let settings =
        check.mentions.iter().filter(|(path, _)| is_setting(path)).take(MAX_SETTINGS).flat_map(|(path, _)| {
            let source = context.backend.workspace().source(path);
            spellings(&source.text, &check.name).into_iter().map(move |span| source.at(span.start))
        });
    let strings = check
        .quiet
        .iter()
        .filter(|it| it.syntax().region(it.offset) == Region::String && !check.references.contains(it));
    // A path fills its string, as a mention in documentation does not.
    let is_path = |hit: &FilePosition| {
        let before = hit
            .before()
            .strip_suffix(['.', ':'])
            .filter(|before| owners.iter().any(|owner| owner == last_word(before)));
        let start = before.map(|before| before.trim_end_matches(|it: char| it.is_alphanumeric() || "_.".contains(it)));
        start.is_some_and(|start| start.ends_with(['"', '\'']) || is_setting(hit.path()))
    };
    strings.cloned().chain(settings).filter(is_path).collect()
}

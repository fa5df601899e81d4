//! `workspaceSymbol`: every declaration whose name holds the query, in any case.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::Paging;
use crate::backend::{Backend, Feature};
use crate::lang::{Source, files_of};
use crate::locate::{Symbol, spellings};
use crate::note::{Note, Reply};
use crate::project::needle;
use crate::query::resolve::Candidate;
use crate::query::verify::{Coverage, Evidence, cover};
use crate::query::{Item, prefer};
use crate::syntax::Kind;

/// What one server's files declare, and what else that server matches to the name.
pub async fn search(
    backend: &dyn Backend,
    symbol: &Symbol,
    sample: &Path,
) -> Reply<(Vec<Candidate>, Result<Coverage, Vec<Note>>)> {
    let (name, part) = (symbol.name.clone(), symbol.name.to_lowercase());
    let find = move |source: &Source| match name == needle(&name) {
        true => source
            .syntax
            .words()
            .filter(|span| source.text[span.clone()].to_lowercase().contains(&part))
            .map(|span| span.start)
            .collect(),
        false => spellings(&source.text, &name).into_iter().map(|span| span.start).collect(),
    };
    let mentions = backend.workspace().find((needle(&symbol.name), true), backend.preset(), sample, find).await?;
    let declared = mentions
        .iter()
        .filter(|it| it.declaration().is_some_and(|it| it.kind != Kind::Key))
        .filter_map(Candidate::declared_at);
    let mut found: BTreeMap<_, _> = declared.map(|it| (it.position.clone(), it)).collect();
    let may_hide_one = |it: &&crate::lang::FilePosition| {
        let is_in_a_body = it
            .syntax()
            .around(it.offset)
            .any(|around| around.kind.is_function() && around.has_body && around.name.start != it.offset);
        !it.site().is_clean && !it.site().is_member && !is_in_a_body && !it.syntax().is_in_directive(it.offset)
    };
    for file in files_of(mentions.iter().filter(may_hide_one)) {
        let outline = backend.outline(&file).await?;
        for entry in
            outline.0.iter().filter(|it| it.kind != "object" && mentions.binary_search(&file.at(it.offset)).is_ok())
        {
            found.insert(file.at(entry.offset), Candidate::outlined(&file, &outline, entry));
        }
    }
    if backend.supports(Feature::Symbols) {
        for listed in backend.symbols(&symbol.name).await?.into_iter().filter(|it| !it.position.site().is_import) {
            let kind = listed.kind;
            found.entry(listed.position.clone()).or_insert_with(|| Candidate::listed(listed)).kind = kind;
        }
    }
    let mut found: Vec<Candidate> =
        found.into_values().filter(|it| !it.is_local && it.is_qualified_by(&symbol.qualifiers)).collect();
    // A prototype adds nothing to its definition.
    let has_body = |it: &Candidate| it.position.declaration().is_none_or(|it| it.has_body);
    let defined: HashSet<Vec<String>> = found.iter().filter(|it| has_body(it)).map(|it| it.path.clone()).collect();
    found.retain(|it| has_body(it) || !it.position.language().has_prototypes() || !defined.contains(&it.path));
    prefer(&mut found, |it| backend.workspace().has(it.position.path()));
    if found.is_empty() {
        backend.check_health(&backend.workspace().source(sample)).await?;
    }
    Ok((found, cover(backend, Evidence::Declarations).await))
}

/// Names that hold the query, the exact ones first. The servers' looser matches count only when there is none.
pub fn list(mut found: Vec<Candidate>, query: &str, paging: &Paging) -> (Vec<Item>, usize) {
    prefer(&mut found, |it| it.name().to_lowercase().contains(&query.to_lowercase()));
    found.sort_by(|a, b| (a.name() != query, &a.position).cmp(&(b.name() != query, &b.position)));
    found.dedup_by(|a, b| a.position == b.position);
    let (page, total) = paging.page(found, |it| &it.position);
    (page.iter().map(Candidate::item).collect(), total)
}

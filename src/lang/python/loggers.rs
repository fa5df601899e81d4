//! A module's logger is named after the module, so code that moves takes that of its new one.

use std::ops::Range;

use crate::lang::layout::line_end;
use crate::lang::names::{top_declarations, top_imports};
use crate::lang::rules::extractions::{Need, Origin};
use crate::lang::{Change, Drafts, Extraction, FilePosition};

/// The statement that makes it, if a need is one that the new module has too, or has room for.
pub fn statement_for(need: &Need, extraction: &Extraction) -> Option<Range<usize>> {
    let Origin::Declared(declared) = &need.origin else { return None };
    let span = declared.declaration()?.span.clone();
    let text = &declared.source.text[span.clone()];
    let is_alike =
        |there: &FilePosition| there.declaration().is_some_and(|own| there.source.text[own.span.clone()] == *text);
    let is_imported = top_imports(&extraction.to).iter().any(|own| own.import.local == need.name());
    let is_set_up = extraction
        .staying_uses(need.name())
        .iter()
        .any(|hit| [".add", ".set", ".propagate"].iter().any(|it| hit.after().starts_with(it)));
    let is_one = ["getLogger(__name__)", "get_logger(__name__)"].iter().any(|call| text.ends_with(call));
    (is_one && !is_imported && !is_set_up && top_declarations(&extraction.to, need.name()).iter().all(is_alike))
        .then_some(span)
}

/// Settings and tests know a logger by its module's name.
pub fn doubt_names(module: &str, extraction: &Extraction, change: &mut Change) {
    for source in extraction.codebase().containing(module).iter().map(|path| extraction.codebase().source(path)) {
        let is_quoted = |at: &usize| {
            source.text[..*at].ends_with(['"', '\'']) && source.text[at + module.len()..].starts_with(['"', '\''])
        };
        let places = source.text.match_indices(module).map(|(at, _)| at).filter(is_quoted);
        places.for_each(|at| {
            change.doubt(source.at(at), "it may name the logger, which the code that moves no longer uses")
        });
    }
}

/// Below the imports.
pub fn add(statement: &Range<usize>, Extraction { from, to, .. }: &Extraction, drafts: &mut Drafts) {
    let (now, text) = (drafts.get(&to.path), &from.text[statement.clone()]);
    let first = now
        .syntax
        .declarations()
        .iter()
        .find(|own| own.kind.is_function() || own.kind.is_type())
        .map_or(usize::MAX, |own| own.span.start);
    let imports = drafts
        .statements(&to.path)
        .into_iter()
        .filter(|own| own.block == crate::lang::rules::bindings::TOP && own.span.end < first);
    let end = imports.map(|own| line_end(&now.text, own.span.end)).max().unwrap_or(0);
    if !now.text.contains(text) {
        drafts.splice(&to.path, end..end, &format!("\n{text}\n"));
    }
}

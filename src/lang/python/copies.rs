//! What a module has for itself, and does not import from another: its logger, and its imports under a condition.

use std::ops::Range;

use super::bindings::CONDITIONAL;
use crate::lang::layout::line_end;
use crate::lang::names::{top_declarations, top_imports};
use crate::lang::rules::extractions::{Need, Origin};
use crate::lang::tree::top_nodes;
use crate::lang::{Change, Drafts, Extraction, FilePosition, code_hits};
use crate::syntax::words::first_word;

/// The statement that gives a need, if the new module has the same one, or has room for it.
pub fn statement_for(need: &Need, extraction: &Extraction) -> Option<Range<usize>> {
    logger_for(need, extraction).or_else(|| conditional_import_for(need, extraction))
}

fn conditional_import_for(need: &Need, Extraction { from, to, .. }: &Extraction) -> Option<Range<usize>> {
    let binding =
        top_imports(from).into_iter().find(|own| own.import.local == need.name() && own.import.head == CONDITIONAL)?;
    let span = top_nodes(from).iter().map(|node| node.byte_range()).find(|span| span.contains(&binding.item.start))?;
    let text = &from.text[span.clone()];
    let only_imports = |line: &str| {
        ["if", "else", "try", "except", "import", "from", ""].contains(&first_word(line.trim_start()))
            && !line.contains("from .")
    };
    let has_room = to.text.contains(text) || code_hits(to, need.name()).is_empty();
    (text.lines().all(only_imports) && has_room).then_some(span)
}

pub fn logger_for(need: &Need, extraction: &Extraction) -> Option<Range<usize>> {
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
pub fn doubt_loggers(module: &str, extraction: &Extraction, change: &mut Change) {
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

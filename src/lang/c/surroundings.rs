//! What gives the same text another meaning in another file.

use super::headers::lines_of;
use super::units::FAMILY;
use crate::lang::names::{stands_alone, top_declarations};
use crate::lang::{Change, Extraction, FilePosition, Imports, Source, code_hits};
use crate::syntax::Kind;

/// They hold until they are taken back.
const PRAGMAS: [&str; 5] = ["pack", "GCC visibility", "GCC optimize", "GCC target", "scalar_storage_order"];

pub fn doubt(extraction: &Extraction, change: &mut Change) {
    let Extraction { from, to, pieces, .. } = extraction;
    for head in PRAGMAS.map(|name| format!("#pragma {name}")) {
        let is_open =
            |at: &usize| !from.at(*at).line_text().contains("pop") && !from.at(*at).line_text().ends_with("()");
        let open = pieces.iter().filter_map(|piece| from.text[..piece.end].rfind(&head)).filter(is_open);
        open.for_each(|at| change.doubt(from.at(at), "this holds for the code that moves, and stays behind"));
    }
    let last_include = lines_of(from).last().map_or(0, |include| include.line.start);
    for own in from.syntax.declarations().iter().filter(|own| own.kind == Kind::Macro && own.span.start < last_include)
    {
        let name = from.syntax.name(own);
        let is_taken_along = if to.exists { to.syntax.defines_macro(name) } else { name.starts_with('_') };
        if !is_taken_along && !from.text.contains(&format!("ifndef {name}")) && code_hits(from, name).len() <= 1 {
            change
                .doubt(from.at(own.name.start), "this may set up a header that the moving code uses, and stays behind");
        }
    }
    if from.language().has_overloads() && to.exists {
        doubt_overloads(extraction, change);
    }
}

fn doubt_overloads(extraction: &Extraction, change: &mut Change) {
    let Extraction { from, to, .. } = extraction;
    let sees = |file: &Source, other: &Source| {
        file.path == other.path || Imports::asks_for(file.language(), file, &other.path)
    };
    let head = |place: &FilePosition| place.after().split(')').next().unwrap_or_default().to_owned();
    for call in extraction
        .words()
        .iter()
        .filter(|word| word.site().is_call && stands_alone(word) && !extraction.moves(word.word()))
    {
        let files = extraction.codebase().code_with(FAMILY, &[call.word()]);
        let declared = |file: &Source| {
            let seen =
                files.iter().filter(|other| sees(file, other)).flat_map(|other| top_declarations(other, call.word()));
            seen.filter(|it| it.declaration().is_some_and(|own| own.kind.is_function()))
                .map(|it| head(&it))
                .collect::<Vec<_>>()
        };
        let known = declared(from);
        if !known.is_empty() && declared(to).iter().any(|own| !known.contains(own)) {
            change.doubt(call.clone(), "the new file sees another overload of this");
        }
    }
}

//! What stands around a declaration: an include guard, conditions, namespaces and `extern "C"`.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use tree_sitter::Node;

use crate::lang::layout::{line_end, line_start};
use crate::lang::tree::{children, field, nodes_around};
use crate::lang::{Drafts, Source};
use crate::syntax::words::first_word;
use crate::text::paths::stem_of;

const FOR_CPP: &str = "#ifdef __cplusplus";

pub struct Guard {
    /// Its lines at the head of the header.
    pub head: Range<usize>,
    /// Its macro, and the start of its `#endif`. `#pragma once` has neither.
    pub closing: Option<(String, usize)>,
}

/// A namespace or a block of linkage.
#[derive(Clone, PartialEq)]
pub struct Enclosure {
    /// `None` for linkage. That of an unnamed namespace is empty.
    pub name: Option<String>,
    opening: String,
    closing: String,
}

/// Each with the start of its line, and its text after the `#`.
fn directives(source: &Source) -> impl Iterator<Item = (usize, &str)> {
    let starts = source.text.match_indices('#').map(|(at, _)| at);
    let starts = starts.filter(|at| {
        source.text[line_start(&source.text, *at)..*at].trim().is_empty() && !source.syntax.is_in_comment(*at)
    });
    starts.map(|at| (line_start(&source.text, at), source.text[at + 1..line_end(&source.text, at)].trim()))
}

pub fn guard_of(source: &Source) -> Option<Guard> {
    let mut all = directives(source);
    let (start, first) = all.next()?;
    if first == "pragma once" {
        return Some(Guard { head: start..line_end(&source.text, start), closing: None });
    }
    let (name, (second_start, second)) = (first_word(first.strip_prefix("ifndef")?.trim()), all.next()?);
    let (end, _) = all.last().filter(|(_, last)| last.starts_with("endif"))?;
    let is_one = second.strip_prefix("define").map(|rest| first_word(rest.trim())) == Some(name)
        && !super::units::is_unit(&source.path);
    is_one.then(|| Guard { head: start..line_end(&source.text, second_start), closing: Some((name.to_owned(), end)) })
}

/// The starts of the `#if` lines around an offset, but for a guard.
pub fn open_conditions(source: &Source, offset: usize) -> Vec<usize> {
    let mut open = Vec::new();
    for (start, text) in directives(source).take_while(|(start, _)| *start < offset) {
        match first_word(text) {
            "if" | "ifdef" | "ifndef" => open.push(start),
            "endif" => _ = open.pop(),
            _ => {}
        }
    }
    let guard = guard_of(source).map(|guard| guard.head.start);
    open.retain(|start| Some(*start) != guard);
    open
}

/// The guard of a new header, like that of `model`.
pub fn guard_for(path: &Path, model: &Source) -> String {
    let Some((name, end)) =
        guard_of(model).map_or(Some((format!("{}_H", macro_of(&model.path)), 0)), |guard| guard.closing)
    else {
        return "#pragma once\n".to_owned();
    };
    let new = match name.rfind(&macro_of(&model.path)) {
        Some(at) => format!("{}{}{}", &name[..at], macro_of(path), &name[at + macro_of(&model.path).len()..]),
        None => format!("{}_H", macro_of(path)),
    };
    let closing = Some(&model.text[end..line_end(&model.text, end)]).filter(|_| end > 0).unwrap_or("#endif");
    format!("#ifndef {new}\n#define {new}\n\n{}\n", closing.trim_end().replace(&name, &new))
}

fn macro_of(path: &Path) -> String {
    stem_of(path).to_uppercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
}

/// The outermost first.
pub fn around(source: &Arc<Source>, offset: usize) -> Vec<Enclosure> {
    let place = source.at(offset);
    let mut all: Vec<Enclosure> = nodes_around(&place)
        .filter(|node| node.start_byte() < offset)
        .filter_map(|node| Enclosure::of(source, node))
        .collect();
    all.reverse();
    all
}

impl Enclosure {
    fn of(source: &Source, node: Node) -> Option<Self> {
        let body = node.child_by_field_name("body").filter(|body| body.kind() == "declaration_list")?;
        let opening = source.text[node.start_byte()..=body.start_byte()].to_owned();
        let closing = source.text[body.end_byte() - 1..line_end(&source.text, body.end_byte())].trim_end().to_owned();
        Some(match node.kind() {
            "namespace_definition" => {
                Self { name: Some(field(source, node, "name").unwrap_or_default().to_owned()), opening, closing }
            }
            _ if source.text[..node.start_byte()].trim_end().ends_with("__cplusplus") => Self {
                name: None,
                opening: format!("{FOR_CPP}\n{opening}\n#endif"),
                closing: format!("{FOR_CPP}\n{closing}\n#endif"),
            },
            _ => Self { name: None, opening, closing },
        })
    }
}

/// Puts a text inside the same enclosures: at their end, or above the declaration that holds `before`.
pub fn paste(file: &Path, text: &str, enclosures: &[Enclosure], before: Option<usize>, drafts: &mut Drafts) {
    let source = drafts.get(file);
    let mut at = guard_of(&source).and_then(|guard| guard.closing).map_or(source.text.len(), |(_, end)| end);
    let (mut nodes, mut missing) = (crate::lang::tree::top_nodes(&source), enclosures);
    while let Some((wanted, inner)) = missing.split_first() {
        let is_it = |node: &&Node| Enclosure::of(&source, **node).is_some_and(|own| own.name == wanted.name);
        let mut candidates =
            nodes.iter().filter(is_it).filter(|node| before.is_none_or(|offset| node.byte_range().contains(&offset)));
        let Some(body) = candidates.next_back().and_then(|node| node.child_by_field_name("body")) else { break };
        at = line_start(&source.text, body.end_byte() - 1);
        if source.text[..at].trim_end().ends_with("__cplusplus") {
            at = line_start(&source.text, source.text[..at].trim_end().len());
        }
        (nodes, missing) = (children(body), inner);
    }
    if let Some(node) = nodes.iter().find(|node| before.is_some_and(|offset| node.end_byte() > offset)) {
        at = line_start(&source.text, source.syntax.with_leading(node.start_byte()));
        at = open_conditions(&source, at).first().copied().unwrap_or(at);
    }
    let wrapped =
        missing.iter().rev().fold(text.to_owned(), |text, own| format!("{}\n\n{text}\n\n{}", own.opening, own.closing));
    drafts.paste(file, at, &wrapped, 1);
}

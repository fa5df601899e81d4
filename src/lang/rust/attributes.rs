//! Strings in attributes, which a macro may turn into a path: `#[serde(default = "usual_port")]`.

use tree_sitter::Node;

use crate::lang::texts::written_path;
use crate::lang::tree::nodes_around;
use crate::lang::{Declared, FilePosition, Probe, Reading};
use crate::syntax::words::last_word;

/// The values of these keys are words, or keys of data.
const WORDS: &str = "rename rename_all alias tag content feature doc since note reason expected help about long short name \
    target_os target_arch path link_name export_name error";

pub fn read(hit: &FilePosition, symbol: &Declared) -> Option<Reading> {
    let attribute = nodes_around(hit).find(|node| node.kind() == "attribute_item")?;
    if hit.before().ends_with('{') {
        return Some(read_a_hole(hit, symbol));
    }
    let Some(path) = written_path(hit) else {
        let is_an_expression = hit.after().starts_with(['(', ':']) || hit.before().ends_with("::");
        return Some(if is_an_expression && !is_words(hit) {
            Reading::Unknown("a macro may read this string as code")
        } else {
            Reading::Other
        });
    };
    if is_words(hit) {
        return Some(Reading::Other);
    }
    // The scope of a field's attribute is that of its item.
    let is_in_a_module =
        |node: &Node| node.parent().is_some_and(|parent| ["source_file", "declaration_list"].contains(&parent.kind()));
    let item = std::iter::successors(Some(attribute), Node::parent).find(is_in_a_module)?;
    let start =
        std::iter::successors(Some(item), |node| node.prev_sibling().filter(|it| it.kind() == "attribute_item"))
            .last()?;
    let (head, tail) = match symbol.declaration.kind.is_type() {
        true => ("const _: () = { type T = ", "; }; "),
        false => ("const _: () = { let _ = ", "; }; "),
    };
    let head = format!("{head}{}", &hit.source.text[path.start..hit.offset]);
    Some(Reading::Probe(Probe::before(&hit.source.at(start.start_byte()), &head, &format!("{}{tail}", hit.word()))))
}

fn is_words(hit: &FilePosition) -> bool {
    let before_string = hit.before().rsplit_once('"').map_or("", |(before, _)| before);
    let key = last_word(before_string.trim_end_matches([' ', '=', '(']));
    WORDS.split_whitespace().any(|own| own == key)
}

/// `#[error("{path} is gone")]` prints a field of the item that it stands on.
fn read_a_hole(hit: &FilePosition, symbol: &Declared) -> Reading {
    let (place, syntax) = (symbol.place, symbol.place.syntax());
    let item = syntax.around(place.offset).find(|around| around.name.start != place.offset);
    let is_on_its_item = item.is_some_and(|item| (syntax.extent(item).start..item.span.start).contains(&hit.offset));
    if symbol.is_member && hit.path() == place.path() && is_on_its_item { Reading::Same } else { Reading::Other }
}

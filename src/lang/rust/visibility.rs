//! Making an item visible to the code that a move parts from it.

use crate::lang::members::bases_of;
use crate::lang::{Change, FilePosition, owner_of, type_at};
use crate::syntax::Kind;

const CRATE: &str = "pub(crate) ";

/// `pub `, `pub(super) ` and the like; nothing for a private one.
pub fn of(declared: &FilePosition) -> &str {
    let text = declared.declaration().map_or("", |own| &declared.source.text[own.span.start..own.name.start]);
    let length = match text.strip_prefix("pub") {
        Some(rest) if rest.starts_with('(') => text.find(") ").map_or(0, |at| at + ") ".len()),
        Some(rest) if rest.starts_with(' ') => "pub ".len(),
        _ => 0,
    };
    &text[..length]
}

/// To all of its crate. The members of a trait and of an enum are as visible as those.
pub fn widen(declared: &FilePosition, change: &mut Change) {
    let (Some(own), now) = (declared.declaration(), of(declared)) else { return };
    let owner = owner_of(declared);
    let is_of_a_trait = owner.as_ref().is_some_and(|owner| {
        bases_of(owner).next().is_some() || type_at(owner).is_some_and(|it| it.kind == Kind::Interface)
    });
    let is_of_an_enum = declared.syntax().around(declared.offset).any(|around| around.kind == Kind::EnumMember);
    if !["pub ", CRATE].contains(&now) && !is_of_a_trait && !is_of_an_enum && own.kind != Kind::Macro {
        change.replace(&declared.source, own.span.start..own.span.start + now.len(), CRATE);
    }
}

/// The fields of a tuple have no names by which to tell which are used.
pub fn widen_tuple(declared: &FilePosition, change: &mut Change) {
    let item = crate::lang::tree::nodes_around(declared).nth(1).filter(|item| item.kind() == "struct_item");
    let list = item
        .and_then(|item| item.child_by_field_name("body"))
        .filter(|body| body.kind() == "ordered_field_declaration_list");
    for field in list.iter().flat_map(|list| list.children_by_field_name("type", &mut list.walk()).collect::<Vec<_>>())
    {
        if field.prev_named_sibling().is_none_or(|before| before.kind() != "visibility_modifier") {
            change.replace(&declared.source, field.start_byte()..field.start_byte(), CRATE);
        }
    }
}

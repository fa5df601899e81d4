//! `{{.Total}}` names a member of whatever the template is run on, which no compiler knows.

use super::packages::{FAMILY, is_exported};
use crate::lang::texts::{MAY_BE_LOOKED_UP, line_before};
use crate::lang::tree::{literal_around, text_of};
use crate::lang::{Codebase, Declared, FilePosition, Reading};
use crate::syntax::Declaration;
use crate::syntax::words::first_word;

/// `None` for a hit that is no member in an action.
pub fn read(hit: &FilePosition, symbol: &Declared, codebase: &dyn Codebase) -> Option<Reading> {
    let line = line_before(hit);
    if line.rfind("{{") <= line.rfind("}}") || !line.ends_with('.') || !symbol.is_member || !is_exported(hit.word()) {
        return None;
    }
    let may_be_a_key = !codebase.code_with(FAMILY, &[&format!("\"{}\"", hit.word())]).is_empty();
    let is_alone = symbol.rivals.iter().all(|rival| rival.declaration().is_some_and(|own| !own.is_member));
    Some(if is_alone && !may_be_a_key && names_a_sibling(hit, symbol) { Reading::Unrivalled } else { MAY_BE_LOOKED_UP })
}

/// Whether the template names a method of the symbol's type besides. So it is run on that type, and on no decoded map.
fn names_a_sibling(hit: &FilePosition, symbol: &Declared) -> bool {
    let template = literal_around(hit).map_or(&*hit.source.text, |literal| text_of(&hit.source, literal));
    let syntax = symbol.place.syntax();
    let owner = |member: &Declaration| syntax.path_to(member).into_iter().rev().nth(1);
    let is_named = |name: &str| name != hit.word() && template.split('.').skip(1).any(|rest| first_word(rest) == name);
    let is_a_sibling = |other: &&Declaration| other.kind.is_function() && owner(other) == owner(symbol.declaration);
    syntax.declarations().iter().filter(is_a_sibling).any(|other| is_named(syntax.name(other)))
}

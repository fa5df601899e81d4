//! Strings in Rust. A program looks no name up at run time, but its compiler reads attributes and documentation.

use std::path::Path;

use super::bindings::{imports_a_value, is_own_crate};
use super::crates::{FAMILY, Rust};
use super::{attributes, documentation};
use crate::lang::members::{code_hits, preamble};
use crate::lang::texts::MAY_BE_PRINTED;
use crate::lang::texts::{is_a_field, is_comment, is_in_tests};
use crate::lang::{Codebase, Declared, FilePosition, Maybe, Reading, Strings};
use crate::syntax::Kind;
use crate::text::paths::name_of;

impl Strings for Rust {
    fn may_be_named_in(&self, path: &Path) -> bool {
        name_of(path) == "README.md"
    }

    /// One import can bring a module and a function of one name, and the server tells only of the module.
    fn implied_uses(&self, symbol: &Declared, codebase: &dyn Codebase) -> Vec<(FilePosition, Maybe)> {
        let (own, name) = (symbol.declaration, symbol.place.word());
        let is_a_module = |rival: &&FilePosition| rival.declaration().is_some_and(|rival| rival.kind == Kind::Module);
        if symbol.is_member
            || !(own.kind.is_function() || own.kind.is_value())
            || !symbol.rivals.iter().any(is_a_module)
        {
            return Vec::new();
        }
        let is_alike =
            |rival: &&FilePosition| rival.declaration().is_some_and(|it| it.kind == own.kind && it.local_to.is_none());
        let is_it = if symbol.rivals.iter().any(is_alike) { Maybe::Unknown } else { Maybe::Yes };
        let hits = codebase.code_with(FAMILY, &[name]).into_iter().flat_map(|source| code_hits(&source, name));
        hits.filter(|hit| imports_a_value(hit) && is_own_crate(hit)).map(|hit| (hit, is_it)).collect()
    }

    fn read(&self, hit: &FilePosition, symbol: &Declared, codebase: &dyn Codebase) -> Reading {
        if symbol.declaration.local_to.is_some() {
            return Reading::Other;
        }
        if is_comment(hit) || hit.syntax().grammar.is_none() {
            return documentation::read(hit, symbol, codebase).unwrap_or(Reading::Other);
        }
        documentation::read_attribute(hit)
            .or_else(|| attributes::read(hit, symbol))
            .unwrap_or_else(|| if is_printed(hit, symbol) { MAY_BE_PRINTED } else { Reading::Other })
    }
}

/// A derived `Debug` prints the names of a type, its variants and its fields.
fn is_printed(hit: &FilePosition, symbol: &Declared) -> bool {
    let (place, own) = (symbol.place, symbol.declaration);
    let item = place.syntax().around(place.offset).filter(|around| around.kind.is_type()).last();
    let derives_it = item.is_some_and(|item| preamble(&place.source, item).contains("Debug"));
    let is_shown = match own.kind {
        Kind::Field => hit.after().starts_with(": "),
        _ => (own.kind.is_type() || is_a_field(symbol)) && hit.after().starts_with(['"', '(', ' ', ')', ',']),
    };
    let function = hit.syntax().around(hit.offset).find(|around| around.kind.is_function());
    let prints_it = function.is_some_and(|function| hit.source.text[function.span.clone()].contains("?}"));
    let is_displayed_so = ["{self:?}", "?}\", self", "Debug::fmt(self"].iter().any(|it| place.source.text.contains(it));
    derives_it
        && is_shown
        && (prints_it || is_displayed_so)
        && (is_in_tests(hit.path()) || hit.before().contains("#[test]"))
}

//! Strings in JavaScript and TypeScript. They can name a member, or an export of a module that is used as a value.

use super::dialect::{EcmaScript, FAMILY, is_ambient};
use super::{events, mocks, tags};
use crate::lang::Imports;
use crate::lang::members::preamble;
use crate::lang::texts::{MAY_BE_LOOKED_UP, MAY_BE_PRINTED};
use crate::lang::texts::{
    is_comment, is_data, is_whole_string, line_before, name_before, read_as_any_language, written_path,
};
use crate::lang::tree::{Argument, literal_around};
use crate::lang::{Codebase, Declared, FilePosition, Maybe, Reading, Strings, owner_of};
use crate::syntax::Kind;
use crate::syntax::words::{first_word, is_word, last_word};
use crate::text::paths::stem_of;

impl Strings for EcmaScript {
    fn read(&self, hit: &FilePosition, symbol: &Declared, codebase: &dyn Codebase) -> Reading {
        let own = symbol.declaration;
        if is_comment(hit) {
            return if is_a_link(hit) { Reading::Link } else { Reading::Other };
        }
        let is_erased = [Kind::Interface, Kind::Alias, Kind::TypeParameter].contains(&own.kind);
        if is_erased || own.local_to.is_some() || symbol.place.before().ends_with('#') {
            return Reading::Other;
        }
        if !is_whole_string(hit) {
            return read_a_part(hit, symbol);
        }
        let literal = literal_around(hit);
        if let Some(reading) = literal.and_then(|literal| mocks::read(&Argument::of(&hit.source, literal)?)) {
            return reading;
        }
        match literal.and_then(|literal| literal.parent()) {
            Some(parent) if parent.kind() == "literal_type" => read_a_type(hit, symbol),
            Some(parent) if parent.kind() == "enum_assignment" => Reading::Other,
            // The value's type does not say which members it has as well.
            _ if symbol.is_member && hit.after()[1..].starts_with(" in ") => {
                Reading::Unknown("it tests for a member of this name")
            }
            _ if symbol.is_member => read_as_any_language(hit, symbol),
            _ if is_a_printed_name(hit, symbol, codebase) => MAY_BE_PRINTED,
            _ if is_in_a_module_value(self, symbol, codebase) && !is_data(hit, symbol) => MAY_BE_LOOKED_UP,
            _ => Reading::Other,
        }
    }

    fn implied_uses(&self, symbol: &Declared, codebase: &dyn Codebase) -> Vec<(FilePosition, Maybe)> {
        events::uses(symbol, codebase)
    }

    fn is_out_of_reach(&self, hit: &FilePosition, symbol: &Declared, codebase: &dyn Codebase) -> bool {
        hit.syntax().grammar.is_some()
            && (tags::is_only_compared(hit, codebase) || (symbol.is_member && is_unrelated(hit, symbol, codebase)))
    }

    fn may_be_a_typed_key(&self, place: &FilePosition) -> bool {
        is_whole_string(place)
    }
}

/// `{@link Till.ring}` or `@see ring`
fn is_a_link(hit: &FilePosition) -> bool {
    let before = hit.before().trim_end_matches(|letter| is_word(letter) || ".#".contains(letter));
    ["{@link", "{@linkcode", "{@linkplain", "@see"].iter().any(|tag| before.trim_end().ends_with(tag))
}

/// The name in settings, or after its owner or its module, as in `"handler.run"`.
fn read_a_part(hit: &FilePosition, symbol: &Declared) -> Reading {
    let is_after_its_file = name_before(hit).is_some_and(|name| name == stem_of(symbol.place.path()));
    let ends_a_value = hit.after().starts_with(['"', '\'', '\r', '\n']) || hit.after().is_empty();
    match hit.syntax().grammar {
        None if is_after_its_file && ends_a_value => MAY_BE_LOOKED_UP,
        None => read_as_any_language(hit, symbol),
        // A path of keys, as `get(order, "payer.name")` takes.
        Some(_) if symbol.is_member && written_path(hit).is_some() && takes_a_path(hit) => MAY_BE_LOOKED_UP,
        Some(_) => Reading::Other,
    }
}

fn takes_a_path(hit: &FilePosition) -> bool {
    let argument = literal_around(hit).and_then(|literal| Argument::of(&hit.source, literal));
    argument.is_some_and(|argument| {
        ["get", "set", "has", "watch", "register", "toHaveProperty"].contains(&argument.function())
    })
}

/// The compiler judges any other literal in a type. `Omit` takes a key that its type lacks.
fn read_a_type(hit: &FilePosition, symbol: &Declared) -> Reading {
    let keys = hit
        .before()
        .trim_end_matches(|letter: char| is_word(letter) || letter.is_whitespace() || "\"'|".contains(letter));
    let Some((picker, picked)) = keys.strip_suffix(',').and_then(|head| head.rsplit_once('<')) else {
        return Reading::Other;
    };
    let is_its_owner = owner_of(symbol.place).is_some_and(|owner| owner.word() == first_word(picked.trim_start()));
    match last_word(picker) {
        "Pick" | "Omit" if is_its_owner => Reading::Same,
        "Omit" | "Exclude" | "Extract" if symbol.is_member => Reading::Unknown("it may be the member's key"),
        _ => Reading::Other,
    }
}

/// Whether no import, at any depth, joins a string's file to the member's in either direction, or to one that does.
fn is_unrelated(hit: &FilePosition, symbol: &Declared, codebase: &dyn Codebase) -> bool {
    let home = symbol.place.path();
    let mut joining = codebase.code_with(FAMILY, &[&hit.language().module_name(hit.path())]);
    let imports_it = codebase.may_depend(&joining, &|path| path == hit.path());
    let mut imports_it = imports_it.into_iter();
    joining.retain(|_| imports_it.next() == Some(true));
    joining.push(hit.source.clone());
    !is_ambient(&symbol.place.source)
        && joining.iter().all(|file| file.path != home)
        && !codebase.may_depend(&joining, &|path| path == home).contains(&true)
}

/// A class and a function know their own names.
fn is_a_printed_name(hit: &FilePosition, symbol: &Declared, codebase: &dyn Codebase) -> bool {
    let is_class = symbol.declaration.kind == Kind::Class;
    let is_read = || !codebase.code_with(FAMILY, &["constructor.name", "new.target.name"]).is_empty();
    let is_set = line_before(hit).contains("name =");
    !is_set
        && ((line_before(hit).contains(".name") && (is_class || symbol.declaration.kind.is_function()))
            || (is_class && is_read()))
}

/// Whether the symbol is a member of an object that some file may index with any key.
fn is_in_a_module_value(language: &EcmaScript, symbol: &Declared, codebase: &dyn Codebase) -> bool {
    let (source, name) = (&symbol.place.source, language.module_name(symbol.place.path()));
    if is_ambient(source) || source.text.contains("module.exports") || source.text.contains("exports.") {
        return true;
    }
    let is_exported = preamble(source, symbol.declaration).contains("export") || source.text.contains("export {");
    let takes_it_whole =
        |line: &str| line.contains(&name) && ["* as ", "require(", "import("].iter().any(|form| line.contains(form));
    is_exported && codebase.code_with(FAMILY, &[&name]).iter().any(|file| file.text.lines().any(takes_it_whole))
}

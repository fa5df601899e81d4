//! Strings in Python. Any of them can name an attribute of a module, a class or a value.

use std::path::Path;

use super::modules::Python;
use super::{doctests, dotted, mock, pytest};
use crate::lang::members::bases_of;
use crate::lang::texts::{MAY_BE_LOOKED_UP, MAY_BE_PRINTED};
use crate::lang::texts::{
    is_a_field, is_comment, is_data, is_in_tests, is_settings, is_whole_string, line_before, name_before,
    read_as_any_language,
};
use crate::lang::tree::{Argument, literal_around};
use crate::lang::{Codebase, Declared, FilePosition, Imports, Reading, Strings, owner_of};
use crate::syntax::Kind;
use crate::syntax::words::is_word;
use crate::text::paths::name_of;

/// A subscript of one of these takes a name.
const NAMESPACES: [&str; 5] = ["__dict__", "globals()", "locals()", "vars(", "namespace"];
const START_PROGRAMS: [&str; 3] = ["Dockerfile", "Procfile", "Makefile"];

impl Strings for Python {
    fn may_be_named_in(&self, path: &Path) -> bool {
        is_settings(path) || START_PROGRAMS.contains(&&*name_of(path))
    }

    fn read(&self, hit: &FilePosition, symbol: &Declared, codebase: &dyn Codebase) -> Reading {
        if is_comment(hit) {
            return Reading::Other;
        }
        if let Some(reading) = doctests::read(hit).or_else(|| pytest::read(hit, symbol)) {
            return reading;
        }
        if symbol.declaration.local_to.is_some() {
            return read_for_a_local(hit, symbol);
        }
        match dotted::path_at(hit) {
            _ if is_in_a_script(hit, symbol) || doctests::is_run(hit) => MAY_BE_LOOKED_UP,
            Some(path) if name_before(hit).is_some() => dotted::read(hit, &path, symbol, codebase),
            None if is_whole_string(hit) => read_whole(hit, symbol),
            None if is_printed(hit, symbol) => MAY_BE_PRINTED,
            None if is_a_formatted_attribute(hit, symbol) => MAY_BE_LOOKED_UP,
            _ => read_as_any_language(hit, symbol),
        }
    }
}

fn read_whole(hit: &FilePosition, symbol: &Declared) -> Reading {
    let Some(literal) = literal_around(hit) else { return MAY_BE_LOOKED_UP };
    let argument = Argument::of(&hit.source, literal);
    if let Some(reading) = argument.as_ref().and_then(|argument| mock::read(hit, argument)) {
        return reading;
    }
    let owner = owner_of(symbol.place);
    let mut around = hit.syntax().around(hit.offset);
    if around.next().is_some_and(|own| ["__slots__", "__match_args__"].contains(&hit.syntax().name(own))) {
        let is_its_class = around.next().map(|class| hit.source.at(class.name.start)) == owner;
        return if is_its_class { Reading::Same } else { read_as_any_language(hit, symbol) };
    }
    let is_of_a_table = owner.is_some_and(|owner| bases_of(&owner).any(|base| base == "TypedDict"));
    match is_a_key(hit) {
        true if is_of_a_table => Reading::Key,
        true if !is_a_field(symbol) && !NAMESPACES.iter().any(|name| line_before(hit).contains(name)) => Reading::Other,
        _ if is_data(hit, symbol) && is_printed(hit, symbol) => MAY_BE_PRINTED,
        _ => read_as_any_language(hit, symbol),
    }
}

/// `python -c "from shop.till import ring"`, in a makefile, in settings or in a string.
fn is_in_a_script(hit: &FilePosition, symbol: &Declared) -> bool {
    let (line, module) = (line_before(hit), Python.module_name(symbol.place.path()));
    let imports = line.contains("import ") && symbol.qualifiers.iter().chain([&module]).any(|own| line.contains(own));
    imports && (hit.syntax().grammar.is_none() || line.contains("-c") || line.contains("exec("))
}

/// `row["name"]`, `row.get("name")` or `{"name": 1}`
fn is_a_key(hit: &FilePosition) -> bool {
    let (before, after) = (&hit.before()[..hit.offset - 1], &hit.after()[1..]);
    let is_a_subscript =
        before.strip_suffix('[').is_some_and(|value| value.ends_with(|last| is_word(last) || ")]".contains(last)));
    is_a_subscript
        || [".get(", ".pop(", ".setdefault("].iter().any(|call| before.ends_with(call))
        || after.starts_with(':')
}

/// A parameter can be filled from a dictionary, and `locals()` makes a key of any variable.
fn read_for_a_local(hit: &FilePosition, symbol: &Declared) -> Reading {
    let (home, own) = (&symbol.place.source, symbol.declaration);
    let scope = own.local_to.clone().unwrap_or_default();
    if hit.path() == home.path && scope.contains(&hit.offset) && home.text[scope].contains("locals()") {
        return MAY_BE_LOOKED_UP;
    }
    let is_called_here =
        || symbol.qualifiers.iter().take(2).any(|name| !name.starts_with("__") && hit.source.text.contains(name));
    let may_be_passed = own.kind == Kind::Parameter && is_whole_string(hit) && is_a_key(hit);
    let is_spread = || hit.source.text.contains("**") || hit.source.text.contains("kwargs");
    if may_be_passed && is_spread() && is_called_here() {
        Reading::Unknown("a dictionary may pass it as a keyword")
    } else {
        Reading::Other
    }
}

/// A class knows its own name, which `repr` and the messages of errors show. A data class shows its fields too.
fn is_printed(hit: &FilePosition, symbol: &Declared) -> bool {
    let is_in_a_docstring =
        literal_around(hit).and_then(|literal| literal.parent()).is_none_or(|it| it.kind() == "expression_statement");
    let is_shown = match symbol.declaration.kind {
        Kind::Class => {
            let is_an_ordinary_word = !hit.word().chars().skip(1).any(char::is_uppercase);
            let begins_a_sentence =
                is_an_ordinary_word && hit.before().ends_with(['\'', '"']) && hit.after().starts_with(' ');
            let heads_a_message = hit.after().starts_with([':', '(']) && !is_an_ordinary_word;
            heads_a_message
                || (!begins_a_sentence
                    && hit.before().ends_with(['<', '\'', '"', '.'])
                    && hit.after().starts_with(['(', '\\', ':', ' ', '\'', '"', '>', '.']))
        }
        _ => is_a_field(symbol) && hit.after().starts_with('=') && hit.before().ends_with(['(', ' ']),
    };
    is_shown && is_in_tests(hit.path()) && !is_in_a_docstring
}

/// `"{order.total}".format(order=order)` or `"%(total)s" % vars(order)`
fn is_a_formatted_attribute(hit: &FilePosition, symbol: &Declared) -> bool {
    let before_path = hit.before().trim_end_matches(|letter| is_word(letter) || letter == '.');
    let is_a_field_of_a_path = hit.before().ends_with('.') && before_path.trim_end().ends_with('{');
    let is_a_named_hole = hit.before().ends_with("%(") || hit.before().ends_with('{');
    let takes_all = || ["vars(", "__dict__", "asdict("].iter().any(|all| hit.source.text.contains(all));
    symbol.is_member && (is_a_field_of_a_path || (is_a_named_hole && takes_all()))
}

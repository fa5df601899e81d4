//! What the rules for strings have in common: the forms in which a text names a symbol, and the places where it cannot.

use std::ops::Range;
use std::path::Path;

use super::codebase::is_of;
use crate::lang::tree::{Argument, literal_around, text_of};
use crate::lang::{Change, Codebase, Declared, FilePosition, Probe, Renaming, owner_of};
use crate::os::files::has_extension;
use crate::syntax::words::{first_word, is_word, last_word};
use crate::syntax::{Grammar, Kind, Region};
use crate::text::paths::name_of;

const SETTINGS: [&str; 9] = ["toml", "cfg", "ini", "json", "yaml", "yml", "xml", "properties", "conf"];
/// Files whose words their own tools define.
const OF_TOOLS: [&str; 9] =
    ["package", "tsconfig", "jsconfig", "pyproject", "Cargo", "composer", "compile_commands", "tox", "lock"];
/// Calls that take their strings as words, titles, paths or patterns.
const TAKE_WORDS: &str = "print println printf log debug info warn warning error exception write join split replace \
    startswith endswith startsWith endsWith includes indexOf count find format encode open Path joinpath mkdir \
    add_argument add_parser describe it test suite context bench skip param getLogger len strlen compile match search";
/// What is compared with a symbol's name is mostly called so.
const NAME_LIKE: [&str; 7] = ["name", "attr", "key", "prop", "field", "method", "member"];

pub fn is_settings(path: &Path) -> bool {
    has_extension(path, &SETTINGS) && !name_of(path).contains("lock")
}

pub fn is_in_tests(path: &Path) -> bool {
    let is_of_tests = |part: &str| ["test", "tests", "testing", "spec", "conftest"].contains(&&*part.to_lowercase());
    let last = path.iter().rev().take(4).map(|name| name.to_string_lossy());
    last.into_iter().any(|name| name.split(['_', '.', '-']).any(is_of_tests) || name.contains("Test"))
}

/// Whether a string holds the word and nothing else.
pub fn is_whole_string(place: &FilePosition) -> bool {
    let is_quoted = |quote: char| place.before().ends_with(quote) && place.after().starts_with(quote);
    ['"', '\'', '`'].into_iter().any(is_quoted) && place.syntax().grammar.is_some() && !is_comment(place)
}

/// In settings, a line that begins so is one.
pub fn is_comment(place: &FilePosition) -> bool {
    match place.syntax().grammar {
        Some(_) => place.syntax().region(place.offset) == Region::Comment,
        None => ["#", ";", "//", "<!--"].iter().any(|mark| line_before(place).trim_start().starts_with(mark)),
    }
}

pub fn line_before(place: &FilePosition) -> &str {
    place.before().rsplit('\n').next().unwrap_or_default()
}

/// The run of names around a place, with the dots, colons and backslashes between them.
pub fn path_around(place: &FilePosition) -> Range<usize> {
    let is_part = |letter: char| is_word(letter) || ".:\\".contains(letter);
    let rest = &place.rest()[..place.rest().len() - place.rest().trim_start_matches(is_part).len()];
    place.before().trim_end_matches(is_part).len()..place.offset + rest.trim_end_matches([':', '\\']).len()
}

/// That run, if it is all of a string in code or a whole word of settings. It may be the name alone.
pub fn written_path(place: &FilePosition) -> Option<Range<usize>> {
    let (span, text) = (path_around(place), &place.source.text);
    let (before, after) = (&text[..span.start], &text[span.end..]);
    let is_whole = match place.syntax().grammar {
        // A hole may stand for the head of the path.
        Some(_) => {
            let has_a_head = before.ends_with(['}', '%']) && place.before().ends_with(['.', ':']);
            (before.ends_with(['"', '\'', '`']) || has_a_head) && after.starts_with(['"', '\'', '`'])
        }
        None => !before.ends_with(['/', '-', '@']) && !after.starts_with(['/', '-', '@']),
    };
    (is_whole && !is_comment(place) && !text[span.clone()].ends_with('.')).then_some(span)
}

/// The name before the one at a place, in its path. It is empty where a variable stands for it.
pub fn name_before(place: &FilePosition) -> Option<&str> {
    let head = place.before().trim_end_matches(['.', ':', '\\']);
    (head.len() < place.offset).then(|| last_word(head))
}

/// The reading for a language whose programs may look any name up.
pub fn read_as_any_language(hit: &FilePosition, symbol: &Declared) -> Reading {
    let Some(path) = written_path(hit).filter(|_| symbol.declaration.local_to.is_none()) else { return Reading::Other };
    let is_possible = match name_before(hit) {
        Some(owner) => owner.is_empty() || symbol.qualifiers.iter().any(|own| own == owner),
        None if path.len() > hit.word().len() => symbol.declaration.kind.is_type() && !is_a_file_name(hit),
        None if hit.syntax().grammar.is_none() => may_be_a_setting(hit, symbol),
        None => !is_data(hit, symbol),
    };
    if is_possible { MAY_BE_LOOKED_UP } else { Reading::Other }
}

fn is_a_file_name(place: &FilePosition) -> bool {
    let ending = place.after().strip_prefix('.').map_or("", first_word);
    (1..=4).contains(&ending.len()) && !ending.contains(char::is_uppercase)
}

/// Whether the name alone, in a file of settings, may mean the symbol: as a whole value, or as the key of a field.
pub fn may_be_a_setting(hit: &FilePosition, symbol: &Declared) -> bool {
    let is_hidden = hit.path().iter().rev().take(3).any(|name| name.as_encoded_bytes().starts_with(b".git"));
    let name = name_of(hit.path());
    if is_hidden || name.starts_with('.') || OF_TOOLS.iter().any(|own| name.starts_with(own)) {
        return false;
    }
    let before = line_before(hit).trim_end_matches(['"', '\'']).trim_end();
    let after = hit.after().trim_start_matches(['"', '\'']).trim_start_matches([' ', '\t']);
    match after.starts_with([':', '=']) {
        true => is_a_field(symbol) && (before.is_empty() || before.ends_with(['{', ',', '-'])),
        false => {
            before.ends_with([':', '=', '-', '[', ',', '>'])
                && (after.is_empty() || after.starts_with(['\r', '\n', ',', ']', '}', '<']))
        }
    }
}

pub fn is_a_field(symbol: &Declared) -> bool {
    symbol.is_member && (symbol.declaration.kind.is_value() || symbol.declaration.kind == Kind::EnumMember)
}

/// Whether the use of a whole string shows that nothing looks the symbol up by it.
pub fn is_data(hit: &FilePosition, symbol: &Declared) -> bool {
    if hit.after().get(1..).is_some_and(|after| after.starts_with(".length") || after.starts_with(".Length")) {
        return true;
    }
    let Some((literal, parent)) = literal_around(hit).and_then(|literal| Some((literal, literal.parent()?))) else {
        // The text or the attribute of an element.
        return hit.syntax().grammar.is_some_and(Grammar::is_markup);
    };
    let around = text_of(&hit.source, parent).replacen(text_of(&hit.source, literal), "", 1).to_lowercase();
    if let Some(argument) = Argument::of(&hit.source, literal) {
        let function = argument.function();
        let is_an_error = ["Error", "Exception", "Warning"].iter().any(|ending| function.ends_with(ending));
        return is_an_error || TAKE_WORDS.split_whitespace().any(|own| own == function);
    }
    match parent.kind() {
        "expression_statement" | "unary_expression" | "jsx_attribute" | "import_statement" | "export_statement" => true,
        "comparison_operator" | "binary_expression" | "binary_operator" => {
            let is_a_lookup = is_a_field(symbol) && around.contains(" in ");
            !is_a_lookup && !["dir(", "vars(", "__"].iter().chain(&NAME_LIKE).any(|word| around.contains(word))
        }
        "pair" => parent.child_by_field_name("key") == Some(literal) && !is_a_field(symbol),
        _ => false,
    }
}

/// The strings that hold the beginning of a name, and that a program completes in a file with one of `lookups`.
pub fn beginnings_of(name: &str, family: &str, lookups: &[&str], codebase: &dyn Codebase) -> Vec<FilePosition> {
    let is_a_joint = |(at, letter): &(usize, char)| *at > 1 && (name[..*at].ends_with('_') || letter.is_uppercase());
    let mut found = Vec::new();
    for beginning in name.char_indices().filter(is_a_joint).map(|(at, _)| &name[..at]) {
        for opening in ['"', '\'', '`'].map(|quote| format!("{quote}{beginning}")) {
            for path in codebase.containing(&opening).iter().filter(|path| is_of(family, path)) {
                let source = codebase.source(path);
                let is_completed = |at: &usize| {
                    let rest = &source.text[at + opening.len()..];
                    let is_joined =
                        rest.strip_prefix(&opening[..1]).is_some_and(|rest| rest.trim_start().starts_with(['+', '.']));
                    is_joined || ["{", "${", "%s"].iter().any(|hole| rest.starts_with(hole))
                };
                let places = source.text.match_indices(&opening).map(|(at, _)| at).filter(is_completed);
                let may_look_up = |place: &FilePosition| {
                    let function = source.syntax.around(place.offset).find(|around| around.kind.is_function());
                    let around = function.map_or(&*source.text, |function| &source.text[function.span.clone()]);
                    lookups.iter().any(|lookup| around.contains(lookup))
                };
                found.extend(places.map(|at| source.at(at + 1)).filter(may_look_up));
            }
        }
    }
    found
}

/// A place that may turn values of a type, or of one that holds it, into data or back. `coders` are the calls that do.
pub fn encoding_of(owner: &FilePosition, coders: &[&str], codebase: &dyn Codebase) -> Option<FilePosition> {
    const MAX_TYPES: usize = 30;
    let family = owner.syntax().grammar?.family();
    let coding = codebase.code_with(family, coders);
    let mut types = vec![owner.word().to_owned()];
    for index in (0..MAX_TYPES).take_while(|_| !coding.is_empty()) {
        let name = types.get(index)?.clone();
        for hit in
            codebase.code_with(family, &[&name]).iter().flat_map(|source| super::members::code_hits(source, &name))
        {
            let mut around = hit.syntax().around(hit.offset);
            match around.find(|around| around.kind.is_function() || around.kind.is_type()) {
                Some(holder) if holder.kind.is_type() => {
                    let holder = hit.syntax().name(holder).to_owned();
                    types.extend((!types.contains(&holder)).then_some(holder));
                }
                function => {
                    let text =
                        function.map_or_else(|| hit.line_text(), |it| hit.source.text[it.span.clone()].to_owned());
                    if coders.iter().any(|coder| text.contains(coder)) {
                        return Some(hit.clone());
                    }
                }
            }
        }
    }
    None
}

/// Doubts a field whose name an encoder may take for its key.
pub fn doubt_encoded_field(renaming: &Renaming, coders: &[&str], change: &mut Change) {
    let Some((field, _)) = renaming.member().filter(|(_, declaration)| declaration.kind.is_value()) else { return };
    if let Some(coding) = owner_of(field).and_then(|owner| encoding_of(&owner, coders, renaming.codebase())) {
        let line = coding.place().line;
        change.doubt(
            field.clone(),
            format!("the name may also be a key of data, as in {}:{line}", name_of(coding.path())),
        );
    }
}

/// How a language reads one such place.
#[derive(Debug)]
pub enum Reading {
    /// Words for people, or a name that is shown to mean something else.
    Other,
    /// The symbol itself.
    Same,
    /// A key that a type checker may read as the member, and that no server lists.
    Key,
    /// The symbol, unless the server knows another of that name, in the project or in a library.
    Unrivalled,
    /// A link that the server can follow. One that leads nowhere is only words.
    Link,
    /// A member of the value of this expression, in the same file.
    MemberOf(Range<usize>),
    /// What the name in this code would mean.
    Probe(Probe),
    /// It may be the symbol, for this reason.
    Unknown(&'static str),
}

pub const MAY_BE_LOOKED_UP: Reading = Reading::Unknown("a program may look the name up by this string");

pub const MAY_BE_PRINTED: Reading = Reading::Unknown("a test may expect the name to be printed");

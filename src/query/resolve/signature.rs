//! Choosing an overload by the types that follow its name, as in `JsonObject.add(String, int)`.
//!
//! Only types that are written alike count. The brackets may as well hold a call's arguments, which say nothing.

use crate::lang::FilePosition;
use crate::query::prefer;
use crate::syntax::Region;
use crate::syntax::words::{is_name, split};

/// The words and marks of one parameter.
type Parameter<'t> = Vec<&'t str>;

/// Keeps the overloads whose parameters have these types, if any has. `written` begins with its bracket.
pub(super) fn narrow<T>(all: &mut Vec<T>, position_of: fn(&T) -> &FilePosition, written: &str) {
    let mut wanted = parameters(split(written).texts());
    // `add()` is how people write any function.
    if wanted.is_empty() {
        return;
    }
    wanted.retain(|words| *words != ["void"]);
    for form in [exact, rough] {
        let fits = |candidate: &T| {
            declared(position_of(candidate)).is_some_and(|own| {
                own.len() == wanted.len() && own.iter().zip(&wanted).all(|(own, given)| is_written_as(own, given, form))
            })
        };
        if all.iter().any(fits) {
            return prefer(all, fits);
        }
    }
}

/// What is given may end in a parameter's name.
fn is_written_as(own: &Parameter, given: &Parameter, form: fn(&[&str]) -> String) -> bool {
    let unnamed = given.split_last().filter(|(last, _)| is_name(last) && !["int", "long", "double"].contains(last));
    form(own) == form(given) || unnamed.is_some_and(|(_, rest)| form(own) == form(rest))
}

/// The parameters of a function that may be overloaded, without their names.
fn declared(function: &FilePosition) -> Option<Vec<Parameter<'_>>> {
    let own = function.declaration().filter(|own| own.kind.is_function() && function.language().has_overloads())?;
    let (syntax, text) = (function.syntax(), function.source.text.get(own.name.end..own.span.end)?);
    let is_of_a_type = |at: usize| syntax.region(at) == Region::Code && syntax.declared_at(at).is_none();
    let words = split(text).filter(|span| is_of_a_type(own.name.end + span.start)).map(|span| &text[span]);
    let mut all = parameters(words);
    all.retain(|words| *words != ["void"]);
    Some(all)
}

/// Those in the first round brackets, without default values.
fn parameters<'t>(words: impl Iterator<Item = &'t str>) -> Vec<Parameter<'t>> {
    let (mut all, mut depth) = (vec![Parameter::new()], 0);
    for word in words.skip_while(|word| *word != "(").skip(1) {
        depth += i32::from(["(", "<", "[", "{"].contains(&word)) - i32::from([")", ">", "]", "}"].contains(&word));
        match word {
            ")" if depth < 0 => break,
            "," if depth == 0 => all.push(Parameter::new()),
            _ => all.last_mut().into_iter().for_each(|last| last.push(word)),
        }
    }
    for words in &mut all {
        words.truncate(words.iter().position(|word| *word == "=").unwrap_or(words.len()));
    }
    all.retain(|words| !words.is_empty());
    all
}

/// Without packages, annotations and the words that make no other overload.
fn exact(words: &[&str]) -> String {
    let joined = words.join(" ").replace(". . .", "[ ]").replace(" : : ", ".").replace(" . ", ".").replace("@ ", "@");
    let kept = joined.split(' ').filter(|word| !word.starts_with('@') && !["final", "this", "params"].contains(word));
    kept.filter_map(|word| word.rsplit('.').next()).collect::<Vec<_>>().join(" ")
}

/// Also without type arguments, `const` and the marks of a reference or of a value that may be null.
fn rough(words: &[&str]) -> String {
    let (exact, mut depth) = (exact(words), 0);
    let is_kept = |word: &&str| {
        depth += i32::from(*word == "<") - i32::from(*word == ">");
        depth == 0 && ![">", "const", "&", "?"].contains(word)
    };
    exact.split(' ').filter(is_kept).collect::<Vec<_>>().join(" ")
}

//! What each place becomes. Mostly that is the new name; but `{ size }` is a key and a value at once, and only one of
//! the two is renamed. What is reached through the other keeps its name.

use std::collections::BTreeSet;

use super::family::Family;
use crate::backend::{Backend, FilePosition, Reply};
use crate::edit::change::Change;
use crate::locate::spellings;
use crate::syntax::words::{self, first_word, last_word};
use crate::syntax::{Habit, Role};

/// Adds the replacements, and returns the places that take the new name.
pub async fn rewrite(
    backend: &dyn Backend,
    family: &Family<'_>,
    new: &str,
    change: &mut Change,
) -> Reply<Vec<FilePosition>> {
    let (old, mut places) = (family.name.as_str(), family.places.clone());
    let mut is_key = family.declaration().is_some_and(|(_, it)| it.is_member);
    let mut binding = None;
    if family.target.syntax().has_habit(Habit::ModulesAreValues) && places.iter().any(is_shorthand) {
        let all: Vec<FilePosition> = places.iter().cloned().collect();
        let defined: Vec<_> = backend.identities(&all).await?.into_iter().map(|it| it.definitions).collect();
        let own = all.iter().zip(&defined).find(|(it, _)| **it == family.target).map_or(&[][..], |(_, it)| it);
        binding = own.iter().chain([&family.target]).find(|it| is_shorthand(it) && is_pattern(it)).cloned();
        is_key &= binding.is_none();
        // The other side of each shorthand, and in turn all that is defined there.
        let mut beyond: BTreeSet<FilePosition> =
            all.iter().filter(|it| is_shorthand(it) && is_pattern(it) == is_key).cloned().collect();
        for (place, definitions) in all.iter().zip(&defined).filter(|(it, _)| is_shorthand(it)) {
            let is_variable = |it: &&FilePosition| {
                it.declaration().is_some_and(|it| !it.is_member) || is_pattern(it) || it.site().is_import
            };
            match (is_key, is_pattern(place)) {
                (true, false) => beyond.extend(definitions.iter().filter(is_variable).cloned()),
                (false, true) => _ = beyond.insert(place.clone()),
                _ => {}
            }
        }
        for (place, definitions) in all.iter().zip(&defined) {
            let is_kept = match &binding {
                Some(binding) => place != binding && (!definitions.contains(binding) || (place.site().is_member)),
                None if is_shorthand(place) => {
                    // A variable that was taken out of a kept key is no use of the symbol, nor is that key.
                    !is_key
                        && definitions
                            .iter()
                            .any(|it| it != place && beyond.contains(it) && is_pattern(it) != is_pattern(place))
                }
                None => beyond.contains(place) || definitions.iter().any(|it| beyond.contains(it)),
            };
            if is_kept {
                places.remove(place);
            }
        }
    }
    if family.target.syntax().has_habit(Habit::ModulesAreValues) {
        let bound_elsewhere: Vec<_> = places.iter().filter(|it| is_bound_elsewhere(it, &places)).cloned().collect();
        places.retain(|it| !bound_elsewhere.contains(it) || (is_key && is_shorthand(it)));
    }
    for place in &family.typed_comments {
        change.replace(&place.source, place.offset..place.offset + old.len(), new);
    }
    for place in &places {
        let span = place.offset..place.offset + old.len();
        let keeps_variable =
            is_key || (is_pattern(place) && place.syntax().has_habit(Habit::ModulesAreValues) && binding.is_none());
        if is_shorthand(place) {
            // Rust writes `size: ref mut total`.
            let start = place
                .before()
                .trim_end()
                .trim_end_matches(" mut")
                .trim_end()
                .strip_suffix("ref")
                .map_or_else(|| place.before().strip_suffix("mut ").map_or(place.offset, str::len), str::len);
            let (marks, (key, value)) =
                (&place.source.text[start..place.offset], if keeps_variable { (new, old) } else { (old, new) });
            change.replace(&place.source, start..span.end, format!("{key}: {marks}{value}"));
        } else if let Some((pair, shorthand)) = as_shorthand(place, new) {
            change.replace(&place.source, pair, shorthand);
        } else {
            change.replace(&place.source, span, new);
        }
    }
    // A key that keeps its variable brings no new name into the scope.
    places.retain(|it| {
        is_key
            || binding.is_some()
            || !(is_shorthand(it) && is_pattern(it) && it.syntax().has_habit(Habit::ModulesAreValues))
    });
    Ok(places.into_iter().collect())
}

/// A server sees through `var Route = express.Route`, and lists the variable's uses for what it stands for.
fn is_bound_elsewhere(place: &FilePosition, renamed: &BTreeSet<FilePosition>) -> bool {
    let (syntax, site) = (place.syntax(), place.site());
    let is_other = [Role::Key, Role::Keyword].iter().any(|role| syntax.has_role(place.offset, *role));
    if site.is_member
        || site.is_import
        || is_other
        || place.declaration().is_some()
        || syntax.qualifier(place.offset).is_some()
    {
        return false;
    }
    let all = spellings(&place.source.text, place.word()).into_iter().map(|span| place.source.at(span.start));
    let binds = |it: &FilePosition| {
        it.declaration()
            .is_some_and(|it| !it.is_member && it.local_to.as_ref().is_none_or(|scope| scope.contains(&place.offset)))
    };
    let (bindings, others): (Vec<_>, Vec<_>) = all.partition(binds);
    let is_renamed_binding = |it: &FilePosition| {
        renamed.contains(it) && (it.site().is_import || is_pattern(it) || it.declaration().is_some())
    };
    !bindings.is_empty() && !bindings.iter().chain(&others).any(is_renamed_binding)
}

/// An import's or an export's is renamed whole, like `import { size }`.
fn is_shorthand(place: &FilePosition) -> bool {
    let syntax = place.syntax();
    if syntax.is_bare_tokens(place.offset) {
        let before = place.before().trim_end().trim_end_matches("mut").trim_end().trim_end_matches("ref").trim_end();
        return before.ends_with(['{', ','])
            && place.after().trim_start().starts_with([',', '}'])
            && is_in_a_record(place);
    }
    syntax.has_role(place.offset, Role::Shorthand)
        && !place.site().is_import
        && !syntax.has_role(place.offset, Role::Exported)
}

fn is_pattern(place: &FilePosition) -> bool {
    place.syntax().has_role(place.offset, Role::Shorthand) && place.site().is_member
}

/// In a Rust macro's arguments only the tokens tell: the bracket around it is a brace, after a type's name.
fn is_in_a_record(place: &FilePosition) -> bool {
    let (mut before, mut depth) = (words::split(place.before()).texts().rev().take(2000), 0);
    let opening = before.find(|word| {
        depth += i32::from([")", "]", "}"].contains(word)) - i32::from(["(", "[", "{"].contains(word));
        depth < 0
    });
    opening == Some("{") && before.next().is_some_and(|name| name.starts_with(char::is_uppercase))
}

/// Where key and value come to have one name: the pair, and its shorthand. So a rename back restores the text.
fn as_shorthand(place: &FilePosition, new: &str) -> Option<(std::ops::Range<usize>, String)> {
    let (syntax, text) = (place.syntax(), &*place.source.text);
    let is_key = |at: usize| {
        let is_marked = syntax.has_role(at, Role::Key) || syntax.has_role(at, Role::Member);
        let before = text[..at].trim_end();
        (is_marked && !before.ends_with('.'))
            || (syntax.is_bare_tokens(at) && before.ends_with(['{', ',']) && is_in_a_record(&place.source.at(at)))
    };
    let key = match is_key(place.offset) && place.after().starts_with(": ") {
        true => place.offset,
        false => {
            let head = place.before().trim_end_matches("mut ").trim_end_matches("ref ").strip_suffix(": ")?;
            Some(head.len() - new.len().min(head.len())).filter(|at| last_word(head) == new && is_key(*at))?
        }
    };
    let after_key = key + first_word(&text[key..]).len() + ": ".len();
    let value = text.len() - text[after_key..].trim_start_matches("ref ").trim_start_matches("mut ").len();
    let end = value + first_word(&text[value..]).len();
    let is_pair = place.offset == value || (place.offset == key && text[value..end] == *new);
    let follows = text[end..].trim_start();
    let is_whole = follows.starts_with([',', '}']) || (follows.starts_with("= ") && !syntax.has_role(key, Role::Key));
    let is_alias = place.site().is_import || syntax.is_renamed(value);
    (is_pair && is_whole && !is_alias && writes_shorthands(place))
        .then(|| (key..end, format!("{}{new}", &text[after_key..value])))
}

/// Whether the language has them, and the file is not in a style that spells such pairs out.
fn writes_shorthands(place: &FilePosition) -> bool {
    let (syntax, text) = (place.syntax(), &place.source.text);
    if [Habit::Preprocessor, Habit::FolderIsPackage, Habit::Indented, Habit::ServerDecides]
        .iter()
        .any(|habit| syntax.has_habit(*habit))
    {
        return false;
    }
    let is_spelt_out = |at: usize| {
        let (key, rest) = (first_word(&text[at..]), &text[at + first_word(&text[at..]).len()..]);
        let after = rest.strip_prefix(": ").and_then(|value| value.strip_prefix(key));
        after.is_some_and(|it| it.trim_start().starts_with([',', '}']))
    };
    let is_modern = !syntax.has_habit(Habit::ModulesAreValues)
        || syntax.words().any(|span| ["const", "let", "import", "export", "class"].contains(&&text[span]));
    is_modern && ![Role::Key, Role::Member].iter().any(|role| syntax.with_role(0..usize::MAX, *role).any(is_spelt_out))
}

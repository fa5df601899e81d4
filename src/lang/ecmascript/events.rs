//! The events of a Vue component. Its server ties neither `emit("save")` nor a parent's `@save` to their declaration.

use std::sync::Arc;

use super::dialect::FAMILY;
use crate::lang::members::code_hits;
use crate::lang::texts::{is_comment, is_whole_string};
use crate::lang::tree::{Argument, literal_around};
use crate::lang::{Change, Codebase, Declared, FilePosition, Maybe, Renaming, Source, owner_of};
use crate::locate::spellings;
use crate::os::files::has_extension;
use crate::syntax::dashed;
use crate::syntax::words::{is_word, last_word};
use crate::text::paths::{folder_of, joined, name_of};

const DEFINE: &str = "defineEmits";

/// The places that emit an event or listen to it, each with whether it is this one.
pub fn uses(symbol: &Declared, codebase: &dyn Codebase) -> Vec<(FilePosition, Maybe)> {
    let (name, components) = (symbol.place.word(), declaring_components(symbol, codebase));
    if components.is_empty() {
        return Vec::new();
    }
    let emitted = components.iter().flat_map(|source| places(source, name)).filter(is_emitted);
    let mut found: Vec<_> = emitted.map(|place| (place, Maybe::Yes)).collect();
    for spelling in [Some(name.to_owned()), dashed(name), Some(as_a_prop(name))].into_iter().flatten() {
        for source in codebase.code_with(FAMILY, &[&spelling]) {
            let is_a_listener = |place: &FilePosition| match spelling == as_a_prop(name) {
                true => !is_comment(place),
                false => (place.before().ends_with('@') || place.before().ends_with("v-on:")) && !is_comment(place),
            };
            let listeners = places(&source, &spelling).into_iter().filter(is_a_listener);
            found.extend(listeners.map(|place| (place.clone(), is_on(&place, &components))));
        }
    }
    found
}

/// Renames `onSave` along with `save`.
pub fn follow_props(renaming: &Renaming, change: &mut Change) {
    let old = as_a_prop(renaming.old);
    let props = renaming.references.iter().filter(|place| place.word() == old && has_extension(place.path(), &["vue"]));
    props.for_each(|prop| change.rename(prop, &old, &as_a_prop(renaming.new)));
}

fn as_a_prop(event: &str) -> String {
    let mut letters = event.chars();
    "on".chars().chain(letters.next().into_iter().flat_map(char::to_uppercase)).chain(letters).collect()
}

fn places(source: &Arc<Source>, spelling: &str) -> Vec<FilePosition> {
    let all = source.text.match_indices(spelling).map(|(at, _)| source.at(at));
    let is_part = |letter: char| is_word(letter) || letter == '-';
    all.filter(|place| !place.before().ends_with(is_part) && !place.rest()[spelling.len()..].starts_with(is_part))
        .collect()
}

/// Those that list the member among their events, in place or through its type.
fn declaring_components(symbol: &Declared, codebase: &dyn Codebase) -> Vec<Arc<Source>> {
    let place = symbol.place;
    if !symbol.is_member {
        return Vec::new();
    }
    let list = place.syntax().around(place.offset).last();
    let (mut depth, before) = (0, place.before());
    let opening = before.rfind(|letter| {
        depth += i32::from(letter == '}') - i32::from(letter == '{');
        depth < 0
    });
    let head = before[..opening.unwrap_or_default()]
        .trim_end_matches(|letter: char| letter.is_whitespace() || "<(:".contains(letter));
    if [DEFINE, "emits"].contains(&last_word(head)) {
        return vec![place.source.clone()];
    }
    let owner =
        owner_of(place).map(|owner| owner.word().to_owned()).or(list.map(|own| place.syntax().name(own).to_owned()));
    let Some(owner) = owner else { return Vec::new() };
    let takes_it = |source: &Arc<Source>| {
        let is_its_own = source.path == place.path() || source.syntax.imports(&owner);
        is_its_own
            && code_hits(source, &owner).iter().any(|hit| last_word(hit.before().trim_end_matches('<')) == DEFINE)
    };
    codebase.code_with(FAMILY, &[DEFINE]).into_iter().filter(takes_it).collect()
}

/// `emit("save")` in a script, or `$emit('save')` in a template.
fn is_emitted(place: &FilePosition) -> bool {
    let argument = literal_around(place).and_then(|literal| Argument::of(&place.source, literal));
    let callee = place.before().strip_suffix(['"', '\'']).and_then(|head| head.trim_end().strip_suffix('('));
    (is_whole_string(place) || argument.is_none())
        && callee.is_some_and(|callee| last_word(callee).to_lowercase().contains("emit"))
}

/// Another component hands the listeners that it does not declare on to its root.
fn is_on(listener: &FilePosition, components: &[Arc<Source>]) -> Maybe {
    let source = &listener.source;
    let mut tags = listener.before().rmatch_indices('<').map(|(at, _)| &source.text[at + 1..]);
    let tag = tags.find(|tag| tag.starts_with(char::is_alphabetic)).filter(|_| has_extension(&source.path, &["vue"]));
    let Some(tag) = tag.and_then(|tag| tag.split(|letter| !is_word(letter) && letter != '-').next()) else {
        return Maybe::Unknown;
    };
    if !tag.contains(|letter: char| letter.is_uppercase() || letter == '-') && !source.syntax.imports(tag) {
        return if tag == "component" { Maybe::Unknown } else { Maybe::No };
    }
    let is_the_tag = |word: &str| word == tag || dashed(word).is_some_and(|own| own.trim_start_matches('-') == tag);
    let import = source.syntax.default_imports().iter().find(|import| is_the_tag(source.at(import.offset).word()));
    let Some(specifier) = import.map(|import| source.text[import.module.clone()].trim_matches(['"', '\''])) else {
        return Maybe::Unknown;
    };
    let target = joined(folder_of(&source.path), specifier);
    let declares_its_own = || !spellings(&Source::read(&target).text, listener.word()).is_empty();
    match components.iter().any(|component| component.path == target) {
        true => Maybe::Yes,
        false
            if components.iter().all(|component| name_of(&component.path) != name_of(&target))
                && declares_its_own() =>
        {
            Maybe::No
        }
        false => Maybe::Unknown,
    }
}

//! Vue's and Svelte's templates: attributes that are their own value, names with dashes, and events.

use crate::lang::texts::line_before;
use crate::lang::{Change, FilePosition, Renaming};
use crate::os::files::has_extension;
use crate::syntax::words::is_word;
use crate::syntax::{Grammar, dashed};
use crate::text::paths::name_of;

/// Spells out `:size`, `{size}` and `bind:size`, of which only the attribute or the value takes the new name.
pub fn spell_out_shorthands(renaming: &Renaming, change: &mut Change) {
    let (old, new) = (renaming.old, renaming.new);
    for place in renaming.references.iter().filter(|place| place.syntax().is_attribute_shorthand(place.offset)) {
        let Some(written) = spelling_at(place, old) else { continue };
        let is_the_value = renaming.member().is_none() && !is_a_prop_of_another_file(renaming, place);
        let new_attribute = if written == old { new.to_owned() } else { dashed(new).unwrap_or(new.to_owned()) };
        let (attribute, value) = if is_the_value { (&written, new) } else { (&new_attribute, old) };
        let span = place.offset..place.offset + written.len();
        change.replacements.remove(place);
        match place.before().trim_end().strip_suffix('{') {
            Some(head) => {
                let end = span.end + place.source.text[span.end..].find('}').map_or(0, |at| at + 1);
                change.replace(&place.source, head.len()..end, format!("{attribute}={{{value}}}"));
            }
            None if place.source.text[span.end..].starts_with(['.', '|']) => {
                change.doubt((*place).clone(), "it names both an attribute and its value");
            }
            None if has_extension(place.path(), &["vue"]) => {
                change.replace(&place.source, span, format!("{attribute}=\"{value}\""))
            }
            None => change.replace(&place.source, span, format!("{attribute}={{{value}}}")),
        }
    }
}

/// Renames `user-name` along with `userName`.
pub fn follow_dashed_names(renaming: &Renaming, change: &mut Change) {
    let is_in_a_template = |place: &&&FilePosition| place.syntax().grammar.is_some_and(Grammar::is_markup);
    for place in renaming.references.iter().filter(is_in_a_template).filter(|_| renaming.declared.is_some()) {
        let written = spelling_at(place, renaming.old).filter(|written| written != renaming.old);
        if let Some(written) = written.filter(|_| !place.syntax().is_attribute_shorthand(place.offset)) {
            match dashed(renaming.new).or(Some(renaming.new.to_owned()).filter(|new| !new.contains(char::is_uppercase)))
            {
                Some(new) => change.rename(place, &written, &new),
                None => change.doubt((*place).clone(), "it spells the name otherwise"),
            }
        }
    }
}

/// SvelteKit finds the exports of a file such as `+page.ts` by their names.
pub fn doubt_routes(renaming: &Renaming, change: &mut Change) {
    let is_a_route = |place: &FilePosition| name_of(place.path()).starts_with('+');
    if let Some((place, _)) =
        renaming.declared.filter(|(place, _)| is_a_route(place) && line_before(place).contains("export "))
    {
        change.doubt(place.clone(), "SvelteKit finds this file's exports by their names");
    }
}

/// Whether a hit is the name of an attribute or an event on a component, whose meaning only that component decides.
pub fn is_an_attribute(hit: &FilePosition) -> bool {
    let is_in_a_template = hit.syntax().grammar.is_some_and(Grammar::is_markup) && !hit.site().is_clean;
    let before = hit.before().trim_end_matches(|letter| is_word(letter) || "-:@#".contains(letter));
    let is_in_a_tag = before.rfind('<') > before.rfind('>') || hit.after().starts_with(['=', '-']);
    let after = hit.after().trim_start_matches(|letter| is_word(letter) || "-.|".contains(letter));
    let has_a_value = after.starts_with("=\"") || after.starts_with("='") || after.starts_with("={");
    is_in_a_template
        && (hit.syntax().is_attribute_shorthand(hit.offset)
            || (before.ends_with(char::is_whitespace)
                && is_in_a_tag
                && (has_a_value || !line_before(hit).contains(['{', '"']))))
}

/// Svelte declares a prop as a variable.
fn is_a_prop_of_another_file(renaming: &Renaming, place: &FilePosition) -> bool {
    renaming.declared.is_some_and(|(own, _)| own.path() != place.path() && has_extension(own.path(), &["svelte"]))
}

/// The name at a place, as it is or with dashes.
fn spelling_at(place: &FilePosition, name: &str) -> Option<String> {
    let with_dashes = dashed(name).filter(|dashed| place.rest().starts_with(dashed));
    with_dashes.or((place.word() == name).then(|| name.to_owned()))
}

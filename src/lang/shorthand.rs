//! `{ size }` is a key and a value at once, and only one of the two is renamed.

use std::ops::Range;

use crate::lang::{Change, FilePosition, Source};
use crate::syntax::Role;
use crate::syntax::words::{first_word, last_word};

pub trait Shorthands {
    fn is_shorthand(&self, place: &FilePosition) -> bool;

    /// Whether the word at a place is the key of a pair.
    fn is_key(&self, place: &FilePosition) -> bool {
        let is_marked = [Role::Key, Role::Member].iter().any(|role| place.syntax().has_role(place.offset, *role));
        is_marked && !place.before().trim_end().ends_with('.')
    }

    /// Whether a file's dialect has them.
    fn may_be_written_in(&self, _: &Source) -> bool {
        true
    }

    /// Renames one place. In a shorthand, `is_the_key` says which of the two takes the new name.
    fn rename(&self, place: &FilePosition, (old, new): (&str, &str), is_the_key: bool, change: &mut Change) {
        if self.is_shorthand(place) {
            let start = start_of_marks(place.before());
            let (key, value) = if is_the_key { (new, old) } else { (old, new) };
            let pair = format!("{key}: {}{value}", &place.source.text[start..place.offset]);
            change.replace(&place.source, start..place.offset + old.len(), pair);
        } else if let Some((pair, shorthand)) = self.as_shorthand(place, new) {
            change.replace(&place.source, pair, shorthand);
        } else {
            change.rename(place, old, new);
        }
    }

    /// Where key and value come to have one name: the pair, and its shorthand. So a rename back restores the text.
    fn as_shorthand(&self, place: &FilePosition, new: &str) -> Option<(Range<usize>, String)> {
        let (syntax, text) = (place.syntax(), &*place.source.text);
        let key = match self.is_key(place) && place.after().starts_with(": ") {
            true => place.offset,
            false => {
                let head =
                    text[..start_of_marks(place.before())].strip_suffix(": ").filter(|head| last_word(head) == new)?;
                Some(head.len() - new.len()).filter(|at| self.is_key(&place.source.at(*at)))?
            }
        };
        let after_key = key + first_word(&text[key..]).len() + ": ".len();
        let value = text.len() - text[after_key..].trim_start_matches("ref ").trim_start_matches("mut ").len();
        let end = value + first_word(&text[value..]).len();
        let is_pair = place.offset == value || (place.offset == key && text[value..end] == *new);
        let follows = text[end..].trim_start();
        let is_whole =
            follows.starts_with([',', '}']) || (follows.starts_with("= ") && !syntax.has_role(key, Role::Key));
        let is_alias = place.site().is_import || syntax.is_renamed(value);
        let is_in_style = || self.may_be_written_in(&place.source) && !spells_pairs_out(&place.source);
        (is_pair && is_whole && !is_alias && is_in_style())
            .then(|| (key..end, format!("{}{new}", &text[after_key..value])))
    }
}

/// Whether the parse shows a shorthand. An import's or an export's is renamed whole, like `import { size }`.
pub fn is_marked_as_one(place: &FilePosition) -> bool {
    let has = |role| place.syntax().has_role(place.offset, role);
    has(Role::Shorthand) && !place.site().is_import && !has(Role::Exported)
}

/// A pattern may have `ref` and `mut` before its name.
fn start_of_marks(before: &str) -> usize {
    let without = |text: &'_ str, mark: &str| match last_word(text.trim_end()) == mark {
        true => text.trim_end().len() - mark.len(),
        false => text.len(),
    };
    without(&before[..without(before, "mut")], "ref")
}

/// Whether a file has a pair such as `size: size`.
fn spells_pairs_out(source: &Source) -> bool {
    let is_spelt_out = |at: usize| {
        let key = first_word(&source.text[at..]);
        let after = source.text[at + key.len()..].strip_prefix(": ").and_then(|value| value.strip_prefix(key));
        after.is_some_and(|after| after.trim_start().starts_with([',', '}']))
    };
    [Role::Key, Role::Member].iter().any(|role| source.syntax.with_role(0..usize::MAX, *role).any(is_spelt_out))
}

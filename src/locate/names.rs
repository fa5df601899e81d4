//! The real names nearest to a misspelt one.

use std::collections::HashSet;

use super::MAX_SYMBOL_BYTES;
use crate::syntax::lexer::Regions;
use crate::syntax::words::is_word;

const MAX_NAMES: usize = 5;
/// Longer names are compared by their beginning, since an edit distance is quadratic.
const COMPARED_CHARACTERS: usize = 64;

/// Up to five of `names` that `wanted` may have meant, nearest first.
pub fn nearest_names<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let folded = fold(wanted);
    let (letters, length) = (letter_set(&folded), folded.chars().count());
    let allowed = length.div_ceil(3).min(4);
    let mut seen = HashSet::from([wanted]);
    let mut near: Vec<(usize, usize, &str)> = names
        // A name that is too short for a slip may still be a part, from four characters.
        .filter(|name| (length.saturating_sub(allowed).min(4)..=MAX_SYMBOL_BYTES).contains(&name.len()))
        // An edit adds or removes at most one letter of the set, and a part of a name has no letter of its own.
        .filter(|name| {
            let theirs = letter_set(name);
            let [lacked, added] = [letters & !theirs, theirs & !letters].map(|set| set.count_ones() as usize);
            lacked.max(added) <= allowed || lacked == 0 || (added == 0 && name.len() * 2 >= length)
        })
        .filter(|name| seen.insert(name))
        .filter_map(|name| {
            let other = fold(name);
            let other_length = other.chars().count();
            let gap = length.abs_diff(other_length);
            let edits = if gap <= allowed { strsim::osa_distance(&folded, &other) } else { gap };
            let is_part = (length >= 3 && other.contains(&folded)) || (other_length >= 4 && folded.contains(&other));
            let is_near = edits <= allowed && edits < length.max(other_length);
            (is_near || is_part).then_some((edits, name.len().abs_diff(wanted.len()), name))
        })
        .collect();
    near.sort_unstable();
    near.into_iter().take(MAX_NAMES).map(|(.., name)| name.to_owned()).collect()
}

/// The same among the names in the code of a source.
pub(super) fn nearest_in(source: &str, regions: &Regions, wanted: &str) -> Vec<String> {
    let words = regions.code(source).flat_map(|code| code.split(|character| !is_word(character)));
    nearest_names(wanted, words.filter(|word| word.bytes().next().is_some_and(|first| !first.is_ascii_digit())))
}

/// Without what `get_user` and `getUser` differ in.
fn fold(name: &str) -> String {
    let letters = name.chars().filter(|it| !matches!(it, '_' | '$' | '~'));
    letters.flat_map(char::to_lowercase).take(COMPARED_CHARACTERS).collect()
}

/// A bit for each ASCII letter in the name, of either case.
fn letter_set(name: &str) -> u32 {
    name.bytes().filter(u8::is_ascii_alphabetic).fold(0, |set, letter| set | 1 << (letter & 31))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_of_spelling_case_and_style_are_near() {
        let near = |wanted| nearest_names(wanted, "x getUser getUsers setUser getUser render getUserById".split(' '));
        assert_eq!(near("get_user"), ["getUser", "getUsers", "setUser", "getUserById"]);
        assert_eq!(near("rendre"), ["render"]);
        assert_eq!(near("y"), [""; 0]);
    }
}

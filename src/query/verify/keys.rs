//! Strings that a type checker reads as a member's name, and that no server lists among its references.

use super::hierarchy::{owner_of, type_at};
use super::{Cause, ReferenceCheck, Verdict};
use crate::backend::FilePosition;
use crate::syntax::words::{first_word, is_word, last_word};
use crate::syntax::{Habit, Region};

impl ReferenceCheck<'_> {
    /// The verdict on a hit in a comment or a string.
    pub(super) fn judge_quiet(&self, hit: &FilePosition) -> Verdict {
        let Some(owner) = self.declaration().and_then(|(place, _)| owner_of(place)).filter(|_| is_whole_string(hit))
        else {
            return Verdict::NotCode;
        };
        let (before, after) = (&hit.before()[..hit.offset - 1], &hit.after()[1..]);
        if hit.syntax().has_habit(Habit::Indented) {
            let is_a_table =
                type_at(&owner).is_some_and(|it| it.bases.iter().any(|at| owner.source.at(*at).word() == "TypedDict"));
            let is_a_key = before.ends_with('[') || before.ends_with(".get(") || after.starts_with(':');
            return if is_a_table && is_a_key { Verdict::Unverified(Cause::Key) } else { Verdict::NotCode };
        }
        // `Pick<User, "name" | "email">`
        let keys = before.trim_end_matches(|it: char| is_word(it) || it.is_whitespace() || "\"'|".contains(it));
        let Some((picker, picked)) = keys.strip_suffix(',').and_then(|it| it.rsplit_once('<')) else {
            return Verdict::NotCode;
        };
        match ["Pick", "Omit"].contains(&last_word(picker)) && first_word(picked.trim_start()) == owner.word() {
            true => Verdict::Same,
            false => Verdict::NotCode,
        }
    }
}

/// Whether a string holds the word and nothing else.
pub fn is_whole_string(place: &FilePosition) -> bool {
    let is_quoted = |quote: char| place.before().ends_with(quote) && place.after().starts_with(quote);
    ['"', '\''].into_iter().any(is_quoted) && place.syntax().region(place.offset) == Region::String
}

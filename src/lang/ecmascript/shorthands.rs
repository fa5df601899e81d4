//! Which side of each `{ size }` a rename means. What is reached through the other side keeps its name.

use std::collections::BTreeSet;

use crate::lang::module_values::{is_bound_elsewhere, is_pattern};
use crate::lang::shorthand::{Shorthands, is_marked_as_one as is_shorthand};
use crate::lang::{Change, FilePosition, Renaming, Source};
use crate::note::Note;

struct ObjectLiterals;

impl Shorthands for ObjectLiterals {
    fn is_shorthand(&self, place: &FilePosition) -> bool {
        is_shorthand(place)
    }

    fn may_be_written_in(&self, source: &Source) -> bool {
        source.syntax.words().any(|span| ["const", "let", "import", "export", "class"].contains(&&source.text[span]))
    }
}

/// The places of a rename, each with where the server says that it is defined.
struct Sides {
    defined: Vec<(FilePosition, Vec<FilePosition>)>,
    /// The pattern that binds the symbol, where that is a variable taken out of a value.
    binding: Option<FilePosition>,
    is_key: bool,
}

/// Adds the replacements, and returns the places that bring the new name into a scope or use it there.
pub async fn rewrite(renaming: &Renaming<'_>, change: &mut Change) -> Result<Vec<FilePosition>, Note> {
    let (sides, mut places) = (Sides::of(renaming).await?, renaming.places.clone());
    for kept in sides.kept() {
        places.remove(kept);
    }
    let renamed = places.clone();
    places.retain(|place| !is_bound_elsewhere(place, &renamed) || (sides.is_key && is_shorthand(place)));
    let keeps_its_variable = |place: &FilePosition| is_pattern(place) && sides.binding.is_none();
    for place in &places {
        ObjectLiterals.rename(place, (renaming.old, renaming.new), sides.is_key || keeps_its_variable(place), change);
    }
    places.retain(|place| sides.is_key || !(is_shorthand(place) && keeps_its_variable(place)));
    Ok(places.into_iter().collect())
}

impl Sides {
    async fn of(renaming: &Renaming<'_>) -> Result<Self, Note> {
        let has_shorthands = renaming.places.iter().any(is_shorthand);
        let places: Vec<FilePosition> = renaming.places.iter().filter(|_| has_shorthands).cloned().collect();
        let identities = renaming.resolver.identities(&places).await?;
        let defined: Vec<_> = places.into_iter().zip(identities.into_iter().map(|it| it.definitions)).collect();
        let own = defined.iter().filter(|(place, _)| place == renaming.target).flat_map(|(_, definitions)| definitions);
        let binding = own.chain([renaming.target]).find(|place| is_shorthand(place) && is_pattern(place)).cloned();
        Ok(Self { is_key: renaming.member().is_some() && binding.is_none(), defined, binding })
    }

    /// The other side of each shorthand, and in turn all that is defined there.
    fn beyond(&self) -> BTreeSet<&FilePosition> {
        let is_variable = |place: &&FilePosition| {
            place.declaration().is_some_and(|own| !own.is_member) || is_pattern(place) || place.site().is_import
        };
        let mut beyond = BTreeSet::new();
        for (place, definitions) in self.defined.iter().filter(|(place, _)| is_shorthand(place)) {
            match (self.is_key, is_pattern(place)) {
                (true, false) => beyond.extend(definitions.iter().filter(is_variable)),
                _ => _ = beyond.insert(place),
            }
        }
        beyond
    }

    fn kept(&self) -> Vec<&FilePosition> {
        let beyond = self.beyond();
        let is_kept = |(place, definitions): &&(FilePosition, Vec<FilePosition>)| match &self.binding {
            Some(binding) => place != binding && (!definitions.contains(binding) || place.site().is_member),
            // A variable that was taken out of a kept key is no use of the symbol, nor is that key.
            None if is_shorthand(place) => {
                let is_the_other_side =
                    |other| other != place && beyond.contains(other) && is_pattern(other) != is_pattern(place);
                !self.is_key && definitions.iter().any(is_the_other_side)
            }
            None => beyond.contains(place) || definitions.iter().any(|other| beyond.contains(other)),
        };
        self.defined.iter().filter(is_kept).map(|(place, _)| place).collect()
    }
}

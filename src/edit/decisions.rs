//! What the caller has decided about places that were in doubt.

use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::notes;
use crate::lang::{Change, FilePosition};
use crate::note::Note;
use crate::query::{ReferenceCheck, Verdict};
use crate::search::Scope;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Decisions {
    /// These take the new name.
    pub edit: Vec<Spot>,
    /// These need nothing that the plan does not do.
    pub keep: Vec<Spot>,
}

/// `PATH:LINE`, or `PATH:LINE:COLUMN`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Spot {
    path: PathBuf,
    line: u32,
    column: Option<u32>,
}

impl FromStr for Spot {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        fn split_number(text: &str) -> Option<(&str, u32)> {
            text.rsplit_once(':').and_then(|(head, number)| Some((head, number.parse().ok()?)))
        }
        let (head, last) = split_number(text).ok_or("a place is written PATH:LINE or PATH:LINE:COLUMN")?;
        Ok(match split_number(head) {
            Some((path, line)) => Self { path: path.into(), line, column: Some(last) },
            None => Self { path: head.into(), line: last, column: None },
        })
    }
}

impl Spot {
    fn is(&self, place: &FilePosition) -> bool {
        place.path() == self.path
            && place.place().line == self.line
            && self.column.is_none_or(|own| own == place.place().column)
    }
}

impl Decisions {
    /// Relative paths start at the opened folder.
    pub fn new(scope: &Scope, edit: Vec<Spot>, keep: Vec<Spot>) -> Self {
        let located =
            |spots: Vec<Spot>| spots.into_iter().map(|spot| Spot { path: scope.locate(&spot.path), ..spot }).collect();
        Self { edit: located(edit), keep: located(keep) }
    }

    /// Whether a place is to take the new name, if it was decided.
    pub fn edits(&self, place: &FilePosition) -> Option<bool> {
        let is_among = |spots: &[Spot]| spots.iter().any(|spot| spot.is(place));
        (is_among(&self.edit) || is_among(&self.keep)).then(|| !is_among(&self.keep))
    }

    /// Settles the unverified hits of a check that were decided, and returns them.
    pub fn decide(&self, check: &mut ReferenceCheck) -> Vec<FilePosition> {
        let decided = check.unverified().into_iter().filter_map(|(hit, _)| Some((self.edits(&hit)?, hit)));
        let settle = |(edits, hit): (bool, FilePosition)| {
            check.settle(hit.clone(), if edits { Verdict::Same } else { Verdict::Other });
            hit
        };
        decided.collect::<Vec<_>>().into_iter().map(settle).collect()
    }

    /// Settles the doubts of a change. `names` are those of a rename, and `decided` the places that are settled already.
    pub fn settle(
        &self,
        change: &mut Change,
        names: Option<(&str, &str)>,
        mut decided: Vec<FilePosition>,
    ) -> Result<(), Note> {
        for place in change.unverified.keys().cloned().collect::<Vec<_>>() {
            let is_edited = change.touches(&place.source, place.offset..place.offset);
            match (self.edits(&place), names.filter(|(old, _)| place.word() == *old)) {
                (None, _) => continue,
                (Some(true), Some((old, new))) if !is_edited => change.rename(&place, old, new),
                (Some(true), None) => return Err(notes::cannot_edit(&place)),
                _ => {}
            }
            change.unverified.remove(&place);
            decided.push(place);
        }
        if let Some(spot) = self.edit.iter().chain(&self.keep).find(|spot| !decided.iter().any(|place| spot.is(place)))
        {
            return Err(notes::no_doubt_at(&spot.path, spot.line));
        }
        change.remarks.extend((!decided.is_empty()).then(|| notes::decided(decided.len())));
        Ok(())
    }
}

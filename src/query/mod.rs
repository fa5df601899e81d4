//! Questions by name, and answers that are complete or say why not.
//!
//! [`answer`] takes a [`Question`] and picks a server. `resolve` turns its name into one symbol, and a file of `ops`
//! does the operation. The [`Answer`] is complete only if the operation brings a `Coverage`, which `verify` alone can
//! make: from the backend's attestation and, for a search, a verdict on every place that spells the name.

mod answer;
mod choose;
mod enrich;
mod languages;
mod ops;
mod question;
mod resolve;
mod run;
#[cfg(test)]
mod tests;
mod verify;

use crate::note::Note;

pub use answer::{Answer, Item, Status};
pub use choose::{Choices, Servers};
pub use enrich::{Located, enrich, locate_request};
pub use ops::construction_sites;
pub use question::{Asker, Operation, Question};
pub use resolve::Subject;
pub use run::{Route, Task, answer, perform};
pub use verify::{Coverage, Evidence, Lineage, ReferenceCheck, Verdict, cover, joined_lineages};

/// A step either gives its value or the note that says why the question ends there.
type Outcome<T> = Result<T, Note>;

/// Keeps the better ones, if there are any.
fn prefer<T>(all: &mut Vec<T>, is_better: impl Fn(&T) -> bool) {
    if all.iter().any(&is_better) {
        all.retain(is_better);
    }
}

//! From a name, with or without a file and a fragment, to the one position that a question is about.
//!
//! In a file, the locator proposes and the server settles a tie. Without one, the project's declarations of the name
//! are the [`Candidate`]s, and its uses count only when it has none.

mod by_name;
mod candidate;
mod in_file;
mod sigil;
mod signature;

pub use by_name::{candidates, declared, near_names, qualified_names};
pub use candidate::{Candidate, Wanted};
pub use in_file::{Choice, quotes};

use crate::lang::FilePosition;
use crate::note::Note;

/// What a question is about.
#[derive(Clone)]
pub struct Subject {
    pub position: FilePosition,
    pub name: String,
    /// What had to be guessed on the way.
    pub notes: Vec<Note>,
}

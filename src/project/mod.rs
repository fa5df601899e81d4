//! A project's files as one question sees them, the places where they spell a name, and the graph of their imports.
//!
//! A [`Workspace`] lists and reads the files. A [`View`] of it is what the rules in `lang` get.

mod graph;
mod hits;
mod listings;
mod sparse;
mod view;
mod workspace;

pub use self::hits::{Hits, needle};
pub use self::view::View;
pub use self::workspace::Workspace;

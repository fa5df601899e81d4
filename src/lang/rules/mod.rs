//! The questions that a language answers, in groups.

pub mod imports;
pub mod interface;
pub mod moves;
pub mod renames;
pub mod scopes;
pub mod strings;
pub mod types;

use crate::lang::{Imports, Interface, Moves, Renames, Scopes, Strings, Types};

pub trait Language: Scopes + Types + Imports + Interface + Strings + Renames + Moves + Send + Sync {}

impl<T: Scopes + Types + Imports + Interface + Strings + Renames + Moves + Send + Sync> Language for T {}

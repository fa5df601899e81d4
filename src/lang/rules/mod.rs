//! The questions that a language answers, in groups.

pub mod bindings;
pub mod declarations;
pub mod extractions;
pub mod imports;
pub mod interface;
pub mod moves;
pub mod renames;
pub mod scopes;
pub mod signatures;
pub mod strings;
pub mod suites;
pub mod types;

use crate::lang::{
    Bindings, Declarations, Extractions, Imports, Interface, Moves, Renames, Scopes, Signatures, Strings, Suites, Types,
};

/// What questions and checks ask of a language.
pub trait Readable: Scopes + Types + Imports + Interface + Strings + Suites {}

/// What writes ask of it.
pub trait Writable: Renames + Moves + Bindings + Declarations + Signatures + Extractions {}

pub trait Language: Readable + Writable + Send + Sync {}

impl<T: Scopes + Types + Imports + Interface + Strings + Suites> Readable for T {}
impl<T: Renames + Moves + Bindings + Declarations + Signatures + Extractions> Writable for T {}
impl<T: Readable + Writable + Send + Sync> Language for T {}

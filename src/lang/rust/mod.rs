//! Rust, with a file for each kind of text that its compiler reads as code.

mod attributes;
mod bindings;
mod cargo_test;
mod crates;
mod declarations;
mod documentation;
mod extractions;
pub mod messages;
mod moves;
mod paths;
mod renames;
mod scopes;
mod serde;
mod signatures;
mod strings;
mod suites;
#[cfg(test)]
mod tests;
mod traits;
mod visibility;

pub use self::crates::{ROOTS, Rust, module_at};

//! Rust, with a file for each kind of text that its compiler reads as code.

mod attributes;
mod crates;
mod documentation;
pub mod messages;
mod moves;
mod renames;
mod scopes;
mod serde;
mod strings;
#[cfg(test)]
mod tests;

pub use self::crates::Rust;

//! Go, in which a folder is a package, and only capitalised names leave it.

mod bindings;
mod declarations;
mod extractions;
mod go_test;
mod imports;
mod moves;
mod packages;
mod renames;
mod signatures;
mod strings;
mod suites;
mod templates;
#[cfg(test)]
mod tests;

pub use self::packages::Go;

//! Go, in which a folder is a package, and only capitalised names leave it.

mod imports;
mod moves;
mod packages;
mod renames;
mod strings;
mod templates;
#[cfg(test)]
mod tests;

pub use self::packages::Go;

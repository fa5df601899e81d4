//! Python, with a file for each framework that names code in strings.

mod conventions;
mod doctests;
mod dotted;
mod imports;
mod mock;
mod modules;
mod moves;
mod paths;
mod pytest;
mod renames;
mod scopes;
mod statements;
mod strings;
#[cfg(test)]
mod tests;

pub use self::modules::Python;

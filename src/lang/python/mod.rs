//! Python, with a file for each framework that names code in strings.

mod bindings;
mod conventions;
mod copies;
mod declarations;
mod doctests;
mod dotted;
mod exports;
mod extractions;
mod imports;
mod locating;
mod mock;
mod modules;
mod moves;
mod patches;
mod paths;
mod pytest;
mod pytest_runner;
mod renames;
mod scopes;
mod signatures;
mod statements;
mod strings;
mod suites;
#[cfg(test)]
mod tests;
mod unittest;

pub use self::modules::Python;

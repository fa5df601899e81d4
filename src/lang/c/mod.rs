//! C and C++, whose files are joined by `#include` and whose macros know no scope.

mod ctest;
mod declarations;
mod enclosures;
mod extractions;
mod headers;
mod includes;
mod instantiations;
mod listings;
mod macros;
mod moves;
mod renames;
mod scopes;
mod sharing;
mod signatures;
mod strings;
mod suites;
mod surroundings;
#[cfg(test)]
mod tests;
mod types;
mod units;

pub use self::units::{BUILD_SCRIPTS, C, FAMILY};

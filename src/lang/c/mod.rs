//! C and C++, whose files are joined by `#include` and whose macros know no scope.

mod includes;
mod instantiations;
mod macros;
mod moves;
mod renames;
mod scopes;
mod strings;
#[cfg(test)]
mod tests;
mod types;
mod units;

pub use self::units::{BUILD_SCRIPTS, C, FAMILY};

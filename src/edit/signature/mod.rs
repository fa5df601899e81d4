//! The plan of changing a function's parameters.
//!
//! `order` works out the new list from that of one declaration, the model, and carries it over to the others by position.
//! `arguments` does the same for one call. `plan` finds all of those places, and rewrites them from the innermost out.

mod arguments;
mod order;
mod others;
mod plan;
#[cfg(test)]
mod tests;

pub use self::order::Parameters;
pub(super) use self::plan::Signature;

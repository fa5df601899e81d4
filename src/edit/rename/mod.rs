//! The plan of a rename.
//!
//! The `family` has every place that must change together, by the cross-check and the server's own proposal. The symbol's
//! language decides what each place becomes, and what else depends on the name. `names`, `scopes` and `members` say what
//! forbids the new name, and `meanings` has the server show that every name still means what it did.

mod meanings;
mod members;
mod names;
mod plan;
mod scopes;

pub(super) use self::plan::Rename;
#[cfg(test)]
pub(super) use self::plan::draft_with;

//! C++'s overloads and overrides.

use super::units::C;
use crate::lang::members::head_says;
use crate::lang::{FilePosition, Types};

impl Types for C {
    fn has_overloads(&self) -> bool {
        self.is_cpp
    }

    fn says_override(&self, member: &FilePosition) -> bool {
        head_says(member, "override") || head_says(member, "final")
    }
}

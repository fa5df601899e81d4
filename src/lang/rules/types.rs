//! How types and their members are tied to each other, and what runs without being called by name.

use crate::lang::members::head_says;
use crate::lang::{FilePosition, Source};

pub trait Types {
    /// Whether functions of one name and owner can be different symbols.
    fn has_overloads(&self) -> bool {
        false
    }

    /// Whether a class can derive from several, whose members then meet.
    fn joins_types(&self) -> bool {
        self.has_overloads()
    }

    /// Whether a type implements an interface by having its methods, and inherits nothing.
    fn implements_by_methods(&self) -> bool {
        false
    }

    /// Whether what implements a derived interface implements its base, without saying so again.
    fn implements_bases_too(&self) -> bool {
        false
    }

    /// Whether a value can fit a type by its shape alone.
    fn fits_by_shape(&self) -> bool {
        false
    }

    /// Whether a field and a method of one type can have one name.
    fn separates_fields_from_methods(&self) -> bool {
        false
    }

    /// Whether reading a member can run a function.
    fn has_accessors(&self) -> bool {
        false
    }

    /// Whether a type's name with brackets only converts a value.
    fn converts_by_calling(&self) -> bool {
        false
    }

    fn is_virtual(&self, member: &FilePosition) -> bool {
        head_says(member, "virtual") || self.says_override(member)
    }

    fn says_override(&self, member: &FilePosition) -> bool {
        head_says(member, "override")
    }

    /// For a member of a class without a name: where that class names its bases.
    fn anonymous_owner(&self, _member: &FilePosition) -> Option<Vec<FilePosition>> {
        None
    }

    /// Whether a reference to a type names a base of such a class.
    fn is_an_anonymous_base(&self, _reference: &FilePosition) -> bool {
        false
    }

    /// Whether a reference to a type makes another derive from it, in a way that no declaration shows.
    fn is_derived_at(&self, _reference: &FilePosition) -> bool {
        false
    }

    /// Whether the owners of two members are tied in that way.
    fn are_tied_at_run_time(&self, _one: &FilePosition, _other: &FilePosition) -> bool {
        false
    }

    /// Whether the language or its library may call a method without spelling its name.
    fn is_called_implicitly(&self, _method: &FilePosition) -> bool {
        false
    }

    /// Whether a file may be left out of the present build, so that a server lists no implementation in it.
    fn may_be_of_another_build(&self, _: &Source) -> bool {
        false
    }
}

/// For a language in which a method can be overridden without saying so.
pub fn is_overridable(member: &FilePosition) -> bool {
    !["static", "private"].iter().any(|word| head_says(member, word))
}

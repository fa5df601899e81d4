//! What Rust and its macros use by themselves, and what leaves a library.

use super::crates::Rust;
use super::documentation::library_of;
use super::visibility;
use crate::lang::members::{bases_of, preamble};
use crate::lang::{Codebase, Declarations, FilePosition, ImplicitUse, owner_of, type_at};
use crate::syntax::Kind;
use crate::syntax::words::first_word;

/// These attributes register nothing.
const INERT: &str = "inline must_use allow expect warn deny cfg cfg_attr doc derive deprecated cold track_caller repr non_exhaustive \
    serde rustfmt clippy default error tracing instrument async_trait macro_export";

impl Declarations for Rust {
    fn is_refactored(&self) -> bool {
        true
    }

    fn implicit_use(&self, place: &FilePosition, _: &dyn Codebase) -> Option<ImplicitUse> {
        let own = place.declaration()?;
        let attributes = preamble(&place.source, own).lines().filter_map(|line| line.trim_start().strip_prefix("#["));
        let is_of_a_trait = owner_of(place).is_some_and(|block| {
            type_at(&block).is_some_and(|it| it.kind == Kind::Impl) && bases_of(&block).next().is_some()
        });
        Some(match attributes.map(first_word).find(|name| !INERT.split_whitespace().any(|own| own == *name)) {
            Some(_) => ImplicitUse::Certain("its attribute may register it"),
            None if place.word() == "main" && own.kind == Kind::Function => {
                ImplicitUse::Certain("the program begins with it")
            }
            None if is_of_a_trait => ImplicitUse::Inherited("whatever uses its trait may call it"),
            None => return None,
        })
    }

    fn is_public(&self, place: &FilePosition, _: &[FilePosition], codebase: &dyn Codebase) -> bool {
        let is_of_a_library = library_of(place.path(), codebase).is_some_and(|(_, root)| {
            place.path().starts_with(crate::text::paths::folder_of(&root)) && !place.path().ends_with("main.rs")
        });
        let owner = owner_of(place).filter(|owner| type_at(owner).is_some_and(|own| own.kind != Kind::Impl));
        let is_exported = place.declaration().is_some_and(|own| preamble(&place.source, own).contains("macro_export"));
        is_of_a_library && (is_exported || visibility::of(owner.as_ref().unwrap_or(place)) == "pub ")
    }
}

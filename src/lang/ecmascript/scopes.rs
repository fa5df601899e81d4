//! What a module keeps to itself.

use std::sync::Arc;

use super::dialect::{EcmaScript, is_ambient};
use crate::lang::members::preamble;
use crate::lang::texts::line_before;
use crate::lang::{Codebase, Declared, FilePosition, Maybe, Scopes, Sight, Source, files_of, module_values};
use crate::locate::spellings;
use crate::syntax::Role;
use crate::text::paths::name_of;

impl Scopes for EcmaScript {
    fn knows_scopes(&self) -> bool {
        true
    }

    fn hoists_locals(&self) -> bool {
        true
    }

    /// Blocks have variables of their own, and the server knows which are one.
    fn merges_variables(&self) -> bool {
        false
    }

    fn has_keyword_arguments(&self) -> Maybe {
        Maybe::No
    }

    fn may_declare_twice(&self) -> bool {
        false
    }

    fn has_build_conditions(&self) -> bool {
        false
    }

    fn may_follow_a_dot(&self, hit: &FilePosition, _: &Declared) -> Maybe {
        (module_values::may_follow_a_dot(hit) || is_ambient(&hit.source)).into()
    }

    fn is_decided_elsewhere(&self, hit: &FilePosition) -> bool {
        super::components::is_an_attribute(hit)
    }

    /// In Svelte, a prop is a variable that its component exports.
    fn is_set_through(&self, file: &Source, symbol: &Declared) -> Maybe {
        let is_exported = line_before(symbol.place).contains("export let");
        match symbol.place.path() == file.path {
            true if is_exported => Maybe::Yes,
            false if is_exported && !["$$props", "$$restProps"].iter().any(|all| file.text.contains(all)) => Maybe::No,
            _ if symbol.is_member || is_exported || symbol.place.path() == file.path => Maybe::Unknown,
            _ => Maybe::No,
        }
    }

    fn is_reached_by_qualifier(&self, hit: &FilePosition, symbol: &Declared) -> bool {
        module_values::is_reached_by_qualifier(hit, symbol)
    }

    fn blind_files(&self, sight: &Sight, _: &dyn Codebase) -> Vec<Arc<Source>> {
        if is_exported(sight) { Vec::new() } else { files_of(&sight.hits) }
    }

    /// A tag in lower case is an element of HTML.
    fn is_built_in(&self, word: &FilePosition) -> bool {
        ["import", "super", "require"].contains(&word.word())
            || (word.before().ends_with('<') && word.word().starts_with(char::is_lowercase))
    }
}

/// Whether a name can be reached from another module.
fn is_exported(Sight { place, declaration, references, .. }: &Sight) -> bool {
    let hands_on = |reference: &FilePosition| {
        let is_plain = reference == place || reference.site().is_call || reference.after().starts_with('.');
        !is_plain
            || reference.path() != place.path()
            || reference.syntax().has_role(reference.offset, Role::DefaultExport)
    };
    declaration.is_member
        || ["export", "declare"].iter().any(|word| !spellings(preamble(&place.source, declaration), word).is_empty())
        || is_ambient(&place.source)
        || place.syntax().parent(declaration).is_some()
        || name_of(place.path()).contains(".d.")
        || references.iter().any(hands_on)
}

//! All that is particular to a language.
//!
//! A [`Language`] is twelve groups of rules, whose traits are in `rules`. Each language has a folder or a file that
//! implements them. Every rule has a default that knows nothing, which widens the work or lowers the status, so a
//! language with only a grammar and a preset still works. A rule reads a [`Source`], may look around the [`Codebase`],
//! and asks a [`Resolver`] what only a server can tell. Rules that write collect a [`Change`].

mod build_files;
mod c;
pub mod calls;
mod change;
mod codebase;
mod drafts;
mod ecmascript;
mod go;
mod identity;
mod importing;
mod java;
pub mod layout;
pub mod lists;
mod loading;
mod lombok;
mod maybe;
mod members;
mod module_values;
pub mod names;
mod namespaces;
mod others;
mod outward;
pub mod parameter_docs;
mod php;
mod probe;
mod python;
mod registry;
mod rules;
mod runners;
pub mod rust;
mod shorthand;
mod source;
mod suite;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
pub mod texts;
pub mod tree;

pub use self::build_files::{mend as mend_listings, path_around};
pub use self::c::BUILD_SCRIPTS;
/// A file of a type that has no grammar can be code only as a part of one of this family.
pub use self::c::FAMILY as FAMILY_OF_INCLUDES;
pub use self::change::{Change, Move, moved};
pub use self::codebase::{Codebase, References, Replacement, Resolver};
pub use self::drafts::Drafts;
pub use self::identity::SymbolIdentity;
pub use self::maybe::Maybe;
pub use self::members::{code_hits, member_of, owner_of, parameters, type_at};
pub use self::module_values::wildcard_importers;
pub use self::probe::Probe;
pub use self::registry::{all, file_names, of, of_preset};
pub use self::rules::Language;
pub use self::rules::bindings::{Binding, Bindings};
pub use self::rules::declarations::{Declarations, ImplicitUse, part_at, whole_declaration};
pub use self::rules::extractions::{Extraction, Extractions, Moved};
pub use self::rules::imports::{Edge, FileNames, Imports};
pub use self::rules::interface::Interface;
pub use self::rules::moves::{Moves, Relocation, exists, not_movable};
pub use self::rules::renames::{Renames, Renaming, check_spelling, collision, invalid_name, not_renameable};
pub use self::rules::scopes::{Declared, Scopes, Sight, is_bare, nearest_declaration};
pub use self::rules::signatures::{Form, Parameter, Signatures};
pub use self::rules::strings::Strings;
pub use self::rules::suites::{Group, Loads, Suites};
pub use self::rules::types::Types;
pub use self::runners::{Command, Invocation, Runner};
pub use self::source::{FilePosition, Source, by_file, files_of};
pub use self::suite::{BuiltTarget, BuiltTest, BuiltTests, Suite, is_a_script, is_among_tests, is_named_as_a_test};
pub use self::texts::Reading;

/// Mends all that a move bears on, in every language and in the files of none.
pub async fn mend_move(relocation: &mut Relocation<'_>) -> Result<(), crate::note::Note> {
    for language in all() {
        language.mend_move(relocation).await?;
    }
    outward::mend(relocation);
    mend_listings(relocation).await
}

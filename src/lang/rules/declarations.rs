//! A declaration as a whole: its text, what goes with it, and who uses it without naming it.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;

use crate::lang::{Codebase, Drafts, FilePosition, Resolver, Source};
use crate::note::{Code, Note};
use crate::syntax::{Declaration, Kind};

/// A use by the language or a framework, with why.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ImplicitUse {
    Certain(&'static str),
    Possible(&'static str),
    /// By whatever calls the member that it implements.
    Inherited(&'static str),
}

#[async_trait]
pub trait Declarations: Sync {
    /// Whether it has the rules for moving and deleting declarations, and for changing their parameters.
    fn is_refactored(&self) -> bool {
        false
    }

    fn implicit_use(&self, _declared: &FilePosition, _: &dyn Codebase) -> Option<ImplicitUse> {
        Some(ImplicitUse::Possible("Sextant does not know what this language calls by itself"))
    }

    /// The places that may reach it without spelling its name, each with how.
    fn unnamed_uses(&self, _declared: &FilePosition, _: &dyn Codebase) -> Vec<(FilePosition, &'static str)> {
        Vec::new()
    }

    /// Whether code outside the project may use it.
    fn is_public(&self, _declared: &FilePosition, _references: &[FilePosition], _: &dyn Codebase) -> bool {
        true
    }

    /// All of its text, with its documentation.
    fn extent_of(&self, source: &Source, declaration: &Declaration) -> Range<usize> {
        source.syntax.extent(declaration)
    }

    /// What must stand in the place of these statements, for their block not to be empty.
    fn stand_in(&self, _: &Source, _removed: &Range<usize>) -> Option<&'static str> {
        None
    }

    /// Takes a name out of a file's list of exports, where that is no statement of [`crate::lang::Bindings`].
    fn drop_export(&self, _name: &str, _file: &Path, _: &mut Drafts) {}

    /// Drops what only the removed code needed, where that is no import of a name.
    async fn drop_unneeded(
        &self,
        _removed: &[(Arc<Source>, Range<usize>)],
        _: &mut Drafts<'_>,
        _: &dyn Resolver,
    ) -> Result<(), Note> {
        Ok(())
    }
}

impl ImplicitUse {
    pub fn why(self) -> &'static str {
        let (Self::Certain(why) | Self::Possible(why) | Self::Inherited(why)) = self;
        why
    }
}

/// The text of the declaration at a place. It is refused where that cannot be taken out by itself.
pub fn whole_declaration(source: &Arc<Source>, own: &Declaration) -> Result<Range<usize>, Note> {
    let (place, extent) = (source.at(own.name.start), source.language().extent_of(source, own));
    let (before, after) =
        (source.text[..extent.start].trim_end_matches([' ', '\t']), source.text[extent.end..].trim_start());
    let is_a_twin = |other: &Declaration| other.span == own.span && other.name != own.name;
    let is_listed = own.kind == Kind::EnumMember || (own.kind == Kind::Field && after.starts_with(','));
    let stands_apart = (before.is_empty() || before.ends_with(['\n', ';', '{', '}', ':']))
        && !after.starts_with([',', '='])
        && !(before.trim_end().ends_with(',')
            && !source.syntax.is_in_comment(before.trim_end().len() - 1)
            && own.kind == Kind::Variable);
    let why = match () {
        () if is_listed => {
            return Ok(extent.start..extent.end + usize::from(source.text[extent.end..].starts_with(',')));
        }
        () if source.syntax.is_bare_tokens(own.name.start) => "is declared inside a macro",
        () if !stands_apart || source.syntax.declarations().iter().any(is_a_twin) => {
            "shares its statement with other code"
        }
        () => return Ok(extent),
    };
    let message = format!("`{}` {why}, at {place:?}.", place.word());
    Err(Note::failure(Code::NotSeparable, message, "Give it a statement of its own first."))
}

/// The declaration that a reference to a type makes a part of that type: a block of its methods, or one method.
pub fn part_at(reference: &FilePosition) -> Option<&Declaration> {
    let is_its_part = |around: &&Declaration| {
        let names_it = |span: &Range<usize>| span.start == reference.offset;
        (around.kind == Kind::Impl && names_it(&around.name)) || around.qualifiers.iter().any(names_it)
    };
    reference.syntax().around(reference.offset).find(is_its_part)
}

//! What a new name must be, what each place becomes, and what else depends on the old name.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use unicode_ident::{is_xid_continue, is_xid_start};

use crate::lang::{Change, Codebase, FilePosition, Maybe, Resolver, Source};
use crate::note::{Code, Note};
use crate::syntax::{Declaration, Grammar};
use crate::text::clip;

/// A rename whose references are known.
pub struct Renaming<'a> {
    pub old: &'a str,
    pub new: &'a str,
    /// Where the user pointed.
    pub target: &'a FilePosition,
    /// `None` for a name that is only an alias.
    pub declared: Option<(&'a FilePosition, &'a Declaration)>,
    /// The references in code that spell the name.
    pub places: &'a BTreeSet<FilePosition>,
    /// All references, those that do not spell it included.
    pub references: BTreeSet<&'a FilePosition>,
    /// Those among them that expand a macro whose body spells the name.
    pub expansions: BTreeSet<&'a FilePosition>,
    /// The hits that are other symbols.
    pub namesakes: Vec<&'a FilePosition>,
    pub resolver: &'a dyn Resolver,
}

#[async_trait]
pub trait Renames: Sync {
    /// Whether a name may hold a `$`.
    fn allows_dollars(&self) -> bool {
        false
    }

    /// Whether a file may be in a dialect with fewer keywords than the grammar that reads it.
    fn may_be_another_dialect(&self, _: &Path) -> bool {
        false
    }

    /// Refuses a new name whose spelling means something at one of the places. `home` is the symbol's declaration.
    fn check_name(&self, _site: &FilePosition, _home: &FilePosition, _: &Renaming) -> Result<(), Note> {
        Ok(())
    }

    /// Adds the replacements, and returns the places that bring the new name into a scope or use it there.
    async fn rewrite(&self, renaming: &Renaming<'_>, change: &mut Change) -> Result<Vec<FilePosition>, Note> {
        renaming.places.iter().for_each(|place| change.rename(place, renaming.old, renaming.new));
        Ok(renaming.places.iter().cloned().collect())
    }

    /// Edits or doubts what depends on the name without being a reference.
    async fn follow_name(&self, _: &Renaming<'_>, _: &mut Change) -> Result<(), Note> {
        Ok(())
    }

    /// Refuses a new name that meets another in a way that scopes and types do not show. `hits` spell it now.
    async fn refuse_clash(
        &self,
        _: &Renaming<'_>,
        _sites: &[FilePosition],
        _hits: &[FilePosition],
    ) -> Result<(), Note> {
        Ok(())
    }

    /// Whether two declarations with the same owners, outside any function, cannot have one name. `sites` are renamed.
    fn are_rivals(
        &self,
        _own: &FilePosition,
        _other: &FilePosition,
        _sites: &[FilePosition],
        _: &dyn Codebase,
    ) -> Maybe {
        Maybe::Unknown
    }

    /// Makes a file's optional members of a name required ones, since a value that loses an optional one is no error.
    fn make_required(&self, _: &Arc<Source>, _name: &str, _: &mut Change) {}

    /// Whether a place in a comment, which the server's own rename would change, declares a type or a parameter.
    fn is_a_typed_comment(&self, _: &FilePosition) -> bool {
        false
    }
}

impl Renaming<'_> {
    pub fn member(&self) -> Option<(&FilePosition, &Declaration)> {
        self.declared.filter(|(_, declaration)| declaration.is_member)
    }

    pub fn codebase(&self) -> &dyn Codebase {
        self.resolver.codebase()
    }
}

pub fn check_spelling(path: &Path, name: &str) -> Result<(), Note> {
    let is_extra = |letter: char| letter == '_' || (letter == '$' && crate::lang::of(path).allows_dollars());
    let is_identifier = name.starts_with(|first| is_xid_start(first) || is_extra(first))
        && name.chars().all(|letter| is_xid_continue(letter) || is_extra(letter));
    let is_keyword = Grammar::of(path).is_some_and(|grammar| grammar.is_keyword(name));
    match is_identifier {
        false => Err(invalid_name(name, "is not an identifier of this language")),
        true if is_keyword => Err(invalid_name(name, "is a keyword of this language")),
        true => Ok(()),
    }
}

/// Refuses a name under which a runner would not find a test. `prefixes` are those that it looks for.
pub fn check_test_name(site: &FilePosition, new: &str, prefixes: &[&str]) -> Result<(), Note> {
    let file = site.path().file_stem().unwrap_or_default().to_string_lossy();
    let is_a_test = site.declaration().is_some_and(|own| own.kind.is_function())
        && (file.starts_with("test_") || file.ends_with("_test"));
    match prefixes.iter().find(|prefix| is_a_test && site.word().starts_with(**prefix) && !new.starts_with(**prefix)) {
        Some(prefix) => Err(invalid_name(new, &format!("does not begin with `{prefix}`, so the test would not run"))),
        None => Ok(()),
    }
}

pub fn invalid_name(name: &str, why: &str) -> Note {
    Note::failure(Code::InvalidName, format!("`{}` {why}.", clip(name, 100)), "Choose another name.")
}

pub fn collision(name: &str, how: &str, place: &FilePosition) -> Note {
    let message = format!("`{name}` {how} at {place:?}: {}", clip(&place.line_text(), 120));
    Note::failure(Code::NameCollision, message, "Choose another name.")
}

pub fn not_renameable(name: &str, why: &str, suggestion: &str) -> Note {
    Note::failure(Code::NotRenameable, format!("`{name}` {why}."), suggestion)
}

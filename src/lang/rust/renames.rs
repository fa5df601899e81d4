//! Renames in Rust.

use async_trait::async_trait;

use super::crates::Rust;
use super::{documentation, serde};
use crate::lang::members::preamble;
use crate::lang::module_values::meet_in_an_importer;
use crate::lang::shorthand::{Shorthands, is_marked_as_one};
use crate::lang::{Change, Codebase, FilePosition, Maybe, Renames, Renaming, not_renameable};
use crate::note::Note;
use crate::syntax::words::split;
use crate::syntax::{Kind, Role};

#[async_trait]
impl Renames for Rust {
    fn check_name(&self, site: &FilePosition, _: &FilePosition, renaming: &Renaming) -> Result<(), Note> {
        let Some(own) = site.declaration() else { return Ok(()) };
        let head = preamble(&site.source, own);
        let is_foreign = own.kind == Kind::Function && !own.has_body && !head.contains("link_name");
        match is_foreign || head.contains("no_mangle") {
            true => Err(not_renameable(renaming.old, "is a name that the linker looks for", "")),
            false => Ok(()),
        }
    }

    async fn rewrite(&self, renaming: &Renaming<'_>, change: &mut Change) -> Result<Vec<FilePosition>, Note> {
        for place in renaming.places {
            Shorthands::rename(self, place, (renaming.old, renaming.new), renaming.member().is_some(), change);
        }
        Ok(renaming.places.iter().cloned().collect())
    }

    async fn follow_name(&self, renaming: &Renaming<'_>, change: &mut Change) -> Result<(), Note> {
        serde::keep_key(renaming, change);
        documentation::doubt_collisions(renaming, change);
        Ok(())
    }

    fn are_rivals(
        &self,
        own: &FilePosition,
        other: &FilePosition,
        sites: &[FilePosition],
        codebase: &dyn Codebase,
    ) -> Maybe {
        (own.path() == other.path() || meet_in_an_importer(own, other, sites, codebase)).into()
    }
}

/// In a macro's arguments only the tokens tell.
impl Shorthands for Rust {
    fn is_shorthand(&self, place: &FilePosition) -> bool {
        if !place.syntax().is_bare_tokens(place.offset) {
            return is_marked_as_one(place);
        }
        let before = place.before().trim_end().trim_end_matches("mut").trim_end().trim_end_matches("ref").trim_end();
        before.ends_with(['{', ',']) && place.after().trim_start().starts_with([',', '}']) && is_in_a_record(place)
    }

    fn is_key(&self, place: &FilePosition) -> bool {
        let (syntax, before) = (place.syntax(), place.before().trim_end());
        let is_marked = [Role::Key, Role::Member].iter().any(|role| syntax.has_role(place.offset, *role));
        (is_marked && !before.ends_with('.'))
            || (syntax.is_bare_tokens(place.offset) && before.ends_with(['{', ',']) && is_in_a_record(place))
    }
}

/// Whether the bracket around a place is a brace, after a type's name.
fn is_in_a_record(place: &FilePosition) -> bool {
    const MAX_TOKENS: usize = 2000;
    let (mut before, mut depth) = (split(place.before()).texts().rev().take(MAX_TOKENS), 0);
    let opening = before.find(|word| {
        depth += i32::from([")", "]", "}"].contains(word)) - i32::from(["(", "[", "{"].contains(word));
        depth < 0
    });
    opening == Some("{") && before.next().is_some_and(|name| name.starts_with(char::is_uppercase))
}

//! What a path can mean, and which modules stand in for each other on different platforms.

use std::path::PathBuf;

use super::crates::{Rust, files_of_module, manifest_of, module_at};
use crate::lang::{Codebase, Declared, FilePosition, Maybe, Scopes, is_bare};
use crate::locate::spellings;
use crate::syntax::words::{first_word, is_word, split};
use crate::syntax::{Declaration, Kind};
use crate::text::paths::{folder_of, name_of};

impl Scopes for Rust {
    fn knows_scopes(&self) -> bool {
        true
    }

    fn has_keyword_arguments(&self) -> Maybe {
        Maybe::No
    }

    fn is_from_elsewhere(&self, hit: &FilePosition, symbol: &Declared, codebase: &dyn Codebase) -> bool {
        symbol.is_outside_std(hit, codebase)
            || is_of_another_crate(hit, symbol, codebase)
            || is_of_a_rivals_module(hit, symbol)
    }

    fn may_follow_a_dot(&self, _: &FilePosition, _: &Declared) -> Maybe {
        Maybe::No
    }

    fn competes(&self, rival: &FilePosition, hit: &FilePosition, symbol: &Declared) -> bool {
        match is_in_the_module_before(symbol.place, hit) {
            true => is_in_the_module_before(rival, hit),
            false => rival.path() == hit.path() || !is_bare(hit) || hit.syntax().imports_every_name(),
        }
    }

    /// The value that a binding takes is read before it.
    fn hides(&self, local: &FilePosition, result: &FilePosition) -> bool {
        let is_after = |own: &Declaration| !result.site().is_call && own.span.end <= result.offset;
        local.declaration().is_some_and(|own| own.kind.is_value() && (local == result || is_after(own)))
    }

    fn are_twins(&self, one: &FilePosition, other: &FilePosition, codebase: &dyn Codebase) -> Maybe {
        let (Some(first), Some(second)) = (platform_of(one, codebase), platform_of(other, codebase)) else {
            return Maybe::Unknown;
        };
        let kind = |place: &FilePosition| place.declaration().map(|own| own.kind);
        (first.parent == second.parent && first.condition != second.condition && kind(one) == kind(other)).into()
    }
}

/// A `mod` item that only some platforms have.
struct Platform {
    parent: PathBuf,
    condition: String,
}

fn platform_of(place: &FilePosition, codebase: &dyn Codebase) -> Option<Platform> {
    let module =
        if place.path().ends_with("mod.rs") { module_at(place.path()) } else { place.path().with_extension("") };
    files_of_module(folder_of(&module), codebase).into_iter().find_map(|parent| {
        let syntax = &parent.syntax;
        let item = syntax
            .declarations()
            .iter()
            .find(|own| own.kind == Kind::Module && syntax.name(own) == name_of(&module))?;
        let conditions = syntax.conditions().filter(|span| syntax.extent(item).contains(&span.start));
        let is_exclusive = |text: &&str| text.contains("not(") || !(text.contains("feature") || text.contains("test"));
        let condition = conditions.map(|span| &parent.text[span.clone()]).find(is_exclusive)?.to_owned();
        Some(Platform { parent: parent.path.clone(), condition })
    })
}

/// Whether a declaration lies at the top of the module that stands before a hit.
fn is_in_the_module_before(place: &FilePosition, hit: &FilePosition) -> bool {
    let own = place.declaration().filter(|own| own.local_to.is_none() && !own.is_member);
    let Some((own, name)) = own.zip(hit.syntax().qualifier(hit.offset)) else { return false };
    let inline = place.syntax().path_to(own).into_iter().rev().nth(1);
    inline.map_or_else(|| place.path().with_extension("").ends_with(name), |module| module == name)
}

/// A module that declares the name cannot hand on another of it.
fn is_of_a_rivals_module(hit: &FilePosition, symbol: &Declared) -> bool {
    let is_alike = |rival: &FilePosition| rival.declaration().is_some_and(|own| own.kind == symbol.declaration.kind);
    !symbol.is_member
        && !symbol.qualifies(hit)
        && symbol.rivals.iter().any(|rival| is_in_the_module_before(rival, hit) && is_alike(rival))
}

/// A crate cannot depend on its user. A path means what its first name does, but a trait of the project's can be named
/// through another crate's type.
fn is_of_another_crate(hit: &FilePosition, symbol: &Declared, codebase: &dyn Codebase) -> bool {
    let (syntax, text) = (hit.syntax(), &hit.source.text);
    let manifest = manifest_of(hit.path(), codebase)
        .filter(|own| Some(own) == manifest_of(symbol.place.path(), codebase).as_ref());
    let Some(manifest) = manifest.filter(|_| !hit.site().is_member) else { return false };
    let manifest = codebase.source(&manifest).text.replace('-', "_");
    let dependencies = manifest.split_once("dependencies").map_or("", |(_, rest)| rest);
    let is_a_crate = |name: &str| {
        !symbol.qualifiers.iter().any(|own| own == name)
            && (["std", "core", "alloc"].contains(&name) || dependencies.lines().any(|line| first_word(line) == name))
    };
    let is_foreign = |import: FilePosition| {
        let statement = syntax.import_around(import.offset);
        statement
            .and_then(|span| split(&text[span]).texts().skip_while(|word| *word != "use").nth(1))
            .is_some_and(is_a_crate)
    };
    let is_in_a_path = syntax.qualifier(hit.offset).is_some_and(|name| !name.is_empty()) && !hit.site().is_import;
    let before_path = hit.before().trim_end_matches(|letter| is_word(letter) || letter == ':');
    let first = if is_in_a_path { first_word(text[before_path.len()..].trim_start_matches(':')) } else { hit.word() };
    let named = spellings(text, first).into_iter().map(|span| hit.source.at(span.start));
    let mut imports =
        named.filter(|place| place.site().is_import && (place == hit || !hit.site().is_import)).peekable();
    let is_imported = imports.peek().is_some() && imports.all(is_foreign);
    match is_in_a_path {
        true => !symbol.is_member && (is_imported || is_a_crate(first)),
        false => is_imported && hit.path() != symbol.place.path(),
    }
}

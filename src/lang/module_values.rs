//! The rules of languages in which a module is a value, so that any `value.name` may be one of its names.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::members::code_hits;
use crate::lang::{Codebase, Declared, FilePosition, Source};
use crate::syntax::words::{first_word, is_word};
use crate::syntax::{Declaration, Grammar, Role};

/// Only an object's own members follow `self` or `this`.
pub fn may_follow_a_dot(hit: &FilePosition) -> bool {
    !hit.syntax().qualifier(hit.offset).is_some_and(|name| ["self", "this"].contains(&name))
}

/// A module must have been imported to stand before one of its names.
pub fn is_reached_by_qualifier(hit: &FilePosition, symbol: &Declared) -> bool {
    let before_path = hit.before().trim_end_matches(|letter| is_word(letter) || letter == '.');
    let head = first_word(&hit.source.text[before_path.len()..]);
    symbol.qualifies(hit) && (symbol.is_member || hit.syntax().imports(head))
}

/// A server sees through `var Route = express.Route`, and lists the variable's uses for what it stands for.
pub fn is_bound_elsewhere(place: &FilePosition, renamed: &BTreeSet<FilePosition>) -> bool {
    let syntax = place.syntax();
    let is_a_key = [Role::Key, Role::Keyword].iter().any(|role| syntax.has_role(place.offset, *role));
    if !super::is_bare(place) || place.site().is_import || is_a_key || place.declaration().is_some() {
        return false;
    }
    let is_visible = |own: &Declaration| own.local_to.as_ref().is_none_or(|scope| scope.contains(&place.offset));
    let binds = |hit: &FilePosition| hit.declaration().is_some_and(|own| !own.is_member && is_visible(own));
    let is_renamed_binding = |hit: &FilePosition| {
        renamed.contains(hit) && (hit.site().is_import || is_pattern(hit) || hit.declaration().is_some())
    };
    let hits = code_hits(&place.source, place.word());
    hits.iter().any(binds) && !hits.iter().any(is_renamed_binding)
}

/// Whether it takes a member out of a value, as in `const { size } = box`.
pub fn is_pattern(place: &FilePosition) -> bool {
    place.syntax().has_role(place.offset, Role::Shorthand) && place.site().is_member
}

/// Whether some file takes in all names of the one's module, at any depth, and the other's name too.
pub fn meet_in_an_importer(
    own: &FilePosition,
    other: &FilePosition,
    sites: &[FilePosition],
    codebase: &dyn Codebase,
) -> bool {
    // An import of every name joins only the names at the top of two modules.
    if own.declaration().is_some_and(|declaration| own.syntax().parent(declaration).is_some()) {
        return false;
    }
    let with_own = wildcard_importers(&own.source, codebase);
    let has_a_site = |path: &PathBuf| sites.iter().any(|site| site.path() == path && super::is_bare(site));
    wildcard_importers(&other.source, codebase).iter().any(|path| with_own.contains(path) || has_a_site(path))
}

/// The files that get every name of a module, through any number of others.
pub fn wildcard_importers(module: &Arc<Source>, codebase: &dyn Codebase) -> BTreeSet<PathBuf> {
    let (language, family) = (module.language(), module.syntax.grammar.map_or("", Grammar::family));
    let (mut found, mut waiting) = (BTreeSet::new(), vec![module.path.clone()]);
    while let Some(path) = waiting.pop() {
        let importers = codebase.code_with(family, &[&language.module_name(&path), "super::*"]).into_iter();
        let importers = importers.filter(|source| language.imports_all_of(source, &path));
        waiting.extend(importers.map(|source| source.path.clone()).filter(|path| found.insert(path.clone())));
    }
    found
}

/// Where a name may be put together in a file with one of `lookups`, and where its module is used as a whole.
pub fn unnamed_uses(
    declared: &FilePosition,
    lookups: &[&str],
    is_exported: bool,
    codebase: &dyn Codebase,
) -> Vec<(FilePosition, &'static str)> {
    let (language, family) = (declared.language(), declared.syntax().grammar.map_or("", Grammar::family));
    let Some(own) = declared.declaration().filter(|own| own.local_to.is_none()) else { return Vec::new() };
    let beginnings = super::texts::beginnings_of(declared.word(), family, lookups, codebase).into_iter();
    let mut found: Vec<_> = beginnings.map(|place| (place, "the name may be put together here")).collect();
    let module = language.module_name(declared.path());
    let is_whole = |place: &FilePosition| {
        let rest = place.after().trim_start_matches(['?', '!', ',', '[', ' ', '\n', '\r']);
        let is_handed_on = place.line_text().starts_with("export ") && !place.line_text().contains('(');
        (!rest.starts_with(['.', '"', '\'']) || rest.starts_with(".__dict__"))
            && !is_handed_on
            && !place.before().ends_with("typeof ")
    };
    let files = codebase
        .code_with(family, &[&module])
        .into_iter()
        .filter(|_| is_exported && super::names::is_at_top(&declared.source, own));
    for file in files {
        for statement in language.statements(&file) {
            let is_of_it = |import: &&super::rules::bindings::Import| {
                let path =
                    import.name.as_ref().filter(|_| language.binds_the_head_of_a_path()).unwrap_or(&import.module);
                let is_a_module = import.name.is_none() || (language.binds_the_head_of_a_path() && *path == module);
                is_a_module && !import.local.is_empty() && path.rsplit(['/', '.']).take(2).any(|part| part == module)
            };
            let imports = statement.bindings.iter().map(|own| &own.import).filter(is_of_it);
            let uses = imports.flat_map(|import| super::names::uses_of(&file, &statement, import));
            found.extend(uses.filter(is_whole).map(|place| (place, "this takes the module as a whole")));
        }
    }
    found
}

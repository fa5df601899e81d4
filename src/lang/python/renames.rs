//! Renames in Python.

use async_trait::async_trait;

use super::modules::Python;
use super::{conventions, mock};
use crate::lang::module_values::{is_bound_elsewhere, meet_in_an_importer};
use crate::lang::rules::renames::check_test_name;
use crate::lang::tree::{Argument, nodes_around};
use crate::lang::{Change, Codebase, FilePosition, Maybe, Renames, Renaming, invalid_name};
use crate::note::Note;
use crate::syntax::{Kind, Role};

#[async_trait]
impl Renames for Python {
    fn check_name(&self, site: &FilePosition, home: &FilePosition, renaming: &Renaming) -> Result<(), Note> {
        if !site.syntax().has_role(site.offset, Role::Provider) {
            check_test_name(site, renaming.new, &["test"])?;
        }
        check_not_left_out_of_wildcards(site, home, renaming)?;
        check_not_mangled(site, home, renaming.new)
    }

    async fn rewrite(&self, renaming: &Renaming<'_>, change: &mut Change) -> Result<Vec<FilePosition>, Note> {
        let own = renaming.places.iter().filter(|place| !is_bound_elsewhere(place, renaming.places));
        let sites: Vec<FilePosition> = own.cloned().collect();
        sites.iter().for_each(|site| change.rename(site, renaming.old, renaming.new));
        Ok(sites)
    }

    async fn follow_name(&self, renaming: &Renaming<'_>, change: &mut Change) -> Result<(), Note> {
        conventions::doubt(renaming, change);
        mock::doubt_keywords(renaming, change);
        doubt_spread_keywords(renaming, change);
        withhold_imports_of_missing_modules(renaming, change).await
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

/// `dict(size=1)` and `.update(size=1)` make a key, which `**` may pass for a parameter.
fn doubt_spread_keywords(renaming: &Renaming, change: &mut Change) {
    let Some((place, own)) = renaming.declared.filter(|(_, own)| own.kind == Kind::Parameter) else { return };
    let callees: Vec<&str> = place.syntax().path_to(own).into_iter().rev().skip(1).collect();
    for keyword in renaming.namesakes.iter().filter(|other| other.syntax().has_role(other.offset, Role::Keyword)) {
        let (text, name) = (&keyword.source.text, nodes_around(keyword).next());
        let argument = name.and_then(|name| Argument::of(&keyword.source, name));
        let is_spread = text.contains("**") || text.contains("partial(");
        let makes_a_key = argument.is_some_and(|argument| ["dict", "update", "partial"].contains(&argument.function()));
        if makes_a_key && is_spread && callees.iter().any(|callee| text.contains(callee)) {
            change.doubt((*keyword).clone(), "a dictionary may pass it as a keyword");
        }
    }
}

/// Without `__all__`, `import *` leaves out a name that begins with `_`.
fn check_not_left_out_of_wildcards(site: &FilePosition, home: &FilePosition, renaming: &Renaming) -> Result<(), Note> {
    let comes_by_wildcard = site.syntax().imports_every_name()
        && !site.syntax().imports(renaming.old)
        && !site.site().is_member
        && home.path() != site.path();
    let is_listed = || renaming.places.iter().any(|place| place.syntax().is_quoted(place.offset));
    match comes_by_wildcard && renaming.new.starts_with('_') && !is_listed() {
        true => Err(invalid_name(renaming.new, &format!("is left out by `import *`, which {site:?} relies on"))),
        false => Ok(()),
    }
}

/// Inside a class, `__name` stands for a name of that class's own.
fn check_not_mangled(site: &FilePosition, home: &FilePosition, new: &str) -> Result<(), Note> {
    let class = |place: &FilePosition| {
        let class = place
            .syntax()
            .around(place.offset)
            .find(|around| around.kind == Kind::Class && around.name.start != place.offset);
        class.map(|class| place.source.at(class.name.start))
    };
    match new.starts_with("__") && !new.ends_with("__") && class(home) != class(site) {
        true => Err(invalid_name(new, &format!("is private to a class, and would be another name at {site:?}"))),
        false => Ok(()),
    }
}

/// A file may declare a name for the case that its import fails, and the other module keeps the old one.
async fn withhold_imports_of_missing_modules(renaming: &Renaming<'_>, change: &mut Change) -> Result<(), Note> {
    let Some((own, _)) = renaming.declared else { return Ok(()) };
    for import in renaming.places.iter().filter(|place| place.site().is_import && place.path() == own.path()) {
        let defined = renaming.resolver.identity(import).await?.definitions;
        if defined.iter().all(|place| place.path() == import.path()) {
            change.withhold(import, "it is imported from a module that the server cannot find");
        }
    }
    Ok(())
}

//! Whether the new name already means something in a scope where the symbol is. The rules err towards refusing.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::lang::{Codebase, FilePosition, Renaming, files_of, nearest_declaration, owner_of, wildcard_importers};
use crate::syntax::words::first_word;
use crate::syntax::{Declaration, Kind, Role};

pub const DECLARED: &str = "is already declared";
pub const CAPTURED: &str = "would come to mean the renamed symbol";
const HIDES: &str = "would hide the renamed symbol, as it is declared";

/// How the new name collides, and where.
pub type Collision = Option<(&'static str, FilePosition)>;

pub struct Scene<'a> {
    pub new: &'a str,
    /// The places that take the new name, and those of them that a scope's names decide.
    pub sites: &'a [FilePosition],
    bare: Vec<&'a FilePosition>,
    /// Where code spells the new name now.
    pub hits: &'a [FilePosition],
    pub is_member: bool,
    own: Option<(&'a FilePosition, &'a Declaration)>,
    codebase: &'a dyn Codebase,
}

impl<'a> Scene<'a> {
    pub fn new(renaming: &'a Renaming<'a>, sites: &'a [FilePosition], hits: &'a [FilePosition]) -> Self {
        let own = renaming.declared.filter(|(place, _)| sites.contains(place) || place.declaration().is_none());
        // A member that is defined outside its class says so only where it is declared.
        let is_declared_as_one = || sites.iter().any(|site| site.declaration().is_some_and(|other| other.is_member));
        let is_member = own.is_some_and(|(_, own)| own.is_member || (!own.kind.is_type() && is_declared_as_one()));
        let is_a_key = |site: &FilePosition| {
            site.syntax().is_bare_tokens(site.offset) || site.syntax().has_role(site.offset, Role::Shorthand)
        };
        let bare = sites.iter().filter(|site| is_of_a_scope(site) && !(is_member && is_a_key(site))).collect();
        Self { new: renaming.new, sites, bare, hits, is_member, own, codebase: renaming.codebase() }
    }

    /// A local of the new name, or a member where `this` is implied, lies between a use and the symbol.
    pub fn with_inner_names(&self) -> Collision {
        let hides_one = |hit: &&FilePosition| {
            self.bare.iter().any(|site| hides(hit, site) || is_seen_from_outside_its_class(hit, site))
        };
        self.hits.iter().find(hides_one).map(|hit| (HIDES, hit.clone()))
    }

    /// For a symbol that is named without an owner's value: a local, or a name of a module or namespace.
    pub fn in_scope(&self) -> Collision {
        let local = self.local_scope();
        let files = self.files_that_bind_it();
        let is_in_scope = |hit: &FilePosition| match (&local, self.own) {
            (Some((path, scope)), _) => hit.path() == *path && scope.contains(&hit.offset),
            (None, Some((place, _))) if place.language().folder_is_a_scope() => {
                hit.path().parent() == place.path().parent()
            }
            (None, _) => files.contains(hit.path()),
        };
        let own_scope = local.as_ref().map(|(_, scope)| scope);
        let mut exposed = self.hits.iter().filter(|hit| is_of_a_scope(hit) && !has_its_own_meaning(hit, own_scope));
        match exposed.find(|hit| is_in_scope(hit)) {
            Some(hit) if hit.declaration().is_some() || hit.site().is_import => Some((DECLARED, hit.clone())),
            Some(hit) => Some((CAPTURED, hit.clone())),
            None => {
                self.hits.iter().find(|hit| local.is_none() && self.is_a_rival(hit)).map(|hit| (DECLARED, hit.clone()))
            }
        }
    }

    /// That of a local symbol, or of a variable that a pattern binds.
    fn local_scope(&self) -> Option<(&Path, Range<usize>)> {
        match self.own {
            Some((place, own)) => Some((place.path(), own.local_to.clone()?)),
            None => {
                let binding = self.sites.iter().find(|site| site.syntax().has_role(site.offset, Role::Shorthand))?;
                Some((binding.path(), scope_of(binding)?))
            }
        }
    }

    /// Those that declare or import the symbol, and those that take every name of one of these.
    fn files_that_bind_it(&self) -> BTreeSet<PathBuf> {
        let files = files_of(self.bare.iter().copied());
        let has_wildcards = self.hits.iter().any(|hit| hit.syntax().imports_every_name());
        let taking_all =
            files.iter().filter(|_| has_wildcards).flat_map(|file| wildcard_importers(file, self.codebase));
        taking_all.chain(files.iter().map(|file| file.path.clone())).collect()
    }

    fn is_a_rival(&self, hit: &FilePosition) -> bool {
        let Some((place, own)) = self.own else { return false };
        let Some(theirs) = hit.declaration().filter(|theirs| theirs.local_to.is_none() && !theirs.is_member) else {
            // `exports.name` and `export { x as name }` are names of the module too.
            return hit.path() == place.path()
                && (hit.site().is_import || hit.syntax().has_role(hit.offset, Role::Exported));
        };
        owners(hit, theirs) == owners(place, own)
            && place.language().are_rivals(place, hit, self.sites, self.codebase).may_be()
    }
}

/// Whether a declaration comes before the symbol at a site.
fn hides(hit: &FilePosition, site: &FilePosition) -> bool {
    let (language, is_a_member) = (hit.language(), hit.declaration().is_some_and(|own| own.is_member));
    if site.path() != hit.path() || !scope_of(hit).is_some_and(|scope| scope.contains(&site.offset)) {
        return false;
    }
    let is_late = |own: &&Declaration| own.kind.is_value() && !language.declares_before_initialising();
    let begins = hit.declaration().filter(is_late).map_or(hit.offset, |own| own.span.end);
    if is_a_member { language.may_be_implicit_member(site) } else { language.hoists_locals() || begins < site.offset }
}

/// A method that is defined outside its class sees the members too.
fn is_seen_from_outside_its_class(member: &FilePosition, site: &FilePosition) -> bool {
    let has_this = member.language().has_implicit_this() && member.declaration().is_some();
    let Some(owner) = owner_of(member).filter(|_| has_this) else { return false };
    let is_its_method = |around: &Declaration| {
        around.name.start != site.offset
            && around.qualifiers.last().is_some_and(|span| site.source.text[span.clone()] == *owner.word())
    };
    site.syntax().around(site.offset).any(is_its_method)
}

/// What an inner scope declares keeps its meaning there. `own_scope` is that of a local symbol.
fn has_its_own_meaning(hit: &FilePosition, own_scope: Option<&Range<usize>>) -> bool {
    let binds = scope_of(hit).is_some() || hit.declaration().is_some();
    let Some(inner) = binds.then(|| hit.clone()).or_else(|| nearest_declaration(hit)) else { return false };
    match (scope_of(&inner), own_scope) {
        _ if inner.declaration().is_some_and(|own| own.is_member) => inner == *hit || own_scope.is_none(),
        (Some(scope), Some(own)) => scope.start > own.start && scope.end <= own.end,
        (scope, _) => scope.is_some(),
    }
}

/// Whether scopes alone decide what the name means, or it brings a name into one.
pub fn is_of_a_scope(place: &FilePosition) -> bool {
    let has = |role| place.syntax().has_role(place.offset, role);
    if place.site().is_import {
        let leads_on = place.after().starts_with(['.', ':']) && !place.language().binds_the_head_of_a_path();
        return !place.syntax().is_renamed(place.offset)
            && !leads_on
            && first_word(place.after().trim_start()) != "import";
    }
    has(Role::Shorthand)
        || (crate::lang::is_bare(place) && ![Role::Key, Role::Keyword, Role::Label].into_iter().any(has))
}

/// The stretch in which a declaration can be named without more, unless that is its whole module.
fn scope_of(place: &FilePosition) -> Option<Range<usize>> {
    let (syntax, site) = (place.syntax(), place.site());
    let Some(own) = place.declaration() else {
        let is_binding = (syntax.has_role(place.offset, Role::Shorthand) && site.is_member) || site.is_import;
        return syntax
            .around(place.offset)
            .find(|around| around.kind.is_function() && is_binding)
            .map(|around| around.span.clone());
    };
    let is_seen_in_class = own.is_member && place.language().class_body_sees_members() && !site.is_member;
    own.local_to.clone().or_else(|| syntax.parent(own).filter(|_| is_seen_in_class).map(|class| class.span.clone()))
}

fn owners<'a>(place: &'a FilePosition, declaration: &Declaration) -> Vec<&'a str> {
    let mut path = place.syntax().path_to(declaration);
    // An enumerator that is no member is named without its type.
    path.truncate(path.len().saturating_sub(1 + usize::from(declaration.kind == Kind::EnumMember)));
    path
}

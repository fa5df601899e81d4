//! Where a name can be seen. These rules judge the hits that a server cannot, and find collisions.

use std::path::Path;
use std::sync::Arc;

use crate::lang::{Codebase, FilePosition, Maybe, Probe, Source, member_of};
use crate::locate::spellings;
use crate::syntax::{Declaration, Kind};

/// A symbol, as far as syntax shows it.
pub struct Declared<'a> {
    pub place: &'a FilePosition,
    pub declaration: &'a Declaration,
    /// A member that is defined outside its class does not say so itself.
    pub is_member: bool,
    /// The names that may stand before it: its owners and modules.
    pub qualifiers: Vec<String>,
    /// Other declarations of the name.
    pub rivals: Vec<&'a FilePosition>,
}

/// What tells which files can see a symbol.
pub struct Sight {
    pub place: FilePosition,
    pub declaration: Declaration,
    pub references: Vec<FilePosition>,
    /// The files that declare or define it.
    pub declaring: Vec<Arc<Source>>,
    /// The hits in other files that are in question.
    pub hits: Vec<FilePosition>,
}

pub trait Scopes {
    /// Without that, only the server says what a name means, and every namesake of a new name is a collision.
    fn knows_scopes(&self) -> bool {
        false
    }

    /// Whether a local name holds in all of its scope, even before its declaration.
    fn hoists_locals(&self) -> bool {
        false
    }

    /// Whether a variable's name holds in its own initial value.
    fn declares_before_initialising(&self) -> bool {
        false
    }

    /// Whether two variables of one name and owner are one.
    fn merges_variables(&self) -> bool {
        true
    }

    /// Whether a bare name inside a method may be a member.
    fn has_implicit_this(&self) -> bool {
        false
    }

    /// Whether a bare name inside a class, but outside its methods, may be a member.
    fn class_body_sees_members(&self) -> bool {
        self.has_implicit_this()
    }

    /// Whether a bare name here could be a member of the class around it, or of one that this is a method of.
    fn may_be_implicit_member(&self, hit: &FilePosition) -> bool {
        // A macro such as `TEST_F` makes a method of what looks like a function.
        let is_of_a_class = |around: &Declaration| {
            around.kind.has_members()
                || !around.qualifiers.is_empty()
                || (around.kind.is_function() && around.span.start == around.name.start)
        };
        self.has_implicit_this() && hit.syntax().around(hit.offset).any(is_of_a_class)
    }

    /// Whether what a file declares at its top is all that the name can mean after that.
    fn has_one_meaning_at_top(&self) -> bool {
        false
    }

    /// Whether the files of a folder share one scope.
    fn folder_is_a_scope(&self) -> bool {
        false
    }

    /// Whether a name can be declared in many places and defined in one.
    fn has_prototypes(&self) -> bool {
        false
    }

    /// Whether a caller can name a parameter.
    fn has_keyword_arguments(&self) -> Maybe {
        Maybe::Unknown
    }

    /// Whether the key in a literal is an expression like any other.
    fn keys_are_expressions(&self) -> bool {
        false
    }

    /// Whether a second declaration of one path in a file may be the same symbol, for another build.
    fn may_declare_twice(&self) -> bool {
        true
    }

    /// Whether build conditions in one file can decide what a name means in another.
    fn has_build_conditions(&self) -> bool {
        true
    }

    /// The names, besides its owners', that may stand before what a file declares at its top.
    fn module_qualifiers(&self, file: &Path) -> Vec<String> {
        let parts = file.with_extension("");
        let parts = parts.iter().map(|name| name.to_string_lossy().replace('-', "_"));
        parts.chain(["crate", "self", "super"].map(str::to_owned)).collect()
    }

    /// Whether a hit's form alone rules the symbol out, parsed or not.
    fn cannot_mean(&self, _hit: &FilePosition, _: &Declared) -> bool {
        false
    }

    /// Whether the scopes around a hit say nothing of its meaning, as for an attribute in a template.
    fn is_decided_elsewhere(&self, _hit: &FilePosition) -> bool {
        false
    }

    /// Whether such a place sets the symbol, given that it leads to the whole of this file.
    fn is_set_through(&self, _file: &Source, _: &Declared) -> Maybe {
        Maybe::Unknown
    }

    /// Whether a string hands on what its file has under that name.
    fn is_in_a_list_of_exports(&self, _hit: &FilePosition) -> bool {
        false
    }

    /// Code in which the name means what it does at a place of a form that servers pass over.
    fn restated(&self, _hit: &FilePosition, _: &Declared) -> Option<Probe> {
        None
    }

    /// Whether a hit comes from a module or a library that cannot have the symbol.
    fn is_from_elsewhere(&self, _hit: &FilePosition, _: &Declared, _: &dyn Codebase) -> bool {
        false
    }

    /// Whether a hit after a dot or an arrow can be a symbol that is no member.
    fn may_follow_a_dot(&self, _hit: &FilePosition, _: &Declared) -> Maybe {
        Maybe::Unknown
    }

    /// Whether what stands before a hit leads to the symbol.
    fn is_reached_by_qualifier(&self, hit: &FilePosition, symbol: &Declared) -> bool {
        symbol.qualifies(hit) && !(symbol.is_member && hit.site().is_member)
    }

    /// Whether a bare name reaches a symbol that is no member. If unknown, the file's imports decide.
    fn is_in_scope(&self, _hit: &FilePosition, _: &Declared) -> Maybe {
        Maybe::Unknown
    }

    /// Whether a hit could mean a rival that is neither local nor a member.
    fn competes(&self, rival: &FilePosition, hit: &FilePosition, _: &Declared) -> bool {
        rival.path() == hit.path() || !is_bare(hit) || hit.syntax().imports_every_name()
    }

    /// Whether no other file can mean what is declared here, whatever it is.
    fn is_kept_to_its_file(&self, _: &FilePosition) -> bool {
        false
    }

    /// Whether a local declaration hides a symbol from one of a server's results, in code that the server skipped.
    fn hides(&self, _local: &FilePosition, _result: &FilePosition) -> bool {
        false
    }

    /// The files among the hits' that cannot see the symbol.
    fn blind_files(&self, _: &Sight, _: &dyn Codebase) -> Vec<Arc<Source>> {
        Vec::new()
    }

    /// Whether two files declare one name of the linker's, or one macro or type for different platforms.
    fn is_redeclaration(&self, _one: &FilePosition, _other: &FilePosition) -> bool {
        false
    }

    /// Whether declarations of one path in two files are one symbol, for different builds.
    fn are_twins(&self, _one: &FilePosition, _other: &FilePosition, _: &dyn Codebase) -> Maybe {
        Maybe::Unknown
    }

    /// The functions among `hits` whose value a framework would pass for a parameter.
    fn providers(
        &self,
        _parameter: &FilePosition,
        _hits: &mut dyn Iterator<Item = &FilePosition>,
    ) -> Vec<FilePosition> {
        Vec::new()
    }

    /// Why a server that knows `symbol` may not have resolved a hit, where the build shows a reason.
    fn why_unresolved(&self, _hit: &FilePosition, _symbol: &FilePosition, _: &dyn Codebase) -> Option<String> {
        None
    }

    /// Whether a word is written like a call, and no file declares it.
    fn is_built_in(&self, _: &FilePosition) -> bool {
        false
    }

    /// The name that a file gives to its package, where its folder's name does not decide that.
    fn package_name<'s>(&self, _: &'s Source) -> Option<&'s str> {
        None
    }
}

impl Declared<'_> {
    /// Whether one of its owners or modules stands before a hit.
    pub fn qualifies(&self, hit: &FilePosition) -> bool {
        hit.syntax().qualifier(hit.offset).is_some_and(|name| self.qualifiers.iter().any(|own| own == name))
    }

    /// Whether a hit is a name of the standard library's `std`, and the symbol is the project's own.
    pub fn is_outside_std(&self, hit: &FilePosition, codebase: &dyn Codebase) -> bool {
        hit.syntax().qualifier(hit.offset) == Some("std")
            && !hit.site().is_member
            && self.declaration.kind != Kind::Macro
            && codebase.has(self.place.path())
            && !self.qualifies(hit)
    }
}

/// Whether nothing stands before a name.
pub fn is_bare(hit: &FilePosition) -> bool {
    !hit.site().is_member && hit.syntax().qualifier(hit.offset).is_none()
}

/// The declaration in the same file that a bare name finds first: a local one, else a member where `this` is implied.
pub fn nearest_declaration(hit: &FilePosition) -> Option<FilePosition> {
    let (syntax, language) = (hit.syntax(), hit.language());
    let is_visible = |local: &&Declaration| {
        local.local_to.as_ref().is_some_and(|scope| scope.contains(&hit.offset))
            && (language.hoists_locals() || local.name.start < hit.offset)
    };
    let named = spellings(&hit.source.text, hit.word()).into_iter().filter_map(|span| syntax.declared_at(span.start));
    let local = named.clone().filter(is_visible).max_by_key(|local| local.local_to.as_ref().map(|scope| scope.start));
    let classes = syntax.around(hit.offset).filter(|around| around.kind.has_members() && language.has_implicit_this());
    let member = || classes.flat_map(|class| member_of(&hit.source.at(class.name.start), hit.word())).next();
    let is_at_top = |own: &&Declaration| own.local_to.is_none() && !own.is_member && own.name.start < hit.offset;
    let at_top = || named.clone().rfind(is_at_top).filter(|_| language.has_one_meaning_at_top());
    local.or_else(at_top).map(|found| hit.source.at(found.name.start)).or_else(member)
}

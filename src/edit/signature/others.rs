//! What a function's parameters bear on, with no reference to tie the two together.

use super::order::{Model, Slot};
use crate::edit::symbols::doubt_unnamed;
use crate::lang::calls::parameters_of;
use crate::lang::texts::is_in_tests;
use crate::lang::{Change, Codebase, FilePosition, ImplicitUse, Parameter, owner_of, type_at};
use crate::query::ReferenceCheck;
use crate::syntax::Kind;

pub struct Others<'a> {
    pub model: &'a Model,
    pub function: &'a FilePosition,
    pub declarations: &'a [FilePosition],
    pub check: &'a ReferenceCheck<'a>,
}

impl Others<'_> {
    pub fn doubt(&self, codebase: &dyn Codebase, change: &mut Change) {
        let Model { slots, old, added, .. } = self.model;
        let keeps_order = slots.iter().copied().take(old.len()).eq((0..old.len()).map(Slot::Old));
        let is_only_optional = keeps_order && added.iter().all(|(parameter, _)| parameter.default.is_some());
        if !is_only_optional && self.function.declaration().is_some_and(|own| own.kind != Kind::Constructor) {
            self.doubt_callers(codebase, change);
        }
        if !is_only_optional || added.iter().any(|(_, value)| value.is_some()) {
            self.doubt_stand_ins(change);
        }
        self.doubt_overloads(change);
    }

    /// A framework passes what it always has.
    fn doubt_callers(&self, codebase: &dyn Codebase, change: &mut Change) {
        let is_a_callers =
            |used: &ImplicitUse| self.declarations.len() == 1 || !matches!(used, ImplicitUse::Inherited(_));
        for place in self.declarations {
            if let Some(used) = place.language().implicit_use(place, codebase).filter(is_a_callers) {
                change.doubt(place.clone(), format!("{}, with the arguments that it has now", used.why()));
            }
            doubt_unnamed(place, codebase, change);
        }
    }

    /// Where values fit a type by their shape, the calls also reach whatever has a method of the name.
    fn doubt_stand_ins(&self, change: &mut Change) {
        let language = self.function.language();
        let is_a_method = |place: &FilePosition| place.declaration().is_some_and(|own| own.kind == Kind::Method);
        if !is_a_method(self.function) || !language.fits_by_shape() || language.implements_by_methods() {
            return;
        }
        let count = |place: &FilePosition| parameters_of(place).map(|own| own.all.len());
        let has_an_interface = self.declarations.iter().any(is_of_an_interface);
        let may_stand_in = |hit: &&FilePosition| match hit.declaration().map(|own| own.kind) {
            Some(Kind::Method) => {
                is_in_tests(hit.path())
                    || ((has_an_interface || is_of_an_interface(hit)) && count(hit) == count(self.function))
            }
            Some(Kind::Variable | Kind::Parameter) => false,
            _ => is_in_tests(hit.path()) && is_given_a_function(hit),
        };
        let hits = self.check.others().chain(self.check.not_code()).chain(&self.check.references);
        for hit in hits.filter(|hit| !self.declarations.contains(hit)).filter(may_stand_in) {
            change.doubt(hit.clone(), "it may stand in for the method, and keeps its parameters");
        }
    }

    /// Another overload may come to fit a call better.
    fn doubt_overloads(&self, change: &mut Change) {
        let counts = |all: Vec<&Parameter>| all.iter().filter(|it| it.default.is_none()).count()..=all.len();
        let new = counts(self.model.slots.iter().map(|slot| self.model.at(*slot)).collect());
        let path = |place: &FilePosition| place.declaration().map(|own| place.syntax().path_to(own).join("::"));
        for rival in self
            .check
            .others()
            .filter(|other| self.function.language().has_overloads() && path(other) == path(self.function))
        {
            let Some(theirs) = parameters_of(rival).map(|own| counts(own.all.iter().collect())) else { continue };
            if theirs.start() <= new.end() && new.start() <= theirs.end() {
                change.doubt(rival.clone(), "a call may come to mean this overload");
            }
        }
    }
}

fn is_of_an_interface(method: &FilePosition) -> bool {
    let is_one = |owner: FilePosition| {
        let is_a_protocol = |base: &usize| owner.source.at(*base).word() == "Protocol";
        type_at(&owner).is_some_and(|own| {
            [Kind::Interface, Kind::Alias].contains(&own.kind) || own.bases.iter().any(is_a_protocol)
        })
    };
    owner_of(method).is_some_and(is_one)
}

/// A mock takes any arguments.
fn is_given_a_function(key: &FilePosition) -> bool {
    let value =
        key.after().trim_start_matches(['"', '\'', ' ']).strip_prefix(['=', ':']).filter(|rest| !rest.starts_with('='));
    let line = value.and_then(|rest| rest.lines().find(|line| !line.trim().is_empty()));
    let is_a_literal = |line: &str| {
        line.starts_with(|first: char| first.is_ascii_digit() || "\"'".contains(first))
            || ["true", "false", "none", "null"].contains(&&*crate::syntax::words::first_word(line).to_lowercase())
    };
    line.is_some_and(|line| !line.contains("Mock(") && !line.contains(".fn()") && !is_a_literal(line.trim_start()))
}

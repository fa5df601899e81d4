//! What a unit can see, and which declarations the linker takes for one.

use std::path::Path;
use std::sync::Arc;

use super::includes::is_included;
use super::units::{C, is_unit};
use crate::lang::members::{is_static, parameters};
use crate::lang::{Codebase, Declared, FilePosition, Maybe, Probe, Scopes, Sight, Source, files_of};
use crate::syntax::Kind;

const BUILT_IN: &str = "if while for switch return sizeof alignof typeid decltype defined noexcept static_cast const_cast \
    dynamic_cast reinterpret_cast __attribute__";

impl Scopes for C {
    fn knows_scopes(&self) -> bool {
        true
    }

    fn declares_before_initialising(&self) -> bool {
        true
    }

    fn has_implicit_this(&self) -> bool {
        self.is_cpp
    }

    fn has_one_meaning_at_top(&self) -> bool {
        !self.is_cpp
    }

    fn has_prototypes(&self) -> bool {
        true
    }

    fn has_keyword_arguments(&self) -> Maybe {
        Maybe::No
    }

    fn module_qualifiers(&self, _: &Path) -> Vec<String> {
        Vec::new()
    }

    /// Before `::`, C++ looks only for types and namespaces. A pragma has words of its own, and names no member alone.
    fn cannot_mean(&self, hit: &FilePosition, symbol: &Declared) -> bool {
        let (kind, line) = (symbol.declaration.kind, crate::lang::texts::line_before(hit));
        let is_in_a_pragma =
            line.contains("pragma") && hit.syntax().is_in_directive(hit.offset) && !line.contains("omp");
        (hit.after().starts_with("::") && (kind.is_function() || kind.is_value()))
            || (is_in_a_pragma
                && crate::lang::is_bare(hit)
                && (symbol.is_member || line.contains("warning"))
                && kind != Kind::Macro)
    }

    fn restated(&self, hit: &FilePosition, symbol: &Declared) -> Option<Probe> {
        super::instantiations::restated(hit, symbol)
    }

    fn is_from_elsewhere(&self, hit: &FilePosition, symbol: &Declared, codebase: &dyn Codebase) -> bool {
        symbol.is_outside_std(hit, codebase)
    }

    fn may_follow_a_dot(&self, _: &FilePosition, _: &Declared) -> Maybe {
        Maybe::No
    }

    /// Each namespace around the symbol must be around the hit too, or be named by a `using`.
    fn is_in_scope(&self, hit: &FilePosition, symbol: &Declared) -> Maybe {
        let (syntax, own, home) = (hit.syntax(), symbol.declaration, &symbol.place.source);
        let around = home.syntax.around(symbol.place.offset);
        let around =
            around.filter(|outer| outer.kind == Kind::Namespace && outer.name != own.name).map(|outer| &outer.name);
        let mut namespaces = own.qualifiers.iter().chain(around).map(|span| &home.text[span.clone()]);
        let path = syntax.around(hit.offset).next().map(|inner| syntax.path_to(inner)).unwrap_or_default();
        (syntax.is_in_directive(hit.offset) || namespaces.all(|name| path.contains(&name) || syntax.imports(name)))
            .into()
    }

    fn competes(&self, _: &FilePosition, _: &FilePosition, _: &Declared) -> bool {
        true
    }

    fn is_kept_to_its_file(&self, place: &FilePosition) -> bool {
        is_unit(place.path()) && place.declaration().is_some_and(|own| !own.kind.is_function() || is_static(place, own))
    }

    fn blind_files(&self, sight: &Sight, codebase: &dyn Codebase) -> Vec<Arc<Source>> {
        let (mut files, declaring) = (files_of(&sight.hits), &sight.declaring);
        let is_declaring = |path: &Path| declaring.iter().any(|file| file.path == path);
        files.retain(|file| !is_declaring(&file.path) && !may_declare_it_itself(file, sight));
        let stands_alone = |path: &Path| is_unit(path) && !is_included(path, codebase);
        let is_in_units = declaring.iter().all(|file| stands_alone(&file.path));
        // A header sees whatever its includer has seen.
        let has_no_includer_that_sees = |file: &Path| {
            stands_alone(file) || (is_in_units && !codebase.may_depend(declaring, &|path| path == file).contains(&true))
        };
        let sees = codebase.may_depend(&files, &is_declaring);
        let unseeing = files.into_iter().zip(sees).filter(|(_, sees)| !sees).map(|(file, _)| file);
        unseeing.filter(|file| has_no_includer_that_sees(&file.path)).collect()
    }

    fn is_redeclaration(&self, one: &FilePosition, other: &FilePosition) -> bool {
        let (Some(first), Some(second)) = (one.declaration(), other.declaration()) else { return false };
        let are_both = |holds: fn(Kind) -> bool| holds(first.kind) && holds(second.kind);
        let has_overloads = one.language().has_overloads() && other.language().has_overloads();
        (first.kind == second.kind || are_both(Kind::is_function) || are_both(Kind::is_type))
            && one.syntax().path_to(first) == other.syntax().path_to(second)
            && (!first.kind.is_function() || !has_overloads || parameters(one) == parameters(other))
            && (first.is_member || one.path() == other.path() || !(is_static(one, first) || is_static(other, second)))
    }

    fn is_built_in(&self, word: &FilePosition) -> bool {
        BUILT_IN.split_whitespace().any(|own| own == word.word()) || word.word().starts_with("__builtin_")
    }
}

/// A unit may declare a function of the linker's for itself, and in C call one that nothing declares.
fn may_declare_it_itself(file: &Source, sight: &Sight) -> bool {
    let own = &sight.declaration;
    let is_linked = [Kind::Function, Kind::Variable].contains(&own.kind) && !is_static(&sight.place, own);
    let declares =
        |hit: &FilePosition| hit.path() == file.path && (hit.declaration().is_some() || !hit.site().is_clean);
    is_linked && (file.syntax.grammar.is_none_or(|grammar| grammar.name == "c") || sight.hits.iter().any(declares))
}

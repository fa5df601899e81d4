//! pytest fills a test's parameters by their names: from `parametrize`, or else from fixtures.

use tree_sitter::Node;

use crate::lang::members::{bases_of, preamble};
use crate::lang::tree::{Argument, literal_around, text_of};
use crate::lang::{Declared, FilePosition, Reading, owner_of};
use crate::syntax::words::{first_word, split};
use crate::syntax::{Declaration, Kind, Role};
use crate::text::paths::{folder_of, name_of};

/// A class's fixture comes before its file's, that before the nearest `conftest.py`, and that before a plugin's.
pub fn nearest_fixtures(parameter: &FilePosition, hits: &mut dyn Iterator<Item = &FilePosition>) -> Vec<FilePosition> {
    if parameter.syntax().around(parameter.offset).any(|around| is_parametrized(parameter, around)) {
        return Vec::new();
    }
    let fixtures = hits.filter(|hit| hit.word() == parameter.word()).filter_map(fixture_named_at);
    let ranked: Vec<_> = fixtures.filter_map(|fixture| Some((distance(parameter, &fixture)?, fixture))).collect();
    let nearest = ranked.iter().map(|(distance, _)| *distance).min();
    ranked.into_iter().filter(|(distance, _)| Some(*distance) == nearest).map(|(_, fixture)| fixture).collect()
}

/// A name among those that `parametrize` takes, or that of a scope.
pub fn read(hit: &FilePosition, symbol: &Declared) -> Option<Reading> {
    let literal = literal_around(hit)?;
    let is_a_list = |node: &Node| ["list", "tuple"].contains(&node.kind());
    let argument = Argument::of(&hit.source, literal.parent().filter(is_a_list).unwrap_or(literal))?;
    let own = text_of(&hit.source, argument.all[argument.index]);
    if argument.is_of(&["fixture", "parametrize"]) && first_word(own) == "scope" {
        return Some(Reading::Other);
    }
    let is_of_names = argument.index == 0 || ["argnames", "indirect"].contains(&first_word(own));
    if argument.function() != "parametrize" || !is_of_names {
        return None;
    }
    let place = symbol.place;
    if place.syntax().has_role(place.offset, Role::Provider) {
        return Some(Reading::Unknown("`parametrize` may stand in for the fixture, or give it a value"));
    }
    let is_a_parameter_here = symbol.declaration.kind == Kind::Parameter && hit.path() == place.path();
    let Some(function) = place.syntax().parent(symbol.declaration).filter(|_| is_a_parameter_here) else {
        return Some(Reading::Other);
    };
    let decorates =
        |around: &Declaration| (place.syntax().extent(around).start..around.span.start).contains(&hit.offset);
    let is_on_a_function =
        place.syntax().declarations().iter().any(|other| other.kind.is_function() && decorates(other));
    Some(match () {
        () if decorates(function) => Reading::Same,
        () if is_on_a_function => Reading::Other,
        () => Reading::Unknown("`parametrize` gives this name to other tests too"),
    })
}

fn is_parametrized(parameter: &FilePosition, around: &Declaration) -> bool {
    let decorators = preamble(&parameter.source, around);
    let mut lists =
        decorators.split("parametrize").skip(1).filter_map(|rest| rest.split([']', ')']).next()?.split(", [").next());
    lists.any(|names| split(names).texts().any(|word| word == parameter.word())) && !decorators.contains("indirect")
}

/// The fixture that has the name at a place, as its own or by `name=`.
fn fixture_named_at(hit: &FilePosition) -> Option<FilePosition> {
    let syntax = hit.syntax();
    if syntax.has_role(hit.offset, Role::ProviderName) {
        let is_named_here = |at: &usize| syntax.aliases(*at).iter().any(|alias| alias.offset == hit.offset);
        return syntax
            .with_role(hit.offset..usize::MAX, Role::Provider)
            .find(is_named_here)
            .map(|at| hit.source.at(at));
    }
    (syntax.has_role(hit.offset, Role::Provider) && syntax.aliases(hit.offset).is_empty()).then(|| hit.clone())
}

/// `None` for a fixture that the parameter cannot see.
fn distance(parameter: &FilePosition, fixture: &FilePosition) -> Option<usize> {
    let (syntax, is_beside) = (parameter.syntax(), fixture.path() == parameter.path());
    let function = syntax.around(parameter.offset).find(|around| around.kind.is_function());
    let classes: Vec<FilePosition> =
        syntax.around(parameter.offset).map(|around| parameter.source.at(around.name.start)).collect();
    match owner_of(fixture) {
        // A fixture may ask for the one that it overrides.
        _ if is_beside && function.is_some_and(|own| own.name.start == fixture.offset) => None,
        Some(class) if classes.contains(&class) => Some(0),
        Some(class) if classes.iter().flat_map(bases_of).any(|base| base == class.word()) => Some(1),
        Some(_) => Some(usize::MAX),
        None if is_beside => Some(2),
        None if fixture.path().ends_with("conftest.py") => {
            Some(2 + parameter.path().ancestors().position(|folder| folder == folder_of(fixture.path()))?)
        }
        None if name_of(fixture.path()).starts_with("test") => syntax.imports(parameter.word()).then_some(2),
        None => Some(usize::MAX - 1),
    }
}

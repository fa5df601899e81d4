//! Names that the standard library and common frameworks look for, or turn into data.

use super::modules::FAMILY;
use crate::lang::members::{bases_of, preamble};
use crate::lang::texts::{beginnings_of, doubt_encoded_field};
use crate::lang::{Change, FilePosition, Renaming, owner_of};
use crate::syntax::words::last_word;
use crate::syntax::{Declaration, Kind};

/// A base class of a library finds methods that begin so.
const METHOD_PREFIXES: [&str; 7] = ["visit_", "depart_", "do_", "help_", "complete_", "clean_", "validate_"];
/// These make a command or a task of a function's name, and options of its parameters' names.
const DECORATORS: [&str; 6] = ["command", "group", "task", "shared_task", "tool", "hookimpl"];
pub const LOOKUPS: [&str; 3] = ["getattr", "hasattr", "globals()"];
const ROUTES: [&str; 6] = ["route", "get", "post", "put", "patch", "delete"];
/// The fields of their subclasses are columns or keys.
const MODELS: [&str; 8] = ["BaseModel", "BaseSettings", "Model", "Schema", "Serializer", "Form", "Base", "Struct"];

pub fn doubt(renaming: &Renaming, change: &mut Change) {
    let Some((place, own)) = renaming.declared else { return };
    if let Some(why) = why_looked_for(place, own) {
        change.doubt(place.clone(), why);
    }
    doubt_encoded_field(renaming, &["asdict(", "_asdict(", "__dict__", "vars("], change);
    if own.local_to.is_none() {
        for beginning in beginnings_of(renaming.old, FAMILY, &LOOKUPS, renaming.codebase()) {
            change.doubt(beginning, "the name may be put together here");
        }
    }
}

pub fn why_looked_for(place: &FilePosition, own: &Declaration) -> Option<&'static str> {
    let (name, owner) = (place.word(), owner_of(place));
    let bases: Vec<&str> = owner.iter().flat_map(bases_of).collect();
    let function = if own.kind == Kind::Parameter { place.syntax().parent(own)? } else { own };
    let decorators = decorators_of(place, function);
    let has = |names: &[&str]| decorators.iter().any(|(decorator, _)| names.contains(&last_word(decorator)));
    let is_named_apart =
        decorators.iter().any(|(_, arguments)| arguments.starts_with(['"', '\'']) || arguments.contains("name="));
    let is_a_route =
        decorators.iter().any(|(it, arguments)| ROUTES.contains(&last_word(it)) && arguments.starts_with("\"/"));
    Some(match own.kind {
        Kind::Method if !bases.is_empty() && METHOD_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) => {
            "a base class may look for a method of this name"
        }
        Kind::Function | Kind::Method if name.starts_with("pytest_") => "pytest looks for a hook of this name",
        Kind::Function | Kind::Method if has(&DECORATORS) && !is_named_apart => {
            "its decorator registers it under this name"
        }
        Kind::Parameter if has(&DECORATORS) || is_a_route => "its function's decorator fills it by this name",
        Kind::Field if bases.iter().any(|base| MODELS.contains(base)) && !place.site().is_member => {
            "its base class makes a key or a column of this name"
        }
        _ => return None,
    })
}

/// Each as what it calls, and the text after that bracket.
pub fn decorators_of<'p>(place: &'p FilePosition, function: &Declaration) -> Vec<(&'p str, &'p str)> {
    let lines = preamble(&place.source, function).lines().filter_map(|line| line.trim().strip_prefix('@'));
    lines.map(|line| line.split_once('(').unwrap_or((line, ""))).collect()
}

//! Dotted paths in strings and settings: the targets of patches, entry points, and what frameworks load by name.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::modules::{FAMILY, module_at};
use crate::lang::codebase::is_of;
use crate::lang::texts::MAY_BE_LOOKED_UP;
use crate::lang::texts::{is_settings, name_before, path_around, written_path};
use crate::lang::{Codebase, Declared, FilePosition, Probe, Reading};
use crate::syntax::Grammar;
use crate::syntax::words::is_name;

/// The span of the path around a hit: all of a string, a word of settings, or an entry point such as `shop = a.b:c`.
pub fn path_at(hit: &FilePosition) -> Option<Range<usize>> {
    let span = path_around(hit);
    let is_an_entry_point =
        hit.source.text[span.clone()].contains(':') && hit.source.text[..span.start].trim_end().ends_with('=');
    written_path(hit).or(is_an_entry_point.then_some(span)).filter(|span| span.len() > hit.word().len())
}

/// For a hit that follows other names in its path.
pub fn read(hit: &FilePosition, path: &Range<usize>, symbol: &Declared, codebase: &dyn Codebase) -> Reading {
    let head = hit.source.text[path.start..hit.offset].trim_end_matches(['.', ':']);
    let names: Vec<&str> = head.split(['.', ':']).collect();
    let is_whole = names.iter().all(|name| is_name(name)) && !hit.source.text[..path.start].ends_with(['}', '%']);
    let with_hit = [&names[..], &[hit.word()]].concat();
    let is_a_module =
        is_whole && hit.before().ends_with('.') && module_length(&with_hit, codebase) == Some(with_hit.len());
    match module_length(&names, codebase).filter(|_| is_whole) {
        _ if is_a_module && hit.after().starts_with(['.', ':']) && !symbol.declaration.kind.is_type() => Reading::Other,
        Some(length) => {
            let host = if is_of(FAMILY, hit.path()) { &hit.source } else { &symbol.place.source };
            let alias = format!("_sextant_{}", hit.offset);
            let owners: String = names[length..].iter().map(|name| format!("{name}.")).collect();
            let head = format!("import {} as {alias}\n{alias}.{owners}", names[..length].join("."));
            Reading::Probe(Probe::at_end(host, &head, hit.word()))
        }
        // A variable gives the head, or a framework has its own way to the owner.
        None if !is_whole && !is_a_file_name(hit) => MAY_BE_LOOKED_UP,
        None if name_before(hit).is_some_and(|owner| symbol.qualifiers.iter().any(|own| own == owner)) => {
            MAY_BE_LOOKED_UP
        }
        None => Reading::Other,
    }
}

fn is_a_file_name(hit: &FilePosition) -> bool {
    Grammar::of(&Path::new("a").with_extension(hit.word())).is_some()
        || is_settings(&Path::new("a").with_extension(hit.word()))
}

/// How many of the names lead to a module of the project, from a folder that is no package.
pub fn module_length(names: &[&str], codebase: &dyn Codebase) -> Option<usize> {
    let has_a_name = |path: &Path| {
        path.iter().any(|part| {
            Path::new(part).file_stem().is_some_and(|stem| Some(&&*stem.to_string_lossy()) == names.first())
        })
    };
    let modules: Vec<PathBuf> = codebase
        .files()
        .iter()
        .filter(|path| has_a_name(path) && is_of(FAMILY, path))
        .map(|path| module_at(path))
        .collect();
    (1..=names.len()).rev().find(|length| {
        let way: PathBuf = names[..*length].iter().collect();
        let is_from_a_root = |module: &PathBuf| {
            module.ancestors().nth(*length).is_some_and(|root| !codebase.has(&root.join("__init__.py")))
        };
        modules.iter().any(|module| module.ends_with(&way) && is_from_a_root(module))
    })
}

//! The places that name one attribute of a module in order to patch or load it.

use std::ops::Range;
use std::path::Path;

use super::locating::Modules;
use super::modules::Python;
use crate::lang::names::{is_assigned, path_up_to};
use crate::lang::rules::bindings::Import;
use crate::lang::texts::{is_comment, is_whole_string};
use crate::lang::tree::{Argument, literal_around};
use crate::lang::{Codebase, FilePosition, Strings};
use crate::locate::spellings;
use crate::syntax::Region;
use crate::syntax::words::last_word;

/// A name that is reached through its module.
pub struct Access {
    pub place: FilePosition,
    /// Where the module is named.
    pub module: Span,
    /// It puts another value in the module, which only code that looks there will see.
    pub is_a_patch: bool,
}

pub enum Span {
    /// In a string or in settings.
    Text(Range<usize>),
    /// In code, with the import that gives it.
    Code(Range<usize>, Import),
}

/// Each place that reaches `name` through the module of a file.
pub fn accesses(name: &str, file: &Path, modules: &Modules, codebase: &dyn Codebase) -> Vec<Access> {
    let is_read =
        |path: &Path| crate::lang::codebase::is_of(super::modules::FAMILY, path) || Python.may_be_named_in(path);
    let sources = codebase.containing(name).into_iter().filter(|path| is_read(path)).map(|path| codebase.source(&path));
    let hits = sources
        .flat_map(|source| Vec::from_iter(spellings(&source.text, name).into_iter().map(|span| source.at(span.start))));
    hits.filter(|hit| !is_comment(hit)).filter_map(|hit| access_at(hit, file, modules)).collect()
}

fn access_at(place: FilePosition, file: &Path, modules: &Modules) -> Option<Access> {
    let (source, goes_on) = (&place.source, place.after().starts_with('.'));
    let is_code = source.syntax.grammar.is_some()
        && literal_around(&place).is_none_or(|_| source.syntax.region(place.offset) == Region::Code);
    let in_code = |end: usize| {
        let last = source.at(end - last_word(&source.text[..end]).len());
        let (_, import) = modules.meant_by(&last).filter(|(meant, _)| meant == file && last.offset < end)?;
        Some(Span::Code(path_up_to(&last, "."), import))
    };
    let (module, is_a_patch) = match place.before().strip_suffix(['.', ':']) {
        Some(before) if is_code => (in_code(before.len()).filter(|_| place.site().is_member)?, is_assigned(&place)),
        Some(before) => {
            let span = path_up_to(&source.at(before.len() - last_word(before).len()), ".");
            let argument = literal_around(&place).and_then(|literal| Argument::of(source, literal));
            let is_a_patch =
                argument.is_some_and(|argument| argument.callee.contains("patch") || argument.callee.ends_with("attr"));
            let is_its = source.text.get(span.clone()) == Some(&modules.absolute(file));
            (is_its.then_some(Span::Text(span))?, is_a_patch && !goes_on)
        }
        None => {
            let argument = Argument::of(source, literal_around(&place).filter(|_| is_whole_string(&place))?)
                .filter(|it| it.index == 1)?;
            (in_code(argument.all[0].end_byte())?, !["getattr", "hasattr"].contains(&argument.function()))
        }
    };
    Some(Access { place, module, is_a_patch })
}

//! Explicit instantiations, such as `extern template int weigh<Parcel>();`. Clang keeps no trace of their names.

use crate::lang::texts::path_around;
use crate::lang::{Declared, FilePosition, Probe};

/// A declaration before the instantiation that spells the name in the same way.
pub fn restated(hit: &FilePosition, symbol: &Declared) -> Option<Probe> {
    let (text, start) = (&hit.source.text, start_of_instantiation(hit)?);
    let path = &text[path_around(hit).start..hit.offset];
    if path.starts_with(':') && hit.before()[..hit.offset - path.len()].ends_with('>') {
        return None;
    }
    let name = format!("_sextant_{}", hit.offset);
    let head = match symbol.declaration.kind.is_type() {
        true => format!("using {name} = {path}"),
        false => format!("auto {name} = &{path}"),
    };
    let tail = format!("{}{}; ", hit.word(), arguments(hit.after()).replace(['\r', '\n'], " "));
    Some(Probe::before(&hit.source.at(start), &head, &tail))
}

fn start_of_instantiation(hit: &FilePosition) -> Option<usize> {
    let statement = hit.before().rsplit([';', '{', '}']).next()?;
    let keyword = statement.rfind("template ")?;
    let line = &statement[statement[..keyword].rfind('\n').map_or(0, |end| end + 1)..];
    let rest = line.trim_start().trim_start_matches("extern").trim_start().strip_prefix("template ")?;
    (!rest.trim_start().starts_with('<')).then(|| hit.offset - line.len())
}

/// The template arguments with which a text begins.
fn arguments(text: &str) -> &str {
    let mut depth = 0;
    let end = text.find(|letter| {
        depth += i32::from(letter == '<') - i32::from(letter == '>');
        depth == 0
    });
    end.filter(|_| text.starts_with('<')).map_or("", |end| &text[..=end])
}

//! A Go program finds a name by a string through `reflect`, templates, directives and the linker's flags.

use std::path::Path;

use super::packages::{FAMILY, Go};
use crate::lang::Scopes;
use crate::lang::texts::{MAY_BE_LOOKED_UP, MAY_BE_PRINTED};
use crate::lang::texts::{is_a_field, is_comment, is_settings, is_whole_string, line_before, name_before};
use crate::lang::{Codebase, Declared, FilePosition, Reading, Strings};
use crate::os::files::has_extension;
use crate::text::paths::name_of;

const TEMPLATES: [&str; 5] = ["tmpl", "tpl", "gotmpl", "gohtml", "html"];
/// These take the names of members, in the standard library and in the common ones for tests.
const TAKE_MEMBERS: [&str; 5] = ["ByName(", "IgnoreFields(", ".On(", "AssertCalled(", ".Call("];

impl Strings for Go {
    fn may_be_named_in(&self, path: &Path) -> bool {
        is_settings(path)
            || has_extension(path, &TEMPLATES)
            || has_extension(path, &["s", "mk"])
            || name_of(path) == "Makefile"
    }

    fn read(&self, hit: &FilePosition, symbol: &Declared, codebase: &dyn Codebase) -> Reading {
        let (line, own) = (line_before(hit), symbol.declaration);
        let is_after_its_package =
            name_before(hit).is_some_and(|name| Some(name) == self.package_name(&symbol.place.source));
        if let Some(reading) = super::templates::read(hit, symbol, codebase) {
            return reading;
        }
        match () {
            () if own.local_to.is_some() => Reading::Other,
            () if line.starts_with("//go:linkname ") || line == "//export " || hit.before().ends_with('·') => {
                MAY_BE_LOOKED_UP
            }
            () if is_after_its_package && hit.after().starts_with('=') && own.kind.is_value() => MAY_BE_LOOKED_UP,
            () if is_printed(hit, symbol, is_after_its_package) => MAY_BE_PRINTED,
            () if is_whole_string(hit) && symbol.is_member && !codebase.code_with(FAMILY, &TAKE_MEMBERS).is_empty() => {
                MAY_BE_LOOKED_UP
            }
            () => Reading::Other,
        }
    }
}

/// `%T` prints a type after its package, and `%+v` the names of fields. An example's output is a comment.
fn is_printed(hit: &FilePosition, symbol: &Declared, is_after_its_package: bool) -> bool {
    let comment = hit.before().trim_end_matches(|letter| letter != '}').rsplit("\nfunc ").next().unwrap_or_default();
    let is_output = || hit.before()[comment.len().min(hit.offset)..].contains("// Output:");
    let shows_fields =
        || ["%+v", "%#v"].iter().any(|verb| hit.source.text.contains(verb)) && !hit.after().starts_with(": ");
    let is_shown = (symbol.declaration.kind.is_type() && is_after_its_package)
        || (is_a_field(symbol) && hit.after().starts_with(':') && hit.before().ends_with(['{', ' ']) && shows_fields());
    is_shown && name_of(hit.path()).ends_with("_test.go") && (!is_comment(hit) || is_output())
}

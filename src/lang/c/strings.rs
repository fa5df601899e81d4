//! A compiled program finds a name by a string only through the linker, the loader or a framework's tables.

use std::path::Path;

use super::units::{C, FAMILY};
use crate::lang::members::is_static;
use crate::lang::texts::MAY_BE_LOOKED_UP;
use crate::lang::texts::{is_comment, is_whole_string, line_before};
use crate::lang::{Codebase, Declared, FilePosition, Reading, Strings};
use crate::os::files::has_extension;
use crate::syntax::Grammar;

/// Files that tell a linker which names to export or to keep.
const LINKER_FILES: [&str; 9] = ["map", "sym", "syms", "symbols", "exp", "exports", "ver", "ld", "lds"];
const LOADERS: [&str; 2] = ["dlsym", "GetProcAddress"];
/// What loads a library from another language.
const BINDINGS: [&str; 4] = ["ctypes", "cffi", "ffi.", "DllImport"];
const ATTRIBUTES: [&str; 5] = ["alias", "weakref", "ifunc", "asm", "linker"];
const META_OBJECTS: [&str; 2] = ["invokeMethod", "setProperty"];

impl Strings for C {
    fn may_be_named_in(&self, path: &Path) -> bool {
        has_extension(path, &LINKER_FILES) || has_extension(path, &["py", "lua", "cs"])
    }

    fn read(&self, hit: &FilePosition, symbol: &Declared, codebase: &dyn Codebase) -> Reading {
        let own = symbol.declaration;
        let is_linked = !symbol.is_member && own.local_to.is_none() && (own.kind.is_function() || own.kind.is_value());
        let is_exported = is_linked && !is_static(symbol.place, own);
        let is_possible = match hit.syntax().grammar.map(Grammar::family) {
            _ if is_comment(hit) => false,
            None => is_exported,
            Some(FAMILY) if is_linked && ATTRIBUTES.iter().any(|word| line_before(hit).contains(word)) => true,
            Some(FAMILY) if !is_whole_string(hit) => false,
            Some(FAMILY) if symbol.is_member => !codebase.code_with(FAMILY, &META_OBJECTS).is_empty(),
            Some(FAMILY) => is_exported && !codebase.code_with(FAMILY, &LOADERS).is_empty(),
            Some(_) => is_exported && BINDINGS.iter().any(|word| hit.source.text.contains(word)),
        };
        if is_possible { MAY_BE_LOOKED_UP } else { Reading::Other }
    }
}

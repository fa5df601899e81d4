//! The language, its modules and its traits.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::lang::members::bases_of;
use crate::lang::rules::imports::wildcards;
use crate::lang::rules::interface::braced_bodies;
use crate::lang::{Codebase, FilePosition, Imports, Interface, Source, Types, owner_of, type_at};
use crate::os::files::has_extension;
use crate::syntax::Kind;
use crate::text::paths::{folder_of, name_of, stem_of};

pub const FAMILY: &str = "rust";
/// The files that are the module of their folder.
pub const ROOTS: [&str; 3] = ["mod.rs", "lib.rs", "main.rs"];
/// The language calls the methods of these.
const TRAITS: &str = "From TryFrom FromStr FromIterator IntoIterator Iterator Drop Deref DerefMut Display Debug PartialEq \
    PartialOrd Ord Hash Default Clone Index IndexMut Add Sub Mul Div Neg Not Future";

pub struct Rust;

impl Types for Rust {
    fn separates_fields_from_methods(&self) -> bool {
        true
    }

    fn is_called_implicitly(&self, method: &FilePosition) -> bool {
        let block = owner_of(method).filter(|owner| type_at(owner).is_some_and(|own| own.kind == Kind::Impl));
        block.is_some_and(|block| {
            bases_of(&block).next().is_some_and(|name| TRAITS.split_whitespace().any(|own| own == name))
        })
    }
}

impl Imports for Rust {
    fn module_name(&self, path: &Path) -> String {
        if path.ends_with("mod.rs") { name_of(folder_of(path)) } else { stem_of(path) }
    }

    fn imports_all_of(&self, source: &Source, module: &Path) -> bool {
        let (name, is_above) = (self.module_name(module), source.path.starts_with(module_at(module)));
        wildcards(source).any(|statement| statement.contains(&name) || (is_above && statement.contains("super::*")))
    }
}

impl Interface for Rust {
    fn hidden_bodies(&self, source: &Source) -> Vec<Range<usize>> {
        braced_bodies(source)
    }

    fn changes_ownership(&self, old: &Source, now: &Source) -> bool {
        let bears_on_it = |line: &&str| ["Copy", "Drop"].iter().any(|word| line.contains(word));
        old.exists && !old.text.lines().filter(bears_on_it).eq(now.text.lines().filter(bears_on_it))
    }

    fn is_seen_downstream(&self, words: &str) -> bool {
        words.split(' ').any(|word| ["pub", "impl", "macro_export"].contains(&word))
    }
}

/// A module is named by its folder: `src/a` for `src/a.rs`.
pub fn module_at(path: &Path) -> PathBuf {
    match ROOTS.iter().any(|name| path.ends_with(name)) {
        true => folder_of(path).to_owned(),
        false if has_extension(path, &["rs"]) => path.with_extension(""),
        false => path.to_owned(),
    }
}

/// The files that can be a module's own.
pub fn files_of_module(module: &Path, codebase: &dyn Codebase) -> Vec<Arc<Source>> {
    let all = ROOTS.iter().map(|name| module.join(name)).chain([module.with_extension("rs")]);
    all.filter(|path| codebase.has(path)).map(|path| codebase.source(&path)).collect()
}

pub fn manifest_of(path: &Path, codebase: &dyn Codebase) -> Option<PathBuf> {
    path.ancestors().map(|folder| folder.join("Cargo.toml")).find(|manifest| codebase.has(manifest))
}

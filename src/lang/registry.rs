//! Which language a file is in.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::c::C;
use super::ecmascript::EcmaScript;
use super::go::Go;
use super::java::Java;
use super::others::{CSharp, Dart, Lua, Unknown};
use super::php::Php;
use super::python::Python;
use super::rust::Rust;
use crate::lang::{FileNames, FilePosition, Language, Source};
use crate::syntax::Grammar;
use crate::text::paths::{name_of, stem_of};

pub fn of(path: &Path) -> &'static dyn Language {
    of_grammar(Grammar::of(path))
}

pub fn of_preset(preset: &crate::config::Preset) -> &'static dyn Language {
    of_grammar(Grammar::of_preset(preset))
}

fn of_grammar(grammar: Option<&Grammar>) -> &'static dyn Language {
    match grammar.map_or("", |grammar| grammar.name) {
        "c" => &C { is_cpp: false },
        "cpp" => &C { is_cpp: true },
        "javascript" => &EcmaScript { is_typed: false },
        "typescript" | "tsx" | "vue" | "svelte" => &EcmaScript { is_typed: true },
        "python" => &Python,
        "go" => &Go,
        "rust" => &Rust,
        "java" => &Java,
        "csharp" => &CSharp,
        "php" => &Php,
        "lua" => &Lua,
        "dart" => &Dart,
        _ => &Unknown,
    }
}

/// One of each family.
pub fn all() -> [&'static dyn Language; 10] {
    [&C { is_cpp: true }, &EcmaScript { is_typed: true }, &Python, &Go, &Rust, &Java, &CSharp, &Php, &Lua, &Dart]
}

pub fn file_names(paths: impl Iterator<Item = PathBuf>) -> FileNames {
    let mut names = FileNames::new();
    for path in paths {
        for name in BTreeSet::from([name_of(&path), stem_of(&path), of(&path).module_name(&path)]) {
            names.entry(name).or_default().push(path.clone());
        }
    }
    names
}

impl Source {
    pub fn language(&self) -> &'static dyn Language {
        of_grammar(self.syntax.grammar)
    }
}

impl FilePosition {
    pub fn language(&self) -> &'static dyn Language {
        self.source.language()
    }
}

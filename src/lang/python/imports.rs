//! Where an import leads. The search path may hold any folder, so each module with one of its names counts.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::modules::{FAMILY, Python, module_at};
use crate::lang::codebase::is_of;
use crate::lang::{Codebase, Edge, Imports, Maybe, Source};
use crate::locate::spellings;
use crate::syntax::words::split;
use crate::text::paths::{folder_of, name_of, stem_of};

impl Imports for Python {
    fn imports(&self, source: &Source, named: &dyn Fn(&str) -> Vec<PathBuf>, _: &dyn Codebase) -> Vec<Edge> {
        let Some(modules) = source.syntax.module_names() else { return vec![Edge::Unknown] };
        let edge = |span: &Range<usize>| {
            let written = &source.text[span.clone()];
            let dots = written.bytes().take_while(|byte| *byte == b'.').count();
            let package = source.path.ancestors().nth(dots).filter(|_| dots > 0).map(name_of);
            let names = split(written).texts().map(str::to_owned).chain(package);
            let files: Vec<PathBuf> = names.flat_map(|name| named(&name)).filter(|path| is_of(FAMILY, path)).collect();
            if files.is_empty() { Edge::External } else { Edge::Resolved(files) }
        };
        modules.iter().map(edge).collect()
    }

    fn declares_for_all(&self, source: &Source) -> Maybe {
        ["builtins", "__builtins__"].contains(&&*stem_of(&source.path)).into()
    }

    fn module_name(&self, path: &Path) -> String {
        stem_of(&module_at(path))
    }

    fn asks_for(&self, source: &Source, path: &Path) -> bool {
        source.syntax.imports(&self.module_name(path))
    }

    /// `from . import *` names its package by no word.
    fn imports_all_of(&self, source: &Source, module: &Path) -> bool {
        let name = self.module_name(module);
        let is_above = module.ends_with("__init__.py") && source.path.starts_with(folder_of(module));
        let names_it =
            |statement: &str| !spellings(statement, &name).is_empty() || (is_above && statement.contains(". import"));
        crate::lang::rules::imports::wildcards(source).any(names_it)
    }

    fn binds_the_head_of_a_path(&self) -> bool {
        true
    }

    fn manifests(&self) -> &'static [&'static str] {
        &["pyproject.toml", "poetry.lock", "uv.lock", "pdm.lock", "Pipfile.lock", "requirements.txt"]
    }
}

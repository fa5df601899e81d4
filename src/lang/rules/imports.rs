//! Which files a file imports, and what else bears on how it is read.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use crate::lang::{Codebase, Maybe, Source};
use crate::text::paths::stem_of;

/// Where one import leads.
#[derive(Debug, PartialEq)]
pub enum Edge {
    /// To one of these files of the project.
    Resolved(Vec<PathBuf>),
    /// Out of the project.
    External,
    /// To any file.
    Unknown,
}

/// Files, under each name that an import may use for them.
pub type FileNames = HashMap<String, Vec<PathBuf>>;

pub trait Imports {
    /// `named` gives the files of a name, those that are gone included.
    fn imports(&self, _: &Source, _named: &dyn Fn(&str) -> Vec<PathBuf>, _: &dyn Codebase) -> Vec<Edge> {
        vec![Edge::Unknown]
    }

    /// The files that may import this one, where a search of the text finds them all.
    fn importers(&self, _: &Path, _: &dyn Codebase) -> Option<Vec<PathBuf>> {
        None
    }

    /// Whether files that do not import it can use what it declares.
    fn declares_for_all(&self, _: &Source) -> Maybe {
        Maybe::Unknown
    }

    /// Whether the build makes every file import one of these. `settings` hold the build's flags.
    fn is_forced_on_all(&self, _: &BTreeSet<PathBuf>, _settings: &BTreeSet<PathBuf>) -> bool {
        false
    }

    /// The word by which an import names a file.
    fn module_name(&self, path: &Path) -> String {
        stem_of(path)
    }

    /// Whether a text asks for a file of this name, be that there or not.
    fn asks_for(&self, _: &Source, _path: &Path) -> bool {
        false
    }

    /// Whether a file imports every name of what may be this module.
    fn imports_all_of(&self, source: &Source, module: &Path) -> bool {
        let name = self.module_name(module);
        wildcards(source).any(|statement| statement.contains(&name))
    }

    /// Whether `import a.b` brings the name `a` into a file.
    fn binds_the_head_of_a_path(&self) -> bool {
        false
    }

    /// Whether a file of another type is read as code of this language.
    fn reads_as_code(&self, _: &Path, _: &dyn Codebase) -> bool {
        false
    }

    /// Whether a file of another type is read as code or as a module.
    fn reads(&self, path: &Path, codebase: &dyn Codebase) -> bool {
        self.reads_as_code(path, codebase)
    }

    /// Whether the compiler may have embedded a file that is gone.
    fn may_have_embedded(&self, _: &Path, _: &dyn Codebase) -> bool {
        false
    }

    /// Files that may write a name in other letters.
    fn files_with_other_spellings(&self, _name: &str, _: &dyn Codebase) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The names of the files that say which packages to install.
    fn manifests(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether a file of settings differs only in what has no bearing on imports.
    fn resolves_alike(&self, _old: &Source, _new: &Source) -> bool {
        false
    }

    /// A text that stands for a file which is not there.
    fn without_code(&self, _: &Source) -> String {
        String::new()
    }
}

/// A file's statements that import every name of a module.
pub fn wildcards(source: &Source) -> impl Iterator<Item = &str> {
    let all = source.syntax.import_statements().filter(|_| source.syntax.imports_every_name());
    all.map(|span| &source.text[span.clone()]).filter(|text| text.contains('*') && !text.contains("* as"))
}

//! The paths of a crate's modules, from its root.

use std::path::{Path, PathBuf};

use super::crates::{manifest_of, module_at};
use super::documentation::library_of;
use crate::lang::names::{import_at, top_declarations};
use crate::lang::rules::bindings::Import;
use crate::lang::{Codebase, FilePosition, Source};
use crate::syntax::Kind;
use crate::text::paths::folder_of;

/// How many imports a path is followed through.
const MAX_STEPS: usize = 4;

pub struct Crate {
    /// The folder of its root file.
    pub folder: PathBuf,
    /// What other crates call it, if it is a library.
    name: Option<String>,
}

impl Crate {
    pub fn around(file: &Path, codebase: &dyn Codebase) -> Option<Self> {
        let manifest = manifest_of(file, codebase)?;
        let is_root = |folder: &&Path| ["lib.rs", "main.rs"].iter().any(|name| codebase.has(&folder.join(name)));
        let folder =
            file.ancestors().skip(1).take_while(|folder| folder.starts_with(folder_of(&manifest))).find(is_root)?;
        let name = library_of(file, codebase).filter(|(_, root)| folder_of(root) == folder).map(|(name, _)| name);
        Some(Self { folder: folder.to_owned(), name })
    }

    /// A program beside a library is another crate.
    pub fn has(&self, file: &Path) -> bool {
        let is_a_program =
            file.starts_with(self.folder.join("bin")) || (self.name.is_some() && file == self.folder.join("main.rs"));
        file.starts_with(&self.folder) && !is_a_program
    }

    pub fn path_of(&self, file: &Path) -> Vec<String> {
        let module = module_at(file);
        module
            .strip_prefix(&self.folder)
            .unwrap_or(&module)
            .iter()
            .map(|name| name.to_string_lossy().into_owned())
            .collect()
    }

    /// That of the module around a place, which may be written inside its file.
    pub fn path_at(&self, place: &FilePosition) -> Vec<String> {
        let around = place
            .syntax()
            .around(place.offset)
            .filter(|own| own.kind == Kind::Module && own.name.start != place.offset);
        let mut inner: Vec<String> = around.map(|own| place.syntax().name(own).to_owned()).collect();
        inner.reverse();
        [self.path_of(place.path()), inner].concat()
    }

    /// Where a path that is written at a place leads. `None` for another crate's.
    pub fn resolve(&self, written: &str, place: &FilePosition) -> Option<Vec<String>> {
        let (mut written, mut place) = (written.to_owned(), place.clone());
        for _ in 0..MAX_STEPS {
            let mut names: Vec<String> = written.split("::").map(str::to_owned).collect();
            let is_inside = self.has(place.path()) && !place.syntax().is_in_comment(place.offset);
            let (mut path, first) = (self.path_at(&place), names[0].clone());
            match &*first {
                name if Some(name) == self.name.as_deref() && !is_inside => return Some(names.split_off(1)),
                "crate" if self.has(place.path()) => return Some(names.split_off(1)),
                "self" | "super" if self.has(place.path()) => {
                    let up = names.iter().filter(|name| *name == "super").count();
                    names.retain(|name| name != "self" && name != "super");
                    path.truncate(path.len().checked_sub(up)?);
                    return Some([path, names].concat());
                }
                _ if self.has(place.path()) && !top_declarations(&place.source, &first).is_empty() => {
                    return Some([self.path_of(place.path()), names].concat());
                }
                _ => {}
            }
            let is_the_name = |hit: &FilePosition| hit.word() == first && !hit.before().ends_with("::");
            let mut hits = crate::lang::code_hits(&place.source, &first).into_iter().filter(is_the_name);
            let hit = hits.clone().rfind(|hit| hit.offset <= place.offset).or(hits.next())?;
            let binding = import_at(&hit).filter(|binding| !binding.import.module.is_empty())?;
            names[0] = format!("{}::{}", binding.import.module, binding.import.name?);
            (written, place) = (names.join("::"), place.source.at(binding.item.start));
        }
        None
    }

    /// How a file writes a path from the root.
    pub fn written_in(&self, file: &Path, path: &[String]) -> String {
        self.written_from(self.has(file), path)
    }

    pub fn written_from(&self, is_inside: bool, path: &[String]) -> String {
        let root = self.name.as_deref().filter(|_| !is_inside).unwrap_or("crate");
        [root].into_iter().chain(path.iter().map(String::as_str)).collect::<Vec<_>>().join("::")
    }

    /// A private import for `file`, of what one at a place brings.
    pub fn rebased(&self, import: &Import, place: &FilePosition, file: &Path) -> Import {
        let module = self
            .resolve(&import.module, place)
            .map_or_else(|| import.module.clone(), |path| self.written_in(file, &path));
        let conditions = import.head.lines().filter(|line| line.starts_with("#[cfg"));
        Import {
            module,
            head: conditions.chain(["use"]).collect::<Vec<_>>().join("\n"),
            mark: String::new(),
            ..import.clone()
        }
    }
}

pub fn child_modules(source: &Source) -> Vec<&str> {
    source
        .syntax
        .declarations()
        .iter()
        .filter(|own| own.kind == Kind::Module)
        .map(|own| source.syntax.name(own))
        .collect()
}

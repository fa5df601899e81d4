//! From the name of a module to its file and back, by the folders alone.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tree_sitter::Node;

use super::modules::module_at;
use crate::lang::loading::Loader;
use crate::lang::names::{import_at, path_up_to};
use crate::lang::rules::bindings::{Import, Statement};
use crate::lang::tree::{field, nodes_around};
use crate::lang::{Codebase, FilePosition, Source};
use crate::text::paths::{folder_of, relative};

/// The head of an import under `if TYPE_CHECKING`.
pub const FOR_TYPES: &str = "TYPE_CHECKING";

pub struct Modules<'a> {
    codebase: &'a dyn Codebase,
    /// The folders at which absolute names start, the likeliest first.
    roots: Vec<PathBuf>,
    /// A file that will be there.
    new: PathBuf,
}

impl<'a> Modules<'a> {
    /// For the packages of these two files.
    pub fn of(old: &Path, new: &Path, codebase: &'a dyn Codebase) -> Self {
        let mut modules = Self { codebase, roots: Vec::new(), new: new.to_owned() };
        modules.roots = vec![modules.root_of(old), modules.root_of(new)];
        modules
    }

    /// An import shows where the name of a module starts, also in a package without `__init__.py`.
    pub fn learn(&mut self, module: &Path, written: &str) {
        let way = PathBuf::from(written.replace('.', "/"));
        if !written.starts_with('.') && written.contains('.') && module_at(module).ends_with(&way) {
            self.roots.splice(0..0, module_at(module).ancestors().nth(way.iter().count()).map(Path::to_owned));
        }
    }

    /// The folder above the outermost package around a file.
    fn root_of(&self, file: &Path) -> PathBuf {
        let packages = file.ancestors().skip(1).filter(|folder| self.codebase.has(&folder.join("__init__.py")));
        folder_of(packages.last().unwrap_or(file)).to_owned()
    }

    pub fn absolute(&self, file: &Path) -> String {
        let own = self.root_of(file);
        let root = self.roots.iter().find(|root| file.starts_with(root) && own.starts_with(root)).unwrap_or(&own);
        let is_elsewhere = *root != own && relative(root, file).starts_with("src/");
        relative(if is_elsewhere { &own } else { root }, &module_at(file)).replace('/', ".")
    }

    /// How `file` names a module: with dots if it would rather, and the two are in one package.
    pub fn name_in(&self, file: &Path, module: &Path, is_relative: bool) -> String {
        let (top, module_folder) = (self.root_of(file), module_at(module));
        let mut packages = file.ancestors().skip(1).take_while(|folder| *folder != top).enumerate();
        match packages.find(|(_, package)| module_folder.starts_with(package)).filter(|_| is_relative) {
            Some((levels, package)) => ".".repeat(levels + 1) + &relative(package, &module_folder).replace('/', "."),
            None => self.absolute(module),
        }
    }

    /// The project's file of a module that `file` names so.
    pub fn find(&self, file: &Path, written: &str) -> Option<PathBuf> {
        let names = written.trim_start_matches('.');
        let dots = written.len() - names.len();
        let starts: Vec<PathBuf> = match dots {
            0 => self.roots.iter().cloned().chain([self.root_of(file)]).collect(),
            _ => Vec::from_iter(file.ancestors().nth(dots).map(Path::to_owned)),
        };
        let modules = starts
            .into_iter()
            .map(|start| start.iter().chain(names.split('.').filter(|it| !it.is_empty()).map(AsRef::as_ref)).collect());
        let mut files = modules.flat_map(|module: PathBuf| [module.join("__init__.py"), module.with_extension("py")]);
        files.find(|path| *path == self.new || self.codebase.has(path))
    }

    /// The module that the dotted name which ends at a place stands for, with the import that gives it.
    pub fn meant_by(&self, last: &FilePosition) -> Option<(PathBuf, Import)> {
        let span = path_up_to(last, ".");
        let (head, written) = (last.source.at(span.start), &last.source.text[span]);
        let candidates = crate::lang::names::top_imports(&last.source).into_iter().map(|binding| binding.import);
        let exact = candidates.into_iter().find(|import| import.name.is_none() && import.module == written);
        let import = exact.or_else(|| Some(import_at(&head)?.import))?;
        let rest = &written[head.word().len()..];
        let whole = match &import.name {
            Some(name) => format!("{}{rest}", below(&import.module, name)),
            None if import.module.split('.').next() == Some(head.word()) => written.to_owned(),
            None => format!("{}{rest}", import.module),
        };
        Some((self.find(last.path(), &whole)?, import))
    }

    /// A module runs after the packages around it.
    fn with_packages(&self, file: &Path) -> Vec<PathBuf> {
        let packages = file.ancestors().skip(1).map(|folder| folder.join("__init__.py"));
        let mut all: Vec<PathBuf> =
            packages.take_while(|init| self.codebase.has(init)).filter(|init| init != file).collect();
        all.reverse();
        all.push(file.to_owned());
        all
    }
}

/// The name of what a package has.
pub fn below(package: &str, name: &str) -> String {
    format!("{package}{}{name}", if package.ends_with('.') { "" } else { "." })
}

/// Whether a place lies in an annotation of a function that is never evaluated.
pub fn is_in_a_lazy_annotation(place: &FilePosition) -> bool {
    let is_of_a_function = |node: Node| {
        node.kind() == "type"
            && node.parent().is_some_and(|it| it.kind().contains("parameter") || it.kind() == "function_definition")
    };
    (place.syntax().is_quoted(place.offset) || postpones_annotations(&place.source))
        && nodes_around(place).any(is_of_a_function)
}

pub fn postpones_annotations(source: &Source) -> bool {
    source.text.lines().any(|line| line.starts_with("from __future__") && line.contains("annotations"))
}

impl Loader for Modules<'_> {
    fn loads(&self, file: &Arc<Source>, _: &Statement, import: &Import) -> Vec<PathBuf> {
        let inner = import.name.as_ref().and_then(|name| self.find(&file.path, &below(&import.module, name)));
        let module = inner.or_else(|| self.find(&file.path, &import.module));
        module.filter(|_| import.head != FOR_TYPES).map_or_else(Vec::new, |module| self.with_packages(&module))
    }

    fn before(&self, file: &Path) -> Vec<PathBuf> {
        let mut all = self.with_packages(file);
        all.pop();
        all
    }

    fn copies(&self, import: &Import) -> bool {
        import.name.is_some()
    }

    fn is_lazy(&self, source: &Source, node: Node) -> bool {
        let is_a_body = |parent: Node| parent.kind() == "function_definition";
        match node.kind() {
            "lambda" | "type_alias_statement" => true,
            "block" => node.parent().is_some_and(|parent| {
                is_a_body(parent)
                    || field(source, parent, "condition").is_some_and(|test| test.ends_with("TYPE_CHECKING"))
            }),
            "type" => postpones_annotations(source),
            _ => false,
        }
    }
}

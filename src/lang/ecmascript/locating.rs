//! From a relative specifier to its file and back, and what runs when a module is loaded.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tree_sitter::Node;

use super::specifiers::{ENDINGS, in_style, resolve, specifiers};
use crate::lang::loading::Loader;
use crate::lang::names::uses_of;
use crate::lang::rules::bindings::{Import, Statement};
use crate::lang::tree::nodes_around;
use crate::lang::{FilePosition, Source};
use crate::syntax::{Declaration, Kind};
use crate::text::paths::{folder_of, joined, relative};

/// The head of `const { a } = require("m")`.
pub const REQUIRE: &str = "require";

const OF_TYPES: [&str; 8] = [
    "type_annotation",
    "type_arguments",
    "type_parameters",
    "type_alias_declaration",
    "interface_declaration",
    "implements_clause",
    "type_query",
    "type_identifier",
];

/// The project's modules, with one that will be there.
pub struct Modules<'a> {
    pub new: &'a Path,
    /// The specifiers that settings map, each with the file that the server found.
    pub mapped: Vec<(String, PathBuf)>,
}

impl Modules<'_> {
    pub fn find(&self, file: &Path, written: &str) -> Option<PathBuf> {
        if !written.starts_with('.') {
            return self.mapped.iter().find(|(own, _)| own == written).map(|(_, path)| path.clone());
        }
        let path = joined(folder_of(file), written);
        let is_new = bare(&path) == bare(self.new) || path.join("index") == bare(self.new);
        if is_new { Some(self.new.to_owned()) } else { resolve(&path).filter(|found| found.is_file()) }
    }
}

pub fn bare(path: &Path) -> PathBuf {
    let text = path.to_string_lossy();
    ENDINGS.iter().filter_map(|ending| text.strip_suffix(ending)).min_by_key(|rest| rest.len()).unwrap_or(&text).into()
}

pub fn dotted(folder: &Path, path: &Path) -> String {
    match relative(folder, path) {
        way if way.is_empty() => ".".to_owned(),
        way if way.starts_with("..") => way,
        way => format!("./{way}"),
    }
}

/// How `file` names `target`: with an ending if its other relative specifiers have one, or else those of `style`.
pub fn specifier_for(file: &Source, target: &Path, style: &Source) -> String {
    let sample = |source: &Source| {
        let written =
            specifiers(source).into_iter().map(|span| &source.text[span]).filter(|written| written.starts_with('.'));
        let mut paths = written.map(|written| joined(folder_of(&source.path), written));
        paths.find_map(|path| Some((resolve(&path).filter(|found| super::dialect::is_code(found))?, path)))
    };
    let path = match sample(file).or_else(|| sample(style)) {
        Some((old, written)) => in_style(&written, &old, target),
        None if !needs_endings(target, style) => bare(target),
        None => in_style(&bare(target).with_extension("js"), target, target),
    };
    dotted(folder_of(&file.path), &path)
}

/// Node.js finds no module without its ending, though it finds what is required.
fn needs_endings(target: &Path, style: &Source) -> bool {
    let says = |name: &str, words: &[&str]| {
        let nearest = target.ancestors().map(|folder| folder.join(name)).find(|file| file.is_file());
        nearest.is_some_and(|file| words.iter().any(|word| Source::read(&file).text.to_lowercase().contains(word)))
    };
    match crate::os::files::has_extension(target, &["ts", "tsx"]) {
        true => says("tsconfig.json", &["\"nodenext\"", "\"node16\""]),
        false => !style.text.contains("require(") && !style.text.contains("exports"),
    }
}

/// An import of `home`, as `file` writes it.
pub fn rebased(import: &Import, home: &Path, file: &Path) -> Import {
    let module = match import.module.starts_with('.') && folder_of(home) != folder_of(file) {
        true => dotted(folder_of(file), &joined(folder_of(home), &import.module)),
        false => import.module.clone(),
    };
    Import { module, ..import.clone() }
}

pub fn is_in_a_type(place: &FilePosition) -> bool {
    nodes_around(place).any(|node| OF_TYPES.contains(&node.kind()))
}

impl Loader for Modules<'_> {
    /// The compiler drops an import that only types use.
    fn loads(&self, file: &Arc<Source>, statement: &Statement, import: &Import) -> Vec<PathBuf> {
        let is_dropped = || {
            let is_typed = crate::os::files::has_extension(&file.path, &["ts", "tsx", "mts", "cts"]);
            is_typed
                && import.head == "import"
                && !import.local.is_empty()
                && uses_of(file, statement, import).iter().all(is_in_a_type)
        };
        let module =
            self.find(&file.path, &import.module).filter(|_| !import.head.ends_with(" type") && import.mark.is_empty());
        Vec::from_iter(module.filter(|_| !is_dropped()))
    }

    fn copies(&self, import: &Import) -> bool {
        import.head == REQUIRE || import.module.is_empty()
    }

    fn is_lazy(&self, source: &Source, node: Node) -> bool {
        let is_a_body = |parent: Node| {
            let is_a_function = ["function", "method_definition"].iter().any(|kind| parent.kind().contains(kind));
            is_a_function && (parent.child_by_field_name("body") == Some(node) || node.kind() == "formal_parameters")
        };
        let is_of_an_instance =
            node.kind().ends_with("field_definition") && !source.text[node.byte_range()].contains("static ");
        OF_TYPES.contains(&node.kind())
            || node.kind() == "export_clause"
            || is_of_an_instance
            || node.parent().is_some_and(is_a_body)
    }

    fn is_hoisted(&self, source: &Source, own: &Declaration) -> bool {
        own.kind == Kind::Function
            && own.span.start < own.name.start
            && source.text[own.span.start..own.name.start].contains("function")
    }
}

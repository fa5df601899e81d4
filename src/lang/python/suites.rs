//! The tests of a Python project, and what running a module may load.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Python;
use super::modules::FAMILY;
use super::pytest_runner::{Pytest, Settings};
use super::unittest::Unittest;
use crate::lang::codebase::is_of;
use crate::lang::rules::suites::{
    COMPUTES_AN_IMPORT, LISTS_A_FOLDER, STARTS_A_PROGRAM, is_given_a_computed_name, quoted_words, spelt,
};
use crate::lang::{Edge, Group, Imports, Loads, Runner, Source, Suite, Suites, is_named_as_a_test};
use crate::syntax::words::{first_word, is_name};
use crate::text::paths::name_of;

const STARTING_MODULES: [&str; 7] = ["subprocess", "pexpect", "sh", "plumbum", "ctypes", "cffi", "docker"];
const STARTING_CALLS: [&str; 11] = [
    "system",
    "popen",
    "execv",
    "execvp",
    "execve",
    "spawnv",
    "posix_spawn",
    "create_subprocess_exec",
    "create_subprocess_shell",
    "runpytest",
    "inline_run",
];
const STARTING_FIXTURES: [&str; 3] = ["pytester", "testdir", "script_runner"];
/// These import by a name, or run a text, that may come from anywhere.
const LOADING_MODULES: &[&str] = &[
    "doctest",
    "runpy",
    "pkgutil",
    "imp",
    "django",
    "alembic",
    "stevedore",
    "lazy_loader",
    "pydoc",
    "timeit",
    "cProfile",
    "code",
    "pkg_resources",
    "hydra",
    "jsonpickle",
    "shelve",
];
const LOADING_CALLS: &[&str] = &[
    "spec_from_file_location",
    "SourceFileLoader",
    "exec_module",
    "entry_points",
    "iter_entry_points",
    "load_setuptools_entrypoints",
    "exec",
    "eval",
    "import_string",
    "dictConfig",
    "fileConfig",
    "unsafe_load",
];
/// What these load names the modules of its classes.
const PICKLING_MODULES: [&str; 5] = ["pickle", "dill", "cloudpickle", "joblib", "torch"];
const UNPICKLING_CALLS: [&str; 3] = ["load", "loads", "Unpickler"];
const LISTING_CALLS: [&str; 7] = ["glob", "iglob", "rglob", "walk", "listdir", "scandir", "iterdir"];
/// A string without a dot names a module only near one of these.
const NAMING: [&str; 4] = ["import_module", "__import__", "importorskip", "pytest_plugins"];

impl Suites for Python {
    fn groups(&self, suite: &Suite) -> Vec<Group> {
        let group = |path: &PathBuf| {
            let (settings, source) = (Settings::around(path, suite), suite.codebase.source(path));
            let has_tests = source.text.contains("def test") || source.text.contains("TestCase");
            let is_a_test = settings.collects(&source)
                || (has_tests && (name_of(path).starts_with("test") || is_named_as_a_test(path)))
                || (source.text.contains("TestCase") && source.text.contains("def test") && suite.is_among_tests(path));
            let conftests = suite.above(path, &["conftest.py"]);
            let is_of_unittest = !settings.exist
                && conftests.is_empty()
                && source.text.contains("TestCase")
                && !source.text.contains("pytest");
            let plugins = settings.plugins.iter().flat_map(|name| modules(name, suite));
            let runner: &dyn Runner = if is_of_unittest { &Unittest } else { &Pytest };
            is_a_test.then(|| Group {
                tests: vec![path.clone()],
                needs: Ok(conftests.into_iter().chain(plugins).collect()),
                runner: Some(runner),
            })
        };
        let texts = suite
            .codebase
            .containing(">>> ")
            .into_iter()
            .filter(|path| !is_of(FAMILY, path) && Settings::around(path, suite).collects_text(path));
        let examples = Group {
            tests: texts.collect(),
            needs: Err("has examples that may import anything"),
            runner: Some(&Pytest),
        };
        let modules = suite.code(FAMILY).filter(|path| path.extension().is_some_and(|it| it == "py"));
        modules.filter_map(group).chain([examples]).collect()
    }

    fn loads(&self, source: &Arc<Source>, suite: &Suite) -> Loads {
        if let Some(why) = why_anything(source, suite) {
            return Err(why);
        }
        let mut files = suite.above(&source.path, &["__init__.py"]);
        for edge in self.imports(source, &|name| suite.named(name), suite.codebase) {
            match edge {
                Edge::Resolved(found) => files.extend(found),
                Edge::External => {}
                Edge::Unknown => return Err("could not be parsed"),
            }
        }
        let names_modules = NAMING.iter().any(|word| source.text.contains(word));
        let is_a_path = |word: &&str| {
            (names_modules || word.contains(['.', ':'])) && word.trim_start_matches('.').split(['.', ':']).all(is_name)
        };
        files.extend(quoted_words(&source.text).filter(is_a_path).flat_map(|path| modules(path, suite)));
        // The examples of its documentation.
        let examples =
            source.text.lines().filter(|line| line.trim_start().starts_with(">>>") && line.contains("import "));
        files.extend(examples.flat_map(str::split_whitespace).flat_map(|path| modules(path, suite)));
        // `from package import *` loads the modules that the package's `__all__` names.
        if source.path.ends_with("__init__.py") && source.text.contains("__all__") {
            let beside = |path: &PathBuf| path.starts_with(source.path.with_file_name(""));
            files.extend(quoted_words(&source.text).flat_map(|name| modules(name, suite)).filter(beside));
        }
        Ok(files)
    }

    fn runners(&self) -> &'static [&'static dyn Runner] {
        &[&Pytest, &Unittest]
    }
}

fn modules(path: &str, suite: &Suite) -> Vec<PathBuf> {
    path.split(['.', ':', ','])
        .flat_map(|name| suite.named(name))
        .filter(|file: &PathBuf| is_of(FAMILY, Path::new(file)))
        .collect()
}

fn why_anything(source: &Arc<Source>, suite: &Suite) -> Option<&'static str> {
    let imported: Vec<&str> = source
        .syntax
        .module_names()
        .unwrap_or_default()
        .iter()
        .map(|span| first_word(&source.text[span.clone()]))
        .collect();
    let imports = |modules: &[&str]| imported.iter().any(|name| modules.contains(name));
    let calls =
        |names: &[&str]| spelt(source, names).any(|hit| hit.site().is_call && !hit.before().ends_with("platform."));
    let is_computed =
        |hit: crate::lang::FilePosition| is_given_a_computed_name(&hit) || hit.syntax().is_renamed(hit.offset);
    if imports(&STARTING_MODULES) || calls(&STARTING_CALLS) || spelt(source, &STARTING_FIXTURES).next().is_some() {
        Some(STARTS_A_PROGRAM)
    } else if imports(LOADING_MODULES)
        || calls(LOADING_CALLS)
        || (imports(&PICKLING_MODULES) && calls(&UNPICKLING_CALLS))
        || spelt(source, &NAMING[..3]).any(is_computed)
    {
        Some(COMPUTES_AN_IMPORT)
    } else {
        (suite.is_among_tests(&source.path) && calls(&LISTING_CALLS)).then_some(LISTS_A_FOLDER)
    }
}

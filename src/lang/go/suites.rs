//! The tests of a Go module. Those of one package are one program.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Go;
use super::go_test::GoTest;
use super::imports::import_path;
use super::packages::FAMILY;
use crate::lang::codebase::is_of;
use crate::lang::rules::suites::{LISTS_A_FOLDER, STARTS_A_PROGRAM, quoted_words};
use crate::lang::runners::grouped;
use crate::lang::{Group, Loads, Runner, Source, Suite, Suites};
use crate::text::paths::{folder_of, name_of};

/// How the names of the functions begin that `go test` runs.
pub const STARTS: [&str; 4] = ["Test", "Benchmark", "Example", "Fuzz"];
const STARTING: [&str; 5] = ["os/exec", "plugin", "golang.org/x/tools/go/packages", "go/build", "go/importer"];

impl Suites for Go {
    fn groups(&self, suite: &Suite) -> Vec<Group> {
        let tests: Vec<PathBuf> = suite
            .code(FAMILY)
            .filter(|path| is_a_test(path) && !path.iter().any(|it| it == "testdata"))
            .cloned()
            .collect();
        let group = |(folder, tests): (PathBuf, Vec<&PathBuf>)| Group {
            tests: tests.into_iter().cloned().collect(),
            needs: Ok(files_in(&folder, suite).cloned().collect()),
            runner: Some(&GoTest),
        };
        grouped(&tests, |test| folder_of(test).to_owned()).into_iter().map(group).collect()
    }

    fn loads(&self, source: &Arc<Source>, suite: &Suite) -> Loads {
        let head = source.text.split("\nfunc ").next().unwrap_or_default();
        if quoted_words(head).any(|path| STARTING.contains(&path)) || source.text.contains("os.StartProcess(") {
            return Err(STARTS_A_PROGRAM);
        }
        if is_a_test(&source.path)
            && ["filepath.Walk", "fs.WalkDir(", "parser.ParseDir("].iter().any(|call| source.text.contains(call))
        {
            return Err(LISTS_A_FOLDER);
        }
        let folders = quoted_words(head).flat_map(|path| packages(suite).get(path)).flatten();
        Ok(folders.flat_map(|folder| files_in(folder, suite)).filter(|file| !is_a_test(file)).cloned().collect())
    }

    fn is_native(&self) -> bool {
        true
    }

    fn runners(&self) -> &'static [&'static dyn Runner] {
        &[&GoTest]
    }
}

fn is_a_test(path: &Path) -> bool {
    name_of(path).ends_with("_test.go")
}

fn files_in<'s>(folder: &'s Path, suite: &'s Suite) -> impl Iterator<Item = &'s PathBuf> {
    suite.below(folder).filter(move |path| folder_of(path) == folder && is_of(FAMILY, path))
}

/// The folders of the project's packages, by their import paths.
fn packages<'s>(suite: &'s Suite) -> &'s crate::lang::FileNames {
    suite.packages.get_or_init(|| {
        let folders: std::collections::BTreeSet<&Path> =
            suite.files.iter().filter(|path| is_of(FAMILY, path)).map(|path| folder_of(path)).collect();
        let mut packages = crate::lang::FileNames::new();
        for (path, folder) in folders.into_iter().filter_map(|folder| Some((import_path(folder)?, folder))) {
            packages.entry(path).or_default().push(folder.to_owned());
        }
        packages
    })
}

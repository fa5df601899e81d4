//! The command line of `go test`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::imports::{import_path, module_around};
use super::moves::constraints;
use crate::lang::runners::grouped;
use crate::lang::{Command, Invocation, Runner, Suite};
use crate::text::paths::{folder_of, joined, relative};

const VALUED: [&str; 10] =
    ["-run", "-count", "-timeout", "-tags", "-bench", "-skip", "-p", "-parallel", "-coverprofile", "-o"];

pub struct GoTest;

impl Runner for GoTest {
    fn names(&self) -> &'static [&'static [&'static str]] {
        &[&["go", "test"]]
    }

    fn commands(&self, tests: &[PathBuf], suite: &Suite) -> Vec<Command> {
        let module_of = |test: &Path| module_around(folder_of(test)).map_or(folder_of(test), |(top, _)| top).to_owned();
        let command = |(module, tests): (PathBuf, Vec<&PathBuf>)| {
            let ways: BTreeSet<String> = tests.iter().map(|test| relative(&module, folder_of(test))).collect();
            let tags: BTreeSet<String> =
                tests.iter().flat_map(|test| tags_for(&suite.codebase.source(test).text)).collect();
            let option = (!tags.is_empty()).then(|| ["-tags".to_owned(), Vec::from_iter(tags).join(",")]);
            let packages = ways.iter().map(|way| format!("./{way}").trim_end_matches('/').to_owned());
            Command::new(&module, &["go", "test"], option.into_iter().flatten().chain(packages))
        };
        grouped(tests, module_of).into_iter().map(command).collect()
    }

    fn has_run(&self, run: &Invocation, test: &Path, _: &Suite) -> bool {
        let (packages, folder) = (run.operands(&VALUED), folder_of(test));
        let takes = |word: &&str| match word.strip_suffix("...") {
            Some(above) => {
                folder.starts_with(joined(run.directory, above))
                    || import_path(folder).is_some_and(|own| format!("{own}/").starts_with(above))
            }
            None => {
                [folder, test].contains(&&*joined(run.directory, word))
                    || import_path(folder).is_some_and(|own| own == *word)
            }
        };
        if packages.is_empty() { folder == run.directory } else { packages.iter().any(takes) }
    }
}

/// Those that a file asks for, and that the go command does not set by itself.
fn tags_for(text: &str) -> Vec<String> {
    let words =
        text.lines().find_map(|line| line.strip_prefix("//go:build ")).unwrap_or_default().split([' ', '(', ')']);
    let is_own = |tag: &&str| {
        let names_a_platform = constraints(Path::new(&format!("a_{tag}.go"))) != constraints(Path::new("a.go"));
        crate::syntax::words::is_name(tag)
            && !["cgo", "unix", "race", "gc", "gccgo", "ignore"].contains(tag)
            && !names_a_platform
    };
    words.filter(is_own).map(str::to_owned).collect()
}

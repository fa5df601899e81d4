//! The command line of Jest.

use std::path::{Path, PathBuf};

use super::node_test::package_of;
use crate::lang::{Command, Invocation, Runner, Suite};

const VALUED: [&str; 7] = ["-t", "--testNamePattern", "-c", "--config", "--rootDir", "-w", "--maxWorkers"];

pub struct Jest;

impl Runner for Jest {
    fn names(&self) -> &'static [&'static [&'static str]] {
        &[&["jest"], &["npm", "test"], &["pnpm", "test"], &["yarn", "test"], &["run", "test"]]
    }

    fn commands(&self, tests: &[PathBuf], suite: &Suite) -> Vec<Command> {
        Command::with_paths(&["npx", "jest", "--runTestsByPath"], tests, |test| package_of(test, "jest", suite))
    }

    /// A filter is a regular expression for a path.
    fn has_run(&self, run: &Invocation, test: &Path, _: &Suite) -> bool {
        let (filters, path) = (run.operands(&VALUED), test.to_string_lossy());
        let matches = |word: &&str| {
            path.ends_with(word.trim_start_matches("./"))
                || regex::Regex::new(word).map_or(true, |it| it.is_match(&path))
        };
        filters.is_empty() || run.has("--findRelatedTests") || filters.iter().any(matches)
    }
}

//! The command line of Vitest.

use std::path::{Path, PathBuf};

use super::node_test::package_of;
use crate::lang::{Command, Invocation, Runner, Suite};

const VALUED: [&str; 9] =
    ["-t", "--testNamePattern", "-c", "--config", "-r", "--root", "--reporter", "--project", "--dir"];

pub struct Vitest;

impl Runner for Vitest {
    fn names(&self) -> &'static [&'static [&'static str]] {
        &[&["vitest"], &["npm", "test"], &["pnpm", "test"], &["yarn", "test"], &["run", "test"]]
    }

    fn commands(&self, tests: &[PathBuf], suite: &Suite) -> Vec<Command> {
        Command::with_paths(&["npx", "vitest", "run"], tests, |test| package_of(test, "vitest", suite))
    }

    /// A filter is any part of a path.
    fn has_run(&self, run: &Invocation, test: &Path, _: &Suite) -> bool {
        let mut filters = run.operands(&VALUED);
        filters.retain(|word| !["run", "watch"].contains(word));
        let is_a_part = |word: &&str| {
            test.to_string_lossy().contains(word.split(':').next().unwrap_or(word).trim_start_matches("./"))
        };
        filters.is_empty()
            || filters[0] == "related"
            || filters.iter().any(|word| word.contains('*') || is_a_part(word))
    }
}

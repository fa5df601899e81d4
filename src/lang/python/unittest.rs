//! The command line of `unittest`.

use std::path::{Path, PathBuf};

use super::pytest_runner::project_of;
use crate::lang::{Command, Invocation, Runner, Suite};
use crate::text::paths::relative;

pub struct Unittest;

impl Runner for Unittest {
    fn names(&self) -> &'static [&'static [&'static str]] {
        &[&["-m", "unittest"]]
    }

    fn commands(&self, tests: &[PathBuf], suite: &Suite) -> Vec<Command> {
        let python = if cfg!(windows) { "python" } else { "python3" };
        Command::with_paths(&[python, "-m", "unittest"], tests, |test| project_of(test, suite))
    }

    fn has_run(&self, run: &Invocation, test: &Path, _: &Suite) -> bool {
        let operands = run.operands(&["-k", "-s", "-p", "-t"]);
        if operands.first().is_none_or(|word| *word == "discover") {
            return run.takes_in(run.values(&["-s"]).into_iter().chain(operands.into_iter().skip(1)), test);
        }
        let dotted = |way: &str| format!("{}.", way.trim_start_matches("./").trim_end_matches(".py").replace('/', "."));
        operands.iter().any(|word| dotted(word).starts_with(&dotted(&relative(run.directory, test))))
    }
}

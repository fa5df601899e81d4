//! The command line of CTest, which builds nothing itself.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::units::is_unit;
use crate::lang::{BuiltTest, BuiltTests, Command, Invocation, Runner, Suite};
use crate::text::paths::relative;

pub struct Ctest;

/// The files that a user would call the test: its own units, or else the script or the input that it names.
pub fn files_of(test: &BuiltTest, build: &BuiltTests, suite: &Suite) -> Vec<PathBuf> {
    let sources = test.program.iter().filter_map(|name| build.targets.get(name)).flat_map(|target| &target.sources);
    let units: Vec<PathBuf> = sources.filter(|path| is_unit(path)).cloned().collect();
    let own = units.iter().filter(|path| suite.is_among_tests(path)).cloned().collect();
    let choices = [own, Vec::from_iter(test.files.first().cloned()), units];
    choices
        .into_iter()
        .find(|files: &Vec<PathBuf>| !files.is_empty())
        .unwrap_or_else(|| vec![build.source.join("CMakeLists.txt")])
}

/// Those of the tests in some files. `None` stands for names that only a built program tells.
fn names_of<'b>(files: &[PathBuf], build: &'b BuiltTests, suite: &Suite) -> BTreeSet<Option<&'b str>> {
    let tests = build.tests.iter().filter(|test| files_of(test, build, suite).iter().any(|file| files.contains(file)));
    tests.map(|test| test.name.as_deref()).collect()
}

impl Runner for Ctest {
    fn names(&self) -> &'static [&'static [&'static str]] {
        &[&["ctest"]]
    }

    fn commands(&self, tests: &[PathBuf], suite: &Suite) -> Vec<Command> {
        let mut commands = Vec::new();
        for build in suite.builds {
            let names: Option<Vec<String>> =
                names_of(tests, build, suite).into_iter().map(|name| name.map(regex::escape)).collect();
            if names.as_ref().is_some_and(Vec::is_empty) {
                continue;
            }
            let folder =
                build.build.as_ref().map_or_else(|| "build".to_owned(), |folder| relative(&build.source, folder));
            let filter = names.into_iter().flat_map(|names| ["-R".to_owned(), format!("^({})$", names.join("|"))]);
            commands.extend(build.build.is_none().then(|| Command::new(&build.source, &["cmake", "-B", &folder], [])));
            commands.push(Command::new(&build.source, &["cmake", "--build", &folder], []));
            commands.push(Command::new(
                &build.source,
                &["ctest", "--test-dir", &folder, "--output-on-failure"],
                filter,
            ));
        }
        commands
    }

    fn has_run(&self, run: &Invocation, test: &Path, suite: &Suite) -> bool {
        let Some(Ok(filter)) = run.values(&["-R", "--tests-regex"]).pop().map(regex::Regex::new) else { return true };
        let mut names = suite.builds.iter().flat_map(|build| names_of(&[test.to_owned()], build, suite));
        names.any(|name| name.is_none_or(|name| filter.is_match(name)))
    }
}

//! The tests of C and C++. Each may observe all that its program is linked from.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::ctest::{Ctest, files_of};
use super::units::is_unit;
use super::{C, FAMILY};
use crate::lang::rules::suites::{STARTS_A_PROGRAM, spelt};
use crate::lang::{BuiltTest, BuiltTests, Edge, Group, Imports, Loads, Runner, Source, Suite, Suites};

const STARTING: [&str; 12] = [
    "system",
    "popen",
    "execl",
    "execlp",
    "execv",
    "execvp",
    "execve",
    "posix_spawn",
    "posix_spawnp",
    "dlopen",
    "LoadLibrary",
    "CreateProcess",
];

impl Suites for C {
    fn groups(&self, suite: &Suite) -> Vec<Group> {
        let mut groups = Vec::new();
        for (build, test) in suite.builds.iter().flat_map(|build| build.tests.iter().map(move |test| (build, test))) {
            groups.push(Group {
                tests: files_of(test, build, suite),
                needs: linked_into(test, build),
                runner: Some(&Ctest),
            });
        }
        let run = groups.iter().flat_map(|group| group.tests.iter().chain(group.needs.iter().flatten()));
        let run: BTreeSet<&PathBuf> = run.collect();
        let others =
            suite.code(FAMILY).filter(|path| is_unit(path) && suite.is_among_tests(path) && !run.contains(path));
        let unknown = Group {
            tests: others.cloned().collect(),
            needs: Err("is run by no test that the build tells of"),
            runner: None,
        };
        groups.push(unknown);
        groups
    }

    fn loads(&self, source: &Arc<Source>, suite: &Suite) -> Loads {
        if spelt(source, &STARTING).any(|hit| hit.site().is_call && !hit.site().is_member) {
            return Err(STARTS_A_PROGRAM);
        }
        let mut files = Vec::new();
        for edge in self.imports(source, &|name| suite.named(name), suite.codebase) {
            match edge {
                Edge::Resolved(found) => files.extend(found),
                Edge::External => {}
                Edge::Unknown => return Err("includes what a macro names"),
            }
        }
        Ok(files)
    }

    fn is_native(&self) -> bool {
        true
    }

    fn runners(&self) -> &'static [&'static dyn Runner] {
        &[&Ctest]
    }
}

fn linked_into(test: &BuiltTest, build: &BuiltTests) -> Loads {
    let mut files = test.files.clone();
    for name in
        build.with_dependencies([test.program.as_ref().ok_or(STARTS_A_PROGRAM)?].into_iter().chain(&test.targets))
    {
        let target = build.targets.get(name).filter(|target| target.is_whole).ok_or("is built from generated code")?;
        files.extend(target.sources.iter().cloned());
    }
    Ok(files)
}

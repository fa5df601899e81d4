//! The command line of `node --test`.

use std::path::{Path, PathBuf};

use crate::lang::{Command, Invocation, Runner, Suite};
use crate::text::paths::folder_of;

const VALUED: [&str; 5] = ["--import", "--require", "-r", "--loader", "--test-name-pattern"];

pub struct NodeTest;

impl Runner for NodeTest {
    fn names(&self) -> &'static [&'static [&'static str]] {
        &[&["node", "--test"], &["tsx", "--test"]]
    }

    /// It takes the loaders that the package's own script gives.
    fn commands(&self, tests: &[PathBuf], suite: &Suite) -> Vec<Command> {
        let mut commands = Command::with_paths(&["node", "--test"], tests, |test| package_of(test, "", suite));
        for Command { directory, command } in &mut commands {
            let manifest =
                serde_json::from_str::<serde_json::Value>(&suite.codebase.source(&directory.join("package.json")).text);
            let script =
                manifest.ok().and_then(|all| shlex::split(all["scripts"]["test"].as_str()?)).unwrap_or_default();
            let own = Invocation { directory, arguments: &script };
            let loaders = VALUED[..4].iter().flat_map(|option| {
                own.values(&[option]).into_iter().map(move |value| [option, value].map(str::to_owned))
            });
            command.splice(2..2, loaders.flatten());
            if script.first().is_some_and(|program| program == "tsx") {
                command.splice(0..1, ["npx", "tsx"].map(str::to_owned));
            }
        }
        commands
    }

    fn has_run(&self, run: &Invocation, test: &Path, _: &Suite) -> bool {
        run.takes_in(run.operands(&VALUED), test)
    }
}

/// The folder of the nearest package that names a runner, or else of the nearest one.
pub fn package_of(test: &Path, runner: &str, suite: &Suite) -> PathBuf {
    let manifests = suite.above(test, &["package.json"]);
    let has_settings = |file: &Path| {
        ["js", "ts", "mjs", "mts", "cjs"]
            .iter()
            .any(|end| suite.files.contains(&file.with_file_name(format!("{runner}.config.{end}"))))
    };
    let naming = manifests.iter().find(|file| suite.codebase.source(file).text.contains(runner) || has_settings(file));
    naming.or(manifests.first()).map_or(suite.root_of(test), |file| folder_of(file)).to_owned()
}

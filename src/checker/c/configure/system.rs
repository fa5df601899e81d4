//! What Sextant needs of a build system, and what is the same for all of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use async_trait::async_trait;
use regex::Regex;
use tokio::process::Command;

use crate::checker::job::{Job, Output};
use crate::checker::{Complaint, Failure, Files};
use crate::config::Origin;

/// No library knows this kind of proxy, so a download fails before it connects to anything.
const NO_PROXY_AT_ALL: &str = "sextant-downloads-nothing://none";
const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "ftp_proxy", "all_proxy"];

#[async_trait]
pub trait System: Sync {
    /// Whether its name shows a file to be one of this system's scripts.
    fn is_script(&self, path: &Path) -> bool;

    /// The words with which a script can list a folder.
    fn listing_words(&self) -> &'static [&'static str];

    /// Parts of the messages of errors that nothing installed can mend.
    fn lasting_errors(&self) -> &'static [&'static str];

    /// The arguments that give the options of the user's build folder.
    fn options_of(&self, build: &Path, origin: &Origin) -> Vec<String>;

    /// The project's own options for its tests and examples.
    fn switches(&self, origin: &Origin, files: &Files) -> Vec<Switch>;

    /// The arguments to begin with, the most wanted first. Also the errors in what would have named some.
    async fn beginnings(&self, site: &Site<'_>) -> Result<(Vec<Vec<String>>, Vec<Complaint>), Failure>;

    /// Configures into the site's build folder, which is empty.
    async fn configure(&self, site: &Site<'_>, arguments: &[String]) -> Result<Output, Failure>;

    /// Those of a run that failed.
    fn errors(&self, site: &Site<'_>, printed: &Output) -> Vec<Complaint>;

    /// What a run that succeeded has left in the build folder. `None` if that cannot be read.
    fn facts(&self, site: &Site<'_>) -> Option<Facts>;
}

/// One run in a mirror.
pub struct Site<'a> {
    pub job: &'a Job,
    pub origin: &'a Origin,
    /// The mirror's folder of the top script.
    pub source: PathBuf,
    /// It lies beside the mirror.
    pub build: PathBuf,
}

/// An option that adds code to the build.
pub struct Switch {
    pub is_for_tests: bool,
    /// The arguments that turn it on and off.
    pub on: String,
    pub off: String,
}

/// With the real paths of the project.
#[derive(Default)]
pub struct Facts {
    /// The files that configuring read, or asked for.
    pub inputs: BTreeSet<PathBuf>,
    /// For each target that is linked: its flags and libraries.
    pub links: BTreeMap<String, Vec<String>>,
    /// The commands of the build that neither compile nor link.
    pub steps: BTreeSet<String>,
    pub tests: crate::lang::BuiltTests,
}

impl Site<'_> {
    pub fn command(&self) -> Command {
        let mut command = self.job.command(&self.job.about.program);
        for name in PROXY_VARIABLES {
            command.env(name, NO_PROXY_AT_ALL).env(name.to_uppercase(), NO_PROXY_AT_ALL);
        }
        command.env_remove("no_proxy").env_remove("NO_PROXY").env_remove("CLICOLOR_FORCE");
        command.env("GIT_ALLOW_PROTOCOL", "file").env("PIP_NO_INDEX", "1").env("CARGO_NET_OFFLINE", "true");
        command
    }

    /// A text without the places of this run, so that it is the same for both sides.
    pub fn plain(&self, text: &str) -> String {
        let mirror = self.job.mirror.as_ref().and_then(|mirror| mirror.base().file_name()).unwrap_or_default();
        let text = text.replace(&*self.build.to_string_lossy(), "<build>");
        self.job.text(&text).replace(&format!("../{}/", mirror.to_string_lossy()), "/")
    }

    /// The real path of a file that the system names, unless it lies in the build folder.
    pub fn input(&self, named: &Path) -> Option<PathBuf> {
        let seen = self.source.join(named);
        (!seen.starts_with(&self.build)).then(|| self.job.real(seen))
    }

    /// At the first of these places that is the project's, or else at its top script.
    pub fn complaint<'p>(&self, places: impl IntoIterator<Item = (&'p str, u32)>, message: &str) -> Complaint {
        let mut places = places.into_iter().filter_map(|(name, line)| Some((self.input(Path::new(name))?, line)));
        let (path, line) = places.find(|(path, _)| self.job.files.has(path)).unwrap_or((self.origin.script(), 1));
        let message = self.plain(message).split_whitespace().collect::<Vec<_>>().join(" ");
        Complaint { line, ..Complaint::of_file(path, message) }
    }
}

impl Switch {
    /// `None` for an option whose name does not say that it builds tests or examples.
    pub fn named(name: &str, [on, off]: [&str; 2]) -> Option<Self> {
        static WANTED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)(?:^|[_-]|build|unit)(?:(?<tests>tests?|testing)|examples?|samples?)$")
                .expect("it is valid")
        });
        const OTHERS: &str = "no not disable skip without exclude only system external download fetch install run fuzz \
            valgrind cuda gpu";
        let is_other = |word: &str| OTHERS.split_whitespace().any(|other| word.eq_ignore_ascii_case(other));
        let found = WANTED.captures(name).filter(|_| !name.split(['_', '-']).any(is_other))?;
        let is_for_tests = found.name("tests").is_some();
        Some(Self { is_for_tests, on: format!("-D{name}={on}"), off: format!("-D{name}={off}") })
    }
}

/// A link line repeats the compiler's flags, most of which mean nothing to the linker.
pub fn matters_to_linker(word: &str) -> bool {
    let is_of_compiler =
        ["-W", "-D", "-U", "-I", "-O", "-g", "-std=", "-pedantic"].iter().any(|it| word.starts_with(it));
    let is_a_name = ["-Wl,-rpath", "-Wl,-soname"].iter().any(|start| word.starts_with(start));
    !is_a_name && (word.starts_with("-Wl,") || !is_of_compiler)
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_options_that_add_tests_or_examples_are_switches() {
        let is_one = |name: &&str| super::Switch::named(name, ["ON", "OFF"]).is_some();
        assert!(["BUILD_TESTING", "ENABLE_CJSON_TEST", "JSON_BuildTests", "examples"].iter().all(is_one));
        assert!(!["USE_SYSTEM_GTEST", "DISABLE_TESTS", "USE_LATEST", "TESTS_VERBOSE"].iter().any(is_one));
    }
}

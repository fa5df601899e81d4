//! The project in which builds are looked for, and what is found there.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::c::configure::Scripts;
use super::{About, Build, Files};
use crate::config::{Caller, Launch, Preset};

/// Folders in which a project's files may be a sample for its tests, and no build of its own.
pub const TEST_DATA: [&str; 9] =
    ["test", "tests", "testdata", "test-data", "test_data", "fixtures", "__fixtures__", "testing", "__tests__"];

#[derive(Default)]
pub struct Found {
    pub builds: Vec<Arc<dyn Build>>,
    /// The checkers that the project uses and that cannot run here: each with its folder, and why.
    pub missing: Vec<(String, PathBuf, String)>,
    pub databases: Vec<Database>,
    /// The build systems that can tell the units of those for any state of the files.
    pub configurers: Vec<Arc<dyn Build>>,
    /// The files that hold the units' commands, where no server would look for them.
    pub files_of_flags: BTreeSet<PathBuf>,
    /// The builds as they were found, if comparing two sides has replaced some.
    pub(super) first_builds: Option<Vec<Arc<dyn Build>>>,
    /// The units whose commands may have changed, and whose compiler cannot be run.
    pub unjudged: Vec<PathBuf>,
}

/// What the builds are looked for in.
pub(super) struct Project<'a> {
    pub caller: &'a Caller,
    pub root: &'a Path,
    pub files: &'a Arc<Files>,
    /// The servers that the asker may use. A language without one is not checked.
    chosen: &'a [Preset],
    all: Vec<Preset>,
    cache: PathBuf,
}

/// Whether a folder lies among the data of a project's tests.
pub fn is_test_data(folder: &Path, root: &Path) -> bool {
    let above = folder.strip_prefix(root).ok().and_then(Path::parent);
    above.into_iter().flatten().any(|name| TEST_DATA.iter().any(|own| name == *own))
}

impl<'a> Project<'a> {
    pub fn new(caller: &'a Caller, chosen: &'a [Preset], root: &'a Path, files: &'a Arc<Files>) -> Self {
        Self { caller, root, files, chosen, all: caller.all_presets(), cache: caller.checks_folder(root) }
    }

    pub fn wants(&self, extension: &str) -> bool {
        self.chosen.iter().any(|preset| preset.covers(&Path::new("a").with_extension(extension)))
    }

    /// The usual server of the first of these extensions.
    pub fn usual_for(&self, extensions: &[String]) -> Option<&Preset> {
        let sample = Path::new("a").with_extension(extensions.first()?);
        self.all.iter().find(|preset| preset.is_usual_for(&sample))
    }

    pub fn allows(&self, checker: &str) -> bool {
        !self.caller.checks.disable.iter().any(|name| name == checker)
    }

    pub fn preset(&self, name: &str) -> Preset {
        self.all.iter().find(|preset| preset.name == name).cloned().unwrap_or_default()
    }

    /// How the server of a preset would be started in a folder.
    pub fn server(&self, preset: &str, folder: &Path) -> Launch {
        self.caller.launch(self.preset(preset), folder, folder, Value::Null)
    }

    /// A program, looked for where that server is, with the environment that it would get.
    pub fn launch(&self, preset: &str, program: &str, folder: &Path) -> Launch {
        let preset =
            Preset { command: vec![program.to_owned()], programs: Vec::new(), plugin: None, ..self.preset(preset) };
        self.caller.launch(preset, folder, folder, Value::Null)
    }

    /// `None` where the program was not found.
    pub fn about(&self, name: &str, subject: &Path, launch: &Launch) -> Option<About> {
        Some(About {
            name: name.to_owned(),
            directory: launch.root.clone(),
            subject: subject.to_owned(),
            program: launch.program.clone().ok()?,
            env: Arc::new(launch.env.clone()),
            cache: self.cache.clone(),
            ..About::default()
        })
    }
}

impl Found {
    /// All that follows from the present files without running anything.
    pub fn at_first(&self) -> impl Iterator<Item = &Arc<dyn Build>> {
        self.first_builds.as_ref().unwrap_or(&self.builds).iter().chain(&self.configurers)
    }

    pub(super) fn lacks(&mut self, name: &str, folder: &Path, why: &str) {
        self.missing.push((name.to_owned(), folder.to_owned(), why.to_owned()));
    }
}

#[derive(Clone)]
pub struct Database {
    pub(super) file: PathBuf,
    /// What it is made from, where Sextant can configure that.
    pub(super) scripts: Option<Arc<Scripts>>,
}

//! A project's build scripts as a [`Build`]: its run configures them, and its verdict names the [`Configuration`].

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use serde_json::json;

use super::cmake::CMake;
use super::configuration::Configuration;
use super::meson::Meson;
use super::strays::Strays;
use super::system::{Site, Switch, System};
use crate::checker::c::is_c;
use crate::checker::files::has_extension;
use crate::checker::job::Job;
use crate::checker::{About, Build, Complaint, Contents, Failure, Files, Part, Reached, Verdict, hash_of};
use crate::config::{BuildSystem, Origin};

/// The variables from which a build system takes its compilers, flags and packages.
const VARIABLES: [&str; 8] =
    ["CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "PKG_CONFIG_PATH", "VCPKG_ROOT"];
/// Installing a library changes one of these, and a script may have missed that library.
const INSTALLED: [&str; 3] = ["/usr/include", "/usr/local/include", "/opt/homebrew/include"];

pub struct Scripts {
    pub origin: Origin,
    about: About,
    system: &'static dyn System,
    /// The user's build folders among the files, whose scripts are generated.
    build_folders: Vec<PathBuf>,
    options: OnceLock<u64>,
}

/// What came of configuring with one set of arguments.
enum Attempt {
    /// With the file of its configuration, and what it read.
    Configured(PathBuf, BTreeSet<PathBuf>),
    Failed(Vec<Complaint>),
}

/// Which of the project's own options are on.
#[derive(Clone, Copy, PartialEq)]
struct Extras {
    tests: bool,
    examples: bool,
}

impl Scripts {
    pub fn new(origin: Origin, env: &BTreeMap<String, String>, files: &Files) -> Self {
        let name = origin.system.program();
        let about = About {
            name: name.to_owned(),
            directory: origin.source.clone(),
            subject: origin.script(),
            program: which::which_in(name, env.get("PATH"), &origin.source).unwrap_or_default(),
            env: Arc::new(env.clone()),
            cache: origin.cache.clone(),
            ..About::default()
        };
        let system: &dyn System = match origin.system {
            BuildSystem::CMake => &CMake,
            BuildSystem::Meson => &Meson,
        };
        let marks = files.workspace.files().chain(files.workspace.ignored_files());
        let marks = marks.filter(|path| path.ends_with("CMakeCache.txt") || path.ends_with("build.ninja"));
        let folders = marks.filter_map(|mark| Some(mark.parent()?.to_owned())).chain(origin.build.clone());
        let build_folders = folders.filter(|folder| !origin.source.starts_with(folder)).collect();
        Self { origin, about, system, build_folders, options: OnceLock::new() }
    }

    pub fn is_installed(&self) -> bool {
        self.about.program != Path::new("")
    }

    /// Whether a user's build has written it.
    pub fn is_output(&self, path: &Path) -> bool {
        self.build_folders.iter().any(|folder| path.starts_with(folder))
            || path.iter().any(|name| name == "CMakeFiles" || name == "cmake_install.cmake")
    }

    /// Whether its name shows it to be a script, or a template that one fills in.
    pub fn is_script(&self, path: &Path) -> bool {
        let is_a_template = has_extension(path, &["in"]) && is_c(&path.with_extension(""));
        (self.system.is_script(path) || is_a_template) && !self.is_output(path)
    }

    /// Whether a script lists a folder, so that the name of any file may matter.
    pub fn list_folders(&self, files: &Files) -> bool {
        self.system.listing_words().iter().any(|word| self.spelling(word, files).next().is_some())
    }

    /// The scripts whose text holds a word.
    pub fn spelling(&self, word: &str, files: &Files) -> impl Iterator<Item = PathBuf> {
        let on_disk = files.workspace.containing(word, false, &AtomicBool::new(false));
        let scripts = on_disk.into_iter().chain(files.replaced.keys().cloned());
        let scripts = scripts.filter(|path| self.is_script(path) && path.starts_with(&self.origin.source));
        scripts.filter(move |path| !files.replaced.contains_key(path) || files.source(path).text.contains(word))
    }

    /// The file of the configuration that a verdict stands for. `None` if configuring failed.
    pub fn outcome_of(verdict: &Verdict) -> Option<&Path> {
        verdict.parts.first()?.details.as_str().map(Path::new)
    }

    /// Tests and examples are given up, one after the other, where they do not configure.
    async fn configure_from(
        &self,
        site: &Site<'_>,
        beginning: &[String],
        errors: &mut Vec<Complaint>,
    ) -> Result<Option<(PathBuf, BTreeSet<PathBuf>)>, Failure> {
        // The options of a build with a database are what that database is judged by.
        let switches =
            if self.origin.is_private() { self.system.switches(&self.origin, &site.job.files) } else { Vec::new() };
        let mut next = Some(Extras::all_of(&switches));
        while let Some(extras) = next {
            let arguments: Vec<String> = beginning.iter().cloned().chain(extras.arguments(&switches)).collect();
            match self.attempt(site, &arguments).await? {
                Attempt::Configured(file, inputs) => return Ok(Some((file, inputs))),
                Attempt::Failed(own) => {
                    next = extras.fewer(&own);
                    errors.retain(|error| !own.contains(error));
                    // The last attempt asked for least, so its errors are the cause.
                    errors.splice(..0, own);
                }
            }
        }
        Ok(None)
    }

    /// The build folder starts empty, so no value outlives the script that set it.
    async fn attempt(&self, site: &Site<'_>, arguments: &[String]) -> Result<Attempt, Failure> {
        _ = std::fs::remove_dir_all(&site.build);
        std::fs::create_dir_all(&site.build)?;
        let strays = Strays::watch(site.job);
        let printed = self.system.configure(site, arguments).await?;
        if !printed.status.success() {
            let errors = self.system.errors(site, &printed);
            return if errors.is_empty() { Err(printed.failure()) } else { Ok(Attempt::Failed(errors)) };
        }
        let unread = || Failure::Unable("left no record of what it read".to_owned());
        let mut facts = self.system.facts(site).ok_or_else(unread)?;
        let inputs = std::mem::take(&mut facts.inputs);
        Ok(Attempt::Configured(Configuration::keep(site, facts, &strays.written())?, inputs))
    }
}

#[async_trait]
impl Build for Scripts {
    fn about(&self) -> &About {
        &self.about
    }

    fn is_code(&self, _: &Path) -> bool {
        false
    }

    fn is_settings(&self, _: &Path, _: &Files) -> bool {
        false
    }

    /// Which names matter depends on the state of the scripts, so `command` has them.
    fn may_read(&self, _: &Path) -> bool {
        false
    }

    fn packages(&self, _: &Files) -> u64 {
        *self.options.get_or_init(|| {
            let is_taken = |name: &str| VARIABLES.contains(&name) || name.starts_with("CMAKE_");
            let variables: Vec<_> = self.about.env.iter().filter(|(name, _)| is_taken(name)).collect();
            let options = self.origin.build.as_ref().map(|build| (build, self.system.options_of(build, &self.origin)));
            hash_of((variables, options, self.origin.is_private()))
        })
    }

    /// A file that a script lists must exist, and one that it finds by a pattern joins the build.
    fn command(&self, files: &Files) -> u64 {
        let takes_any = self.list_folders(files);
        let is_outside = |path: &Path| !path.starts_with(&self.origin.source);
        let matters = |path: &&PathBuf| {
            (is_c(path) || self.is_script(path) || (takes_any && !is_outside(path))) && !self.is_output(path)
        };
        hash_of(files.below(&self.origin.top).filter(matters).collect::<Vec<_>>())
    }

    /// A script may write anywhere among the sources, so nothing there is a link to the project.
    fn mirror(&self, files: &Files) -> Option<Contents> {
        let is_of_use = |path: &PathBuf| {
            (is_c(path) || self.is_script(path) || has_extension(path, &["in", "txt"])) && !self.is_output(path)
        };
        let also_copied = files.workspace.ignored_files().filter(is_of_use).collect();
        let output_names = vec!["node_modules".to_owned()];
        Some(Contents { also_copied, output_names, links_only_packages: true, ..Contents::default() })
    }

    fn is_mirrored(&self, path: &Path) -> bool {
        !self.is_output(path)
    }

    fn may_hold_paths(&self, path: &Path, _: &Files) -> bool {
        self.is_script(path)
    }

    /// The errors of a configuration that was given up stay in the verdict, or a broken test's script would pass.
    async fn run(&self, job: &Job) -> Result<Verdict, Failure> {
        let store = job.mirror.as_ref().map_or(&self.about.cache, |mirror| &mirror.store);
        let site =
            Site { job, origin: &self.origin, source: job.path(&self.origin.source), build: store.join("build") };
        let (beginnings, mut errors) = self.system.beginnings(&site).await?;
        let mut configured = None;
        for beginning in &beginnings {
            if configured.is_none() {
                configured = self.configure_from(&site, beginning, &mut errors).await?;
            }
        }
        _ = std::fs::remove_dir_all(&site.build);
        let (file, inputs) = configured.unzip();
        let mut reads = inputs.unwrap_or_default();
        let files = reads.iter().filter(|path| job.files.has(path)).cloned().collect();
        // Nothing tells how far a run got that failed.
        let may_be_cause = |path: &&PathBuf| file.is_none() || (!errors.is_empty() && self.is_script(path));
        reads.extend(job.files.below(&self.origin.top).filter(may_be_cause).cloned());
        reads.extend(file.clone().into_iter().chain(INSTALLED.map(PathBuf::from)));
        let is_lasting = |error: &Complaint| self.system.lasting_errors().iter().any(|it| error.message.contains(it));
        let is_passing = file.is_none() && !errors.iter().all(is_lasting);
        let reached = if file.is_some() { Reached::End } else { Reached::OwnErrors };
        let part = Part { files, errors, reached, details: json!(file), ..Part::default() };
        Ok(Verdict { parts: vec![part], reads, is_passing })
    }
}

impl Extras {
    fn all_of(switches: &[Switch]) -> Self {
        let has = |for_tests: bool| switches.iter().any(|switch| switch.is_for_tests == for_tests);
        Self { tests: has(true), examples: has(false) }
    }

    fn arguments(self, switches: &[Switch]) -> impl Iterator<Item = String> {
        let is_on = move |switch: &Switch| if switch.is_for_tests { self.tests } else { self.examples };
        switches.iter().map(move |switch| if is_on(switch) { &switch.on } else { &switch.off }.clone())
    }

    /// What to try after these errors.
    fn fewer(self, errors: &[Complaint]) -> Option<Self> {
        let is_of_examples = |error: &Complaint| {
            let folder = error.path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
            folder.contains("example") || folder.contains("sample")
        };
        match self {
            Self { tests: true, examples: true } if errors.iter().any(is_of_examples) => {
                Some(Self { examples: false, ..self })
            }
            Self { tests: true, .. } => Some(Self { tests: false, ..self }),
            Self { examples: true, .. } => Some(Self { examples: false, ..self }),
            _ => None,
        }
    }
}

//! Rust: `cargo check` of a workspace with all its targets.
//!
//! Both the present and the baseline are built in one mirror, so the dependencies are built once, and neither the
//! project's lock file nor its `target` is touched.

mod conditions;
mod originals;
mod report;
mod strays;
mod stubs;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::files::{has_extension, has_name};
use super::job::output;
use super::project::{Found, Project};
use super::{About, Build, Contents, Failure, Files, Job, Part, Verdict, hash_of};
use crate::lang::{FilePosition, Source};
use crate::text::uri::real_path;

const SETTINGS: [&str; 6] =
    ["Cargo.toml", "Cargo.lock", "rust-toolchain", "rust-toolchain.toml", ".cargo/config.toml", ".cargo/config"];

#[derive(Clone)]
struct Cargo {
    about: About,
    /// The folders of all the project's packages.
    packages: Arc<Vec<PathBuf>>,
    options: Options,
    /// The files that it is made to take in. With any, it judges only those.
    strays: Vec<PathBuf>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct Options {
    has_all_features: bool,
    goes_past_errors: bool,
}

pub(super) fn find(project: &Project, found: &mut Found) {
    let manifests: Vec<&PathBuf> = project.files.named("Cargo.toml").filter(|_| project.wants("rs")).collect();
    let packages: Arc<Vec<PathBuf>> =
        Arc::new(manifests.iter().filter_map(|path| Some(path.parent()?.to_owned())).collect());
    for manifest in manifests.into_iter().filter(|manifest| is_a_workspace(manifest, project.files)) {
        let folder = manifest.parent().unwrap_or(manifest);
        match project.about("cargo", manifest, &project.launch("rust-analyzer", "cargo", folder)) {
            Some(about) => {
                let (options, strays) = Default::default();
                found.builds.push(Arc::new(Cargo { about, packages: packages.clone(), options, strays }))
            }
            None => found.lacks("cargo", folder, "it is not on PATH"),
        }
    }
}

fn read(manifest: &Path, files: &Files) -> Value {
    toml::from_str(&files.source(manifest).text).unwrap_or_default()
}

/// A package below a workspace is its member, unless that excludes it.
fn is_a_workspace(manifest: &Path, files: &Files) -> bool {
    let above = manifest
        .ancestors()
        .skip(2)
        .map(|folder| (folder, folder.join("Cargo.toml")))
        .filter(|(_, file)| files.has(file));
    let mut workspaces =
        above.map(|(folder, file)| (folder, read(&file, files)["workspace"].take())).filter(|(_, it)| !it.is_null());
    let is_excluded = |(folder, workspace): (&Path, Value)| {
        crate::wire::each(&workspace["exclude"])
            .iter()
            .filter_map(Value::as_str)
            .any(|name| manifest.starts_with(folder.join(name)))
    };
    !read(manifest, files)["workspace"].is_null() || workspaces.next().is_none_or(is_excluded)
}

/// Every `path` in a manifest, at any depth.
fn paths_in(value: &Value) -> Vec<&str> {
    match value {
        Value::Object(table) => {
            table.get("path").and_then(Value::as_str).into_iter().chain(table.values().flat_map(paths_in)).collect()
        }
        Value::Array(items) => items.iter().flat_map(paths_in).collect(),
        _ => Vec::new(),
    }
}

#[async_trait]
impl Build for Cargo {
    fn about(&self) -> &About {
        &self.about
    }

    fn is_code(&self, path: &Path) -> bool {
        has_extension(path, &["rs"])
    }

    fn is_settings(&self, path: &Path, _: &Files) -> bool {
        let folder =
            |name: &&str| path.ancestors().nth(Path::new(name).iter().count()).filter(|_| path.ends_with(name));
        SETTINGS.iter().find_map(folder).is_some_and(|folder| {
            self.about.directory.starts_with(folder)
                || path.ends_with("Cargo.toml") && folder.starts_with(&self.about.directory)
        })
    }

    /// A macro or a build script can read any file.
    fn may_read(&self, _: &Path) -> bool {
        true
    }

    fn is_mirrored(&self, path: &Path) -> bool {
        self.packages.iter().any(|folder| path.starts_with(folder)) || self.is_code(path) || has_name(path, &SETTINGS)
    }

    fn widened(&self) -> Option<Arc<dyn Build>> {
        self.with(Options { has_all_features: true, ..self.options })
    }

    fn is_widened(&self) -> bool {
        self.options.has_all_features
    }

    fn unblocked(&self) -> Option<Arc<dyn Build>> {
        self.with(Options { goes_past_errors: true, ..self.options })
    }

    fn taking_in(&self, strays: &[PathBuf], files: &Files) -> Option<Arc<dyn Build>> {
        let strays = Vec::from_iter(strays.iter().filter(|path| strays::can_be_taken_in(path, files)).cloned());
        let (about, options) = (About { variant: "strays".to_owned(), ..self.about.clone() }, Options::default());
        (!strays.is_empty()).then(|| Arc::new(Self { about, options, strays, packages: self.packages.clone() }) as _)
    }

    fn command(&self, _: &Files) -> u64 {
        hash_of(&self.strays)
    }

    fn predecessor(&self) -> Option<Arc<dyn Build>> {
        self.with(Options { goes_past_errors: false, ..self.options })
    }

    fn mirror(&self, files: &Files) -> Option<Contents> {
        let locks = self.packages.iter().map(|folder| folder.join("Cargo.lock")).filter(|path| files.exists(path));
        let targets =
            self.packages.iter().map(|folder| folder.join("target")).filter(|path| files.below(path).next().is_none());
        Some(Contents { also_copied: locks.collect(), outputs: targets.collect(), ..Contents::default() })
    }

    fn has_list(&self) -> bool {
        true
    }

    /// The files in its folder and in those of its path dependencies, and any other whose name their code spells.
    async fn list(&self, job: &Job) -> Result<Vec<PathBuf>, Failure> {
        let (mut folders, mut reads) = (vec![self.about.directory.clone()], BTreeSet::<PathBuf>::new());
        while let Some(folder) = folders.pop() {
            for path in job.files.below(&folder) {
                if reads.insert(path.clone()) && path.ends_with("Cargo.toml") {
                    let manifest = read(path, &job.files);
                    folders.extend(paths_in(&manifest).into_iter().map(|inner| real_path(&path.with_file_name(inner))));
                    // It may take its dependencies from a workspace above it.
                    let above = path.ancestors().skip(2).map(|folder| folder.join("Cargo.toml"));
                    folders.extend(above.filter(|manifest| job.files.has(manifest)));
                }
            }
        }
        let leading_out: Vec<_> = reads
            .iter()
            .filter(|path| self.is_code(path))
            .map(|path| job.files.source(path))
            .filter(|it| it.text.contains("../"))
            .collect();
        let quoted = leading_out
            .iter()
            .flat_map(|source| source.text.split('"').filter(|part| part.contains("../") && !part.contains('\n')));
        let ends: BTreeSet<&str> =
            quoted.filter_map(|part| part.rsplit("../").next()).filter(|end| !end.is_empty()).collect();
        let is_named = |path: &&PathBuf| ends.iter().any(|end| path.ancestors().any(|part| part.ends_with(end)));
        reads.extend(job.files.all().iter().filter(is_named).cloned());
        Ok(reads.into_iter().collect())
    }

    async fn run(&self, job: &Job) -> Result<Verdict, Failure> {
        match &job.earlier {
            Some(earlier) => stubs::past_errors(self, job, earlier).await,
            None if self.strays.is_empty() => self.check(job).await,
            None => strays::judge(self, job).await,
        }
    }

    fn may_skip(&self, _: &Part, source: &Source) -> bool {
        source.text.contains("cfg")
    }

    async fn skipped(&self, job: &Job, parts: &[&Part], places: &[FilePosition]) -> Result<Vec<FilePosition>, Failure> {
        conditions::skipped(job, parts, places).await
    }
}

impl Cargo {
    /// `None` if it has these options already.
    fn with(&self, options: Options) -> Option<Arc<dyn Build>> {
        let variant = if options == Options::default() { String::new() } else { format!("{options:?}") };
        let about = About { variant, ..self.about.clone() };
        (options != self.options && self.strays.is_empty())
            .then(|| Arc::new(Self { about, options, ..self.clone() }) as _)
    }

    async fn check(&self, job: &Job) -> Result<Verdict, Failure> {
        if !job.files.exists(&self.about.subject) {
            return Ok(Verdict::default());
        }
        let (target, has_all_features) = (job.kept("target")?, self.options.has_all_features);
        let cargo = |words: &[&str]| {
            let mut command = job.command(&self.about.program);
            command
                .args(words)
                .env("CARGO_TARGET_DIR", &target)
                .env("CARGO_BUILD_BUILD_DIR", &target)
                .env("CARGO_TERM_COLOR", "never");
            command
        };
        let mut check =
            cargo(&["check", "--quiet", "--workspace", "--all-targets", "--keep-going", "--message-format=json"]);
        check.args(has_all_features.then_some("--all-features"));
        let began = std::time::SystemTime::now();
        let printed = output(check, b"").await?;
        let metadata = match printed.status.code() {
            Some(0) => None,
            Some(101) => Some(output(cargo(&["metadata", "--no-deps", "--format-version=1"]), b"").await?.stdout),
            _ => return Err(printed.failure()),
        };
        let report = report::Report { job, printed: &printed, target: &target, began, has_all_features };
        let mut verdict = report.verdict(metadata.as_deref())?;
        verdict.reads.extend(self.list(job).await?);
        verdict.reads.insert(self.about.directory.join("Cargo.lock"));
        Ok(verdict)
    }
}

//! Go: the compiler on a module's packages and their tests, through `go list -export`, which links and runs nothing.
//!
//! It needs no mirror. The go command takes other texts as an overlay, and its cache is safe to share with the user.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use regex::Regex;
use serde::Deserialize;
use serde_json::json;

use super::files::{has_extension, has_name};
use super::job::output;
use super::project::{Found, Project};
use super::verdict::Unit;
use super::{About, Build, Complaint, Content, Contents, Failure, Files, Job, Part, Reached, Verdict};

const FIELDS: &str = "-json=Dir,Name,ImportPath,Standard,DepOnly,Export,GoFiles,CgoFiles,EmbedFiles,Error,Module";
const MODULE_FILES: [&str; 5] = ["go.mod", "go.sum", "go.work", "go.work.sum", "modules.txt"];

struct Go(About);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Package {
    dir: PathBuf,
    name: String,
    import_path: String,
    standard: bool,
    /// It is only there because one of the module's imports it.
    dep_only: bool,
    /// The compiled package.
    export: String,
    go_files: Vec<PathBuf>,
    cgo_files: Vec<PathBuf>,
    embed_files: Vec<PathBuf>,
    error: Option<Error>,
    module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Module {
    go_mod: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Error {
    pos: String,
    err: String,
}

pub(super) fn find(project: &Project, found: &mut Found) {
    // The go command itself passes over these.
    let is_passed_over = |path: &Path| {
        let names = path.strip_prefix(project.root).into_iter().flatten().map(|name| name.to_string_lossy());
        names.into_iter().any(|name| name == "testdata" || name == "vendor" || name.starts_with(['.', '_']))
    };
    for manifest in project.files.named("go.mod").filter(|path| project.wants("go") && !is_passed_over(path)) {
        let folder = manifest.parent().unwrap_or(manifest);
        match project.about("go", manifest, &project.launch("gopls", "go", folder)) {
            Some(about) => {
                found.builds.push(Arc::new(Go(About { server_stands_in: true, agrees_with_server: true, ..about })))
            }
            None => found.lacks("go", folder, "it is not on PATH"),
        }
    }
}

#[async_trait]
impl Build for Go {
    fn about(&self) -> &About {
        &self.0
    }

    fn is_code(&self, path: &Path) -> bool {
        has_extension(path, &["go"])
    }

    fn is_settings(&self, path: &Path, _: &Files) -> bool {
        let folder = path
            .parent()
            .map(|folder| if folder.ends_with("vendor") { folder.parent().unwrap_or(folder) } else { folder });
        has_name(path, &MODULE_FILES) && folder.is_some_and(|folder| self.0.directory.starts_with(folder))
    }

    fn steers_imports(&self, path: &Path) -> bool {
        has_name(path, &MODULE_FILES)
    }

    /// Any file can be embedded.
    fn may_read(&self, _: &Path) -> bool {
        true
    }

    fn mirror(&self, _: &Files) -> Option<Contents> {
        None
    }

    fn has_list(&self) -> bool {
        true
    }

    async fn list(&self, job: &Job) -> Result<Vec<PathBuf>, Failure> {
        Ok(self.verdict(job, &[]).await?.reads.into_iter().collect())
    }

    async fn run(&self, job: &Job) -> Result<Verdict, Failure> {
        // Without `-e` the compiler stops at ten errors.
        self.verdict(job, &["-export", "-gcflags=-e"]).await
    }
}

impl Go {
    async fn verdict(&self, job: &Job, flags: &[&str]) -> Result<Verdict, Failure> {
        if !job.files.exists(&self.0.subject) {
            return Ok(Verdict::default());
        }
        let mut command = job.command(&self.0.program);
        command.args(["list", "-e", "-test", "-deps", "-buildvcs=false", FIELDS]).args(flags);
        let overlay = (!job.files.replaced.is_empty()).then(|| job.kept("overlay")).transpose()?;
        if let Some(folder) = &overlay {
            command.arg("-overlay").arg(write_overlay(folder, &job.files)?);
        }
        command.arg("./...");
        let printed = output(command, b"").await;
        _ = overlay.map(std::fs::remove_dir_all);
        let printed = printed?;
        let packages: Result<Vec<Package>, _> =
            serde_json::Deserializer::from_str(&printed.stdout).into_iter().collect();
        match packages {
            Ok(packages) if printed.status.success() => Ok(self.read(&packages, job)),
            // It ends so, with `go:` or the file's name before its message, when it cannot load the module.
            _ if printed.status.code() == Some(1) && printed.stdout.is_empty() => {
                let files = job.files.below(&self.0.directory).filter(|path| self.is_code(path)).cloned().collect();
                let message =
                    printed.stderr.lines().filter(|line| !line.starts_with("go: downloading")).collect::<Vec<_>>();
                Ok(Verdict::refused(self.0.subject.clone(), message.join("\n"), files))
            }
            _ => Err(printed.failure()),
        }
    }

    fn read(&self, packages: &[Package], job: &Job) -> Verdict {
        let mut verdict = Verdict::default();
        for package in packages.iter().filter(|package| !package.standard && !package.import_path.ends_with(".test")) {
            let named =
                |names: &[PathBuf]| names.iter().map(|name| job.real(package.dir.join(name))).collect::<Vec<_>>();
            let files = [named(&package.go_files), named(&package.cgo_files)].concat();
            let is_own = package.dir.is_absolute() && !job.files.workspace.is_dependency(&package.dir);
            if is_own {
                // Those that a constraint leaves out may come in with their next edit.
                let beside = job.files.below(&package.dir).filter(|path| path.parent() == Some(&package.dir));
                let beside = beside
                    .filter(|path| has_extension(path, &["go", "s", "c", "h", "cc", "cpp", "m", "syso"]))
                    .cloned();
                verdict.reads.extend(
                    beside.chain(files.clone()).chain(named(&package.embed_files)).chain(package.module.go_mod.clone()),
                );
            }
            let mut errors =
                package.error.as_ref().map(|error| self.errors_of(error, files.first(), job)).unwrap_or_default();
            let is_from_compiler = package.error.as_ref().is_some_and(|error| error.err.starts_with('#'));
            verdict.is_passing |= package.error.is_some() && !is_own && package.dep_only && !is_from_compiler;
            let reached = match &package.error {
                None if package.export.is_empty() => Reached::Nothing,
                Some(error) if !is_from_compiler || error.err.contains("syntax error") => Reached::OwnErrors,
                _ => Reached::End,
            };
            errors.extend(lacks_main(package, &files, &job.files).filter(|_| !package.export.is_empty()));
            if is_own || !errors.is_empty() {
                verdict.parts.push(Part { files, errors, reached, ..Part::default() });
            }
        }
        verdict
    }

    fn errors_of(&self, Error { pos, err }: &Error, first: Option<&PathBuf>, job: &Job) -> Vec<Complaint> {
        static LINE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^(\S.*?\.\w+):(\d+)(?::(\d+))?: (.*)$").expect("it is valid"));
        let text = if pos.is_empty() { err.clone() } else { format!("{pos}: {err}") };
        let mut errors = Vec::<Complaint>::new();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            if let Some(found) = LINE.captures(line) {
                let number =
                    |group: usize| found.get(group).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(1);
                let (path, message) = (overlaid(job.real(&found[1]), job), found[4].to_owned());
                errors.push(Complaint {
                    path,
                    line: number(2),
                    column: number(3),
                    unit: Unit::Bytes,
                    code: None,
                    message,
                });
            } else if let Some(error) = errors.last_mut() {
                error.message.extend(["\n", line]);
            }
        }
        if errors.is_empty() {
            errors.push(Complaint::of_file(first.unwrap_or(&self.0.subject).clone(), err.clone()));
        }
        errors
    }
}

/// Only the linker would say so.
fn lacks_main(package: &Package, sources: &[PathBuf], files: &Files) -> Option<Complaint> {
    static MAIN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\bfunc\s+main\s*\(").expect("it is valid"));
    let is_a_program = package.name == "main" && !package.import_path.contains(' ');
    let lacks_it = is_a_program && !sources.iter().any(|path| MAIN.is_match(&files.source(path).text));
    let message = "function main is undeclared in the main package".to_owned();
    sources.first().filter(|_| lacks_it).map(|path| Complaint::of_file(path.clone(), message))
}

/// Each replaced file is written under its number and its own name. Returns the file that lists them.
fn write_overlay(folder: &Path, files: &Files) -> Result<PathBuf, Failure> {
    let mut replacements = BTreeMap::new();
    std::fs::create_dir_all(folder)?;
    for (number, (path, content)) in files.replaced.iter().enumerate() {
        let place = folder.join(format!("{number}-{}", path.file_name().unwrap_or_default().display()));
        let replacement = match content {
            Content::Absent => PathBuf::new(),
            Content::Bytes(_) if crate::config::is_secret(path) => std::fs::write(&place, "").map(|()| place)?,
            Content::Bytes(bytes) => std::fs::write(&place, bytes).map(|()| place)?,
            Content::Link(target) => path.with_file_name("").join(target),
        };
        replacements.insert(path.to_string_lossy(), replacement);
    }
    let list = folder.join("overlay.json");
    std::fs::write(&list, json!({"Replace": replacements}).to_string())?;
    Ok(list)
}

/// The compiler may name the overlay's file in place of the one that it stands for.
fn overlaid(named: PathBuf, job: &Job) -> PathBuf {
    let number = || named.file_name()?.to_str()?.split_once('-')?.0.parse().ok();
    let is_ours =
        named.parent().and_then(Path::file_name).is_some_and(|name| name.to_string_lossy().ends_with("-overlay"));
    number().filter(|_| is_ours).and_then(|number| job.files.replaced.keys().nth(number)).cloned().unwrap_or(named)
}

//! TypeScript: the project's own compiler, on each `tsconfig.json`.
//!
//! Up to version 6 it stays resident. Version 7 and `vue-tsc` are `command`s, with their increments in the mirror.

mod command;
mod increments;
mod settings;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};

use self::settings::{Settings, entry_points};
use super::files::has_extension;
use super::project::{Found, Project};
use super::verdict::Unit;
use super::{About, Build, Complaint, Contents, Failure, Files, Job, Part, Verdict, hash_of, plain};
use crate::config::{nearest, parse_jsonc};
use crate::text::uri::real_path;

const SCRIPT: &str = include_str!("../../../config/checkers/tsc.cjs");
const CODE: [&str; 8] = ["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"];

struct Tsc {
    about: About,
    compiler: Compiler,
    settings: Settings,
    needs: Vec<Arc<dyn Build>>,
    /// Another build reads its declarations.
    is_referenced: bool,
    contents: Arc<Contents>,
}

#[derive(Clone)]
enum Compiler {
    /// The folder of the package.
    Resident(PathBuf),
    /// The script that Node runs.
    Command(PathBuf),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    reads: Vec<PathBuf>,
    checked: Vec<PathBuf>,
    stops: Vec<Error>,
    errors: Vec<Error>,
}

#[derive(Deserialize)]
struct Error {
    path: Option<PathBuf>,
    line: u32,
    column: u32,
    code: u32,
    message: String,
}

/// The builds of a project, while they are put together: each after those that it references.
struct Graph<'a> {
    project: &'a Project<'a>,
    unmade: BTreeMap<PathBuf, Settings>,
    made: BTreeMap<PathBuf, Arc<dyn Build>>,
    referenced: Vec<PathBuf>,
    contents: Arc<Contents>,
}

pub(super) fn find(project: &Project, found: &mut Found) {
    let mut waiting = Vec::from_iter(entry_points(project.files).into_iter().filter(|_| project.wants("ts")));
    let mut unmade = BTreeMap::new();
    while let Some(config) = waiting.pop() {
        if !unmade.contains_key(&config) && config.is_file() {
            let settings = Settings::read(&config);
            waiting.extend(settings.references.iter().cloned());
            unmade.insert(config, settings);
        }
    }
    let referenced: Vec<PathBuf> = unmade.values().flat_map(|settings| settings.references.clone()).collect();
    let outputs =
        referenced.iter().filter_map(|config| unmade.get(config)).flat_map(|settings| settings.outputs.clone());
    let contents = Arc::new(emitting_into(outputs.collect(), project.files));
    let mut graph = Graph { project, unmade, made: BTreeMap::new(), referenced, contents };
    while let Some(config) = graph.unmade.keys().next().cloned() {
        graph.make(&config, found);
    }
}

/// A compiler that emits must find no link in its way, and no output of an earlier build.
fn emitting_into(mut outputs: Vec<PathBuf>, files: &Files) -> Contents {
    outputs.retain(|output| files.below(output).next().is_none());
    let is_input = |path: &PathBuf| is_read(path) && !outputs.iter().any(|output| path.starts_with(output));
    let also_copied = files.workspace.ignored_files().filter(is_input).collect();
    Contents { outputs, also_copied, links_only_packages: true, ..Contents::default() }
}

impl Graph<'_> {
    fn make(&mut self, config: &Path, found: &mut Found) -> Option<Arc<dyn Build>> {
        let Some(settings) = self.unmade.remove(config) else { return self.made.get(config).cloned() };
        let needs = settings.references.iter().filter_map(|other| self.make(other, found)).collect();
        let folder = config.parent()?;
        if depends_on(folder, "svelte") && self.project.files.below(folder).any(|path| has_extension(path, &["svelte"]))
        {
            plain::add(self.project, "svelte-check", config, found);
            return None;
        }
        let has_components = || self.project.files.below(folder).any(|path| has_extension(path, &["vue"]));
        let name = if (depends_on(folder, "vue") || depends_on(folder, "nuxt")) && has_components() {
            "vue-tsc"
        } else {
            "tsc"
        };
        let about = self.project.about(name, config, &self.project.launch("typescript", "node", folder));
        let Some((about, compiler)) = about.zip(self.compiler(name, folder)) else {
            found.lacks(name, folder, "it is not installed");
            return None;
        };
        let about = About { is_slow: true, server_stands_in: true, agrees_with_server: true, ..about };
        let is_referenced = self.referenced.iter().any(|other| other == config);
        let emits = matches!(compiler, Compiler::Command(_)) && !self.referenced.is_empty();
        let contents = if emits { self.contents.clone() } else { Arc::default() };
        let build: Arc<dyn Build> = Arc::new(Tsc { about, compiler, settings, needs, is_referenced, contents });
        found.builds.push(build.clone());
        self.made.insert(config.to_owned(), build.clone());
        Some(build)
    }

    /// The project's own; else the one that its language server would use.
    fn compiler(&self, name: &str, folder: &Path) -> Option<Compiler> {
        let installed =
            |path: &str, start: &Path| nearest(&format!("node_modules/{path}"), start).map(|path| real_path(&path));
        if name == "vue-tsc" {
            return installed("vue-tsc/bin/vue-tsc.js", folder).map(Compiler::Command);
        }
        if let Some(script) = installed("@typescript/native-preview/bin/tsgo.js", folder) {
            return Some(Compiler::Command(script));
        }
        let servers = || installed("typescript", &real_path(&self.project.server("typescript", folder).program.ok()?));
        let package = installed("typescript", folder).or_else(servers)?;
        match package.join("lib/typescript.js").is_file() {
            true => Some(Compiler::Resident(package)),
            false => Some(package.join("bin/tsc")).filter(|script| script.is_file()).map(Compiler::Command),
        }
    }
}

fn depends_on(folder: &Path, package: &str) -> bool {
    let manifest = nearest("package.json", folder).and_then(|file| parse_jsonc(&file).ok()).unwrap_or_default();
    ["dependencies", "devDependencies", "peerDependencies"].iter().any(|key| !manifest[key][package].is_null())
}

fn is_read(path: &Path) -> bool {
    has_extension(path, &CODE) || has_extension(path, &["json", "vue"])
}

#[async_trait]
impl Build for Tsc {
    fn about(&self) -> &About {
        &self.about
    }

    fn is_code(&self, path: &Path) -> bool {
        has_extension(path, &CODE) || (self.about.name == "vue-tsc" && has_extension(path, &["vue"]))
    }

    fn is_settings(&self, path: &Path, files: &Files) -> bool {
        let is_own_manifest =
            || path.ends_with("package.json") && path.parent().is_some_and(|it| self.about.directory.starts_with(it));
        has_extension(path, &["json"])
            && (self.settings.files.iter().any(|own| own == path)
                || is_own_manifest()
                || self.needs.iter().any(|it| it.is_settings(path, files)))
    }

    fn steers_imports(&self, path: &Path) -> bool {
        path.ends_with("package.json")
    }

    fn may_read(&self, path: &Path) -> bool {
        is_read(path)
    }

    fn packages(&self, files: &Files) -> u64 {
        crate::checker::files::node_packages(&self.about.directory, files)
    }

    fn needs(&self) -> &[Arc<dyn Build>] {
        if matches!(self.compiler, Compiler::Command(_)) { &self.needs } else { &[] }
    }

    fn output_read_for(&self, source: &Path, reads: &Verdict, files: &Files) -> Option<PathBuf> {
        let package = nearest("package.json", source.parent()?)?.parent()?.to_owned();
        let is_output = |path: &&PathBuf| !files.has(path) && !files.workspace.is_dependency(path) && path.exists();
        let is_referenced = |path: &&PathBuf| self.contents.outputs.iter().any(|output| path.starts_with(output));
        let mut inside = reads.reads.range(package.clone()..).take_while(|path| path.starts_with(&package));
        let is_elsewhere = !self.about.directory.starts_with(&package) && self.is_code(source);
        inside.find(|path| is_elsewhere && is_output(path) && !is_referenced(path)).cloned()
    }

    fn mirror(&self, _: &Files) -> Option<Contents> {
        Some(Contents::clone(&self.contents))
    }

    fn has_list(&self) -> bool {
        true
    }

    async fn list(&self, job: &Job) -> Result<Vec<PathBuf>, Failure> {
        Ok(self.verdict(job, self.ask(job, true).await?).reads.into_iter().collect())
    }

    async fn run(&self, job: &Job) -> Result<Verdict, Failure> {
        Ok(self.verdict(job, self.ask(job, false).await?))
    }
}

impl Tsc {
    async fn ask(&self, job: &Job, lists_only: bool) -> Result<Answer, Failure> {
        if !job.files.exists(&self.about.subject) {
            return Ok(Answer::default());
        }
        let generation = if lists_only { 0 } else { increments::generation(self, job)? };
        let package = match &self.compiler {
            Compiler::Command(script) => return command::ask(self, job, script, lists_only).await,
            Compiler::Resident(package) => package,
        };
        let (script, mut node) = (job.script("tsc.cjs", SCRIPT)?, job.command(&self.about.program));
        node.arg("--max-old-space-size=8192").arg(&script).arg(package).current_dir(script.with_file_name(""));
        let request = json!({"config": job.path(&self.about.subject), "shape": job.shape.to_string(), "generation": generation, "listsOnly": lists_only});
        job.ask((hash_of((package, &script)), job.files.hash(&package.join("package.json"))), node, request).await
    }

    fn verdict(&self, job: &Job, Answer { reads, checked, stops, errors }: Answer) -> Verdict {
        let complaints = |errors: Vec<Error>| {
            let complaint = |Error { path, line, column, code, message }| {
                let path = path.map_or_else(|| self.about.subject.clone(), |path| job.real(path));
                Complaint {
                    path,
                    line,
                    column,
                    unit: Unit::Utf16,
                    code: Some(Value::from(code)),
                    message: job.text(&message),
                }
            };
            errors.into_iter().map(complaint).collect::<Vec<_>>()
        };
        let own = |paths: &[PathBuf]| {
            paths.iter().map(|path| job.real(path)).filter(|path| job.files.has(path)).collect::<Vec<_>>()
        };
        let mut verdict = Verdict { reads: reads.iter().map(|path| job.real(path)).collect(), ..Verdict::default() };
        let packages =
            own(&reads).into_iter().flat_map(|path| path.ancestors().map(Path::to_owned).collect::<Vec<_>>());
        let packages: std::collections::BTreeSet<PathBuf> = packages.collect();
        verdict
            .reads
            .extend(packages.iter().map(|folder| folder.join("package.json")).filter(|path| job.files.has(path)));
        let is_stopped = checked.is_empty() && !stops.is_empty();
        verdict.parts = vec![Part::whole(own(&checked), complaints(errors)), Part::stopped_at(complaints(stops))];
        verdict.parts.extend(is_stopped.then(|| Part::not_reached(own(&reads))));
        verdict
    }
}

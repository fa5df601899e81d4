//! The checkers that data can describe: those of `config/checkers`, and the user's own.
//!
//! Few of them list what they checked. So in the mirror each file ends with a canary, a line with an error of its own,
//! and a file counts as checked only where that is reported.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use globset::{Glob, GlobSet};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::files::has_extension;
use super::job::{Output, output};
use super::project::{Found, Project, is_test_data};
use super::python_root::{Root, is_python};
use super::verdict::Unit;
use super::{About, Build, Complaint, Contents, Failure, Files, Job, Part, Verdict, hash_of};
use crate::config::CheckerSettings;

static BUILT_IN: LazyLock<BTreeMap<String, Arc<Definition>>> =
    LazyLock::new(|| toml::from_str(include_str!("../../config/checkers/checkers.toml")).expect("a test reads them"));

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Definition {
    /// The server in whose places the program is looked for, and whose environment it gets.
    preset: String,
    /// `{subject}` stands for the file that marks the root, and `{kept}` for a folder of its own.
    command: Vec<String>,
    more_arguments: Vec<String>,
    env: BTreeMap<String, String>,
    /// It takes the files to judge on its input, one a line.
    takes_files: bool,
    extensions: Vec<String>,
    /// Globs on the name of a file that marks a build. Of several in a line of folders, the first glob's outermost counts.
    root_markers: Vec<String>,
    /// The extensions of other files that it may read; `*` for any.
    reads: Vec<String>,
    /// Globs on the names of files that bear on all others.
    settings: Vec<String>,
    /// Ignored files and folders in its root that it needs, and whose relative paths must stay in the mirror.
    generated: Vec<String>,
    /// The names of folders that it writes.
    outputs: Vec<String>,
    /// A line with an error: the groups `path`, `line` and `message`, and perhaps `column`, `code` and `severity`.
    pattern: String,
    /// Its path and message are strings of JSON.
    is_quoted: bool,
    json: Option<Pointers>,
    unit: Unit,
    /// By extension. The error must quote `sextant`. `{unique}` stands for a word that no other file's has.
    canaries: BTreeMap<String, String>,
    /// The line that reports a canary, where that is no error.
    canary_pattern: Option<String>,
    /// After an error it may report no more.
    stops_early: bool,
    is_slow: bool,
}

/// Where a report in JSON has each thing.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Pointers {
    list: String,
    path: String,
    line: String,
    column: String,
    /// The number of the first line and column.
    first: u32,
    severity: String,
    code: String,
    message: String,
}

struct Plain {
    about: About,
    definition: Arc<Definition>,
    settings: GlobSet,
    /// The codes of warnings that are errors all the same.
    serious: Vec<String>,
    python: Option<Root>,
}

/// Those that their root markers find.
pub(super) fn find(project: &Project, found: &mut Found) {
    for (name, definition) in
        BUILT_IN.iter().filter(|(_, it)| it.extensions.iter().any(|extension| project.wants(extension)))
    {
        subjects(project, definition).iter().for_each(|subject| add(project, name, subject, found));
    }
}

pub(super) fn find_users(project: &Project, found: &mut Found) {
    for (name, CheckerSettings { command, extensions, root_markers, pattern }) in &project.caller.checkers {
        let extensions = extensions.iter().map(|extension| extension.trim_start_matches('.').to_owned()).collect();
        let definition = Arc::new(Definition {
            command: command.clone(),
            extensions,
            root_markers: root_markers.clone(),
            settings: root_markers.clone(),
            reads: vec!["*".to_owned()],
            pattern: pattern.clone(),
            ..Definition::default()
        });
        let subjects =
            if root_markers.is_empty() { vec![project.root.join(name)] } else { subjects(project, &definition) };
        subjects.iter().for_each(|subject| add_defined(project, name, &definition, subject, found));
    }
}

pub(super) fn add(project: &Project, name: &str, subject: &Path, found: &mut Found) {
    BUILT_IN.get(name).into_iter().for_each(|definition| add_defined(project, name, definition, subject, found));
}

fn add_defined(project: &Project, name: &str, definition: &Arc<Definition>, subject: &Path, found: &mut Found) {
    let (Some(folder), Some(program)) = (subject.parent(), definition.command.first()) else { return };
    let usual = project.usual_for(&definition.extensions).filter(|_| definition.preset.is_empty());
    let preset = usual.map_or(&definition.preset, |preset| &preset.name);
    let Some(about) = project.about(name, subject, &project.launch(preset, program, folder)) else {
        return found.lacks(name, folder, "it is not installed");
    };
    let is_built_in = !definition.preset.is_empty();
    let variant = format!("{:x}", hash_of((&definition.command, &definition.pattern)));
    let about = About {
        variant,
        is_slow: definition.is_slow,
        server_stands_in: true,
        agrees_with_server: is_built_in,
        ..about
    };
    let (settings, serious) = (globs(&definition.settings), project.preset(preset).errors);
    found.builds.push(Arc::new(Plain { about, definition: definition.clone(), settings, serious, python: None }));
}

pub(super) fn for_python(about: About, root: Root) -> Option<Arc<dyn Build>> {
    let definition = BUILT_IN.get(about.name.trim_start_matches("based"))?.clone();
    let about = About { takes_files: definition.takes_files, is_slow: definition.is_slow, ..about };
    Some(Arc::new(Plain { about, definition, settings: GlobSet::empty(), serious: Vec::new(), python: Some(root) }))
}

fn globs(names: &[String]) -> GlobSet {
    GlobSet::new(names.iter().filter_map(|name| Glob::new(name).ok())).unwrap_or_default()
}

fn subjects(project: &Project, definition: &Definition) -> Vec<PathBuf> {
    let mut subjects: Vec<PathBuf> = Vec::new();
    if !project.files.all().iter().any(|path| has_extension(path, &definition.extensions)) {
        return subjects;
    }
    for marker in
        definition.root_markers.iter().filter_map(|marker| Glob::new(marker).ok()).map(|glob| glob.compile_matcher())
    {
        let mut marks: Vec<_> = project
            .files
            .all()
            .iter()
            .filter(|path| path.file_name().is_some_and(|name| marker.is_match(name)))
            .collect();
        marks.sort_by_key(|path| path.iter().count());
        for mark in marks.into_iter().filter(|mark| {
            !mark.parent().is_some_and(|folder| is_test_data(folder, project.root) && definition.outputs.is_empty())
        }) {
            let is_inside = subjects.iter().filter_map(|other| other.parent()).any(|folder| mark.starts_with(folder));
            subjects.extend((!is_inside).then(|| mark.clone()));
        }
    }
    subjects
}

#[async_trait]
impl Build for Plain {
    fn about(&self) -> &About {
        &self.about
    }

    fn is_code(&self, path: &Path) -> bool {
        if self.python.is_some() { is_python(path) } else { has_extension(path, &self.definition.extensions) }
    }

    fn is_settings(&self, path: &Path, _: &Files) -> bool {
        self.python.as_ref().is_some_and(|root| root.is_settings(path))
            || path.file_name().is_some_and(|name| self.settings.is_match(name))
    }

    fn may_read(&self, path: &Path) -> bool {
        let reads = &self.definition.reads;
        self.is_code(path)
            || (self.python.is_some() && Root::may_read(path))
            || path.file_name().is_some_and(|name| self.settings.is_match(name))
            || has_extension(path, reads)
            || (reads.iter().any(|extension| extension == "*") && path.starts_with(&self.about.directory))
    }

    fn owns(&self, path: &Path) -> bool {
        match &self.python {
            Some(root) => root.owns(path) && (!self.about.takes_files || root.is_included(path)),
            None => self.is_near(path),
        }
    }

    fn dead_branches(&self, source: &crate::lang::Source) -> Vec<std::ops::Range<usize>> {
        self.python.as_ref().map_or_else(Vec::new, |_| super::platform::dead_branches(&source.text))
    }

    fn packages(&self, files: &Files) -> u64 {
        self.python.as_ref().map_or_else(
            || crate::checker::files::node_packages(&self.about.directory, files),
            |root| root.packages(files),
        )
    }

    fn mirror(&self, files: &Files) -> Option<Contents> {
        let canaries =
            self.definition.canaries.iter().map(|(extension, line)| (extension.clone(), format!("\n\n{line}\n")));
        let output_names = self.definition.outputs.clone();
        Some(Contents {
            canaries: canaries.collect(),
            output_names,
            also_copied: self.generated(files),
            ..Contents::default()
        })
    }

    async fn run(&self, job: &Job) -> Result<Verdict, Failure> {
        let is_read = |path: &&PathBuf| self.is_code(path) || (self.python.is_none() && self.may_read(path));
        let generated =
            job.files.workspace.ignored_files().filter(|path| self.is_code(path)).chain(self.generated(&job.files));
        let reads = job.files.all().iter().filter(is_read).cloned().chain(generated).collect();
        let wanted = Vec::from_iter(
            job.wanted.iter().filter(|path| job.files.has(path)).map(|path| job.path(path).display().to_string()),
        );
        if self.about.takes_files && wanted.is_empty() {
            return Ok(Verdict { reads, ..Verdict::default() });
        }
        let printed = output(self.command(job, &wanted)?, wanted.join("\n").as_bytes()).await?;
        let mut errors = self.errors_in(&printed, job)?;
        let is_a_canary = |error: &mut Complaint| {
            error.line as usize > job.files.source(&error.path).lines.count()
                && error.message.to_lowercase().contains("sextant")
        };
        let mut checked: BTreeSet<PathBuf> = errors.extract_if(.., is_a_canary).map(|error| error.path).collect();
        let canary = self.definition.canary_pattern.as_deref().and_then(|pattern| Regex::new(pattern).ok());
        checked.extend(
            printed.stdout.lines().filter_map(|line| Some(job.real(&canary.as_ref()?.captures(line)?["path"]))),
        );
        if printed.status.code().is_none()
            || (!printed.status.success() && errors.is_empty() && (checked.is_empty() || canary.is_some()))
        {
            return Err(printed.failure());
        }
        errors.retain(|error| error.code.as_ref().is_none_or(|code| *code != WEAK));
        let owned =
            || job.files.below(&self.about.directory).filter(|path| self.owns(path)).cloned().collect::<Vec<_>>();
        let parts = match () {
            () if self.definition.stops_early && !errors.is_empty() => {
                vec![Part::stopped_at(errors), Part::not_reached(owned())]
            }
            () if self.definition.canaries.is_empty() => vec![Part::whole(owned(), errors)],
            () => vec![Part::whole(checked.into_iter().collect(), errors)],
        };
        Ok(Verdict { parts, reads, is_passing: false })
    }
}

/// Stands in for the code of a warning that is no error, until the canaries have been counted.
const WEAK: &str = "";

impl Plain {
    fn generated(&self, files: &Files) -> Vec<PathBuf> {
        let places: Vec<PathBuf> =
            self.definition.generated.iter().map(|name| self.about.directory.join(name)).collect();
        let is_generated = |path: &PathBuf| places.iter().any(|place| path.starts_with(place));
        if places.is_empty() { Vec::new() } else { files.workspace.ignored_files().filter(is_generated).collect() }
    }

    fn command(&self, job: &Job, wanted: &[String]) -> Result<tokio::process::Command, Failure> {
        let Definition { command, more_arguments, env, .. } = &*self.definition;
        let (subject, kept) = (job.path(&self.about.subject), job.kept("files")?);
        let expanded = |word: &String| {
            word.replace("{subject}", &subject.to_string_lossy()).replace("{kept}", &kept.to_string_lossy())
        };
        let mut process = job.command(&self.about.program);
        for word in command.iter().skip(1).chain(more_arguments) {
            // pyright splits the list on its input at every space.
            match word == "-" && wanted.iter().any(|path| path.contains(' ')) {
                true => process.args(wanted),
                false => process.arg(expanded(word)),
            };
        }
        process.envs(env);
        self.python.iter().for_each(|root| root.lead_into_mirror(job, &mut process));
        Ok(process)
    }

    fn errors_in(&self, printed: &Output, job: &Job) -> Result<Vec<Complaint>, Failure> {
        let mut errors = match &self.definition.json {
            Some(pointers) => self.in_json(pointers, &printed.stdout).ok_or_else(|| printed.failure())?,
            None => self.in_lines(&format!("{}\n{}", printed.stdout, printed.stderr)),
        };
        for error in &mut errors {
            (error.path, error.message) = (job.real(&error.path), job.text(&error.message));
        }
        Ok(errors)
    }

    fn in_json(&self, at: &Pointers, report: &str) -> Option<Vec<Complaint>> {
        let report: Value =
            serde_json::Deserializer::from_str(&report[report.find('{')?..]).into_iter().next()?.ok()?;
        let complaint = |item: &Value| {
            let text = |pointer: &str| item.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
            let number =
                |pointer: &str| item.pointer(pointer).and_then(Value::as_u64).map_or(1, |it| it as u32 + 1 - at.first);
            let (line, column, code) = (number(&at.line), number(&at.column), text(&at.code).map(Value::from));
            Some(Complaint {
                path: text(&at.path)?.into(),
                line,
                column,
                unit: self.definition.unit,
                code,
                message: text(&at.message)?,
            })
        };
        let is_error = |item: &&Value| item.pointer(&at.severity).is_none_or(|severity| severity == "error");
        report.pointer(&at.list)?.as_array()?.iter().filter(is_error).map(complaint).collect()
    }

    fn in_lines(&self, printed: &str) -> Vec<Complaint> {
        static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").expect("it is valid"));
        let Ok(pattern) = Regex::new(&self.definition.pattern) else { return Vec::new() };
        let complaint = |found: regex::Captures| {
            let raw = |name: &str| found.name(name).map(|group| group.as_str());
            let text = |name: &str| match self.definition.is_quoted {
                true => serde_json::from_str(raw(name)?).ok(),
                false => raw(name).map(str::to_owned),
            };
            let number = |name: &str| raw(name).and_then(|digits| digits.parse().ok()).unwrap_or(1);
            let is_error = raw("severity").is_none_or(|it| it.eq_ignore_ascii_case("error"))
                || raw("code").is_some_and(|code| self.serious.iter().any(|own| own == code));
            let code = if is_error { raw("code") } else { Some(WEAK) }.map(|code| json!(code));
            let (line, column, unit) = (number("line"), number("column"), self.definition.unit);
            Some(Complaint { path: text("path")?.into(), line, column, unit, code, message: text("message")? })
        };
        COLOUR
            .replace_all(printed, "")
            .split(['\n', '\r'])
            .filter_map(|line| pattern.captures(line))
            .filter_map(complaint)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_definition_has_a_way_to_read_its_errors() {
        for (name, definition) in &*BUILT_IN {
            let has_groups =
                Regex::new(&definition.pattern).unwrap().capture_names().any(|group| group == Some("message"));
            assert!(has_groups != definition.json.is_some(), "{name}");
        }
    }
}

//! mypy, through a resident script. Its daemon has a mirror of its own, so that it never waits for its command.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::python_root::{Root, is_python};
use super::verdict::Unit;
use super::{About, Build, Complaint, Failure, Files, Job, Part, Verdict, hash_of};
use crate::lang::{FilePosition, Source};
use crate::syntax::{Declaration, Kind};
use crate::text::clip;

const SCRIPT: &str = include_str!("../../config/checkers/resident_mypy.py");
const SKIPS_UNTYPED: &str = "skips untyped";

pub(super) struct Mypy {
    about: About,
    root: Root,
    role: Role,
}

/// The head of the script describes each.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    Command,
    Daemon,
    Guess,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    output: String,
    is_stopped: bool,
    reads: Vec<PathBuf>,
    checked: Vec<PathBuf>,
    /// Those in which it passes over functions without annotations.
    untyped: Vec<PathBuf>,
}

#[async_trait]
impl Build for Mypy {
    fn about(&self) -> &About {
        &self.about
    }

    fn is_code(&self, path: &Path) -> bool {
        is_python(path)
    }

    fn is_settings(&self, path: &Path, _: &Files) -> bool {
        self.root.is_settings(path)
    }

    fn may_read(&self, path: &Path) -> bool {
        Root::may_read(path)
    }

    fn owns(&self, path: &Path) -> bool {
        self.root.owns(path)
    }

    fn packages(&self, files: &Files) -> u64 {
        self.root.packages(files)
    }

    fn shortcut(&self) -> Option<Arc<dyn Build>> {
        self.on_the_daemon(Role::Daemon)
    }

    fn forerunner(&self) -> Option<Arc<dyn Build>> {
        self.on_the_daemon(Role::Guess)
    }

    async fn run(&self, job: &Job) -> Result<Verdict, Failure> {
        let (script, mut python) = (job.script("resident_mypy.py", SCRIPT)?, job.command(&self.about.program));
        self.root.lead_into_mirror(job, python.arg(&script));
        let directory = job.path(&self.about.directory);
        let generated = job.files.workspace.ignored_files();
        let mut reads = Vec::from_iter(job.files.all().iter().cloned().chain(generated).filter(|path| is_python(path)));
        let request = json!({
            "role": self.role,
            "directory": directory,
            "confirmed": self.about.cache.join(format!("{:016x}-mypy.txt", hash_of(&self.about.subject))),
            "targets": self.targets(&job.files),
            "cache": job.kept("cache")?,
            "shape": job.shape.to_string(),
            "files": Vec::from_iter(reads.iter().map(|path| job.path(path))),
        });
        // Its plugins are Python files too, and it loads those once.
        let setup =
            hash_of((job.setup, self.plugins(&job.files).iter().map(|path| job.files.hash(path)).collect::<Vec<_>>()));
        let answer: Option<Answer> = job.ask((hash_of((&self.about.subject, &script)), setup), python, request).await?;
        let answer = answer.ok_or_else(|| Failure::Unable("has no daemon that is ready".to_owned()))?;
        let real = |paths: &[PathBuf]| paths.iter().map(|path| job.real(path)).collect::<Vec<_>>();
        let errors = errors_in(&answer.output, job);
        let (mut checked, untyped) = (real(&answer.checked), real(&answer.untyped));
        checked.retain(|path| job.files.has(path) && !is_ignored_whole(&job.files.source(path)));
        // What an import would find is not among the files that it read.
        reads.extend(real(&answer.reads));
        let parts = match answer.is_stopped {
            true if errors.is_empty() => {
                return Err(Failure::Unable(format!("gave no verdict: {}", clip(&job.text(&answer.output), 400))));
            }
            true => vec![Part::stopped_at(errors), Part::not_reached(checked)],
            false => {
                let (untyped, typed) = checked.into_iter().partition(|path| untyped.contains(path));
                vec![
                    Part::whole(typed, errors),
                    Part { details: json!(SKIPS_UNTYPED), ..Part::whole(untyped, Vec::new()) },
                ]
            }
        };
        Ok(Verdict { parts, reads: reads.into_iter().collect(), is_passing: false })
    }

    fn dead_branches(&self, source: &Source) -> Vec<std::ops::Range<usize>> {
        super::platform::dead_branches(&source.text)
    }

    fn may_skip(&self, part: &Part, source: &Source) -> bool {
        part.details == SKIPS_UNTYPED || source.text.contains("no_type_check")
    }

    async fn skipped(&self, _: &Job, parts: &[&Part], places: &[FilePosition]) -> Result<Vec<FilePosition>, Failure> {
        let skips_untyped = parts.iter().all(|part| part.details == SKIPS_UNTYPED);
        let is_skipped = |place: &&FilePosition| {
            let mut functions =
                place.syntax().around(place.offset).filter(|it| it.kind.is_function() && it.kind != Kind::Test);
            let is_unchecked = |function: &Declaration| {
                place.source.text[place.syntax().extent(function).start..function.name.start].contains("no_type_check")
                    || (skips_untyped && !is_annotated(&place.source.text[function.name.end..function.span.end]))
            };
            functions.any(|function| place.offset > function.name.end && is_unchecked(function))
        };
        Ok(places.iter().filter(is_skipped).cloned().collect())
    }
}

impl Mypy {
    pub fn new(about: About, root: Root) -> Self {
        Self { about: About { is_slow: true, ..about }, root, role: Role::Command }
    }

    fn on_the_daemon(&self, role: Role) -> Option<Arc<dyn Build>> {
        let about = About { name: "dmypy".to_owned(), variant: format!("{role:?}"), ..self.about.clone() };
        (self.role == Role::Command).then(|| Arc::new(Self { about, root: self.root.clone(), role }) as _)
    }

    /// For settings that name no files: the packages and modules at the top, or in `src`.
    fn targets(&self, files: &Files) -> Vec<PathBuf> {
        let top = &self.about.directory;
        let target = |path: &PathBuf| {
            let inner = path.strip_prefix(top).ok()?;
            let names = inner.strip_prefix("src").unwrap_or(inner).iter().count();
            let is_script = ["setup.py", "noxfile.py", "conftest.py"].iter().any(|name| inner == Path::new(name));
            match names {
                1 if !is_script && !files.has(&path.with_extension("pyi"))
                    || path.extension()? == "pyi" && names == 1 =>
                {
                    Some(inner.to_owned())
                }
                2 if path.file_stem()? == "__init__" => inner.parent().map(Path::to_owned),
                _ => None,
            }
        };
        let mut targets: Vec<PathBuf> = files.below(top).filter(|path| is_python(path)).filter_map(target).collect();
        targets.dedup();
        if targets.is_empty() { vec![".".into()] } else { targets }
    }

    fn plugins(&self, files: &Files) -> Vec<PathBuf> {
        static LINE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^plugins\s*=\s*(\[[^\]]*\]|.*)").expect("it is valid"));
        let settings = files.below(&self.about.directory).filter(|path| self.root.is_settings(path));
        let named: String =
            settings.filter_map(|path| Some(LINE.captures(&files.source(path).text)?[1].to_owned())).collect();
        let is_named = |path: &&PathBuf| {
            is_python(path) && path.file_stem().is_some_and(|stem| named.contains(&*stem.to_string_lossy()))
        };
        files.all().iter().filter(|_| !named.is_empty()).filter(is_named).cloned().collect()
    }
}

fn errors_in(output: &str, job: &Job) -> Vec<Complaint> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(.+?)(?::(\d+))?(?::(\d+))?: error: (.*?)(?:  \[([a-z-]+)\])?$").expect("it is valid")
    });
    let complaint = |found: regex::Captures| {
        let number = |group: usize| found.get(group).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(1);
        let (path, code) = (job.real(&found[1]), found.get(5).map(|code| json!(code.as_str())));
        let complaint = Complaint {
            path,
            line: number(2),
            column: number(3),
            unit: Unit::Bytes,
            code,
            message: job.text(&found[4]),
        };
        job.files.exists(&complaint.path).then_some(complaint)
    };
    output.lines().filter_map(|line| LINE.captures(line)).filter_map(complaint).collect()
}

/// By a comment before its first statement, or one that sets the option.
fn is_ignored_whole(source: &Source) -> bool {
    let mut head = source.text.lines().map(str::trim).take_while(|line| line.is_empty() || line.starts_with('#'));
    head.any(|line| line.replace(' ', "") == "#type:ignore")
        || source
            .text
            .lines()
            .any(|line| line.starts_with("# mypy:") && line.replace('_', "-").contains("ignore-errors"))
}

/// `function` is its text after its name.
fn is_annotated(function: &str) -> bool {
    let mut depth = 0;
    for (at, character) in function.char_indices() {
        match character {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            ':' if depth == 1
                && !function[..at].rsplit([',', '(']).next().is_some_and(|parameter| parameter.contains('=')) =>
            {
                return true;
            }
            ':' if depth == 0 => {
                return function[..at].contains("->") || function[at + 1..].trim_start().starts_with("# type: (");
            }
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::is_annotated;

    #[test]
    fn a_colon_in_a_default_or_in_the_body_is_no_annotation() {
        for typed in ["(a, b: int):\n  pass", "() -> None: ...", "(a):\n  # type: (int) -> int\n  pass"] {
            assert!(is_annotated(typed), "{typed}");
        }
        for untyped in ["(a):\n  b: int = 1", "(a={1: 2}, key=lambda x: x):\n  pass", "(a=':'): pass"] {
            assert!(!is_annotated(untyped), "{untyped}");
        }
    }
}

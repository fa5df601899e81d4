//! pytest: its settings and its command line.

use std::path::{Path, PathBuf};

use crate::lang::{Command, Invocation, Runner, Source, Suite};
use crate::syntax::words::is_word;
use crate::text::paths::{folder_of, name_of};

const FILES: [&str; 6] = ["pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"];
const VALUED: [&str; 11] =
    ["-k", "-m", "-c", "-p", "-o", "-n", "--rootdir", "--cov", "--ignore", "--deselect", "--basetemp"];

pub struct Pytest;

#[derive(Default)]
pub struct Settings {
    /// Whether the project names pytest at all.
    pub exist: bool,
    /// The dotted names of the modules that are loaded before any test.
    pub plugins: Vec<String>,
    patterns: Vec<String>,
    runs_examples: bool,
    /// The documents whose examples it runs.
    texts: Vec<String>,
}

impl Settings {
    /// All that may hold count, in any of the formats.
    pub fn around(path: &Path, suite: &Suite) -> Self {
        let mut settings = Self::default();
        for file in suite.above(path, &FILES) {
            let text = &suite.codebase.source(&file).text;
            settings.exist |= text.contains("pytest") || name_of(&file).contains("pytest");
            settings.runs_examples |= text.contains("--doctest-modules");
            settings.patterns.extend(
                values_after(text, "python_files")
                    .into_iter()
                    .filter(|word| word.contains('*') || word.ends_with(".py")),
            );
            let loaded = values_after(text, "addopts");
            settings.plugins.extend(loaded.windows(2).filter(|pair| pair[0] == "-p").map(|pair| pair[1].clone()));
            settings
                .texts
                .extend(loaded.windows(2).filter(|pair| pair[0] == "--doctest-glob").map(|pair| pair[1].clone()));
            settings.plugins.extend(values_after(text, "DJANGO_SETTINGS_MODULE"));
            let entries = text.split("pytest11").skip(1).filter_map(|rest| rest.split("\n[").next());
            settings.plugins.extend(entries.flat_map(words));
        }
        settings
    }

    pub fn collects_text(&self, path: &Path) -> bool {
        self.texts.iter().map(String::as_str).chain(["test*.txt"]).any(|pattern| matches(pattern, path))
    }

    pub fn collects(&self, source: &Source) -> bool {
        let name = name_of(&source.path);
        name.starts_with("test_")
            || name.ends_with("_test.py")
            || (self.runs_examples && source.text.contains(">>>"))
            || self.patterns.iter().any(|pattern| matches(pattern, &source.path))
    }
}

fn matches(pattern: &str, path: &Path) -> bool {
    globset::Glob::new(&format!("**/{pattern}")).is_ok_and(|it| it.compile_matcher().is_match(path))
}

/// The words of a setting, with those of its indented lines.
fn values_after(text: &str, key: &str) -> Vec<String> {
    let mut lines = text.lines().skip_while(|line| !line.trim_start().starts_with(key));
    let first = lines.next().and_then(|line| line.split_once('=')).map(|(_, value)| value);
    first.into_iter().chain(lines.take_while(|line| line.starts_with([' ', '\t']))).flat_map(words).collect()
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|letter: char| !is_word(letter) && !"*./-".contains(letter))
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
}

/// Where the project around a file begins.
pub fn project_of(test: &Path, suite: &Suite) -> PathBuf {
    let marks = suite.above(test, &[&FILES[..], &["setup.py"]].concat());
    marks.first().map_or(suite.root_of(test), |file| folder_of(file)).to_owned()
}

impl Runner for Pytest {
    fn names(&self) -> &'static [&'static [&'static str]] {
        &[&["pytest"], &["py.test"]]
    }

    fn commands(&self, tests: &[PathBuf], suite: &Suite) -> Vec<Command> {
        Command::with_paths(&["pytest"], tests, |test| project_of(test, suite))
    }

    fn has_run(&self, run: &Invocation, test: &Path, _: &Suite) -> bool {
        run.takes_in(run.operands(&VALUED).into_iter().filter_map(|word| word.split("::").next()), test)
    }
}

//! What each test runner answers: the command for some tests, and which tests a command runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::lang::Suite;
use crate::text::paths::{joined, name_of, relative};

/// Words that may stand before the program that is run.
const LAUNCHERS: [&str; 19] = [
    "env", "time", "timeout", "nice", "uv", "uvx", "poetry", "pdm", "hatch", "pipenv", "coverage", "run", "npx", "npm",
    "pnpm", "yarn", "bunx", "exec", "py",
];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub directory: PathBuf,
    pub command: Vec<String>,
}

/// A command that somebody ran, from after the runner's name.
pub struct Invocation<'a> {
    pub directory: &'a Path,
    pub arguments: &'a [String],
}

pub trait Runner: Sync {
    /// The ways in which a command names it, each as its words.
    fn names(&self) -> &'static [&'static [&'static str]];

    fn commands(&self, tests: &[PathBuf], _: &Suite) -> Vec<Command>;

    /// Where that cannot be told, it has run.
    fn has_run(&self, _: &Invocation, test: &Path, _: &Suite) -> bool;

    fn invocation<'a>(&self, command: &'a Command) -> Option<Invocation<'a>> {
        let words = &command.command;
        let is_a_launcher = |word: &String| {
            let name = name_of(Path::new(word));
            LAUNCHERS.contains(&&*name)
                || name.starts_with("python")
                || word.contains('=')
                || word.starts_with(|it: char| it == '-' || it.is_ascii_digit())
        };
        let starts = 0..=words.iter().take_while(|word| is_a_launcher(word)).count();
        let mut named = starts.flat_map(|start| self.names().iter().map(move |name| (start, name)));
        let (start, name) = named.find(|(start, name)| {
            words
                .get(*start..start + name.len())
                .is_some_and(|own| own.iter().map(|word| name_of(Path::new(word))).eq(name.iter().copied()))
        })?;
        Some(Invocation { directory: &command.directory, arguments: &words[start + name.len()..] })
    }
}

impl Command {
    pub fn new(directory: &Path, head: &[&str], rest: impl IntoIterator<Item = String>) -> Self {
        Self {
            directory: directory.to_owned(),
            command: head.iter().map(|word| (*word).to_owned()).chain(rest).collect(),
        }
    }

    /// One for each folder in which a runner that takes paths is started.
    pub fn with_paths(head: &[&str], tests: &[PathBuf], folder_of: impl Fn(&Path) -> PathBuf) -> Vec<Self> {
        let command = |(folder, tests): (PathBuf, Vec<&PathBuf>)| {
            let ways = tests.iter().map(|test| relative(&folder, test));
            Self::new(&folder, head, ways.map(|way| if way.starts_with('-') { format!("./{way}") } else { way }))
        };
        grouped(tests, folder_of).into_iter().map(command).collect()
    }
}

pub fn grouped<K: Ord>(tests: &[PathBuf], key: impl Fn(&Path) -> K) -> BTreeMap<K, Vec<&PathBuf>> {
    let mut groups: BTreeMap<K, Vec<&PathBuf>> = BTreeMap::new();
    tests.iter().for_each(|test| groups.entry(key(test)).or_default().push(test));
    groups
}

impl Invocation<'_> {
    /// The arguments that are no options, no values of those in `valued`, and no part of a redirection.
    pub fn operands(&self, valued: &[&str]) -> Vec<&str> {
        let words: Vec<&str> =
            self.arguments.iter().map(String::as_str).take_while(|word| !word.contains(['>', '<'])).collect();
        let is_a_value = |index: usize| index > 0 && valued.contains(&words[index - 1]);
        (0..words.len())
            .filter(|index| !words[*index].starts_with('-') && !is_a_value(*index))
            .map(|index| words[index])
            .collect()
    }

    pub fn values(&self, options: &[&str]) -> Vec<&str> {
        let apart = self.arguments.windows(2).filter(|pair| options.contains(&&*pair[0])).map(|pair| &*pair[1]);
        let joined =
            self.arguments.iter().filter_map(|word| word.split_once('=')).filter(|(name, _)| options.contains(name));
        apart.chain(joined.map(|(_, value)| value)).collect()
    }

    pub fn has(&self, option: &str) -> bool {
        self.arguments.iter().any(|word| word == option)
    }

    /// Whether one of these paths or globs takes a test in. Without any, the folder of the command does.
    pub fn takes_in<'w>(&self, operands: impl IntoIterator<Item = &'w str>, test: &Path) -> bool {
        let places = operands.into_iter().map(|word| (joined(self.directory, word), word.contains(['*', '$'])));
        let places: Vec<_> = places.filter(|(place, is_a_glob)| *is_a_glob || place.exists()).collect();
        let takes = |(place, is_a_glob): &(PathBuf, bool)| {
            let pattern = globset::Glob::new(&place.to_string_lossy()).ok().filter(|it| !it.glob().contains('$'));
            test.starts_with(place) || (*is_a_glob && pattern.is_none_or(|it| it.compile_matcher().is_match(test)))
        };
        if places.is_empty() { test.starts_with(self.directory) } else { places.iter().any(takes) }
    }
}

//! The settings and their defaults. The doc comments on fields are the descriptions in the JSON schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::section::Section;
use super::signal::Signal;

pub const STRINGS: &str = "a list of strings";
const BOOLEAN: &str = "true or false";
const SYNTAX: &str = "a table of `line_comments`, `block_comments` (pairs) and `strings`, with no empty mark";
const READY: &str = "\"initialized\", or a table of a `method` and the regular expressions `on` and `off`";
pub const COUNT: &str = "a whole number, 0 or more";

/// Which external directories grep, glob and read cover. These are also the OpenCode plugin's options.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct SearchOptions {
    /// The base of relative `directories`, from the config directory. Without it, the git worktree.
    pub root: Option<String>,
    /// External directories: relative to the base, absolute, or starting with `~/`.
    pub directories: Vec<String>,
    /// Globs to leave out. One without a `/` matches a name at any depth; one with, the path from the directory.
    #[serde(rename = "excludePatterns")]
    pub exclude_patterns: Vec<String>,
    /// The most external results that one call returns.
    #[serde(rename = "maxResults")]
    pub max_results: usize,
    /// Redirect a grep or glob outside the config directory and the external directories to the config directory.
    pub strict_path_restrictions: bool,
    /// The folder of a compile_commands.json, from the config directory. Its sources' folders become external.
    pub compile_commands_dir: Option<String>,
}

/// The in-memory index that speeds up repeated searches of large directories.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct IndexOptions {
    /// Whether to build indexes at all.
    pub enabled: bool,
    /// The most memory that all indexes take together. Files that do not fit are read on every search.
    pub max_megabytes: usize,
    /// A directory with fewer files is not indexed.
    pub min_files: usize,
}

/// Which checkers a check runs. By default, those that the project's files name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct CheckOptions {
    /// Checkers to use in place of the project's own, where a language has several: mypy, pyright, ty and their like.
    pub prefer: Vec<String>,
    /// Checkers never to run. Another one, or the language server, answers in their place.
    pub disable: Vec<String>,
}

/// A checker that Sextant does not know. It runs in a private copy of the project, and takes the place of any other.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct CheckerSettings {
    /// The program and its arguments. It must check every file with one of the extensions.
    pub command: Vec<String>,
    /// The extensions of the files that it checks.
    pub extensions: Vec<String>,
    /// Names of files that mark a folder in which to run it. Without any, it runs at the top of every project.
    #[serde(default)]
    pub root_markers: Vec<String>,
    /// A regular expression for a line with an error. It has the groups `path`, `line` and `message`, and may have
    /// `column` and `code`.
    pub pattern: String,
}

/// A language server, or changes to the preset of the same name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct ServerSettings {
    /// The program and its arguments.
    pub command: Option<Vec<String>>,
    /// The extensions of the files that it serves.
    pub extensions: Option<Vec<String>>,
    /// Names of files that mark a project's root.
    pub root_markers: Option<Vec<String>>,
    /// Environment variables to set for it.
    pub env: BTreeMap<String, String>,
    /// Its `initializationOptions`.
    pub initialization: Option<Value>,
    /// The `languageId` of its files.
    pub language_id: Option<String>,
    /// What it gets for `workspace/configuration`, where no editor answers.
    pub settings: Option<Value>,
    /// How its language writes comments and strings.
    pub syntax: Option<TextRules>,
    /// How it shows that it has loaded the project. Without evidence of that, no answer is complete.
    pub ready: Option<Readiness>,
    /// A line to append to a file, for which it reports an error that quotes `{name}`.
    pub fence: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TextRules {
    /// What opens a comment that ends with its line.
    pub line_comments: Vec<String>,
    /// Pairs of what opens and closes a comment.
    pub block_comments: Vec<(String, String)>,
    /// The quotes of strings that end with their line.
    pub strings: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Readiness {
    Word(Initialized),
    /// A notification. `on` and `off` are regular expressions on its parameters as JSON.
    Notification {
        method: String,
        #[serde(default)]
        on: String,
        off: Option<String>,
    },
}

/// It answers no request before it has loaded the project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Initialized {
    Initialized,
}

impl Default for SearchOptions {
    fn default() -> Self {
        Self {
            root: None,
            directories: Vec::new(),
            exclude_patterns: ["node_modules", ".git", "dist"].map(String::from).into(),
            max_results: 50,
            strict_path_restrictions: false,
            compile_commands_dir: None,
        }
    }
}

impl Default for IndexOptions {
    fn default() -> Self {
        Self { enabled: true, max_megabytes: 256, min_files: 2000 }
    }
}

impl SearchOptions {
    pub(super) fn take(section: &mut Section) -> Self {
        let default = Self::default();
        Self {
            root: section.get("root", "a path"),
            directories: section.get("directories", STRINGS).unwrap_or(default.directories),
            exclude_patterns: section.get("excludePatterns", STRINGS).unwrap_or(default.exclude_patterns),
            max_results: section.get("maxResults", COUNT).unwrap_or(default.max_results),
            strict_path_restrictions: section.get("strict_path_restrictions", BOOLEAN).unwrap_or_default(),
            compile_commands_dir: section.get("compile_commands_dir", "a path"),
        }
    }
}

impl IndexOptions {
    pub(super) fn take(section: &mut Section) -> Self {
        let default = Self::default();
        Self {
            enabled: section.get("enabled", BOOLEAN).unwrap_or(default.enabled),
            max_megabytes: section.get("max_megabytes", COUNT).unwrap_or(default.max_megabytes),
            min_files: section.get("min_files", COUNT).unwrap_or(default.min_files),
        }
    }
}

impl CheckOptions {
    /// What a file leaves out stays as it was.
    pub(super) fn take(&mut self, section: &mut Section) {
        self.prefer = section.get("prefer", STRINGS).unwrap_or(std::mem::take(&mut self.prefer));
        self.disable = section.get("disable", STRINGS).unwrap_or(std::mem::take(&mut self.disable));
    }
}

impl CheckerSettings {
    pub(super) fn take(section: &mut Section) -> Option<Self> {
        let not_empty = |words: Vec<String>| (!words.is_empty()).then_some(words);
        let with_groups = |pattern: String| {
            let compiled = regex::Regex::new(&pattern).ok()?;
            ["path", "line", "message"]
                .iter()
                .all(|group| compiled.capture_names().any(|name| name == Some(group)))
                .then_some(pattern)
        };
        let command = section.require("command", "a list of a program and its arguments", not_empty);
        let extensions = section.require("extensions", STRINGS, not_empty);
        let pattern = section.require(
            "pattern",
            "a regular expression with the groups `path`, `line` and `message`",
            with_groups,
        );
        let root_markers = section.get("root_markers", STRINGS).unwrap_or_default();
        Some(Self { command: command?, extensions: extensions?, root_markers, pattern: pattern? })
    }
}

impl ServerSettings {
    pub(super) fn take(section: &mut Section) -> Self {
        let with_program = |words: Vec<String>| words.first().is_some_and(|word| !word.is_empty()).then_some(words);
        let with_valid_patterns = |ready: Readiness| match &ready {
            Readiness::Notification { method, on, off } => Signal::new(method, on, off.as_deref()).map(|_| ready),
            Readiness::Word(_) => Some(ready),
        };
        let with_no_empty_mark = |rules: TextRules| {
            let pairs = rules.block_comments.iter().flat_map(|(open, close)| [open, close]);
            let is_sound = rules.line_comments.iter().chain(&rules.strings).chain(pairs).all(|mark| !mark.is_empty());
            is_sound.then_some(rules)
        };
        Self {
            command: section.get_with("command", "a list of a program and its arguments", with_program),
            extensions: section.get("extensions", STRINGS),
            root_markers: section.get("root_markers", STRINGS),
            env: section.get("env", "a table of strings").unwrap_or_default(),
            initialization: section.get("initialization", "a table"),
            language_id: section.get("language_id", "a string"),
            settings: section.get_with("settings", "a table", |it: Value| it.is_object().then_some(it)),
            syntax: section.get_with("syntax", SYNTAX, with_no_empty_mark),
            ready: section.get_with("ready", READY, with_valid_patterns),
            fence: section
                .get_with("fence", "a line with {name} in it", |it: String| it.contains("{name}").then_some(it)),
        }
    }
}

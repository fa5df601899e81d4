//! The grammars, with what `config/grammars` says of each.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;
use tree_sitter::{Language, Query};

use super::Declaration;
use super::markup::Framework;
use crate::config::{Pattern, Preset};

macro_rules! queries {
    ($($name:literal),+) => { concat!($(include_str!(concat!("../../config/grammars/", $name, ".scm"))),+) };
}

static GRAMMARS: LazyLock<Vec<Grammar>> = LazyLock::new(|| {
    let table: BTreeMap<String, Description> =
        toml::from_str(include_str!("../../config/grammars/grammars.toml")).expect("a test reads the table");
    let grammar = |name: &str, language: Language, queries| {
        let own = table[name].clone();
        let shared = own.like.as_ref().map_or(&own, |other| &table[other]).clone();
        let habits = [own.habits, shared.habits.clone()].concat();
        Grammar {
            description: Description { extensions: own.extensions, markup: own.markup, habits, ..shared },
            language,
            queries,
            query: OnceLock::new(),
        }
    };
    vec![
        grammar("c", tree_sitter_c::LANGUAGE.into(), queries!("c")),
        grammar("cpp", tree_sitter_cpp::LANGUAGE.into(), queries!("c", "cpp")),
        grammar("javascript", tree_sitter_javascript::LANGUAGE.into(), queries!("ecmascript", "javascript", "jsx")),
        grammar("typescript", tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), queries!("ecmascript", "typescript")),
        grammar("tsx", tree_sitter_typescript::LANGUAGE_TSX.into(), queries!("ecmascript", "typescript", "jsx")),
        grammar("vue", tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), queries!("ecmascript", "typescript")),
        grammar("svelte", tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(), queries!("ecmascript", "typescript")),
        grammar("python", tree_sitter_python::LANGUAGE.into(), queries!("python")),
        grammar("go", tree_sitter_go::LANGUAGE.into(), queries!("go")),
        grammar("rust", tree_sitter_rust::LANGUAGE.into(), queries!("rust")),
        grammar("java", tree_sitter_java::LANGUAGE.into(), queries!("java")),
        grammar("csharp", tree_sitter_c_sharp::LANGUAGE.into(), queries!("csharp")),
        grammar("php", tree_sitter_php::LANGUAGE_PHP.into(), queries!("php")),
        grammar("lua", tree_sitter_lua::LANGUAGE.into(), queries!("lua")),
        grammar("dart", tree_sitter_dart::LANGUAGE.into(), queries!("dart")),
        grammar("bash", tree_sitter_bash::LANGUAGE.into(), queries!("bash")),
    ]
});

pub struct Grammar {
    pub(super) description: Description,
    pub(super) language: Language,
    queries: &'static str,
    /// Compiled when the first file is parsed.
    query: OnceLock<Query>,
}

/// One table of `grammars.toml`, whose head describes the fields.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Description {
    like: Option<String>,
    extensions: Vec<String>,
    family: String,
    embedders: Vec<String>,
    interpreters: Vec<String>,
    habits: Vec<Habit>,
    pub markup: Option<Framework>,
    pub names: BTreeMap<String, String>,
    pub declarators: BTreeMap<String, bool>,
    pub noise: Vec<Pattern>,
    pub constructors: Vec<String>,
    keywords: String,
    special: Vec<Pattern>,
    special_members: Vec<Pattern>,
}

/// A rule of a language that bears on what a name can mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Habit {
    /// Files are joined by `#include`, and a macro's expansion counts as a use of what its body names.
    Preprocessor,
    /// Inside a class, a bare name may be a member.
    ImplicitThis,
    /// Functions of one name and owner can be different symbols.
    Overloads,
    /// A module can be passed around, so any `value.name` may be one of its top-level names.
    ModulesAreValues,
    /// A type can fit an interface without naming it.
    Structural,
    /// Lines, not brackets, end statements.
    Indented,
    /// An import can only mean a file or folder that has one of the names in it.
    ImportsNameFiles,
    /// The files of a folder share one scope, and only capitalised names leave it.
    FolderIsPackage,
    /// The type checker reads the types in documentation comments.
    TypedComments,
    /// The server reads what follows a tag on a line of a documentation comment.
    TaggedComments,
    /// A call may spell its function's name in any case.
    IgnoresCase,
    /// Sextant knows no rules of its scopes, so only the server says what a name means.
    ServerDecides,
    /// A method can be overridden without saying so.
    AllVirtual,
    /// A `$` before a name is no part of it.
    Sigils,
    /// A type at the top of a file may have to have the file's name.
    TypesNameFiles,
}

impl Grammar {
    pub fn of(path: &Path) -> Option<&'static Self> {
        let extension = path.extension()?.to_str()?;
        GRAMMARS.iter().find(|it| it.description.extensions.iter().any(|own| own.eq_ignore_ascii_case(extension)))
    }

    /// That of a preset's files; of its components, if it reads any.
    pub fn of_preset(preset: &Preset) -> Option<&'static Self> {
        let all = preset.languages.values().flatten().filter_map(|it| Self::of(&Path::new("a").with_extension(it)));
        all.min_by_key(|grammar| !grammar.is_markup())
    }

    pub fn has(&self, habit: Habit) -> bool {
        self.description.habits.contains(&habit)
    }

    pub fn family(&self) -> &str {
        &self.description.family
    }

    /// Whether it is of components, which are scripts within markup.
    pub fn is_markup(&self) -> bool {
        self.description.markup.is_some()
    }

    pub fn is_keyword(&self, word: &str) -> bool {
        self.description.keywords.split_whitespace().any(|own| own == word)
    }

    /// Whether the language itself looks for a declaration like this one under this name.
    pub fn is_special(&self, name: &str, declaration: &Declaration) -> bool {
        let Description { special, special_members, .. } = &self.description;
        let is_at_top = declaration.kind.is_function() && declaration.parent.is_none();
        let patterns = if declaration.is_member {
            &special_members[..]
        } else if is_at_top {
            &special[..]
        } else {
            &[]
        };
        patterns.iter().any(|pattern| pattern.is_match(name))
    }

    /// Whether a file of this type can use the language's symbols, in code of its own or embedded in other text.
    pub fn may_be_in(&self, path: &Path) -> bool {
        let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
        Self::of(path).is_some_and(|other| other.description.family == self.description.family)
            || self.description.embedders.iter().any(|own| own.eq_ignore_ascii_case(extension))
    }

    pub fn has_interpreters(&self) -> bool {
        !self.description.interpreters.is_empty()
    }

    /// Whether a text's `#!` line names a program that runs the language.
    pub fn is_run_by(&self, text: &str) -> bool {
        let line = text.strip_prefix("#!").and_then(|rest| rest.lines().next()).unwrap_or_default();
        super::words::split(line).texts().any(|word| self.description.interpreters.iter().any(|own| own == word))
    }

    pub(super) fn query(&self) -> &Query {
        self.query.get_or_init(|| Query::new(&self.language, self.queries).expect("a test compiles every query"))
    }

    #[cfg(test)]
    pub(super) fn all() -> &'static [Self] {
        &GRAMMARS
    }
}

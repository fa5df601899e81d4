//! The grammars, with what `config/grammars` says of each.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;
use tree_sitter::{Language, Query};

use super::Declaration;
use crate::config::Pattern;

macro_rules! queries {
    ($($name:literal),+) => { concat!($(include_str!(concat!("../../config/grammars/", $name, ".scm"))),+) };
}

static GRAMMARS: LazyLock<Vec<Grammar>> = LazyLock::new(|| {
    let table: BTreeMap<String, Description> =
        toml::from_str(include_str!("../../config/grammars/grammars.toml")).expect("a test reads the table");
    let grammar = |name: &str, language: Language, queries| {
        let own = table[name].clone();
        let shared = own.like.as_ref().map_or(&own, |other| &table[other]).clone();
        Grammar {
            description: Description { extensions: own.extensions, ..shared },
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
        grammar("python", tree_sitter_python::LANGUAGE.into(), queries!("python")),
        grammar("go", tree_sitter_go::LANGUAGE.into(), queries!("go")),
        grammar("rust", tree_sitter_rust::LANGUAGE.into(), queries!("rust")),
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
    habits: Vec<Habit>,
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
}

impl Grammar {
    pub fn of(path: &Path) -> Option<&'static Self> {
        let extension = path.extension()?.to_str()?;
        GRAMMARS.iter().find(|it| it.description.extensions.iter().any(|own| own.eq_ignore_ascii_case(extension)))
    }

    pub fn has(&self, habit: Habit) -> bool {
        self.description.habits.contains(&habit)
    }

    pub fn family(&self) -> &str {
        &self.description.family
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

    pub(super) fn query(&self) -> &Query {
        self.query.get_or_init(|| Query::new(&self.language, self.queries).expect("a test compiles every query"))
    }

    #[cfg(test)]
    pub(super) fn all() -> &'static [Self] {
        &GRAMMARS
    }
}

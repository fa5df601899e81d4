//! The grammars, with what `config/grammars` says of each.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;
use tree_sitter::{Language, Query};

use super::Declaration;
use super::markup::Template;
use crate::config::{Pattern, Preset};

static GRAMMARS: LazyLock<Vec<Grammar>> = LazyLock::new(|| {
    let table: BTreeMap<String, Description> =
        toml::from_str(include_str!("../../config/grammars/grammars.toml")).expect("a test reads the table");
    let grammar = |(name, language, queries): (&'static str, Language, _)| {
        let own = table[name].clone();
        let shared = own.like.as_ref().map_or(&own, |other| &table[other]).clone();
        let Description { extensions, markup, script, sigils, .. } = own;
        let description = Description { extensions, markup, script, sigils, ..shared };
        Grammar { name, description, language, queries, query: OnceLock::new() }
    };
    crate::config::grammars().into_iter().map(grammar).collect()
});

pub struct Grammar {
    pub name: &'static str,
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
    pub markup: Option<Template>,
    pub script: Option<String>,
    pub preprocessor: bool,
    pub sigils: bool,
    pub ignores_case: bool,
    pub comment_types: Option<CommentTypes>,
    pub line_ends_statement: bool,
    pub optional_semicolons: bool,
    pub constructs_variables: bool,
    pub constructor_has_class_name: bool,
    pub names: BTreeMap<String, String>,
    pub declarators: BTreeMap<String, bool>,
    pub noise: Vec<Pattern>,
    pub constructors: Vec<String>,
    keywords: String,
    special: Vec<Pattern>,
    special_members: Vec<Pattern>,
}

/// Where a documentation comment has names that a server reads.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum CommentTypes {
    InBraces,
    AfterTags,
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

    /// Whether a call may spell its function's name in any case.
    pub fn ignores_case(&self) -> bool {
        self.description.ignores_case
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

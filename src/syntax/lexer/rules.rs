//! The comment and string syntax of each language, read from `config/languages.toml`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{LazyLock, Mutex};

use serde::Deserialize;

use crate::config::{Preset, TextRules};
use crate::os::threads::lock;

/// A test holds that the table parses. If it did not, all text would be code.
static LANGUAGES: LazyLock<BTreeMap<String, Syntax>> =
    LazyLock::new(|| toml::from_str(include_str!("../../../config/languages.toml")).unwrap_or_default());
static ALL_CODE: LazyLock<Syntax> = LazyLock::new(Syntax::default);
/// What the user's settings say of their own languages, the latest last.
static TAUGHT: Mutex<Vec<(TextRules, &'static Syntax)>> = Mutex::new(Vec::new());

/// One language. The file's head describes the fields.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Syntax {
    extensions: Vec<String>,
    names: Vec<String>,
    features: Vec<Feature>,
    pub keywords: Vec<String>,
    pub line_comments: Vec<String>,
    pub block_comments: Vec<(String, String)>,
    pub strings: Vec<Quote>,
}

/// One form of string.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quote {
    pub open: String,
    close: Option<String>,
    pub multiline: bool,
    pub raw: bool,
    pub character: bool,
    pub holes: Vec<String>,
    pub hole_prefixes: String,
    pub name_hole: Option<char>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    /// Block comments nest.
    NestedComments,
    /// `#include <a/b>` holds a string, and a backslash continues a line comment.
    Preprocessor,
    /// `R"tag(...)tag"`.
    DelimitedRaw,
    /// `r#"..."#`.
    HashedRaw,
    /// `/.../` where a value may begin.
    Regex,
    /// Elements, whose text is a string.
    Jsx,
    /// In a string's hole, what follows `:` is a format, not code.
    FormatSpecs,
    /// A `'` glued to the end of a word opens no string, unless the word is a keyword.
    Apostrophes,
    /// A `'` glued to the start of a word closes no string.
    Lifetimes,
    /// `#` opens a comment only with white space on both sides.
    SpacedHash,
}

impl Syntax {
    pub fn of(path: &Path) -> Option<&'static Self> {
        let name = path.file_name()?.to_string_lossy();
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let taught = lock(&TAUGHT).iter().rev().map(|(_, it)| *it).find(|it| it.extensions.contains(&extension));
        let mut all = taught.into_iter().chain(LANGUAGES.values());
        all.find(|it| it.extensions.contains(&extension) || it.names.iter().any(|known| *known == name))
    }

    /// Takes a preset's own rules for its extensions. Returns whether that changes anything.
    pub fn learn(preset: &Preset) -> bool {
        let Some(rules) = &preset.syntax else { return false };
        let extensions: Vec<String> = preset.languages.values().flatten().map(|it| it.to_ascii_lowercase()).collect();
        let taught = &mut *lock(&TAUGHT);
        if taught.iter().rfind(|(_, it)| it.extensions == extensions).is_some_and(|(known, _)| known == rules) {
            return false;
        }
        let TextRules { line_comments, block_comments, strings } = rules.clone();
        let strings = strings.into_iter().map(|open| Quote { open, ..Quote::default() }).collect();
        let syntax = Self { extensions, line_comments, block_comments, strings, ..Self::default() };
        taught.push((rules.clone(), Box::leak(Box::new(syntax))));
        true
    }

    /// What most languages share: good for ranking, but a guess.
    pub fn generic() -> &'static Self {
        LANGUAGES.get("generic").unwrap_or(&ALL_CODE)
    }

    /// The file's syntax with no guess: in an unknown language everything is code.
    pub fn certain(path: &Path) -> &'static Self {
        Self::of(path).unwrap_or(&ALL_CODE)
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// The bytes at which something other than plain code may begin.
    pub fn openers(&self) -> [bool; 256] {
        let comments = self.line_comments.iter().chain(self.block_comments.iter().map(|(open, _)| open));
        let delimiters = comments.chain(self.strings.iter().map(|quote| &quote.open));
        let mut openers = [false; 256];
        for byte in delimiters.filter_map(|open| open.bytes().next()) {
            openers[usize::from(byte)] = true;
        }
        openers[usize::from(b'/')] |= self.has(Feature::Regex);
        openers[usize::from(b'<')] |= self.has(Feature::Jsx);
        openers[usize::from(b'#')] |= self.has(Feature::Preprocessor);
        openers
    }
}

impl Quote {
    pub fn close(&self) -> &str {
        self.close.as_deref().unwrap_or(&self.open)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_parses_and_gives_each_extension_one_language() {
        let table: BTreeMap<String, Syntax> = toml::from_str(include_str!("../../../config/languages.toml")).unwrap();
        let mut seen = std::collections::BTreeSet::new();
        for extension in table.values().flat_map(|syntax| &syntax.extensions) {
            assert!(seen.insert(extension), "{extension}");
        }
        assert!(Syntax::of(Path::new("a/B.CPP")).is_some_and(|syntax| syntax.has(Feature::Preprocessor)));
        assert!(Syntax::of(Path::new("notes")).is_none());
    }
}

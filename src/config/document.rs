//! A settings file, JSON or TOML, as one kind of value that can name the line of each key.

use std::path::{Path, PathBuf};

use jsonc_parser::ast;
use serde_json::Value;
use toml::de::{DeTable, DeValue};

use super::Problem;
use crate::text::{Lines, read_source};

/// How deep lists and tables may nest in a settings file.
pub const MAX_NESTING: usize = 64;

pub struct Document {
    pub path: PathBuf,
    pub value: Value,
    text: String,
    is_toml: bool,
}

/// Reads a JSON file that may have comments and trailing commas. An empty file is an empty object.
pub fn parse_jsonc(path: &Path) -> Result<Value, Problem> {
    Document::jsonc(path).map(|document| document.value)
}

impl Document {
    pub fn jsonc(path: &Path) -> Result<Self, Problem> {
        let text = read(path)?;
        let value = match jsonc_tree(&text) {
            Ok(tree) => tree.map_or_else(|| Value::Object(Default::default()), Value::from),
            Err(error) => return Err(broken(path, Some(error.line_display()), &error.kind().to_string())),
        };
        Self { path: path.to_owned(), value, text, is_toml: false }.within_limit()
    }

    pub fn toml(path: &Path) -> Result<Self, Problem> {
        let text = read(path)?;
        let value = toml::from_str(&text).map_err(|error| {
            broken(path, error.span().map(|span| Lines::new(&text).line_of(span.start) + 1), error.message())
        })?;
        Self { path: path.to_owned(), value, text, is_toml: true }.within_limit()
    }

    fn within_limit(self) -> Result<Self, Problem> {
        match depth(&self.value) > MAX_NESTING {
            true => Err(broken(&self.path, None, &format!("its nesting is past the limit of {MAX_NESTING} levels"))),
            false => Ok(self),
        }
    }

    /// `file:line` of the value that `keys` lead to, or just the file. It parses again: only a problem needs it.
    pub fn place(&self, keys: &[String]) -> String {
        let offset = if self.is_toml { toml_offset(&self.text, keys) } else { jsonc_offset(&self.text, keys) };
        place(&self.path, offset.map(|offset| Lines::new(&self.text).line_of(offset) + 1))
    }
}

fn read(path: &Path) -> Result<String, Problem> {
    read_source(path).map_err(|error| {
        let message = format!("Cannot read the settings in {}: {error}.", path.display());
        Problem::error("SETTINGS_UNREADABLE", message, "Make it a readable file, or remove it.")
    })
}

fn broken(path: &Path, line: Option<usize>, reason: &str) -> Problem {
    let message =
        format!("{}: cannot parse the settings: {}.", place(path, line), reason.trim_end_matches(['.', '\n']));
    Problem::error("SETTINGS_BROKEN", message, "Correct the file; until then none of it is used.")
}

fn place(path: &Path, line: Option<usize>) -> String {
    line.map_or_else(|| path.display().to_string(), |line| format!("{}:{line}", path.display()))
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn jsonc_tree(text: &str) -> Result<Option<ast::Value<'_>>, jsonc_parser::errors::ParseError> {
    // What OpenCode refuses must not pass here, or `doctor` would approve a file that OpenCode cannot load.
    let options = jsonc_parser::ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    Ok(jsonc_parser::parse_to_ast(text, &Default::default(), &options)?.value)
}

fn jsonc_offset(text: &str, keys: &[String]) -> Option<usize> {
    let tree = jsonc_tree(text).ok()??;
    let (mut value, mut offset) = (&tree, None);
    for key in keys {
        value = match value {
            ast::Value::Array(array) => array.elements.get(key.parse::<usize>().ok()?)?,
            ast::Value::Object(object) => {
                let property = object.properties.iter().rfind(|property| property.name.as_str() == key)?;
                offset = Some(property.range.start);
                &property.value
            }
            _ => return None,
        };
    }
    offset
}

fn toml_offset(text: &str, keys: &[String]) -> Option<usize> {
    let tree = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let (mut value, mut offset) = (&tree, None);
    for key in keys {
        let (name, inner) = value.as_table()?.iter().find(|(name, _)| name.get_ref() == key)?;
        (value, offset) = (inner.get_ref(), Some(name.span().start));
    }
    offset
}

//! Which files are tests, what running one may load, and what runs it.

use std::path::PathBuf;
use std::sync::Arc;

use crate::lang::{FilePosition, Runner, Source, Suite, code_hits};

pub const STARTS_A_PROGRAM: &str = "starts a program";
pub const COMPUTES_AN_IMPORT: &str = "loads code whose name it works out";
pub const LISTS_A_FOLDER: &str = "lists a folder";

/// The files that running some code may load. The error says why that may be any file.
pub type Loads = Result<Vec<PathBuf>, &'static str>;

/// Test files that run together.
pub struct Group {
    pub tests: Vec<PathBuf>,
    /// What is loaded or linked with them, whatever they import.
    pub needs: Loads,
    pub runner: Option<&'static dyn Runner>,
}

pub trait Suites {
    fn groups(&self, _: &Suite) -> Vec<Group> {
        Vec::new()
    }

    fn loads(&self, _: &Arc<Source>, _: &Suite) -> Loads {
        Err("is in a language whose imports Sextant does not follow")
    }

    /// Whether a place in a file of the product is there for tests alone.
    fn is_in_inner_test(&self, _: &FilePosition) -> bool {
        false
    }

    /// Whether a file's tests stand beside other code.
    fn has_inner_tests(&self) -> bool {
        false
    }

    /// Whether it is built into libraries that other languages load.
    fn is_native(&self) -> bool {
        false
    }

    fn runners(&self) -> &'static [&'static dyn Runner] {
        &[]
    }
}

/// Where the code of a file spells one of these words.
pub fn spelt<'s>(source: &'s Arc<Source>, words: &'s [&str]) -> impl Iterator<Item = FilePosition> + 's {
    words.iter().filter(|word| source.text.contains(**word)).flat_map(|word| code_hits(source, word))
}

/// Whether a name is called with anything but one whole string as its first argument.
pub fn is_given_a_computed_name(callee: &FilePosition) -> bool {
    let Some(arguments) = callee.after().trim_start().strip_prefix('(').map(str::trim_start) else { return false };
    let quote = arguments.chars().next().filter(|quote| ['"', '\''].contains(quote));
    let rest = quote.and_then(|quote| arguments[1..].split_once(quote)).map(|(_, rest)| rest.trim_start());
    !rest.is_some_and(|rest| rest.starts_with([')', ',']))
}

/// What stands between quotes, without a space in it. Comments count too, which errs towards too many.
pub fn quoted_words(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(['"', '\'', '`']).skip(1);
    pieces.filter(|piece| (1..300).contains(&piece.len()) && !piece.contains(char::is_whitespace))
}

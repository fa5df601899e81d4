//! Errors and warnings: their codes, and words that let a model mend its call in one try.

use std::path::Path;

use serde::{Serialize, Serializer};

use super::symbol::Symbol;
use crate::text::clip;

/// The most lines that a warning lists, and the most that its message spells out.
const MAX_LINES: usize = 1000;
const MAX_LINES_IN_MESSAGE: usize = 20;
const MAX_QUOTED_CHARACTERS: usize = 80;

/// An error or a warning. It serialises in the shape of [`Format::Lsp`](super::Format::Lsp).
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Problem {
    /// Which one it is.
    pub code: Code,
    /// What happened.
    pub message: String,
    /// Why it probably happened.
    pub cause: String,
    /// What to change in the next call.
    pub suggestion: String,
    /// With [`Code::FragmentFallback`]: why the fragment was not used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// With [`Code::MultipleMatches`]: how many places tie.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_matches: Option<usize>,
    /// With [`Code::MultipleMatches`]: their first 1,000 lines, such as `1,2,3`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<String>,
}

/// The kind of a [`Problem`]. The last three are warnings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Code {
    /// The file could not be read.
    FileNotFound,
    /// The source is empty or only white space.
    EmptyCode,
    /// No symbol was given.
    EmptySymbol,
    /// The symbol or the fragment is longer than its limit.
    InputTooLarge,
    /// Strict mode: no fragment was given.
    EmptyFragment,
    /// The symbol is not a name.
    InvalidSymbol,
    /// Strict mode: the fragment lacks the symbol.
    SymbolNotInFragment,
    /// Strict mode: the fragment has the symbol more than once.
    SymbolNotUniqueInFragment,
    /// Best effort: the source lacks the symbol.
    NoMatches,
    /// Several places fit equally well.
    MultipleMatches,
    /// The fragment did not settle the place; [`Problem::reason`] says why.
    FragmentFallback,
    /// The fragment is near the code, not equal to it.
    FragmentApproximate,
}

/// Why a fragment was not used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum Reason {
    /// None was given.
    EmptyFragment,
    /// It lacks the symbol.
    SymbolNotInFragment,
    /// Nothing in the source is near it.
    FragmentNotFound,
}

impl Code {
    /// The code as every format spells it, such as `NO_MATCHES`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::FileNotFound => "FILE_NOT_FOUND",
            Self::EmptyCode => "EMPTY_CODE",
            Self::EmptySymbol => "EMPTY_SYMBOL",
            Self::InputTooLarge => "INPUT_TOO_LARGE",
            Self::EmptyFragment => "EMPTY_FRAGMENT",
            Self::InvalidSymbol => "INVALID_SYMBOL",
            Self::SymbolNotInFragment => "SYMBOL_NOT_IN_FRAGMENT",
            Self::SymbolNotUniqueInFragment => "SYMBOL_NOT_UNIQUE_IN_FRAGMENT",
            Self::NoMatches => "NO_MATCHES",
            Self::MultipleMatches => "MULTIPLE_MATCHES",
            Self::FragmentFallback => "FRAGMENT_FALLBACK",
            Self::FragmentApproximate => "FRAGMENT_APPROXIMATE",
        }
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl Problem {
    fn new(code: Code, message: impl Into<String>, cause: impl Into<String>, suggestion: impl Into<String>) -> Self {
        let (message, cause, suggestion) = (message.into(), cause.into(), suggestion.into());
        Self { code, message, cause, suggestion, reason: None, total_matches: None, lines: None }
    }

    pub(super) fn unreadable(path: &Path, error: &std::io::Error) -> Self {
        // The `json` format has only the message, so a reason that the code does not imply goes there.
        let (reason, cause, suggestion) = match error.kind() {
            std::io::ErrorKind::NotFound => {
                (String::new(), "There is no such file.", "Check the path's spelling, or give an absolute path.")
            }
            _ => (format!(": {error}"), "Only a regular file can be read.", "Give the path of a readable source file."),
        };
        Self::new(Code::FileNotFound, format!("Cannot read {}{reason}.", path.display()), cause, suggestion)
    }

    pub(super) fn empty_code() -> Self {
        let cause = "The file has nothing but white space in it.";
        Self::new(Code::EmptyCode, "The file is empty.", cause, "Give the file in which you saw the symbol.")
    }

    pub(super) fn empty_symbol() -> Self {
        let suggestion = "Set `symbol` to the name to look up, such as `getUser`.";
        Self::new(Code::EmptySymbol, "The symbol is empty.", "No name was given.", suggestion)
    }

    pub(super) fn too_large(what: &str, size: usize, limit: usize) -> Self {
        let message = format!("The {what} has {size} bytes; the limit is {limit}.");
        let suggestion = "Give one name as the symbol, and the line or two around it as the fragment.";
        Self::new(Code::InputTooLarge, message, "Far more text was given than a position needs.", suggestion)
    }

    pub(super) fn empty_fragment() -> Self {
        let cause = "Strict mode needs the code around the symbol to tell its occurrences apart.";
        let suggestion = "Set `fragment` to the line that holds the symbol, or use best effort.";
        Self::new(Code::EmptyFragment, "The fragment is empty.", cause, suggestion)
    }

    pub(super) fn invalid_symbol(symbol: &str) -> Self {
        let message = format!("The symbol `{}` is not a name.", clip(symbol, MAX_QUOTED_CHARACTERS));
        let cause = "A symbol is one word, a destructor such as `~Box`, or an operator such as `operator==`.";
        let suggestion = match Symbol::parse(symbol) {
            Some(Symbol { name, .. }) => format!("Set `symbol` to `{name}`, and put the rest in the fragment."),
            None => "Set `symbol` to one name, and put the code around it in the fragment.".to_owned(),
        };
        Self::new(Code::InvalidSymbol, message, cause, suggestion)
    }

    pub(super) fn symbol_not_in_fragment(name: &str) -> Self {
        let cause = "The fragment must spell the symbol as a whole word, in the same case.";
        let suggestion = format!("Copy the line that holds `{name}` as the fragment.");
        Self::new(Code::SymbolNotInFragment, format!("The fragment does not contain `{name}`."), cause, suggestion)
    }

    pub(super) fn symbol_not_unique(name: &str, times: usize) -> Self {
        let message = format!("The fragment contains `{name}` {times} times.");
        let suggestion = format!("Shorten the fragment until it holds only the `{name}` that you mean.");
        Self::new(Code::SymbolNotUniqueInFragment, message, "It does not say which of them is meant.", suggestion)
    }

    pub(super) fn no_matches(name: &str, nearest: &[String]) -> Self {
        let mut message = format!("`{name}` does not occur in the file.");
        let mut suggestion = format!("Search the project for `{name}`, and give a file that contains it.");
        if let Some(first) = nearest.first() {
            message += &format!(" Nearest names: {}.", nearest.join(", "));
            suggestion =
                format!("If you meant `{first}`, set `symbol` to that. Otherwise give a file that has `{name}`.");
        }
        Self::new(Code::NoMatches, message, "The name is misspelt, or it is in another file.", suggestion)
    }

    /// `lines` ascend. `taken` says what was done about the tie; `is_repeated`, that the fragment has the name twice.
    pub(super) fn multiple_matches(
        name: &str,
        total: usize,
        lines: impl Iterator<Item = usize>,
        taken: &str,
        is_repeated: bool,
    ) -> Self {
        let mut last = None;
        let lines = lines.filter(|&line| last.replace(line) != Some(line));
        let lines: Vec<String> = lines.take(MAX_LINES).map(|line| line.to_string()).collect();
        let shown = lines[..lines.len().min(MAX_LINES_IN_MESSAGE)].join(", ");
        let more = if lines.len() > MAX_LINES_IN_MESSAGE { " and more" } else { "" };
        let noun = if lines.len() == 1 { "line" } else { "lines" };
        let message = format!("`{name}` fits {total} places, on {noun} {shown}{more}; {taken}.");
        let (cause, suggestion) = if is_repeated {
            (
                "The fragment contains the symbol more than once.",
                "Shorten the fragment to the occurrence that you mean.",
            )
        } else {
            (
                "Nothing given tells them apart.",
                "To choose another, quote its line and a neighbouring one as the fragment.",
            )
        };
        let problem = Self::new(Code::MultipleMatches, message, cause, suggestion);
        Self { total_matches: Some(total), lines: Some(lines.join(",")), ..problem }
    }

    pub(super) fn approximate(line: usize, actual: &str) -> Self {
        let message = format!("The fragment is not in the file as written; the nearest code is line {line}: {actual}");
        let cause = "The fragment was shortened, decorated or misquoted, or the file has changed.";
        let suggestion = "If that is not the place you meant, read the file again and copy the line exactly.";
        Self::new(Code::FragmentApproximate, message, cause, suggestion)
    }

    pub(super) fn fallback(reason: Reason, name: &str, line: usize, actual: &str) -> Self {
        let (fault, cause) = match reason {
            Reason::EmptyFragment => ("No fragment was given", "The symbol alone had to choose the place."),
            Reason::SymbolNotInFragment => (
                "The fragment does not contain the symbol",
                "It must spell the symbol as a whole word, in the same case.",
            ),
            Reason::FragmentNotFound => {
                ("The fragment is not in the file", "It comes from another file, or the file has changed.")
            }
        };
        let message = format!("{fault}, so `{name}` was taken from line {line}: {actual}");
        let suggestion = format!("If you meant another `{name}`, copy its line from the file as the fragment.");
        Self { reason: Some(reason), ..Self::new(Code::FragmentFallback, message, cause, suggestion) }
    }
}

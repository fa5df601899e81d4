//! From a symbol and a fragment of the code around it to a line and a column.
//!
//! [`locate`] takes source text and [`Options`], and gives an [`Outcome`]: each [`Match`], and a [`Problem`] for
//! whatever was wrong or had to be guessed. It works on tokens, in any language, and reads no file.
//!
//! ```
//! use sextant::locate::{Code, Format, Options, locate};
//!
//! let source = "// Calls settle(0).\nint total = ledger::settle(0);\n";
//! let options = Options::best_effort().for_path("job.cpp".as_ref());
//!
//! let outcome = locate(source, "ledger::settle", "settle( 0 )", options);
//! let position = outcome.matches[0].position;
//! assert_eq!((position.line, position.column), (2, 21));
//! assert!(outcome.warnings.is_empty());
//! assert!(outcome.render(Format::Llm).starts_with("STATUS: FOUND"));
//!
//! let outcome = locate(source, "setle", "", options);
//! assert_eq!(outcome.errors[0].code, Code::NoMatches);
//! assert!(outcome.errors[0].suggestion.contains("`settle`"));
//! ```

mod align;
mod best_effort;
mod exact;
mod fragment;
mod names;
mod outcome;
mod problem;
mod qualifier;
mod render;
mod strict;
mod symbol;
#[cfg(test)]
pub(crate) mod tests;

use std::path::Path;

pub(crate) use names::nearest_names;
pub(crate) use outcome::excerpt;
pub use outcome::{Match, Outcome, Position};
pub use problem::{Code, Problem, Reason};
pub use render::Format;
pub(crate) use symbol::{Symbol, spellings};

use crate::syntax::lexer::Syntax;
use crate::syntax::words;

const MAX_SYMBOL_BYTES: usize = 1 << 10;
const MAX_FRAGMENT_BYTES: usize = 64 << 10;
/// The most matches that strict mode lists, since each carries its context.
const MAX_MATCHES: usize = 100_000;

/// Finds `symbol` in `source`, at the place that `fragment` quotes. The time is linear in the source.
pub fn locate(source: &str, symbol: &str, fragment: &str, options: Options) -> Outcome {
    let text = source.strip_prefix('\u{feff}').unwrap_or(source);
    let syntax = options.syntax.unwrap_or_else(Syntax::generic);
    let mode = if options.is_best_effort { best_effort::locate } else { strict::locate };
    let located = match refusal(text, symbol, fragment) {
        Some(error) => Err(error.into()),
        None => mode(text, symbol, fragment, syntax),
    };
    let mut outcome = located.unwrap_or_else(|error| Outcome::failed(text, *error, options));
    for offset in outcome.matches.iter_mut().map(|found| &mut found.offset).chain(&mut outcome.candidates) {
        *offset += source.len() - text.len();
    }
    outcome
}

/// The mode and the language for [`locate`]. The default is strict.
#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    is_best_effort: bool,
    syntax: Option<&'static Syntax>,
}

impl Options {
    /// Checks the input, ignores only white space, and returns every match.
    pub fn strict() -> Self {
        Self::default()
    }

    /// Repairs what it can and returns exactly one match, with a warning for each guess.
    pub fn best_effort() -> Self {
        Self { is_best_effort: true, syntax: None }
    }

    /// Takes the syntax of comments and strings from a file's name. Otherwise it is what most languages share.
    #[must_use]
    pub fn for_path(self, path: &Path) -> Self {
        Self { syntax: Syntax::of(path), ..self }
    }
}

/// What neither mode can work with.
fn refusal(source: &str, symbol: &str, fragment: &str) -> Option<Problem> {
    if words::is_blank(source) {
        return Some(Problem::empty_code());
    }
    if words::is_blank(symbol) {
        return Some(Problem::empty_symbol());
    }
    let sizes = [("symbol", symbol.len(), MAX_SYMBOL_BYTES), ("fragment", fragment.len(), MAX_FRAGMENT_BYTES)];
    sizes
        .into_iter()
        .find(|(_, size, limit)| size > limit)
        .map(|(what, size, limit)| Problem::too_large(what, size, limit))
}

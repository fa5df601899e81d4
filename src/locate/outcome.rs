//! What the locator answers: matches with their positions and context, errors and warnings.

use std::borrow::Cow;
use std::path::Path;

use serde::Serialize;

use super::Options;
use super::problem::Problem;
use crate::syntax::words::Span;
use crate::text::Lines;

/// Lines of context on each side of a match, and the most bytes shown of one.
const CONTEXT_LINES: usize = 3;
const MAX_LINE_BYTES: usize = 240;

/// The answer of [`locate`](super::locate).
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// In file order. Best effort always has exactly one, which means nothing when there is an error.
    pub matches: Vec<Match>,
    /// Why nothing was located.
    pub errors: Vec<Problem>,
    /// What was guessed.
    pub warnings: Vec<Problem>,
    /// Byte offsets: after a fallback every occurrence in code, and otherwise those of a tie.
    pub(crate) candidates: Vec<usize>,
}

/// One place where the symbol is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Match {
    /// The name, without its qualifier.
    pub symbol: String,
    /// The byte offset of its first character in the source as given.
    #[serde(skip)]
    pub offset: usize,
    /// The line and column of that character.
    pub position: Position,
    /// Its line with three before and three after. A very long line is cut, with `...` at the cut.
    pub context: String,
}

/// A place in a text. A line ends at `\n`, `\r\n` or a lone `\r`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Position {
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1, in UTF-16 units. A byte order mark takes none.
    pub column: u32,
}

impl Outcome {
    pub(crate) fn of(matches: Vec<Match>) -> Self {
        Self { matches, errors: Vec::new(), warnings: Vec::new(), candidates: Vec::new() }
    }

    pub(super) fn failed(source: &str, error: Problem, options: Options) -> Self {
        let start = options.is_best_effort.then(|| {
            let context = context(source, &Lines::new(source), 0..2 * CONTEXT_LINES + 1, 0);
            Match { symbol: String::new(), offset: 0, position: Position { line: 1, column: 1 }, context }
        });
        Self { errors: vec![error], ..Self::of(start.into_iter().collect()) }
    }

    /// The outcome for a file that could not be read.
    pub(crate) fn unreadable(path: &Path, error: &std::io::Error, options: Options) -> Self {
        Self::failed("", Problem::unreadable(path, error), options)
    }
}

impl Match {
    pub(super) fn new(source: &str, lines: &Lines, name: &str, offset: usize) -> Self {
        let place = lines.place(source, offset);
        Self::at(source, lines, name, offset, Position { line: place.line, column: place.column })
    }

    /// The matches at ascending offsets. Each column is counted on from the last, so one long line is read once.
    pub(super) fn all(source: &str, name: &str, offsets: &[usize]) -> Vec<Self> {
        let lines = Lines::new(source);
        let mut matches: Vec<Self> = Vec::with_capacity(offsets.len());
        for &offset in offsets {
            matches.push(match matches.last() {
                Some(last) if last.position.line as usize == lines.line_of(offset) + 1 => {
                    let column = last.position.column + source[last.offset..offset].encode_utf16().count() as u32;
                    Self::at(source, &lines, name, offset, Position { column, ..last.position })
                }
                _ => Self::new(source, &lines, name, offset),
            });
        }
        matches
    }

    fn at(source: &str, lines: &Lines, name: &str, offset: usize, position: Position) -> Self {
        let line = position.line as usize - 1;
        let context = context(source, lines, line.saturating_sub(CONTEXT_LINES)..line + CONTEXT_LINES + 1, offset);
        Self { symbol: name.to_owned(), offset, position, context }
    }
}

fn context(source: &str, lines: &Lines, wanted: std::ops::Range<usize>, offset: usize) -> String {
    // What follows the final line end is not a line.
    let spans = wanted.map(|line| lines.span(source, line)).take_while(|span| span.start < source.len());
    spans.map(|span| excerpt(source, span, offset)).collect::<Vec<_>>().join("\n")
}

/// A line; of a long one, the part around `offset` if that is in it, or else its beginning.
pub fn excerpt(source: &str, line: Span, offset: usize) -> Cow<'_, str> {
    if line.len() <= MAX_LINE_BYTES {
        return source[line].into();
    }
    let from = if line.contains(&offset) { offset.saturating_sub(MAX_LINE_BYTES / 3) } else { 0 };
    let start = source.floor_char_boundary(from.max(line.start));
    let end = source.floor_char_boundary(line.end.min(start + MAX_LINE_BYTES));
    let cut = |is_cut| if is_cut { "..." } else { "" };
    format!("{}{}{}", cut(start > line.start), &source[start..end], cut(end < line.end)).into()
}

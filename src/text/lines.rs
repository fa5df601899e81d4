//! Offsets, lines and columns. A line ends at `\n`, `\r\n` or a lone `\r`, as LSP says.

use std::sync::OnceLock;

use lsp_types::{Position, Range};
use serde::{Deserialize, Serialize};

/// The line starts of one text. Every method takes that same text.
#[derive(Debug, Clone)]
pub struct Lines {
    starts: Vec<usize>,
    /// Counts at every few thousand bytes, made when a column in a long line is first needed.
    milestones: OnceLock<Vec<Milestone>>,
}

/// How many units of each encoding come before a byte offset, in the order of [`Encoding`].
type Milestone = [usize; 3];

/// The bytes between milestones, and so the most that is read to count a column.
const STRIDE: usize = 4096;

/// The unit of an LSP column.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
    Utf32,
}

/// What ends a line for a server. Not all count as LSP says.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LineEnds {
    #[default]
    Lsp,
    /// A lone `\r` ends nothing.
    LineFeed,
    /// U+2028 and U+2029 end lines too.
    Unicode,
}

/// A line and a column as people count them: from 1, the column in UTF-16 units.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Place {
    pub line: u32,
    pub column: u32,
}

impl Lines {
    pub fn new(text: &str) -> Self {
        let bytes = text.as_bytes();
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
            .filter(|&at| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n'));
        Self { starts: std::iter::once(0).chain(ends.map(|at| at + 1)).collect(), milestones: OnceLock::new() }
    }

    /// The lines as a server counts them; `None` where they are these.
    pub fn ending_at(&self, text: &str, ends: LineEnds) -> Option<Self> {
        let mut starts = self.starts.clone();
        match ends {
            LineEnds::Lsp => {}
            LineEnds::LineFeed => starts.retain(|start| !text[..*start].ends_with('\r')),
            LineEnds::Unicode if text.is_ascii() => {}
            LineEnds::Unicode => {
                starts.extend(text.match_indices(['\u{2028}', '\u{2029}']).map(|(at, end)| at + end.len()));
                starts.sort_unstable();
            }
        }
        (starts.len() != self.starts.len()).then(|| Self { starts, milestones: OnceLock::new() })
    }

    /// How many lines there are, counting the empty one after a final line end.
    pub fn count(&self) -> usize {
        self.starts.len()
    }

    /// The line, from 0, that holds `offset`.
    pub fn line_of(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset) - 1
    }

    /// The bytes of a line, from 0, without its line end. Past the last line it is empty.
    pub fn span(&self, text: &str, line: usize) -> std::ops::Range<usize> {
        let start = self.starts.get(line).copied().unwrap_or(text.len());
        let end = self.starts.get(line + 1).copied().unwrap_or(text.len());
        start..start + text[start..end].trim_end_matches(['\n', '\r']).len()
    }

    pub fn line<'a>(&self, text: &'a str, line: usize) -> &'a str {
        &text[self.span(text, line)]
    }

    pub fn position(&self, text: &str, offset: usize, encoding: Encoding) -> Position {
        let line = self.line_of(offset);
        let character = match self.starts[line] {
            start if offset - start <= STRIDE => encoding.length(&text[start..offset]),
            start => self.units_before(text, offset, encoding) - self.units_before(text, start, encoding),
        };
        Position::new(line as u32, character as u32)
    }

    pub fn place(&self, text: &str, offset: usize) -> Place {
        let position = self.position(text, offset, Encoding::Utf16);
        Place { line: position.line + 1, column: position.character + 1 }
    }

    /// The offset of a position. One past the end of its line, or of the text, means that end.
    pub fn offset(&self, text: &str, position: Position, encoding: Encoding) -> usize {
        let mut span = self.span(text, position.line as usize);
        let mut wanted = position.character as usize;
        if span.len() > STRIDE && wanted > STRIDE {
            let (goal, milestones) = (self.units_before(text, span.start, encoding) + wanted, self.milestones(text));
            let nearest =
                milestones[milestones.partition_point(|it| it[encoding as usize] <= goal && it[0] <= span.end) - 1];
            if nearest[0] > span.start {
                (span.start, wanted) = (nearest[0], goal - nearest[encoding as usize]);
            }
        }
        if text[span.clone()].get(..wanted).is_some_and(str::is_ascii) {
            return span.start + wanted;
        }
        let mut column = 0;
        let found = text[span.clone()].char_indices().find(|&(_, c)| {
            column += encoding.width(c);
            column > wanted
        });
        found.map_or(span.end, |(at, _)| span.start + at)
    }

    fn units_before(&self, text: &str, offset: usize, encoding: Encoding) -> usize {
        let milestones = self.milestones(text);
        let nearest = milestones[milestones.partition_point(|it| it[0] <= offset) - 1];
        nearest[encoding as usize] + encoding.length(&text[nearest[0]..offset])
    }

    fn milestones(&self, text: &str) -> &[Milestone] {
        let next = |last: &Milestone| {
            let piece = &text[last[0]..text.floor_char_boundary(last[0] + STRIDE)];
            let counts =
                [Encoding::Utf8, Encoding::Utf16, Encoding::Utf32].map(|it| last[it as usize] + it.length(piece));
            (!piece.is_empty()).then_some(counts)
        };
        self.milestones.get_or_init(|| std::iter::successors(Some([0; 3]), next).collect())
    }
}

impl Encoding {
    /// The encoding that a server's `initialize` result settles on; clangd has a field of its own for it.
    pub fn negotiated(result: &serde_json::Value) -> Self {
        match result["capabilities"]["positionEncoding"].as_str().or(result["offsetEncoding"].as_str()) {
            Some("utf-8") => Self::Utf8,
            Some("utf-32") => Self::Utf32,
            _ => Self::Utf16,
        }
    }

    fn length(self, text: &str) -> usize {
        if text.is_ascii() { text.len() } else { text.chars().map(|character| self.width(character)).sum() }
    }

    fn width(self, character: char) -> usize {
        match self {
            Self::Utf8 => character.len_utf8(),
            Self::Utf16 => character.len_utf16(),
            Self::Utf32 => 1,
        }
    }
}

/// Applies one entry of a `didChange`; no range means the whole text.
pub fn apply_change(text: &mut String, range: Option<Range>, replacement: &str, encoding: Encoding) {
    let span = range.map_or(0..text.len(), |range| {
        let lines = Lines::new(text);
        let (start, end) = (lines.offset(text, range.start, encoding), lines.offset(text, range.end, encoding));
        start.min(end)..start.max(end)
    });
    text.replace_range(span, replacement);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(marked: &str, encoding: Encoding, line: u32, character: u32) {
        let (offset, text) = (marked.find('|').unwrap(), marked.replace('|', ""));
        let lines = Lines::new(&text);
        assert_eq!(lines.position(&text, offset, encoding), Position::new(line, character));
        assert_eq!(lines.offset(&text, Position::new(line, character), encoding), offset);
    }

    #[test]
    fn every_line_end_counts_once() {
        check("a\nb\r\nc\rd|e", Encoding::Utf16, 3, 1);
        check("\r\r\n\n|", Encoding::Utf16, 3, 0);
    }

    #[test]
    fn columns_count_in_the_encoding() {
        check("é😀|x", Encoding::Utf8, 0, 6);
        check("é😀|x", Encoding::Utf16, 0, 3);
        check("é😀|x", Encoding::Utf32, 0, 2);
    }

    #[test]
    fn a_long_line_counts_like_a_short_one() {
        for times in [1, 584, 585, 586, 5000] {
            let marked = format!("é{}\n{}|{}\nend", "x".repeat(9000), "aé😀".repeat(times), "😀".repeat(3000));
            for (encoding, units) in [(Encoding::Utf8, 7), (Encoding::Utf16, 4), (Encoding::Utf32, 3)] {
                check(&marked, encoding, 1, times as u32 * units);
            }
            let text = marked.replace('|', "");
            assert_eq!(Lines::new(&text).offset(&text, Position::new(1, u32::MAX), Encoding::Utf16), text.len() - 4);
        }
    }

    #[test]
    fn a_change_past_the_end_is_clamped() {
        let mut text = "ab\r\ncd".to_owned();
        let range = |a, b, c, d| Some(Range::new(Position::new(a, b), Position::new(c, d)));
        apply_change(&mut text, range(0, 1, 0, 99), "X", Encoding::Utf16);
        apply_change(&mut text, range(1, 1, 9, 0), "Y", Encoding::Utf16);
        assert_eq!(text, "aX\r\ncY");
    }
}

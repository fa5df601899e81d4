//! A file's text as one question sees it, and places in it.

use std::cmp::Ordering;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use regex::Captures;
use serde_json::{Value, json};

use super::Item;
use crate::config::Pattern;
use crate::locate::{excerpt, first_word, is_word};
use crate::mux::{Key, Text};
use crate::text::{Encoding, Lines, Position, uri};

const PREVIEW_LINES: usize = 8;
/// How far around a name its syntax is looked for.
const REACH: usize = 1000;

pub struct Source {
    /// Real and absolute; for a document that is no file, its URI.
    pub path: PathBuf,
    /// The URI in its one spelling.
    pub key: Key,
    pub text: Text,
    pub lines: Lines,
    /// False for a file that is gone, and for one that cannot be read; the text is then empty.
    pub exists: bool,
    pub encoding: Encoding,
    imports: OnceLock<Vec<Range<usize>>>,
}

#[derive(Clone)]
pub struct Spot {
    pub source: Arc<Source>,
    pub offset: usize,
    /// The server's own position, where there is no text to count in.
    pub unread: Option<Position>,
}

impl Source {
    pub fn new(path: PathBuf, text: Option<Text>, encoding: Encoding) -> Arc<Self> {
        let (exists, text) = (text.is_some(), text.unwrap_or_else(|| Text::new("")));
        let (key, lines) = (uri::from_path(&path).into(), Lines::new(&text));
        Arc::new(Self { path, key, text, lines, exists, encoding, imports: OnceLock::new() })
    }

    pub fn at(self: &Arc<Self>, offset: usize) -> Spot {
        Spot { source: self.clone(), offset: self.text.floor_char_boundary(offset), unread: None }
    }

    pub fn offset(&self, position: Position) -> usize {
        self.lines.offset(&self.text, position, self.encoding)
    }

    pub fn span(&self, range: &Value) -> Option<Range<usize>> {
        let (start, end) = (self.offset(position(&range["start"])?), self.offset(position(&range["end"])?));
        Some(start..end.max(start))
    }

    /// The place of the name that a server points at. A server that read the file itself counts a byte order
    /// mark, and bytes that are not UTF-8, so it may point a little into the name.
    pub fn name_at(self: &Arc<Self>, position: Position) -> Spot {
        if !self.exists {
            return Spot { unread: Some(position), ..self.at(0) };
        }
        let offset = self.offset(position);
        let is_in_word = self.text[offset..].starts_with(is_word);
        self.at(if is_in_word { self.text[..offset].trim_end_matches(is_word).len() } else { offset })
    }

    /// Whether the file was deleted. One that is merely unreadable, or no file at all, can still be pointed at.
    pub fn is_gone(&self) -> bool {
        !self.exists && self.path.is_absolute() && !self.path.try_exists().unwrap_or(true)
    }
}

impl Spot {
    pub fn path(&self) -> &Path {
        &self.source.path
    }

    pub fn position(&self) -> Position {
        let Source { lines, text, encoding, .. } = &*self.source;
        self.unread.unwrap_or_else(|| lines.position(text, self.offset, *encoding))
    }

    /// The parameters of a request about this place.
    pub fn params(&self) -> Value {
        json!({"textDocument": {"uri": self.source.key}, "position": self.position()})
    }

    pub fn before(&self) -> &str {
        &self.source.text[..self.offset]
    }

    pub fn rest(&self) -> &str {
        &self.source.text[self.offset..]
    }

    pub fn word(&self) -> &str {
        first_word(self.rest())
    }

    /// What follows the word here.
    pub fn after(&self) -> &str {
        &self.rest()[self.word().len()..]
    }

    /// The match of a pattern that ends here, with its offset in the file.
    pub fn preceded_by(&self, syntax: Option<&Pattern>) -> Option<(usize, Captures<'_>)> {
        let start = self.source.text.floor_char_boundary(self.offset.saturating_sub(REACH));
        Some((start, syntax?.captures(&self.before()[start..])?))
    }

    /// The new name in a pattern that ends here.
    pub fn name_before(&self, syntax: Option<&Pattern>) -> Option<Self> {
        let (start, found) = self.preceded_by(syntax)?;
        Some(self.source.at(start + found.iter().skip(1).flatten().next()?.start()))
    }

    /// The new name in a pattern that follows this word.
    pub fn name_after(&self, syntax: Option<&Pattern>) -> Option<Self> {
        let after = &self.after()[..self.after().floor_char_boundary(REACH)];
        Some(self.source.at(self.offset + self.word().len() + syntax?.captures(after)?.get(1)?.start()))
    }

    pub fn follows_dot(&self) -> bool {
        let before = self.before().trim_end();
        (before.ends_with('.') && !before.ends_with("..")) || before.ends_with("->")
    }

    /// Whether a bracket follows the name, after any type arguments.
    pub fn is_call(&self) -> bool {
        // `object["name"]()` calls it too.
        let after = ["\"]", "']"].iter().find_map(|end| self.after().strip_prefix(end)).unwrap_or(self.after());
        let mut after = after.trim_start().trim_start_matches("?.").trim_start_matches('!').trim_start_matches("::");
        if self.after().starts_with(['<', ':']) && after.starts_with('<') {
            let mut depth = 0;
            let closing = after.bytes().take(400).take_while(|byte| !b";{".contains(byte)).position(|byte| {
                depth += i32::from(byte == b'<') - i32::from(byte == b'>');
                depth == 0
            });
            after = closing.map_or("", |at| &after[at + 1..]);
        }
        after.starts_with('(')
    }

    pub fn is_in_import(&self, syntax: Option<&Pattern>) -> bool {
        let Some(syntax) = syntax else { return false };
        let imports =
            self.source.imports.get_or_init(|| syntax.find_iter(&self.source.text).map(|it| it.range()).collect());
        imports
            .get(imports.partition_point(|span| span.end <= self.offset))
            .is_some_and(|span| span.start <= self.offset)
    }

    pub fn line_text(&self) -> String {
        let Source { lines, text, .. } = &*self.source;
        excerpt(text, lines.span(text, lines.line_of(self.offset)), self.offset).trim().to_owned()
    }

    pub fn item(&self) -> Item {
        let position =
            self.unread.unwrap_or_else(|| self.source.lines.position(&self.source.text, self.offset, Encoding::Utf16));
        Item {
            path: self.path().display().to_string(),
            line: position.line.saturating_add(1),
            column: position.character.saturating_add(1),
            text: self.line_text(),
            ..Item::default()
        }
    }

    /// This line, and those after it that belong to it: indented further, or brackets at its own depth.
    pub fn preview(&self) -> String {
        let Source { lines, text, .. } = &*self.source;
        let first = lines.line_of(self.offset);
        let indent = |line: &str| line.len() - line.trim_start().len();
        let (depth, mut shown) = (indent(lines.line(text, first)), vec![self.line_text()]);
        let mut is_closed = shown[0].ends_with([';', '}']);
        for span in (first + 1..lines.count()).map(|line| lines.span(text, line)) {
            let (line, trimmed) = (&text[span.clone()], text[span.clone()].trim());
            let is_own =
                trimmed.starts_with(['{', '}', ')', ']']) || (trimmed.ends_with(':') && !trimmed.contains(' '));
            if is_closed || !(trimmed.is_empty() || indent(line) > depth || (indent(line) == depth && is_own)) {
                break;
            }
            if shown.len() == PREVIEW_LINES && !trimmed.is_empty() {
                shown.push("...".to_owned());
                break;
            }
            if !trimmed.is_empty() {
                let start = span.start + line.floor_char_boundary(depth);
                shown.push(excerpt(text, start..span.end, start).trim_end().to_owned());
                is_closed = indent(line) == depth && trimmed.starts_with('}') && !trimmed.ends_with('{');
            }
        }
        shown.join("\n")
    }

    fn identity(&self) -> (&Path, usize, Option<Position>) {
        (self.path(), self.offset, self.unread)
    }
}

impl PartialEq for Spot {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Spot {}

impl PartialOrd for Spot {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Spot {
    fn cmp(&self, other: &Self) -> Ordering {
        if Arc::ptr_eq(&self.source, &other.source) {
            return (self.offset, self.unread).cmp(&(other.offset, other.unread));
        }
        self.identity().cmp(&other.identity())
    }
}

pub fn position(value: &Value) -> Option<Position> {
    let field = |key: &str| value[key].as_u64().map(|number| u32::try_from(number).unwrap_or(u32::MAX));
    Some(Position::new(field("line")?, field("character")?))
}

/// The URI and position of a location, a location link or a hierarchy item.
pub fn location(value: &Value) -> Option<(&str, Position)> {
    let ranges = ["targetSelectionRange", "selectionRange", "range"];
    let start = ranges.into_iter().find_map(|key| position(&value[key]["start"]))?;
    Some((value["uri"].as_str().or(value["targetUri"].as_str())?, start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(marked: &str, expected: &str) {
        let source = Source::new("a".into(), Some(Text::new(&marked.replace('|', ""))), Encoding::Utf16);
        assert_eq!(source.at(marked.find('|').unwrap()).preview(), expected);
    }

    #[test]
    fn a_preview_is_the_head_of_the_body_and_no_more() {
        check("int |f() { return 1; }\n  int g();", "int f() { return 1; }");
        check("  int |f()\r\n  {\r\n\r\n    return 42;\r\n  }\r\n  {}", "int f()\n{\n  return 42;\n}");
        check("def |f(\n    a,\n):\n    pass\n\ndef g(): pass", "def f(\n    a,\n):\n    pass");
        check(&format!("fn |f() {{\n{}}}", " a;\n".repeat(20)), &format!("fn f() {{\n{}...", " a;\n".repeat(7)));
    }
}

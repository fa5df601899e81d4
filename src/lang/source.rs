//! A file's text with what has been learnt of it, and positions in it.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::SystemTime;

use crate::locate::excerpt;
use crate::mux::{Key, Text};
use crate::os::files::{Stamp, is_recent};
use crate::os::threads::lock;
use crate::syntax::words::is_word;
use crate::syntax::{Declaration, FileSyntax, Site};
use crate::text::{Encoding, LineEnds, Lines, Place, Position, decode, read_bytes, uri};

const PREVIEW_LINES: usize = 8;
/// How much text is kept between questions, with its syntax. Past that, all is read again.
const MAX_KEPT_BYTES: usize = 128 << 20;

static KEPT: LazyLock<Mutex<Kept>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Kept {
    /// The stamp is `None` where a further write might have kept it.
    sources: HashMap<PathBuf, (Option<Stamp>, Arc<Source>)>,
    bytes: usize,
}

pub struct Source {
    /// Real and absolute; for a document that is no file, its URI.
    pub path: PathBuf,
    /// The URI in its one spelling.
    pub key: Key,
    pub text: Text,
    pub lines: Lines,
    pub syntax: FileSyntax,
    /// False for a file that is gone, and for one that cannot be read; the text is then empty.
    pub exists: bool,
    /// False where bytes were decoded or replaced to make the text.
    pub is_utf8: bool,
    has_byte_order_mark: bool,
    /// For each kind of [`LineEnds`], where it gives other lines.
    other_lines: [OnceLock<Option<Lines>>; 3],
}

#[derive(Clone)]
pub struct FilePosition {
    pub source: Arc<Source>,
    pub offset: usize,
    /// The server's own position, where there is no text to count in.
    unread: Option<Position>,
}

impl Source {
    pub fn new(path: PathBuf, text: Option<Text>) -> Arc<Self> {
        Arc::new(Self::of(path, text))
    }

    fn of(path: PathBuf, text: Option<Text>) -> Self {
        let (exists, text) = (text.is_some(), text.unwrap_or_else(|| Text::new("")));
        let (key, lines, syntax) =
            (uri::from_path(&path).into(), Lines::new(&text), FileSyntax::new(text.shared(), &path));
        Self {
            path,
            key,
            text,
            lines,
            syntax,
            exists,
            is_utf8: true,
            has_byte_order_mark: false,
            other_lines: Default::default(),
        }
    }

    /// The file as it is on disk. While its content stays, so does the value, with its parse.
    pub fn read(path: &Path) -> Arc<Self> {
        let now = SystemTime::now();
        let Some(metadata) = path.metadata().ok().filter(|_| path.is_absolute()) else {
            return Self::new(path.to_owned(), None);
        };
        let stamp = (!is_recent(&metadata, now)).then(|| Stamp::of(&metadata));
        let known = lock(&KEPT).sources.get(path).cloned();
        if let Some((_, source)) = known.as_ref().filter(|(old, _)| stamp.is_some() && *old == stamp) {
            return source.clone();
        }
        let Ok(bytes) = read_bytes(path) else { return Self::new(path.to_owned(), None) };
        let (text, is_utf8) = (Text::new(&decode(&bytes)), str::from_utf8(&bytes).is_ok());
        let has_byte_order_mark = bytes.starts_with("\u{feff}".as_bytes());
        let is_same = |old: &Arc<Self>| {
            old.text == text && (old.is_utf8, old.has_byte_order_mark) == (is_utf8, has_byte_order_mark)
        };
        let source = known.map(|(_, old)| old).filter(is_same);
        let source = source.unwrap_or_else(|| {
            Arc::new(Self { is_utf8, has_byte_order_mark, ..Self::of(path.to_owned(), Some(text)) })
        });
        let kept = &mut *lock(&KEPT);
        if kept.bytes > MAX_KEPT_BYTES {
            *kept = Kept::default();
        }
        kept.bytes += source.text.len();
        let old = kept.sources.insert(path.to_owned(), (stamp, source.clone()));
        kept.bytes -= old.map_or(0, |(_, old)| old.text.len());
        source
    }

    /// For when the rules by which they were read have changed.
    pub fn forget_all() {
        *lock(&KEPT) = Kept::default();
    }

    pub fn is_kept(path: &Path) -> bool {
        lock(&KEPT).sources.contains_key(path)
    }

    pub fn at(self: &Arc<Self>, offset: usize) -> FilePosition {
        FilePosition { source: self.clone(), offset: self.text.floor_char_boundary(offset), unread: None }
    }

    fn lines_ending_at(&self, ends: LineEnds) -> &Lines {
        let other = self.other_lines[ends as usize].get_or_init(|| self.lines.ending_at(&self.text, ends));
        other.as_ref().unwrap_or(&self.lines)
    }

    pub fn offset(&self, position: Position, (encoding, ends): (Encoding, LineEnds)) -> usize {
        self.lines_ending_at(ends).offset(&self.text, position, encoding)
    }

    /// The start of the name that a server points at or into.
    pub fn name_at(self: &Arc<Self>, position: Position, counting: (Encoding, LineEnds)) -> FilePosition {
        if !self.exists {
            return FilePosition { unread: Some(position), ..self.at(0) };
        }
        let offset = self.offset(position, counting);
        let (before, rest) = self.text.split_at(offset);
        match rest.strip_prefix('#') {
            _ if self.syntax.follows_a_sigil(offset) => self.at(offset),
            _ if rest.starts_with('$') && self.syntax.has_sigils() => self.at(offset + 1),
            Some(private) if private.starts_with(is_word) && !self.syntax.is_in_directive(offset) => {
                self.at(offset + 1)
            }
            _ if rest.starts_with(is_word) => self.at(before.trim_end_matches(is_word).len()),
            _ => self.at(offset),
        }
    }

    /// What a new line in it ends with.
    pub fn line_end(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }

    /// Whether the file was deleted. One that is merely unreadable, or no file at all, can still be pointed at.
    pub fn is_gone(&self) -> bool {
        !self.exists && self.path.is_absolute() && !self.path.try_exists().unwrap_or(true)
    }
}

impl FilePosition {
    pub fn path(&self) -> &Path {
        &self.source.path
    }

    pub fn syntax(&self) -> &FileSyntax {
        &self.source.syntax
    }

    pub fn site(&self) -> Site {
        self.syntax().site(self.offset)
    }

    /// What is declared with its name here.
    pub fn declaration(&self) -> Option<&Declaration> {
        self.syntax().declared_at(self.offset)
    }

    pub fn position(&self, (encoding, ends): (Encoding, LineEnds)) -> Position {
        self.unread
            .unwrap_or_else(|| self.source.lines_ending_at(ends).position(&self.source.text, self.offset, encoding))
    }

    /// As people count.
    pub fn place(&self) -> Place {
        let Position { line, character } = self.position((Encoding::Utf16, LineEnds::Lsp));
        Place { line: line.saturating_add(1), column: character.saturating_add(1) }
    }

    /// Whether a server that reads the file by itself may count another column for this position.
    pub fn is_skewed(&self) -> bool {
        !self.source.is_utf8 || (self.source.has_byte_order_mark && self.source.lines.line_of(self.offset) == 0)
    }

    pub fn before(&self) -> &str {
        &self.source.text[..self.offset]
    }

    pub fn rest(&self) -> &str {
        &self.source.text[self.offset..]
    }

    pub fn word(&self) -> &str {
        self.syntax().word_at(self.offset)
    }

    /// What follows the word here.
    pub fn after(&self) -> &str {
        &self.rest()[self.word().len()..]
    }

    pub fn line_text(&self) -> String {
        let Source { lines, text, .. } = &*self.source;
        excerpt(text, lines.span(text, lines.line_of(self.offset)), self.offset).trim().to_owned()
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

    fn key(&self) -> (&Path, usize, Option<Position>) {
        (self.path(), self.offset, self.unread)
    }
}

impl PartialEq for FilePosition {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for FilePosition {}

impl PartialOrd for FilePosition {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for FilePosition {
    fn cmp(&self, other: &Self) -> Ordering {
        if Arc::ptr_eq(&self.source, &other.source) {
            return (self.offset, self.unread).cmp(&(other.offset, other.unread));
        }
        self.key().cmp(&other.key())
    }
}

impl std::fmt::Debug for FilePosition {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Place { line, column } = self.place();
        write!(formatter, "{}:{line}:{column}", self.path().display())
    }
}

/// The files of some positions, each once and in order.
pub fn files_of<'s>(positions: impl IntoIterator<Item = &'s FilePosition>) -> Vec<Arc<Source>> {
    let mut sources: Vec<_> = positions.into_iter().map(|position| position.source.clone()).collect();
    sources.dedup_by(|a, b| Arc::ptr_eq(a, b));
    sources.sort_by(|a, b| a.path.cmp(&b.path));
    sources.dedup_by(|a, b| a.path == b.path);
    sources
}

/// Positions that are in order, file by file.
pub fn by_file(positions: &[FilePosition]) -> impl Iterator<Item = &[FilePosition]> {
    positions.chunk_by(|a, b| Arc::ptr_eq(&a.source, &b.source))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(marked: &str, expected: &str) {
        let source = Source::new("a".into(), Some(Text::new(&marked.replace('|', ""))));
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

//! Matching the lines of one file.

use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::AtomicBool;

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};

use super::decode::decoded;
use super::narrow::Need;
use super::{check, shown_line};
use crate::os::files::open_without_waiting;

/// The longest regular expression or glob.
pub const MAX_PATTERN_BYTES: usize = 32 << 10;
/// A pattern is refused only when it has been compiled this far, so the limit also bounds that wait.
const MAX_COMPILED_BYTES: usize = 32 << 20;
/// The most memory that one line of a file may take.
const MAX_HEAP_BYTES: usize = 128 << 20;
/// grep-searcher's first buffer.
const BUFFER_BYTES: usize = 64 << 10;

pub struct Pattern {
    matcher: RegexMatcher,
    /// What a file must hold to match.
    pub need: Need,
}

/// One thread's means of searching files for a pattern.
pub struct Reader<'a> {
    matcher: RegexMatcher,
    builder: SearcherBuilder,
    searcher: Searcher,
    decoding: Vec<u8>,
    stop: &'a AtomicBool,
}

/// A line that matches. For a glob, each file has one that is empty.
#[derive(Debug, Default)]
pub struct Line {
    pub number: u64,
    pub text: String,
    pub file_is_not_utf8: bool,
}

pub fn check_size(pattern: &str) -> Result<(), String> {
    if pattern.len() <= MAX_PATTERN_BYTES {
        return Ok(());
    }
    Err(format!("The pattern has {} bytes, past the limit of {MAX_PATTERN_BYTES}. Use a shorter one.", pattern.len()))
}

impl Pattern {
    pub fn new(pattern: &str, literal: bool, ignore_case: bool) -> Result<Self, String> {
        check_size(pattern)?;
        let matcher = RegexMatcherBuilder::new()
            .fixed_strings(literal)
            .case_insensitive(ignore_case)
            .multi_line(true)
            .line_terminator(Some(b'\n'))
            .size_limit(MAX_COMPILED_BYTES)
            .build(pattern)
            .map_err(|error| {
                let reason = crate::text::clip(&error.to_string(), 400);
                format!("The pattern is not a regular expression for one line. Correct it and search again.\n{reason}")
            })?;
        let expression = if literal { regex_syntax::escape(pattern) } else { pattern.to_owned() };
        Ok(Self { matcher, need: Need::of(&expression, ignore_case) })
    }

    /// A reader that gives up on a file at its first NUL byte, as ripgrep does.
    pub fn text_reader<'a>(&self, stop: &'a AtomicBool) -> Reader<'a> {
        self.reader(BinaryDetection::quit(0), stop)
    }

    pub fn reader<'a>(&self, binary: BinaryDetection, stop: &'a AtomicBool) -> Reader<'a> {
        let mut builder = SearcherBuilder::new();
        builder.binary_detection(binary).bom_sniffing(false).heap_limit(Some(MAX_HEAP_BYTES));
        Reader { matcher: self.matcher.clone(), searcher: builder.build(), builder, decoding: vec![0; 8 << 10], stop }
    }
}

impl Reader<'_> {
    /// The first `limit` matching lines.
    pub fn lines(&mut self, path: &Path, limit: usize) -> io::Result<Vec<Line>> {
        self.lines_of(open_without_waiting(path)?, limit)
    }

    pub fn lines_of(&mut self, source: impl Read, limit: usize) -> io::Result<Vec<Line>> {
        let mut source = Source { inner: source, read: 0, stop: self.stop };
        let mut lines = Vec::new();
        let sink = sinks::Bytes(|number, line| {
            lines.push(Line { number, text: shown_line(line), file_is_not_utf8: false });
            Ok(lines.len() < limit)
        });
        let mut text = decoded(&mut source, &mut self.decoding)?;
        let outcome = self.searcher.search_reader(&self.matcher, &mut text, sink);
        lines.iter_mut().for_each(|line| line.file_is_not_utf8 = !text.is_utf8());
        drop(text);
        // A grown buffer would meet a later file's NUL sooner, and results would depend on the order of work.
        if source.read >= BUFFER_BYTES {
            self.searcher = self.builder.build();
        }
        outcome.map(|()| lines)
    }
}

/// Counts what is read, and lets a cancellation end a huge file.
struct Source<'a, R> {
    inner: R,
    read: usize,
    stop: &'a AtomicBool,
}

impl<R: Read> Read for Source<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        check(self.stop).map_err(io::Error::other)?;
        let length = self.inner.read(buffer)?;
        self.read = self.read.saturating_add(length);
        Ok(length)
    }
}

/// Panics if the index would rule out a file of `text` in which grep finds `pattern`, however it is read.
#[cfg(any(test, fuzzing))]
pub(crate) fn assert_never_rules_out_a_match(pattern: &str, text: &[u8]) {
    let mut grams = super::grams::Grams::new();
    text.chunks(7).for_each(|piece| grams.feed(piece));
    let stop = std::sync::atomic::AtomicBool::new(false);
    for (literal, ignore_case) in [(false, false), (false, true), (true, false), (true, true)] {
        let Ok(compiled) = Pattern::new(pattern, literal, ignore_case) else { continue };
        let matches = compiled.text_reader(&stop).lines_of(text, 1).is_ok_and(|lines| !lines.is_empty());
        let is_kept = grams.is_opaque() || compiled.need.met_by(1, &|gram| grams.list.contains(&gram).into()) == 1;
        assert!(is_kept || !matches, "{pattern:?} (literal: {literal}, ignore case: {ignore_case}) matches {text:?}");
    }
}

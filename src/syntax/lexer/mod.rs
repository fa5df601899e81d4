//! Telling code from comments and strings.
//!
//! Code taken for a string would hide a reference, so every doubt ends as code: a form is tried, and if it does not
//! close as its language demands, its opener is plain code and the scan goes on after it.

mod rules;
mod script;
mod strings;
#[cfg(test)]
mod tests;

pub use rules::Syntax;

use self::rules::Feature;
use super::words::{self, Span};

/// How deep strings, holes and elements may nest before the inner ones count as code.
const MAX_DEPTH: usize = 100;
/// How many times over the text may be read for forms that never close. After that, the rest is code.
const MAX_REREADS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Region {
    Code,
    Comment,
    String,
}

/// The comments and strings of one text, in order.
#[derive(Debug)]
pub struct Regions(Vec<(Span, Region)>);

impl Regions {
    pub fn new(text: &str, syntax: &Syntax) -> Self {
        let budget = MAX_REREADS * text.len() + (64 << 10);
        let mut lexer = Lexer { text, syntax, openers: syntax.openers(), at: 0, found: Vec::new(), depth: 0, budget };
        let bytes = text.as_bytes();
        while let Some(skip) = bytes[lexer.at..].iter().position(|&byte| lexer.openers[usize::from(byte)]) {
            lexer.at += skip;
            lexer.step();
        }
        Self(lexer.found)
    }

    pub fn at(&self, offset: usize) -> Region {
        match self.0.get(self.0.partition_point(|(span, _)| span.end <= offset)) {
            Some((span, region)) if span.start <= offset => *region,
            _ => Region::Code,
        }
    }

    pub fn comments(&self) -> impl Iterator<Item = Span> {
        self.0.iter().filter(|(_, region)| *region == Region::Comment).map(|(span, _)| span.clone())
    }

    pub fn comment_at(&self, offset: usize) -> Option<&Span> {
        let (span, region) = self.0.get(self.0.partition_point(|(span, _)| span.end <= offset))?;
        (span.start <= offset && *region == Region::Comment).then_some(span)
    }

    /// The stretches of the text that are code.
    pub fn code<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
        let starts = std::iter::once(0).chain(self.0.iter().map(|(span, _)| span.end));
        let ends = self.0.iter().map(|(span, _)| span.start).chain([text.len()]);
        starts.zip(ends).filter_map(|(start, end)| text.get(start..end))
    }
}

/// Each method that reads a form starts at its opener and ends after it, or gives `None` where it stopped reading.
struct Lexer<'a> {
    text: &'a str,
    syntax: &'a Syntax,
    openers: [bool; 256],
    /// Never past the end, but it may lie inside a character.
    at: usize,
    found: Vec<(Span, Region)>,
    depth: usize,
    /// Bytes that failed attempts may still read.
    budget: usize,
}

impl<'a> Lexer<'a> {
    /// Passes the form that opens here, or one byte of code.
    fn step(&mut self) {
        let passed = self.peek().is_some_and(|byte| self.openers[usize::from(byte)])
            && (self.attempt(Self::block_comment)
                || self.attempt(Self::line_comment)
                || self.attempt(Self::raw_string)
                || self.attempt(Self::string)
                || self.attempt(Self::include)
                || self.attempt(Self::regex)
                || self.attempt(Self::jsx));
        if !passed {
            self.advance(1);
        }
    }

    fn attempt(&mut self, form: impl FnOnce(&mut Self) -> Option<()>) -> bool {
        let (start, found) = (self.at, self.found.len());
        if self.budget == 0 {
            return false;
        }
        // Once the budget is spent, the forms inside this one went unread, so its end is in doubt too.
        let closed = self.nested(form).is_some() && self.budget > 0;
        if !closed {
            self.budget = self.budget.saturating_sub(self.at - start);
            self.at = start;
            self.found.truncate(found);
        }
        closed
    }

    fn nested(&mut self, form: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        if self.depth == MAX_DEPTH {
            self.budget = 0;
            return None;
        }
        self.depth += 1;
        let result = form(self);
        self.depth -= 1;
        result
    }

    fn line_comment(&mut self) -> Option<()> {
        let open = self.syntax.line_comments.iter().find(|open| self.sees(open))?;
        if open == "#" && self.syntax.has(Feature::SpacedHash) && !self.is_spaced_hash() {
            return None;
        }
        let start = self.at;
        loop {
            self.advance(memchr::memchr2(b'\n', b'\r', self.rest()).unwrap_or(usize::MAX));
            if !self.syntax.has(Feature::Preprocessor) || !self.before().ends_with('\\') || self.peek().is_none() {
                return self.mark(start, Region::Comment);
            }
            self.advance(if self.sees("\r\n") { 2 } else { 1 });
        }
    }

    fn is_spaced_hash(&self) -> bool {
        let after = &self.rest()[1..];
        let is_directive = ["define ", "ifdef ", "ifndef ", "undef "]
            .iter()
            .any(|directive| after.trim_ascii_start().starts_with(directive.as_bytes()));
        self.before().chars().next_back().is_none_or(words::is_space)
            && after.first().is_none_or(|next| next.is_ascii_whitespace() || b"#!".contains(next))
            && !is_directive
    }

    fn block_comment(&mut self) -> Option<()> {
        let (open, close) = self.syntax.block_comments.iter().find(|(open, _)| self.sees(open))?;
        let (start, mut depth) = (self.at, 1);
        self.advance(open.len());
        if !self.syntax.has(Feature::NestedComments) {
            self.pass(close.as_bytes())?;
            return self.mark(start, Region::Comment);
        }
        while depth > 0 {
            self.peek()?;
            if self.eat(close) {
                depth -= 1;
            } else if self.eat(open) {
                depth += 1;
            } else {
                self.advance(1);
            }
        }
        self.mark(start, Region::Comment)
    }

    /// Code in brackets, from the opening one to its match.
    fn hole(&mut self) -> Option<()> {
        let mut depth = 0_usize;
        loop {
            match self.peek()? {
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' => depth = depth.checked_sub(1)?,
                b':' if depth == 1 && self.syntax.has(Feature::FormatSpecs) && self.attempt(Self::format_spec) => {
                    continue;
                }
                _ => {
                    self.step();
                    continue;
                }
            }
            self.advance(1);
            if depth == 0 {
                return Some(());
            }
        }
    }

    /// Passes `:#x` or `:'^{width}`, whose `#` and `'` open nothing, up to the brace that ends the hole.
    fn format_spec(&mut self) -> Option<()> {
        loop {
            match self.peek()? {
                b'}' => return Some(()),
                b'{' => self.nested(Self::hole)?,
                b'\n' | b'\r' | b'`' => return None,
                _ => self.advance(1),
            }
        }
    }

    /// Records what lies between `start` and here.
    fn mark(&mut self, start: usize, region: Region) -> Option<()> {
        if start < self.at {
            self.found.push((start..self.at, region));
        }
        Some(())
    }

    /// Moves past the next `closer`, or to the end.
    fn pass(&mut self, closer: &[u8]) -> Option<()> {
        let found = memchr::memmem::find(self.rest(), closer);
        self.advance(found.map_or(usize::MAX, |at| at + closer.len()));
        found.map(drop)
    }

    fn eat(&mut self, text: &str) -> bool {
        let seen = self.sees(text);
        if seen {
            self.advance(text.len());
        }
        seen
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        self.advance(self.rest().iter().take_while(|&&byte| wanted(byte)).count());
    }

    fn advance(&mut self, bytes: usize) {
        self.at = self.at.saturating_add(bytes).min(self.text.len());
    }

    fn sees(&self, text: &str) -> bool {
        self.peek() == text.bytes().next() && self.rest().starts_with(text.as_bytes())
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    fn before(&self) -> &'a str {
        self.text.get(..self.at).unwrap_or_default()
    }

    fn after(&self) -> &'a str {
        self.text.get(self.at..).unwrap_or_default()
    }
}

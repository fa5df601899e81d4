//! The forms of string.

use super::rules::{Feature, Quote};
use super::{Lexer, Region};
use crate::syntax::words::{first_word, is_name, is_word, last_word};

/// The longest tag of a C++ raw string, and more than the longest escape of one character.
const MAX_TAG_BYTES: usize = 16;

impl Lexer<'_> {
    pub(super) fn string(&mut self) -> Option<()> {
        let quote = self.syntax.strings.iter().find(|quote| self.sees(&quote.open))?;
        let glued = last_word(self.before());
        if quote.character {
            // After a number it is a digit separator.
            return if glued.is_empty() || is_name(glued) { self.character() } else { None };
        }
        let is_apostrophe = quote.open == "'" && self.syntax.has(Feature::Apostrophes) && !glued.is_empty();
        if is_apostrophe && !self.syntax.keywords.iter().any(|keyword| keyword.eq_ignore_ascii_case(glued)) {
            return None;
        }
        let is_prefix = |letter: char| quote.hole_prefixes.contains(letter.to_ascii_lowercase());
        let is_prefixed =
            matches!(glued.trim_matches(['r', 'R']), prefix if prefix.len() == 1 && prefix.contains(is_prefix));
        self.quoted(quote, if quote.hole_prefixes.is_empty() || is_prefixed { &quote.holes } else { &[] })?;
        let is_lifetime = quote.open == "'" && self.syntax.has(Feature::Lifetimes) && self.after().starts_with(is_word);
        (!is_lifetime).then_some(())
    }

    fn quoted(&mut self, quote: &Quote, holes: &[String]) -> Option<()> {
        let (mut start, close) = (self.at, quote.close());
        self.advance(quote.open.len());
        loop {
            self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b' ');
            let byte = self.peek()?;
            if self.eat(close) {
                return self.mark(start, Region::String);
            }
            if let Some(hole) = holes.iter().find(|hole| self.sees(hole)) {
                if !quote.hole_prefixes.is_empty() && self.eat("{{") {
                    continue;
                }
                self.advance(hole.len().saturating_sub(1));
                self.mark(start, Region::String);
                self.hole()?;
                start = self.at;
            } else if quote.name_hole == Some(char::from(byte)) {
                start = self.name_hole(start);
            } else if byte == b'\\' && !quote.raw {
                self.advance(1);
                // In Python, `\{` is a backslash and then a hole.
                if !self.eat("\r\n") && (quote.hole_prefixes.is_empty() || !self.sees("{")) {
                    self.advance(1);
                }
            } else if matches!(byte, b'\n' | b'\r') && !quote.multiline {
                return None;
            } else {
                self.advance(1);
            }
        }
    }

    /// Passes `$name` or `{name` in a string whose text began at `start`, and says where the text resumes.
    fn name_hole(&mut self, start: usize) -> usize {
        let sigil = self.at;
        self.advance(1);
        if !is_name(first_word(self.after())) {
            return start;
        }
        self.at = sigil;
        self.mark(start, Region::String);
        self.advance(1);
        self.advance(first_word(self.after()).len());
        self.at
    }

    fn character(&mut self) -> Option<()> {
        let start = self.at;
        self.advance(1);
        if self.eat("\\") {
            self.advance(1);
            let is_digit = |byte: &&u8| byte.is_ascii_alphanumeric() || b"{}".contains(byte);
            self.advance(self.rest().iter().take(MAX_TAG_BYTES).take_while(is_digit).count());
        } else {
            self.advance(self.after().chars().next().filter(|it| !matches!(it, '\'' | '\n' | '\r'))?.len_utf8());
        }
        self.eat("'").then_some(())?;
        self.mark(start, Region::String)
    }

    /// `R"tag(...)tag"` or `r#"..."#`, from its quote.
    pub(super) fn raw_string(&mut self) -> Option<()> {
        self.sees("\"").then_some(())?;
        let (start, before) = (self.at, self.before());
        let unhashed = before.trim_end_matches('#');
        let hashes = &before[unhashed.len()..];
        match last_word(unhashed) {
            "R" | "LR" | "uR" | "UR" | "u8R" if hashes.is_empty() && self.syntax.has(Feature::DelimitedRaw) => {
                let body = &self.rest()[1..];
                let tag = &body[..body.iter().take(MAX_TAG_BYTES + 1).position(|&byte| byte == b'(')?];
                self.advance(tag.len() + 2);
                self.pass(&[b")", tag, b"\""].concat())?;
                self.mark(start, Region::String)
            }
            "r" | "br" | "cr" if self.syntax.has(Feature::HashedRaw) => {
                // Where Python is as likely as Rust, `r"` and `r"""` are left to the ordinary forms.
                (!hashes.is_empty() || !self.syntax.has(Feature::FormatSpecs)).then_some(())?;
                self.advance(1);
                self.pass(format!("\"{hashes}").as_bytes())?;
                let (end, mut start) = (self.at, start);
                self.at = start;
                while let Some(brace) = memchr::memchr(b'{', &self.text.as_bytes()[self.at..end]) {
                    self.advance(brace);
                    start = self.name_hole(start);
                }
                self.at = end;
                self.mark(start, Region::String)
            }
            _ => None,
        }
    }

    /// `#include <a/b>`, from its `#`.
    pub(super) fn include(&mut self) -> Option<()> {
        (self.syntax.has(Feature::Preprocessor) && self.eat("#")).then_some(())?;
        self.skip_while(|byte| matches!(byte, b' ' | b'\t'));
        (self.eat("include_next") || self.eat("include") || self.eat("import")).then_some(())?;
        self.skip_while(|byte| matches!(byte, b' ' | b'\t'));
        let start = self.at;
        self.eat("<").then_some(())?;
        self.skip_while(|byte| !matches!(byte, b'>' | b'\n' | b'\r'));
        self.eat(">").then_some(())?;
        self.mark(start, Region::String)
    }
}

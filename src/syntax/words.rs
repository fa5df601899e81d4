//! Splitting text into tokens: whole words, and single characters of anything else but white space.
//!
//! The split is the same in every language and region, so a fragment splits as its source does wherever it was cut.

pub type Span = std::ops::Range<usize>;

#[inline]
pub fn is_word(character: char) -> bool {
    if character.is_ascii() { is_ascii_word(&(character as u8)) } else { is_other_word(character) }
}

fn is_ascii_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

#[cold]
fn is_other_word(character: char) -> bool {
    // Variation selectors and the keycap are marks, but they end emoji, not names.
    !matches!(character, '\u{fe00}'..='\u{fe0f}' | '\u{20e3}')
        && regex_syntax::try_is_word_character(character).unwrap_or_else(|_| character.is_alphanumeric())
}

pub fn is_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{200b}')
}

pub fn is_blank(text: &str) -> bool {
    text.chars().all(is_space)
}

/// A word that is not a number.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit()) && text.chars().all(is_word)
}

/// The word that `text` begins with, or nothing.
pub fn first_word(text: &str) -> &str {
    let rest = &text[text.bytes().take_while(is_ascii_word).count()..];
    let rest =
        if rest.bytes().next().is_none_or(|byte| byte.is_ascii()) { rest } else { rest.trim_start_matches(is_word) };
    &text[..text.len() - rest.len()]
}

/// The word that `text` ends with, or nothing.
pub fn last_word(text: &str) -> &str {
    let rest = &text[..text.len() - text.bytes().rev().take_while(is_ascii_word).count()];
    let rest =
        if rest.bytes().next_back().is_none_or(|byte| byte.is_ascii()) { rest } else { rest.trim_end_matches(is_word) };
    &text[rest.len()..]
}

pub fn split(text: &str) -> Split<'_> {
    Split { text, rest: 0..text.len() }
}

/// The spans of a text's tokens, from either end.
pub struct Split<'a> {
    text: &'a str,
    rest: Span,
}

impl<'a> Split<'a> {
    /// Passes over the tokens before the next one that holds `needle`.
    pub fn skip_to(&mut self, needle: &memchr::memmem::Finder) {
        let rest = &self.text[self.rest.clone()];
        self.rest.start += match needle.find(rest.as_bytes()) {
            Some(at) if rest[at..].starts_with(is_word) => at - last_word(&rest[..at]).len(),
            Some(at) => at,
            None => rest.len(),
        };
    }

    pub fn texts(self) -> impl DoubleEndedIterator<Item = &'a str> {
        let text = self.text;
        self.map(move |span| &text[span])
    }
}

impl Iterator for Split<'_> {
    type Item = Span;

    #[inline]
    fn next(&mut self) -> Option<Span> {
        let rest = self.text[self.rest.clone()].trim_start_matches(is_space);
        let first = rest.chars().next()?;
        let start = self.rest.end - rest.len();
        self.rest.start = start + if is_word(first) { first_word(rest).len() } else { first.len_utf8() };
        Some(start..self.rest.start)
    }
}

impl DoubleEndedIterator for Split<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Span> {
        let rest = self.text[self.rest.clone()].trim_end_matches(is_space);
        let last = rest.chars().next_back()?;
        let end = self.rest.start + rest.len();
        self.rest.end = end - if is_word(last) { last_word(rest).len() } else { last.len_utf8() };
        Some(self.rest.end..end)
    }
}

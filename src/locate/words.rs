//! Splitting text into tokens: whole words, and single characters of anything else but white space.
//!
//! The split is the same in every language and region, so a fragment splits as its source does wherever it was cut.

pub type Span = std::ops::Range<usize>;

pub fn is_word(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_alphanumeric() || matches!(character, '_' | '$');
    }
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
    &text[..text.len() - text.trim_start_matches(is_word).len()]
}

/// The word that `text` ends with, or nothing.
pub fn last_word(text: &str) -> &str {
    &text[text.trim_end_matches(is_word).len()..]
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

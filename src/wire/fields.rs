//! A walk over the fields of one JSON object. Each value is checked against the grammar, and only its place is kept.
//!
//! serde_json does not say where a value lies, and a parser of its for each field was a third of the relay's work.

use std::borrow::Cow;

use smallvec::SmallVec;

pub type Span = std::ops::Range<usize>;

/// Calls alternate: [`Self::key`], then [`Self::value`]. The walk may be left at any point.
pub struct Fields<'a> {
    rest: &'a [u8],
    /// Where `rest` ends in the whole text.
    end: usize,
    has_begun: bool,
}

/// The first byte that does not fit the grammar, or the length of a text that ends too early.
#[derive(Debug)]
pub struct Misfit(pub usize);

/// The text after a part of the grammar, or from the byte that does not fit it.
type Passed<'a> = Result<&'a [u8], &'a [u8]>;

impl<'a> Fields<'a> {
    pub fn of(json: &'a [u8], object: Span) -> Self {
        Self { end: object.end, rest: &json[object], has_begun: false }
    }

    /// `None` at the end of the object, which must be the end of its span too.
    pub fn key(&mut self) -> Result<Option<Cow<'a, [u8]>>, Misfit> {
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        if is_first {
            self.pass(mark(self.rest, b'{'))?;
        }
        if let Ok(after) = mark(self.rest, b'}') {
            return if blank(after).is_empty() { Ok(None) } else { Err(self.misfit(blank(after))) };
        }
        self.rest = blank(if is_first { self.rest } else { mark(self.rest, b',').map_err(|at| self.misfit(at))? });
        let quoted = self.pass(string(self.rest))?;
        self.pass(mark(self.rest, b':'))?;
        Ok(Some(match unescaped(quoted) {
            Some(key) => key.into(),
            None => serde_json::from_slice::<String>(quoted).unwrap_or_default().into_bytes().into(),
        }))
    }

    pub fn value(&mut self) -> Result<Span, Misfit> {
        self.rest = blank(self.rest);
        let start = self.end - self.rest.len();
        self.pass(value(self.rest)).map(|value| start..start + value.len())
    }

    /// In place of [`Self::key`]: passes the fields before this one.
    pub fn seek(&mut self, key: &str) -> Option<()> {
        while *self.key().ok()?? != *key.as_bytes() {
            self.value().ok()?;
        }
        Some(())
    }

    /// In place of [`Self::value`]: goes on with the fields of the value. That walk has no clean end.
    pub fn descend(&mut self) {
        self.has_begun = false;
    }

    /// Moves on, and gives what lay between.
    fn pass(&mut self, passed: Passed<'a>) -> Result<&'a [u8], Misfit> {
        let after = passed.map_err(|at| self.misfit(at))?;
        let before = std::mem::replace(&mut self.rest, after);
        Ok(&before[..before.len() - after.len()])
    }

    fn misfit(&self, rest: &[u8]) -> Misfit {
        Misfit(self.end - rest.len())
    }
}

/// The content of a JSON string that has no escapes.
pub fn unescaped(json: &[u8]) -> Option<&[u8]> {
    let [b'"', content @ .., b'"'] = json else { return None };
    (plain(&json[1..]).len() == 1).then_some(content)
}

fn value(mut rest: &[u8]) -> Passed<'_> {
    // What closes each open array and object. Nesting is not limited, so this is no recursion.
    let (mut closer, mut outer) = (None, SmallVec::<[Option<u8>; 16]>::new());
    loop {
        if closer == Some(b'}') {
            rest = mark(string(rest)?, b':')?;
        }
        rest = match blank(rest) {
            [open @ (b'{' | b'['), inside @ ..] => {
                let own = if *open == b'{' { b'}' } else { b']' };
                let Ok(after) = mark(inside, own) else {
                    outer.push(closer.replace(own));
                    rest = inside;
                    continue;
                };
                after
            }
            text @ [b'"', ..] => string(text)?,
            [b'n', b'u', b'l', b'l', after @ ..]
            | [b't', b'r', b'u', b'e', after @ ..]
            | [b'f', b'a', b'l', b's', b'e', after @ ..] => after,
            text => number(text)?,
        };
        rest = loop {
            let Some(own) = closer else { return Ok(rest) };
            match mark(rest, own) {
                Ok(after) => (rest, closer) = (after, outer.pop().flatten()),
                Err(other) => break mark(other, b',')?,
            }
        };
    }
}

fn string(text: &[u8]) -> Passed<'_> {
    let mut rest = mark(text, b'"')?;
    loop {
        rest = match plain(rest) {
            [b'"', after @ ..] => return Ok(after),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', after @ ..] => after,
            [b'\\', b'u', a, b, c, d, after @ ..] if [a, b, c, d].into_iter().all(u8::is_ascii_hexdigit) => after,
            other => return Err(other),
        };
    }
}

/// The text from its first quote, backslash or control character. Looks at eight bytes at a time.
fn plain(mut rest: &[u8]) -> &[u8] {
    const EACH: u64 = u64::MAX / 255;
    // The lowest bit that this sets is the top bit of the first byte below the limit.
    let below = |word: u64, limit: u64| word.wrapping_sub(EACH * limit) & !word & (EACH << 7);
    let equal = |word: u64, byte: u8| below(word ^ (EACH * u64::from(byte)), 1);
    while let Some((word, after)) = rest.split_first_chunk() {
        let word = u64::from_le_bytes(*word);
        match below(word, 0x20) | equal(word, b'"') | equal(word, b'\\') {
            0 => rest = after,
            found => return &rest[found.trailing_zeros() as usize / 8..],
        }
    }
    &rest[rest.iter().take_while(|byte| !matches!(byte, ..0x20 | b'"' | b'\\')).count()..]
}

fn number(text: &[u8]) -> Passed<'_> {
    let mut rest = match text {
        [b'-', b'0', after @ ..] | [b'0', after @ ..] => after,
        [b'-', unsigned @ ..] | unsigned => digits(unsigned)?,
    };
    if let [b'.', fraction @ ..] = rest {
        rest = digits(fraction)?;
    }
    match rest {
        [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] => digits(exponent),
        _ => Ok(rest),
    }
}

fn digits(text: &[u8]) -> Passed<'_> {
    match text.iter().take_while(|byte| byte.is_ascii_digit()).count() {
        0 => Err(text),
        count => Ok(&text[count..]),
    }
}

fn mark(text: &[u8], wanted: u8) -> Passed<'_> {
    match blank(text) {
        [first, after @ ..] if *first == wanted => Ok(after),
        other => Err(other),
    }
}

fn blank(mut rest: &[u8]) -> &[u8] {
    while let [b' ' | b'\t' | b'\n' | b'\r', after @ ..] = rest {
        rest = after;
    }
    rest
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde::de::IgnoredAny;

    use super::*;

    fn walk(json: &[u8]) -> Result<(), Misfit> {
        let mut fields = Fields::of(json, 0..json.len());
        while fields.key()?.is_some() {
            fields.value()?;
        }
        Ok(())
    }

    /// Has every part of the grammar, and strings on both sides of a word's length.
    const SAMPLE: &str = r#"{ "a" : [ 0, -12.50e+3, 1E9, true, false, null, [], {}, [[{"b":{"":[1]}}]] ],
        "a longer key": "\"\\\/\b\f\n\r\t\u00e9\ud800 é, and some more text", "z":"" }"#;

    proptest! {
        #![proptest_config(Config {
            cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
        })]

        #[test]
        fn the_walk_accepts_what_serde_json_does(
            edits in prop::collection::vec((1..SAMPLE.len(), 0..3_usize, r#"[-+.0-9eEu"\\{}\[\],: \t\x0c\x00é]{0,2}"#), 0..3),
        ) {
            let mut json = SAMPLE.as_bytes().to_vec();
            for (at, removed, added) in edits {
                json.splice(at.min(json.len())..(at + removed).min(json.len()), added.bytes());
            }
            let expected = serde_json::from_slice::<IgnoredAny>(&json).is_ok();
            prop_assert_eq!(walk(&json).is_ok(), expected, "{}", String::from_utf8_lossy(&json));
        }
    }
}

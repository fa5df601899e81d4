//! A walk over the fields of one JSON object. serde_json checks each value, and only its place is kept.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

pub type Span = std::ops::Range<usize>;

/// Calls alternate: [`Self::key`], then [`Self::value`]. The walk may be left at any point.
pub struct Fields<'a> {
    /// Ends where the object does.
    json: &'a [u8],
    at: usize,
    has_begun: bool,
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Fields<'a> {
    pub fn of(json: &'a [u8], object: Span) -> Self {
        Self { json: &json[..object.end], at: object.start, has_begun: false }
    }

    /// `None` at the end of the object.
    pub fn key(&mut self) -> Result<Option<Cow<'a, str>>, String> {
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        if is_first {
            self.expect(b'{')?;
        }
        match self.rest() {
            [b'}', after @ ..] if after.trim_ascii().is_empty() => return Ok(None),
            _ if is_first => {}
            _ => self.expect(b',')?,
        }
        let (Key(key), _) = self.next()?;
        self.expect(b':').map(|()| Some(key))
    }

    pub fn value(&mut self) -> Result<Span, String> {
        self.next().map(|(IgnoredAny, span)| span)
    }

    fn next<T: Deserialize<'a>>(&mut self) -> Result<(T, Span), String> {
        let mut values = serde_json::Deserializer::from_slice(self.rest()).into_iter();
        let (value, start) = (values.next().ok_or("it ends too early")?, self.at);
        self.at += values.byte_offset();
        Ok((value.map_err(|error| format!("from byte {start}, {error}"))?, start..self.at))
    }

    fn expect(&mut self, mark: u8) -> Result<(), String> {
        if self.rest().first() != Some(&mark) {
            return Err(format!("expected `{}` at byte {}", char::from(mark), self.at));
        }
        self.at += 1;
        Ok(())
    }

    /// What follows the white space.
    fn rest(&mut self) -> &'a [u8] {
        self.at += self.json[self.at..].iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r')).count();
        &self.json[self.at..]
    }
}

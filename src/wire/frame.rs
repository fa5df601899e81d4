//! A message on its way out.

use std::io::{self, Write};
use std::iter::once;

use bytes::Bytes;
use serde_json::Value;

use super::Span;
use super::framer::{HEADER_END, READ_BYTES, USUAL_HEADER};

/// A body with more edits than this is copied, however large, rather than written piece by piece.
const MAX_EDITS_APART: usize = 4;

/// Bytes as they came, and the text that replaces some spans of them.
#[derive(Debug, Clone)]
pub struct Frame {
    pub(super) original: Bytes,
    /// In order, and without overlap.
    pub(super) edits: Vec<(Span, String)>,
}

impl Frame {
    pub fn size(&self) -> usize {
        self.edits.iter().fold(self.original.len(), |size, (span, text)| size + text.len() - span.len())
    }

    /// The body in one piece.
    pub fn body(&self) -> Bytes {
        if self.edits.is_empty() { self.original.clone() } else { self.joined(&[]) }
    }

    /// The header and the body, as the writes to make: one, unless that would copy much.
    pub fn encode(&self) -> impl Iterator<Item = Bytes> + use<> {
        let mut digits = itoa::Buffer::new();
        let header = [USUAL_HEADER, digits.format(self.size()).as_bytes(), HEADER_END];
        if self.original.len() < READ_BYTES || self.edits.len() > MAX_EDITS_APART {
            return once(self.joined(&header)).chain(Vec::new());
        }
        let (mut pieces, mut from) = (Vec::new(), 0);
        for (span, text) in &self.edits {
            pieces.extend([self.original.slice(from..span.start), text.clone().into()]);
            from = span.end;
        }
        pieces.push(self.original.slice(from..));
        once(header.concat().into()).chain(pieces)
    }

    pub fn write_to(&self, stream: &mut impl Write) -> io::Result<()> {
        self.encode().try_for_each(|piece| stream.write_all(&piece))
    }

    fn joined(&self, header: &[&[u8]]) -> Bytes {
        let mut joined = Vec::with_capacity(header.iter().map(|part| part.len()).sum::<usize>() + self.size());
        header.iter().for_each(|part| joined.extend_from_slice(part));
        let mut from = 0;
        for (span, text) in &self.edits {
            joined.extend_from_slice(&self.original[from..span.start]);
            joined.extend_from_slice(text.as_bytes());
            from = span.end;
        }
        joined.extend_from_slice(&self.original[from..]);
        joined.into()
    }
}

impl From<Value> for Frame {
    fn from(value: Value) -> Self {
        Self { original: value.to_string().into(), edits: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_is_the_same_however_it_is_cut() {
        for (padding, count, writes) in [(9, 2, 1), (READ_BYTES, 0, 2), (READ_BYTES, 2, 6), (READ_BYTES, 9, 1)] {
            let text = |word: &str| format!("{}{}", format!("-{word}").repeat(count), " ".repeat(padding));
            let edits = (0..count).map(|at| (at * 2 + 1..at * 2 + 2, "new".to_owned())).collect();
            let frame = Frame { original: text("x").into(), edits };
            let (pieces, expected): (Vec<_>, _) = (frame.encode().collect(), text("new"));
            assert_eq!(pieces.concat(), format!("Content-Length: {}\r\n\r\n{expected}", expected.len()).as_bytes());
            assert_eq!((pieces.len(), frame.body()), (writes, expected.into()));
        }
    }
}

//! A file's bytes as grep and read take them, so that their line numbers are those of a query.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// What to say of a file that [`Decoded::is_utf8`] denies.
pub const NOT_UTF8: &str = "bytes that are not UTF-8 are shown as \u{fffd}";

/// Turns each lone CR into LF, and notices bytes that are not UTF-8, which pass unchanged.
pub struct Decoded<R> {
    inner: R,
    /// The byte after a CR that ended the last piece.
    ahead: Option<u8>,
    /// The start of a character that the last piece cut.
    unfinished: Vec<u8>,
    is_utf8: bool,
}

/// Only a byte order mark names another encoding. `buffer` is for decoding that, and holds at least 4 bytes.
pub fn decoded<R: Read, B: AsMut<[u8]>>(source: R, buffer: B) -> io::Result<Decoded<impl Read>> {
    let inner =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build_with_buffer(source, buffer)?;
    Ok(Decoded { inner, ahead: None, unfinished: Vec::new(), is_utf8: true })
}

impl<R: Read> Decoded<R> {
    /// Whether all that was read so far is UTF-8.
    pub fn is_utf8(&self) -> bool {
        self.is_utf8
    }

    fn end_lines(&mut self, piece: &mut [u8]) -> io::Result<()> {
        let Some(first) = memchr::memchr(b'\r', piece) else { return Ok(()) };
        let is_lone = |(byte, next): (&u8, &u8)| (*byte == b'\r') & (*next != b'\n');
        // Without a branch, this first pass is vectorised, and a file of CRLF needs no other.
        if piece[first..].iter().zip(&piece[first + 1..]).fold(false, |any, pair| any | is_lone(pair)) {
            for at in first..piece.len() - 1 {
                if is_lone((&piece[at], &piece[at + 1])) {
                    piece[at] = b'\n';
                }
            }
        }
        if let Some(last @ b'\r') = piece.last_mut() {
            let mut next = [0];
            self.ahead = (self.inner.read(&mut next)? == 1).then_some(next[0]);
            if self.ahead != Some(b'\n') {
                *last = b'\n';
            }
        }
        Ok(())
    }

    fn validate(&mut self, mut piece: &[u8]) {
        self.is_utf8 &= !piece.is_empty() || self.unfinished.is_empty();
        while self.is_utf8
            && !self.unfinished.is_empty()
            && let Some((byte, rest)) = piece.split_first()
        {
            self.unfinished.push(*byte);
            piece = rest;
            match str::from_utf8(&self.unfinished) {
                Ok(_) => self.unfinished.clear(),
                Err(error) => self.is_utf8 = error.error_len().is_none(),
            }
        }
        if self.is_utf8 {
            let rest = &piece[encoding_rs::Encoding::utf8_valid_up_to(piece)..];
            match str::from_utf8(rest).is_err_and(|error| error.error_len().is_some()) {
                true => self.is_utf8 = false,
                false => self.unfinished.extend_from_slice(rest),
            }
        }
    }
}

impl<R: Read> Read for Decoded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some((first, rest)) = buffer.split_first_mut() else { return Ok(0) };
        let length = match self.ahead.take() {
            Some(byte) => {
                *first = byte;
                1 + if rest.is_empty() { 0 } else { self.inner.read(rest)? }
            }
            None => self.inner.read(buffer)?,
        };
        self.end_lines(&mut buffer[..length])?;
        self.validate(&buffer[..length]);
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::Lines;

    proptest! {
        #[test]
        fn pieces_of_any_size_give_the_lines_of_a_query(
            parts in prop::collection::vec(
                prop::sample::select(vec![&b"a"[..], b"\r", b"\n", "é".as_bytes(), "\u{2028}".as_bytes(), b"\xe9"]),
                0..12,
            ),
            size in 1..6usize,
        ) {
            let (bytes, mut output, mut piece) = (parts.concat(), Vec::new(), vec![0; size]);
            let mut source = decoded(bytes.as_slice(), [0; 16]).unwrap();
            while let length @ 1.. = source.read(&mut piece).unwrap() {
                output.extend(&piece[..length]);
            }
            prop_assert_eq!(source.is_utf8(), str::from_utf8(&bytes).is_ok());
            let (text, output) = (String::from_utf8_lossy(&bytes), String::from_utf8_lossy(&output));
            let lines = Lines::new(&text);
            let expected: Vec<_> = (0..lines.count()).map(|line| lines.line(&text, line)).collect();
            prop_assert_eq!(output.split('\n').map(|line| line.trim_end_matches('\r')).collect::<Vec<_>>(), expected);
        }
    }
}

//! Reading `Content-Length` framing.

use std::io::{self, Read};

use bytes::{Buf, Bytes, BytesMut};
use tokio_util::codec::Decoder;

/// The largest message body.
const MAX_BODY_BYTES: usize = 256 << 20;
/// The most that may come before a body: its headers, and any junk before them.
const MAX_HEADER_BYTES: usize = 1 << 20;
pub(super) const READ_BYTES: usize = 64 << 10;
const LENGTH_HEADER: &[u8] = b"content-length:";
pub(super) const USUAL_HEADER: &[u8] = b"Content-Length: ";
pub(super) const HEADER_END: &[u8] = b"\r\n\r\n";

/// Cuts a stream into message bodies. Lines before a length header are skipped, because
/// launcher scripts and servers print banners on stdout.
#[derive(Debug, Default)]
pub struct Framer {
    /// Bytes consumed since the last body, and how far the next line has been searched for its end.
    skipped: usize,
    searched: usize,
    length: Option<usize>,
    in_body: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum FrameError {
    #[error("a frame's Content-Length is not a number: {0:?}")]
    BadLength(String),
    #[error("a frame of {0} bytes is larger than the limit of {limit} MB", limit = MAX_BODY_BYTES >> 20)]
    TooLarge(usize),
    #[error("more than {} MB arrived without a complete frame header", MAX_HEADER_BYTES >> 20)]
    NoHeader,
    #[error("the stream ended in the middle of a frame")]
    Truncated,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Decoder for Framer {
    type Item = Bytes;
    type Error = FrameError;

    fn decode(&mut self, buffer: &mut BytesMut) -> Result<Option<Bytes>, FrameError> {
        if self.skipped + self.searched == 0
            && let Some((body, end)) = usual_frame(buffer)
        {
            buffer.advance(end);
            return Ok(Some(body));
        }
        while !self.in_body {
            let end = memchr::memchr(b'\n', &buffer[self.searched..]).map(|at| self.searched + at);
            if self.skipped + end.unwrap_or(buffer.len()) > MAX_HEADER_BYTES {
                return Err(FrameError::NoHeader);
            }
            let Some(end) = end else {
                self.searched = buffer.len();
                return Ok(None);
            };
            self.read_header(buffer[..end].trim_ascii())?;
            buffer.advance(end + 1);
            (self.skipped, self.searched) = (self.skipped + end + 1, 0);
        }
        let length = self.length.unwrap_or_default();
        if buffer.len() < length {
            buffer.reserve(length - buffer.len());
            return Ok(None);
        }
        *self = Self::default();
        if length < READ_BYTES {
            // A copy, so that a small message which is kept does not pin the read buffer.
            return Ok(Some(Bytes::copy_from_slice(&buffer.split_to(length))));
        }
        let body = buffer.split_to(length).freeze();
        *buffer = BytesMut::from(&buffer[..]);
        Ok(Some(body))
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> Result<Option<Bytes>, FrameError> {
        match self.decode(buffer)? {
            None if self.length.is_some() => Err(FrameError::Truncated),
            body => Ok(body),
        }
    }
}

impl Framer {
    fn read_header(&mut self, line: &[u8]) -> Result<(), FrameError> {
        self.in_body = line.is_empty() && self.length.is_some();
        // Junk without a line end runs into the header that follows it.
        let Some(at) = line.windows(LENGTH_HEADER.len()).rposition(|name| name.eq_ignore_ascii_case(LENGTH_HEADER))
        else {
            return Ok(());
        };
        let value = String::from_utf8_lossy(line[at + LENGTH_HEADER.len()..].trim_ascii());
        match value.parse() {
            Ok(length) if length > MAX_BODY_BYTES => return Err(FrameError::TooLarge(length)),
            Ok(length) => self.length = Some(length),
            Err(_) if at == 0 => return Err(FrameError::BadLength(value.chars().take(40).collect())),
            Err(_) => {}
        }
        Ok(())
    }
}

/// Nearly every frame is small, comes in one read, and has just this header. Gives its body, and where it ends.
fn usual_frame(buffer: &[u8]) -> Option<(Bytes, usize)> {
    let rest = buffer.strip_prefix(USUAL_HEADER)?;
    let (digits, rest) = rest.split_at(rest.iter().take(4).take_while(|byte| byte.is_ascii_digit()).count());
    let length = digits.iter().map(|digit| usize::from(digit - b'0')).reduce(|number, digit| number * 10 + digit)?;
    let (body, rest) = rest.strip_prefix(HEADER_END)?.split_at_checked(length)?;
    Some((Bytes::copy_from_slice(body), buffer.len() - rest.len()))
}

/// Reads the next body from a blocking stream; `None` at its clean end.
pub fn read_body(stream: &mut impl io::BufRead) -> Result<Option<Bytes>, FrameError> {
    if let Some((bytes, end)) = usual_frame(stream.fill_buf()?) {
        stream.consume(end);
        return Ok(Some(bytes));
    }
    let mut framer = Framer::default();
    let mut line = Vec::new();
    while !framer.in_body {
        line.clear();
        let room = (MAX_HEADER_BYTES + 1 - framer.skipped) as u64;
        framer.skipped += io::BufRead::read_until(&mut stream.by_ref().take(room), b'\n', &mut line)?;
        if framer.skipped > MAX_HEADER_BYTES {
            return Err(FrameError::NoHeader);
        }
        if !line.ends_with(b"\n") {
            return if framer.length.is_some() { Err(FrameError::Truncated) } else { Ok(None) };
        }
        framer.read_header(line.trim_ascii())?;
    }
    let length = framer.length.unwrap_or_default();
    let mut body = Vec::with_capacity(length);
    if stream.take(length as u64).read_to_end(&mut body)? < length {
        return Err(FrameError::Truncated);
    }
    Ok(Some(body.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs a stream through the decoder whole and byte by byte, and through the blocking reader.
    #[track_caller]
    fn check(stream: &str, expected: &[&str]) {
        let show = |body: Result<Bytes, FrameError>| {
            body.map_or_else(|e| e.to_string(), |b| String::from_utf8_lossy(&b).into_owned())
        };
        let collect = |next: &mut dyn FnMut() -> Result<Option<Bytes>, FrameError>| {
            std::iter::from_fn(|| next().transpose()).take(expected.len().max(1)).map(show).collect::<Vec<_>>()
        };
        for step in [1, usize::MAX] {
            let (mut framer, mut buffer, mut rest) =
                (Framer::default(), BytesMut::new(), stream.as_bytes().chunks(step));
            let mut next = || loop {
                match (framer.decode(&mut buffer)?, buffer.len()) {
                    (Some(body), _) => return Ok(Some(body)),
                    _ => match rest.next() {
                        Some(bytes) => buffer.extend_from_slice(bytes),
                        None => return framer.decode_eof(&mut buffer),
                    },
                }
            };
            assert_eq!(collect(&mut next), expected);
        }
        let mut bytes = stream.as_bytes();
        assert_eq!(collect(&mut || read_body(&mut bytes)), expected);
    }

    #[test]
    fn headers_come_in_any_case_and_order() {
        check("Content-Length: 2\r\n\r\n{}content-length:1\nContent-Type: x; charset=utf-8\n\n1", &["{}", "1"]);
        check("Content-Type: x\r\nContent-Length: 2\r\n\r\né", &["é"]);
    }

    #[test]
    fn junk_before_a_frame_is_skipped() {
        check("banner\n\nno line endContent-Length: 2\r\n\r\n{}trailing\n", &["{}"]);
        check("only junk", &[]);
    }

    #[test]
    fn a_broken_frame_names_its_fault() {
        check("Content-Length: -1\r\n\r\n", &["a frame's Content-Length is not a number: \"-1\""]);
        check("Content-Length: 9\r\n\r\n{}", &["the stream ended in the middle of a frame"]);
        check("Content-Length: 999999999\r\n", &["a frame of 999999999 bytes is larger than the limit of 256 MB"]);
        check(&"x".repeat(MAX_HEADER_BYTES + 9), &["more than 1 MB arrived without a complete frame header"]);
    }
}

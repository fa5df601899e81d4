//! From replacements in a file's text to splices in its bytes, which leave all other bytes as they are.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::text::decode;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Splice {
    pub range: Range<usize>,
    pub new: Vec<u8>,
}

/// `None` where the result would not read as `expected`, or the file's encoding of the new text is unknown.
pub fn splices<'a>(
    bytes: &[u8],
    replacements: impl Iterator<Item = (Range<usize>, &'a str)>,
    expected: &str,
) -> Option<Vec<Splice>> {
    let (encoding, mark) = encoding_rs::Encoding::for_bom(bytes).unwrap_or((encoding_rs::UTF_8, 0));
    let (is_wide, text) = (encoding != encoding_rs::UTF_8, decode(bytes));
    let is_known = is_wide || str::from_utf8(bytes).is_ok();
    // Each character's length in the text, and in the file.
    let mut lengths: Box<dyn Iterator<Item = (usize, usize)>> = match is_wide {
        true => Box::new(text.chars().map(|it| (it.len_utf8(), 2 * it.len_utf16()))),
        false => Box::new(bytes[mark..].utf8_chunks().flat_map(|chunk| {
            let replaced = Some((char::REPLACEMENT_CHARACTER.len_utf8(), chunk.invalid().len()));
            chunk.valid().chars().map(|it| (it.len_utf8(), it.len_utf8())).chain(replaced.filter(|it| it.1 > 0))
        })),
    };
    let (mut in_text, mut in_file) = (0, mark);
    let mut advance = |offset: usize| {
        while in_text < offset {
            let (text, file) = lengths.next()?;
            (in_text, in_file) = (in_text + text, in_file + file);
        }
        (in_text == offset).then_some(in_file)
    };
    let order = if encoding == encoding_rs::UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
    let mut all = Vec::new();
    for (span, new) in replacements {
        if !is_known && !new.is_ascii() {
            return None;
        }
        let new = if is_wide { new.encode_utf16().flat_map(order).collect() } else { new.as_bytes().to_vec() };
        all.push(Splice { range: advance(span.start)?..advance(span.end)?, new });
    }
    (decode(&spliced(bytes, &all)?) == expected).then_some(all)
}

pub fn spliced(bytes: &[u8], splices: &[Splice]) -> Option<Vec<u8>> {
    let (mut result, mut kept) = (Vec::with_capacity(bytes.len()), 0);
    for Splice { range, new } in splices {
        result.extend_from_slice(bytes.get(kept..range.start)?);
        result.extend_from_slice(new);
        kept = range.end;
    }
    result.extend_from_slice(bytes.get(kept..)?);
    Some(result)
}

pub fn hash(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::decode;

    #[test]
    fn only_the_replaced_bytes_change_in_any_encoding() {
        let rename = |bytes: &[u8], new: &str| {
            let text = decode(bytes);
            let spans = text.match_indices("old").map(|(at, _)| (at..at + 3, new));
            spliced(bytes, &splices(bytes, spans, &text.replace("old", new))?)
        };
        let wide = |text: &str| text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<u8>>();
        assert_eq!(rename("\u{feff}old 😀\r\nold".as_bytes(), "имя").unwrap(), "\u{feff}имя 😀\r\nимя".as_bytes());
        assert_eq!(rename(b"\xe9\xf0\x9f old \xff\xfeold\xe9", "x").unwrap(), b"\xe9\xf0\x9f x \xff\xfex\xe9");
        assert_eq!(rename(&wide("\u{feff}😀 old"), "é").unwrap(), wide("\u{feff}😀 é"));
        assert_eq!(rename(b"\xe9 old", "é"), None);
    }
}

use super::bytes::{spliced, splices};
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

//! What must hold for any input to each parser. The targets in `fuzz/` call these, and so do the tests below.

use bytes::{Bytes, BytesMut};
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio_util::codec::Decoder;

use crate::locate::{Format, Options, locate};
use crate::wire::{Framer, Id, Kind, Message, read_body};

/// A stream gives the same bodies, and fails at the same one, however it is cut and whichever reader takes it.
pub fn framing(data: &[u8]) {
    let decode = |step: usize| {
        let (mut framer, mut buffer, mut rest) = (Framer::default(), BytesMut::new(), data.chunks(step));
        until_failure(|| {
            loop {
                match (framer.decode(&mut buffer).ok()?, rest.clone().next()) {
                    (Some(body), _) => return Some(Some(body)),
                    (None, None) => return framer.decode_eof(&mut buffer).ok(),
                    (None, Some(_)) => buffer.extend_from_slice(rest.next()?),
                }
            }
        })
    };
    let mut stream = data;
    let blocking = until_failure(|| read_body(&mut stream).ok());
    for step in [1, 7, usize::MAX] {
        assert_eq!(decode(step), blocking);
    }
}

/// The bodies that `next` gives, and whether the stream ended cleanly.
fn until_failure(mut next: impl FnMut() -> Option<Option<Bytes>>) -> (Vec<Bytes>, bool) {
    let mut bodies = Vec::new();
    loop {
        match next() {
            Some(Some(body)) => bodies.push(body),
            end => return (bodies, end.is_some()),
        }
    }
}

/// The envelope agrees with a full JSON parser, and a new id changes nothing else.
pub fn envelope(data: &[u8]) {
    let Ok(message) = Message::parse(Bytes::copy_from_slice(data)) else {
        let whole = serde_json::from_slice::<Value>(data).unwrap_or_default();
        return assert!(whole.get("id").is_none() && !whole["method"].is_string(), "a sound message was refused");
    };
    // A large reply is not read to its end.
    assert!(data.len() > 64 << 10 || serde_json::from_slice::<IgnoredAny>(data).is_ok(), "a broken message passed");
    _ = (message.params(), message.outcome(), message.find(&["params", "textDocument", "uri"]));
    let renumbered = Message::parse(message.with_id(&7.into()).body()).expect("a new id broke the message");
    assert_eq!(renumbered.method(), message.method());
    let Ok(mut whole) = serde_json::from_slice::<Value>(data) else { return };
    assert_eq!(message.method(), whole["method"].as_str().unwrap_or_default());
    assert_eq!(message.params(), whole["params"]);
    if message.kind() != Kind::Notification {
        assert_eq!((message.id().value(), renumbered.id()), (whole["id"].take(), Id::from(7)));
        whole["id"] = 7.into();
        assert_eq!(serde_json::from_slice::<Value>(renumbered.bytes()).ok(), Some(whole));
    }
}

/// The input is a language, a symbol, a fragment and a source, with NUL between them.
/// Every match spells the symbol, and best effort finds it wherever strict mode does.
pub fn locator(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let [extension, symbol, fragment, source] = text.splitn(4, '\0').collect::<Vec<_>>()[..] else { return };
    let path = format!("a.{extension}");
    let [strict, best] = [Options::strict(), Options::best_effort()]
        .map(|options| locate(source, symbol, fragment, options.for_path(path.as_ref())));
    assert_eq!(best.matches.len(), 1);
    for outcome in [&strict, &best] {
        assert!(!outcome.render(Format::Llm).is_empty());
        for found in &outcome.matches {
            let first = found.symbol.chars().next();
            assert!(first.is_none_or(|first| source[found.offset..].starts_with(first)));
        }
    }
    assert!(strict.matches.is_empty() || best.errors.is_empty());
}

/// The input is a pattern, a line end, and a file's text.
pub fn index_query(data: &[u8]) {
    let (pattern, text) = data.split_at(memchr::memchr(b'\n', data).unwrap_or(data.len()));
    if let Ok(pattern) = str::from_utf8(pattern) {
        crate::search::assert_never_rules_out_a_match(pattern, text.get(1..).unwrap_or_default());
    }
}

#[cfg(test)]
mod tests {
    /// The seeds include each input that ever failed.
    #[test]
    fn every_seed_passes() {
        let targets = [
            ("framing", super::framing as fn(&[u8])),
            ("envelope", super::envelope),
            ("locator", super::locator),
            ("index_query", super::index_query),
        ];
        for (name, target) in targets {
            let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/seeds").join(name);
            let seeds = folder.read_dir().unwrap().map(|seed| std::fs::read(seed.unwrap().path()).unwrap());
            assert!(seeds.inspect(|seed| target(seed)).count() > 0);
        }
    }
}

//! The JSON-RPC envelope.

use std::borrow::Cow;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::fields::{Fields, Misfit, Span, unescaped};
use super::{Frame, Id};

/// A reply above this size is not read past its `id`: the relay has no use for the rest.
const SKIM_BYTES: usize = 64 << 10;

/// Error codes of JSON-RPC, and those that LSP adds to its base protocol.
pub mod code {
    pub const PARSE_ERROR: i64 = -32700;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const NOT_INITIALIZED: i64 = -32002;
    pub const CANCELLED: i64 = -32800;
    pub const CONTENT_MODIFIED: i64 = -32801;
    pub const SERVER_CANCELLED: i64 = -32802;
    pub const REQUEST_FAILED: i64 = -32803;
}

/// One message: its bytes as they came, and where its envelope's parts lie in them.
#[derive(Debug, Clone)]
pub struct Message {
    bytes: Bytes,
    method: Option<Box<str>>,
    id: Option<Span>,
    params: Option<Span>,
    failed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Request,
    Notification,
    Response,
}

impl Message {
    /// Reads the envelope. The error says what is wrong with it.
    pub fn parse(bytes: Bytes) -> Result<Self, String> {
        Self::read_from(bytes, SKIM_BYTES)
    }

    /// For what Sextant has parsed or made before: no reply is read past its `id`.
    pub fn parse_again(bytes: Bytes) -> Result<Self, String> {
        Self::read_from(bytes, 0)
    }

    fn read_from(bytes: Bytes, skim_above: usize) -> Result<Self, String> {
        let mut message = Self { bytes, method: None, id: None, params: None, failed: false };
        message.read_envelope(skim_above).map_err(|Misfit(at)| match message.bytes.get(at) {
            Some(byte) => format!("the message is not a JSON object: `{}` at byte {at}", byte.escape_ascii()),
            None => "the message is not a JSON object: it ends too early".to_owned(),
        })?;
        if message.method.is_none() && message.id.is_none() {
            return Err("the message has no method and no id".into());
        }
        Ok(message)
    }

    fn read_envelope(&mut self, skim_above: usize) -> Result<(), Misfit> {
        let skim = self.bytes.len() > skim_above && self.bytes.trim_ascii_end().ends_with(b"}");
        let mut fields = Fields::of(&self.bytes, 0..self.bytes.len());
        while let Some(key) = fields.key()? {
            match &*key {
                b"result" if skim && self.id.is_some() => break,
                b"method" => self.method = self.text(&fields.value()?).map(Box::from),
                b"id" => self.id = Some(fields.value()?),
                b"params" => self.params = Some(fields.value()?),
                b"error" => self.failed = &self.bytes[fields.value()?] != b"null",
                _ => _ = fields.value()?,
            }
        }
        Ok(())
    }

    pub fn request(id: &Id, method: &str, params: Value) -> Self {
        Self::build(json!({"jsonrpc": "2.0", "id": id.value(), "method": method}), params)
    }

    pub fn notification(method: &str, params: Value) -> Self {
        Self::build(json!({"jsonrpc": "2.0", "method": method}), params)
    }

    pub fn response(id: &Id, result: Value) -> Self {
        Self::from(Frame::from(json!({"jsonrpc": "2.0", "id": id.value(), "result": result})))
    }

    pub fn error(id: &Id, code: i64, message: &str) -> Self {
        Self::failure(id, json!({"code": code, "message": message}))
    }

    /// A response with a whole error object.
    pub fn failure(id: &Id, error: Value) -> Self {
        Self::from(Frame::from(json!({"jsonrpc": "2.0", "id": id.value(), "error": error})))
    }

    fn build(mut envelope: Value, params: Value) -> Self {
        if !params.is_null() {
            envelope["params"] = params;
        }
        Self::from(Frame::from(envelope))
    }

    pub fn kind(&self) -> Kind {
        match (&self.method, &self.id) {
            (None, _) => Kind::Response,
            (Some(_), Some(id)) if self.raw(id) != b"null" => Kind::Request,
            (Some(_), _) => Kind::Notification,
        }
    }

    /// Empty for a response.
    pub fn method(&self) -> &str {
        self.method.as_deref().unwrap_or_default()
    }

    /// `null` for a notification.
    pub fn id(&self) -> Id {
        self.id.as_ref().map_or_else(Id::null, |span| Id::from_json(self.raw(span)))
    }

    pub fn is_error(&self) -> bool {
        self.failed
    }

    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    pub fn raw(&self, span: &Span) -> &[u8] {
        &self.bytes[span.clone()]
    }

    /// Where the value at a path of keys lies, such as `["params", "textDocument", "uri"]`.
    pub fn find(&self, path: &[&str]) -> Option<Span> {
        match path {
            ["id"] => self.id.clone(),
            ["params", rest @ ..] => self.find_in(self.params.clone()?, rest),
            _ => self.find_in(0..self.bytes.len(), path),
        }
    }

    pub fn find_in(&self, object: Span, path: &[&str]) -> Option<Span> {
        let Some((last, outer)) = path.split_last() else { return Some(object) };
        let mut fields = Fields::of(&self.bytes, object);
        for key in outer {
            fields.seek(key)?;
            fields.descend();
        }
        fields.seek(last)?;
        fields.value().ok()
    }

    /// Where several fields of one object lie, in one pass.
    pub fn fields<const N: usize>(&self, object: Span, keys: [&str; N]) -> [Option<Span>; N] {
        let (mut found, mut fields) = ([const { None }; N], Fields::of(&self.bytes, object));
        while found.iter().any(Option::is_none)
            && let Ok(Some(key)) = fields.key()
            && let Ok(span) = fields.value()
        {
            if let Some(index) = keys.iter().position(|wanted| wanted.as_bytes() == &*key) {
                found[index] = Some(span);
            }
        }
        found
    }

    /// The value at a path, if it is there and has the type.
    pub fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Option<T> {
        self.read(&self.find(path)?)
    }

    /// The value in a span. A lone surrogate, which JavaScript peers send, reads as U+FFFD, as does a stray byte.
    pub fn read<T: DeserializeOwned>(&self, span: &Span) -> Option<T> {
        let raw = self.raw(span);
        let mended = || without_lone_surrogates(String::from_utf8_lossy(raw).as_bytes());
        serde_json::from_slice(raw).or_else(|_| serde_json::from_slice(&mended())).ok()
    }

    /// The string in a span, copied only where it has to be.
    pub fn text(&self, span: &Span) -> Option<Cow<'_, str>> {
        let plain = unescaped(self.raw(span)).and_then(|content| str::from_utf8(content).ok());
        plain.map(Cow::from).or_else(|| self.read::<String>(span).map(Cow::from))
    }

    /// `null` when there are none.
    pub fn params(&self) -> Value {
        self.get(&["params"]).unwrap_or_default()
    }

    /// A response's result, or its error object.
    pub fn outcome(&self) -> Result<Value, Value> {
        let Some(span) = self.find(&[if self.failed { "error" } else { "result" }]) else {
            // A skimmed reply has a result, and nobody has checked it yet.
            let whole = Self::read_from(self.bytes.clone(), usize::MAX);
            return whole.map(|_| Value::Null).map_err(|why| json!({"code": code::PARSE_ERROR, "message": why}));
        };
        match self.read(&span) {
            Some(value) if self.failed => Err(value),
            Some(value) => Ok(value),
            None => Err(json!({"code": code::PARSE_ERROR, "message": "the reply is nested too deeply to read"})),
        }
    }

    /// These bytes with some spans, which must not overlap, replaced by JSON text.
    pub fn splice(&self, mut edits: Vec<(Span, String)>) -> Frame {
        edits.sort_by_key(|(span, _)| span.start);
        Frame { original: self.bytes.clone(), edits }
    }

    /// These bytes with the value at a path replaced; unchanged where there is none.
    pub fn with(&self, path: &[&str], json: impl ToString) -> Frame {
        self.splice(self.find(path).map(|span| (span, json.to_string())).into_iter().collect())
    }

    pub fn with_id(&self, id: &Id) -> Frame {
        self.splice(self.id.clone().map(|span| (span, id.json())).into_iter().collect())
    }
}

impl From<Message> for Frame {
    fn from(message: Message) -> Self {
        Self { original: message.bytes, edits: Vec::new() }
    }
}

/// Frames are made from messages and JSON values, so they parse; one that did not would be a response to nobody.
impl From<Frame> for Message {
    fn from(frame: Frame) -> Self {
        let bytes = frame.body();
        Self::parse(bytes.clone()).unwrap_or(Self { bytes, method: None, id: None, params: None, failed: true })
    }
}

/// A result that is a list, one thing, or `null`.
pub fn each(result: &Value) -> &[Value] {
    match result {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

/// U+FFFD is one UTF-16 unit too, so columns stay right.
fn without_lone_surrogates(json: &[u8]) -> Vec<u8> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut clean, mut at) = (json.to_vec(), 0);
    while let Some(found) = json.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        match (unit(at), unit(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at += 6,
            (Some(0xD800..=0xDFFF), _) => clean[at..at + 6].copy_from_slice(b"\\uFFFD"),
            _ => {}
        }
        at += 2;
    }
    clean
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(json: &str) -> Message {
        Message::parse(Bytes::copy_from_slice(json.as_bytes())).unwrap()
    }

    #[test]
    fn a_new_id_leaves_every_other_byte() {
        let deep = format!("{}{}", "[".repeat(999), "]".repeat(999));
        let body = |id: &str| {
            format!(r#"{{ "x":1.50,"params":{{"id":7,"s":"\ud800","d":{deep}}}, "id" : {id},"method":"m"}}"#)
        };
        assert_eq!(parse(&body("\"a\"")).with_id(&12.into()).body(), body("12"));
    }

    #[test]
    fn the_kind_follows_from_method_and_id() {
        assert_eq!(parse(r#"{"id":0,"method":"m","params":null}"#).kind(), Kind::Request);
        assert_eq!(parse(r#"{"id":null,"method":"m"}"#).kind(), Kind::Notification);
        assert_eq!(parse(r#"{"result":1,"error":null,"id":"\u0061"}"#).id(), Id::from(&json!("a")));
        assert_eq!(parse(r#"{"result":1,"error":null,"id":1}"#).outcome(), Ok(json!(1)));
        for bad in [
            "",
            "[]",
            "{}",
            r#"{"id":1,"result":}"#,
            r#"{"id":1} x"#,
            r#"{"id":1,}"#,
            r#"{"id":1 "a":2}"#,
            r#"{"id":1"#,
        ] {
            assert!(Message::parse(bad.into()).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_large_reply_is_readable_after_it_was_skimmed() {
        let text = "x".repeat(SKIM_BYTES * 2);
        assert_eq!(parse(&format!(r#"{{"id":1,"result":"{text}"}}"#)).outcome(), Ok(json!(text)));
    }

    #[test]
    fn a_large_reply_that_is_broken_is_an_error_and_no_empty_result() {
        let reply = parse(&format!(r#"{{"id":1,"result":["{}",]}}"#, "x".repeat(SKIM_BYTES)));
        assert_eq!(reply.outcome().unwrap_err()["code"], code::PARSE_ERROR);
        assert_eq!(parse(r#"{"id":1}"#).outcome(), Ok(Value::Null));
    }

    #[test]
    fn a_path_is_followed_only_through_objects_that_have_it() {
        let message = parse(r#"{"method":"m","params":{"a":{"x":1},"b":[{"y":2}],"y":3,"\u0063":{"y":4}}}"#);
        let at = |key| message.get::<u8>(&["params", key, "y"]);
        assert_eq!(["a", "b", "y", "c", "d"].map(at), [None, None, None, Some(4), None]);
    }

    #[test]
    fn a_lone_surrogate_reads_as_one_unit() {
        let message = parse(r#"{"method":"m","params":["\ud83d\ude00 \ud83d \\ud83d"]}"#);
        assert_eq!(message.params(), json!(["😀 \u{fffd} \\ud83d"]));
    }

    #[test]
    fn a_byte_that_is_not_utf8_reads_as_one_unit() {
        let message = Message::parse(Bytes::from_static(b"{\"id\":1,\"result\":\"caf\xe9\"}")).unwrap();
        assert_eq!(message.outcome(), Ok(json!("caf\u{fffd}")));
    }
}

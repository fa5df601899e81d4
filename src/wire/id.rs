//! Request ids and progress tokens.

use std::fmt;

use serde_json::Value;

/// An id or token in one spelling, so that `"a"` equals `"\u0061"`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(Spelling);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Spelling {
    Null,
    Integer(i64),
    /// As JSON text.
    Other(Box<str>),
}

impl Id {
    pub fn null() -> Self {
        Self(Spelling::Null)
    }

    pub fn from_json(raw: &[u8]) -> Self {
        if let Some(number) = str::from_utf8(raw).ok().filter(|raw| *raw != "-0").and_then(|raw| raw.parse().ok()) {
            return Self(Spelling::Integer(number));
        }
        match (raw == b"null" || raw.starts_with(b"\"") && raw.contains(&b'\\')).then(|| serde_json::from_slice(raw)) {
            Some(Ok::<Value, _>(value)) => Self::from(&value),
            _ => Self(Spelling::Other(String::from_utf8_lossy(raw).into())),
        }
    }

    pub fn number(&self) -> Option<i64> {
        if let Spelling::Integer(number) = self.0 { Some(number) } else { None }
    }

    pub fn json(&self) -> String {
        match &self.0 {
            Spelling::Null => "null".to_owned(),
            Spelling::Integer(number) => itoa::Buffer::new().format(*number).to_owned(),
            Spelling::Other(json) => String::from(&**json),
        }
    }

    pub fn value(&self) -> Value {
        serde_json::from_str(&self.json()).unwrap_or_default()
    }
}

impl From<i64> for Id {
    fn from(number: i64) -> Self {
        Self(Spelling::Integer(number))
    }
}

impl From<&Value> for Id {
    fn from(value: &Value) -> Self {
        match value.as_i64() {
            Some(number) => number.into(),
            None if value.is_null() => Self::null(),
            None => Self(Spelling::Other(value.to_string().into())),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.json())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_keeps_its_spelling_and_equals_its_value() {
        for json in ["null", "0", "-7", "1.5", "\"7\"", "\"é\"", "9223372036854775807", "9223372036854775808"] {
            let id = Id::from_json(json.as_bytes());
            assert_eq!((id.json(), &id), (json.to_owned(), &Id::from(&id.value())));
        }
        assert_eq!(Id::from_json(b"-0").json(), "-0");
    }
}

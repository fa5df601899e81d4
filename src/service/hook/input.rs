//! Reading one event of any size from standard input.

use serde_json::Value;
use tokio::io::AsyncReadExt;

/// The rest of a longer string is passed over.
const MAX_STRING_BYTES: usize = 1 << 20;
const MAX_EVENT_BYTES: usize = 256 << 20;

/// Finds the end of a JSON object, and cuts its strings.
#[derive(Default)]
struct Scanner {
    kept: Vec<u8>,
    depth: usize,
    /// Inside a string: how much of it is kept.
    string: Option<usize>,
    is_escaped: bool,
    is_cut: bool,
}

/// It does not wait for the end of the input, which an agent may leave open.
pub async fn read_event() -> Option<Value> {
    let (mut input, mut chunk, mut scanner) = (tokio::io::stdin(), vec![0; 256 << 10], Scanner::default());
    loop {
        let length =
            input.read(&mut chunk).await.ok().filter(|length| *length > 0 && scanner.kept.len() < MAX_EVENT_BYTES)?;
        if chunk[..length].iter().any(|byte| scanner.ends_with(*byte)) {
            return serde_json::from_str(&without_surrogates(&crate::text::decode(&scanner.kept))).ok();
        }
    }
}

impl Scanner {
    /// Takes the next byte, and says whether the object ends with it.
    fn ends_with(&mut self, byte: u8) -> bool {
        let Some(length) = self.string else {
            self.kept.push(byte);
            match byte {
                b'"' => (self.string, self.is_cut) = (Some(0), false),
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            return byte == b'}' && self.depth == 0;
        };
        let was_escaped = self.is_escaped;
        self.is_escaped = byte == b'\\' && !was_escaped;
        let is_the_end = byte == b'"' && !was_escaped;
        self.is_cut |= length > MAX_STRING_BYTES && !was_escaped && !self.kept[self.kept.len() - 5..].contains(&b'\\');
        self.is_cut |= length > MAX_STRING_BYTES && self.is_escaped;
        self.string = (!is_the_end).then_some(length + 1);
        if is_the_end || !self.is_cut {
            self.kept.push(byte);
        }
        false
    }
}

/// JavaScript escapes half of a surrogate pair where it has cut a text, and that is no JSON to Rust.
fn without_surrogates(json: &str) -> String {
    let is_half = |rest: &str| rest.starts_with(|digit| matches!(digit, '8' | '9' | 'a'..='f'));
    let mut parts = json.split("\\ud");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |all, rest| all + if is_half(rest) { "\\ue" } else { "\\ud" } + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_string_is_cut_between_its_escapes() {
        for (piece, shift) in ["a", "\\n", "\\u00e9", "\\\\", "\\\"}"]
            .into_iter()
            .flat_map(|piece| (0..6).map(move |shift| (piece, shift)))
        {
            let text =
                format!("{{\"a\": \"{}{}\", \"b\": 1}}", "x".repeat(MAX_STRING_BYTES - 20 + shift), piece.repeat(100));
            let mut scanner = Scanner::default();
            assert_eq!(text.bytes().position(|byte| scanner.ends_with(byte)), Some(text.len() - 1));
            assert!(scanner.kept.len() < MAX_STRING_BYTES + 30);
            assert_eq!(serde_json::from_slice::<Value>(&scanner.kept).unwrap()["b"], 1);
        }
    }
}

//! Keeping a tool's result below the size at which agents cut it without a word: 40,000 characters of JSON.

use crate::search::quoted_length;

/// What a read or a search may take. It leaves room for the lines that say how to get the rest.
pub const MAX_BODY: usize = 35_000;
const MAX_RESULT: usize = 39_000;
/// How much of its end an overlong result keeps, since that is where the notes are.
const KEPT_END: usize = 6000;

/// The last resort, for a text that has not kept itself short. `beside` is the size of what goes with it.
pub fn capped(text: String, beside: usize) -> String {
    let room = MAX_RESULT.saturating_sub(beside);
    if quoted_length(&text) <= room {
        return text;
    }
    let head = &text[..bytes_within(text.chars(), room.saturating_sub(KEPT_END))];
    let tail = &text[text.len() - bytes_within(text.chars().rev(), KEPT_END.min(room))..];
    let head = head.rsplit_once('\n').filter(|(_, rest)| rest.len() < KEPT_END).map_or(head, |(lines, _)| lines);
    let tail = tail.split_once('\n').map_or(tail, |(_, lines)| lines);
    let left_out = text.chars().count().saturating_sub(head.chars().count() + tail.chars().count());
    format!(
        "{head}\n({left_out} characters did not fit here. To see them, ask for less at a time, as with `limit` and \
         `offset`.)\n{tail}"
    )
}

fn bytes_within(characters: impl Iterator<Item = char>, mut room: usize) -> usize {
    let fits = |character: &char| {
        let left = room.checked_sub(quoted_length(character.encode_utf8(&mut [0; 4])));
        left.map(|left| room = left).is_some()
    };
    characters.take_while(fits).map(char::len_utf8).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overlong_result_keeps_both_ends_and_says_what_is_missing() {
        for piece in ["line\n", "\"", "😀", "\u{1}"] {
            let text = capped(format!("first\n{}\nlast", piece.repeat(50_000)), 0);
            assert!(serde_json::to_string(&text).unwrap().encode_utf16().count() < 40_000);
            assert!(text.starts_with("first\n") && text.ends_with("\nlast") && text.contains("did not fit"));
        }
        assert_eq!(capped("short".to_owned(), 0), "short");
    }
}

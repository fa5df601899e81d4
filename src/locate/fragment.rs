//! Taking off what a model puts around the code that it quotes.

use crate::syntax::words::{first_word, is_space};

const ENTITIES: [(&str, &str); 6] =
    [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&#39;", "'"), ("&#x27;", "'"), ("&amp;", "&")];

/// A fragment without Markdown, gutters, diff marks and a second layer of escapes.
///
/// Any of these might be real code, so the fragment as it came is always tried first.
#[derive(Debug, PartialEq, Eq)]
pub struct Cleaned {
    pub text: String,
    /// For each line of `text`, the number that its gutter gave.
    numbers: Vec<Option<usize>>,
}

impl Cleaned {
    pub fn new(fragment: &str) -> Self {
        let unescaped = unescape_marks(unescape(fragment)).replace("\r\n", "\n").replace('\r', "\n");
        let lines = unwrap(without_prose(unfence(&unescaped))).lines().map(|line| {
            let (number, line) = gutter(unmark(line)).map_or((None, line), |(number, rest)| (Some(number), rest));
            (number, unwrap(unmark(line)))
        });
        let (numbers, lines): (Vec<_>, Vec<_>) = lines.unzip();
        Self { text: lines.join("\n"), numbers }
    }

    /// The line of the file, from 1, that the gutter claims for an offset of the text.
    pub fn claimed_line(&self, offset: usize) -> Option<usize> {
        let line = self.text[..offset].matches('\n').count();
        let (index, number) =
            self.numbers.iter().enumerate().take(line + 1).rev().find_map(|(at, it)| Some((at, (*it)?)))?;
        Some(number.saturating_add(line - index))
    }
}

/// Undoes HTML entities, and JSON escapes that were applied twice.
fn unescape(fragment: &str) -> String {
    let text = ENTITIES.iter().fold(fragment.to_owned(), |text, (entity, plain)| text.replace(entity, plain));
    let has_bare_quote = text.match_indices('"').any(|(at, _)| !text[..at].ends_with('\\'));
    let is_whole_string = text.len() > 1 && text.starts_with('"') && text.ends_with('"') && text.contains("\\\"");
    if (has_bare_quote && !is_whole_string) || text.trim().contains('\n') {
        return text;
    }
    let parts = text.split("\\\\").map(|part| {
        let breaks =
            part.replace("\\r\\n", "\n").replace("'\\n'", "'\0'").replace("\\n", "\n").replace("'\0'", "'\\n'");
        breaks.replace("\\t", "\t").replace("\\\"", "\"")
    });
    parts.collect::<Vec<_>>().join("\\")
}

/// Undoes the backslashes of a regular expression or of Markdown. Code that escapes a mark mostly has it bare too.
fn unescape_marks(text: String) -> String {
    "_*[]<>(){}.+?|".chars().fold(text, |text, mark| {
        let is_escaped = mark == '_' || text.match_indices(mark).all(|(at, _)| text[..at].ends_with('\\'));
        if is_escaped { text.replace(&format!("\\{mark}"), &mark.to_string()) } else { text }
    })
}

/// The code span in a sentence, such as "the call `run(a)` in main".
fn without_prose(text: &str) -> &str {
    let Some((before, (code, after))) =
        text.split_once('`').and_then(|(before, rest)| Some((before, rest.rsplit_once('`')?)))
    else {
        return text;
    };
    let outside = || before.chars().chain(after.chars());
    let is_prose = outside().all(|it| it.is_alphanumeric() || " .,:'".contains(it))
        && before.split_whitespace().count() + after.split_whitespace().count() >= 2
        && (before.is_empty() || before.ends_with(' '));
    // Backticks around one word only point at the symbol.
    if is_prose && first_word(code) != code { code } else { text }
}

/// What lies in a code fence, if there is one.
fn unfence(text: &str) -> &str {
    let Some((before, inside)) = text.split_once("```").or_else(|| text.split_once("~~~\n")) else { return text };
    let inside = inside.trim_start_matches('`');
    let (body, is_closed) = inside.rsplit_once("```").map_or((inside, false), |(body, _)| (body, true));
    match body.split_once('\n') {
        _ if !is_closed && body.trim().is_empty() => before,
        Some((language, code)) if language.trim().chars().all(|it| it.is_ascii_alphanumeric() || "+#".contains(it)) => {
            code.trim_end().trim_end_matches("~~~")
        }
        _ => body,
    }
}

/// Without the backticks, emphasis or quotes that enclose all of it.
fn unwrap(text: &str) -> &str {
    let mut text = text.trim_matches(is_space);
    let pairs = [("``", "``"), ("`", "`"), ("**", "**"), ("<code>", "</code>"), ("“", "”"), ("\"", "\""), ("'", "'")];
    while let Some(inner) = pairs.iter().find_map(|(open, close)| {
        let inner = text.strip_prefix(open)?.strip_suffix(close)?;
        // `"a" + b + "c"` is two strings.
        (!inner.contains(close) || !"\"'".contains(close)).then_some(inner)
    }) {
        text = inner.trim_matches(is_space);
    }
    text
}

/// Without the mark of a diff, a quotation or a list.
fn unmark(line: &str) -> &str {
    let line = line.trim_start_matches(is_space);
    match line.strip_prefix(['+', '-', '>', '•', '→']) {
        Some(rest) if !rest.starts_with(['+', '-', '>', '=']) => rest.trim_start(),
        _ => line,
    }
}

/// Splits `12: code`, `0012| code`, `12→code`, `L12 code`, `Line 12: code`, `src/a.ts:12:5: code` and their like.
fn gutter(line: &str) -> Option<(usize, &str)> {
    let after_path = line.split_once(':').filter(|(path, rest)| {
        path.contains(['.', '/']) && !path.contains([' ', '(', '[']) && rest.starts_with(|it: char| it.is_ascii_digit())
    });
    let labelled = ["Line ", "line ", "L"].iter().find_map(|label| line.strip_prefix(label));
    let numbered = after_path.map(|(_, rest)| rest).or(labelled).unwrap_or(line);
    let digits = first_word(numbered);
    let (number, mut rest) = (digits.parse().ok()?, &numbered[digits.len()..]);
    if let Some((column, code)) = rest.strip_prefix(':').and_then(|rest| rest.split_once(':')) {
        rest = if column.parse::<u32>().is_ok() { &rest[rest.len() - code.len() - 1..] } else { rest };
    }
    let separated = rest.trim_start_matches(' ').strip_prefix([':', '|', '│', '→', '\t']);
    let spaced = || rest.strip_prefix(['.', ')', '-']).unwrap_or(rest).strip_prefix(' ');
    Some((number, separated.or_else(spaced).or(rest.is_empty().then_some(""))?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gutters_give_their_number() {
        for gutter in ["12: ", "00012| ", "   12\t", "12→", "L12 ", "Line 12: ", "src/a.ts:12:5: ", "> 12 | ", "12. "]
        {
            let cleaned = Cleaned::new(&format!("{gutter}run(a);"));
            assert_eq!((cleaned.text.as_str(), cleaned.claimed_line(0)), ("run(a);", Some(12)), "{gutter}");
        }
        assert_eq!(Cleaned::new("7: a\nb").claimed_line(2), Some(8));
    }

    #[test]
    fn wrapping_comes_off() {
        for wrapped in
            ["`a<b>(\"c\")`", "See:\n```c++\na<b>(\"c\")\n```", "+  a&lt;b&gt;(\"c\")", "\"a<b>(\\\"c\\\")\""]
        {
            assert_eq!(Cleaned::new(wrapped).text.replace('"', ""), "a<b>(c)", "{wrapped}");
        }
        for wrapped in ["the call `a_b(c)` in main", r"a\_b(c)", r"a_b\(c\)"] {
            assert_eq!(Cleaned::new(wrapped).text, "a_b(c)", "{wrapped}");
        }
        assert_eq!(Cleaned::new("a(\\n\\tb)").text, "a(\nb)");
    }

    #[test]
    fn code_is_left_alone() {
        for code in ["--a", "\"a\" + b + \"c\"", "puts(\"a\\n\")", "1.5 * a", "a.b ? 1:2", "->next", "put('\\n')"] {
            assert_eq!(Cleaned::new(code).text, code);
        }
        for code in ["return `${a}`", "await sql`${a}`", "const b = `${a}`", "if `a` in b:", r"find('\(')"] {
            assert_eq!(Cleaned::new(code).text, code);
        }
    }
}

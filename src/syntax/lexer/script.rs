//! JavaScript's forms whose opener is also an operator: regular expressions and JSX elements.

use super::rules::Feature;
use super::{Lexer, Region};
use crate::syntax::words::{is_space, is_word, last_word};

/// How far back the `(` of an `if (...)` is looked for.
const MAX_CONDITION_BYTES: usize = 256;

impl<'a> Lexer<'a> {
    pub(super) fn regex(&mut self) -> Option<()> {
        (self.sees("/") && self.syntax.has(Feature::Regex) && !self.sees("/*") && self.expects_value()).then_some(())?;
        let (start, mut in_class) = (self.at, false);
        loop {
            self.advance(1);
            match self.peek()? {
                b'\n' | b'\r' => return None,
                b'\\' => self.advance(1),
                b'[' => in_class = true,
                b']' => in_class = false,
                b'/' if !in_class => break,
                _ => {}
            }
        }
        self.advance(1);
        self.skip_while(|byte| b"dgimsuvy".contains(&byte));
        (!self.after().starts_with(is_word)).then_some(())?;
        self.mark(start, Region::String)
    }

    pub(super) fn jsx(&mut self) -> Option<()> {
        (self.sees("<") && self.syntax.has(Feature::Jsx) && self.expects_value()).then_some(())?;
        self.element()
    }

    fn element(&mut self) -> Option<()> {
        self.advance(1);
        let name = self.tag_name();
        (!name.is_empty() || self.sees(">")).then_some(())?;
        self.type_arguments()?;
        self.attributes()?;
        if self.eat("/>") {
            return Some(());
        }
        self.advance(1);
        loop {
            let start = self.at;
            self.skip_while(|byte| !b"<>{}".contains(&byte));
            self.mark(start, Region::String);
            match self.peek()? {
                b'{' => self.hole()?,
                b'<' if self.eat("</") => break,
                b'<' => self.nested(Self::element)?,
                // Text may hold neither `>` nor `}`, so this was a generic function or type.
                _ => return None,
            }
        }
        (self.tag_name() == name).then_some(())?;
        self.skip_while(|byte| byte.is_ascii_whitespace());
        self.eat(">").then_some(())
    }

    fn tag_name(&mut self) -> &'a str {
        let after = self.after();
        let length = after.len() - after.trim_start_matches(|it| is_word(it) || matches!(it, '.' | '-' | ':')).len();
        self.advance(length);
        &after[..length]
    }

    /// The `<Row>` of `<Table<Row> ...>`, if there is one.
    fn type_arguments(&mut self) -> Option<()> {
        let mut depth = usize::from(self.eat("<"));
        while depth > 0 {
            match self.peek()? {
                b'<' => depth += 1,
                b'>' if !self.before().ends_with('=') => depth -= 1,
                _ => {}
            }
            self.advance(1);
        }
        Some(())
    }

    /// Up to the `>` or `/>` of the tag.
    fn attributes(&mut self) -> Option<()> {
        loop {
            self.skip_while(|byte| byte.is_ascii_whitespace() || byte == b'=');
            let start = self.at;
            match self.peek()? {
                b'>' => return Some(()),
                b'/' if self.sees("/>") => return Some(()),
                b'/' => self.block_comment().or_else(|| self.line_comment())?,
                b'{' => self.hole()?,
                quote @ (b'"' | b'\'') => {
                    self.advance(1);
                    self.pass(&[quote])?;
                    self.mark(start, Region::String);
                }
                _ => (!self.tag_name().is_empty()).then_some(())?,
            }
        }
    }

    /// Whether a value may begin here, so that `/` is no division and `<` no comparison.
    fn expects_value(&self) -> bool {
        let mut before = self.before().trim_end_matches(is_space);
        for (span, region) in self.found.iter().rev() {
            match region {
                _ if span.end < before.len() => break,
                Region::Comment => before = self.text[..span.start].trim_end_matches(is_space),
                _ => return false,
            }
        }
        let Some(last) = before.chars().next_back() else { return true };
        let earlier = &before[..before.len() - last.len_utf8()];
        let starts_line = || self.before()[before.len()..].contains(['\n', '\r']);
        match last {
            '(' | '[' | '{' | ',' | ';' | ':' | '=' | '?' | '&' | '|' | '*' | '%' | '^' | '~' => true,
            '+' | '-' => !earlier.ends_with(last),
            // TypeScript's `a! / b`.
            '!' => !earlier.ends_with([')', ']', '!']) && (last_word(earlier).is_empty() || self.is_keyword(earlier)),
            '>' => earlier.ends_with('='),
            '}' => starts_line(),
            ')' => ends_with_condition(before),
            '.' => before.ends_with("..."),
            _ => self.is_keyword(before),
        }
    }

    /// Whether `text` ends with a keyword, and not with a property of the same name.
    fn is_keyword(&self, text: &str) -> bool {
        let word = last_word(text);
        self.syntax.keywords.iter().any(|keyword| keyword == word && keyword.len() > 1)
            && !text[..text.len() - word.len()].ends_with(['.', '#'])
    }
}

fn ends_with_condition(text: &str) -> bool {
    let mut depth = 0;
    let open = text.bytes().enumerate().rev().take(MAX_CONDITION_BYTES).find(|&(_, byte)| {
        depth += i32::from(byte == b')') - i32::from(byte == b'(');
        depth == 0
    });
    open.is_some_and(|(at, _)| {
        let head = text[..at].trim_end();
        let word = last_word(head);
        matches!(word, "if" | "while" | "for") && !head[..head.len() - word.len()].ends_with('.')
    })
}

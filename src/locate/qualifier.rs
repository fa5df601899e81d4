//! Letting the `b` of `b::get`, and the brackets of `get()`, choose among occurrences.

use super::align::Text;
use super::symbol::{Symbol, spellings};
use crate::syntax::lexer::Region;
use crate::syntax::words::{self, Span, is_name};

const DECLARING_WORDS: &str =
    "class const enum extension for impl interface let mod module namespace object struct trait union var";
/// The most tokens that are read in front of a name for its qualifiers.
const MAX_PATH_TOKENS: usize = 32;

/// Ranks the occurrences of one symbol in one source.
pub struct Ranker<'a> {
    source: &'a str,
    symbol: &'a Symbol,
    /// For each qualifier, innermost first, the bodies of what is declared under that name.
    scopes: Vec<Vec<Span>>,
}

impl<'a> Ranker<'a> {
    pub fn new(source: Text<'a>, symbol: &'a Symbol) -> Self {
        let scopes = symbol.qualifiers.iter().rev().take(4).map(|name| scopes(source, name)).collect();
        Self { source: source.text, symbol, scopes }
    }

    /// Greater is better: qualifiers written in front of it, then those it is declared in, then being called.
    pub fn rank(&self, span: &Span) -> (usize, usize, bool) {
        let is_call = self.symbol.is_call && self.source[span.end..].trim_start().starts_with(['(', '<', '!']);
        if self.scopes.is_empty() {
            return (0, 0, is_call);
        }
        let path = written_path(&self.source[..span.start]);
        let written = path.iter().zip(self.symbol.qualifiers.iter().rev()).take_while(|(a, b)| *a == b).count();
        let is_foreign =
            written == 0 && path.first().is_some_and(|it| !matches!(*it, "this" | "self" | "Self" | "cls"));
        let enclosing = self.scopes.iter().filter(|bodies| {
            bodies.get(bodies.partition_point(|body| body.end <= span.start)).is_some_and(|it| it.start <= span.start)
        });
        (written, if is_foreign { 0 } else { enclosing.count() }, is_call)
    }
}

/// The qualifiers that `before` ends with, innermost first.
fn written_path(before: &str) -> Vec<&str> {
    let mut tokens = words::split(before).texts().rev().take(MAX_PATH_TOKENS).peekable();
    let mut path = Vec::new();
    loop {
        let is_joined = match tokens.next() {
            Some(".") => {
                tokens.next_if(|mark| matches!(*mark, "?" | "!"));
                true
            }
            Some(":") => tokens.next() == Some(":"),
            Some(">") => tokens.next() == Some("-"),
            // The receiver of a Go method.
            Some(")") => path.is_empty(),
            _ => false,
        };
        let mut depth = 0;
        let owner = tokens.find(|token| {
            depth += i32::from(")>]".contains(token)) - i32::from("(<[".contains(token));
            depth <= 0 && !"(<[".contains(token)
        });
        match owner {
            Some(name) if is_joined && is_name(name) => path.push(name),
            _ => return path,
        }
    }
}

/// The bodies of the classes, namespaces and objects called `name`, in order and apart.
fn scopes(source: Text, name: &str) -> Vec<Span> {
    let (mut bodies, mut read) = (Vec::new(), 0);
    for span in spellings(source.text, name) {
        let mut head = words::split(&source.text[..span.start]).texts().rev();
        if span.start < read
            || source.regions.at(span.start) != Region::Code
            || !head.next().is_some_and(|word| word == ">" || DECLARING_WORDS.split(' ').any(|known| known == word))
        {
            continue;
        }
        read = body_end(source, &span);
        bodies.push(span.end..read);
    }
    bodies
}

/// Where the declaration of the name at `span` ends: at its closing brace, its `;`, or where its indentation does.
fn body_end(Text { text, regions }: Text, span: &Span) -> usize {
    let code = |from: usize| {
        let tokens = words::split(&text[from..]).map(move |token| from + token.start..from + token.end);
        tokens.filter(|token| regions.at(token.start) == Region::Code)
    };
    let mut depth = 0;
    for token in code(span.end) {
        match &text[token.clone()] {
            "{" => depth += 1,
            "}" if depth > 1 => depth -= 1,
            "}" => return token.end,
            ";" if depth == 0 => return token.end,
            ":" if depth == 0 && opens_block(&text[token.end..]) => {
                let line = text[..span.start].rfind(['\n', '\r']).map_or(0, |end| end + 1);
                let margin = text[line..].len() - text[line..].trim_start().len();
                let is_outdented = |token: &Span| {
                    let before = text[..token.start].trim_end_matches([' ', '\t']);
                    before.ends_with(['\n', '\r']) && token.start - before.len() <= margin
                };
                return code(token.end).find(is_outdented).map_or(text.len(), |token| token.start);
            }
            _ => {}
        }
    }
    text.len()
}

/// Whether what follows a colon is an indented block, and not a list of base classes.
fn opens_block(after: &str) -> bool {
    after.trim_start_matches([' ', '\t']).starts_with(['\n', '\r', '#'])
        && !matches!(words::first_word(after.trim_start()), "public" | "protected" | "private" | "virtual")
}

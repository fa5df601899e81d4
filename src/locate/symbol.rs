//! What a symbol is: reading one as a model writes it, and finding where a text spells it.

use crate::syntax::lexer::{Region, Regions};
use crate::syntax::words::{self, Span, first_word, is_name, is_space, is_word};

const OPERATOR: &str = "operator";
/// Longest first, so that `operator<` is not found in `operator<<`.
const OPERATORS: &str =
    "<=> <<= >>= ->* == != <= >= && || ++ -- += -= *= /= %= &= |= ^= << >> -> + - * / % ^ & | ~ ! = < > ,";
/// The most tokens in the type of a conversion operator.
const MAX_TYPE_TOKENS: usize = 16;
/// Words that a model copies from in front of a name.
const LEADING_WORDS: &str = "abstract async auto await bool char class const def default double enum export float fn \
    func function impl int interface let long macro method mod module namespace new private protected pub public \
    static struct trait type typedef union using val var virtual void";

/// A name, and what was written in front of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Symbol {
    /// A word, `~Word` or an operator such as `operator==`.
    pub name: String,
    /// Outermost first.
    pub qualifiers: Vec<String>,
    /// Whether it was written with brackets, as a call.
    pub is_call: bool,
    /// The text from those brackets on, which may give the types of its parameters.
    pub signature: Option<String>,
    /// The word before it, such as `fn` or `class`.
    pub keyword: Option<String>,
    /// `Start` in `<Server as Start>::start`.
    pub interface: Option<String>,
}

/// A place where a text spells a name.
#[derive(Debug, Clone)]
pub struct Occurrence {
    pub span: Span,
    pub region: Region,
}

impl Symbol {
    /// Reads `name`, `ns::name`, `obj.name`, `name()`, `Box<T>::~Box`, `class Name` and their like.
    pub fn parse(text: &str) -> Option<Self> {
        let mut rest = unwrap(text);
        let mut names = Vec::new();
        let (mut is_call, mut keyword, mut interface) = (false, None, None);
        let mut signature = None;
        // Go's `(*Server).Start`, `net.(*Server).Start` and `func (s *Server[T]) Start`.
        let after_package = rest.split_once(".(").filter(|(package, _)| is_name(package)).map(|(_, rest)| rest);
        let bracketed = after_package.or(rest.strip_prefix("func").unwrap_or(rest).trim_start().strip_prefix('('));
        if let Some((receiver, method)) = bracketed.and_then(|rest| rest.split_once(')')) {
            let receiver = receiver.split('[').next().unwrap_or(receiver);
            names.extend(words::split(receiver).texts().rfind(|word| is_name(word)).map(str::to_owned));
            rest = method;
        }
        // Rust's `<Server as Start>::start`.
        if let Some((owner, method)) = rest.strip_prefix('<').and_then(|rest| rest.rsplit_once(">::")) {
            let named = owner.split_once(" as ").and_then(|(_, named)| named.split('<').next());
            interface =
                named.and_then(|named| words::split(named).texts().rfind(|word| is_name(word))).map(str::to_owned);
            let owner = owner.split(" as ").next().and_then(|owner| owner.split('<').next()).unwrap_or(owner);
            names.extend(words::split(owner).texts().rfind(|word| is_name(word)).map(str::to_owned));
            rest = method;
        }
        while !rest.is_empty() {
            rest = rest.trim_start_matches(|it| is_space(it) || ".:#@&*\\".contains(it));
            let (name, length) = name_at(rest)?;
            rest = &rest[length..];
            (is_call, signature) = (false, None);
            while let Some(bracket) = rest.trim_start().chars().next().filter(|it| "(<[!?".contains(*it)) {
                is_call |= bracket == '(';
                signature = signature.or((bracket == '(').then(|| rest.to_owned()));
                rest = after_group(rest.trim_start());
            }
            let next = rest.trim_start();
            if let Some(after) = ["::", "->", ".", "#", "\\"].iter().find_map(|joint| next.strip_prefix(joint)) {
                // After a space, `->` gives a return type.
                rest = if is_call && next.starts_with("->") && next.len() < rest.len() { "" } else { after };
            } else if let Some(method) = rest.strip_prefix(':').filter(|after| !is_call && is_name(first_word(after))) {
                // `Door:unlock`, but not `size: int`.
                rest = method;
            } else if is_call || next.is_empty() || next.starts_with([';', ':', '=', '{', ',']) {
                rest = "";
            } else if LEADING_WORDS.split(' ').any(|word| word == name)
                || (rest.starts_with([' ', '*', '&']) && next.contains('('))
            {
                names.clear();
                keyword = Some(name);
                continue;
            } else {
                return None;
            }
            names.push(name);
        }
        Some(Self { name: names.pop()?, qualifiers: names, is_call, signature, keyword, interface })
    }

    /// A name with nothing around it, as strict mode demands.
    pub(super) fn bare(text: &str) -> Option<Self> {
        let (name, length) = name_at(text)?;
        (length == text.len()).then_some(Self {
            name,
            qualifiers: Vec::new(),
            is_call: false,
            signature: None,
            keyword: None,
            interface: None,
        })
    }
}

/// Where `text` spells `name` as a whole, in order.
pub fn spellings(text: &str, name: &str) -> Vec<Span> {
    let is_destructor = name.starts_with('~');
    let word = first_word(name.trim_start_matches('~'));
    let operator = name_at(name).map(|(name, _)| name).filter(|name| word == OPERATOR && name != OPERATOR);
    let word = if is_destructor || operator.is_some() { word } else { name };
    if word.is_empty() {
        return Vec::new();
    }
    let spans = memchr::memmem::find_iter(text.as_bytes(), word).map(|start| start..start + word.len());
    spans
        .filter(|span| !text[..span.start].ends_with(is_word) && !text[span.end..].starts_with(is_word))
        .filter_map(|span| match &operator {
            Some(wanted) => {
                let (_, length) = name_at(&text[span.start..]).filter(|(found, _)| found == wanted)?;
                Some(span.start..span.start + length)
            }
            None if is_destructor => Some(text[..span.start].trim_end().strip_suffix('~')?.len()..span.end),
            None => Some(span),
        })
        .collect()
}

pub fn occurrences(text: &str, regions: &Regions, name: &str) -> Vec<Occurrence> {
    let place = |span: Span| Occurrence { region: regions.at(span.start), span };
    spellings(text, name).into_iter().map(place).collect()
}

impl Occurrence {
    pub fn is_code(&self) -> bool {
        self.region == Region::Code
    }
}

/// Code wins: comments and strings count only when there is nothing else.
pub fn prefer_code(mut occurrences: Vec<Occurrence>) -> Vec<Occurrence> {
    if occurrences.iter().any(Occurrence::is_code) {
        occurrences.retain(Occurrence::is_code);
    }
    occurrences
}

/// The name that `text` begins with, in its one spelling, and how many bytes it takes there.
fn name_at(text: &str) -> Option<(String, usize)> {
    if let Some(class) = text.strip_prefix('~').map(str::trim_start) {
        let word = first_word(class);
        return is_name(word).then(|| (format!("~{word}"), text.len() - class.len() + word.len()));
    }
    let word = first_word(text);
    let operator = if word == OPERATOR { operator_at(&text[word.len()..]) } else { None };
    let (suffix, length) = operator.unwrap_or_default();
    is_name(word).then(|| (format!("{word}{suffix}"), word.len() + length))
}

/// The same for what follows the word `operator`.
fn operator_at(text: &str) -> Option<(String, usize)> {
    let start = text.len() - text.trim_start().len();
    if let Some(operator) = OPERATORS.split(' ').find(|operator| text[start..].starts_with(operator)) {
        return Some((operator.to_owned(), start + operator.len()));
    }
    let spans: Vec<Span> = words::split(text).take(MAX_TYPE_TOKENS).collect();
    let tokens: Vec<&str> = spans.iter().map(|span| &text[span.clone()]).collect();
    let count = match tokens[..] {
        ["(", ")", ..] | ["[", "]", ..] => 2,
        ["\"", "\"", suffix, ..] if is_name(suffix) => 3,
        [first, ..] if is_name(first) => tokens.iter().take_while(|it| is_name(it) || ":<>*&[]".contains(*it)).count(),
        _ => return None,
    };
    let mut name = String::new();
    for token in &tokens[..count] {
        if is_name(token) && (name.is_empty() || name.ends_with(is_word)) {
            name.push(' ');
        }
        name.push_str(token);
    }
    Some((name, spans[count - 1].end))
}

/// Without the white space, quotes and Markdown around it.
fn unwrap(text: &str) -> &str {
    let mut text = text.trim_matches(is_space);
    let pairs = [('`', '`'), ('"', '"'), ('\'', '\''), ('*', '*'), ('“', '”'), ('‘', '’'), ('<', '>')];
    while let Some(inner) = pairs.iter().find_map(|&(open, close)| text.strip_prefix(open)?.strip_suffix(close)) {
        text = inner.trim_matches(is_space);
    }
    text
}

/// What follows the bracketed group, or the one mark, that `text` begins with.
fn after_group(text: &str) -> &str {
    let mut depth = 0;
    let end = text.char_indices().find(|&(at, character)| {
        let is_arrow = text[..at].ends_with(['-', '=']);
        depth += i32::from("(<[".contains(character));
        depth -= i32::from(")]".contains(character) || (character == '>' && !is_arrow));
        depth == 0
    });
    end.map_or("", |(at, _)| &text[at + 1..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(text: &str, expected: &str) {
        let path = Symbol::parse(text).map(|symbol| [symbol.qualifiers, vec![symbol.name]].concat().join("/"));
        assert_eq!(path.unwrap_or_default(), expected);
    }

    #[test]
    fn a_symbol_is_read_out_of_what_surrounds_it() {
        for text in [" get ", "get()", "`get`", "**get**", "get<T>(a, b)", "@get", "#get", "get!", "::get", "get(a"] {
            check(text, "get");
        }
        for text in ["async function get", "const Row& get(int a) const", "fn get(&self) -> u8", "get: number"] {
            check(text, "get");
        }
        for text in ["a::b::get", "a.b?.get()", "a->b->get", "a<T>::b<U>::get", "a().b[0].get", "int a::b::get()"] {
            check(text, "a/b/get");
        }
        for text in ["(*Server).Start", "(*Server[K, V]).Start", "net.(*Server).Start", "func (s *Server[T]) Start()"] {
            check(text, "Server/Start");
        }
        check("<Server<T> as net::Start>::start", "Server/start");
        check("данные.$имя", "данные/$имя");
    }

    #[test]
    fn operators_and_destructors_have_one_spelling() {
        check("Box<T>::~ Box()", "Box/~Box");
        check("bool Box::operator == (const Box&)", "Box/operator==");
        check("operator()(int)", "operator()");
        check("operator  new [ ]", "operator new[]");
        check("operator const char *()", "operator const char*");
        check("operator", "operator");
    }

    #[test]
    fn what_names_nothing_is_refused() {
        for text in ["", "()", "42", "a + b", "two words", "kebab-case", "~", "😀"] {
            check(text, "");
        }
    }

    #[test]
    fn a_spelling_is_whole() {
        let found =
            |text: &'static str, name| spellings(text, name).into_iter().map(|it| &text[it]).collect::<Vec<_>>();
        assert_eq!(found("a $a a_ éa a\u{301} ❤️a", "a"), ["a", "a"]);
        assert_eq!(found("operator=(); operator ==(); operator==", "operator=="), ["operator ==", "operator=="]);
        assert_eq!(found("operator<<(); operator<=>(); operator< <T>()", "operator<"), ["operator<"]);
        assert_eq!(found("Box(); ~Box(); ~ Box(); ~Boxes()", "~Box"), ["~Box", "~ Box"]);
    }
}

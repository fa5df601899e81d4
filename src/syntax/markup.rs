//! A component of Vue or Svelte: where its scripts are, and what in its template can name a symbol.

use serde::Deserialize;

use super::lexer::{Region, Regions, Syntax};
use super::spans::Spans;
use super::words::{Span, is_name};

/// How far the end of an expression is sought after a brace that may not be it.
const MAX_LOOK_AHEAD: usize = 8 << 10;

/// How a template marks an expression.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Template {
    DoubleBraces,
    SingleBraces,
}

/// Whatever none of these holds is text for people, or a style.
pub struct Markup {
    pub scripts: Spans,
    /// Expressions, and the names of components, of their attributes and of directives.
    code: Spans,
    comments: Spans,
    /// Attributes whose name is their value too, such as `:size` and `{size}`.
    pub shorthands: Spans,
}

struct Scanner<'t> {
    text: &'t str,
    at: usize,
    template: Template,
    scripts: Vec<Span>,
    code: Vec<Span>,
    comments: Vec<Span>,
    shorthands: Vec<Span>,
}

impl Markup {
    pub fn read(text: &str, template: Template) -> Self {
        let (scripts, code, comments, shorthands) = Default::default();
        let mut scanner = Scanner { text, at: 0, template, scripts, code, comments, shorthands };
        while let Some(skip) = scanner.rest().find(['<', '{']) {
            scanner.at += skip;
            scanner.step();
        }
        let Scanner { scripts, code, comments, shorthands, .. } = scanner;
        let [scripts, code, comments, shorthands] = [scripts, code, comments, shorthands].map(Spans::new);
        Self { scripts, code, comments, shorthands }
    }

    /// For an offset outside the scripts. `rules` are those of their language.
    pub fn region(&self, text: &str, offset: usize, rules: &Syntax) -> Region {
        match self.code.at(offset) {
            Some(span) => Regions::new(&text[span.clone()], rules).at(offset - span.start),
            None if self.comments.contains(offset) => Region::Comment,
            None => Region::String,
        }
    }

    /// The stretches between the scripts.
    pub fn template(&self, length: usize) -> Vec<Span> {
        let starts = std::iter::once(0).chain(self.scripts.iter().map(|span| span.end));
        starts.zip(self.scripts.iter().map(|span| span.start).chain([length])).map(|(start, end)| start..end).collect()
    }

    /// The scripts at their offsets, with blanks between them.
    pub fn only_scripts(&self, text: &str) -> String {
        let mut kept = String::with_capacity(text.len());
        for blank in self.template(text.len()) {
            kept.push_str(&text[kept.len()..blank.start]);
            kept.extend(text[blank].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
        }
        kept
    }
}

impl<'t> Scanner<'t> {
    fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    fn advance(&mut self, length: Option<usize>) -> Span {
        let start = self.at;
        self.at = length.map_or(self.text.len(), |length| start + length);
        start..self.at
    }

    fn until(&mut self, end: &str) -> Span {
        self.advance(self.rest().find(end))
    }

    fn until_any(&mut self, ends: &str) -> Span {
        self.advance(self.rest().find(|it: char| it.is_whitespace() || ends.contains(it)))
    }

    fn skip(&mut self, prefix: &str) -> bool {
        let is_there = self.rest().starts_with(prefix);
        self.at += if is_there { prefix.len() } else { 0 };
        is_there
    }

    fn skip_space(&mut self) {
        self.advance(self.rest().find(|it: char| !it.is_whitespace()));
    }

    fn step(&mut self) {
        if self.skip("<!--") {
            let comment = self.until("-->");
            self.comments.push(comment);
        } else if self.template == Template::SingleBraces && self.rest().starts_with('{') {
            self.braces();
        } else if self.skip("{{") {
            let expression = self.until("}}");
            self.code.push(expression);
        } else if self.skip("</") {
            self.element_name();
        } else if self.skip("<") && self.rest().starts_with(char::is_alphabetic) {
            self.element();
        } else {
            self.skip("{");
        }
    }

    /// Returns the name, and whether it can be a component's.
    fn element_name(&mut self) -> (&'t str, bool) {
        let span = self.until_any("/>");
        let name = &self.text[span.clone()];
        let is_component = name.contains(|it: char| it.is_uppercase() || "-.:".contains(it));
        // Vue also takes `<badge>` for an imported `badge`, and the server tells that from an element of HTML.
        self.code.extend((is_component || self.template == Template::DoubleBraces).then_some(span));
        (name, is_component)
    }

    fn element(&mut self) {
        let ((name, is_component), start) = (self.element_name(), self.at);
        loop {
            self.skip_space();
            match () {
                () if self.rest().is_empty() || self.skip("/>") => return,
                () if self.skip(">") => break,
                () if self.skip("/") => {}
                () => self.attribute(is_component || name == "slot"),
            }
        }
        match name {
            "script" => {
                let script = self.until("</script");
                self.scripts.push(script);
            }
            "style" => {
                let style = self.until("</style");
                for (at, opener) in self.text[style.clone()].match_indices("v-bind(") {
                    let start = style.start + at + opener.len();
                    let rest = &self.text[start..style.end];
                    let quote = rest.chars().next().filter(|it| "\"'".contains(*it));
                    let (start, rest) = (start + usize::from(quote.is_some()), &rest[usize::from(quote.is_some())..]);
                    let end = rest.find(|it| it == '\n' || it == quote.unwrap_or(';'));
                    self.code.push(start..start + end.unwrap_or(rest.len()));
                }
            }
            // Such as Pug, of which anything may be code.
            "template" if self.text[start..self.at].contains("lang=") => {
                let foreign = self.until("</template");
                self.code.extend(
                    super::words::split(&self.text[foreign.clone()])
                        .map(|it| it.start + foreign.start..it.end + foreign.start),
                );
            }
            _ => {}
        }
    }

    fn attribute(&mut self, is_a_prop: bool) {
        let has_single_braces = self.template == Template::SingleBraces;
        if has_single_braces && self.rest().starts_with('{') {
            let expression = self.braces();
            return self.shorthands.extend(is_name(self.text[expression.clone()].trim()).then_some(expression));
        }
        let span = self.until_any("=/>");
        let name = &self.text[span.clone()];
        let is_directive = name.starts_with("v-") || name.contains([':', '@', '#']);
        self.code.extend((is_a_prop || is_directive).then(|| span.clone()));
        self.skip_space();
        if !self.skip("=") {
            let repeats = [":", "v-bind:", "bind:", "class:", "style:", "let:"].iter().any(|it| name.starts_with(it));
            return self.shorthands.extend(repeats.then_some(span));
        }
        self.skip_space();
        let quote = ["\"", "'"].into_iter().find(|quote| self.skip(quote));
        let start = self.at;
        loop {
            let is_end = |it: char| quote.map_or(it.is_whitespace() || it == '>', |quote| quote.contains(it));
            self.advance(self.rest().find(|it: char| is_end(it) || (has_single_braces && it == '{')));
            if !self.rest().starts_with('{') {
                break;
            }
            self.braces();
        }
        let is_code =
            name == "generics" || (!has_single_braces && (is_directive || ["ref", "generic"].contains(&name)));
        self.code.extend(is_code.then_some(start..self.at));
        quote.into_iter().for_each(|quote| _ = self.skip(quote));
    }

    /// Reads up to the matching brace, and returns what lies between the two.
    fn braces(&mut self) -> Span {
        self.at += 1;
        let (mut depth, mut quote, mut is_escaped) = (1, None, false);
        let closing = self.rest().bytes().position(|byte| {
            match quote {
                _ if std::mem::take(&mut is_escaped) => {}
                // A quote in a comment or a regular expression must not take the rest of the file.
                Some(open) if byte == open || (byte == b'\n' && open != b'`') => quote = None,
                Some(_) => is_escaped = byte == b'\\',
                None if b"\"'`".contains(&byte) => quote = Some(byte),
                None => depth += i32::from(byte == b'{') - i32::from(byte == b'}'),
            }
            depth == 0
        });
        // The brace may have been one in a comment or a regular expression. Then another is left over before the next tag.
        let closing = closing.map(|at| {
            let (inside, after) = (&self.rest()[..at], &self.rest()[at + 1..]);
            let after = if inside.bytes().skip(1).any(|it| it == b'/') { after } else { "" };
            at + last_stray_brace(after).map_or(0, |stray| stray + 1)
        });
        let expression = self.advance(closing);
        self.skip("}");
        self.code.push(expression.clone());
        expression
    }
}

fn last_stray_brace(text: &str) -> Option<usize> {
    let (mut depth, mut stray) = (0, None);
    for (at, byte) in text.bytes().enumerate().take(MAX_LOOK_AHEAD) {
        match byte {
            b'<' if text[at + 1..].starts_with(|it: char| it.is_alphabetic() || it == '/') => break,
            b'{' => depth += 1,
            b'}' if depth == 0 => stray = Some(at),
            b'}' => depth -= 1,
            _ => {}
        }
    }
    stray
}

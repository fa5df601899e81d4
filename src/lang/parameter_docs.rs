//! The entries that a function's documentation has for its parameters: in the forms of JSDoc, Doxygen, Sphinx, Google,
//! NumPy and rustdoc.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::lang::layout::{line_end, line_start};
use crate::lang::tree::{children, nodes_around};
use crate::lang::{Change, FilePosition};

/// Group 1 is the name.
static FORMS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
    let tag = r"^[@\\](?:param|arg|argument)(?:\[[a-z, ]*\])?\s+(?:\{.*\}\s+)?\[?(?:\.\.\.)?([\w$]+)";
    let field = r"^:(?:param|parameter|arg|argument|key|keyword|type)\s+(?:[^:]*\s)?[\\*]*(\w+):";
    [tag, field, r"^[*-] `(\w+)`\s*[-:–]", r"^\*{0,2}(\w+)\s*(?:\(.*\))?\s*:"]
        .map(|form| Regex::new(form).expect("it is valid"))
});
/// The last form is an entry only below one of these.
const HEADINGS: [&str; 6] = ["Args:", "Arguments:", "Parameters:", "Params:", "Keyword Args:", "Parameters"];

struct Entry {
    name: String,
    lines: Range<usize>,
    /// From the start of its line to its name, and what a stub has after that.
    head: String,
    tail: &'static str,
}

/// Makes the entries follow `names`, the parameters in their new order. `old` are those that it had.
pub fn follow(function: &FilePosition, old: &[&str], names: &[&str], change: &mut Change) {
    let (source, text) = (&function.source, &*function.source.text);
    let mut entries: Vec<Entry> = documentation_of(function).iter().flat_map(|span| entries_in(text, span)).collect();
    entries.retain(|entry| old.contains(&&*entry.name));
    let Some(last) = entries.last() else { return };
    let is_in_full = old.iter().all(|name| entries.iter().any(|entry| entry.name == *name));
    let text_for = |name: &&str| {
        let own: String =
            entries.iter().filter(|entry| entry.name == *name).map(|entry| &text[entry.lines.clone()]).collect();
        let is_new = is_in_full && !old.contains(name);
        if is_new { format!("{}{name}{}{}", last.head, last.tail, source.line_end()) } else { own }
    };
    let mut texts = names.iter().map(text_for).filter(|text| !text.is_empty());
    let is_kept = |entry: &&Entry| names.contains(&&*entry.name);
    let mut seen = Vec::new();
    let is_last_kept = |entry: &Entry| entries.iter().rfind(is_kept).unwrap_or(last).name == entry.name;
    for entry in &entries {
        let is_first = !seen.contains(&&entry.name);
        seen.push(&entry.name);
        let new: String = match () {
            () if is_first && is_last_kept(entry) => texts.by_ref().collect(),
            () if is_first && is_kept(&entry) => texts.next().unwrap_or_default(),
            () => String::new(),
        };
        change.replace(source, entry.lines.clone(), new);
    }
}

/// The comments before it, and the string at the head of its body. A constructor's may be those of its class.
fn documentation_of(function: &FilePosition) -> Vec<Range<usize>> {
    let (syntax, Some(own)) = (function.syntax(), function.declaration()) else { return Vec::new() };
    let class = syntax.parent(own).filter(|_| own.kind == crate::syntax::Kind::Constructor);
    let mut spans = Vec::new();
    for declaration in class.into_iter().chain([own]) {
        spans.push(function.language().extent_of(&function.source, declaration).start..declaration.name.start);
        let name = function.source.at(declaration.name.start);
        let body = nodes_around(&name).nth(1).and_then(|node| node.child_by_field_name("body"));
        let first = body.and_then(|body| children(body).first().copied());
        spans.extend(
            first
                .filter(|node| node.named_child(0).is_some_and(|it| it.kind() == "string"))
                .map(|node| node.byte_range()),
        );
    }
    spans
}

fn entries_in(text: &str, span: &Range<usize>) -> Vec<Entry> {
    let (mut entries, mut open, mut is_listing) = (Vec::<Entry>::new(), None::<usize>, false);
    let mut at = line_start(text, span.start);
    while line_end(text, at) <= span.end && at < span.end {
        let lines = at..line_end(text, at);
        let (line, content) = (&text[lines.clone()], content_of(&text[lines.clone()]));
        let depth = line.len() - content.len();
        at = lines.end;
        let is_deeper = open.is_some_and(|open| depth > open) && !content.starts_with(['@', '\\']);
        let form = FORMS.iter().take(3 + usize::from(is_listing && !is_deeper)).enumerate();
        let found = form.filter_map(|(index, form)| Some((index, form.captures(content)?.get(1)?))).next();
        let goes_on = is_deeper
            || (entries.last().is_some_and(|last| last.head.contains(['@', '\\']))
                && !content.starts_with(['@', '\\']));
        match (found, entries.last_mut().filter(|_| open.is_some())) {
            _ if content.trim().is_empty()
                || line.contains("*/")
                || line.contains("/**")
                || line.contains("\"\"\"") =>
            {
                open = None
            }
            (Some((form, name)), _) => {
                let margin = &line[..depth];
                let (head, tail) = match form {
                    0 if content.contains('{') => (format!("{margin}@param {{*}} "), ""),
                    0 => (format!("{margin}{}param ", &content[..1]), ""),
                    1 => (format!("{margin}:param "), ":"),
                    2 => (format!("{margin}{}", &content[..name.start()]), "`"),
                    _ => (margin.to_owned(), if content[name.end()..].starts_with(" :") { "" } else { ":" }),
                };
                entries.push(Entry { name: name.as_str().to_owned(), lines, head, tail });
                open = Some(depth);
            }
            (None, Some(last)) if goes_on => last.lines.end = lines.end,
            (None, _) => {
                is_listing = HEADINGS.contains(&content.trim()) || (is_listing && content.starts_with("---"));
                open = None;
            }
        }
    }
    entries
}

/// A line without its indentation and the marks of a comment.
fn content_of(line: &str) -> &str {
    let trimmed = line.trim_start();
    let marks = ["///", "//!", "//", "* ", "*\n", "*\r"];
    marks.iter().find_map(|mark| trimmed.strip_prefix(mark)).unwrap_or(trimmed).trim_start()
}

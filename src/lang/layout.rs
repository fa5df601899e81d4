//! Taking whole lines out of a text and putting them in, with the blank lines that a maintainer would leave.

use std::ops::Range;

use crate::lang::Source;

pub fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |before| before + 1)
}

/// After its line break.
pub fn line_end(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |length| at + length + 1)
}

pub fn indent_at(text: &str, at: usize) -> &str {
    let line = &text[line_start(text, at)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// One level, as the file writes it.
pub fn indent_unit(source: &Source) -> &str {
    let starts = source.text.match_indices('\n').map(|(at, _)| at + 1);
    let mut indents = starts.map(|at| (at, indent_at(&source.text, at)));
    let is_code = |(at, indent): &(usize, &str)| {
        !indent.is_empty() && source.text[..*at].trim_end().ends_with([':', '{']) && !source.syntax.is_in_comment(*at)
    };
    indents.find(is_code).map_or("    ", |(_, indent)| indent)
}

/// The lines of a span with any comment at their end, unless other code shares them.
pub fn whole_lines(source: &Source, span: &Range<usize>) -> Option<Range<usize>> {
    let text = &*source.text;
    let last = span.start + text[span.clone()].trim_end().len();
    let lines = line_start(text, span.start)..line_end(text, last);
    let rest = text[last..lines.end].trim();
    let is_a_remark =
        ["//", "#"].iter().any(|mark| rest.starts_with(mark)) || (rest.starts_with("/*") && rest.ends_with("*/"));
    (text[lines.start..span.start].trim().is_empty() && (rest.is_empty() || is_a_remark)).then_some(lines)
}

/// The blank lines on both sides of some whole lines, with those.
pub fn with_blank_lines(text: &str, lines: &Range<usize>) -> Range<usize> {
    let before = text[..lines.start].trim_end().len();
    let after = text.len() - text[lines.end..].trim_start().len();
    let start = if before == 0 { 0 } else { line_end(text, before).min(lines.start) };
    start..if after == text.len() { after } else { line_start(text, after).max(lines.end) }
}

/// What to remove for a span to go, so that one gap stays between its neighbours.
pub fn removal(source: &Source, span: &Range<usize>) -> Range<usize> {
    let text = &*source.text;
    let Some(lines) = whole_lines(source, span) else {
        return span.start..text.len() - text[span.end..].trim_start_matches([' ', '\t']).len();
    };
    let all = with_blank_lines(text, &lines);
    let (before, after) = (text[..all.start].trim_end(), text[all.end..].trim_start());
    let is_last = after.starts_with(['}', ')']) || indent_at(text, all.end).len() < indent_at(text, lines.start).len();
    let is_first = before.is_empty() || before.ends_with(['{', ':', '(']);
    match () {
        () if after.is_empty() => all,
        () if is_last => all.start..lines.end,
        () if is_first || lines.start - all.start >= all.end - lines.end => lines.start..all.end,
        () => all.start..lines.end,
    }
}

/// In order, with those joined that overlap or have only white space between them.
pub fn joined_spans(source: &Source, mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.sort_by_key(|span| span.start);
    let mut joined: Vec<Range<usize>> = Vec::new();
    for span in spans {
        let end_of = |last: &Range<usize>| whole_lines(source, last).map_or(last.end, |lines| lines.end);
        match joined.last_mut() {
            Some(last) if source.text.get(end_of(last)..span.start).is_none_or(|gap| gap.trim().is_empty()) => {
                last.end = last.end.max(span.end);
            }
            _ => joined.push(span),
        }
    }
    joined
}

/// The edit that puts `text` at the start of a line, with `blanks` blank lines between it and its neighbours.
pub fn insertion(source: &Source, at: usize, text: &str, blanks: usize) -> (Range<usize>, String) {
    let (all, gap) = (with_blank_lines(&source.text, &(at..at)), "\n".repeat(blanks));
    let (before, after) = (&source.text[..all.start], &source.text[all.end..]);
    let head = match () {
        () if before.is_empty() => String::new(),
        () if before.ends_with('\n') => gap.clone(),
        () => format!("\n{gap}"),
    };
    let text = format!("{head}{}\n", text.trim_end());
    match after.trim_start() {
        "" => (all, text),
        rest if rest.starts_with('}') => (all.start..all.start, text),
        _ => (all, text + &gap),
    }
}

/// The end of the comments at the head of a file, such as a licence, which a blank line parts from its code.
pub fn heading_end(source: &Source) -> usize {
    let (mut at, mut end) = (0, 0);
    for line in source.text.split_inclusive('\n') {
        let first = at + line.len() - line.trim_start().len();
        match line.trim().is_empty() {
            true if !source.syntax.is_in_comment(at) => end = at,
            false if !source.syntax.is_in_comment(first) => return end,
            _ if at == 0 && line.starts_with("#!") => end = line.len(),
            _ => {}
        }
        at += line.len();
    }
    at
}

/// The comment at the head of a file, if it is a licence, which a new file gets too.
pub fn licence(source: &Source) -> &str {
    let heading = &source.text[..heading_end(source)];
    let first = ["\n\n", "\n\r\n"]
        .iter()
        .filter_map(|gap| heading.match_indices(gap).map(|(at, _)| at + 1).find(|at| !source.syntax.is_in_comment(*at)))
        .min();
    let first = &heading[..first.unwrap_or(heading.len())];
    let is_one = ["copyright", "licen"].iter().any(|word| first.to_lowercase().contains(word));
    if is_one && !first.starts_with("#!") && !first.contains("//!") { first } else { "" }
}

//! Source text: decoding it, counting its lines and columns, and naming its file.
//!
//! A byte offset is a `usize`. A [`Position`] is LSP's, counted from 0 in some [`Encoding`].
//! A [`Place`] is what people read: counted from 1, in UTF-16 units. [`Lines`] converts between them.

mod file;
mod lines;
pub mod paths;
pub mod uri;

pub use file::{MAX_SOURCE_BYTES, decode, read_bytes, read_source};
pub use lines::{Encoding, LineEnds, Lines, Place, apply_change};
pub use lsp_types::Position;

/// `text` cut to at most `limit` characters, with `...` where something was cut.
pub fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// The runs of lines in `old` that differ, each with what `new` has in their place.
pub fn differences<'n>(old: &str, new: &'n str) -> Vec<(std::ops::Range<usize>, &'n str)> {
    let diff = similar::TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(old, new);
    let (mut found, mut in_old, mut in_new) = (Vec::<(std::ops::Range<usize>, &str)>::new(), 0, 0);
    for step in diff.ops() {
        let length = |lines: &[&str]| lines.iter().map(|line| line.len()).sum::<usize>();
        let ends = (
            in_old + length(&diff.old_slices()[step.old_range()]),
            in_new + length(&diff.new_slices()[step.new_range()]),
        );
        if step.tag() != similar::DiffTag::Equal {
            let earlier = found.pop_if(|(span, _)| span.end == in_old);
            let starts = earlier.map_or((in_old, in_new), |(span, text)| (span.start, in_new - text.len()));
            found.push((starts.0..ends.0, &new[starts.1..ends.1]));
        }
        (in_old, in_new) = ends;
    }
    found
}

/// `3 files`, or `1 file`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Text from a file or a server can then neither begin a line of its own nor steer a terminal.
pub fn one_line(text: &str, limit: usize) -> String {
    let words = text.split(|it: char| it.is_whitespace() || it.is_control()).filter(|word| !word.is_empty());
    clip(&words.collect::<Vec<_>>().join(" "), limit)
}

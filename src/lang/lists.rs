//! A list with commas, such as parameters, arguments or imported names, and writing it again with other items.
//!
//! The white space belongs to the positions, so the layout stays. A comment belongs to its item, and goes with it.

use std::ops::Range;

use tree_sitter::Node;

use crate::lang::Source;
use crate::lang::layout::indent_at;
use crate::lang::tree::children;

#[derive(Debug, Clone)]
pub struct List {
    /// What lies between its brackets.
    pub inside: Range<usize>,
    slots: Vec<Slot>,
    has_last_comma: bool,
    /// What follows the last item's comma and comment.
    closing: Range<usize>,
}

#[derive(Debug, Clone)]
struct Slot {
    space: Range<usize>,
    /// The comments before the item, between it and its comma, and after that on its line.
    lead: Range<usize>,
    item: Range<usize>,
    tail: Range<usize>,
    remark: Range<usize>,
}

pub struct Entry {
    /// The item whose comments it takes.
    pub like: Option<usize>,
    pub text: String,
}

impl List {
    /// Of a node that begins and ends with a bracket.
    pub fn of(text: &str, node: Node) -> Self {
        let items: Vec<_> = children(node).iter().map(Node::byte_range).collect();
        Self::new(text, node.start_byte() + 1..node.end_byte() - 1, &items)
    }

    pub fn new(text: &str, inside: Range<usize>, items: &[Range<usize>]) -> Self {
        let (mut slots, mut at, mut has_last_comma) = (Vec::new(), inside.start, false);
        for (index, item) in items.iter().enumerate() {
            let limit = items.get(index + 1).map_or(inside.end, |next| next.start);
            let before = &text[at..item.start];
            // A comment after the opening bracket is about the whole list.
            let before = before.split_once('\n').filter(|_| index == 0).map_or(before, |(_, rest)| rest);
            let lead = item.start - before.trim_start_matches(is_space).len()..item.start;
            let comma = comma_in(&text[item.end..limit]).map(|offset| item.end + offset);
            let tail = item.end..comma.filter(|comma| !text[item.end..*comma].trim().is_empty()).unwrap_or(item.end);
            let after = comma.map_or(item.end, |comma| comma + 1);
            let line = text[after..limit].split_once('\n').map(|(line, _)| line);
            let line = line.unwrap_or(if comma.is_none() { &text[after..limit] } else { "" });
            let remark = after..after + line.trim_end_matches(is_space).len();
            let space = at..lead.start;
            (at, has_last_comma) = (remark.end, comma.is_some());
            slots.push(Slot { space, lead, item: item.clone(), tail, remark });
        }
        Self { closing: at..inside.end, inside, slots, has_last_comma }
    }

    /// The same list, where the text that it was read from has its offset `from` at the file's offset `to`.
    pub fn shifted(mut self, from: usize, to: usize) -> Self {
        let parts = self
            .slots
            .iter_mut()
            .flat_map(|Slot { space, lead, item, tail, remark }| [space, lead, item, tail, remark]);
        for span in parts.chain([&mut self.inside, &mut self.closing]) {
            *span = span.start + to - from..span.end + to - from;
        }
        self
    }

    pub fn items(&self) -> Vec<Range<usize>> {
        self.slots.iter().map(|slot| slot.item.clone()).collect()
    }

    pub fn entries(&self, source: &Source) -> Vec<Entry> {
        let entry = |(index, slot): (usize, &Slot)| Entry {
            like: Some(index),
            text: source.text[slot.item.clone()].to_owned(),
        };
        self.slots.iter().enumerate().map(entry).collect()
    }

    /// The text between its brackets, without the item that holds `offset`.
    pub fn without(&self, source: &Source, offset: usize) -> String {
        let mut entries = self.entries(source);
        entries.retain(|entry| entry.like.is_none_or(|index| !self.slots[index].item.contains(&offset)));
        self.render(source, &entries)
    }

    /// The text between its brackets, with these items.
    pub fn render(&self, source: &Source, entries: &[Entry]) -> String {
        let text = |span: &Range<usize>| &source.text[span.clone()];
        let (mut written, mut needs_break) = (String::new(), false);
        for (position, entry) in entries.iter().enumerate() {
            let space = self.space_at(source, position);
            written += &if needs_break && !space.contains('\n') { self.line_break(source) } else { space.to_owned() };
            let slot = entry.like.map(|index| &self.slots[index]);
            let [lead, tail, remark] = slot.map_or([""; 3], |slot| [&slot.lead, &slot.tail, &slot.remark].map(text));
            let comma = if position + 1 < entries.len() || self.has_last_comma { "," } else { "" };
            written.extend([lead, &entry.text, tail, comma, remark]);
            needs_break = remark.contains("//") || remark.trim_start().starts_with('#');
        }
        let closing = text(&self.closing);
        if entries.is_empty() && closing.trim().is_empty() {
            return written;
        }
        if needs_break && !closing.contains('\n') {
            written += &self.line_break(source);
        }
        written + closing
    }

    /// A further item gets a line of its own if the last one has.
    fn space_at<'s>(&self, source: &'s Source, position: usize) -> &'s str {
        let space = |slot: &Slot| &source.text[slot.space.clone()];
        match (self.slots.get(position), self.slots.last().map(space)) {
            (Some(slot), _) => space(slot),
            (None, Some(last)) if last.contains('\n') => {
                let before = &last[..last.rfind('\n').unwrap_or(0)];
                &last[before.trim_end_matches(['\r', '\\', ' ']).len().max(before.len().saturating_sub(3))..]
            }
            _ if position == 0 => "",
            _ => " ",
        }
    }

    fn line_break(&self, source: &Source) -> String {
        let last = self.slots.last().map_or(self.inside.start, |slot| slot.item.start);
        format!("{}{}", source.line_end(), indent_at(&source.text, last))
    }
}

/// A backslash joins two lines.
fn is_space(letter: char) -> bool {
    letter.is_whitespace() || letter == '\\'
}

/// In a text that holds nothing else but comments and white space.
fn comma_in(gap: &str) -> Option<usize> {
    let mut rest = gap;
    loop {
        rest = rest.trim_start_matches(is_space);
        rest = match () {
            () if rest.starts_with(',') => return Some(gap.len() - rest.len()),
            () if rest.starts_with("/*") => rest.split_once("*/")?.1,
            () => rest.split_once('\n')?.1,
        };
    }
}

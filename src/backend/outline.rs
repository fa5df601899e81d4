//! A file's symbols as its server lists them.

use std::ops::Range;
use std::sync::Arc;

use serde_json::json;

use super::lsp::{Located, Many, bare_name, kind_name, names_in};
use super::{Feature, ServerSession};
use crate::lang::Source;
use crate::locate::spellings;
use crate::note::Reply;

/// In file order, each symbol before those inside it.
#[derive(Default)]
pub struct Outline(pub Vec<Entry>);

pub struct Entry {
    /// As the server writes it: `ledger::settle`, `(*Ledger).Settle`, `impl Ledger`.
    pub label: String,
    pub kind: &'static str,
    pub span: Range<usize>,
    /// Where its name is.
    pub offset: usize,
    parent: Option<usize>,
}

impl Entry {
    pub fn is_function(&self) -> bool {
        matches!(self.kind, "function" | "method" | "constructor" | "operator")
    }

    pub fn is_variable(&self) -> bool {
        matches!(self.kind, "variable" | "constant")
    }

    /// Callbacks and anonymous namespaces have labels, and no name.
    pub fn is_named(&self) -> bool {
        !self.label.ends_with(" callback") && !self.label.starts_with("(anonymous") && !self.label.starts_with('<')
    }
}

impl Outline {
    fn read(mut waiting: Vec<Located>, source: &Source, span_of: impl Fn(lsp_types::Range) -> Range<usize>) -> Self {
        let mut entries = Vec::new();
        while let Some(symbol) = waiting.pop() {
            waiting.extend(symbol.children.into_iter().flatten());
            let Some(span) = symbol.range.or(symbol.location.and_then(|it| it.range)).map(&span_of) else { continue };
            let label = symbol.name.unwrap_or_default();
            // Some servers select the whole declaration, or a qualified name.
            let selected = symbol.selection_range.map_or(span.clone(), &span_of);
            let head =
                &source.text[selected.start..source.text.floor_char_boundary(selected.end.min(selected.start + 4096))];
            let offset = selected.start + spellings(head, &bare_name(&label)).first().map_or(0, |name| name.start);
            entries.push(Entry { label, kind: kind_name(symbol.kind), span, offset, parent: None });
        }
        entries.sort_by_key(|entry| (entry.span.start, std::cmp::Reverse(entry.span.end), entry.offset));
        // Nesting comes from the spans, so that a flat list gives the same outline.
        let mut around: Vec<usize> = Vec::new();
        for index in 0..entries.len() {
            let span = entries[index].span.clone();
            while around.pop_if(|outer| entries[*outer].span.end < span.end || entries[*outer].span == span).is_some() {
            }
            entries[index].parent = around.last().copied();
            around.push(index);
        }
        Self(entries)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The symbol whose name is at `offset`.
    pub fn declared_at(&self, offset: usize) -> Option<&Entry> {
        self.around(offset).find(|entry| entry.offset == offset)
    }

    /// The symbols around an entry, innermost first.
    pub fn parents<'o>(&'o self, entry: &'o Entry) -> impl Iterator<Item = &'o Entry> {
        std::iter::successors(Some(entry), |entry| entry.parent.map(|parent| &self.0[parent])).skip(1)
    }

    /// The symbols whose spans hold `offset`, innermost first.
    pub fn around(&self, offset: usize) -> impl Iterator<Item = &Entry> {
        let last = self.0[..self.0.partition_point(|entry| entry.span.start <= offset)].last();
        last.into_iter()
            .flat_map(|last| std::iter::once(last).chain(self.parents(last)))
            .filter(move |it| offset < it.span.end)
    }

    /// The name of the function or type around `offset`; of a variable only outside any function.
    pub fn container(&self, offset: usize) -> Option<String> {
        // `Circle::area` belongs to `Circle`, wherever it is written.
        if let Some(owner) = self.declared_at(offset).and_then(|entry| names_in(&entry.label).into_iter().rev().nth(1))
        {
            return Some(owner);
        }
        let mut around = self.around(offset).filter(|entry| entry.offset != offset && entry.is_named());
        around
            .find(|entry| !self.is_local(entry) || entry.is_function() || entry.kind == "class")
            .map(|entry| bare_name(&entry.label))
    }

    /// Whether it is declared in a function's body.
    pub fn is_local(&self, entry: &Entry) -> bool {
        self.parents(entry).any(|parent| parent.is_function() || (parent.is_variable() && entry.is_variable()))
    }

    /// The names on the way to an entry, its own last.
    pub fn path_to(&self, entry: &Entry) -> Vec<String> {
        let mut entries: Vec<_> = self.parents(entry).filter(|parent| parent.is_named()).collect();
        entries.reverse();
        entries.into_iter().chain([entry]).flat_map(|entry| names_in(&entry.label)).collect()
    }
}

impl ServerSession<'_> {
    pub(super) fn known_outline(&self, source: &Source) -> Option<Arc<Outline>> {
        self.server.memory().process.outline(&source.path, source.text.hash())
    }

    /// Asks about an open file.
    pub(super) async fn ask_outline(&self, source: &Source) -> Reply<Arc<Outline>> {
        let symbols: Many = self.ask(Feature::Outline.method(), json!({"textDocument": {"uri": source.key}})).await?;
        let counting = self.counting();
        let span_of = |range: lsp_types::Range| {
            let start = source.offset(range.start, counting);
            start..source.offset(range.end, counting).max(start)
        };
        let outline = Arc::new(Outline::read(symbols.0, source, span_of));
        if !self.is_superseded(source) {
            self.server.memory().process.keep_outline(&source.path, source.text.hash(), outline.clone());
        }
        Ok(outline)
    }

    /// A round trip about an open file, after which the server has read it. What it answers does not matter.
    pub(super) async fn touch(&self, source: &Source) -> Reply<()> {
        if !self.can(Feature::Outline) {
            return Ok(());
        }
        self.ask_outline(source).await.map(drop).or_else(|fault| if fault.is_refusal() { Ok(()) } else { Err(fault) })
    }
}

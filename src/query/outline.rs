//! A file's symbols, and which of them encloses a place.

use std::ops::Range;
use std::sync::Arc;

use serde_json::{Value, json};

use super::Outcome;
use super::inquiry::Inquiry;
use super::source::{Source, Spot};
use crate::locate::{Symbol, spellings};
use crate::wire::each;

const METHOD: &str = "textDocument/documentSymbol";
/// LSP's symbol kinds, from 1.
const KINDS: [&str; 26] = [
    "file",
    "module",
    "namespace",
    "package",
    "class",
    "method",
    "property",
    "field",
    "constructor",
    "enum",
    "interface",
    "function",
    "variable",
    "constant",
    "string",
    "number",
    "boolean",
    "array",
    "object",
    "key",
    "null",
    "enumMember",
    "struct",
    "event",
    "operator",
    "typeParameter",
];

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

pub fn kind_name(kind: &Value) -> &'static str {
    kind.as_u64().and_then(|kind| KINDS.get((kind as usize).checked_sub(1)?)).unwrap_or(&"symbol")
}

/// The names in a server's label, outermost first.
pub fn names_in(label: &str) -> Vec<String> {
    // Rust's `impl Trait for Type` belongs to the type.
    let label = label.rsplit_once(" for ").map_or(label, |(_, owner)| owner);
    Symbol::parse(label).map(|symbol| symbol.qualifiers.into_iter().chain([symbol.name]).collect()).unwrap_or_default()
}

pub fn bare_name(label: &str) -> String {
    names_in(label).pop().unwrap_or_else(|| label.to_owned())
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
    fn read(result: &Value, source: &Source) -> Self {
        let (mut entries, mut waiting) = (Vec::new(), each(result).iter().collect::<Vec<_>>());
        while let Some(symbol) = waiting.pop() {
            waiting.extend(each(&symbol["children"]));
            let Some(span) = source.span(&symbol["range"]).or_else(|| source.span(&symbol["location"]["range"])) else {
                continue;
            };
            let label = symbol["name"].as_str().unwrap_or_default().to_owned();
            // Some servers select the whole declaration, or a qualified name.
            let selected = source.span(&symbol["selectionRange"]).unwrap_or(span.clone());
            let head =
                &source.text[selected.start..source.text.floor_char_boundary(selected.end.min(selected.start + 4096))];
            let offset = selected.start + spellings(head, &bare_name(&label)).first().map_or(0, |name| name.start);
            entries.push(Entry { label, kind: kind_name(&symbol["kind"]), span, offset, parent: None });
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

impl Inquiry<'_> {
    /// Opens the file unless its outline is known. It is empty where the server has none to give.
    pub async fn outline(&self, source: &Arc<Source>) -> Outcome<Arc<Outline>> {
        if let Some(known) = self.known_outline(source) {
            return Ok(known);
        }
        if !source.exists {
            return Ok(Arc::default());
        }
        let _pin = self.open(source).await?;
        match self.known_outline(source) {
            Some(known) => Ok(known),
            None => self.ask_outline(source).await,
        }
    }

    pub fn known_outline(&self, source: &Source) -> Option<Arc<Outline>> {
        self.server.memory().process.outline(&source.path, source.text.hash())
    }

    /// Asks about an open file.
    pub async fn ask_outline(&self, source: &Source) -> Outcome<Arc<Outline>> {
        if !self.supports(METHOD) {
            return Ok(Arc::default());
        }
        match self.ask(METHOD, json!({"textDocument": {"uri": source.key}})).await {
            Ok(result) => {
                let outline = Arc::new(Outline::read(&result, source));
                if !self.is_superseded(source) {
                    self.server.memory().process.keep_outline(&source.path, source.text.hash(), outline.clone());
                }
                Ok(outline)
            }
            Err(note) if note.is_refusal() => Ok(Arc::default()),
            Err(note) => Err(note),
        }
    }

    /// Learns the outlines of the files of some places, as far as time and cost allow: results stand without them.
    pub async fn learn_outlines(&self, spots: &[Spot]) {
        let mut unknown = super::hits::files_of(spots);
        unknown.retain(|source| source.exists && self.known_outline(source).is_none());
        let batches = unknown.chunks(self.batch_size()).take(if self.has_index() { 1 } else { usize::MAX });
        for batch in batches {
            if futures_util::future::try_join_all(batch.iter().map(|source| self.outline(source))).await.is_err() {
                return;
            }
        }
    }

    pub fn container(&self, spot: &Spot) -> Option<String> {
        self.known_outline(&spot.source)?.container(spot.offset)
    }
}

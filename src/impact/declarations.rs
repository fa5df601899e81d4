//! Which declarations differ between two texts of a file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::checker::Content;
use crate::lang::{FilePosition, Source};
use crate::mux::Text;
use crate::project::Workspace;
use crate::syntax::{Declaration, Grammar, Kind};
use crate::text::decode;

/// The name of what a module exports without one.
const NAMELESS: &str = "default";

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum How {
    Added,
    Removed,
    Signature,
    Body,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Item {
    pub path: PathBuf,
    pub line: u32,
    pub symbol: String,
    pub change: How,
}

pub struct Changed {
    /// In the old text, for one that was removed.
    pub place: FilePosition,
    pub symbol: String,
    pub how: How,
}

/// A file of code, before and after.
pub struct Versions {
    pub old: Arc<Source>,
    pub now: Arc<Source>,
}

/// All declarations of one name in one place, such as a function's overloads.
struct Outline {
    offset: usize,
    head: String,
    body: String,
}

impl Changed {
    pub fn at(place: FilePosition, how: How) -> Self {
        let symbol = place.declaration().map_or_else(|| NAMELESS.to_owned(), |own| label(&place.source, own));
        Self { symbol, place, how }
    }

    pub fn to_item(&self) -> Item {
        Item {
            path: self.place.path().to_owned(),
            line: self.place.place().line,
            symbol: self.symbol.clone(),
            change: self.how,
        }
    }
}

impl Versions {
    pub fn of(path: &Path, old: &Content, workspace: &Workspace) -> Option<Self> {
        Grammar::of(path).filter(|_| !workspace.is_dependency(path))?;
        let text = match old {
            Content::Bytes(bytes) => Some(Text::new(&decode(bytes))),
            Content::Absent | Content::Link(_) => None,
        };
        Some(Self { old: Source::new(path.to_owned(), text), now: workspace.source(path) })
    }

    /// The members of what was added or removed are not listed.
    pub fn changed(&self) -> Vec<Changed> {
        let (old, now) = (outlines(&self.old), outlines(&self.now));
        let is_top = |path: &[&str], own: &BTreeMap<Vec<&str>, Outline>, other: &BTreeMap<Vec<&str>, Outline>| {
            (1..path.len()).all(|end| !own.contains_key(&path[..end]) || other.contains_key(&path[..end]))
        };
        let present = now.iter().filter_map(|(path, own)| {
            let how = match old.get(path) {
                None => is_top(path, &now, &old).then_some(How::Added)?,
                Some(then) if then.head != own.head => How::Signature,
                Some(then) => (then.body != own.body).then_some(How::Body)?,
            };
            Some(Changed::at(self.now.at(own.offset), how))
        });
        let gone = old.iter().filter(|(path, _)| !now.contains_key(*path) && is_top(path, &old, &now));
        let mut all: Vec<Changed> =
            present.chain(gone.map(|(_, own)| Changed::at(self.old.at(own.offset), How::Removed))).collect();
        all.sort_by_key(|changed| changed.place.offset);
        all
    }
}

/// Whether other code can name it, or a runner can.
pub fn is_a_unit(source: &Source, own: &Declaration) -> bool {
    let is_inner = |around: &Declaration| around.kind.is_function() || around.kind.is_value();
    let is_inside = std::iter::successors(source.syntax.parent(own), |it| source.syntax.parent(it)).any(is_inner);
    let is_left_out = [Kind::Parameter, Kind::TypeParameter, Kind::Key, Kind::Impl, Kind::Namespace, Kind::Module]
        .contains(&own.kind);
    let is_in_a_test = own.kind != Kind::Test && source.syntax.parent(own).is_some_and(|it| it.kind == Kind::Test);
    !is_inside
        && !is_left_out
        && !is_in_a_test
        && source.syntax.import_around(own.name.start).is_none_or(|span| {
            span.start <= own.span.start && own.kind.is_function()
                || own.kind.is_type()
                || source.text[span].starts_with("export")
        })
}

pub fn label(source: &Source, own: &Declaration) -> String {
    let owner =
        source.syntax.path_to(own).into_iter().rev().nth(1).filter(|_| own.is_member || !own.qualifiers.is_empty());
    owner.into_iter().chain([source.syntax.name(own)]).collect::<Vec<_>>().join(".")
}

fn outlines(source: &Source) -> BTreeMap<Vec<&str>, Outline> {
    let units: Vec<&Declaration> = source.syntax.declarations().iter().filter(|own| is_a_unit(source, own)).collect();
    let mut extents: Vec<Range<usize>> = units.iter().map(|own| source.syntax.extent(own)).collect();
    extents.sort_by_key(|extent| extent.start);
    let mut all: BTreeMap<Vec<&str>, Outline> = BTreeMap::new();
    for own in units {
        let extent = source.syntax.extent(own);
        let later = &extents[extents.partition_point(|other| other.start <= own.name.start)..];
        let inner: Vec<&Range<usize>> =
            later.iter().take_while(|other| other.start < extent.end && own.kind != Kind::Enum).collect();
        let split = body_start(source, own).clamp(extent.start, extent.end);
        let outline = all.entry(source.syntax.path_to(own)).or_insert(Outline {
            offset: own.name.start,
            head: String::new(),
            body: String::new(),
        });
        outline.offset = if own.has_body && own.kind.is_function() { own.name.start } else { outline.offset };
        outline.head.extend(code_in(source, extent.start..split, &inner).split_whitespace());
        outline.head = outline.head.replace(",)", ")");
        outline.body += &code_in(source, split..extent.end, &inner);
    }
    if let Some([head, body]) = source.language().nameless_export(source) {
        let inner = Vec::from_iter(extents.iter().filter(|extent| body.contains(&extent.start)));
        let (offset, head) = (head.start, code_in(source, head, &[]).split_whitespace().collect());
        all.entry(vec![NAMELESS]).or_insert(Outline { offset, head, body: code_in(source, body, &inner) });
    }
    all
}

/// Where what a caller must know of it ends.
fn body_start(source: &Source, own: &Declaration) -> usize {
    let name = source.syntax.root().and_then(|root| root.descendant_for_byte_range(own.name.start, own.name.end));
    let mut around =
        std::iter::successors(name, |node| node.parent()).take_while(|node| node.end_byte() <= own.span.end);
    let body =
        around.find_map(|node| ["body", "value", "right"].iter().find_map(|field| node.child_by_field_name(field)));
    let inner = body.and_then(|node| node.child_by_field_name("body")).filter(|_| own.kind.is_function());
    let body = inner.or(body).filter(|_| own.kind != Kind::Alias);
    if own.kind == Kind::Test { own.name.end } else { body.map_or(own.span.end, |node| node.start_byte()) }
}

/// Without comments, empty lines, line ends and the declarations in it.
fn code_in(source: &Source, span: Range<usize>, inner: &[&Range<usize>]) -> String {
    let (mut code, mut inner) = (String::new(), inner.iter().peekable());
    let mut skipped_to = 0;
    for (offset, letter) in
        source.text[span.clone()].char_indices().map(|(offset, letter)| (span.start + offset, letter))
    {
        while let Some(next) = inner.next_if(|next| next.start <= offset) {
            skipped_to = skipped_to.max(next.end);
        }
        code.extend(
            (offset >= skipped_to && (letter == '\n' || !source.syntax.is_in_comment(offset))).then_some(letter),
        );
    }
    let lines = code.lines().map(str::trim_end).filter(|line| !line.trim_matches([' ', '\t', ',', ';']).is_empty());
    lines.collect::<Vec<_>>().join("\n")
}

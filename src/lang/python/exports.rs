//! A module's `__all__`.

use std::path::Path;

use tree_sitter::Node;

use crate::lang::lists::{Entry, List};
use crate::lang::tree::{field, text_of, top_nodes};
use crate::lang::{Drafts, Source};

/// One for each statement that sets it or adds to it.
pub fn lists(source: &Source) -> Vec<List> {
    let sets_it = |node: &Node| field(source, *node, "left") == Some("__all__");
    let values = top_nodes(source)
        .into_iter()
        .filter_map(|node| node.named_child(0).filter(sets_it)?.child_by_field_name("right"));
    values
        .filter(|value| text_of(source, *value).starts_with(['[', '(']))
        .map(|value| List::of(&source.text, value))
        .collect()
}

pub fn has(source: &Source, name: &str) -> bool {
    lists(source).iter().flat_map(List::items).any(|item| unquoted(&source.text[item]) == name)
}

pub fn remove(name: &str, file: &Path, drafts: &mut Drafts) {
    let source = drafts.get(file);
    for list in lists(&source).iter().rev() {
        let mut entries = list.entries(&source);
        entries.retain(|entry| unquoted(&entry.text) != name);
        let (text, is_a_tuple) = (list.render(&source, &entries), source.text[..list.inside.start].ends_with('('));
        let comma = if is_a_tuple && entries.len() == 1 && !text.contains(',') { "," } else { "" };
        drafts.splice(file, list.inside.clone(), &(text + comma));
    }
}

/// To a module that has one.
pub fn add(name: &str, file: &Path, drafts: &mut Drafts) {
    let source = drafts.get(file);
    let Some(list) = lists(&source).into_iter().next().filter(|_| !has(&source, name)) else { return };
    let mut entries = list.entries(&source);
    let quote = entries.first().map_or("\"", |entry| &entry.text[..1]).to_owned();
    let is_sorted = entries.is_sorted_by_key(|entry| entry.text.clone());
    let at = if is_sorted { entries.partition_point(|entry| unquoted(&entry.text) < name) } else { entries.len() };
    entries.insert(at, Entry { like: None, text: format!("{quote}{name}{quote}") });
    drafts.splice(file, list.inside.clone(), &list.render(&source, &entries));
}

fn unquoted(item: &str) -> &str {
    item.trim_matches(['"', '\''])
}

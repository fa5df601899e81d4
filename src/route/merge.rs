//! Several results as one, in a shape that the specification allows.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::methods::Merge;
use super::remove;
use crate::wire::Message;

/// Whether a reply that is no error says that the server has nothing.
pub(super) fn is_empty(merge: Merge, reply: &Message) -> bool {
    let Some(result) = reply.find(&["result"]) else { return true };
    let list = match merge {
        Merge::Completions | Merge::Report | Merge::WorkspaceReport => reply.find_in(result.clone(), &["items"]),
        _ => None,
    };
    // Where one answer stands alone an empty list is one: a formatter's "nothing to change".
    match reply.raw(&list.unwrap_or(result)) {
        [b'[', inside @ .., b']'] => merge != Merge::First && inside.trim_ascii().is_empty(),
        other => other == b"null",
    }
}

/// The merged result. `has_gaps` says that a server was left out.
pub(super) fn combine(merge: Merge, mut results: Vec<Value>, has_gaps: bool) -> Value {
    match merge {
        Merge::First | Merge::Sole | Merge::All => results.into_iter().next().unwrap_or_default(),
        Merge::List => join(results).into(),
        Merge::Locations => in_one_shape(results, "targetUri", |link| {
            let mut location = json!({"uri": link["targetUri"], "range": link["targetSelectionRange"]});
            copy(&link, &mut location, &["sextant"]);
            location
        }),
        Merge::Outline => in_one_shape(results, "location", |flat| {
            let range = &flat["location"]["range"];
            let mut symbol = json!({"range": range, "selectionRange": range});
            copy(&flat, &mut symbol, &["name", "kind", "tags", "deprecated"]);
            symbol
        }),
        Merge::Completions => {
            let incomplete = has_gaps || results.iter().any(|list| list["isIncomplete"] == true);
            json!({"isIncomplete": incomplete, "items": join(take_each(&mut results, "items"))})
        }
        Merge::Report => report(results),
        Merge::WorkspaceReport => {
            let reports = take_each(&mut results, "items").into_iter().flat_map(entries);
            let by_uri = group(reports.map(|it| (it["uri"].as_str().unwrap_or_default().to_owned(), it)));
            let items = by_uri.map(|(uri, reports)| {
                let is_agreed = reports.iter().all(|it| it["version"] == reports[0]["version"]);
                let version = if is_agreed { reports[0]["version"].clone() } else { Value::Null };
                let mut merged = report(reports);
                (merged["uri"], merged["version"]) = (uri.into(), version);
                merged
            });
            json!({"items": items.collect::<Value>()})
        }
    }
}

/// A completion result as a list whose items stand alone: one server's defaults must not reach another's items.
pub(super) fn spell_out_defaults(result: Value) -> Value {
    let mut list = if result.is_object() { result } else { json!({"items": result}) };
    let Some(Value::Object(defaults)) = remove(&mut list, "itemDefaults") else { return list };
    for item in list["items"].as_array_mut().into_iter().flatten().filter(|item| item.is_object()) {
        for (key, default) in &defaults {
            if key != "editRange" && item[key].is_null() {
                item[key] = default.clone();
            } else if key == "editRange" && item["textEdit"].is_null() {
                let mut edit = if default["insert"].is_null() { json!({"range": default}) } else { default.clone() };
                edit["newText"] = remove(item, "textEditText").unwrap_or_else(|| item["label"].clone());
                item["textEdit"] = edit;
            }
        }
    }
    list
}

fn entries(result: Value) -> Vec<Value> {
    match result {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        single => vec![single],
    }
}

/// The entries of all lists, without those that an earlier list already has.
fn join(lists: Vec<Value>) -> Vec<Value> {
    let mut joined = Vec::new();
    for list in lists.into_iter().map(entries).filter(|list| !list.is_empty()) {
        let known: HashSet<&Value> = joined.iter().collect();
        let new: Vec<Value> = list.into_iter().filter(|entry| !known.contains(entry)).collect();
        joined.extend(new);
    }
    joined
}

/// Joins lists that may come in two shapes. If both occur, entries that have the field `mark` are converted.
fn in_one_shape(results: Vec<Value>, mark: &str, convert: impl Fn(Value) -> Value) -> Value {
    let lists: Vec<Vec<Value>> = results.into_iter().map(entries).collect();
    let is_mixed = lists.iter().flatten().any(|entry| entry[mark].is_null());
    let reshape = |entry: Value| if is_mixed && !entry[mark].is_null() { convert(entry) } else { entry };
    join(lists.into_iter().map(|list| list.into_iter().map(reshape).collect()).collect()).into()
}

fn report(mut reports: Vec<Value>) -> Value {
    let mut merged = json!({"kind": "full", "items": join(take_each(&mut reports, "items"))});
    let related = take_each(&mut reports, "relatedDocuments").into_iter().flat_map(|related| match related {
        Value::Object(by_uri) => by_uri,
        _ => Map::new(),
    });
    for (uri, mut reports) in group(related) {
        merged["relatedDocuments"][uri] = json!({"kind": "full", "items": join(take_each(&mut reports, "items"))});
    }
    merged
}

fn take_each(objects: &mut [Value], key: &str) -> Vec<Value> {
    objects.iter_mut().filter_map(|object| remove(object, key)).collect()
}

fn group(pairs: impl Iterator<Item = (String, Value)>) -> impl Iterator<Item = (String, Vec<Value>)> {
    let mut groups = std::collections::BTreeMap::<String, Vec<Value>>::new();
    for (key, value) in pairs {
        groups.entry(key).or_default().push(value);
    }
    groups.into_iter()
}

fn copy(from: &Value, to: &mut Value, keys: &[&str]) {
    for key in keys.iter().filter(|key| !from[**key].is_null()) {
        to[*key] = from[*key].clone();
    }
}

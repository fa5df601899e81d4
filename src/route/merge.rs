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
        Merge::Query => reply.find_in(result.clone(), &["results"]),
        _ => None,
    };
    // Where one answer stands alone an empty list is one: a formatter's "nothing to change".
    match reply.raw(&list.unwrap_or(result)) {
        [b'[', inside @ .., b']'] => merge != Merge::First && inside.trim_ascii().is_empty(),
        other => other == b"null",
    }
}

/// The merged result. `gaps` has a sentence for each server that was left out.
pub(super) fn combine(merge: Merge, mut results: Vec<Value>, gaps: &[String]) -> Value {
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
            let incomplete = !gaps.is_empty() || results.iter().any(|list| list["isIncomplete"] == true);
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
        Merge::Query => query(results, gaps),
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

fn query(mut answers: Vec<Value>, gaps: &[String]) -> Value {
    let mut notes = join(take_each(&mut answers, "notes"));
    notes.extend(gaps.iter().map(|gap| {
        json!({"code": "SERVER_LEFT_OUT", "message": gap, "cause": "One of several servers is slow or has failed.",
               "suggestion": "Ask again; `sextant status` shows the state of each server."})
    }));
    let status = match answers.iter().map(|answer| answer["status"].as_str()).collect::<Vec<_>>() {
        all if all.iter().all(|status| *status == Some("failed")) => "failed",
        all if all.iter().all(|status| *status == Some("complete")) && gaps.is_empty() => "complete",
        _ => "partial",
    };
    let total = answers.iter().filter_map(|answer| answer["total"].as_u64()).fold(0, u64::saturating_add);
    let mut results: Vec<Value> = take_each(&mut answers, "results").into_iter().flat_map(entries).collect();
    results.sort_by_cached_key(|it| (it["path"].to_string(), it["line"].as_u64(), it["column"].as_u64()));
    let mut merged = answers.into_iter().find(Value::is_object).unwrap_or_default();
    (merged["status"], merged["total"]) = (status.into(), total.into());
    (merged["results"], merged["notes"]) = (results.into(), notes.into());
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

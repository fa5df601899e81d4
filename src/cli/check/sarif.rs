//! A check as a SARIF 2.1.0 log.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::check::{Finding, Outcome};
use crate::query::Status;
use crate::text::uri;

const ROOT: &str = "SRCROOT";
/// The rule of an error that has no code.
const ERROR: &str = "error";
const INCOMPLETE: &str = "sextant/incomplete";

pub fn log(outcome: &Outcome, top: &Path) -> Value {
    let level = match outcome.status {
        Status::Complete => "note",
        Status::Partial => "warning",
        Status::Failed => "error",
    };
    let notes: Vec<String> = outcome.notes.iter().map(|note| note.to_line(top)).collect();
    let mut results: Vec<Value> = outcome.errors.iter().map(|error| result(error, top)).collect();
    // Many readers show only results, and GitHub only those that have a place.
    if outcome.status != Status::Complete {
        let text = format!("{}\n{}", outcome.headline(), notes.join("\n"));
        let place = json!({"artifactLocation": {"uri": ".", "uriBaseId": ROOT}, "region": {"startLine": 1}});
        let locations = json!([{"physicalLocation": place}]);
        results.push(json!({"ruleId": INCOMPLETE, "level": level, "message": message(&text), "locations": locations}));
    }
    let rules: BTreeSet<&str> = results.iter().filter_map(|result| result["ruleId"].as_str()).collect();
    let rules: Vec<Value> = rules.into_iter().map(|id| json!({"id": id})).collect();
    let notifications: Vec<Value> =
        notes.iter().map(|note| json!({"level": level, "message": message(note)})).collect();
    let run = json!({
        "tool": {"driver": {"name": "Sextant", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
        "invocations": [{
            "executionSuccessful": outcome.status == Status::Complete,
            "toolExecutionNotifications": notifications,
        }],
        "originalUriBaseIds": {ROOT: {"uri": absolute(top).trim_end_matches('/').to_owned() + "/"}},
        "columnKind": "utf16CodeUnits",
        "results": results,
        "properties": {"status": outcome.status, "since": outcome.since},
    });
    json!({"version": "2.1.0", "runs": [run]})
}

fn result(error: &Finding, top: &Path) -> Value {
    let rule = match &error.code {
        Some(Value::String(code)) if !code.is_empty() => code.clone(),
        Some(Value::Number(code)) => code.to_string(),
        _ => ERROR.to_owned(),
    };
    let file = match error.path.strip_prefix(top) {
        Ok(path) => json!({"uri": relative(path), "uriBaseId": ROOT}),
        Err(_) => json!({"uri": absolute(&error.path)}),
    };
    let region = json!({"startLine": error.line.max(1), "startColumn": error.column.max(1)});
    json!({
        "ruleId": rule,
        "level": if error.known { "note" } else { "error" },
        "baselineState": if error.known { "unchanged" } else { "new" },
        "message": message(&error.message),
        "locations": [{"physicalLocation": {"artifactLocation": file, "region": region}}],
    })
}

/// Braces would be placeholders, and brackets links.
fn message(text: &str) -> Value {
    let without_links = text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({"text": without_links.replace('{', "{{").replace('}', "}}")})
}

fn relative(path: &Path) -> String {
    path.iter().map(|name| percent_encoded(name.as_encoded_bytes(), b"")).collect::<Vec<_>>().join("/")
}

/// A URL may keep characters, such as brackets, that a URI may not.
fn absolute(path: &Path) -> String {
    percent_encoded(uri::from_path(path).as_bytes(), b"%/:")
}

fn percent_encoded(bytes: &[u8], kept: &[u8]) -> String {
    let encoded = |byte: &u8| match byte.is_ascii_alphanumeric() || b"-._~".contains(byte) || kept.contains(byte) {
        true => char::from(*byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    bytes.iter().map(encoded).collect()
}

//! Keeps `config/settings.schema.json` equal to the settings that are read.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::{JsonSchema, json_schema};
use serde_json::{Value, json};

use super::settings::{GATE_BUDGET, HOOK_BUDGET, IDLE_TIMEOUT, QUERY_TIMEOUT};
use super::{CheckOptions, CheckerSettings, IndexOptions, SearchOptions, ServerSettings};

fn schema() -> Value {
    fn table<T: JsonSchema>() -> Value {
        let settings = schemars::generate::SchemaSettings::draft07().with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
        let mut schema = settings.into_generator().into_root_schema_for::<T>();
        schema.remove("title");
        schema.into()
    }
    let seconds = |key: &str, description: &str, default: u64| {
        let time = json!({"description": description, "type": "number", "minimum": 0, "default": default});
        json!({"type": "object", "properties": {key: time}, "additionalProperties": false})
    };
    let mut daemon = seconds("idle_timeout", "Seconds that an unused daemon stays.", IDLE_TIMEOUT.as_secs());
    daemon["properties"]["max_server_megabytes"] = json!({
        "description": "The memory for all servers together. Past it, the least recently used idle ones are stopped. \
                        Without it, half of the machine's.",
        "type": "integer",
        "minimum": 0,
    });
    let mut hook =
        seconds("budget", "Seconds that a hook may keep an agent waiting after a tool.", HOOK_BUDGET.as_secs());
    hook["properties"]["gate"] = json!({
        "description": "Send an agent back when it wants to stop with errors that it has caused.", "type": "boolean", "default": true,
    });
    let gate = seconds("gate_budget", "Seconds that a stop may wait for the whole check.", GATE_BUDGET.as_secs());
    hook["properties"]["gate_budget"] = gate["properties"]["gate_budget"].clone();
    json_schema!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Sextant settings",
        "description": "A project's sextant.toml takes presets, query, check, hook and search. \
                        The user's config.toml takes presets, query, check, hook, edit, daemon, index, servers and checkers.",
        "type": "object",
        "properties": {
            "presets": {"description": "Use only these presets.", "type": "array", "items": {"type": "string"}},
            "query": seconds("timeout", "Seconds after which a query returns what it has.", QUERY_TIMEOUT.as_secs()),
            "hook": hook,
            "edit": {"type": "object", "additionalProperties": false, "properties": {"external": {
                "description": "Let rename and move write in external directories.", "type": "boolean", "default": false,
            }}},
            "check": table::<CheckOptions>(),
            "checkers": table::<BTreeMap<String, CheckerSettings>>(),
            "search": table::<SearchOptions>(),
            "daemon": daemon,
            "index": table::<IndexOptions>(),
            "servers": table::<BTreeMap<String, ServerSettings>>(),
        },
        "additionalProperties": false,
    })
    .into()
}

#[test]
fn the_schema_file_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("config/settings.schema.json");
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(&path, format!("{:#}\n", schema())).unwrap();
    }
    assert_eq!(super::parse_jsonc(&path).unwrap(), schema(), "run `UPDATE_SCHEMA=1 cargo test --lib schema`");
}

#[test]
fn the_examples_set_every_key_of_the_schema_and_nothing_else() {
    let settings = super::tests::load(&[
        ("team/sextant.toml", include_str!("../../config/sextant.example.toml")),
        ("home/config.toml", include_str!("../../config/config.example.toml")),
    ]);
    assert_eq!(settings.problems, []);
    let mut expected = Vec::new();
    for (name, table) in schema()["properties"].as_object().unwrap() {
        let (prefix, table) = match name.as_str() {
            "servers" => ("servers.zls", &table["additionalProperties"]),
            "checkers" => ("checkers.zig", &table["additionalProperties"]),
            _ => (name.as_str(), table),
        };
        match table["properties"].as_object() {
            Some(keys) => expected.extend(keys.keys().map(|key| format!("{prefix}.{key}"))),
            None => expected.push(name.clone()),
        }
    }
    expected.sort();
    let set = settings.origins.into_iter().filter(|(name, _, file)| file.is_some() && !name.contains("clangd"));
    assert_eq!(set.map(|(name, ..)| name).collect::<Vec<_>>(), expected);
}

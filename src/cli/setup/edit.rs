//! Adding Sextant to the text of an `opencode.json`, or removing it, leaving all else as it was written.

use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp};
use serde_json::Value;

use super::json::{self, empty, input, object, property, property_or, remove_if_empty, value};
use super::plugin;
use crate::config::{Preset, plugin_options};

const PROXY: [&str; 3] = ["sextant", "proxy", "--"];
/// Agents that may use only what is named, such as `explore`, get the tools through these.
const PERMISSIONS: [&str; 2] = ["lsp", "deps_read"];

pub struct Edit {
    pub text: String,
    /// One line for each.
    pub changes: Vec<String>,
}

const SCHEMA: &str = "https://opencode.ai/config.json";

/// `needed` are the presets of the project's languages, out of `all`. `others` are the settings that OpenCode merges
/// with these, the nearest first. The error names a key that has the wrong type.
pub fn add_sextant(text: &str, (needed, all): (&[&Preset], &[Preset]), others: &[Value]) -> Result<Edit, String> {
    let mut changes = Vec::new();
    let text = json::edit(text, |settings| {
        if settings.properties().is_empty() {
            settings.append("$schema", SCHEMA.into());
        }
        add_plugin(settings, &mut changes)?;
        add_permissions(settings, others, &mut changes)?;
        add_servers(settings, (needed, all), others, &mut changes)
    })?;
    Ok(Edit { text, changes })
}

pub fn remove_sextant(text: &str, all: &[Preset]) -> Result<Edit, String> {
    let mut changes = Vec::new();
    let text = json::edit(text, |settings| {
        let Some((list, index, options)) = plugin_options(&settings.to_serde_value().unwrap_or_default()) else {
            return Ok(());
        };
        let entries = property(settings, &list).and_then(|list| list.array_value());
        entries.and_then(|list| list.elements().into_iter().nth(index)).into_iter().for_each(|entry| entry.remove());
        changes.push(if is_set(&options) {
            format!("plugin: removed, with its options {options}")
        } else {
            "plugin: removed".into()
        });
        let rules = object(settings, "permission");
        for rule in
            PERMISSIONS.iter().filter_map(|name| property(rules.as_ref()?, name)).filter(|it| value(it) == "allow")
        {
            changes.push(format!("permission.{}: removed", rule.decoded_name().unwrap_or_default()));
            rule.remove();
        }
        for entry in object(settings, "lsp").into_iter().flat_map(|servers| servers.properties()) {
            let (name, present) = (entry.decoded_name().unwrap_or_default(), words(&value(&entry)["command"]));
            let command = entry.object_value().and_then(|server| property(&server, "command"));
            if all.iter().any(|preset| value(&entry) == serde_json::json!({"command": proxied(preset)})) {
                entry.remove();
                changes.push(format!("lsp.{name}: removed"));
            } else if let Some((own, command)) = present.strip_prefix(&PROXY.map(String::from)).zip(command) {
                command.set_value(input(&serde_json::json!(own)));
                changes.push(format!("lsp.{name}: {}", own.join(" ")));
            }
        }
        [&*list, "permission", "lsp"].into_iter().for_each(|name| remove_if_empty(settings, name));
        if let [only] = &settings.properties()[..]
            && value(only) == SCHEMA
        {
            only.clone().remove();
        }
        Ok(())
    })?;
    Ok(Edit { text, changes })
}

/// The place and the options of the ext-search plugin, whose work and whose `deps_read` Sextant takes over.
pub fn ext_search(settings: &Value) -> Option<(usize, Value)> {
    let is_it = |entry: &Value| entry.as_str().or(entry[0].as_str()).is_some_and(|name| name.contains("ext-search"));
    settings["plugin"]
        .as_array()?
        .iter()
        .enumerate()
        .find(|(_, it)| is_it(it))
        .map(|(index, it)| (index, it[1].clone()))
}

fn is_set(options: &Value) -> bool {
    options.as_object().is_some_and(|options| !options.is_empty())
}

fn add_plugin(settings: &CstObject, changes: &mut Vec<String>) -> Result<(), String> {
    let present = settings.to_serde_value().unwrap_or_default();
    let own = plugin_options(&present);
    let is_free = own.as_ref().is_none_or(|(list, _, options)| list == "plugin" && !is_set(options));
    let old = ext_search(&present).filter(|_| is_free);
    if own.is_some() && old.is_none() {
        return Ok(());
    }
    let list = property_or(settings, "plugin", CstInputValue::Array(Vec::new()));
    let list = list.array_value().ok_or("`plugin` must be a list")?;
    let entries = list.elements();
    // Renamed in place, so that the comments among its options stay.
    let name = old.and_then(|(index, _)| entries.get(index)).and_then(|entry| match entry.as_array() {
        Some(pair) => pair.elements().first()?.as_string_lit(),
        None => entry.as_string_lit(),
    });
    if let Some(name) = name {
        name.set_raw_value(format!("\"{}\"", plugin::FOLDER));
        own.and_then(|(_, index, _)| entries.get(index).cloned()).into_iter().for_each(|entry| entry.remove());
        changes.push(format!("plugin: {} takes the place of ext-search, and keeps its options", plugin::FOLDER));
        return Ok(());
    }
    list.ensure_multiline();
    list.append(CstInputValue::Array(vec![plugin::FOLDER.into(), empty()]));
    changes.push(format!("plugin: added {}", plugin::FOLDER));
    Ok(())
}

fn add_permissions(settings: &CstObject, others: &[Value], changes: &mut Vec<String>) -> Result<(), String> {
    let own = settings.to_serde_value().unwrap_or_default();
    let is_open = |name: &&str| {
        // Only a file's own blanket `ask` gives way, and only for these tools, which read.
        let is_restricted = (own["permission"] != "ask" && restricts(&own["permission"], name))
            || restricts(&own["tools"], name)
            || others.iter().any(|other| restricts(&other["permission"], name) || restricts(&other["tools"], name));
        own["permission"][name].is_null() && !is_restricted
    };
    let open: Vec<_> = PERMISSIONS.into_iter().filter(is_open).collect();
    if open.is_empty() || own["permission"] == "allow" {
        return Ok(());
    }
    let permission = property_or(settings, "permission", empty());
    if let Value::String(all) = value(&permission) {
        permission.set_value(CstInputValue::Object(vec![("*".into(), all.into())]));
    }
    let rules = permission.object_value().ok_or("`permission` must be an object or a string")?;
    for name in open {
        rules.append(name, "allow".into());
        changes.push(format!("permission.{name}: allow"));
    }
    Ok(())
}

/// Whether a `permission` or `tools` setting says anything but yes of a tool, by its name or by a pattern.
fn restricts(rules: &Value, tool: &str) -> bool {
    let covers = |pattern: &str| globset::Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(tool));
    match rules {
        Value::String(all) => all != "allow",
        Value::Object(rules) => rules.iter().any(|(name, rule)| covers(name) && rule != "allow" && rule != true),
        _ => false,
    }
}

fn add_servers(
    settings: &CstObject,
    (needed, all): (&[&Preset], &[Preset]),
    others: &[Value],
    changes: &mut Vec<String>,
) -> Result<(), String> {
    let own = settings.to_serde_value().unwrap_or_default();
    let elsewhere = |id: &str| others.iter().map(|other| &other["lsp"][id]).find(|entry| entry.is_object());
    if own["lsp"].is_null() && others.iter().map(|other| &other["lsp"]).find(|it| !it.is_null()) == Some(&false.into())
    {
        return Ok(());
    }
    let mut needed: Vec<_> = needed.iter().filter_map(|preset| Some((preset.opencode.as_deref()?, *preset))).collect();
    needed.retain(|(id, _)| elsewhere(id).is_none_or(|entry| entry["disabled"] != true));
    if needed.is_empty() {
        return Ok(());
    }
    let lsp = property_or(settings, "lsp", empty());
    match value(&lsp) {
        Value::Bool(false) => return Ok(()),
        // An object turns OpenCode's other servers on just as `true` does.
        Value::Bool(true) => lsp.set_value(empty()),
        _ => {}
    }
    let servers = lsp.object_value().ok_or("`lsp` must be an object, true or false")?;
    for (index, &(id, preset)) in needed.iter().enumerate() {
        if needed[..index].iter().any(|(earlier, _)| *earlier == id) {
            continue;
        }
        // The user may run the same server under a name of their own.
        let is_own = |entry: &CstObjectProp| {
            let entry = value(entry);
            entry["disabled"] != true && words(&entry["command"]).iter().take(5).any(|word| preset.runs(word))
        };
        let mut entries: Vec<_> = servers.properties().into_iter().filter(is_own).collect();
        let is_among_them = entries.iter().any(|entry| entry.decoded_name().as_deref() == Some(id));
        if entries.is_empty() || (property(&servers, id).is_some() && !is_among_them) {
            entries.push(property_or(&servers, id, empty()));
        }
        let siblings: Vec<_> = all.iter().filter(|other| other.opencode == preset.opencode).collect();
        for entry in entries {
            let name = format!("lsp.{}", entry.decoded_name().unwrap_or_default());
            let server = entry.object_value().ok_or_else(|| format!("`{name}` must be an object"))?;
            // A command here replaces that of another file, so it must keep that one's flags.
            let inherited = elsewhere(id).map(|entry| &entry["command"]).filter(|it| !words(it).is_empty());
            if let Some(command) = inherited.filter(|_| property(&server, "command").is_none()) {
                server.append("command", input(command));
            }
            let command = route(&server, preset, &siblings);
            let command = command.map_err(|()| format!("`{name}.command` must be a list of strings"))?;
            changes.extend(command.map(|command| format!("{name}: {}", command.join(" "))));
        }
    }
    Ok(())
}

/// Makes a server run through the proxy, and returns its command if that changed.
fn route(server: &CstObject, preset: &Preset, siblings: &[&Preset]) -> Result<Option<Vec<String>>, ()> {
    if property(server, "disabled").is_some_and(|disabled| value(&disabled) == true) {
        return Ok(None);
    }
    let command = property_or(server, "command", CstInputValue::Array(Vec::new()));
    let list = command.array_value().ok_or(())?;
    let (present, wanted) = (words(&value(&command)), proxied(preset));
    if present.len() != list.elements().len() {
        return Err(());
    }
    // What `init` wrote for another version of the language, such as TypeScript before 7, is not the user's choice.
    if present.is_empty() || (present != wanted && siblings.iter().any(|other| proxied(other) == present)) {
        command.set_value(CstInputValue::Array(wanted.iter().cloned().map(Into::into).collect()));
        return Ok(Some(wanted));
    }
    let first = list.elements().first().and_then(|program| program.as_string_lit());
    let Some(first) = first.filter(|_| !is_sextant(&present[0])) else { return Ok(None) };
    // As text in front of the first word: inserting into the list would disturb its spacing.
    first.set_raw_value(format!("\"{}\", {}", PROXY.join("\", \""), first.raw_value()));
    Ok(Some(PROXY.map(String::from).into_iter().chain(present).collect()))
}

pub fn is_sextant(program: &str) -> bool {
    std::path::Path::new(program).file_stem().is_some_and(|stem| stem == "sextant")
}

fn proxied(preset: &Preset) -> Vec<String> {
    match preset.when {
        // By name, so that the project's own copy of the program is run.
        Some(_) => vec![PROXY[0].to_owned(), PROXY[1].to_owned(), preset.name.clone()],
        None => PROXY.map(String::from).into_iter().chain(preset.command.clone()).collect(),
    }
}

fn words(command: &Value) -> Vec<String> {
    command.as_array().into_iter().flatten().filter_map(|word| Some(word.as_str()?.to_owned())).collect()
}

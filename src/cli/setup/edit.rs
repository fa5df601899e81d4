//! Adding Sextant to the text of an `opencode.json`, leaving all else as it was written.

use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;

use super::plugin;
use crate::config::{Preset, declares_plugin};

const PROXY: [&str; 3] = ["sextant", "proxy", "--"];
/// Agents that may use only what is named, such as `explore`, get the tools through these.
const PERMISSIONS: [&str; 2] = ["lsp", "deps_read"];

pub struct Edit {
    pub text: String,
    /// One line for each.
    pub changes: Vec<String>,
}

/// `needed` are the presets of the project's languages, out of `all`. The error names a key that has the wrong type.
pub fn add_sextant(text: &str, needed: &[&Preset], all: &[Preset]) -> Result<Edit, String> {
    let (mark, body) = text.strip_prefix('\u{feff}').map_or(("", text), |body| ("\u{feff}", body));
    let root = CstRootNode::parse(body, &Default::default()).map_err(|error| error.to_string())?;
    let settings = root.object_value_or_create().ok_or("it must hold one object")?;
    let mut changes = Vec::new();
    if settings.properties().is_empty() {
        settings.append("$schema", "https://opencode.ai/config.json".into());
    }
    add_plugin(&settings, &mut changes)?;
    add_permissions(&settings, &mut changes)?;
    add_servers(&settings, needed, all, &mut changes)?;
    Ok(Edit { text: format!("{mark}{root}"), changes })
}

fn add_plugin(settings: &CstObject, changes: &mut Vec<String>) -> Result<(), String> {
    if declares_plugin(&settings.to_serde_value().unwrap_or_default()) {
        return Ok(());
    }
    let list = property_or(settings, "plugin", CstInputValue::Array(Vec::new()));
    let list = list.array_value().ok_or("`plugin` must be a list")?;
    list.ensure_multiline();
    list.append(CstInputValue::Array(vec![plugin::FOLDER.into(), empty()]));
    changes.push(format!("plugin: added {}", plugin::FOLDER));
    Ok(())
}

fn add_permissions(settings: &CstObject, changes: &mut Vec<String>) -> Result<(), String> {
    let permission = property_or(settings, "permission", empty());
    match value(&permission) {
        Value::String(all) if all == "allow" => return Ok(()),
        Value::String(all) => permission.set_value(CstInputValue::Object(vec![("*".into(), all.into())])),
        _ => {}
    }
    let rules = permission.object_value().ok_or("`permission` must be an object or a string")?;
    for name in PERMISSIONS.into_iter().filter(|name| property(&rules, name).is_none()) {
        rules.append(name, "allow".into());
        changes.push(format!("permission.{name}: allow"));
    }
    Ok(())
}

fn add_servers(
    settings: &CstObject,
    needed: &[&Preset],
    all: &[Preset],
    changes: &mut Vec<String>,
) -> Result<(), String> {
    let needed: Vec<_> = needed.iter().filter_map(|preset| Some((preset.opencode.as_deref()?, *preset))).collect();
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

/// Of a key that is given twice, the last counts.
fn property(object: &CstObject, name: &str) -> Option<CstObjectProp> {
    object.properties().into_iter().rfind(|property| property.decoded_name().as_deref() == Some(name))
}

fn property_or(object: &CstObject, name: &str, default: CstInputValue) -> CstObjectProp {
    property(object, name).unwrap_or_else(|| object.append(name, default))
}

fn value(property: &CstObjectProp) -> Value {
    property.value().and_then(|node| node.to_serde_value()).unwrap_or_default()
}

fn words(command: &Value) -> Vec<String> {
    command.as_array().into_iter().flatten().filter_map(|word| Some(word.as_str()?.to_owned())).collect()
}

fn empty() -> CstInputValue {
    CstInputValue::Object(Vec::new())
}

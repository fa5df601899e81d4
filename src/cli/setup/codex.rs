//! The MCP server in Codex's TOML settings. They are edited as text, and parsed to make sure that nothing else changed.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};
use toml::Spanned;

use crate::config::variables_to_pass_on;
use crate::wire::each;

const HEAD: &str =
    "[mcp_servers.sextant]\ncommand = \"sextant\"\nargs = [\"mcp\"]\nomit_tools_from = [\"deferred\"]\nenv_vars = ";
const NOT_TABLES: &str = "`mcp_servers` must be written as tables, such as [mcp_servers.NAME]";
const NAMES_IN_A_LINE: usize = 5;

#[derive(Deserialize)]
struct Places {
    mcp_servers: Servers,
}

#[derive(Deserialize)]
struct Servers {
    sextant: BTreeMap<String, Spanned<toml::Value>>,
}

pub fn add_server(text: &str, changes: &mut Vec<String>) -> Result<String, String> {
    let (own, rest) = split(text)?;
    if let Some(own) = own {
        return add_variables(text, own, &rest, changes);
    }
    let edited = format!("{text}{}{}", if text.is_empty() { "" } else { line_end(text) }, table(text));
    if !split(&edited).is_ok_and(|(own, now)| own.is_some() && now == rest) {
        return Err(NOT_TABLES.to_owned());
    }
    changes.push("mcp_servers.sextant: sextant mcp".to_owned());
    Ok(edited)
}

pub fn remove_server(text: &str, changes: &mut Vec<String>) -> Result<String, String> {
    let (Some(_), rest) = split(text)? else { return Ok(text.to_owned()) };
    let edited = if let Some(before) = text.strip_suffix(&table(text)) {
        before.strip_suffix(line_end(text)).unwrap_or(before).to_owned()
    } else {
        let mut is_own = false;
        let is_kept = |line: &&str| {
            if let Some(name) = line.trim_start_matches(['\u{feff}', ' ', '\t']).strip_prefix('[') {
                is_own = name.strip_prefix("mcp_servers.sextant").is_some_and(|rest| rest.starts_with([']', '.']));
            }
            !is_own || line.starts_with('#')
        };
        text.split_inclusive('\n').filter(is_kept).collect()
    };
    if split(&edited) != Ok((None, rest)) {
        return Err(NOT_TABLES.to_owned());
    }
    changes.push("mcp_servers.sextant: removed".to_owned());
    Ok(edited)
}

/// Codex gives a server almost no environment, and without these it would meet another daemon or other tools.
fn add_variables(text: &str, mut own: Value, rest: &Value, changes: &mut Vec<String>) -> Result<String, String> {
    let present = each(&own["env_vars"]).to_vec();
    let is_passed = |name: &str| present.iter().any(|entry| entry == name || entry["name"] == name);
    let missing: Vec<&str> = variables_to_pass_on().filter(|name| !is_passed(name)).collect();
    if missing.is_empty() || own["command"].is_null() {
        return Ok(text.to_owned());
    }
    let (mark, body) = text.split_at(text.len() - text.trim_start_matches('\u{feff}').len());
    let places = toml::from_str::<Places>(body).map_err(|_| NOT_TABLES)?.mcp_servers.sextant;
    let (end, added) = (line_end(text), lines(&missing, line_end(text)));
    let (place, insertion) = match places.get("env_vars").map(Spanned::span) {
        Some(span) if !own["env_vars"].is_array() || span.is_empty() => {
            return Err("`mcp_servers.sextant.env_vars` must be a list".to_owned());
        }
        // Comments, or entries that are tables, stay as they are written.
        Some(span) if body[span.clone()].contains(['#', '{']) => (span.start + 1..span.start + 1, added),
        Some(span) => {
            let known: Vec<&str> = variables_to_pass_on().collect();
            let users = present.iter().filter_map(Value::as_str).filter(|name| !known.contains(name));
            (span, format!("[{}{end}]", lines(&known.iter().copied().chain(users).collect::<Vec<_>>(), end)))
        }
        None => {
            let command = places.get("command").ok_or(NOT_TABLES)?.span().end;
            let after = body[command..].find(['\r', '\n']).map_or(body.len(), |length| command + length);
            (after..after, format!("{end}env_vars = [{added}{end}]"))
        }
    };
    let edited = format!("{mark}{}{insertion}{}", &body[..place.start], &body[place.end..]);
    let (mut now, rest_now) = split(&edited).map_err(|_| NOT_TABLES)?;
    let passed = now.as_mut().map(|now| each(&now["env_vars"].take()).len());
    own["env_vars"] = Value::Null;
    if now != Some(own) || rest_now != *rest || passed < Some(missing.len()) {
        return Err(NOT_TABLES.to_owned());
    }
    changes.push(format!("mcp_servers.sextant: {} more in env_vars", missing.len()));
    Ok(edited)
}

/// Sextant's table, and all else.
fn split(text: &str) -> Result<(Option<Value>, Value), String> {
    let mut rest: Value =
        toml::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| error.message().to_owned())?;
    let own = rest["mcp_servers"].as_object_mut().and_then(|servers| servers.remove("sextant"));
    if rest["mcp_servers"].is_null() {
        rest["mcp_servers"] = json!({});
    }
    Ok((own, rest))
}

/// Sextant's table, with the line ends of `text`.
fn table(text: &str) -> String {
    let names = lines(&variables_to_pass_on().collect::<Vec<_>>(), "\n");
    format!("{HEAD}[{names}\n]\n").replace('\n', line_end(text))
}

/// The entries of a list, each line after a line end.
fn lines(names: &[&str], end: &str) -> String {
    let line = |names: &[&str]| names.iter().map(|name| format!(" {},", json!(name))).collect::<String>();
    names.chunks(NAMES_IN_A_LINE).map(|names| format!("{end} {}", line(names))).collect()
}

fn line_end(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

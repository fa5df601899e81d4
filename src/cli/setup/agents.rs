//! The MCP server and the hooks in a project's settings for Claude Code, Codex and Gemini CLI.

use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstInputValue, CstObject};
use serde_json::{Value, json};

use super::edit::is_sextant;
use super::init::{Rewrite, read_settings, refuse};
use super::json::{self, empty, input, object, property, property_or, remove_if_empty};
use crate::wire::each;

/// Codex gives a server almost no environment, and without these it would meet another daemon or other tools.
const CODEX_SERVER: &str = r#"[mcp_servers.sextant]
command = "sextant"
args = ["mcp"]
omit_tools_from = ["deferred"]
env_vars = [
  "SEXTANT_RUNTIME_DIR", "SEXTANT_CONFIG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "VIRTUAL_ENV", "CONDA_PREFIX",
  "PYTHONPATH", "GOFLAGS", "GOPATH", "GOROOT", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "XDG_DATA_HOME",
  "JAVA_HOME", "DOTNET_ROOT",
]
"#;

pub struct Agent {
    pub name: &'static str,
    /// Also its name after `--host`.
    pub program: &'static str,
    pub server_file: &'static str,
    pub hook_file: &'static str,
    /// Each event, and the tools that it is wanted for.
    hooks: &'static [(&'static str, Option<&'static str>)],
    /// What only the user can do.
    pub trust: &'static str,
}

pub const AGENTS: [Agent; 3] = [
    Agent {
        name: "Claude Code",
        program: "claude",
        server_file: ".mcp.json",
        hook_file: ".claude/settings.json",
        hooks: &[
            ("SessionStart", None),
            ("PostToolUse", Some("Edit|MultiEdit|Write|NotebookEdit|Bash|Grep")),
            ("PostToolUseFailure", Some("Bash")),
        ],
        trust: "start `claude` in this folder, trust the folder, and approve the `sextant` server",
    },
    Agent {
        name: "Codex",
        program: "codex",
        server_file: ".codex/config.toml",
        hook_file: ".codex/hooks.json",
        hooks: &[("SessionStart", None), ("PostToolUse", Some("Edit|Write|Bash"))],
        trust: "start `codex`, trust the project, and trust both hooks with /hooks; until then it skips them silently",
    },
    Agent {
        name: "Gemini CLI",
        program: "gemini",
        server_file: ".gemini/settings.json",
        hook_file: ".gemini/settings.json",
        hooks: &[("SessionStart", None), ("AfterTool", Some("write_file|replace|run_shell_command|grep_search"))],
        trust: "start `gemini` in this folder, and trust the folder",
    },
];

impl Agent {
    /// What setting it up, or undoing that, would do to a project's files.
    pub fn plan(&self, project: &Path, removes: bool) -> Result<Vec<Rewrite>, String> {
        let mut names = vec![self.server_file, self.hook_file];
        names.dedup();
        let rewrite = |name: &str| {
            let (file, mut changes): (PathBuf, _) = (project.join(name), Vec::new());
            let (old, is_toml) = (read_settings(&file)?, name.ends_with(".toml"));
            let change = |settings: &CstObject| {
                if name == self.server_file {
                    if removes { remove_server(settings, &mut changes) } else { add_server(settings, &mut changes)? }
                }
                match (name == self.hook_file, removes) {
                    (true, true) => remove_hooks(settings, &mut changes),
                    (true, false) => self.add_hooks(settings, &mut changes)?,
                    (false, _) => {}
                }
                Ok(())
            };
            let text = if is_toml { edit_toml(&old, removes, &mut changes) } else { json::edit(&old, change) };
            let text = text.map_err(|why| refuse(format!("{}: {why}.", file.display())))?;
            Ok(Rewrite { file, text, changes })
        };
        names.into_iter().map(rewrite).collect()
    }

    fn add_hooks(&self, settings: &CstObject, changes: &mut Vec<String>) -> Result<(), String> {
        let events = property_or(settings, "hooks", empty()).object_value().ok_or("`hooks` must be an object")?;
        for (event, matcher) in self.hooks {
            let list = property_or(&events, event, CstInputValue::Array(Vec::new()));
            if each(&json::value(&list)).iter().flat_map(|group| each(&group["hooks"])).any(is_own_hook) {
                continue;
            }
            let mut group = matcher.map_or(json!({}), |matcher| json!({"matcher": matcher}));
            group["hooks"] = json!([{"type": "command", "command": "sextant hook"}]);
            let list = list.array_value().ok_or_else(|| format!("`hooks.{event}` must be a list"))?;
            list.ensure_multiline();
            list.append(input(&group));
            changes.push(format!("hooks.{event}: sextant hook"));
        }
        Ok(())
    }
}

fn is_own_hook(hook: &Value) -> bool {
    let program = hook["command"].as_str().and_then(|command| command.trim().strip_suffix(" hook"));
    program.is_some_and(|program| is_sextant(program.trim_matches(['"', '\''])))
}

fn add_server(settings: &CstObject, changes: &mut Vec<String>) -> Result<(), String> {
    let servers =
        property_or(settings, "mcpServers", empty()).object_value().ok_or("`mcpServers` must be an object")?;
    if property(&servers, "sextant").is_none() {
        servers.append("sextant", input(&json!({"command": "sextant", "args": ["mcp"]})));
        changes.push("mcpServers.sextant: sextant mcp".to_owned());
    }
    Ok(())
}

fn remove_server(settings: &CstObject, changes: &mut Vec<String>) {
    if let Some(server) = object(settings, "mcpServers").and_then(|servers| property(&servers, "sextant")) {
        server.remove();
        remove_if_empty(settings, "mcpServers");
        changes.push("mcpServers.sextant: removed".to_owned());
    }
}

fn remove_hooks(settings: &CstObject, changes: &mut Vec<String>) {
    let Some(events) = object(settings, "hooks") else { return };
    for event in events.properties() {
        let name = event.decoded_name().unwrap_or_default();
        for group in event.array_value().into_iter().flat_map(|list| list.elements()) {
            let hooks = group.as_object().and_then(|group| property(&group, "hooks")?.array_value());
            let (own, others): (Vec<_>, Vec<_>) = (hooks.into_iter().flat_map(|hooks| hooks.elements()))
                .partition(|hook| hook.to_serde_value().is_some_and(|hook| is_own_hook(&hook)));
            if own.is_empty() {
                continue;
            }
            if others.is_empty() {
                group.remove()
            } else {
                own.into_iter().for_each(|hook| hook.remove())
            }
            remove_if_empty(&events, &name);
            remove_if_empty(settings, "hooks");
            changes.push(format!("hooks.{name}: removed"));
        }
    }
}

/// Appends or cuts out the server's table as text, and makes sure by parsing that nothing else changed.
fn edit_toml(text: &str, removes: bool, changes: &mut Vec<String>) -> Result<String, String> {
    let split = |text: &str| {
        let mut rest: Value =
            toml::from_str(text.trim_start_matches('\u{feff}')).map_err(|it| it.message().to_owned())?;
        let own = rest["mcp_servers"].as_object_mut().and_then(|servers| servers.remove("sextant"));
        rest["mcp_servers"] = Some(rest["mcp_servers"].take()).filter(|it| !it.is_null()).unwrap_or(json!({}));
        Ok::<_, String>((own.is_some(), rest))
    };
    let (is_present, rest) = split(text)?;
    if is_present != removes {
        return Ok(text.to_owned());
    }
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let table = CODEX_SERVER.replace('\n', end);
    let edited = if !removes {
        format!("{text}{}{table}", if text.is_empty() { "" } else { end })
    } else if let Some(before) = text.strip_suffix(&table) {
        before.strip_suffix(end).unwrap_or(before).to_owned()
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
    if split(&edited) != Ok((!removes, rest)) {
        return Err("`mcp_servers` must be written as tables, such as [mcp_servers.NAME]".to_owned());
    }
    changes.push(format!("mcp_servers.sextant: {}", if removes { "removed" } else { "sextant mcp" }));
    Ok(edited)
}

//! The MCP server and the hooks in a project's settings, for each agent but OpenCode.

use std::path::Path;

use jsonc_parser::cst::CstObject;
use serde_json::json;

use super::codex;
use super::files::{Rewrite, read_settings, refuse};
use super::hooks::{self, Hook, Layout};
use super::json::{self, empty, input, object, property, property_or, remove_if_empty};
use crate::text::read_source;

/// Ten minutes, which is more than the greatest `hook.gate_budget`.
const STOP_SECONDS: u64 = 600;
const STOP_TIMEOUT: &[(&str, u64)] = &[("timeout", STOP_SECONDS)];

pub struct Agent {
    pub name: &'static str,
    /// Also its name after `--host`.
    pub program: &'static str,
    server_file: &'static str,
    server_arguments: &'static [&'static str],
    hook_file: &'static str,
    layout: Layout,
    hooks: &'static [Hook],
    /// What only the user can do.
    pub trust: &'static str,
}

const fn start(event: &'static str) -> Hook {
    Hook { event, tools: &[], limits: &[] }
}

const fn after(event: &'static str, tools: &'static [&'static str]) -> Hook {
    Hook { event, tools, limits: &[] }
}

const fn stop(event: &'static str, limits: &'static [(&'static str, u64)]) -> Hook {
    Hook { event, tools: &[], limits }
}

pub const AGENTS: [Agent; 5] = [
    Agent {
        name: "Claude Code",
        program: "claude",
        server_file: ".mcp.json",
        server_arguments: &["mcp"],
        hook_file: ".claude/settings.json",
        layout: Layout::Grouped,
        hooks: &[
            start("SessionStart"),
            after(
                "PostToolUse",
                &["Edit", "MultiEdit", "Write", "NotebookEdit", "Bash", "Grep", "PowerShell", "mcp__sextant__refactor"],
            ),
            after("PostToolUseFailure", &["Bash", "PowerShell", "mcp__sextant__refactor"]),
            stop("Stop", STOP_TIMEOUT),
            stop("SubagentStop", STOP_TIMEOUT),
        ],
        trust: "start `claude` in this folder, trust the folder, and approve the `sextant` server",
    },
    Agent {
        name: "Codex",
        program: "codex",
        server_file: ".codex/config.toml",
        server_arguments: &["mcp"],
        hook_file: ".codex/hooks.json",
        layout: Layout::Grouped,
        hooks: &[
            start("SessionStart"),
            after("PostToolUse", &["Edit", "Write", "Bash", "mcp__sextant__refactor"]),
            stop("Stop", STOP_TIMEOUT),
            stop("SubagentStop", STOP_TIMEOUT),
        ],
        trust: "start `codex`, trust the project, and trust each new or changed hook with /hooks; until then it skips them silently",
    },
    Agent {
        name: "Gemini CLI",
        program: "gemini",
        server_file: ".gemini/settings.json",
        server_arguments: &["mcp"],
        hook_file: ".gemini/settings.json",
        layout: Layout::Grouped,
        hooks: &[
            start("SessionStart"),
            after("AfterTool", &["write_file", "replace", "run_shell_command", "grep_search", "mcp_sextant_refactor"]),
            stop("AfterAgent", &[("timeout", STOP_SECONDS * 1000)]),
        ],
        trust: "start `gemini` in this folder, and trust the folder",
    },
    Agent {
        name: "Copilot",
        program: "copilot",
        server_file: ".mcp.json",
        server_arguments: &["mcp"],
        hook_file: ".github/hooks/sextant.json",
        layout: Layout::Flat,
        // Named so, the CLI's events have the form of VS Code's, and say which they are.
        hooks: &[
            start("SessionStart"),
            after("PostToolUse", &["Edit", "Write", "Bash", "Grep", "sextant-refactor"]),
            stop("Stop", STOP_TIMEOUT),
            stop("SubagentStop", STOP_TIMEOUT),
        ],
        trust: "start `copilot` or VS Code in this folder, and trust the folder",
    },
    Agent {
        name: "Cursor",
        program: "cursor",
        server_file: ".cursor/mcp.json",
        server_arguments: &["mcp", "${workspaceFolder}"],
        hook_file: ".cursor/hooks.json",
        layout: Layout::Flat,
        hooks: &[
            start("sessionStart"),
            after("postToolUse", &["Write", "Delete", "Shell", "Grep", "MCP:refactor"]),
            // By default it follows up five times in a whole conversation. The gate ends a loop itself.
            stop("stop", &[("timeout", STOP_SECONDS), ("loop_limit", 1000)]),
        ],
        trust: "open this folder in Cursor, trust it, and turn on the `sextant` server",
    },
];

impl Agent {
    /// What setting it up would do to a project's files.
    pub fn setting_up(&self, project: &Path) -> Result<Vec<Rewrite>, String> {
        self.rewrite(project, |name, text, changes| {
            if name.ends_with(".toml") {
                return codex::add_server(text, changes);
            }
            json::edit(text, |settings| {
                if name == self.server_file {
                    self.add_server(settings, changes)?;
                }
                if name == self.hook_file {
                    hooks::add(settings, self.layout, self.hooks, changes)?;
                }
                Ok(())
            })
        })
    }

    /// What undoing that would do. A server stays for an agent that shares it, and is not among those `leaving`.
    pub fn removal(&self, project: &Path, leaving: &[&Self]) -> Result<Vec<Rewrite>, String> {
        let stays = |other: &&Self| leaving.iter().all(|agent| agent.program != other.program);
        let is_needed = self.sharers().filter(stays).any(|other| mentions_sextant(project, other.hook_file));
        self.rewrite(project, |name, text, changes| {
            if name.ends_with(".toml") {
                return codex::remove_server(text, changes);
            }
            json::edit(text, |settings| {
                if name == self.server_file && !is_needed {
                    remove_server(settings, changes);
                }
                if name == self.hook_file {
                    hooks::remove(settings, self.layout, changes);
                }
                Ok(())
            })
        })
    }

    /// Wholly or in part. A server without any hooks is taken for that of the first agent that reads its file.
    pub fn is_set_up(&self, project: &Path) -> bool {
        let is_first = self.sharers().next().is_some_and(|first| first.program == self.program);
        let is_anothers = || self.sharers().any(|other| mentions_sextant(project, other.hook_file));
        mentions_sextant(project, self.hook_file)
            || (is_first && mentions_sextant(project, self.server_file) && !is_anothers())
    }

    /// The agents that read its server's file, itself among them.
    fn sharers(&self) -> impl Iterator<Item = &'static Self> {
        AGENTS.iter().filter(|other| other.server_file == self.server_file)
    }

    fn rewrite(
        &self,
        project: &Path,
        edit: impl Fn(&str, &str, &mut Vec<String>) -> Result<String, String>,
    ) -> Result<Vec<Rewrite>, String> {
        let mut names = vec![self.server_file, self.hook_file];
        names.dedup();
        let rewrite = |name: &str| {
            let (file, mut changes) = (project.join(name), Vec::new());
            let text = edit(name, &read_settings(&file)?, &mut changes);
            let text = text.map_err(|why| refuse(format!("{}: {why}.", file.display())))?;
            Ok(Rewrite { file, text, changes })
        };
        names.into_iter().map(rewrite).collect()
    }

    fn add_server(&self, settings: &CstObject, changes: &mut Vec<String>) -> Result<(), String> {
        let servers =
            property_or(settings, "mcpServers", empty()).object_value().ok_or("`mcpServers` must be an object")?;
        if property(&servers, "sextant").is_none() {
            servers.append("sextant", input(&json!({"command": "sextant", "args": self.server_arguments})));
            changes.push("mcpServers.sextant: sextant mcp".to_owned());
        }
        Ok(())
    }
}

fn mentions_sextant(project: &Path, name: &str) -> bool {
    read_source(&project.join(name)).is_ok_and(|text| text.contains("sextant"))
}

fn remove_server(settings: &CstObject, changes: &mut Vec<String>) {
    if let Some(server) = object(settings, "mcpServers").and_then(|servers| property(&servers, "sextant")) {
        server.remove();
        remove_if_empty(settings, "mcpServers");
        changes.push("mcpServers.sextant: removed".to_owned());
    }
}

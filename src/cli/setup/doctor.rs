//! `sextant doctor`: the set-up on one screen, then each problem with its mend.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use super::agents::AGENTS;
use super::edit::is_sextant;
use super::pre_commit::PreCommit;
use super::report::Report;
use super::{checkers, languages, plugin, shown, trial};
use crate::config::{Problem, Settings, trust};
use crate::host;
use crate::search::Scope;
use crate::text::{clip, count};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// How long a program may take to print its version.
const PATIENCE: Duration = Duration::from_secs(20);
const MAX_LISTED_DIRECTORIES: usize = 10;

pub async fn doctor(settings: &Settings) -> Report {
    let scope = Scope::resolve(settings);
    let mut report = Report::default();
    settings.problems.iter().chain(&scope.problems).for_each(|problem| report.problem(problem.clone()));
    report.row("Sextant", format!("{VERSION}, in {}", settings.opened.display()));
    report.trust(settings);
    report.settings(settings);
    report.directories(&scope);
    report.agents(settings).await;
    report.opencode(settings).await;
    report.plugin(settings).await;
    let (built, stray): (Vec<_>, Vec<_>) = languages::find(settings).into_iter().partition(|it| it.is_built);
    let has_asked = trial::servers(&mut report, settings, &scope, &built).await;
    for language in stray {
        let (name, sample) = (&language.preset.name, shown(&language.sample, &settings.opened));
        report.row("Servers", format!("{name}: not tried, as the project builds no file such as {sample}"));
    }
    checkers::list(&mut report, settings, &scope).await;
    report.daemon(has_asked).await;
    report
}

/// `VERSION (PATH)` of a program, or why it gives none. `None` where there is no such program.
async fn version(program: impl AsRef<OsStr>) -> Option<Result<String, String>> {
    let path = which::which(program).ok()?;
    let mut command = tokio::process::Command::new(&path);
    let output = command.arg("--version").stdin(Stdio::null()).kill_on_drop(true).output();
    let why = match tokio::time::timeout(PATIENCE, output).await {
        Ok(Ok(output)) if output.status.success() => {
            let text = String::from_utf8_lossy(&output.stdout);
            return Some(Ok(format!("{} ({})", clip(text.lines().next().unwrap_or_default(), 60), path.display())));
        }
        Ok(Ok(output)) => output.status.to_string(),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "no answer".to_owned(),
    };
    Some(Err(format!("{}, whose --version fails ({why})", path.display())))
}

impl Report {
    fn trust(&mut self, settings: &Settings) {
        match trust::is_remembered(&settings.opened, &settings.home) {
            true => self.row("Trust", "given: MCP calls and hooks may run the project's programs"),
            false => self
                .row("Trust", "not given: MCP calls and hooks run none of the project's programs; see `sextant trust`"),
        }
    }

    fn settings(&mut self, settings: &Settings) {
        let mut defaults = Vec::new();
        for (name, value, file) in &settings.origins {
            let setting = format!("{name} = {}", clip(value, 200));
            match file {
                Some(file) => self.row("Settings", format!("{setting}  ({})", shown(file, &settings.opened))),
                None => defaults.push(setting),
            }
        }
        for some in defaults.chunks(3) {
            self.row("Settings", format!("{}  (default)", some.join(", ")));
        }
    }

    fn directories(&mut self, scope: &Scope) {
        for directory in scope.directories.iter().take(MAX_LISTED_DIRECTORIES) {
            self.row("External", directory.display().to_string());
        }
        match scope.directories.len() {
            0 => self.row("External", "no directories"),
            all if all > MAX_LISTED_DIRECTORIES => {
                self.row("External", format!("and {} more", all - MAX_LISTED_DIRECTORIES))
            }
            _ => {}
        }
    }

    async fn agents(&mut self, settings: &Settings) {
        let mut has_any = false;
        for agent in &AGENTS {
            let top = settings.worktree.as_ref().unwrap_or(&settings.opened);
            let mut folders = settings.opened.ancestors().take_while(|folder| folder.starts_with(top));
            let Some(project) = folders.find(|folder| agent.is_set_up(folder)) else { continue };
            has_any = true;
            let program = version(agent.program).await.map(|line| line.unwrap_or_else(|why| why));
            self.row("Agents", format!("{}: {}", agent.name, program.as_deref().unwrap_or("not on PATH")));
            let mend = format!("Run `sextant init --host {}` in {}.", agent.program, project.display());
            match agent.setting_up(project).map(|all| all.into_iter().flat_map(|it| it.changes).collect::<Vec<_>>()) {
                Ok(missing) if missing.is_empty() => {
                    self.row("Agents", format!("  has the MCP server and the hooks; once, {}", agent.trust))
                }
                Ok(missing) => {
                    let message = format!("The settings of {} lack {}.", agent.name, missing.join(", "));
                    self.problem(Problem::error("HOST_INCOMPLETE", message, mend));
                }
                Err(why) => self.problem(Problem::error("SETTINGS_BROKEN", why, mend)),
            }
        }
        if has_any {
            self.binary("The agent", "sextant".into()).await;
        }
        let Some(hook) = PreCommit::find(&settings.opened).ok().filter(PreCommit::is_set_up) else { return };
        self.row("Git", format!("{} checks each commit", shown(hook.file(), &settings.opened)));
        if !has_any {
            self.binary("Git", "sextant".into()).await;
        }
    }

    async fn opencode(&mut self, settings: &Settings) {
        let (first, second) = tokio::join!(version("opencode"), version("opencode2"));
        let found: Vec<_> = [first, second].into_iter().flatten().collect();
        let works = found.iter().any(Result::is_ok);
        if found.is_empty() {
            self.row("OpenCode", "not on PATH");
        }
        found.into_iter().for_each(|line| self.row("OpenCode", line.unwrap_or_else(|why| why)));
        if settings.opencode_file.is_some() && !works {
            let message = "The plugin is set up, but no working `opencode` is on PATH.";
            self.problem(Problem::error("OPENCODE_MISSING", message, "npm install --global opencode-ai"));
        } else if settings.opencode_file.is_none() && plugin::is_installed(&settings.opened) {
            // A file that cannot be parsed has been reported as that.
            if !self.has("SETTINGS_BROKEN") {
                let message =
                    format!("No opencode.json at or above {} declares the plugin.", settings.opened.display());
                self.problem(Problem::error("PLUGIN_NOT_DECLARED", message, "Run `sextant init` in the project."));
            }
        }
    }

    async fn plugin(&mut self, settings: &Settings) {
        let (Some(file), Some(folder)) = (&settings.opencode_file, &settings.opencode_plugin) else {
            return self.row("Plugin", "not declared; for OpenCode, run `sextant init`");
        };
        let project = folder.ancestors().nth(3).filter(|project| project.join(plugin::FOLDER) == *folder);
        let outdated = project.map(|project| plugin::outdated(project, plugin::has_symbol_finder(project)));
        let (state, code) = match outdated {
            _ if !folder.is_dir() => ("is missing".to_owned(), Some("PLUGIN_MISSING")),
            None => ("is not where `sextant init` puts it, so it is not compared".to_owned(), None),
            Some(files) if files.is_empty() => ("matches this binary".to_owned(), None),
            Some(files) => {
                (format!("differs from this binary's in {}", count(files.len(), "file")), Some("PLUGIN_OUTDATED"))
            }
        };
        self.row("Plugin", format!("{} {state}", shown(folder, &settings.opened)));
        if let Some(code) = code {
            let place = project.or(file.parent()).unwrap_or(&settings.opened).display();
            let mend = format!("Run `sextant init` in {place}; it keeps your options.");
            self.problem(Problem::error(code, format!("The plugin {} {state}.", folder.display()), mend));
        }
        let program = std::env::var_os("SEXTANT_BIN").filter(|name| !name.is_empty()).unwrap_or("sextant".into());
        self.binary("The plugin", program).await;
        let servers = settings.opencode_lsp.as_object().into_iter().flatten();
        for (name, _) in servers.filter(|(_, server)| server["command"][0].as_str().is_some_and(|it| !is_sextant(it))) {
            self.row(
                "Plugin",
                format!("lsp.{name} does not start with `sextant proxy --`, so OpenCode does not share it"),
            );
        }
    }

    /// Whoever runs `program` gets what `PATH` gives, which need not be this binary.
    async fn binary(&mut self, runner: &str, program: std::ffi::OsString) {
        let name = Path::new(&program).display();
        let message = match version(&program).await {
            Some(Ok(line)) if line.starts_with(&format!("sextant {VERSION} ")) => return,
            Some(Ok(other)) => format!("{runner} would run another version: {other}."),
            Some(Err(why)) => format!("{runner} cannot use {why}."),
            None => format!("{runner} would not find `{name}`."),
        };
        let own = std::env::current_exe().unwrap_or_default();
        let folder = own.parent().unwrap_or(&own).display();
        let mend = format!("Put {folder} first on PATH, or set SEXTANT_BIN={}", own.display());
        self.problem(Problem::error("WRONG_BINARY", message, mend));
    }

    /// After a query there should be one.
    async fn daemon(&mut self, is_expected: bool) {
        let trouble = match host::status().await {
            Ok(host::Status { daemon: Some(daemon), servers, .. }) => {
                return self.row("Daemon", format!("pid {}, {}", daemon.pid, count(servers.len(), "server")));
            }
            Ok(_) if !is_expected => {
                return self.row("Daemon", "not running; it starts on first use");
            }
            Ok(_) => "it did not start".to_owned(),
            Err(why) => why,
        };
        self.row("Daemon", "unavailable");
        let message =
            format!("There is no daemon, so no server is shared or kept warm: {}.", trouble.trim_end_matches('.'));
        let mend = "Run `sextant stop`, or set SEXTANT_RUNTIME_DIR to a writable folder that only you can use.";
        self.problem(Problem::error("DAEMON_UNAVAILABLE", message, mend));
    }
}

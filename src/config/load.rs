//! Reading the settings of one opened folder from all their sources.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::above::{may_take, nearest, repository_top};
use super::document::Document;
use super::options::{COUNT, STRINGS};
use super::section::{Report, Section};
use super::settings::{
    GATE_BUDGET, HOOK_BUDGET, Home, HookOptions, IDLE_TIMEOUT, LONGEST_GATE, QUERY_TIMEOUT, Settings, YEAR,
};
use super::trust::{self, Consent};
use super::{
    CheckOptions, CheckerSettings, Declaration, IndexOptions, Problem, SearchOptions, ServerSettings, is_secret,
    opencode,
};
use crate::text::uri::real_path;

impl Settings {
    /// Reads the settings afresh. Without a `declaration`, as from a shell, it looks for the plugin's.
    pub fn load(opened: &Path, declaration: Option<&Declaration>) -> Self {
        Self::load_at(opened, declaration, Home::from_environment(), Consent::Given)
    }

    /// For `mcp` and `hook`, which an agent's settings start in whatever folder the agent is in.
    pub fn load_for_agent(opened: &Path) -> Self {
        Self::load_at(opened, None, Home::from_environment(), Consent::Remembered)
    }

    /// Like [`Self::load`], whatever the environment says.
    pub fn load_at(opened: &Path, declaration: Option<&Declaration>, home: Home, consent: Consent) -> Self {
        let opened = real_path(&std::path::absolute(opened).unwrap_or_else(|_| opened.to_owned()));
        let is_trusted = consent == Consent::Given || trust::is_remembered(&opened, &home);
        let mut settings = Self {
            worktree: repository_top(&opened).map(Path::to_owned),
            untrusted: (!is_trusted).then(|| trust::bounds_of(&opened, &home).to_owned()),
            hides_secrets: consent == Consent::Remembered,
            opened,
            config_directory: None,
            home,
            search: SearchOptions::default(),
            user_directories: Vec::new(),
            presets: None,
            query_timeout: QUERY_TIMEOUT,
            hook: HookOptions::default(),
            may_write_external: false,
            idle: IDLE_TIMEOUT,
            max_server_megabytes: None,
            index: IndexOptions::default(),
            servers: BTreeMap::new(),
            checks: CheckOptions::default(),
            checkers: BTreeMap::new(),
            opencode_file: None,
            opencode_plugin: None,
            opencode_lsp: Value::Null,
            origins: Vec::new(),
            problems: Vec::new(),
        };
        let mut report = Report::default();
        report.problems.extend(settings.untrusted.as_deref().map(trust::lacking));
        settings.read_user_file(&mut report);
        let has_search = settings.read_project_file(&mut report);
        settings.read_declaration(declaration, has_search, &mut report);
        let own_directories = settings.config_directory.as_ref().map(|folder| folder.join(".ext-search.json"));
        if let Some(file) = own_directories.filter(|file| settings.may_read_settings(file)) {
            let take = |file: &mut Section| {
                file.allow("$schema");
                file.get("user_dirs", STRINGS)
            };
            settings.user_directories = read(&file, Document::jsonc, &mut report, take).flatten().unwrap_or_default();
        }
        add_defaults(&mut report);
        Self { origins: report.origins, problems: report.problems, ..settings }
    }

    /// Whether a path that the project names may be read for it.
    pub fn is_within_trust(&self, real: &Path) -> bool {
        self.untrusted.as_ref().is_none_or(|top| real.starts_with(top) && !trust::holds_all_projects(top, &self.home))
    }

    /// A mistake in a settings file is quoted, so a link in its place must not lead to just any file.
    pub(super) fn may_read_settings(&self, file: &Path) -> bool {
        let is_a_link = || file.ancestors().take(2).any(Path::is_symlink);
        let may_follow = || Some(real_path(file)).is_some_and(|real| self.is_within_trust(&real) && !is_secret(&real));
        may_take(file, &self.opened) && (!is_a_link() || may_follow())
    }

    /// Where to look for the compilation database that files in external directories need, if there are any.
    pub(super) fn database_from(&self) -> Option<PathBuf> {
        let anchor = self.config_directory.as_ref().unwrap_or(&self.opened);
        let has_external = !self.search.directories.is_empty() || !self.user_directories.is_empty();
        let named = self.search.compile_commands_dir.as_ref().map(|folder| real_path(&anchor.join(folder)));
        named.filter(|folder| self.is_within_trust(folder)).or_else(|| has_external.then(|| self.opened.clone()))
    }

    fn read_user_file(&mut self, report: &mut Report) {
        let Some(path) = self.home.settings.clone() else { return };
        read(&path, Document::toml, report, |file| {
            self.take_shared(file);
            file.table("daemon", |daemon| {
                self.idle = seconds(daemon, "idle_timeout").unwrap_or(self.idle);
                self.max_server_megabytes = daemon.get("max_server_megabytes", COUNT);
            });
            self.may_write_external =
                file.table("edit", |edit| edit.get("external", "true or false")).flatten() == Some(true);
            self.index = file.table("index", IndexOptions::take).unwrap_or_default();
            file.table("servers", |servers| {
                for name in servers.names() {
                    self.servers.extend(servers.table(name, ServerSettings::take).map(|server| (name.into(), server)));
                }
            });
            file.table("checkers", |checkers| {
                for name in checkers.names() {
                    self.checkers
                        .extend(checkers.table(name, CheckerSettings::take).flatten().map(|it| (name.into(), it)));
                }
            });
            let mend = "Move it to the project's sextant.toml, or list your own directories in its .ext-search.json.";
            file.refuse("search", "external directories belong to a project", mend);
        });
    }

    /// Returns whether the file has a `[search]` table.
    fn read_project_file(&mut self, report: &mut Report) -> bool {
        let Some(path) = nearest("sextant.toml", &self.opened).filter(|file| self.may_read_settings(file)) else {
            return false;
        };
        self.config_directory = path.parent().map(Path::to_owned);
        let mend = match &self.home.settings {
            Some(own) => format!("Move it to your own settings file, {}.", own.display()),
            None => "Move it to your own settings file, and name that in SEXTANT_CONFIG.".to_owned(),
        };
        let search = read(&path, Document::toml, report, |file| {
            self.take_shared(file);
            file.refuse("servers", "a project may choose presets but never name a program", &mend);
            file.refuse("checkers", "a project may choose checkers but never name a program", &mend);
            file.refuse("daemon", "one daemon serves all of your projects", &mend);
            file.refuse("edit", "a project cannot let itself write outside", &mend);
            file.refuse("index", "one daemon holds the indexes of all of your projects", &mend);
            file.table("search", SearchOptions::take)
        });
        search.flatten().map(|search| self.search = search).is_some()
    }

    fn take_shared(&mut self, file: &mut Section) {
        self.presets = file.get("presets", STRINGS).or(self.presets.take());
        file.table("check", |check| self.checks.take(check));
        let timeout = file.table("query", |query| seconds(query, "timeout"));
        self.query_timeout = timeout.flatten().unwrap_or(self.query_timeout);
        file.table("hook", |hook| {
            self.hook.budget = seconds(hook, "budget").or(self.hook.budget);
            self.hook.gate = hook.get("gate", "true or false").unwrap_or(self.hook.gate);
            self.hook.gate_budget = seconds(hook, "gate_budget").unwrap_or(self.hook.gate_budget).min(LONGEST_GATE);
        });
    }

    fn read_declaration(&mut self, given: Option<&Declaration>, has_search: bool, report: &mut Report) {
        let Some(declared) = opencode::find(self, given, &mut report.problems) else { return };
        let document = declared.document.as_ref();
        self.opencode_file = document.map(|document| document.path.clone());
        self.opencode_plugin = document.and_then(opencode::plugin_folder);
        self.opencode_lsp = document.map_or(Value::Null, |document| document.value["lsp"].clone());
        let has_options = !declared.options.is_null() && declared.options != json!({});
        // The two sources are never mixed, because each has a config directory of its own.
        if has_search && !(has_options && declared.config_directory.is_some()) {
            return;
        }
        report.origins.retain(|(name, ..)| !name.starts_with("search."));
        self.search = Section::read(&declared.options, document, declared.keys, "search.", report, SearchOptions::take);
        self.config_directory = declared.config_directory;
        if self.config_directory.is_none() && has_options {
            let strict = if self.search.strict_path_restrictions { ", strict_path_restrictions is off," } else { "" };
            let message = format!(
                "There is no config directory: no opencode.json at or above {} declares the plugin. \
                 So paths start at the opened directory{strict} and .ext-search.json is not read.",
                self.opened.display()
            );
            let mend = "Run `sextant init` in the project, and move the options to its opencode.json.";
            report.problems.push(Problem::warning("NO_CONFIG_DIRECTORY", message, mend));
        }
    }
}

/// Reads a file that need not exist.
fn read<T>(
    path: &Path,
    parse: fn(&Path) -> Result<Document, Problem>,
    report: &mut Report,
    take: impl FnOnce(&mut Section) -> T,
) -> Option<T> {
    let document = path.exists().then(|| parse(path))?.map_err(|problem| report.problems.push(problem)).ok()?;
    Some(Section::read(&document.value, Some(&document), Vec::new(), "", report, take))
}

fn seconds(section: &mut Section, key: &'static str) -> Option<Duration> {
    section
        .get_with(key, "a number of seconds, 0 or more", |time: f64| Duration::try_from_secs_f64(time.min(YEAR)).ok())
}

fn add_defaults(report: &mut Report) {
    let defaults = [
        ("search", json!(SearchOptions::default())),
        ("query", json!({"timeout": QUERY_TIMEOUT.as_secs()})),
        ("hook", json!({"budget": HOOK_BUDGET.as_secs(), "gate": true, "gate_budget": GATE_BUDGET.as_secs()})),
        ("edit", json!({"external": false})),
        ("daemon", json!({"idle_timeout": IDLE_TIMEOUT.as_secs()})),
        ("index", json!(IndexOptions::default())),
    ];
    for (table, values) in defaults {
        for (key, value) in values.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            let name = format!("{table}.{key}");
            if report.origins.iter().all(|(set, ..)| *set != name) {
                report.origins.push((name, value.to_string(), None));
            }
        }
    }
    report.origins.sort();
}

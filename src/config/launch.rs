//! From a caller's presets and environment to the exact process to start, and its identity.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::origin::{Origin, Seeker};
use super::packages::fingerprint;
use super::preset::{BUILT_IN, Database, Preset, Quirks, RootRule, fill_in, within_checkout};
use super::program::{self, Places};
use super::signal::Signal;
use super::{CheckOptions, CheckerSettings, Readiness, ServerSettings, Settings, java, may_take, python};
use crate::os::process::variable_name;
use crate::text::uri::real_path;

/// Variables that change what a server resolves. Servers that differ in any other are the same server.
pub const SIGNIFICANT_VARIABLES: [&str; 20] = [
    "PATH",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "PYTHONPATH",
    "NODE_PATH",
    "NODE_OPTIONS",
    "GOFLAGS",
    "GOOS",
    "GOARCH",
    "GOPATH",
    "GOROOT",
    "GOWORK",
    "CARGO_HOME",
    "RUSTUP_TOOLCHAIN",
    "RUSTFLAGS",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "CLANGD_FLAGS",
    "JAVA_HOME",
    "DOTNET_ROOT",
];

/// Those that `is_significant_to_checkers` takes by their prefix, as far as they can be named.
const CHECKER_VARIABLES: [&str; 25] = [
    "CARGO_BUILD_JOBS",
    "CARGO_BUILD_RUSTFLAGS",
    "CARGO_BUILD_TARGET",
    "CARGO_ENCODED_RUSTFLAGS",
    "CARGO_INCREMENTAL",
    "CARGO_NET_OFFLINE",
    "CARGO_TARGET_DIR",
    "CARGO_TERM_COLOR",
    "RUSTC",
    "RUSTC_BOOTSTRAP",
    "RUSTC_WORKSPACE_WRAPPER",
    "RUSTC_WRAPPER",
    "RUSTDOCFLAGS",
    "RUSTUP_HOME",
    "RUST_BACKTRACE",
    "RUST_LOG",
    "RUST_SRC_PATH",
    "RUST_VERSION",
    "CGO_CFLAGS",
    "CGO_CPPFLAGS",
    "CGO_CXXFLAGS",
    "CGO_ENABLED",
    "CGO_LDFLAGS",
    "MYPYPATH",
    "MYPY_CACHE_DIR",
];

/// Where the daemon, the settings, and Sextant's state, cache and servers are.
const PLACE_VARIABLES: [&str; 9] = [
    "SEXTANT_RUNTIME_DIR",
    "SEXTANT_CONFIG",
    "XDG_RUNTIME_DIR",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "XDG_DATA_HOME",
    "APPDATA",
    "LOCALAPPDATA",
];

/// Git sets these for a hook. A server outlives the commit, and must not meet its index.
const HOOK_VARIABLES: [&str; 2] = ["GIT_DIR", "GIT_INDEX_FILE"];

/// What a host that passes on only named variables must pass, for its MCP server to share the work of its hooks.
pub fn variables_to_pass_on() -> impl Iterator<Item = &'static str> {
    PLACE_VARIABLES.into_iter().chain(SIGNIFICANT_VARIABLES).chain(CHECKER_VARIABLES)
}

/// Whether a variable changes what a compiler or a type checker finds.
pub fn is_significant_to_checkers(variable: &str) -> bool {
    SIGNIFICANT_VARIABLES.contains(&variable)
        || ["CARGO_", "RUST", "CGO_", "MYPY"].iter().any(|start| variable.starts_with(start))
}

/// What a front end knows and the daemon does not: its environment and its user's choices.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Caller {
    pub directory: PathBuf,
    env: BTreeMap<String, String>,
    servers: BTreeMap<String, ServerSettings>,
    presets: Option<Vec<String>>,
    /// Set when there are external directories: where to look for the database that their files need too.
    database_from: Option<PathBuf>,
    /// The folders of installed servers, and of what servers keep.
    servers_folder: Option<PathBuf>,
    cache: Option<PathBuf>,
    /// Where conversations are kept.
    pub state: Option<PathBuf>,
    /// Whether the project's own programs may be run.
    pub is_trusted: bool,
    pub checks: CheckOptions,
    pub checkers: BTreeMap<String, CheckerSettings>,
}

/// A process to start.
#[derive(Debug, Clone)]
pub struct Launch {
    pub preset: Arc<Preset>,
    pub command: Vec<String>,
    /// The program's path, or why there is none.
    pub program: Result<PathBuf, String>,
    pub directory: PathBuf,
    pub root: PathBuf,
    pub env: BTreeMap<String, String>,
    pub initialization: Value,
    /// The compilation database that the server is told to use for every file.
    pub database: Option<PathBuf>,
    /// Where that comes from, if the server would have found none by itself.
    pub origin: Option<Origin>,
    /// Sextant's folder for what servers keep.
    cache: PathBuf,
    /// The project's own folder of programs that went to the front of `PATH`.
    environment: Option<PathBuf>,
    /// An LSP client chose it, not a query.
    pub is_clients: bool,
}

impl Caller {
    pub fn new(settings: &Settings) -> Self {
        let text = |text: std::ffi::OsString| text.into_string().ok();
        let variables =
            std::env::vars_os().filter_map(|(name, value)| Some((variable_name(text(name)?), text(value)?)));
        let mut env: BTreeMap<String, String> = variables.collect();
        env.retain(|name, _| !HOOK_VARIABLES.contains(&name.as_str()));
        if let (Some(path), Some(_)) = (env.get_mut("PATH"), &settings.untrusted) {
            // A server starts in the project, so a relative entry leads there too.
            let is_outside = |folder: &PathBuf| folder.is_absolute() && !settings.is_within_trust(&real_path(folder));
            let outside = std::env::join_paths(std::env::split_paths(path).filter(is_outside));
            *path = outside.unwrap_or_default().to_string_lossy().into_owned();
        }
        Self {
            directory: settings.opened.clone(),
            env,
            is_trusted: settings.untrusted.is_none(),
            checks: settings.checks.clone(),
            checkers: settings.checkers.clone(),
            servers: settings.servers.clone(),
            presets: settings.presets.clone(),
            database_from: settings.database_from(),
            servers_folder: settings.home.servers.clone(),
            cache: settings.home.cache.clone(),
            state: settings.home.state.clone(),
        }
    }

    /// Equal for two callers whose checks come out the same.
    pub fn identity(&self) -> String {
        let env: Vec<_> = self.env.iter().filter(|(name, _)| is_significant_to_checkers(name)).collect();
        format!(
            "{env:?} {:?}",
            (&self.servers, &self.presets, &self.database_from, self.is_trusted, &self.checks, &self.checkers)
        )
    }

    /// Sextant's folder for what the checks of one project keep.
    pub fn checks_folder(&self, project: &Path) -> PathBuf {
        self.checks_folders().join(fingerprint(&project.to_string_lossy()))
    }

    fn checks_folders(&self) -> PathBuf {
        self.cache.clone().unwrap_or_else(std::env::temp_dir).join("checks")
    }

    pub fn seeker<'a>(&'a self, kind: &'a Database) -> Seeker<'a> {
        let (opened, disabled) = (&self.directory, &self.checks.disable);
        Seeker { kind, opened, is_trusted: self.is_trusted, disabled, caches: self.checks_folders() }
    }

    /// Where the database for a folder comes from, if a preset's server needs one and would find none.
    pub fn origin(&self, preset: &Preset, folder: &Path) -> Option<Origin> {
        self.seeker(preset.database.as_ref()?).origin(folder)
    }

    /// The built-in presets as the user changed them, after the user's own.
    pub fn all_presets(&self) -> Vec<Preset> {
        let mut presets = BUILT_IN.clone();
        for (name, changes) in &self.servers {
            if !presets.iter().any(|preset| preset.name == *name) {
                let like = changes.command.iter().flatten().next().and_then(|it| BUILT_IN.iter().find(|p| p.runs(it)));
                presets.insert(0, Preset { name: name.clone(), when: None, ..like.cloned().unwrap_or_default() });
            }
            for preset in presets.iter_mut().filter(|preset| preset.name == *name) {
                preset.apply(changes);
            }
        }
        presets.retain(|preset| !preset.command.is_empty());
        presets
    }

    /// The presets from which a query may choose.
    pub fn chosen_presets(&self) -> Vec<Preset> {
        let mut presets = self.all_presets();
        if let Some(names) = &self.presets {
            presets.retain(|preset| names.contains(&preset.name));
            // One that was named needs no other sign, unless its language's usual one was named too.
            let usual: Vec<_> =
                presets.iter().filter(|it| it.when.is_none() && it.navigates != Some(false)).cloned().collect();
            for preset in &mut presets {
                preset.when.take_if(|_| {
                    !usual.iter().any(|it| it.languages.keys().any(|id| preset.languages.contains_key(id)))
                });
            }
        }
        presets
    }

    /// The preset that a command's program chooses, running that command; a plain one where none does.
    pub fn preset_for(&self, command: &[String]) -> Preset {
        let presets = self.all_presets();
        let program = command.first().map_or("", String::as_str);
        let exact = presets.iter().find(|preset| preset.command == command && preset.plugin.is_none());
        // `npx pyright-langserver` and `node .../typescript-language-server` name their server second.
        let named = || command.iter().take(2).find_map(|word| presets.iter().find(|it| it.built_in && it.runs(word)));
        let plain = || {
            let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy().into_owned();
            Preset { name, ..Default::default() }
        };
        Preset { command: command.to_vec(), ..exact.or_else(named).cloned().unwrap_or_else(plain) }
    }

    /// The servers that the words after `sextant proxy` name: presets, or commands that each follow a `--`.
    pub fn presets_for(&self, words: &[String]) -> Result<Vec<Preset>, String> {
        let mut groups = words.split(|word| word == "--");
        let known = self.all_presets();
        let named = groups.next().unwrap_or_default().iter().map(|name| {
            known.iter().find(|preset| preset.name == *name).cloned().ok_or_else(|| {
                let names = known.iter().map(|preset| preset.name.as_str()).collect::<Vec<_>>().join(", ");
                format!("`{name}` is not a preset ({names}). To run a program, put `--` before it")
            })
        });
        let commands = groups.map(|command| match command {
            [] => Err("a server's command must follow each `--`".to_owned()),
            command => Ok(self.preset_for(command)),
        });
        let presets: Vec<Preset> = named.chain(commands).collect::<Result<_, _>>()?;
        if presets.is_empty() { Err("name a preset, or a server's command after `--`".to_owned()) } else { Ok(presets) }
    }

    pub fn has_settings_for(&self, preset: &Preset) -> bool {
        self.servers.contains_key(&preset.name)
    }

    /// How to start a preset for a root. `options` are the client's, which the preset's only fill in.
    pub fn launch(&self, mut preset: Preset, root: &Path, directory: &Path, mut options: Value) -> Launch {
        let mut env = self.env.clone();
        env.extend(preset.env.iter().map(|(name, value)| (variable_name(name.clone()), value.clone())));
        let own = env.get("PATH").map(|path| std::env::split_paths(path).collect::<Vec<_>>()).unwrap_or_default();
        let home = std::env::home_dir();
        let above = within_checkout(root)
            .take_while(|it| *it == root || !home.as_ref().is_some_and(|home| home.starts_with(it)));
        let mut folders = above.flat_map(|above| preset.path.iter().map(move |folder| above.join(folder)));
        let environment = folders.find(|folder| folder.is_dir() && may_take(folder, root));
        let environment = environment.filter(|_| self.is_trusted && !env.contains_key("VIRTUAL_ENV"));
        drop(folders);
        let first = environment.iter().filter(|it| !own.contains(it));
        if let (Some(_), Ok(path)) = (&environment, std::env::join_paths(first.chain(&own))) {
            env.insert("PATH".into(), path.to_string_lossy().into_owned());
        }
        fill_in(&mut options, &preset.initialization);
        match preset.quirks {
            Some(Quirks::Jdtls) => java::add_build_tools(&mut env, &mut options, root),
            Some(Quirks::Pyright | Quirks::Python) => {
                python::add_package_folders(&mut preset, &mut env, root, self.is_trusted);
            }
            _ => {}
        }
        let (servers, is_trusted) = (self.servers_folder.as_deref(), self.is_trusted);
        let places = Places { root, directory, path: &own, servers, is_trusted };
        let program = program::find(&preset, &places).map(|found| {
            found.prefix.iter().for_each(|prefix| prefix.activate(&mut env));
            if let Some(location) = found.plugin {
                let languages: Vec<_> = preset.languages.keys().filter(|id| !id.contains("script")).collect();
                let plugin =
                    json!({"name": preset.plugin, "location": location.to_string_lossy(), "languages": languages});
                fill_in(&mut options, &json!({"plugins": [plugin]}));
            }
            if let Some((module, rules)) = found.module.zip(preset.module_rules()) {
                let nested = |inner: Value, key: &String| json!({key: inner});
                fill_in(&mut options, &rules.module_option.iter().rev().fold(json!(module.to_string_lossy()), nested));
            }
            found.path
        });
        let (mut database, mut origin) = (None, None);
        if let Some(wanted) = &preset.database {
            let more = env.get(&wanted.flags_variable).map_or("", String::as_str).split_whitespace();
            let words: Vec<&str> = more.chain(preset.command.iter().map(String::as_str)).collect();
            let given = value_of(&wanted.flag, &words).map(|folder| folder.trim_matches(['"', '\'']));
            let given = given.or(options[&wanted.option].as_str()).map(|it| directory.join(it).join(&wanted.file));
            let found = self.database_from.as_ref().and_then(|from| wanted.find(root).or_else(|| wanted.find(from)));
            origin = (given.is_none() && found.is_none()).then(|| self.origin(&preset, root)).flatten();
            let found = found.or_else(|| Some(origin.as_ref()?.database.clone()));
            if let (None, Some(folder)) = (&given, found.as_deref().and_then(Path::parent)) {
                fill_in(&mut options, &json!({&wanted.option: folder.to_string_lossy()}));
            }
            database = given.or(found);
        }
        Launch {
            program,
            cache: self.cache.clone().unwrap_or_else(std::env::temp_dir),
            command: preset.command.clone(),
            preset: Arc::new(preset),
            directory: directory.to_owned(),
            root: root.to_owned(),
            env,
            initialization: options,
            database,
            origin,
            environment,
            is_clients: false,
        }
    }
}

impl Preset {
    pub fn apply(&mut self, changes: &ServerSettings) {
        if let Some(command) = &changes.command {
            self.command = command.clone();
        }
        if let Some(extensions) = &changes.extensions {
            self.set_extensions(extensions);
        }
        if let Some(markers) = &changes.root_markers {
            self.roots = vec![RootRule::Nearest(markers.clone())];
        }
        if let Some(id) = &changes.language_id {
            self.languages =
                [(id.clone(), std::mem::take(&mut self.languages).into_values().flatten().collect())].into();
        }
        match &changes.ready {
            Some(Readiness::Word(_)) => (self.ready, self.answers_when_ready) = (None, true),
            Some(Readiness::Notification { method, on, off }) => self.ready = Signal::new(method, on, off.as_deref()),
            None => {}
        }
        self.syntax = changes.syntax.clone().or(self.syntax.take());
        self.fence = changes.fence.clone().or(self.fence.take());
        self.env.extend(changes.env.clone());
        let mut settings = changes.settings.clone().unwrap_or_default();
        fill_in(&mut settings, &self.settings);
        self.settings = settings;
        let mut options = changes.initialization.clone().unwrap_or_default();
        fill_in(&mut options, &self.initialization);
        self.initialization = options;
    }
}

impl Launch {
    /// An editor's server finds its own database, or does without, as it would with no proxy.
    pub fn forget_origin(&mut self) {
        if let Some((_, kind)) = self.origin.take().zip(self.preset.database.as_ref()) {
            self.database = None;
            self.initialization.as_object_mut().into_iter().for_each(|options| _ = options.remove(&kind.option));
        }
    }

    /// Whether its server has the database that another launch would give one, or one that its client chose.
    pub fn has_database_of(&self, other: &Self) -> bool {
        self.origin == other.origin || (self.origin.is_none() && self.database.is_some())
    }

    pub fn arguments(&self) -> impl Iterator<Item = String> {
        self.command.iter().skip(1).map(|word| self.expanded(word))
    }

    /// The environment in which it, or a tool of its language, writes nothing into the project. It renews the copies.
    pub fn private_environment(&self) -> BTreeMap<String, String> {
        let mut env = self.env.clone();
        for name in &self.preset.private.copies {
            let copy = self.own_folder().join(name);
            if let Ok(content) = std::fs::read(self.root.join(name))
                && std::fs::read(&copy).ok().as_ref() != Some(&content)
            {
                _ = std::fs::write(copy, content);
            }
        }
        env.extend(self.preset.private.env.iter().map(|(name, value)| (name.clone(), self.expanded(value))));
        env
    }

    /// The `initializationOptions` as the server gets them.
    pub fn options(&self) -> Value {
        let mut options = self.initialization.clone();
        for value in options.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()) {
            if let Value::String(text) = value {
                *text = self.expanded(text);
            }
        }
        options
    }

    fn expanded(&self, text: &str) -> String {
        if !text.contains("{cache}") {
            return text.to_owned();
        }
        text.replace("{cache}", &self.own_folder().to_string_lossy())
    }

    /// What `{cache}` stands for: a folder that no other server uses.
    pub fn own_folder(&self) -> PathBuf {
        let name = format!("{}-{}", self.preset.name, fingerprint(&format!("{:?} {}", self.root, self.identity())));
        let folder = self.cache.join(name);
        _ = std::fs::create_dir_all(&folder);
        folder
    }

    /// Whether its root takes in a folder whose own project, if it has one, is at `marked`.
    pub fn serves(&self, folder: &Path, marked: Option<&Path>) -> bool {
        let is_its_project = self.preset.finds_projects || marked.is_none_or(|marked| self.root.starts_with(marked));
        is_its_project && within_checkout(folder).any(|above| above == self.root)
    }

    /// Equal for two launches of the same program with the same arguments.
    pub fn program_identity(&self) -> String {
        let program = self.program.as_deref().map(real_path);
        // A relative path among the arguments means another file in another folder.
        let files = self.command.iter().skip(1).map(|word| self.directory.join(word)).filter(|it| it.is_file());
        format!("{program:?} {:?} {:?}", self.command.get(1..), files.map(|it| real_path(&it)).collect::<Vec<_>>())
    }

    /// Equal for two launches that one process can serve, roots aside.
    pub fn identity(&self) -> String {
        self.identity_without("")
    }

    /// Whether the two differ at most in a `PATH` on which both found the same program.
    pub fn is_close_to(&self, other: &Self) -> bool {
        self.identity_without("PATH") == other.identity_without("PATH")
    }

    fn identity_without(&self, variable: &str) -> String {
        let matters = |name: &str| {
            name != variable && (SIGNIFICANT_VARIABLES.contains(&name) || self.preset.env.contains_key(name))
        };
        let env: Vec<_> = self.env.iter().filter(|(name, _)| matters(name)).collect();
        let mut options = if self.initialization.is_null() { json!({}) } else { self.initialization.clone() };
        options.sort_all_objects();
        let Preset { settings, ready, answers_when_ready, fence, .. } = &*self.preset;
        let rules = (ready.as_ref().map(Signal::rule), answers_when_ready, fence);
        format!("{} {env:?} {:?} {options} {settings} {rules:?}", self.program_identity(), self.environment)
    }
}

/// The last value of a flag that is written `--flag=value` or `--flag value`, with one dash or two.
fn value_of<'w>(flag: &str, words: &[&'w str]) -> Option<&'w str> {
    words.iter().enumerate().rev().find_map(|(index, word)| {
        match word.strip_prefix('-')?.trim_start_matches('-').strip_prefix(flag)? {
            "" => words.get(index + 1).copied(),
            rest => rest.strip_prefix('='),
        }
    })
}

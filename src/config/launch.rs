//! From a caller's presets and environment to the exact process to start, and its identity.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::preset::{BUILT_IN, Preset, RootRule, within_checkout};
use super::{ServerSettings, Settings};
use crate::text::uri::real_path;

/// Variables that change what a server resolves. Servers that differ in any other are the same server.
const SIGNIFICANT: [&str; 18] = [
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
];

/// What a front end knows and the daemon does not: its environment and its user's choices.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Caller {
    pub directory: PathBuf,
    env: BTreeMap<String, String>,
    servers: BTreeMap<String, ServerSettings>,
    presets: Option<Vec<String>>,
    /// Set when there are external directories: where to look for the database that their files need too.
    database_from: Option<PathBuf>,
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
    /// The project's own folder of programs that went to the front of `PATH`.
    environment: Option<PathBuf>,
    /// An LSP client chose it, not a query.
    pub is_clients: bool,
}

impl Caller {
    pub fn new(settings: &Settings) -> Self {
        let text = |text: std::ffi::OsString| text.into_string().ok();
        Self {
            directory: settings.opened.clone(),
            env: std::env::vars_os().filter_map(|(name, value)| Some((text(name)?, text(value)?))).collect(),
            servers: settings.servers.clone(),
            presets: settings.presets.clone(),
            database_from: settings.database_from(),
        }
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
        }
        presets
    }

    /// The preset that a command's program chooses, running that command; a plain one where none does.
    pub fn preset_for(&self, command: &[String]) -> Preset {
        let presets = self.all_presets();
        let program = command.first().map_or("", String::as_str);
        let exact = presets.iter().find(|preset| preset.command == command);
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
    pub fn launch(&self, preset: Preset, root: &Path, directory: &Path, mut options: Value) -> Launch {
        let mut env = self.env.clone();
        env.extend(preset.env.clone());
        let own = env.get("PATH").map(|path| std::env::split_paths(path).collect::<Vec<_>>()).unwrap_or_default();
        let home = std::env::home_dir();
        let above = within_checkout(root)
            .take_while(|it| *it == root || !home.as_ref().is_some_and(|home| home.starts_with(it)));
        let mut folders = above.flat_map(|above| preset.path.iter().map(move |folder| above.join(folder)));
        let environment = folders.find(|it| it.is_dir()).filter(|_| !env.contains_key("VIRTUAL_ENV"));
        drop(folders);
        let first = environment.iter().filter(|it| !own.contains(it));
        if let (Some(_), Ok(path)) = (&environment, std::env::join_paths(first.chain(&own))) {
            env.insert("PATH".into(), path.to_string_lossy().into_owned());
        }
        fill_in(&mut options, &preset.initialization);
        let mut database = None;
        if let Some(wanted) = &preset.database {
            let more = env.get(&wanted.flags_variable).map_or("", String::as_str).split_whitespace();
            let words: Vec<&str> = more.chain(preset.command.iter().map(String::as_str)).collect();
            let given = value_of(&wanted.flag, &words).map(|folder| folder.trim_matches(['"', '\'']));
            let given = given.or(options[&wanted.option].as_str()).map(|it| directory.join(it).join(&wanted.file));
            let found = self.database_from.as_ref().and_then(|from| wanted.find(root).or_else(|| wanted.find(from)));
            if let (None, Some(folder)) = (&given, found.as_deref().and_then(Path::parent)) {
                fill_in(&mut options, &json!({&wanted.option: folder.to_string_lossy()}));
            }
            database = given.or(found);
        }
        Launch {
            program: find_program(&preset, root, directory, own),
            command: preset.command.clone(),
            preset: Arc::new(preset),
            directory: directory.to_owned(),
            root: root.to_owned(),
            env,
            initialization: options,
            database,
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
        self.env.extend(changes.env.clone());
        let mut options = changes.initialization.clone().unwrap_or_default();
        fill_in(&mut options, &self.initialization);
        self.initialization = options;
    }
}

impl Launch {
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
        let matters =
            |name: &str| name != variable && (SIGNIFICANT.contains(&name) || self.preset.env.contains_key(name));
        let env: Vec<_> = self.env.iter().filter(|(name, _)| matters(name)).collect();
        let mut options = if self.initialization.is_null() { json!({}) } else { self.initialization.clone() };
        options.sort_all_objects();
        format!("{} {env:?} {:?} {options}", self.program_identity(), self.environment)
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

/// Adds the keys of `defaults` that `options` leaves out.
pub fn fill_in(options: &mut Value, defaults: &Value) {
    match (options, defaults) {
        (Value::Object(options), Value::Object(defaults)) => {
            for (key, default) in defaults {
                fill_in(options.entry(key).or_insert(Value::Null), default);
            }
        }
        (options @ Value::Null, defaults) => *options = defaults.clone(),
        _ => {}
    }
}

fn find_program(preset: &Preset, root: &Path, directory: &Path, path: Vec<PathBuf>) -> Result<PathBuf, String> {
    let program = preset.command.first().ok_or("the server's command is empty")?;
    let local: Vec<_> = root.ancestors().flat_map(|above| preset.local.iter().map(move |it| above.join(it))).collect();
    // A preset that the project's own version chose must run that version.
    let folders = if preset.when.is_some() { [local, path] } else { [path, local] };
    let folders = std::env::join_paths(folders.concat()).ok();
    let is_default = BUILT_IN.iter().any(|built_in| built_in.command.first() == Some(program));
    let mut names = std::iter::once(program).chain(preset.programs.iter().filter(|_| is_default));
    names.find_map(|name| which::which_in(name, folders.as_ref(), directory).ok()).ok_or_else(|| {
        match &preset.install {
            Some(install) => format!("the language server `{program}` was not found. Install it: {install}"),
            None => format!("the language server `{program}` was not found. Install it, or put its folder on PATH"),
        }
    })
}

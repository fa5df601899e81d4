//! Layering the settings files.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use etcetera::BaseStrategy;
use serde_json::Value;

use super::{CheckOptions, CheckerSettings, IndexOptions, Problem, SearchOptions, ServerSettings};
use crate::text::uri::real_path;

pub const QUERY_TIMEOUT: Duration = Duration::from_secs(60);
pub const HOOK_BUDGET: Duration = Duration::from_secs(3);
/// Unless a budget is set, a check that takes longer than this is not waited for.
pub(super) const HOOK_PATIENCE: Duration = Duration::from_millis(450);
pub const GATE_BUDGET: Duration = Duration::from_secs(120);
/// It fits the ten minutes that `init` gives the hook at a stop.
pub(super) const LONGEST_GATE: Duration = Duration::from_secs(590);
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(600);
/// Longer times mean this one, so that adding them to a clock cannot overflow.
pub(super) const YEAR: f64 = 365.0 * 24.0 * 3600.0;

/// Everything that is set for one opened directory.
#[derive(Debug, Clone)]
pub struct Settings {
    pub opened: PathBuf,
    pub worktree: Option<PathBuf>,
    pub config_directory: Option<PathBuf>,
    pub home: Home,
    /// For a project that is not trusted: its top folder. Nothing in it is run, and nothing outside it is read for it.
    pub untrusted: Option<PathBuf>,
    /// Answers go to a model past its host's own rules for files, so they must hold no credentials.
    pub hides_secrets: bool,
    pub search: SearchOptions,
    /// This machine's own external directories, from `.ext-search.json`.
    pub user_directories: Vec<String>,
    /// When present, only these presets are used.
    pub presets: Option<Vec<String>>,
    pub query_timeout: Duration,
    pub hook: HookOptions,
    /// Whether a rename or a move may write in external directories.
    pub may_write_external: bool,
    pub idle: Duration,
    /// For all servers together. Without it, half of the machine's memory.
    pub max_server_megabytes: Option<u64>,
    pub index: IndexOptions,
    pub servers: BTreeMap<String, ServerSettings>,
    pub checks: CheckOptions,
    pub checkers: BTreeMap<String, CheckerSettings>,
    /// The `opencode.json` that declares the plugin.
    pub opencode_file: Option<PathBuf>,
    /// The folder from which it loads the plugin.
    pub opencode_plugin: Option<PathBuf>,
    /// Its `lsp` key.
    pub opencode_lsp: Value,
    /// Each setting in force, its value, and its file; a default has no file.
    pub origins: Vec<(String, String, Option<PathBuf>)>,
    pub problems: Vec<Problem>,
}

/// The user's own places, as the environment names them.
#[derive(Debug, Clone, Default)]
pub struct Home {
    pub folder: Option<PathBuf>,
    /// The user's settings file, which need not exist.
    pub settings: Option<PathBuf>,
    /// The folder of OpenCode's global settings.
    pub opencode: Option<PathBuf>,
    /// Where the journals of writes and the trusted projects are kept.
    pub state: Option<PathBuf>,
    /// Where `sextant install` puts servers.
    pub servers: Option<PathBuf>,
    /// Where servers keep their indexes.
    pub cache: Option<PathBuf>,
}

#[derive(Debug, Clone)]
pub struct HookOptions {
    pub(super) budget: Option<Duration>,
    /// Whether an agent that wants to stop is sent back for its errors.
    pub gate: bool,
    pub gate_budget: Duration,
}

impl Default for HookOptions {
    fn default() -> Self {
        Self { budget: None, gate: true, gate_budget: GATE_BUDGET }
    }
}

impl HookOptions {
    /// How long a hook may keep an agent waiting after a tool.
    pub fn budget(&self) -> Duration {
        self.budget.unwrap_or(HOOK_BUDGET)
    }

    /// How long a check may be expected to take, and still be waited for.
    pub fn patience(&self) -> Duration {
        self.budget.unwrap_or(HOOK_PATIENCE)
    }
}

impl Home {
    pub fn state_folder() -> Option<PathBuf> {
        let places = etcetera::choose_base_strategy().ok()?;
        Some(places.state_dir().unwrap_or_else(|| places.data_dir()).join("sextant"))
    }

    pub(super) fn from_environment() -> Self {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let folder = etcetera::home_dir().ok().map(|folder| real_path(&folder));
        let usual = || Some(etcetera::choose_base_strategy().ok()?.config_dir().join("sextant").join("config.toml"));
        // OpenCode follows XDG on every system.
        let xdg = variable("XDG_CONFIG_HOME").or_else(|| Some(folder.as_ref()?.join(".config")));
        Self {
            settings: variable("SEXTANT_CONFIG").or_else(usual),
            opencode: xdg.map(|xdg| xdg.join("opencode")),
            state: Self::state_folder(),
            servers: etcetera::choose_base_strategy().ok().map(|it| it.data_dir().join("sextant").join("servers")),
            cache: etcetera::choose_base_strategy().ok().map(|it| it.cache_dir().join("sextant")),
            folder,
        }
    }
}

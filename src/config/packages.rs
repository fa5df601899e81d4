//! The packages from which `sextant install` makes a server, and where it puts them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sha2::{Digest, Sha256};

/// Written last, so a folder without it is an install that was cut short.
const DONE: &str = "sextant-installed";

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Packages {
    pub manager: Manager,
    /// With exact versions, as the manager writes them.
    pub names: Vec<String>,
    /// What the server needs in its environment. `{prefix}` is the folder.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// Faults of the packages, mended after they are unpacked.
    #[serde(default)]
    pub mends: Vec<Mend>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Manager {
    Npm,
    Pip,
    Conda,
    Go,
}

/// Bytes to write at an offset of a file, where `old` must stand. Without `old`, the file may be missing.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mend {
    pub file: String,
    /// What `sextant install` tells the user of it.
    pub purpose: String,
    #[serde(default)]
    pub at: usize,
    #[serde(default)]
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

/// The folder of one set of packages. Presets that have the same set share it.
#[derive(Debug, Clone)]
pub struct Prefix<'p> {
    pub folder: PathBuf,
    pub packages: &'p Packages,
}

impl Packages {
    /// `servers` is Sextant's folder for them all.
    pub fn prefix(&self, servers: &Path) -> Prefix<'_> {
        let first = self.names.first().map_or("", |name| name.rsplit('/').next().unwrap_or(name));
        let name = first.split(['@', '=']).next().unwrap_or(first);
        let folder = servers.join(format!("{name}-{}", fingerprint(&self.names.join(" "))));
        Prefix { folder, packages: self }
    }
}

impl Prefix<'_> {
    pub fn marker(&self) -> PathBuf {
        self.folder.join(DONE)
    }

    pub fn is_installed(&self) -> bool {
        self.marker().is_file()
    }

    /// The folders of its programs.
    pub fn programs(&self) -> Vec<PathBuf> {
        let names: &[&str] = match self.packages.manager {
            Manager::Npm => &["node_modules/.bin"],
            Manager::Pip | Manager::Conda | Manager::Go => &["bin", "Scripts", "Library/bin"],
        };
        names.iter().map(|name| self.folder.join(name)).filter(|folder| folder.is_dir()).collect()
    }

    /// Gives a server what activating its environment would. Python's servers must not find the interpreter here.
    pub(super) fn activate(&self, env: &mut BTreeMap<String, String>) {
        let folder = self.folder.to_string_lossy();
        let mut own: BTreeMap<_, _> =
            self.packages.env.iter().map(|(name, value)| (name.clone(), value.replace("{prefix}", &folder))).collect();
        if self.packages.manager == Manager::Conda {
            let more = own.remove("PATH").map(PathBuf::from);
            let usual = env.get("PATH").into_iter().flat_map(std::env::split_paths);
            let path = std::env::join_paths(more.into_iter().chain(self.programs()).chain(usual)).unwrap_or_default();
            own.extend([("PATH".into(), path.to_string_lossy().into()), ("CONDA_PREFIX".into(), folder.into())]);
        }
        env.extend(own);
    }
}

/// A few characters that stand for a text, the same in every release.
pub fn fingerprint(text: &str) -> String {
    Sha256::digest(text).iter().take(6).map(|byte| format!("{byte:02x}")).collect()
}

impl Manager {
    /// The names under which it may be on `PATH`.
    pub fn programs(self) -> &'static [&'static str] {
        match self {
            Self::Npm => &["npm"],
            Self::Pip if cfg!(windows) => &["py", "python"],
            Self::Pip => &["python3", "python"],
            Self::Conda => &["micromamba", "mamba", "conda"],
            Self::Go => &["go"],
        }
    }
}

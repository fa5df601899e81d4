//! Python's servers find the environment's packages once.

use std::path::{Path, PathBuf};

use super::Quirks;
use crate::config::Launch;
use crate::lang::Source;

pub struct Python;

impl Quirks for Python {
    fn inputs(&self, launch: &Launch, _: &Source) -> Vec<PathBuf> {
        site_packages(launch)
    }
}

/// The folders of the packages that are installed for the interpreter of its environment.
pub fn site_packages(launch: &Launch) -> Vec<PathBuf> {
    let path = launch.env.get("PATH").map(|path| std::env::split_paths(path).collect::<Vec<_>>()).unwrap_or_default();
    let has_python =
        |folder: &&PathBuf| ["python3", "python", "python.exe"].iter().any(|name| folder.join(name).is_file());
    let on_path = path.iter().find(has_python).and_then(|folder| folder.parent());
    let named = ["VIRTUAL_ENV", "CONDA_PREFIX"].iter().filter_map(|name| launch.env.get(*name)).map(Path::new);
    let packages = |prefix: &Path| {
        let versions = std::fs::read_dir(prefix.join("lib")).into_iter().flatten().flatten();
        let versions = versions.filter(|entry| entry.file_name().to_string_lossy().starts_with("python"));
        let folders = versions.map(|entry| entry.path()).chain([prefix.join("Lib")]);
        folders.map(|folder| folder.join("site-packages")).collect::<Vec<_>>()
    };
    named.chain(on_path).flat_map(packages).collect()
}

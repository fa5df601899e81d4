//! One Python project's folder, as any of its checkers sees it.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet};
use serde_json::Value;
use tokio::process::Command;

use super::files::{has_extension, has_name};
use super::project::Project;
use super::{Files, Job, hash_of};
use crate::backend::site_packages;
use crate::config::{Launch, parse_jsonc};
use crate::text::read_source;
use crate::text::uri::real_path;
use crate::wire::each;

/// Each checker with its own settings files, in the order of choice for a project that configures several.
pub const CHECKERS: [(&str, &[&str]); 5] = [
    ("mypy", &["mypy.ini", ".mypy.ini"]),
    ("ty", &["ty.toml"]),
    ("pyrefly", &["pyrefly.toml"]),
    ("basedpyright", &[]),
    ("pyright", &["pyrightconfig.json"]),
];

pub const SHARED_SETTINGS: [&str; 3] = ["pyproject.toml", "setup.cfg", ".python-version"];

/// One project's folder, as any of the checkers sees it.
#[derive(Clone)]
pub(super) struct Root {
    pub folder: PathBuf,
    /// Those below it that are projects of their own.
    inner: Vec<PathBuf>,
    /// Files that its settings extend.
    bases: Vec<PathBuf>,
    /// `None` where the settings do not say which files to check.
    included: Option<GlobSet>,
    site_packages: Vec<PathBuf>,
    python_path: Vec<PathBuf>,
}

pub(super) fn is_python(path: &Path) -> bool {
    has_extension(path, &["py", "pyi"])
}

pub fn is_own_settings(path: &Path) -> bool {
    CHECKERS.iter().any(|(_, names)| has_name(path, names))
}

/// The project's own folders on Python's path, as an editable install or `PYTHONPATH` puts them there.
pub fn python_path(launch: &Launch, is_own: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let installed =
        site_packages(launch).into_iter().flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let listed = installed.filter(|file| has_extension(file, &["pth"])).flat_map(|file| {
        let text = read_source(&file).unwrap_or_default();
        text.lines().filter(|line| !line.is_empty()).map(|line| file.with_file_name("").join(line)).collect::<Vec<_>>()
    });
    let named = launch.env.get("PYTHONPATH").into_iter().flat_map(std::env::split_paths);
    let folders = named.chain(listed).map(|folder| real_path(&launch.directory.join(folder)));
    folders.filter(|folder| folder.is_dir() && is_own(folder)).collect()
}

impl Root {
    pub fn new(project: &Project, folder: &Path, inner: Vec<PathBuf>) -> Self {
        let launch = project.launch("pyright", "python3", folder);
        let python_path = python_path(&launch, |path| !project.files.workspace.is_dependency(path));
        let (mut bases, mut included) = (Vec::<PathBuf>::new(), None);
        let mut next = ["pyrightconfig.json", "pyproject.toml"]
            .map(|name| folder.join(name))
            .into_iter()
            .find(|file| file.is_file());
        while let Some(file) = next.take().filter(|file| !bases.contains(file)) {
            let settings = pyright_settings(&file);
            included = included.or_else(|| globs(&settings["include"], file.parent()?));
            next = settings["extends"].as_str().map(|base| real_path(&file.with_file_name(base)));
            bases.push(file);
        }
        Self { folder: folder.to_owned(), inner, bases, included, site_packages: site_packages(&launch), python_path }
    }

    pub fn may_read(path: &Path) -> bool {
        is_python(path)
            || is_own_settings(path)
            || has_name(path, &SHARED_SETTINGS)
            || has_name(path, &["py.typed"])
            || has_extension(path, &["json", "toml", "ipynb"])
    }

    pub fn is_settings(&self, path: &Path) -> bool {
        let is_named = || is_own_settings(path) || has_name(path, &SHARED_SETTINGS);
        (path.parent().is_some_and(|folder| self.folder.starts_with(folder)) && is_named())
            || has_name(path, &["py.typed"])
            || self.bases.iter().any(|base| base == path)
    }

    pub fn owns(&self, path: &Path) -> bool {
        is_python(path) && path.starts_with(&self.folder) && !self.inner.iter().any(|inner| path.starts_with(inner))
    }

    /// Files on pyright's command line take the place of its `include`.
    pub fn is_included(&self, path: &Path) -> bool {
        self.included.as_ref().is_none_or(|globs| globs.is_match(path))
    }

    pub fn packages(&self, files: &Files) -> u64 {
        let marks =
            |name: &str| [".dist-info", ".egg-info", ".pth", ".py", ".pyi"].iter().any(|end| name.ends_with(end));
        hash_of(self.site_packages.iter().map(|folder| files.hash_of_packages(folder, &marks)).collect::<Vec<_>>())
    }

    /// Has an editable install of the project mean the mirror's files.
    pub fn lead_into_mirror(&self, job: &Job, command: &mut Command) {
        let others = job.about.env.get("PYTHONPATH").into_iter().flat_map(std::env::split_paths);
        let folders = std::env::join_paths(self.python_path.iter().map(|folder| job.path(folder)).chain(others));
        if let Some(folders) = folders.ok().filter(|_| !self.python_path.is_empty()) {
            command.env("PYTHONPATH", folders);
        }
    }
}

pub fn pyright_settings(file: &Path) -> Value {
    if !has_extension(file, &["toml"]) {
        return parse_jsonc(file).unwrap_or_default();
    }
    let all: Value = read_source(file).ok().and_then(|text| toml::from_str(&text).ok()).unwrap_or_default();
    all["tool"].get("basedpyright").unwrap_or(&all["tool"]["pyright"]).clone()
}

pub fn globs(patterns: &Value, folder: &Path) -> Option<GlobSet> {
    let base = globset::escape(&folder.to_string_lossy().replace('\\', "/"));
    let whole = |pattern: &str| match pattern.trim_start_matches("./").trim_end_matches('/') {
        "." | "" => base.clone(),
        inner => format!("{base}/{inner}"),
    };
    let patterns: Vec<String> = each(patterns).iter().filter_map(Value::as_str).map(whole).collect();
    let globs = patterns.iter().flat_map(|pattern| [Glob::new(pattern), Glob::new(&format!("{pattern}/**"))]).flatten();
    GlobSet::new(globs).ok().filter(|_| !patterns.is_empty())
}

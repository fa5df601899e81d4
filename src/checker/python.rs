//! Python: which folders are projects, and which checker each one uses.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{Glob, GlobSet};
use regex::Regex;
use serde_json::Value;
use tokio::process::Command;

use super::files::{has_extension, has_name};
use super::find::{Found, Project, is_test_data};
use super::mypy::Mypy;
use super::{About, Build, Files, Job, hash_of, plain};
use crate::backend::site_packages;
use crate::config::{Launch, nearest, parse_jsonc};
use crate::project::Workspace;
use crate::text::read_source;
use crate::text::uri::real_path;
use crate::wire::each;

/// Each checker with its own settings files, in the order of choice for a project that configures several.
const CHECKERS: [(&str, &[&str]); 5] = [
    ("mypy", &["mypy.ini", ".mypy.ini"]),
    ("ty", &["ty.toml"]),
    ("pyrefly", &["pyrefly.toml"]),
    ("basedpyright", &[]),
    ("pyright", &["pyrightconfig.json"]),
];
const SHARED_SETTINGS: [&str; 3] = ["pyproject.toml", "setup.cfg", ".python-version"];
const OTHER_MARKERS: [&str; 3] = ["setup.py", "requirements.txt", "Pipfile"];

/// One project's folder, as any of the checkers sees it.
#[derive(Clone)]
pub(super) struct Root {
    folder: PathBuf,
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

pub(super) fn find(project: &Project, found: &mut Found) {
    if !project.wants("py") || !project.files.all().iter().any(|path| is_python(path)) {
        return;
    }
    let is_marker = |path: &&PathBuf| {
        is_own_settings(path) || has_name(path, &SHARED_SETTINGS[..2]) || has_name(path, &OTHER_MARKERS)
    };
    let marked = project.files.all().iter().filter(is_marker).filter_map(|path| path.parent());
    let marked: BTreeSet<&Path> =
        marked.filter(|folder| !is_test_data(folder, project.root)).chain([project.root]).collect();
    let mut roots: Vec<(&Path, Vec<&str>)> = Vec::new();
    for folder in marked.into_iter().filter(|folder| project.files.below(folder).any(|path| is_python(path))) {
        let (named, outer) = (named_in(project, folder), roots.iter().rfind(|(outer, _)| folder.starts_with(outer)));
        let is_a_package = ["pyproject.toml", "setup.py"].iter().any(|name| folder.join(name).is_file());
        if !named.is_empty() || outer.is_none_or(|(_, named)| named.is_empty() && is_a_package) {
            roots.push((folder, named));
        }
    }
    for (folder, named) in &roots {
        let inner = roots.iter().map(|(other, _)| *other).filter(|other| other != folder && other.starts_with(folder));
        let root = Root::new(project, folder, inner.map(Path::to_owned).collect());
        let preferred = project
            .caller
            .checks
            .prefer
            .iter()
            .map(String::as_str)
            .filter(|name| CHECKERS.iter().any(|(own, _)| own == name));
        let wanted: Vec<&str> = preferred.chain(named.iter().copied()).filter(|name| project.allows(name)).collect();
        let own = wanted.iter().find_map(|name| build(project, name, &root, None));
        let lacking = wanted.first().filter(|_| own.is_none());
        lacking.into_iter().for_each(|name| found.lacks(name, folder, "it is not installed"));
        let stands_in_for = lacking.filter(|name| !name.ends_with("pyright")).map(|name| (*name).to_owned());
        found.builds.extend(own.or_else(|| build(project, "pyright", &root, stands_in_for)));
    }
}

fn is_own_settings(path: &Path) -> bool {
    CHECKERS.iter().any(|(_, names)| has_name(path, names))
}

/// The checkers that a folder has settings for, and then those that it only depends on.
fn named_in(project: &Project, folder: &Path) -> Vec<&'static str> {
    let text_of = |name: &str| project.files.source(&folder.join(name)).text.to_string();
    let settings = text_of("pyproject.toml") + "\n" + &text_of("setup.cfg");
    let requirements = ["requirements.txt", "requirements-dev.txt", "dev-requirements.txt"].map(text_of).join("\n");
    let is_configured = |(name, files): &&(&str, &[&str])| {
        let is_its_table = |line: &str| {
            [format!("[tool.{name}]"), format!("[tool.{name}."), format!("[[tool.{name}."), format!("[{name}]")]
                .iter()
                .any(|head| line.starts_with(head))
        };
        files.iter().any(|file| folder.join(file).is_file()) || settings.lines().map(str::trim_start).any(is_its_table)
    };
    let is_required = |(name, _): &&(&str, &[&str])| {
        let pattern = || Regex::new(&format!(r#"(?m)(?:^|["']){name}(?:\s*[<>=~]=?|["']\s*[,\]]|\s*$)"#)).ok();
        [&settings, &requirements]
            .iter()
            .any(|text| text.contains(name) && pattern().is_some_and(|it| it.is_match(text)))
    };
    CHECKERS.iter().filter(is_configured).chain(CHECKERS.iter().filter(is_required)).map(|(name, _)| *name).collect()
}

fn build(project: &Project, name: &str, root: &Root, replaces: Option<String>) -> Option<Arc<dyn Build>> {
    let preset = if name == "mypy" { "pyright" } else { name };
    let mut launch = project.launch(preset, name, &root.folder);
    if name == "mypy" {
        launch.program = launch.program.and_then(|mypy| interpreter_of(&mypy).ok_or_else(String::new));
    } else if launch.program.is_err() {
        // Its command lies beside its server, in the package of both.
        let server = real_path(&project.server(preset, &root.folder).program.ok()?);
        launch.program = nearest(&format!("node_modules/.bin/{name}"), &server).ok_or_else(String::new);
    }
    let agrees_with_server = name != "mypy" && replaces.is_none();
    let about = About {
        follows_imports: true,
        server_stands_in: true,
        agrees_with_server,
        replaces,
        ..project.about(name, &root.folder, &launch)?
    };
    match name {
        "mypy" => Some(Arc::new(Mypy::new(about, root.clone()))),
        _ => plain::for_python(about, root.clone()),
    }
}

/// The one that has mypy installed lies beside its command.
fn interpreter_of(mypy: &Path) -> Option<PathBuf> {
    let shebang =
        read_source(mypy).ok().and_then(|text| Some(PathBuf::from(text.strip_prefix("#!")?.lines().next()?.trim())));
    let beside = ["python", "python3", "python.exe", "../python.exe"].map(|name| real_path(mypy).with_file_name(name));
    let is_one = |path: &PathBuf| {
        path.is_file() && path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("python"))
    };
    shebang.into_iter().chain(beside).find(is_one)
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
    fn new(project: &Project, folder: &Path, inner: Vec<PathBuf>) -> Self {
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

fn pyright_settings(file: &Path) -> Value {
    if !has_extension(file, &["toml"]) {
        return parse_jsonc(file).unwrap_or_default();
    }
    let all: Value = read_source(file).ok().and_then(|text| toml::from_str(&text).ok()).unwrap_or_default();
    all["tool"].get("basedpyright").unwrap_or(&all["tool"]["pyright"]).clone()
}

fn globs(patterns: &Value, folder: &Path) -> Option<GlobSet> {
    let base = globset::escape(&folder.to_string_lossy().replace('\\', "/"));
    let whole = |pattern: &str| match pattern.trim_start_matches("./").trim_end_matches('/') {
        "." | "" => base.clone(),
        inner => format!("{base}/{inner}"),
    };
    let patterns: Vec<String> = each(patterns).iter().filter_map(Value::as_str).map(whole).collect();
    let globs = patterns.iter().flat_map(|pattern| [Glob::new(pattern), Glob::new(&format!("{pattern}/**"))]).flatten();
    GlobSet::new(globs).ok().filter(|_| !patterns.is_empty())
}

/// The same server, for the mirror.
pub fn launch_in_mirror(mut launch: Launch, mirror: &super::Mirror, workspace: &Workspace) -> Launch {
    let python_path = python_path(&launch, |folder| !workspace.is_dependency(folder));
    let others = launch.env.get("PYTHONPATH").into_iter().flat_map(std::env::split_paths);
    let folders = std::env::join_paths(python_path.iter().map(|folder| mirror.path_of(folder)).chain(others));
    if let Some(folders) = folders.ok().filter(|_| !python_path.is_empty()) {
        launch.env.insert("PYTHONPATH".to_owned(), folders.to_string_lossy().into_owned());
    }
    let database = launch.database.take().map(|file| mirror.path_of(&file));
    if let Some((kind, folder)) = launch.preset.database.as_ref().zip(database.as_deref().and_then(Path::parent)) {
        let mut options = serde_json::json!({&kind.option: folder.to_string_lossy()});
        crate::config::fill_in(&mut options, &launch.initialization);
        launch.initialization = options;
    }
    (launch.root, launch.database, launch.origin) = (mirror.path_of(&launch.root), database, None);
    launch
}

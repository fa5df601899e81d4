//! Python: which folders are projects, and which checker each one uses.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use regex::Regex;

use super::files::has_name;
use super::mypy::Mypy;
use super::project::{Found, Project, is_test_data};
use super::python_root::{CHECKERS, Root, SHARED_SETTINGS, is_own_settings, is_python, python_path};
use super::{About, Build, plain};
use crate::config::{Launch, nearest};
use crate::project::Workspace;
use crate::text::read_source;
use crate::text::uri::real_path;

const OTHER_MARKERS: [&str; 3] = ["setup.py", "requirements.txt", "Pipfile"];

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

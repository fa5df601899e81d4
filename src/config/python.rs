//! The folders that a Python project's packages lie in, so that its imports resolve although it is not installed.

use std::collections::BTreeMap;
use std::path::{Component, Path};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::preset::{Preset, Quirks, fill_in};
use crate::text::read_source;

/// The tables of `pyproject.toml` hold such folders at these places. `*` is each item of a list.
const FOLDERS: [&str; 10] = [
    "setuptools/package-dir/",
    "setuptools/packages/find/where",
    "poetry/packages/*/from",
    "hatch/build/sources",
    "hatch/build/targets/wheel/sources",
    "pdm/build/package-dir",
    "maturin/python-source",
    "uv/build-backend/module-root",
    "pytest/ini_options/pythonpath",
    "pytest/pythonpath",
];
/// And the packages' own folders at these.
const PACKAGES: [&str; 3] =
    ["hatch/build/packages", "hatch/build/targets/wheel/packages", "scikit-build/wheel/packages"];

/// `package_dir` and `find_packages` in `setup.py`; `package_dir` and `where` in `setup.cfg`.
static IN_SETUP: LazyLock<Regex> = LazyLock::new(|| {
    let in_script = r#"package_dir["']?\s*[=:]\s*\{\s*(?:""|'')\s*:\s*["']|find_\w*packages\(\s*(?:where\s*=\s*)?["']"#;
    Regex::new(&format!(r"(?m)(?:{in_script}|^package_dir\s*=\s*=[ \t]*|^where[ \t]*=[ \t]*)([\w./-]+)"))
        .expect("it is valid")
});

/// Tells a server, or the checker that is started like it, where the packages of the project at `root` are.
pub(super) fn add_package_folders(
    preset: &mut Preset,
    env: &mut BTreeMap<String, String>,
    root: &Path,
    is_trusted: bool,
) {
    let folders = package_folders(root);
    if folders.is_empty() {
        return;
    }
    // pyright starts the interpreter, which would run a `sitecustomize.py` on that path.
    if preset.quirks == Some(Quirks::Pyright) && !is_trusted {
        let analysis = json!({"extraPaths": folders, "autoSearchPaths": true});
        let settings = json!({"python": {"analysis": analysis}, "basedpyright": {"analysis": analysis}});
        return fill_in(&mut preset.settings, &settings);
    }
    let given: Vec<_> = env.get("PYTHONPATH").into_iter().flat_map(std::env::split_paths).collect();
    let more = folders.iter().map(|folder| root.join(folder)).filter(|folder| !given.contains(folder));
    if let Ok(path) = std::env::join_paths(given.iter().cloned().chain(more)) {
        env.insert("PYTHONPATH".to_owned(), path.to_string_lossy().into_owned());
    }
}

/// Relative to the root. That itself and `src` are left out, since every server looks there.
fn package_folders(root: &Path) -> Vec<String> {
    let mut named = [in_pyproject(root), in_setup(root)].concat();
    if named.is_empty() && holds_packages(&root.join("lib")) {
        named.push("lib".to_owned());
    }
    let mut folders: Vec<String> = Vec::new();
    for name in named.iter().map(|name| name.trim_start_matches("./").trim_end_matches('/')) {
        let is_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        let is_new = !["", "src"].contains(&name) && folders.iter().all(|known| known != name);
        folders.extend((is_inside && is_new && root.join(name).is_dir()).then(|| name.to_owned()));
    }
    folders
}

fn in_pyproject(root: &Path) -> Vec<String> {
    let text = read_source(&root.join("pyproject.toml")).unwrap_or_default();
    let settings: Value = toml::from_str(&text).unwrap_or_default();
    let at = |place: &&str| strings_at(&settings["tool"], &place.split('/').collect::<Vec<_>>());
    let above = |package: String| Some(package.trim_end_matches('/').rsplit_once('/')?.0.to_owned());
    FOLDERS.iter().flat_map(at).chain(PACKAGES.iter().flat_map(at).filter_map(above)).collect()
}

fn strings_at(value: &Value, keys: &[&str]) -> Vec<String> {
    match (value, keys) {
        (Value::String(text), []) => vec![text.clone()],
        (Value::Array(items), [] | ["*", ..]) => {
            items.iter().flat_map(|item| strings_at(item, keys.get(1..).unwrap_or_default())).collect()
        }
        (Value::Object(table), [key, rest @ ..]) => table.get(*key).map(|it| strings_at(it, rest)).unwrap_or_default(),
        _ => Vec::new(),
    }
}

fn in_setup(root: &Path) -> Vec<String> {
    let texts = ["setup.py", "setup.cfg"].into_iter().filter_map(|name| read_source(&root.join(name)).ok());
    texts.flat_map(|text| IN_SETUP.captures_iter(&text).map(|found| found[1].to_owned()).collect::<Vec<_>>()).collect()
}

/// Whether a folder has a package in it, and is none itself.
fn holds_packages(folder: &Path) -> bool {
    let is_package = |folder: &Path| folder.join("__init__.py").is_file();
    !is_package(folder) && std::fs::read_dir(folder).into_iter().flatten().flatten().any(|it| is_package(&it.path()))
}

//! Where a module specifier leads. A relative one is followed, and settings can map most others to any file.

use std::path::{Path, PathBuf};

use super::dialect::{EcmaScript, FAMILY, is_ambient};
use super::specifiers::in_comments;
use crate::config::is_installed;
use crate::lang::{Codebase, Edge, Imports, Maybe, Source};
use crate::os::files::has_extension;
use crate::syntax::{Grammar, dashed};
use crate::text::paths::{folder_of, name_of, stem_of};
use crate::text::uri::real_path;

const OF_NODE: &str = "assert async_hooks buffer child_process cluster crypto dgram dns events fs http http2 https module \
    net os path perf_hooks process querystring readline stream string_decoder timers tls tty url util v8 vm worker_threads zlib";

/// The keys of a `package.json` that bear on modules.
const PACKAGE_KEYS: &str =
    "name type exports imports main module browser types typings typesVersions workspaces dependencies devDependencies";

impl Imports for EcmaScript {
    fn imports(&self, source: &Source, named: &dyn Fn(&str) -> Vec<PathBuf>, _: &dyn Codebase) -> Vec<Edge> {
        let Some(specifiers) = imported(source) else { return vec![Edge::Unknown] };
        let edge = |specifier: &str| match () {
            () if specifier.starts_with('.') => {
                let name = real_path(&folder_of(&source.path).join(specifier));
                Edge::Resolved([named(&stem_of(&name)), named(&name_of(&name))].concat())
            }
            // A folder of the settings may have a module of that name too.
            () if is_of_node(specifier) => Edge::Resolved(named(specifier)),
            () if is_a_package(source, specifier) => Edge::External,
            () => Edge::Unknown,
        };
        let is_a_module = |path: &PathBuf| crate::lang::codebase::is_of(FAMILY, path) || has_extension(path, &["json"]);
        let modules_only = |edge| match edge {
            Edge::Resolved(files) => Edge::Resolved(files.into_iter().filter(is_a_module).collect()),
            other => other,
        };
        specifiers.into_iter().map(edge).map(modules_only).collect()
    }

    fn declares_for_all(&self, source: &Source) -> Maybe {
        is_ambient(source).into()
    }

    fn module_name(&self, path: &Path) -> String {
        Some(stem_of(path)).filter(|stem| stem != "index").unwrap_or_else(|| name_of(folder_of(path)))
    }

    fn asks_for(&self, source: &Source, path: &Path) -> bool {
        let name = self.module_name(path);
        imported(source).into_iter().flatten().any(|specifier| specifier.split(['/', '.']).any(|part| part == name))
    }

    fn reads(&self, path: &Path, codebase: &dyn Codebase) -> bool {
        has_extension(path, &["json"]) && !codebase.code_with(FAMILY, &[&format!("/{}", name_of(path))]).is_empty()
    }

    /// A template may write `userName` as `user-name`.
    fn files_with_other_spellings(&self, name: &str, codebase: &dyn Codebase) -> Vec<PathBuf> {
        let files = dashed(name).into_iter().flat_map(|dashed| codebase.containing(&dashed));
        files.filter(|path| Grammar::of(path).is_some_and(Grammar::is_markup)).collect()
    }

    fn manifests(&self) -> &'static [&'static str] {
        &["package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"]
    }

    /// The scripts and the version of a `package.json` are of no concern.
    fn resolves_alike(&self, old: &Source, new: &Source) -> bool {
        let read = |source: &Source| {
            let all: serde_json::Value = serde_json::from_str(&source.text).ok()?;
            Some(PACKAGE_KEYS.split(' ').map(|key| all[key].to_string()).collect::<Vec<_>>())
        };
        old.path.ends_with("package.json") && read(old).is_some_and(|keys| Some(keys) == read(new))
    }
}

/// The specifiers of a file's imports. `None` if it could not be parsed.
pub fn imported(source: &Source) -> Option<Vec<&str>> {
    let spans = source.syntax.module_names()?.iter().cloned().chain(in_comments(source));
    Some(spans.map(|span| source.text[span].trim_matches(['"', '\''])).collect())
}

pub fn is_of_node(specifier: &str) -> bool {
    let package = specifier.split('/').next().unwrap_or(specifier);
    specifier.starts_with("node:") || OF_NODE.split_whitespace().any(|own| own == package)
}

/// One of the workspace's own packages is a link, and may lead to any file.
pub fn is_a_package(source: &Source, specifier: &str) -> bool {
    let package: PathBuf = Path::new(specifier).iter().take(1 + usize::from(specifier.starts_with('@'))).collect();
    let mut places = source.path.ancestors().skip(1).map(|folder| folder.join("node_modules").join(&package));
    places.find_map(|place| dunce::canonicalize(place).ok()).is_some_and(|real| is_installed(&real))
}

//! Tests on real folders. Each fixture's path has a space and Cyrillic letters in it.

mod directories;
mod fresh;
mod hook;
mod index;
mod project;
mod reading;
mod ripgrep;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use serde_json::{Value, json};

use super::scan::Limits;
use super::*;
use crate::config::{Declaration, Home, IndexOptions, Settings};
use crate::text::uri::real_path;

static GO: AtomicBool = AtomicBool::new(false);

/// A monorepo, opened in `team/app`, whose config directory is `team`.
struct Repo {
    root: PathBuf,
    folder: tempfile::TempDir,
}

impl Repo {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let repo = Self { root: real_path(folder.path()).join("мой repo"), folder };
        std::fs::create_dir_all(repo.at("team/app")).unwrap();
        files.iter().for_each(|(path, text)| repo.write(path, text));
        repo
    }

    fn at(&self, path: &str) -> PathBuf {
        self.root.join(path.replace('/', std::path::MAIN_SEPARATOR_STR))
    }

    fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.at(path).parent().unwrap()).unwrap();
        std::fs::write(self.at(path), contents).unwrap();
    }

    fn scope(&self, options: Value) -> Scope {
        self.scope_declared_in("team/opencode.json", options)
    }

    fn scope_declared_in(&self, file: &str, options: Value) -> Scope {
        let declaration = Declaration { file: Some(self.at(file)), options };
        let home = Home { folder: Some(self.at("home")), ..Home::default() };
        Scope::resolve(&Settings::load_at(
            &self.at("team/app"),
            Some(&declaration),
            home,
            crate::config::trust::Consent::Given,
        ))
    }

    fn scope_of(&self, directories: &[&str]) -> Scope {
        self.scope(json!({"root": "..", "directories": directories}))
    }

    /// An engine that indexes every directory, and relies on events however small a tree is.
    fn engine(&self) -> Engine {
        self.engine_with(IndexOptions { min_files: 0, ..IndexOptions::default() })
    }

    fn engine_with(&self, options: IndexOptions) -> Engine {
        Engine::with(options, Some(self.scratch()), Limits { always_scan_below: 0, ..Limits::default() })
    }

    /// Engines that watch, that watch and compare stamps, and that can only scan.
    fn engines(&self) -> [Engine; 3] {
        let options = IndexOptions { min_files: 0, ..IndexOptions::default() };
        [self.engine(), Engine::new(options, self.scratch()), Engine::with(options, None, Limits::default())]
    }

    fn scratch(&self) -> PathBuf {
        self.folder.path().join("scratch")
    }

    /// Text with the paths in it given from the root.
    fn short(&self, text: &str) -> String {
        text.replace(&format!("{}{}", self.root.display(), std::path::MAIN_SEPARATOR), "").replace('\\', "/")
    }

    fn names(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<String> {
        paths.into_iter().map(|path| self.short(&path.as_ref().to_string_lossy())).collect()
    }

    /// The file of each result.
    fn files(&self, found: &Found) -> Vec<String> {
        self.names(found.matches.iter().map(|found| &found.path).chain(&found.files))
    }
}

fn unlimited(request: Request) -> Request {
    Request { limit: usize::MAX, ..request }
}

fn cold(scope: &Scope, request: &Request) -> Found {
    Engine::cold().search(scope, request, &GO).unwrap()
}

/// Searches once the index that this search asks for is built.
fn warm(engine: &Engine, scope: &Scope, request: &Request) -> Found {
    engine.search(scope, request, &GO).unwrap();
    engine.wait_until_indexed();
    engine.search(scope, request, &GO).unwrap()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

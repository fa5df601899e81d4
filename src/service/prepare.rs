//! What must happen before a tool runs in OpenCode: a redirect, the permissions to ask for, and those to approve.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::Project;
use super::tools::text;
use crate::query::Question;
use crate::text::uri::real_path;

#[derive(Debug, Default, Serialize)]
pub struct Prepared {
    /// Arguments to replace.
    changes: Map<String, Value>,
    /// What to tell the model about that.
    notice: Option<String>,
    /// The folders for which this call's `external_directory` prompt is approved.
    readable: Vec<PathBuf>,
    /// For Sextant's own tools, in order. OpenCode's ask for themselves.
    asks: Vec<Ask>,
}

#[derive(Debug, Serialize)]
struct Ask {
    permission: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<PathBuf>,
}

/// `directory` is the opened one as OpenCode spells it, which its prompts and rules repeat.
/// `answering` is the project that the call is about.
pub fn prepare(project: &Project, answering: &Project, directory: &Path, tool: &str, args: &Value) -> Prepared {
    let mut prepared = Prepared::default();
    // A prompt names the folder around its path.
    prepared.ask_if_outside(project, &answering.settings.opened.join("*"));
    match tool {
        "grep" | "glob" => {
            let path = text(args, "path");
            match project.scope.redirect(path) {
                Some(redirect) => {
                    prepared.approve(project, &redirect.path);
                    prepared.changes.insert("path".into(), json!(redirect.path.to_string_lossy()));
                    prepared.notice = Some(redirect.notice);
                }
                None => prepared.approve_argument(project, directory, path),
            }
        }
        "read" => prepared.approve_argument(project, directory, text(args, "filePath").or(text(args, "path"))),
        "lsp" => {
            if let Some(file) = Question::from_json(args).ok().and_then(|question| question.file_path) {
                prepared.ask_if_outside(project, &answering.scope.locate(file));
            }
            prepared.asks.push(Ask { permission: "lsp", path: None });
        }
        "check" => prepared.asks.push(Ask { permission: "lsp", path: None }),
        "impact" => {
            let file = text(args, "filePath").map(|file| answering.scope.locate(file));
            file.into_iter().for_each(|file| prepared.ask_if_outside(project, &file));
            prepared.asks.push(Ask { permission: "lsp", path: None });
        }
        "refactor" => {
            // Only reading may be approved without the user, so nothing is for this tool.
            let file = text(args, "filePath").map(|file| answering.scope.locate(file));
            file.into_iter().for_each(|file| prepared.ask_if_outside(project, &file));
            prepared.readable.clear();
            prepared.asks.push(Ask { permission: "lsp", path: None });
        }
        "symbol-finder" => {
            if let Some(file) = text(args, "file") {
                prepared.ask_if_outside(project, &project.scope.locate(file));
                prepared.ask_to_read(project, directory, file);
            }
        }
        "deps_read" => {
            // Any other file is refused, so a prompt for it would be noise.
            let is_external = |file: &&str| answering.scope.is_external(&answering.scope.locate(file));
            if let Some(file) = text(args, "filePath").filter(is_external) {
                let opened = &answering.settings.opened;
                prepared.ask_to_read(
                    answering,
                    if *opened == project.settings.opened { directory } else { opened },
                    file,
                );
            }
        }
        _ => {}
    }
    prepared
}

/// What OpenCode must grant before a change to these real paths is written.
pub fn asks_to_edit(project: &Project, paths: BTreeSet<&Path>, diff: &str) -> Vec<Value> {
    let outside = paths.iter().filter(|path| !path.starts_with(project.root()));
    let folders: BTreeMap<_, _> = outside.map(|path| (path.parent(), path)).collect();
    let outside = folders.values().map(|path| json!({"permission": "external_directory", "path": path}));
    outside.chain([json!({"permission": "edit", "paths": paths, "diff": diff})]).collect()
}

impl Prepared {
    /// OpenCode 2 expands `~` and version 1 does not. Each reading is judged alone, and a prompt matches only its own.
    fn approve_argument(&mut self, project: &Project, directory: &Path, path: Option<&str>) {
        let Some(path) = path.map(Path::new) else { return };
        self.approve(project, &directory.join(path));
        if let (Ok(rest), Some(home)) = (path.strip_prefix("~"), &project.settings.home.folder) {
            self.approve(project, &home.join(rest));
        }
    }

    fn approve(&mut self, project: &Project, path: &Path) {
        // After a link, `..` leads to one place for the system and to another for a host that tidies the path first.
        let spellings = [tidied(path), real_path(path)];
        if !spellings.iter().all(|spelling| project.scope.may_read(spelling)) {
            return;
        }
        for spelling in spellings {
            // A prompt for what is not a folder names the folder around it.
            let folder = spelling.parent().filter(|_| !spelling.is_dir()).unwrap_or(&spelling);
            if folder.to_str().is_some() && !self.readable.iter().any(|known| known == folder) {
                self.readable.push(folder.to_owned());
            }
        }
    }

    /// It asks even where it approves, so that a user's `deny` stands.
    fn ask_if_outside(&mut self, project: &Project, real: &Path) {
        if !real.starts_with(project.root()) {
            self.approve(project, real);
            self.asks.push(Ask { permission: "external_directory", path: Some(real.to_owned()) });
        }
    }

    /// Under both names, so that a link does not get around a rule for either.
    fn ask_to_read(&mut self, project: &Project, directory: &Path, file: &str) {
        let real = project.scope.locate(file);
        let spelled = Some(tidied(&directory.join(file))).filter(|spelled| *spelled != real && spelled.exists());
        self.asks.extend(spelled.into_iter().chain([real]).map(|path| Ask { permission: "read", path: Some(path) }));
    }
}

/// Without `.` and `..`, and without asking the disk.
fn tidied(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut tidy, component| {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = tidy.pop(),
            name => tidy.push(name),
        }
        tidy
    })
}

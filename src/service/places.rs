//! Which project a call is about: the served one, a folder in it, another worktree of its repository, or a root.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::tools::text;
use super::{Project, blocking};
use crate::search::{repository_of, worktree_top};
use crate::text::{clip, uri};

/// A call, with the project that answers it.
pub struct Placed {
    pub project: Arc<Project>,
    /// Its `filePath` means the same file in that project as it did in the call.
    pub args: Value,
}

/// Whether the call names a place that only an MCP root could allow.
pub fn may_need_roots(served: &Project, args: &Value) -> bool {
    let named = text(args, "directory").map(|directory| served.scope.locate(directory));
    named.or_else(|| file_of(served, args)).is_some_and(|path| !path.starts_with(served.root()))
}

/// `roots` are real paths.
pub async fn place(served: &Arc<Project>, roots: Vec<PathBuf>, args: &Value) -> Result<Placed, String> {
    let (its, mut args) = (served.clone(), args.clone());
    let (directory, args) = blocking(move |_| Ok((choose(&its, &roots, &mut args)?, args))).await?;
    if directory == served.settings.opened {
        return Ok(Placed { project: served.clone(), args });
    }
    // Another checkout has its own copy of the file that declares the plugin, and so its own external directories.
    let is_same_checkout = directory.starts_with(served.root()) && nested_worktree(served, &directory).is_none();
    let declaration = served.declaration.clone().filter(|_| is_same_checkout);
    Ok(Placed { project: Project::load(directory, declaration, served.consent).await?, args })
}

fn choose(served: &Project, roots: &[PathBuf], args: &mut Value) -> Result<PathBuf, String> {
    if !args["directory"].is_null() && !args["directory"].is_string() {
        return Err("`directory` must be a string.".to_owned());
    }
    if let Some(given) = text(args, "directory") {
        let (directory, given) = (served.scope.locate(given), clip(given, 300));
        if !directory.starts_with(served.root()) && other_place(served, roots, &directory).is_none() {
            return Err(format!(
                "[OUTSIDE_PROJECT] {given} is not {}, a folder in it, another worktree of its repository or a root \
                 that the client offers. Give one of those as `directory`, or leave it out.",
                served.root().display()
            ));
        }
        return match directory.is_dir() {
            true => Ok(directory),
            false => Err(format!("`directory` must be a folder, and {given} is none. Name a file in `filePath`.")),
        };
    }
    let implied = file_of(served, args).and_then(|file| Some((implied_by(served, roots, &file)?, file)));
    let Some((directory, file)) = implied else { return Ok(served.settings.opened.clone()) };
    args["filePath"] = json!(file.to_string_lossy());
    Ok(directory)
}

fn file_of(served: &Project, args: &Value) -> Option<PathBuf> {
    let given = text(args, "filePath")?;
    Some(uri::to_path(given).map_or_else(|| served.scope.locate(given), |path| uri::real_path(&path)))
}

/// The other project that a file belongs to. One in an external directory belongs to the project that uses it.
fn implied_by(served: &Project, roots: &[PathBuf], file: &Path) -> Option<PathBuf> {
    let top = match nested_worktree(served, file) {
        Some(top) => top,
        None if file.starts_with(served.root()) => return None,
        None => other_place(served, roots, file)?,
    };
    if served.scope.directories.iter().any(|external| file.starts_with(external) && external.starts_with(&top)) {
        return None;
    }
    // Who works in one package of a monorepo means that package in the other worktree too.
    let twin = served.settings.opened.strip_prefix(served.root()).map(|inner| top.join(inner));
    let twin = twin.ok().filter(|twin| file.starts_with(twin) && twin.is_dir());
    Some(twin.unwrap_or(top)).filter(|directory| directory.is_dir())
}

fn nested_worktree(served: &Project, path: &Path) -> Option<PathBuf> {
    worktree_top(path).filter(|top| top != served.root() && top.starts_with(served.root()))
}

/// The top of the innermost worktree or root around a path.
fn other_place(served: &Project, roots: &[PathBuf], path: &Path) -> Option<PathBuf> {
    let ours = repository_of(served.root());
    let is_worktree = |folder: &Path| ours.is_some() && folder.join(".git").exists() && repository_of(folder) == ours;
    let outer = path.ancestors().find(|folder| roots.iter().any(|root| root == folder) || is_worktree(folder))?;
    Some(worktree_top(path).filter(|top| top.starts_with(outer)).unwrap_or_else(|| outer.to_owned()))
}

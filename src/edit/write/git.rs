//! What git holds of a write's paths. A commit, a checkout or an `add` changes that, even where no file changes.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use super::project::repository_top;
use crate::edit::bytes::hash;
use crate::search::GIT_REDIRECTIONS;

const PATIENCE: Duration = Duration::from_secs(20);

/// Paths from the top of their repository, by that top. Those in no repository are left out.
pub struct Repositories<'a>(BTreeMap<&'a Path, HashSet<&'a Path>>);

impl<'a> Repositories<'a> {
    pub fn of(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        let mut by_top = BTreeMap::<_, HashSet<_>>::new();
        for path in paths {
            let Some(top) = path.parent().and_then(repository_top) else { continue };
            by_top.entry(top).or_default().extend(path.strip_prefix(top));
        }
        Self(by_top)
    }

    /// Of each `HEAD`, and of the index's entries at and below the paths. It is the same after `root` is renamed.
    pub fn digest(&self, root: &Path) -> Option<String> {
        let mut parts = Vec::new();
        for (top, paths) in &self.0 {
            // A branch without a commit has no `HEAD`.
            let head = git(top, &["rev-parse", "--revs-only", "HEAD"])?;
            let index = git(top, &["ls-files", "--stage", "-z"])?;
            let is_ours = |entry: &&str| entry.split_once('\t').is_some_and(|(_, name)| covers(paths, name));
            let entries: Vec<_> = index.split('\0').filter(is_ours).collect();
            parts.push(format!("{}\0{head}\0{}", top.strip_prefix(root).unwrap_or(top).display(), entries.join("\0")));
        }
        parts.sort();
        Some(hash(parts.join("\n").as_bytes()))
    }

    /// For a journal without a digest: whether git can be shown to have done nothing with the paths since `time`.
    pub fn are_untouched_since(&self, time: SystemTime) -> bool {
        self.0.iter().all(|(top, paths)| {
            let is_older = |name| {
                let file = git(top, &["rev-parse", "--git-path", name]).map(|file| top.join(file.trim_end()));
                file.is_some_and(|file| match file.metadata().and_then(|metadata| metadata.modified()) {
                    Ok(modified) => modified <= time,
                    Err(_) => name == "index",
                })
            };
            // Even `git status` writes the index.
            let stages_none = || {
                let staged = git(top, &["diff-index", "--cached", "--name-only", "-z", "HEAD", "--"]);
                staged.is_some_and(|names| !names.split('\0').any(|name| covers(paths, name)))
            };
            is_older("index") || (is_older("logs/HEAD") && stages_none())
        })
    }

    /// Those of the paths that are in an index.
    pub fn tracked(&self) -> HashSet<PathBuf> {
        let mut tracked = HashSet::new();
        for (top, paths) in &self.0 {
            let names = git(top, &["ls-files", "-z"]).unwrap_or_default();
            tracked.extend(names.split('\0').filter(|name| covers(paths, name)).map(|name| top.join(name)));
        }
        tracked
    }
}

fn covers(paths: &HashSet<&Path>, name: &str) -> bool {
    Path::new(name).ancestors().any(|up| paths.contains(up))
}

/// The output of a command that writes nothing and runs no program of the repository's, if it succeeds in time.
fn git(top: &Path, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new("git");
    command.args(["-c", "core.fsmonitor=false"]).args(arguments).current_dir(top).env("GIT_NO_LAZY_FETCH", "1");
    GIT_REDIRECTIONS.iter().for_each(|name| _ = command.env_remove(name));
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let (mut pipe, (sender, read)) = (child.stdout.take()?, mpsc::channel());
    _ = std::thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        _ = sender.send(pipe.read_to_end(&mut bytes).map(|_| bytes));
    });
    let output = read.recv_timeout(PATIENCE).ok().and_then(Result::ok);
    if output.is_none() {
        _ = child.kill();
    }
    let has_succeeded = child.wait().is_ok_and(|status| status.success());
    output.filter(|_| has_succeeded).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

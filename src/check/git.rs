//! Reading a commit. Only git's plumbing is run, which never writes the index.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::{Duration, SystemTime};

use tokio::io::AsyncWriteExt;

use crate::search::GIT_REDIRECTIONS;
use crate::text::clip;

/// One commit, as seen from a folder of its worktree.
#[derive(Debug, Clone)]
pub struct Commit {
    pub folder: PathBuf,
    id: String,
}

#[derive(Default)]
pub struct Listing {
    pub files: HashSet<PathBuf>,
    pub submodules: Vec<Commit>,
}

impl Commit {
    /// `None` outside git, and where the revision names no commit.
    pub async fn named(folder: &Path, revision: &str) -> Result<Option<Self>, String> {
        if revision.starts_with('-') || !folder.ancestors().any(|above| above.join(".git").exists()) {
            return Ok(None);
        }
        let output = run(folder, &["rev-parse", "--verify", "--quiet", &format!("{revision}^{{commit}}")], b"").await?;
        if output.status.code() == Some(1) || String::from_utf8_lossy(&output.stderr).contains("not a git repository") {
            return Ok(None);
        }
        let id = String::from_utf8_lossy(&succeeded(output)?).trim().to_owned();
        Ok(Some(Self { folder: folder.to_owned(), id }))
    }

    /// What it holds below the folder.
    pub async fn listing(&self) -> Result<Listing, String> {
        let mut listing = Listing::default();
        for entry in self.entries(&["ls-tree", "-r", "-z", &self.id]).await? {
            let Some((head, name)) = entry.split_once('\t') else { continue };
            let path = self.folder.join(name);
            match head.split(' ').collect::<Vec<_>>()[..] {
                [_, "commit", id] => listing.submodules.push(Self { folder: path, id: id.to_owned() }),
                [mode, ..] if mode.starts_with("100") => _ = listing.files.insert(path),
                _ => {}
            }
        }
        Ok(listing)
    }

    /// The files that may differ from it. One that was only touched is among them.
    pub async fn touched(&self) -> Result<Vec<PathBuf>, String> {
        let arguments = ["diff-index", "--name-only", "--relative", "--ignore-submodules", "-z", &self.id, "--"];
        Ok(self.entries(&arguments).await?.into_iter().map(|name| self.folder.join(name)).collect())
    }

    pub async fn time(&self) -> Result<SystemTime, String> {
        let line = self.entries(&["rev-list", "--timestamp", "--max-count=1", &self.id, "--"]).await?.concat();
        let seconds = line.split(' ').next().and_then(|seconds| seconds.parse().ok()).unwrap_or(0);
        Ok(SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds)).unwrap_or(SystemTime::UNIX_EPOCH))
    }

    /// The content of each file below the folder; `None` where git has none.
    pub async fn contents(&self, paths: &[PathBuf]) -> Result<Vec<Option<Vec<u8>>>, String> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let request = |path: &PathBuf| {
            let names = path.strip_prefix(&self.folder).unwrap_or(path).iter().map(|name| name.to_string_lossy());
            format!("{}:./{}\n", self.id, names.collect::<Vec<_>>().join("/").replace('\n', "?"))
        };
        let requests: String = paths.iter().map(request).collect();
        let output = succeeded(run(&self.folder, &["cat-file", "--batch"], requests.as_bytes()).await?)?;
        let mut rest = &output[..];
        let mut next = || {
            let (head, body) = rest.split_at(memchr::memchr(b'\n', rest)? + 1);
            rest = body;
            let head = str::from_utf8(head).ok()?.trim_end();
            let content = body.get(..head.rsplit(' ').next()?.parse().ok()?)?;
            rest = body.get(content.len() + 1..)?;
            head.contains(" blob ").then(|| content.to_vec())
        };
        Ok(paths.iter().map(|_| next()).collect())
    }

    async fn entries(&self, arguments: &[&str]) -> Result<Vec<String>, String> {
        let output = succeeded(run(&self.folder, arguments, b"").await?)?;
        Ok(String::from_utf8_lossy(&output).split_terminator('\0').map(str::to_owned).collect())
    }
}

async fn run(folder: &Path, arguments: &[&str], input: &[u8]) -> Result<Output, String> {
    let mut command = tokio::process::Command::new("git");
    // A repository's settings can name any program as its monitor.
    command.args(["-c", "core.fsmonitor=false"]).args(arguments).current_dir(folder);
    command.env("LC_ALL", "C").env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0");
    for name in GIT_REDIRECTIONS {
        command.env_remove(name);
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let failed = |error: std::io::Error| format!("git could not be run: {error}");
    let mut child = command.spawn().map_err(failed)?;
    let stdin = child.stdin.take();
    let writing = async move {
        if let Some(mut stdin) = stdin {
            _ = stdin.write_all(input).await;
        }
    };
    tokio::join!(writing, child.wait_with_output()).1.map_err(failed)
}

fn succeeded(Output { status, stdout, stderr }: Output) -> Result<Vec<u8>, String> {
    match status.success() {
        true => Ok(stdout),
        false => Err(format!("git failed: {}", clip(String::from_utf8_lossy(&stderr).trim(), 400))),
    }
}

//! Reading a commit. Only git's plumbing is run, which never writes the index.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::{Duration, SystemTime};

use tokio::io::AsyncWriteExt;

use crate::search::GIT_REDIRECTIONS;
use crate::text::clip;

/// Git, in one folder of a worktree.
#[derive(Debug, Clone)]
pub struct Git {
    pub folder: PathBuf,
    /// A repository's settings can name programs, as filters or to fetch with.
    pub is_trusted: bool,
}

/// What a commit holds below a folder.
#[derive(Default)]
pub struct Listing {
    pub files: HashMap<PathBuf, Blob>,
    /// Each with its commit.
    pub submodules: Vec<(PathBuf, String)>,
}

pub struct Blob {
    pub id: String,
    pub is_link: bool,
}

/// The files that git is told not to look at.
#[derive(Default)]
pub struct Unwatched {
    pub present: Vec<PathBuf>,
    /// Those outside a sparse checkout.
    pub not_checked_out: HashSet<PathBuf>,
}

impl Git {
    /// `None` outside git, and where the revision names no commit.
    pub async fn commit(&self, revision: &str) -> Result<Option<String>, String> {
        if revision.starts_with('-') || !self.folder.ancestors().any(|above| above.join(".git").exists()) {
            return Ok(None);
        }
        let output = self.run(&["rev-parse", "--verify", "--quiet", &format!("{revision}^{{commit}}")], b"").await?;
        if output.status.code() == Some(1) || String::from_utf8_lossy(&output.stderr).contains("not a git repository") {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&succeeded(output)?).trim().to_owned()))
    }

    /// `None` where the two have no common ancestor here.
    pub async fn merge_base(&self, commit: &str) -> Option<String> {
        Some(self.text(&["merge-base", commit, "HEAD"]).await.ok()?.trim().to_owned())
    }

    pub async fn listing(&self, commit: &str) -> Result<Listing, String> {
        let mut listing = Listing::default();
        for entry in self.text(&["ls-tree", "-r", "-z", commit]).await?.split_terminator('\0') {
            let Some((head, name)) = entry.split_once('\t') else { continue };
            let path = self.folder.join(name);
            match head.split(' ').collect::<Vec<_>>()[..] {
                [_, "commit", id] => listing.submodules.push((path, id.to_owned())),
                [mode, _, id] => _ = listing.files.insert(path, Blob { id: id.to_owned(), is_link: mode == "120000" }),
                _ => {}
            }
        }
        Ok(listing)
    }

    /// The files that may differ from a commit. One that was only touched is among them.
    pub async fn touched(&self, commit: &str) -> Result<Vec<PathBuf>, String> {
        // It runs a filter on a file whose stamp is too recent to be believed.
        let keys = if self.is_trusted {
            Ok(String::new())
        } else {
            self.text(&["config", "-z", "--name-only", "--get-regexp", "^filter\\."]).await
        };
        let without_filters: Vec<String> =
            keys.unwrap_or_default().split_terminator('\0').map(|key| format!("{key}=")).collect();
        if without_filters.iter().any(|setting| setting.matches('=').count() > 1) {
            return Err("a filter's name keeps it from being turned off".to_owned());
        }
        let settings =
            without_filters.iter().map(String::as_str).chain(["core.trustctime=true", "core.checkStat=default"]);
        let mut arguments: Vec<&str> = settings.flat_map(|setting| ["-c", setting]).collect();
        arguments.extend(["diff-index", "--name-only", "--relative", "--ignore-submodules", "-z", commit, "--"]);
        Ok(self.text(&arguments).await?.split_terminator('\0').map(|name| self.folder.join(name)).collect())
    }

    pub async fn unwatched(&self) -> Result<Unwatched, String> {
        let mut unwatched = Unwatched::default();
        for (tag, name) in
            self.text(&["ls-files", "-v", "-z"]).await?.split_terminator('\0').filter_map(|it| it.split_once(' '))
        {
            let path = || self.folder.join(name);
            match tag {
                "S" | "s" if path().symlink_metadata().is_err() => _ = unwatched.not_checked_out.insert(path()),
                "S" | "s" | "h" => unwatched.present.push(path()),
                _ => {}
            }
        }
        Ok(unwatched)
    }

    pub async fn time(&self, commit: &str) -> Result<SystemTime, String> {
        let line = self.text(&["rev-list", "--timestamp", "--max-count=1", commit, "--"]).await?;
        let seconds = line.split(' ').next().and_then(|seconds| seconds.parse().ok()).unwrap_or(0);
        Ok(SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds)).unwrap_or(SystemTime::UNIX_EPOCH))
    }

    /// Each blob as it is stored; `None` where git lacks it.
    pub async fn contents(&self, blobs: &[&Blob]) -> Result<Vec<Option<Vec<u8>>>, String> {
        if blobs.is_empty() {
            return Ok(Vec::new());
        }
        let requests: String = blobs.iter().map(|blob| format!("{}\n", blob.id)).collect();
        let output = succeeded(self.run(&["cat-file", "--batch"], requests.as_bytes()).await?)?;
        let mut rest = &output[..];
        let mut next = || {
            let (head, body) = rest.split_at(memchr::memchr(b'\n', rest)? + 1);
            rest = body;
            let content = body.get(..str::from_utf8(head).ok()?.trim_end().rsplit(' ').next()?.parse().ok()?)?;
            rest = body.get(content.len() + 1..)?;
            Some(content.to_vec())
        };
        Ok(blobs.iter().map(|_| next()).collect())
    }

    /// Those of these files that git stores otherwise than it checks them out, beyond their line ends.
    pub async fn filtered(&self, paths: &[&PathBuf]) -> Result<HashSet<PathBuf>, String> {
        if paths.is_empty() {
            return Ok(HashSet::new());
        }
        let names: String = paths.iter().map(|path| format!("{}\0", self.name_of(path))).collect();
        let arguments = ["check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding"];
        let output = String::from_utf8_lossy(&succeeded(self.run(&arguments, names.as_bytes()).await?)?).into_owned();
        let fields: Vec<&str> = output.split_terminator('\0').collect();
        let set = fields.chunks_exact(3).filter(|record| !["unspecified", "unset"].contains(&record[2]));
        Ok(set.map(|record| self.folder.join(record[0])).collect())
    }

    /// A file of a commit, as a checkout would write it.
    pub async fn checked_out(&self, commit: &str, path: &Path) -> Option<Vec<u8>> {
        let name = Some(format!("{commit}:./{}", self.name_of(path))).filter(|_| self.is_trusted)?;
        succeeded(self.run(&["cat-file", "--filters", &name], b"").await.ok()?).ok()
    }

    fn name_of(&self, path: &Path) -> String {
        let names = path.strip_prefix(&self.folder).unwrap_or(path).iter().map(|name| name.to_string_lossy());
        names.collect::<Vec<_>>().join("/")
    }

    pub async fn text(&self, arguments: &[&str]) -> Result<String, String> {
        Ok(String::from_utf8_lossy(&succeeded(self.run(arguments, b"").await?)?).into_owned())
    }

    async fn run(&self, arguments: &[&str], input: &[u8]) -> Result<Output, String> {
        let mut command = tokio::process::Command::new("git");
        // A repository's settings can name any program as its monitor.
        command.args(["-c", "core.fsmonitor=false"]).args(arguments).current_dir(&self.folder);
        command.env("LC_ALL", "C").env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0");
        command.envs(
            (!self.is_trusted)
                .then_some([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "")])
                .into_iter()
                .flatten(),
        );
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
}

fn succeeded(Output { status, stdout, stderr }: Output) -> Result<Vec<u8>, String> {
    match status.success() {
        true => Ok(stdout),
        false => Err(format!("git failed: {}", clip(String::from_utf8_lossy(&stderr).trim(), 400))),
    }
}

//! What git knows that ignore files do not: which files it tracks, and which folders are linked worktrees.

use std::collections::HashMap;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::check;
use crate::os::files::{Stamp, open_regular};
use crate::text::{read_source, uri::real_path};

/// How long git may take to list its files.
const PATIENCE: Duration = Duration::from_secs(20);
/// How long a failure of git stands while the index stays the same.
const RETRY_AFTER: Duration = Duration::from_secs(5);
/// A git hook that starts Sextant passes these on, and they would point git at another repository.
pub const REDIRECTIONS: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

/// The nearest of `path` and its ancestors that is the top of a linked worktree. It costs a `stat` for each.
pub fn worktree_top(path: &Path) -> Option<PathBuf> {
    path.ancestors().find(|folder| is_linked_worktree(folder)).map(Path::to_owned)
}

/// The folder that all worktrees of the repository around `path` share.
pub fn repository_of(path: &Path) -> Option<PathBuf> {
    let mut common = path.ancestors().filter(|folder| folder.join(".git").exists()).map(common_folder);
    common.find(|folder| folder.join("HEAD").is_file()).map(|folder| real_path(&folder))
}

/// A submodule's `.git` is a file too, but what it points to has no `commondir`.
pub(super) fn is_linked_worktree(folder: &Path) -> bool {
    pointed_folder(folder).is_some_and(|own| own.join("commondir").is_file())
}

/// Where the repository whose top is `folder` keeps what its worktrees share, such as `info/exclude`.
pub(super) fn common_folder(folder: &Path) -> PathBuf {
    let Some(own) = pointed_folder(folder) else { return folder.join(".git") };
    own.join(read_source(&own.join("commondir")).unwrap_or_default().trim())
}

/// What `.git` points to, if it is a file.
fn pointed_folder(folder: &Path) -> Option<PathBuf> {
    Some(folder.join(read_source(&folder.join(".git")).ok()?.strip_prefix("gitdir:")?.trim()))
}

fn index_file(top: &Path) -> PathBuf {
    pointed_folder(top).unwrap_or_else(|| top.join(".git")).join("index")
}

/// The tracked files of one tree's repositories. Git is asked about one only once something in it is ignored.
#[derive(Default)]
pub struct Tracked {
    by_top: HashMap<PathBuf, Listing>,
}

/// What git tracks of a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tracks {
    Nothing,
    /// A file, or a submodule.
    Itself,
    SomethingBelow,
}

struct Listing {
    /// The repository's top, or the tree's root where that lies deeper.
    base: PathBuf,
    version: Option<IndexVersion>,
    /// Sorted paths from `base` as git spells them, or when git failed.
    paths: Result<Vec<Box<[u8]>>, Instant>,
}

/// The index's stamp and its closing checksum, which tells apart two writes in one tick of the clock.
type IndexVersion = (Stamp, [u8; 20]);

impl Tracked {
    /// Lists again each repository whose index was written. Returns whether any now tracks other files.
    pub fn refresh(&mut self, stop: &AtomicBool) -> bool {
        let mut has_changed = false;
        for (top, listing) in &mut self.by_top {
            let is_due = listing.paths.as_ref().is_err_and(|failed| failed.elapsed() > RETRY_AFTER);
            if is_due || listing.version != index_version(top) {
                let new = Listing::read(top, listing.base.clone(), stop);
                has_changed |= new.paths.as_ref().ok() != listing.paths.as_ref().ok();
                *listing = new;
            }
        }
        has_changed
    }

    /// What the repository at `top` tracks of `path`, which is below `root`. The error is the index that git failed on.
    pub fn find(&mut self, root: &Path, top: &Path, path: &Path, stop: &AtomicBool) -> Result<Tracks, PathBuf> {
        let base = if top.starts_with(root) { top } else { root };
        let listing = self.by_top.entry(top.to_owned()).or_insert_with(|| Listing::read(top, base.to_owned(), stop));
        let paths = listing.paths.as_ref().map_err(|_| index_file(top))?;
        let names: Vec<_> = path.strip_prefix(base).into_iter().flatten().map(|name| name.as_encoded_bytes()).collect();
        let mut wanted = names.join(&b'/');
        let first_from = |wanted: &[u8]| paths.get(paths.partition_point(|path| **path < *wanted));
        if first_from(&wanted).is_some_and(|path| **path == *wanted) {
            return Ok(Tracks::Itself);
        }
        wanted.push(b'/');
        let is_below = first_from(&wanted).is_some_and(|path| path.starts_with(&wanted));
        Ok(if is_below { Tracks::SomethingBelow } else { Tracks::Nothing })
    }
}

impl Listing {
    fn read(top: &Path, base: PathBuf, stop: &AtomicBool) -> Self {
        let version = index_version(top);
        // A repository without an index tracks nothing.
        let output = if version.is_some() { list_files(&base, &[], stop) } else { Ok(Vec::new()) };
        let paths = output.map(|output| {
            let mut paths: Vec<Box<[u8]>> = output.split(|byte| *byte == 0).map(Box::from).collect();
            paths.sort_unstable();
            paths
        });
        let paths = paths.map_err(|error| {
            tracing::warn!(folder = %base.display(), %error, "git did not list the tracked files");
            Instant::now()
        });
        // A cancelled listing says nothing about this version, so the next snapshot asks again.
        Self { base, version: version.filter(|_| check(stop).is_ok()), paths }
    }
}

/// Absent only when there is no index. One that cannot be read is left for git to fail on.
fn index_version(top: &Path) -> Option<IndexVersion> {
    let read = || -> io::Result<IndexVersion> {
        let (mut file, mut checksum) = (open_regular(&index_file(top))?, [0; 20]);
        _ = file.seek(SeekFrom::End(-20)).and_then(|_| file.read_exact(&mut checksum));
        Ok((Stamp::of(&file.metadata()?), checksum))
    };
    match read() {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => None,
        version => Some(version.unwrap_or_default()),
    }
}

/// Whether the checkout around a folder has patterns for a sparse one. It costs a few `stat`s.
pub fn may_be_sparse(folder: &Path) -> bool {
    let top = folder.ancestors().find(|above| above.join(".git").exists());
    top.is_some_and(|top| index_file(top).with_file_name("info").join("sparse-checkout").exists())
}

/// The files below a folder that git tracks, and has been told to leave out.
pub fn not_checked_out(folder: &Path, stop: &AtomicBool) -> Result<Vec<PathBuf>, String> {
    let listed = list_files(folder, &["-t"], stop).map_err(|error| format!("git could not list its files: {error}"))?;
    let skipped = listed.split(|byte| *byte == 0).filter_map(|line| line.strip_prefix(b"S "));
    let paths = skipped.map(|name| folder.join(&*String::from_utf8_lossy(name)));
    Ok(paths.filter(|path| path.symlink_metadata().is_err()).collect())
}

fn list_files(folder: &Path, flags: &[&str], stop: &AtomicBool) -> io::Result<Vec<u8>> {
    let mut command = Command::new("git");
    // A repository's settings can name any program as its monitor.
    command.args(["-c", "core.fsmonitor=false", "ls-files", "--cached", "-z"]).args(flags).current_dir(folder);
    for name in REDIRECTIONS {
        command.env_remove(name);
    }
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe.into()).and_then(|pipe| read_all(pipe, stop));
    if output.is_err() {
        _ = child.kill();
    }
    let status = child.wait()?;
    output.and_then(|output| match status.success() {
        true => Ok(output),
        false => Err(io::Error::other(format!("git ls-files ended with {status}"))),
    })
}

/// Reads on another thread, so that a stop or the time limit ends the wait.
fn read_all(mut pipe: impl Read + Send + 'static, stop: &AtomicBool) -> io::Result<Vec<u8>> {
    let (sender, result) = mpsc::channel();
    std::thread::Builder::new().name("sextant-git".into()).spawn(move || {
        let mut output = Vec::new();
        _ = sender.send(pipe.read_to_end(&mut output).map(|_| output));
    })?;
    let started = Instant::now();
    loop {
        match result.recv_timeout(Duration::from_millis(50)) {
            Ok(output) => return output,
            Err(RecvTimeoutError::Timeout) if started.elapsed() < PATIENCE => check(stop).map_err(io::Error::other)?,
            Err(_) => return Err(io::ErrorKind::TimedOut.into()),
        }
    }
}

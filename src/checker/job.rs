//! What a build is given for one run, and how it starts its program.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::process::ExitStatus;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;
use tokio::sync::OwnedRwLockReadGuard;

use super::mirror::inside;
use super::residents::Residents;
use super::{About, Failure, Files, Mirror, Verdict, hash_of};
use crate::os::process::{Pipes, ProcessTree};
use crate::os::threads::lock;
use crate::text::clip;
use crate::text::uri::real_path;

/// The most that a checker may print on either stream.
const MAX_OUTPUT_BYTES: u64 = 512 << 20;

pub struct Job {
    pub(super) about: About,
    pub(super) files: Arc<Files>,
    /// For a checker that takes files: those to judge.
    pub(super) wanted: BTreeSet<PathBuf>,
    /// Nothing changes it while the job lasts.
    pub(super) mirror: Option<OwnedRwLockReadGuard<Option<Mirror>, Mirror>>,
    pub(super) residents: Arc<Residents>,
    /// That of the build's predecessor.
    pub(super) earlier: Option<Arc<Verdict>>,
    /// Differs when anything but the content of source files does.
    pub(super) shape: u64,
    /// The same for settings, the environment and installed packages alone.
    pub(super) setup: u64,
    /// A replaced file that the checker took from the disk, having found a way out of the mirror.
    pub(super) escape: Mutex<Option<PathBuf>>,
}

pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Job {
    /// Where the checker finds a file.
    pub(super) fn path(&self, real: &Path) -> PathBuf {
        self.mirror.as_ref().map_or_else(|| real.to_owned(), |mirror| mirror.path_of(real))
    }

    /// The real path of a file that the checker names, from the folder in which it ran.
    pub(super) fn real(&self, named: impl AsRef<Path>) -> PathBuf {
        let seen = self.path(&self.about.directory).join(named);
        let is_plain = !seen.components().any(|part| part == Component::ParentDir);
        let quick = self.outside_mirror(&seen).unwrap_or_else(|| seen.components().collect());
        let is_linked = || self.files.links().keys().any(|link| quick.starts_with(link));
        let is_known =
            is_plain && (self.files.has(&quick) || self.files.workspace.is_dependency(&quick)) && !is_linked();
        let seen = if is_known { seen } else { real_path(&seen) };
        self.outside_mirror(&seen).unwrap_or_else(|| {
            let real: PathBuf = seen.components().collect();
            if self.mirror.is_some() && self.files.replaced.contains_key(&real) {
                *lock(&self.escape) = Some(real.clone());
            }
            real
        })
    }

    pub(super) fn outside_mirror(&self, seen: &Path) -> Option<PathBuf> {
        let root = self.about.directory.ancestors().last()?;
        Some(root.join(seen.strip_prefix(inside(self.mirror.as_ref()?.base(), root)).ok()?).components().collect())
    }

    /// A message with real paths.
    pub(super) fn text(&self, message: &str) -> String {
        self.mirror.as_ref().map_or_else(|| message.to_owned(), |mirror| mirror.undo(message))
    }

    /// A path for something that this build keeps between runs, or writes and reads again.
    pub(super) fn kept(&self, name: &str) -> Result<PathBuf, Failure> {
        let folder =
            self.mirror.as_ref().map_or_else(|| self.about.cache.join("outputs"), |mirror| mirror.store.clone());
        std::fs::create_dir_all(&folder)?;
        let own = if self.mirror.is_some() { 0 } else { std::process::id() };
        Ok(folder.join(format!("{:016x}-{name}", hash_of((&self.about.subject, own)))))
    }

    /// Writes one of Sextant's own scripts where its interpreter can read it.
    pub(super) fn script(&self, name: &str, text: &str) -> Result<PathBuf, Failure> {
        let file = self.mirror.as_ref().map_or(&self.about.cache, |mirror| &mirror.store).join(name);
        if std::fs::read(&file).ok().as_deref() != Some(text.as_bytes()) {
            std::fs::create_dir_all(file.with_file_name(""))?;
            std::fs::write(&file, text)?;
        }
        Ok(file)
    }

    pub(super) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let (mut command, folder) = (Command::new(program), self.path(&self.about.directory));
        command.env_clear().envs(&*self.about.env).env("PWD", &folder).env("NO_COLOR", "1").current_dir(folder);
        command.env_remove("FORCE_COLOR").env("PYTHONDONTWRITEBYTECODE", "1");
        // A git hook passes these on, and they would point a build's git at the user's index.
        crate::search::GIT_REDIRECTIONS.iter().for_each(|name| _ = command.env_remove(name));
        command
    }

    /// Another program of its toolchain.
    pub(super) fn find(&self, name: &str) -> Result<PathBuf, Failure> {
        let found = which::which_in(name, self.about.env.get("PATH"), &self.about.directory);
        found.map_err(|_| Failure::Unable(format!("needs `{name}`, which is not on PATH")))
    }
}

/// Runs a program to its end. Dropping the future ends it, with all that it started.
pub(super) async fn output(command: Command, input: &[u8]) -> Result<Output, Failure> {
    let (mut tree, Pipes { mut stdin, stdout, stderr }) = ProcessTree::spawn(command)?;
    let (mut printed, mut complaints) = (Vec::new(), Vec::new());
    let (mut stdout, mut stderr) = (stdout.take(MAX_OUTPUT_BYTES), stderr.take(MAX_OUTPUT_BYTES));
    let writing = async move { _ = stdin.write_all(input).await };
    // What it leaves running would keep its streams open.
    let ending = async move {
        let status = tree.wait().await;
        tree.kill().await;
        status
    };
    let (_, _, _, status) =
        tokio::join!(writing, stdout.read_to_end(&mut printed), stderr.read_to_end(&mut complaints), ending);
    let [stdout, stderr] = [printed, complaints].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(Output { status: status?, stdout, stderr })
}

impl Output {
    /// For one that failed without naming an error, or whose report cannot be read.
    pub(super) fn failure(&self) -> Failure {
        let said = [&self.stderr, &self.stdout].map(|text| text.trim()).into_iter().find(|text| !text.is_empty());
        Failure::Unable(format!("gave no verdict ({}): {}", self.status, clip(said.unwrap_or("no output"), 400)))
    }
}

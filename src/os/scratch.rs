//! A folder that cannot outlive its owner.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Child;

/// It is deleted when this is dropped, and on Unix also when the process is killed.
pub struct Scratch {
    folder: PathBuf,
    guard: Option<Child>,
    _lock: File,
}

impl Scratch {
    /// `lock` is held, and keeps other processes from the folder until that is gone. What lies there is deleted first.
    pub fn new(folder: PathBuf, lock: File) -> io::Result<Self> {
        _ = std::fs::remove_dir_all(&folder);
        super::files::create_private_folder(&folder)?;
        Ok(Self { guard: guard(&folder, &lock)?, folder, _lock: lock })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }
}

/// A shell that waits for its input to close. The lock is its output, so it holds that until it is done.
#[cfg(unix)]
fn guard(folder: &Path, lock: &File) -> io::Result<Option<Child>> {
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    // A program that was killed along with the owner may still write there for a moment.
    let script = r#"trap '' HUP INT TERM; read line; rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; }"#;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script, "sh"]).arg(folder).current_dir("/").process_group(0);
    shell.stdin(Stdio::piped()).stdout(lock.try_clone()?).stderr(Stdio::null()).spawn().map(Some)
}

#[cfg(not(unix))]
fn guard(_: &Path, _: &File) -> io::Result<Option<Child>> {
    Ok(None)
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Waiting closes its input.
        _ = self.guard.take().map(|mut guard| guard.wait());
        _ = std::fs::remove_dir_all(&self.folder);
    }
}

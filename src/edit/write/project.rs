//! Which project a write belongs to, and the lock that lets one process at a time change it.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::os::exchange::Identity;

/// How long another write may hold the lock.
const LOCK_WITHIN: Duration = Duration::from_secs(20);

/// A git worktree, or without one the folder that a write was asked in. It stays the same when it is renamed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Project {
    pub root: PathBuf,
    pub identity: Identity,
}

/// The right to change one project's files and journals.
pub struct Lock {
    pub key: String,
    file: File,
}

impl Project {
    pub fn at(root: &Path) -> io::Result<Self> {
        Ok(Self { root: root.to_owned(), identity: Identity::of(&root.metadata()?) })
    }

    pub fn around(directory: &Path) -> io::Result<Self> {
        Self::at(repository_top(directory).unwrap_or(directory))
    }

    /// Those whose writes concern a command in `directory`, innermost first.
    pub fn all_around(directory: &Path) -> Vec<Self> {
        match repository_top(directory) {
            Some(top) => directory.ancestors().take_while(|up| up.starts_with(top)).flat_map(Self::at).collect(),
            None => directory.ancestors().flat_map(Self::at).collect(),
        }
    }

    /// Names its lock, and begins the names of its journals.
    pub fn key(&self) -> String {
        self.identity.name()
    }

    pub fn is_still_there(&self) -> bool {
        Self::at(&self.root).is_ok_and(|now| now.identity == self.identity)
    }
}

pub fn repository_top(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

impl Lock {
    pub fn wait_for(state: &Path, key: &str) -> io::Result<Self> {
        let end = Instant::now() + LOCK_WITHIN;
        loop {
            match Self::if_free(state, key)? {
                Some(lock) => return Ok(lock),
                None if Instant::now() > end => return Err(io::Error::other("another change is still being written")),
                None => std::thread::sleep(Duration::from_millis(5)),
            }
        }
    }

    pub fn if_free(state: &Path, key: &str) -> io::Result<Option<Self>> {
        let folder = state.join("locks");
        fs::create_dir_all(&folder)?;
        Self::on_file(&folder.join(key), key)
    }

    pub fn on_file(path: &Path, key: &str) -> io::Result<Option<Self>> {
        let file = File::options().write(true).create(true).truncate(false).open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { key: key.to_owned(), file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Drop for Lock {
    /// Closing is not enough while a child that another thread has just forked shares the descriptor.
    fn drop(&mut self) {
        _ = self.file.unlock();
    }
}

//! The journal of a write, from which the next command finishes or undoes one that was killed.
//!
//! It lies in the user's own state folder, never in a project, whose files anyone may have written. Its name tells the
//! phase: as `journal.json` only temporary files are left to remove; as `writing.json` the project is part old and part
//! new. Beside each file to change lies its new content, until that takes the file's place, and a link to the old one.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use serde::{Deserialize, Serialize};

use super::bytes::hash;
use super::change::{Move, moved};
use crate::os::files::{rename_unless_taken, replace};
use crate::text::read_bytes;

const VERSION: u32 = 1;
const TIDYING: &str = "journal.json";
const WRITING: &str = "writing.json";
/// How long another write may hold the lock.
const LOCK_WITHIN: Duration = Duration::from_secs(20);

/// Called before each change to the disk. Tests fail or stop there.
pub type Step<'a> = &'a mut dyn FnMut() -> io::Result<()>;

/// The right to write, which one process has at a time.
pub struct Journal {
    folder: PathBuf,
    _lock: File,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    version: u32,
    /// In the names of its temporary files.
    id: String,
    pub files: Vec<Entry>,
    pub moves: Vec<Move>,
    /// Those that it creates, innermost first.
    pub folders: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub path: PathBuf,
    /// The SHA-256 of its content before and after.
    pub old: String,
    pub new: String,
}

/// Settles a write that was killed, and says what it did. Without one it costs two `stat` calls.
pub fn recover(state: &Path) -> Option<String> {
    [TIDYING, WRITING].iter().find(|name| state.join(name).exists())?;
    let failed =
        |error| Some(format!("An interrupted change, recorded in {}, cannot be settled: {error}.", state.display()));
    Journal::lock(state).and_then(|journal| journal.recover(&mut || Ok(()))).unwrap_or_else(failed)
}

impl Journal {
    pub fn lock(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        let lock = File::options().write(true).create(true).truncate(false).open(folder.join("journal.lock"))?;
        let end = Instant::now() + LOCK_WITHIN;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Self { folder: folder.to_owned(), _lock: lock }),
                Err(fs::TryLockError::Error(error)) => return Err(error),
                Err(_) if Instant::now() > end => {
                    return Err(io::Error::other("another change is still being written"));
                }
                Err(_) => std::thread::sleep(Duration::from_millis(5)),
            }
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn begin(&self, record: &Record) -> io::Result<()> {
        let draft = self.folder.join("journal.new");
        let mut file = File::create(&draft)?;
        file.write_all(&serde_json::to_vec(record)?)?;
        file.sync_all()?;
        fs::rename(draft, self.folder.join(TIDYING))
    }

    pub fn set_writing(&self, is_writing: bool) -> io::Result<()> {
        let [from, to] = if is_writing { [TIDYING, WRITING] } else { [WRITING, TIDYING] };
        fs::rename(self.folder.join(from), self.folder.join(to))?;
        // Not every system can open a folder.
        _ = File::open(&self.folder).and_then(|folder| folder.sync_all());
        Ok(())
    }

    /// It can be killed at any point too, and run again.
    pub fn recover(&self, step: Step) -> io::Result<Option<String>> {
        let mut told = None;
        if let Some(record) = self.read(WRITING)? {
            told = Some(record.settle(step)?);
            step().and_then(|()| self.set_writing(false))?;
        }
        if let Some(record) = self.read(TIDYING)? {
            record.tidy(step)?;
            step().and_then(|()| fs::remove_file(self.folder.join(TIDYING)))?;
        }
        Ok(told)
    }

    fn read(&self, name: &str) -> io::Result<Option<Record>> {
        let record: serde_json::Value = match fs::read(self.folder.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            bytes => serde_json::from_slice(&bytes?)?,
        };
        match record["version"] == VERSION {
            true => Ok(Some(serde_json::from_value(record)?)),
            false => Err(io::Error::other("a newer Sextant wrote its journal, and must settle it")),
        }
    }
}

impl Record {
    pub fn new(moves: Vec<Move>) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        Self { version: VERSION, id: format!("{now:x}"), files: Vec::new(), moves, folders: Vec::new() }
    }

    pub fn staged(&self, index: usize) -> PathBuf {
        self.files[index].path.with_file_name(format!(".sextant-{}-{index}.new", self.id))
    }

    pub fn kept(&self, index: usize) -> PathBuf {
        self.staged(index).with_extension("old")
    }

    /// Undoes the change, unless someone has built on a new file since: then only finishing it leaves the project whole.
    fn settle(&self, step: Step) -> io::Result<String> {
        let is_there = |path: &Path| path.symlink_metadata().is_ok();
        for it in self.moves.iter().rev().filter(|it| is_there(&it.to) && !is_there(&it.from)) {
            step().and_then(|()| rename_unless_taken(&it.to, &it.from))?;
        }
        let holds = |path: &Path, content: &str| read_bytes(path).is_ok_and(|now| hash(&now) == content);
        let files = || self.files.iter().enumerate();
        let edited: Vec<_> = files().filter(|(_, it)| !holds(&it.path, &it.old) && !holds(&it.path, &it.new)).collect();
        let finishes = !edited.is_empty() && edited.iter().all(|(index, _)| !is_there(&self.staged(*index)));
        let exists = |it: &&(usize, &Entry)| is_there(&it.1.path);
        let finishes = finishes && edited.iter().any(|it| exists(&it));
        for (index, Entry { path, old, new }) in files() {
            let (now, next) = if finishes { (old, self.staged(index)) } else { (new, self.kept(index)) };
            if holds(path, now) && is_there(&next) {
                step().and_then(|()| replace(&next, path))?;
            }
        }
        for it in self.moves.iter().filter(|it| finishes && is_there(&it.from) && !is_there(&it.to)) {
            step().and_then(|()| rename_unless_taken(&it.from, &it.to))?;
        }
        let paths: Vec<_> = edited.iter().filter(exists).map(|(_, it)| it.path.to_string_lossy()).collect();
        let kept =
            if paths.is_empty() { String::new() } else { format!(" Later edits were kept: {}.", paths.join(", ")) };
        Ok(format!("An interrupted rename or move was {}.{kept}", if finishes { "finished" } else { "undone" }))
    }

    fn tidy(&self, step: Step) -> io::Result<()> {
        let temporary = (0..self.files.len()).flat_map(|index| [self.staged(index), self.kept(index)]);
        // Those in a folder that has moved went with it.
        for path in temporary.flat_map(|path| [moved(&self.moves, &path), path]).filter(|path| path.exists()) {
            step().and_then(|()| fs::remove_file(path))?;
        }
        // Only an empty folder can be removed: one that was made for nothing, or that the move has left.
        let left = self.moves.iter().flat_map(|it| it.from.ancestors().skip(1).take_while(|up| !it.to.starts_with(up)));
        self.folders.iter().map(PathBuf::as_path).chain(left).for_each(|folder| _ = fs::remove_dir(folder));
        Ok(())
    }
}

//! A write's folder in the user's own state: never in the project, whose files anyone may have written or cleaned away.
//!
//! `writes/NAME` holds `record.json`, `texts` with both versions of each file, and at the end the spares. What a person
//! may need from it goes to `kept/NAME`, which Sextant never removes.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use super::record::{Entry, Phase, Record, VERSION, is_there};
use crate::edit::bytes::hash;
use crate::os::exchange::{aside, has_writer};
use crate::os::files::{ensure_private_folder, rename_unless_taken, replace};
use crate::text::read_bytes;

const RECORD: &str = "record.json";
const TEXTS: &str = "texts";
/// How long a spare is watched for a program that opened it just before it was taken out of the project.
const WATCHED_FOR: Duration = Duration::from_secs(60);

/// Called before each change to the disk. Tests fail, stop or do someone else's work there.
pub type Step<'a> = &'a mut dyn FnMut() -> io::Result<()>;

#[derive(Clone)]
pub struct Journal {
    pub state: PathBuf,
    /// The key of the project's lock, a hyphen, and the write's own id.
    pub name: String,
}

pub enum Unreadable {
    /// The write was killed before it had a record, or has only just begun.
    Absent,
    Damaged,
    Newer,
}

/// A file's content before and after, where it is known.
pub type Texts = [Option<Vec<u8>>; 2];

impl Journal {
    pub fn all(state: &Path) -> Vec<Self> {
        names_in(&state.join("writes")).map(|name| Self { state: state.to_owned(), name }).collect()
    }

    pub fn key(&self) -> &str {
        self.name.split('-').next().unwrap_or_default()
    }

    pub fn folder(&self) -> PathBuf {
        self.state.join("writes").join(&self.name)
    }

    pub fn kept(&self) -> PathBuf {
        self.state.join("kept").join(&self.name)
    }

    /// The name of its scratch folders.
    pub fn scratch(&self) -> String {
        format!(".sextant-{}", self.name.rsplit('-').next().unwrap_or_default())
    }

    /// `texts` are each file's old and new content, in the record's order.
    pub fn begin<'a>(&self, record: &Record, texts: impl IntoIterator<Item = &'a [u8]>) -> io::Result<()> {
        ensure_private_folder(&self.folder())?;
        let mut file = BufWriter::new(File::create(self.folder().join(TEXTS))?);
        texts.into_iter().try_for_each(|text| file.write_all(text))?;
        file.into_inner()?.sync_all()?;
        self.save(record)?;
        sync_folder(&self.state.join("writes"));
        Ok(())
    }

    pub fn save(&self, record: &Record) -> io::Result<()> {
        save(&self.folder().join(RECORD), &serde_json::to_vec(record)?)
    }

    pub fn read(&self) -> Result<Record, Unreadable> {
        let bytes = fs::read(self.folder().join(RECORD)).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Unreadable::Absent,
            _ => Unreadable::Damaged,
        })?;
        let value: serde_json::Value = serde_json::from_slice(&bytes).map_err(|_| Unreadable::Damaged)?;
        if value["version"].as_u64() > Some(VERSION.into()) {
            return Err(Unreadable::Newer);
        }
        let record: Record = serde_json::from_value(value).map_err(|_| Unreadable::Damaged)?;
        // Spares are removed, so nothing else may pass for one.
        let is_sound = record.scratch_folders().iter().all(|folder| folder.ends_with(self.scratch()));
        if is_sound && record.moves.len() == record.moving.len() { Ok(record) } else { Err(Unreadable::Damaged) }
    }

    /// For each file. A text that does not have its hash is not given.
    pub fn texts(&self, record: &Record) -> Vec<Texts> {
        let all = fs::read(self.folder().join(TEXTS)).unwrap_or_default();
        let mut rest = &all[..];
        let of_entry = |entry: &Entry| {
            [&entry.old, &entry.new].map(|version| {
                let text = rest.split_off(..version.length)?;
                (hash(text) == version.hash).then(|| text.to_vec())
            })
        };
        record.files.iter().map(of_entry).collect()
    }

    /// Lays out both versions of each file for a person.
    pub fn keep_versions(&self, record: &Record) -> io::Result<()> {
        ensure_private_folder(&self.kept())?;
        for (entry, texts) in record.files.iter().zip(self.texts(record)) {
            for (side, text) in ["before", "after"].into_iter().zip(texts) {
                let Some(text) = text else { continue };
                fs::write(self.place_to_keep(side, record.shown(&entry.path))?, text)?;
            }
        }
        Ok(())
    }

    /// Keeps a file that holds someone's edit of `path` and is no longer in the project.
    pub fn keep_displaced(&self, file: &Path, path: &Path) -> io::Result<()> {
        let mut place = self.place_to_keep("displaced", path)?;
        while is_there(&place) {
            place.as_mut_os_string().push("~");
        }
        rename_unless_taken(file, &place).or_else(|_| {
            save(&place, &read_bytes(file)?)?;
            fs::remove_file(file)
        })
    }

    pub fn has_displaced(&self) -> bool {
        is_there(&self.kept().join("displaced"))
    }

    fn place_to_keep(&self, side: &str, path: &Path) -> io::Result<PathBuf> {
        ensure_private_folder(&self.kept())?;
        let mut place = self.kept().join(side);
        place.extend(path.components().filter(|part| matches!(part, Component::Normal(_))));
        fs::create_dir_all(place.parent().unwrap_or(&place))?;
        Ok(place)
    }

    /// Takes the write's own files out of the project. It can be killed at any point, and run again.
    pub fn clear_project(&self, record: &Record, step: Step) -> io::Result<()> {
        for (index, entry) in record.files.iter().enumerate() {
            for file in [entry.spare.clone(), aside(&entry.spare)].into_iter().filter(|file| is_there(file)) {
                step()?;
                // A kill can leave any part of a staged file.
                if record.phase != Phase::Staging && !entry.knows(&file) {
                    self.keep_displaced(&file, record.shown(&entry.path))?;
                } else if record.phase == Phase::Staging || rename_unless_taken(&file, &self.watched(index)).is_err() {
                    fs::remove_file(file)?;
                }
            }
            _ = fs::remove_file(draft_of(&entry.spare));
        }
        for folder in record.scratch_folders() {
            _ = fs::remove_file(folder.join(".gitignore"));
            _ = fs::remove_dir(folder);
        }
        Ok(())
    }

    fn watched(&self, index: usize) -> PathBuf {
        self.folder().join(index.to_string())
    }

    /// Keeps each spare that has been written to since it left the project.
    pub fn keep_late_edits(&self, record: &Record) -> io::Result<()> {
        for (index, entry) in record.files.iter().enumerate() {
            let file = self.watched(index);
            if is_there(&file) && !entry.old.is_mark_of(&file) && !entry.new.is_mark_of(&file) && !entry.knows(&file) {
                self.keep_displaced(&file, record.shown(&entry.path))?;
            }
        }
        Ok(())
    }

    /// Whether a spare may still be written to.
    pub fn needs_watching(&self, record: &Record) -> bool {
        let age = self.folder().join(RECORD).metadata().and_then(|metadata| metadata.modified());
        let is_recent = age.is_ok_and(|time| time.elapsed().is_ok_and(|age| age < WATCHED_FOR));
        let mut files = (0..record.files.len()).map(|index| self.watched(index));
        files.any(|file| is_there(&file) && (is_recent || has_writer(&file)))
    }

    /// The record goes first, so that a kill leaves no record without its texts.
    pub fn remove(&self) {
        _ = fs::remove_file(self.folder().join(RECORD));
        _ = fs::remove_dir_all(self.folder());
    }

    /// Moves all of a journal that cannot be read out of the way.
    pub fn keep_whole(&self) -> io::Result<()> {
        ensure_private_folder(&self.kept())?;
        fs::rename(self.folder(), self.kept().join("journal"))
    }
}

pub fn names_in(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names.into_iter()
}

/// Writes all of a file or none of it, even if the power fails.
pub fn save(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = draft_of(path);
    let mut file = File::create(&draft)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    replace(&draft, path)?;
    sync_folder(path.parent().unwrap_or(path));
    Ok(())
}

/// Where a file lies until all of it is written.
pub fn draft_of(path: &Path) -> PathBuf {
    path.with_added_extension("sextant-draft")
}

/// Not every system can open a folder.
pub fn sync_folder(folder: &Path) {
    _ = File::open(folder).and_then(|folder| folder.sync_all());
}

//! Journals of format 1, which are turned into today's and then settled like any other.
//!
//! There was one for all projects, at the top of the state folder: `writing.json` while the project might be mixed, and
//! `journal.json` while only temporary files were left. Beside each file lay its new version, until that took the file's
//! place, and a link to the old one.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::git::Repositories;
use super::journal::Journal;
use super::notice::Notice;
use super::project::{Lock, Project, repository_top};
use super::record::{Entry, Mark, Phase, Record, VERSION, Version, is_there};
use crate::edit::bytes::hash;
use crate::lang::{Move, moved};
use crate::os::exchange::nanoseconds;
use crate::os::files::changed_at;
use crate::text::read_bytes;

const WRITING: &str = "writing.json";
const TIDYING: &str = "journal.json";

#[derive(Deserialize)]
struct Stored {
    version: u32,
    id: String,
    files: Vec<StoredFile>,
    moves: Vec<Move>,
    folders: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct StoredFile {
    path: PathBuf,
    old: String,
    new: String,
}

pub fn is_present(state: &Path) -> bool {
    [WRITING, TIDYING].iter().any(|name| is_there(&state.join(name)))
}

/// Does nothing unless the journal is of one of these projects, which are innermost first.
pub fn adopt(state: &Path, projects: &[Project]) -> io::Result<()> {
    let Some(_lock) = Lock::on_file(&state.join("journal.lock"), "")? else { return Ok(()) };
    for path in [WRITING, TIDYING].map(|name| state.join(name)).into_iter().filter(|path| is_there(path)) {
        let bytes = fs::read(&path)?;
        let Some(stored) = serde_json::from_slice(&bytes).ok().filter(Stored::is_sound) else {
            set_aside(state, &path, bytes.is_empty(), projects)?;
            continue;
        };
        let Some((stored, project)) = stored.placed(projects) else { continue };
        let journal = Journal { state: state.to_owned(), name: format!("{}-{}", project.key(), stored.id) };
        let Some(_lock) = Lock::if_free(state, journal.key())? else { continue };
        if path.ends_with(WRITING) {
            stored.convert(&journal, &project, &path)?;
            fs::rename(&path, state.join(TIDYING))?;
        }
        stored.tidy()?;
        fs::remove_file(state.join(TIDYING))?;
    }
    Ok(())
}

/// Nothing says whose a damaged journal was, so it is told where it is found.
fn set_aside(state: &Path, path: &Path, is_empty: bool, projects: &[Project]) -> io::Result<()> {
    let Some(project) = projects.first().filter(|_| !is_empty) else { return fs::remove_file(path) };
    let project = Project::around(&project.root)?;
    let name = format!("{}-{:x}", project.key(), nanoseconds(std::time::SystemTime::now()));
    let journal = Journal { state: state.to_owned(), name };
    crate::os::files::ensure_private_folder(&journal.kept())?;
    fs::rename(path, journal.kept().join(WRITING))?;
    Notice::unsettled(&project, "its journal is damaged, and may be another project's", &journal.kept()).post(&journal)
}

impl Stored {
    fn is_sound(&self) -> bool {
        let is_plain = !self.id.is_empty() && self.id.bytes().all(|byte| byte.is_ascii_hexdigit());
        self.version == 1 && is_plain && self.paths().next().is_some() && self.paths().all(Path::is_absolute)
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        let moved = self.moves.iter().flat_map(|Move { from, to }| [from, to]);
        self.files.iter().map(|file| &file.path).chain(moved).map(PathBuf::as_path)
    }

    /// Of the file with this index. Those in a folder that has moved went with it.
    fn temporary(&self, index: usize, ending: &str) -> PathBuf {
        let path = self.files[index].path.with_file_name(format!(".sextant-{}-{index}.{ending}", self.id));
        if is_there(&path) { path } else { moved(&self.moves, &path) }
    }

    /// The journal named no project, so it is the one that holds its files.
    fn placed(mut self, projects: &[Project]) -> Option<(Self, Project)> {
        let here = Project::around(&projects.first()?.root).ok()?;
        if let Some(renamed) = self.renaming(projects).map(|renamed| [renamed]) {
            let files = self.files.iter_mut().map(|file| &mut file.path);
            let moves = self.moves.iter_mut().flat_map(|Move { from, to }| [from, to]);
            files.chain(moves).chain(&mut self.folders).for_each(|path| *path = moved(&renamed, path));
        }
        let top = repository_top(&here.root);
        let is_here =
            |path: &Path| path.starts_with(&here.root) && repository_top(path.parent().unwrap_or(path)) == top;
        let is_ours = self.paths().any(is_here);
        is_ours.then_some((self, here))
    }

    /// A renamed folder is known by the temporary files that came along.
    fn renaming(&self, projects: &[Project]) -> Option<Move> {
        let kept = self.files.first()?.path.with_file_name(format!(".sextant-{}-0.old", self.id));
        let places = [moved(&self.moves, &kept), kept.clone()];
        if places.iter().any(|place| is_there(place)) {
            return None;
        }
        let to_each = |from: &Path| -> Vec<_> {
            projects.iter().map(|project| Move { from: from.to_owned(), to: project.root.clone() }).collect()
        };
        let leads_there =
            |guess: &Move| places.iter().any(|place| is_there(&moved(std::slice::from_ref(guess), place)));
        // The outermost folder that fits covers the most files.
        kept.ancestors().skip(1).flat_map(to_each).filter(leads_there).last()
    }

    /// The journal at `path` got its name after all was staged. So a file that was written later is someone else's.
    fn convert(&self, journal: &Journal, project: &Project, path: &Path) -> io::Result<()> {
        let began = changed_at(path).ok_or_else(|| io::Error::other("its journal has no time"))?;
        let (mut files, mut texts) = (Vec::new(), Vec::new());
        for (index, StoredFile { path, old, new }) in self.files.iter().enumerate() {
            let (kept, staged) = (self.temporary(index, "old"), self.temporary(index, "new"));
            let now = if is_there(path) { path.clone() } else { moved(&self.moves, path) };
            let mut version = |expected: &String, mark| {
                let mut found = [&kept, &staged, &now].into_iter().flat_map(|file| read_bytes(file));
                let text = found.find(|text| hash(text) == *expected).unwrap_or_default();
                let length = text.len();
                texts.push(text);
                Version { hash: expected.clone(), length, mark }
            };
            let is_older = now.metadata().and_then(|metadata| metadata.modified()).is_ok_and(|time| time <= began);
            let own = Mark::at(&now).filter(|_| is_older && is_there(&kept) && !is_there(&staged));
            let place = if path.starts_with(&project.root) { &project.root } else { path.parent().unwrap_or(path) };
            let spare = place.join(journal.scratch()).join(index.to_string());
            let entry = Entry { path: path.clone(), spare, old: version(old, None), new: version(new, own) };
            if is_there(&kept) && !entry.knows(&kept) && Mark::at(&kept) != Mark::at(&now) {
                journal.keep_displaced(&kept, path.strip_prefix(&project.root).unwrap_or(path))?;
            }
            files.push(entry);
        }
        let (moves, moving, folders) = (self.moves.clone(), vec![None; self.moves.len()], self.folders.clone());
        let (phase, project) = (Phase::Writing, project.clone());
        let mut record = Record {
            version: VERSION,
            phase,
            project,
            files,
            moves,
            moving,
            folders,
            hollow: Default::default(),
            git: None,
        };
        if Repositories::of(record.paths()).are_untouched_since(began) {
            record.git = record.ask_git();
        }
        journal.begin(&record, texts.iter().map(Vec::as_slice))
    }

    /// Temporary files that were committed are the user's to remove.
    fn tidy(&self) -> io::Result<()> {
        let temporary =
            (0..self.files.len()).flat_map(|index| ["old", "new"].map(|ending| self.temporary(index, ending)));
        let temporary: Vec<_> = temporary.filter(|path| is_there(path)).collect();
        let tracked = Repositories::of(temporary.iter().map(PathBuf::as_path)).tracked();
        temporary.iter().filter(|path| !tracked.contains(*path)).try_for_each(fs::remove_file)?;
        self.folders.iter().for_each(|folder| _ = fs::remove_dir(folder));
        Ok(())
    }
}

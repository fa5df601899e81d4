//! One write, from its first check to its end.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use super::journal::{Journal, Step};
use super::notice::Notice;
use super::project::{Lock, Project};
use super::record::{Entry, Mark, Phase, Record, VERSION, Version, is_there};
use super::recovery::{close, recover_with, remove_left_folders};
use super::survey::{State, Survey};
use super::swap::{is_closed, mend, stage, swap, swap_back};
use crate::edit::notes;
use crate::lang::Move;
use crate::note::Note;
use crate::os::exchange::{Identity, is_same_mount, nanoseconds};
use crate::os::files::{Stamp, is_hard_linked, is_writable, rename_unless_taken};
use crate::os::signals::Hold;
use crate::text::paths::folder_of;
use crate::text::uri::real_path;

/// New contents, and then moves.
pub struct Write {
    /// A folder of the project.
    pub directory: PathBuf,
    pub files: Vec<Rewrite>,
    pub moves: Vec<Move>,
    /// Those of the files that do not exist while they have no content. One is made empty first, and then written like
    /// any other; one that ends up empty is removed.
    pub hollow: Vec<PathBuf>,
}

pub struct Rewrite {
    /// Before any move.
    pub path: PathBuf,
    /// What the file must hold, or nothing is written.
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

#[derive(Debug)]
pub struct Failure {
    pub why: Note,
    /// Some of the change is still in the project, and a remark says where.
    pub is_partly_written: bool,
}

struct Transaction<'a> {
    write: &'a Write,
    journal: Journal,
    record: Record,
    /// Of each file when it was checked.
    stamps: Vec<Option<Stamp>>,
    /// How many files are in place, and how many moves are made.
    written: usize,
    moved: usize,
    /// It could neither be undone nor told, so its journal stays for the next command.
    is_left_open: bool,
}

impl Write {
    /// Writes all of it, or tries to leave none of it. `state` is the user's state folder.
    pub fn carry_out(&self, state: &Path, remarks: &mut Vec<Note>) -> Result<(), Failure> {
        self.in_steps(state, remarks, &mut || Ok(()))
    }

    pub(super) fn in_steps(&self, state: &Path, remarks: &mut Vec<Note>, step: Step) -> Result<(), Failure> {
        let project = Project::around(&self.directory).map_err(|error| notes::cannot_write(&self.directory, error))?;
        let lock = Lock::wait_for(state, &project.key()).map_err(|error| notes::cannot_write(&project.root, error))?;
        let earlier = recover_with(state, &self.directory, Some(&lock), &mut || Ok(()));
        let untold = earlier.iter().filter(|notice| notice.is_news_to("write"));
        remarks.extend(untold.map(|notice| notes::recovered(&notice.message, &notice.mend)));
        let mut transaction = Transaction::new(self, state, project)?;
        let hold = Hold::begin();
        let written = transaction.stage(&hold, step).and_then(|()| transaction.write(step));
        let outcome = match written {
            Ok(()) => {
                transaction.confirm(remarks);
                Ok(())
            }
            Err(why) if transaction.take_back(remarks, step) => Err(why.into()),
            Err(why) => Err(Failure { why: why.because(notes::PART_STAYS.to_owned()), is_partly_written: true }),
        };
        transaction.close(remarks, step);
        if hold.has_signal() {
            tracing::warn!("{}", last_word(&outcome));
        }
        outcome
    }
}

/// The process ends with the hold, before anyone can print the outcome.
fn last_word(outcome: &Result<(), Failure>) -> &'static str {
    match outcome {
        Ok(()) => "A signal came during the change, which was first written in full.",
        Err(Failure { is_partly_written: false, .. }) => "A signal came during the change, and nothing was written.",
        Err(_) => "A signal came during the change, which is partly written. `sextant status` says where.",
    }
}

impl From<Note> for Failure {
    fn from(why: Note) -> Self {
        Self { why, is_partly_written: false }
    }
}

impl<'a> Transaction<'a> {
    /// Checks all that can be checked beforehand, and changes nothing.
    fn new(write: &'a Write, state: &Path, project: Project) -> Result<Self, Note> {
        let name = format!("{}-{:x}", project.key(), nanoseconds(SystemTime::now()));
        let journal = Journal { state: state.to_owned(), name };
        let (mut files, mut stamps, mut folders) = (Vec::new(), Vec::new(), Vec::new());
        for (index, Rewrite { path, old, new }) in write.files.iter().enumerate() {
            let (old, new) = (Version::of(old, Mark::at(path)), Version::of(new, None));
            let is_new = old.length == 0 && write.hollow.contains(path);
            if is_new && is_there(path) {
                return Err(crate::lang::exists(path));
            }
            stamps.push(if is_new { None } else { Some(check_file(path, &old)?) });
            folders.extend(path.ancestors().skip(1).take_while(|folder| !folder.exists()).map(Path::to_owned));
            let spare = scratch_place(path, &project, &write.moves).join(journal.scratch()).join(index.to_string());
            files.push(Entry { path: path.clone(), spare, old, new });
        }
        for Move { from, to } in &write.moves {
            if !is_there(from) {
                return Err(notes::changed(from));
            }
            if is_there(to) {
                return Err(crate::lang::exists(to));
            }
            folders.extend(to.ancestors().skip(1).take_while(|folder| !folder.exists()).map(Path::to_owned));
        }
        let (moves, moving) = (write.moves.clone(), write.moves.iter().map(|it| Identity::at(&it.from)).collect());
        let hollow = write.hollow.clone();
        let record = Record {
            version: VERSION,
            phase: Phase::Staging,
            project,
            files,
            moves,
            moving,
            folders,
            hollow,
            git: None,
        };
        Ok(Self { write, journal, record, stamps, written: 0, moved: 0, is_left_open: false })
    }

    /// Does all that needs room on the disk, before any file changes. A signal can still call the write off.
    fn stage(&mut self, hold: &Hold, step: Step) -> Result<(), Note> {
        let (journal, record) = (&self.journal, &mut self.record);
        let mut attempt = |path: &Path, work: &dyn Fn() -> io::Result<()>| {
            let go_on = if hold.has_signal() { Err(io::ErrorKind::Interrupted.into()) } else { step() };
            go_on.and_then(|()| work()).map_err(|error| notes::cannot_write(path, error))
        };
        let texts = || self.write.files.iter().flat_map(|file| [&file.old[..], &file.new[..]]);
        attempt(&journal.state, &|| journal.begin(record, texts()))?;
        for ((entry, file), stamp) in record.files.iter_mut().zip(&self.write.files).zip(&mut self.stamps) {
            if stamp.is_none() {
                attempt(&entry.path, &|| {
                    fs::create_dir_all(folder_of(&entry.path))
                        .and_then(|()| fs::File::create_new(&entry.path).map(drop))
                })?;
                (*stamp, entry.old.mark) = (Some(check_file(&entry.path, &entry.old)?), Mark::at(&entry.path));
            }
            attempt(&entry.path, &|| stage(&entry.path, &entry.spare, &file.new))?;
            entry.new.mark = Mark::at(&entry.spare);
        }
        for folder in record.moves.iter().filter_map(|step| step.to.parent()) {
            attempt(folder, &|| fs::create_dir_all(folder))?;
        }
        // An overlay filesystem makes a folder anew at the first write in it.
        let project = Project::at(&record.project.root).unwrap_or_else(|_| record.project.clone());
        let writing = Record { phase: Phase::Writing, git: record.ask_git(), project, ..record.clone() };
        attempt(&journal.state, &|| journal.save(&writing))?;
        *record = writing;
        Ok(())
    }

    fn write(&mut self, step: Step) -> Result<(), Note> {
        for (entry, stamp) in self.record.files.iter().zip(&self.stamps) {
            let is_as_checked = entry.path.symlink_metadata().is_ok_and(|now| Some(Stamp::of(&now)) == *stamp);
            let failed = |error| notes::cannot_write(&entry.path, error);
            if !is_as_checked || !swap(entry, &entry.old, step).map_err(failed)? {
                return Err(notes::changed(&entry.path));
            }
            self.written += 1;
        }
        step().map_err(|error| notes::cannot_write(&self.record.project.root, error))?;
        // A program that had a file open has written to the old one, or one has put the old text back.
        let is_lost = |entry: &&Entry| is_edited_spare(entry) || is_reverted(entry);
        if let Some(entry) = self.record.files.iter().find(is_lost) {
            return Err(notes::changed(&entry.path));
        }
        for Move { from, to } in &self.record.moves {
            step().and_then(|()| rename_unless_taken(from, to)).map_err(|error| notes::cannot_write(to, error))?;
            self.moved += 1;
        }
        Ok(())
    }

    /// All of it was written. What others have done to it since is theirs, but the caller should know.
    fn confirm(&self, remarks: &mut Vec<Note>) {
        remove_left_folders(&self.record);
        let edited = Survey::of(&self.record).list(&[State::Old, State::Other]);
        remarks.extend((!edited.is_empty()).then(|| notes::edited_since(&edited)));
    }

    /// Returns whether none of the change is left in the project.
    fn take_back(&mut self, remarks: &mut Vec<Note>, step: Step) -> bool {
        if self.record.phase == Phase::Staging || self.undo(step).unwrap_or(false) {
            return true;
        }
        let notice = Notice::mixed(&self.journal, &Survey::of(&self.record));
        match notice.and_then(|notice| notice.post(&self.journal).map(|()| notice)) {
            Ok(notice) => remarks.push(notes::partly_written(&notice.message, &notice.mend)),
            Err(error) => {
                let why = format!("The change could not all be undone: {error}.");
                remarks.push(notes::partly_written(&why, "The next command in this project tries again."));
                self.is_left_open = true;
            }
        }
        false
    }

    /// Unlike recovery, it knows which files and moves are its own, so an edit of any other file is no obstacle.
    fn undo(&self, step: Step) -> io::Result<bool> {
        self.record.files.iter().for_each(mend);
        let (written, rest) = self.record.files.split_at(self.written);
        // An exchange can have been made and then have failed to be taken back.
        let stuck = rest.first().filter(|entry| !entry.new.is_mark_of(&entry.spare) && is_there(&entry.spare));
        let stuck = stuck.filter(|entry| entry.new.is_at(&entry.path));
        for Move { from, to } in self.record.moves[..self.moved].iter().rev() {
            step().and_then(|()| rename_unless_taken(to, from))?;
        }
        let (edited, plain): (Vec<_>, Vec<_>) = written.iter().chain(stuck).partition(|entry| is_edited_spare(entry));
        edited.into_iter().try_for_each(|entry| swap_back(entry, step))?;
        // Where someone has built on a new file, taking back the others would not make the project whole.
        let plain: Vec<_> = plain.into_iter().filter(|entry| !is_reverted(entry)).collect();
        if !plain.iter().all(|entry| entry.new.is_content_of(&entry.path)) {
            return Ok(false);
        }
        for entry in plain {
            if !swap(entry, &entry.new, step)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// What fails here, the next command does.
    fn close(&mut self, remarks: &mut Vec<Note>, step: Step) {
        if !self.is_left_open
            && let Ok(Some(notice)) = close(&self.journal, &mut self.record, step)
        {
            remarks.push(notes::displaced(&notice.message, &notice.mend));
        }
    }
}

fn is_edited_spare(entry: &Entry) -> bool {
    is_there(&entry.spare) && !entry.old.is_content_of(&entry.spare)
}

fn is_reverted(entry: &Entry) -> bool {
    !entry.new.is_mark_of(&entry.path) && entry.old.is_content_of(&entry.path)
}

fn check_file(path: &Path, old: &Version) -> Result<Stamp, Note> {
    let metadata = path.symlink_metadata().ok().filter(|_| real_path(path) == path && old.is_content_of(path));
    let metadata = metadata.ok_or_else(|| notes::changed(path))?;
    let why = match () {
        () if metadata.permissions().readonly() || !is_writable(path) => "it is read-only",
        () if is_hard_linked(&metadata) => "it has another name, a hard link, which would keep the old text",
        () if !is_closed(path) => "another program has it open for writing, and would go on in the old file",
        () => return Ok(Stamp::of(&metadata)),
    };
    Err(notes::cannot_write(path, why))
}

/// Where the scratch folder for a file goes: on the file's filesystem, in nothing that moves, and if it can at the top.
fn scratch_place<'p>(path: &'p Path, project: &'p Project, moves: &[Move]) -> &'p Path {
    let top = Some(project.root.as_path()).filter(|root| path.starts_with(root));
    let stays = |folder: &&Path| !moves.iter().any(|step| folder.starts_with(&step.from));
    let mut folders = top.into_iter().chain(path.ancestors().skip(1)).filter(stays);
    let parent = path.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(path);
    folders.find(|folder| is_writable(folder) && is_same_mount(folder, parent)).unwrap_or(parent)
}

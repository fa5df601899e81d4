//! Settling the writes that were killed in a project. It never waits for a lock, and can itself be killed at any point.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::Path;

use super::format1;
use super::journal::{Journal, Step, Unreadable, draft_of, sync_folder};
use super::notice::Notice;
use super::project::{Lock, Project};
use super::record::{Phase, Record, is_there};
use super::survey::Survey;
use super::swap::mend;
use crate::lang::Move;
use crate::os::exchange::has_writer;
use crate::os::files::rename_unless_taken;
use crate::os::signals::Hold;
use crate::text::uri::real_path;

const UNDONE: &str = "An interrupted rename or move was undone.";
const FINISHED: &str = "An interrupted rename or move was finished.";
const GONE: &str = "An interrupted rename or move is in none of its files, so nothing was changed. \
                    A stash or a commit that was made since may hold part of it.";
const STANDS: &str = "An interrupted rename or move is in place in all of its files, so nothing was changed.";

/// Settles what it can in the project around `directory`, and gives all that there is to tell there.
/// Where nothing was ever written, it costs four failed system calls.
pub fn recover(state: &Path, directory: &Path) -> Vec<Notice> {
    recover_with(state, directory, None, &mut || Ok(()))
}

/// `held` is a lock that the caller has.
pub(super) fn recover_with(state: &Path, directory: &Path, held: Option<&Lock>, step: Step) -> Vec<Notice> {
    let projects = LazyCell::new(|| Project::all_around(&real_path(directory)));
    if format1::is_present(state) {
        _ = format1::adopt(state, &projects)
            .inspect_err(|error| tracing::debug!(%error, "a journal of format 1 stays"));
    }
    let mut unstored = Vec::new();
    for journal in Journal::all(state) {
        let Err(error) = look_after(&journal, &projects, held, step) else { continue };
        let Some(project) = owner(&journal, journal.read().ok().as_ref(), &projects) else { continue };
        let notice = Notice::unsettled(project, &error.to_string(), &journal.folder());
        unstored.extend(notice.post(&journal).err().map(|_| notice));
    }
    Notice::all(state, || projects.clone()).into_iter().chain(unstored).collect()
}

fn look_after(journal: &Journal, projects: &[Project], held: Option<&Lock>, step: Step) -> io::Result<()> {
    // Another project's journal is not even locked, unless all that is left of it lies in the state folder.
    let seen = journal.read();
    let project = owner(journal, seen.as_ref().ok(), projects);
    if project.is_none() && !seen.is_ok_and(|record| record.phase == Phase::Over && !journal.needs_watching(&record)) {
        return Ok(());
    }
    let lock = Lock::if_free(&journal.state, journal.key())?;
    if lock.is_none() && held.is_none_or(|held| held.key != journal.key()) {
        return Ok(());
    }
    match (journal.read(), project) {
        (Ok(record), Some(project)) => settle(journal, record.within(project), step),
        (Ok(record), None) if record.scratch_folders().into_iter().any(is_there) => Ok(()),
        (Ok(record), None) => watch(journal, &record).map(drop),
        (Err(Unreadable::Absent), _) => {
            journal.remove();
            Ok(())
        }
        (Err(Unreadable::Newer), _) => Err(io::Error::other("a newer Sextant wrote its journal")),
        (Err(Unreadable::Damaged), Some(project)) => {
            journal.keep_whole()?;
            // It may hold the only copy of an old version, so it stays where it cannot be moved.
            _ = rename_unless_taken(&project.root.join(journal.scratch()), &journal.kept().join("spares"));
            Notice::unsettled(project, "its journal is damaged", &journal.kept()).post(journal)
        }
        (Err(Unreadable::Damaged), None) => Ok(()),
    }
}

/// A project that has moved to another disk has a new identity, and is known by the scratch folder that came along.
fn owner<'a>(journal: &Journal, record: Option<&Record>, projects: &'a [Project]) -> Option<&'a Project> {
    projects.iter().find(|project| match record {
        Some(Record { project: recorded, .. }) if recorded.identity == project.identity => true,
        Some(record) => is_there(&project.root.join(journal.scratch())) && !record.project.is_still_there(),
        None => project.key() == journal.key(),
    })
}

fn settle(journal: &Journal, mut record: Record, step: Step) -> io::Result<()> {
    if record.phase == Phase::Writing {
        let _hold = Hold::begin();
        record.files.iter().for_each(mend);
        if let Some(notice) = make_whole(journal, &record, step)? {
            step()?;
            notice.post(journal)?;
        }
    }
    close(journal, &mut record, step).map(drop)
}

/// Takes the write's own files out of the project, and gives the notice of any edit that was among them.
pub(super) fn close(journal: &Journal, record: &mut Record, step: Step) -> io::Result<Option<Notice>> {
    if record.phase != Phase::Over {
        record.hollow.iter().for_each(|file| remove_if_empty(file, record));
        // Only an empty folder can be removed: one that was made for nothing.
        record.folders.iter().for_each(|folder| _ = fs::remove_dir(folder));
    }
    if record.phase == Phase::Writing {
        step()?;
        end(journal, record)?;
    }
    if record.scratch_folders().into_iter().any(is_there) {
        journal.clear_project(record, step)?;
    }
    watch(journal, record)
}

/// It is looked at once it is out of everyone's way, and comes back if somebody has written to it. Its folder goes with it
/// unless that holds something else.
fn remove_if_empty(file: &Path, record: &Record) {
    let is_empty =
        |path: &Path| path.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() == 0) && !has_writer(path);
    let aside = draft_of(file);
    if is_empty(file) && rename_unless_taken(file, &aside).is_ok() {
        _ = if is_empty(&aside) { fs::remove_file(&aside) } else { rename_unless_taken(&aside, file) };
        let was_written = record.files.iter().any(|entry| entry.path == file && entry.old.length > 0);
        file.ancestors().skip(1).take_while(|folder| was_written && fs::remove_dir(folder).is_ok()).for_each(drop);
    }
}

/// Changes the project only where that is shown to give a whole tree, out of nothing but the write's own files.
fn make_whole(journal: &Journal, record: &Record, step: Step) -> io::Result<Option<Notice>> {
    let survey = Survey::of(record);
    if survey.never_began() {
        return Ok(None);
    }
    if survey.is_all_old() {
        return Ok(Some(Notice::settled(&record.project, GONE)));
    }
    if survey.is_all_new() {
        return Ok(Some(Notice::settled(&record.project, STANDS)));
    }
    let git_is_unchanged = || record.git.is_some() && record.git == record.ask_git();
    if survey.can_be_undone() && git_is_unchanged() {
        if survey.undo(journal, step)? {
            return Ok(Some(Notice::settled(&record.project, UNDONE)));
        }
    } else if let Some(moves) = survey.moves_to_finish().filter(|_| git_is_unchanged()) {
        moves.into_iter().try_for_each(|Move { from, to }| step().and_then(|()| rename_unless_taken(from, to)))?;
        remove_left_folders(record);
        return Ok(Some(Notice::settled(&record.project, FINISHED)));
    }
    Notice::mixed(journal, &Survey::of(record)).map(Some)
}

/// Records that the project's files are not to be touched again, once their names are safely on the disk.
fn end(journal: &Journal, record: &mut Record) -> io::Result<()> {
    let folders: BTreeSet<_> = record.paths().into_iter().filter_map(Path::parent).collect();
    folders.into_iter().for_each(sync_folder);
    record.phase = Phase::Over;
    journal.save(record)
}

/// Those that the moves have left empty.
pub(super) fn remove_left_folders(record: &Record) {
    for Move { from, to } in &record.moves {
        from.ancestors().skip(1).take_while(|up| !to.starts_with(up)).for_each(|folder| _ = fs::remove_dir(folder));
    }
}

/// Removes the journal of a write that is over, once no late edit can reach its spares.
fn watch(journal: &Journal, record: &Record) -> io::Result<Option<Notice>> {
    let needs_watching = journal.needs_watching(record);
    journal.keep_late_edits(record)?;
    let notice = journal.has_displaced().then(|| Notice::displaced(journal, &record.project));
    notice.iter().try_for_each(|notice| notice.post(journal))?;
    if !needs_watching {
        journal.remove();
    }
    Ok(notice)
}

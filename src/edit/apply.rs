//! Writing a plan: all of it, or nothing.

use std::fs;
use std::io::Write;
use std::path::Path;

use super::bytes::{hash, spliced};
use super::change::moved;
use super::journal::{Entry, Journal, Record, Step};
use super::plan::{FilePlan, Plan};
use super::{Outcome, notes};
use crate::check::Earlier;
use crate::os::files::{copy_owner, is_hard_linked, is_writable, rename_unless_taken, replace};
use crate::query::{Note, Status};
use crate::text::{decode, read_bytes, read_source, uri::real_path};

/// Writes the outcome's plan, and returns what the files were before. `state` is the journal's folder.
pub fn apply(outcome: &mut Outcome, force: bool, state: Option<&Path>) -> Option<Vec<Earlier>> {
    let Some(plan) = outcome.writable(force).cloned() else {
        let could_be_forced = outcome.writable(true).is_some();
        outcome.report.notes.extend(could_be_forced.then(notes::not_whole));
        return None;
    };
    let report = &mut outcome.report;
    let written = state
        .ok_or_else(|| notes::cannot_write(Path::new("The journal"), "there is no home folder"))
        .and_then(|state| {
            let journal = Journal::lock(state).map_err(|error| notes::cannot_write(state, error))?;
            let left = journal.recover(&mut || Ok(())).map_err(|error| notes::cannot_write(state, error))?;
            report.notes.extend(left.map(notes::recovered));
            write(&plan, &journal, &mut || Ok(()))
        });
    match written {
        Ok(earlier) => {
            report.applied = true;
            Some(earlier)
        }
        Err(why) => {
            report.notes.insert(0, why);
            (report.status, outcome.diff) = (Status::Failed, String::new());
            None
        }
    }
}

pub(super) fn write(plan: &Plan, journal: &Journal, step: Step) -> Result<Vec<Earlier>, Note> {
    let contents = plan.files.iter().map(contents).collect::<Result<Vec<_>, _>>()?;
    let mut record = Record::new(plan.moves.clone());
    for (file, (_, new)) in plan.files.iter().zip(&contents) {
        record.files.push(Entry { path: file.path.clone(), old: file.hash.clone(), new: hash(new) });
    }
    for it in &plan.moves {
        if it.from.symlink_metadata().is_err() {
            return Err(notes::changed(&it.from));
        }
        if it.to.symlink_metadata().is_ok() {
            return Err(notes::exists(&it.to));
        }
        record.folders.extend(it.to.ancestors().skip(1).take_while(|it| !it.exists()).map(Path::to_owned));
    }
    let earlier = earlier(plan, &contents);
    if let Err(why) = carry_out(&record, &contents, journal, step) {
        return Err(match journal.recover(step) {
            Ok(_) => why,
            Err(error) => why.because(format!("It could not all be undone ({error}); the next command does that.")),
        });
    }
    // The change stands. What is left to tidy, the next command tidies.
    _ = journal.recover(step);
    Ok(earlier)
}

/// A file's bytes now, and after the change.
fn contents(FilePlan { path, hash: expected, splices }: &FilePlan) -> Result<(Vec<u8>, Vec<u8>), Note> {
    let old = read_bytes(path).ok().filter(|old| hash(old) == *expected && real_path(path) == *path);
    let (old, metadata) = old.zip(path.metadata().ok()).ok_or_else(|| notes::changed(path))?;
    if metadata.permissions().readonly() || !is_writable(path) {
        return Err(notes::cannot_write(path, "it is read-only"));
    }
    if is_hard_linked(&metadata) {
        return Err(notes::cannot_write(path, "it has another name, a hard link, which would keep the old text"));
    }
    let new = spliced(&old, splices).ok_or_else(|| notes::changed(path))?;
    Ok((old, new))
}

fn carry_out(record: &Record, contents: &[(Vec<u8>, Vec<u8>)], journal: &Journal, step: Step) -> Result<(), Note> {
    let mut attempt = |path: &Path, work: &dyn Fn() -> std::io::Result<()>| {
        step().and_then(|()| work()).map_err(|error| notes::cannot_write(path, error))
    };
    attempt(journal.folder(), &|| journal.begin(record))?;
    // All that needs room on the disk is done before any file changes.
    for (index, (Entry { path, .. }, (_, new))) in record.files.iter().zip(contents).enumerate() {
        attempt(path, &|| stage(path, &record.staged(index), new))?;
        let kept = record.kept(index);
        attempt(path, &|| fs::hard_link(path, &kept).or_else(|_| fs::copy(path, &kept).map(drop)))?;
    }
    record.moves.iter().filter_map(|it| it.to.parent()).try_for_each(|it| attempt(it, &|| fs::create_dir_all(it)))?;
    attempt(journal.folder(), &|| journal.set_writing(true))?;
    for (index, Entry { path, old, .. }) in record.files.iter().enumerate() {
        if !read_bytes(path).is_ok_and(|now| hash(&now) == *old) {
            return Err(notes::changed(path));
        }
        attempt(path, &|| replace(&record.staged(index), path))?;
    }
    record.moves.iter().try_for_each(|it| attempt(&it.to, &|| rename_unless_taken(&it.from, &it.to)))?;
    attempt(journal.folder(), &|| journal.set_writing(false))
}

fn stage(path: &Path, staged: &Path, content: &[u8]) -> std::io::Result<()> {
    let (metadata, mut file) = (path.metadata()?, fs::File::create_new(staged)?);
    copy_owner(&metadata, &file);
    file.set_permissions(metadata.permissions())?;
    file.write_all(content)?;
    file.sync_all()
}

/// Every file that the plan touches, as it is before.
fn earlier(plan: &Plan, contents: &[(Vec<u8>, Vec<u8>)]) -> Vec<Earlier> {
    let mut all: Vec<Earlier> = Vec::new();
    for it in &plan.moves {
        for path in ignore::WalkBuilder::new(&it.from).hidden(false).build().flatten().map(|it| it.into_path()) {
            let Some(text) = read_source(&path).ok().filter(|text| !text.contains('\0')) else { continue };
            all.push(Earlier { path: moved(&plan.moves, &path), text: None });
            all.push(Earlier { path, text: Some(text) });
        }
    }
    let edited = plan.files.iter().zip(contents);
    all.extend(edited.map(|(file, (old, _))| Earlier { path: file.path.clone(), text: Some(decode(old)) }));
    all
}

//! What configuring writes among the sources in a mirror. It is undone afterwards, or the other side would see it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::checker::job::Job;
use crate::os::files::{Stamp, link};

/// Dropping it restores the mirror.
pub struct Strays<'a> {
    job: &'a Job,
    before: BTreeMap<PathBuf, Found>,
}

#[derive(PartialEq)]
enum Found {
    Folder,
    File(Stamp),
    Link(PathBuf),
}

impl<'a> Strays<'a> {
    pub fn watch(job: &'a Job) -> Self {
        Self { job, before: listing(job) }
    }

    /// The real paths of the files and links that have been written since.
    pub fn written(&self) -> Vec<PathBuf> {
        let is_written =
            |(path, found): &(PathBuf, Found)| *found != Found::Folder && self.before.get(path) != Some(found);
        listing(self.job).into_iter().filter(is_written).map(|(path, _)| path).collect()
    }
}

impl Drop for Strays<'_> {
    fn drop(&mut self) {
        let now = listing(self.job);
        for (path, _) in now.iter().filter(|(path, found)| self.before.get(*path) != Some(found)) {
            let place = self.job.path(path);
            _ = fs::remove_file(&place).or_else(|_| fs::remove_dir_all(&place));
        }
        for (path, found) in self.before.iter().filter(|(path, found)| now.get(*path) != Some(found)) {
            let place = self.job.path(path);
            _ = match found {
                Found::Folder => fs::create_dir_all(place),
                Found::File(_) => self.job.files.bytes(path).and_then(|bytes| fs::write(place, bytes)),
                Found::Link(target) => link(target, &place),
            };
        }
    }
}

/// By real paths, with a folder before what it holds.
fn listing(job: &Job) -> BTreeMap<PathBuf, Found> {
    let (mut all, mut waiting) = (BTreeMap::new(), job.files.workspace.root_paths());
    while let Some(folder) = waiting.pop() {
        for entry in fs::read_dir(job.path(&folder)).into_iter().flatten().flatten() {
            let real = folder.join(entry.file_name());
            let Some(found) = look_at(&entry.path()).filter(|_| entry.file_name() != ".git") else { continue };
            waiting.extend((found == Found::Folder).then(|| real.clone()));
            all.insert(real, found);
        }
    }
    all
}

fn look_at(place: &Path) -> Option<Found> {
    Some(match place.symlink_metadata().ok()? {
        metadata if metadata.is_dir() => Found::Folder,
        metadata if metadata.is_symlink() => Found::Link(fs::read_link(place).ok()?),
        metadata => Found::File(Stamp::of(&metadata)),
    })
}

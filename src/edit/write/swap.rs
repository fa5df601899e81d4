//! Changing one file. It is exchanged with its spare, so an edit that came too late for any check is found in the spare.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use super::journal::{Step, draft_of};
use super::record::{Entry, Version, is_there};
use crate::edit::bytes::hash;
use crate::os::exchange::{aside, copy_attributes, exchange, has_writer};
use crate::os::files::rename_unless_taken;
use crate::text::read_bytes;

/// How long another program may take to close a file.
const CLOSE_WITHIN: Duration = Duration::from_secs(1);

/// Makes `spare` a file like the one at `path`, with this content.
pub fn stage(path: &Path, spare: &Path, content: &[u8]) -> io::Result<()> {
    if let Some(folder) = spare.parent().filter(|folder| !folder.join(".gitignore").exists()) {
        crate::os::files::ensure_private_folder(folder)?;
        // So that `git add -A` does not commit it, and `git clean` and `git stash -u` leave it.
        fs::write(folder.join(".gitignore"), "*\n")?;
    }
    let mut file = File::create_new(spare)?;
    file.write_all(content)?;
    copy_attributes(path, &file)?;
    file.sync_all()
}

/// Stages the old version again, after the spare that held it was cleaned away.
pub fn restage(entry: &Entry, old: &[u8]) -> io::Result<()> {
    let draft = draft_of(&entry.spare);
    _ = fs::remove_file(&draft);
    stage(&entry.path, &draft, old)?;
    rename_unless_taken(&draft, &entry.spare)
}

/// Puts the spare in the file's place, provided that the file is `expected` and no program can still write to it.
/// Otherwise the file comes back, and the answer is `false`.
pub fn swap(entry: &Entry, expected: &Version, step: Step) -> io::Result<bool> {
    step()?;
    exchange(&entry.path, &entry.spare)?;
    if is_closed(&entry.spare) && expected.is_content_of(&entry.spare) {
        return Ok(true);
    }
    swap_back(entry, step).map(|()| false)
}

/// Returns someone's edited file from the spare to its place. What was appended to its stand-in is appended to it.
pub fn swap_back(entry: &Entry, step: Step) -> io::Result<()> {
    step()?;
    exchange(&entry.path, &entry.spare)?;
    if !is_closed(&entry.spare) || entry.knows(&entry.spare) {
        return Ok(());
    }
    let stand_in = read_bytes(&entry.spare)?;
    let after = |version: &Version| {
        let (head, tail) = stand_in.split_at_checked(version.length)?;
        (hash(head) == version.hash).then_some(tail)
    };
    // Any other edit stays in the spare, and is kept from there.
    let Some(appended) = after(&entry.new).or_else(|| after(&entry.old)).filter(|_| !entry.path.is_symlink()) else {
        return Ok(());
    };
    File::options().append(true).open(&entry.path)?.write_all(appended)?;
    fs::remove_file(&entry.spare)
}

/// Puts right an exchange that took several steps and was stopped between them.
pub fn mend(entry: &Entry) {
    let aside = aside(&entry.spare);
    if is_there(&aside) {
        _ = rename_unless_taken(&aside, if is_there(&entry.spare) { &entry.path } else { &entry.spare });
    }
}

/// Whether no program has the file open for writing, after a moment's wait for one that has.
pub fn is_closed(path: &Path) -> bool {
    let end = Instant::now() + CLOSE_WITHIN;
    while has_writer(path) {
        if Instant::now() > end {
            return false;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    true
}

//! A start or a stop that two hosts' settings both report. Each report is a process of its own, and the first wins.

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use crate::config::fingerprint;
use crate::os::files::create_private_folder;

/// The second report may wait for the first to be answered, which takes ten minutes at most.
const KEPT_FOR: Duration = Duration::from_secs(15 * 60);

/// Where no mark can be left, every report counts as the first.
pub fn is_repeated(state: &Path, identity: &str) -> bool {
    let folder = state.join("events");
    _ = create_private_folder(&folder);
    for mark in std::fs::read_dir(&folder).into_iter().flatten().flatten() {
        let age = mark.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > KEPT_FOR) {
            _ = std::fs::remove_file(mark.path());
        }
    }
    let marked = std::fs::File::create_new(folder.join(fingerprint(identity)));
    marked.is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)
}

//! How many clients a daemon takes, and how many open files that needs.

use crate::os::process::most_open_files;

pub const MAX_CONNECTIONS: usize = 256;

/// Two for each connection, and as many again for servers and searches.
pub const WANTED_OPEN_FILES: u64 = 4 * MAX_CONNECTIONS as u64;

/// Whether this process is short of open files, and a front end with that limit would be less so.
pub fn is_outdone_by(open_files: u64) -> bool {
    most_open_files() < open_files.min(WANTED_OPEN_FILES)
}

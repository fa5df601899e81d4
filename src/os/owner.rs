//! Who owns a file.

use std::fs::Metadata;

/// A user's id. Where the system has none to compare, as on Windows, all owners are equal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Owner(u32);

#[cfg(unix)]
impl Owner {
    pub fn of(metadata: &Metadata) -> Self {
        Self(std::os::unix::fs::MetadataExt::uid(metadata))
    }

    pub fn of_this_process() -> Self {
        Self(rustix::process::geteuid().as_raw())
    }
}

#[cfg(not(unix))]
impl Owner {
    pub fn of(_: &Metadata) -> Self {
        Self(0)
    }

    pub fn of_this_process() -> Self {
        Self(0)
    }
}

//! Turning a file into text.

use std::io::{Error, ErrorKind, Read, Result};
use std::path::Path;

/// The largest source or settings file that is read whole.
pub const MAX_SOURCE_BYTES: u64 = 64 << 20;

/// Reads a regular file as text. Folders, pipes, devices and oversized files are refused without being read.
pub fn read_source(path: &Path) -> Result<String> {
    read_bytes(path).map(|bytes| decode(&bytes))
}

/// The same file as it is stored.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let metadata = path.metadata()?;
    if metadata.is_dir() {
        return Err(Error::new(ErrorKind::IsADirectory, "it is a folder"));
    }
    if !metadata.is_file() {
        return Err(Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
    }
    if metadata.len() > MAX_SOURCE_BYTES {
        let message = format!("it is larger than the limit of {} MB", MAX_SOURCE_BYTES >> 20);
        return Err(Error::new(ErrorKind::FileTooLarge, message));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    std::fs::File::open(path)?.take(MAX_SOURCE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// UTF-8, or what a byte order mark names. The mark is dropped; bytes that fit neither become U+FFFD.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

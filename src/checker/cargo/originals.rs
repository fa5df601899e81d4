//! Rewriting files of the mirror for the length of one run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::checker::Job;
use crate::text::uri::real_path;

/// Dropping it puts back the mirror's own contents.
#[derive(Default)]
pub struct Originals(BTreeMap<PathBuf, Vec<u8>>);

impl Originals {
    /// False where the file is not the mirror's own.
    pub fn replace(&mut self, job: &Job, path: &Path, text: &str) -> std::io::Result<bool> {
        let copy = job.path(path);
        if copy == path || real_path(&copy) != copy {
            return Ok(false);
        }
        if !self.0.contains_key(&copy) {
            self.0.insert(copy.clone(), std::fs::read(&copy)?);
        }
        std::fs::write(copy, text).map(|()| true)
    }
}

impl Drop for Originals {
    fn drop(&mut self) {
        self.0.iter().for_each(|(copy, bytes)| _ = std::fs::write(copy, bytes));
    }
}

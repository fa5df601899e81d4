//! gopls answers with an error about a file that no build takes in.

use super::Quirks;
use crate::backend::{Fault, Source};
use crate::config::Launch;

pub struct Gopls;

impl Quirks for Gopls {
    fn is_checked_like_its_neighbours(&self, _: &Launch, source: &Source) -> bool {
        let name = source.path.file_name().unwrap_or_default().to_string_lossy();
        !name.replace("_test.go", "").contains('_')
            && !name.starts_with(['.', '_'])
            && !["go:build", "+build", "\"C\""].iter().any(|mark| source.text.contains(mark))
    }

    fn is_left_out(&self, fault: &Fault) -> bool {
        matches!(fault, Fault::Refused { why, .. } if why.starts_with("no package"))
    }
}

//! The two languages, and the files that their compilers are run on.

use std::ops::Range;
use std::path::Path;

use crate::config::BUILT_IN;
use crate::lang::rules::interface::braced_bodies;
use crate::lang::{Interface, Source};

pub const FAMILY: &str = "c";

/// The endings of the files that a compilation database is made from.
pub const BUILD_SCRIPTS: [&str; 8] =
    ["CMakeLists.txt", ".cmake", "meson.build", "Makefile", "Makefile.am", "configure.ac", ".h.in", ".hpp.in"];

pub struct C {
    pub is_cpp: bool,
}

/// Whether a file is compiled by itself, unlike a header.
pub fn is_unit(path: &Path) -> bool {
    BUILT_IN.iter().filter_map(|preset| preset.database.as_ref()).any(|database| database.is_unit(path))
}

impl Interface for C {
    fn hidden_bodies(&self, source: &Source) -> Vec<Range<usize>> {
        braced_bodies(source)
    }

    fn shares_its_scope(&self, old: &Source, _: &Source) -> bool {
        old.exists
    }
}

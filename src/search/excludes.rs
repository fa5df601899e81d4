//! `excludePatterns`.

use std::path::Path;

use globset::{Glob, GlobBuilder, GlobSet};

#[derive(Debug, Clone)]
pub struct Excludes {
    names: GlobSet,
    paths: GlobSet,
}

impl Excludes {
    /// Leaves out the patterns that [`Self::glob`] refuses.
    pub fn new(patterns: &[String]) -> Self {
        let set = |anchored: bool| {
            let patterns = patterns.iter().filter(|pattern| pattern.trim_end_matches('/').contains('/') == anchored);
            GlobSet::new(patterns.filter_map(|pattern| Self::glob(pattern).ok())).unwrap_or_else(|_| GlobSet::empty())
        };
        Self { names: set(false), paths: set(true) }
    }

    pub fn glob(pattern: &str) -> Result<Glob, globset::Error> {
        GlobBuilder::new(pattern.trim_start_matches("./").trim_matches('/')).literal_separator(true).build()
    }

    /// Whether the last name of a path, given from its directory, is excluded.
    pub fn matches(&self, relative: &Path) -> bool {
        relative.file_name().is_some_and(|name| self.names.is_match(name))
            || (!self.paths.is_empty() && self.paths.is_match(relative))
    }

    /// Whether the path, or a folder on the way to it, is excluded.
    pub fn covers(&self, relative: &Path) -> bool {
        relative.ancestors().any(|part| part.file_name().is_some() && self.matches(part))
    }
}

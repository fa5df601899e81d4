//! Which files and folders a grep or glob covers: the choices that ripgrep makes for OpenCode's own tools.

use std::path::{Path, PathBuf};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use memchr::memmem::Finder;

use super::excludes::Excludes;
use super::folder::Entry;
use super::matcher::check_size;
use super::rules::{Rules, Verdict};
use super::{Kind, Request};

pub struct Filter<'a> {
    /// ripgrep's `--glob`, which is a line of an ignore file with its meaning turned round.
    glob: Gitignore,
    /// Text that the glob requires of a file's name. Looking for it is far cheaper than matching.
    name_part: Option<Finder<'static>>,
    hidden: Hidden,
    excludes: &'a Excludes,
}

#[derive(PartialEq)]
enum Hidden {
    Shown,
    /// ripgrep's default, in OpenCode 1's glob: left out unless the glob or a `!` line names them.
    UnlessNamed,
    /// OpenCode 2's glob without `hidden`.
    Never,
}

impl<'a> Filter<'a> {
    pub fn new(request: &Request, excludes: &'a Excludes) -> Result<Self, String> {
        let pattern = match request.kind {
            Kind::Grep => request.include.as_deref().unwrap_or_default(),
            Kind::Glob => &request.pattern,
        };
        check_size(pattern)?;
        let mut builder = GitignoreBuilder::new("");
        let glob = builder.allow_unclosed_class(false).add_line(None, pattern).and_then(|builder| builder.build());
        let glob = glob.map_err(|error| {
            let why = if let ignore::Error::Glob { err, .. } = error { err } else { error.to_string() };
            format!("The glob is not valid: {}. Correct it and search again.", crate::text::clip(&why, 300))
        })?;
        let hidden = match (request.hidden, request.kind) {
            (Some(true), _) | (None, Kind::Grep) => Hidden::Shown,
            (None, Kind::Glob) => Hidden::UnlessNamed,
            (Some(false), _) => Hidden::Never,
        };
        let name_part = name_part(pattern).filter(|_| glob.num_ignores() > 0);
        Ok(Self { glob, name_part: name_part.map(|part| Finder::new(part).into_owned()), hidden, excludes })
    }

    /// A first look at a file that needs no path.
    pub fn may_admit(&self, file: &Entry) -> bool {
        self.name_part.as_ref().is_none_or(|part| part.find(file.name.as_encoded_bytes()).is_some())
    }

    /// Whether to search the file, or enter the folder, at `path` below `root`.
    pub fn admits(&self, root: &Path, path: &Path, entry: &Entry, rules: &Rules) -> bool {
        let (is_folder, is_hidden) = (entry.is_folder(), entry.name.as_encoded_bytes().starts_with(b"."));
        if is_hidden && (self.hidden == Hidden::Never || (is_folder && *entry.name == *".git")) {
            return false;
        }
        let relative = path.strip_prefix(root).unwrap_or(path);
        let by_default = || match entry.verdict.unwrap_or_else(|| rules.judge(path, is_folder)) {
            Verdict::Ignored => false,
            Verdict::Wanted => true,
            Verdict::Unmentioned => !is_hidden || self.hidden == Hidden::Shown,
        };
        let admitted = match self.glob.matched(relative, is_folder) {
            Match::Ignore(_) => true,
            Match::Whitelist(_) => false,
            Match::None => (is_folder || self.glob.num_ignores() == 0) && by_default(),
        };
        admitted && !self.excludes.matches(relative)
    }
}

/// The longest plain run in the glob's tail. Before a `]` or `}`, a run might belong to a folder's name.
fn name_part(glob: &str) -> Option<&str> {
    let tail = glob.trim_end().rsplit(['/', ']', '}']).next().filter(|_| !glob.contains('\\'))?;
    tail.split(['*', '?']).max_by_key(|part| part.len()).filter(|part| !part.is_empty())
}

/// The paths of `all` that lie strictly inside `root`.
pub fn inside<'p>(root: &Path, all: impl Iterator<Item = &'p PathBuf>) -> Vec<&'p Path> {
    all.map(PathBuf::as_path).filter(|path| *path != root && path.starts_with(root)).collect()
}

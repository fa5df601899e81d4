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

/// The choices of a longer glob are not spelt out, since that is quadratic.
const MAX_EXPANDED_BYTES: usize = 256;

pub struct Filter<'a> {
    /// ripgrep's `--glob`, which is a line of an ignore file with its meaning turned round.
    glob: Gitignore,
    /// The glob requires one of these texts, if there are any, of a file's name. Looking is far cheaper than matching.
    pub name_parts: Vec<Finder<'static>>,
    /// The folder that the glob confines files to.
    base: PathBuf,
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
        // A negated glob, or a comment, requires nothing.
        let required = if glob.num_ignores() > 0 { pattern } else { "" };
        Ok(Self { glob, name_parts: name_parts(required).unwrap_or_default(), base: base(required), hidden, excludes })
    }

    /// A first look at a file, which needs no path.
    pub fn may_admit(&self, file: &Entry) -> bool {
        let name = file.name.as_encoded_bytes();
        let holds = |part: &Finder| {
            part.needle().strip_suffix(b"\0").map_or_else(|| part.find(name).is_some(), |end| name.ends_with(end))
        };
        self.name_parts.is_empty() || self.name_parts.iter().any(holds)
    }

    /// Whether to search the file, or enter the folder, at `path` below `root`.
    pub fn admits(&self, root: &Path, path: &Path, entry: &Entry, rules: &Rules) -> bool {
        let (is_folder, is_hidden) = (entry.is_folder(), entry.name.as_encoded_bytes().starts_with(b"."));
        if is_hidden && (self.hidden == Hidden::Never || (is_folder && *entry.name == *".git")) {
            return false;
        }
        let relative = path.strip_prefix(root).unwrap_or(path);
        if is_folder && !relative.starts_with(&self.base) && !self.base.starts_with(relative) {
            return false;
        }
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

/// The plain folder names that a glob begins with. A glob with a `/` before its end is matched from the root.
fn base(glob: &str) -> PathBuf {
    let folders = glob.trim_end().trim_end_matches('/').rsplit_once('/').map_or("", |(folders, _)| folders);
    folders.split('/').take_while(|name| !name.contains(['*', '?', '[', '{', '\\'])).collect()
}

/// One part for each choice of a glob such as `*.{c,h}`.
fn name_parts(glob: &str) -> Option<Vec<Finder<'static>>> {
    let choices = glob.split_once('{').filter(|_| glob.len() < MAX_EXPANDED_BYTES).and_then(|(head, rest)| {
        let (choices, tail) = rest.split_once('}').filter(|_| !rest.contains('{') && !glob.contains('['))?;
        Some(choices.split(',').map(|choice| format!("{head}{choice}{tail}")).collect())
    });
    let globs: Vec<String> = choices.unwrap_or_else(|| vec![glob.to_owned()]);
    globs.iter().map(|glob| Some(Finder::new(&name_part(glob)?).into_owned())).collect()
}

/// The longest plain run in the glob's tail. Before a `]` or `}`, a run might belong to a folder's name.
/// A run that must end the name gets a NUL, so that `*.rs` passes by `.rst` files.
fn name_part(glob: &str) -> Option<String> {
    let tail = glob.trim_end().rsplit(['/', ']', '}']).next().filter(|_| !glob.contains('\\'))?;
    let part = tail.split(['*', '?']).max_by_key(|part| part.len()).filter(|part| !part.is_empty())?;
    let is_last = glob == glob.trim_end() && tail.rsplit(['*', '?']).next() == Some(part);
    Some(if is_last { format!("{part}\0") } else { part.to_owned() })
}

/// The paths of `all` that lie strictly inside `root`.
pub fn inside<'p>(root: &Path, all: impl Iterator<Item = &'p PathBuf>) -> Vec<&'p Path> {
    all.map(PathBuf::as_path).filter(|path| *path != root && path.starts_with(root)).collect()
}

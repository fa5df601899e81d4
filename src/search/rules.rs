//! Ignore files, with ripgrep's order of precedence.
//!
//! The `ignore` crate's own walker keeps its rules to itself. A tree that is updated one folder at a time needs
//! them as a value, so the chain of folders is kept here and only each file's matching is the crate's.

use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

use super::git::common_folder;
use crate::text::read_source;

/// The names in a folder that bear on the rules: the ignore files, strongest first, then what marks a repository.
const NAMES: [&str; 5] = [".rgignore", ".ignore", ".gitignore", ".git", ".jj"];
const GITIGNORE: usize = 2;
const GIT: usize = 3;
const JJ: usize = 4;

/// The rules in force in one folder.
#[derive(Default)]
pub struct Rules {
    parent: Option<Arc<Rules>>,
    folder: PathBuf,
    /// The texts of the three ignore files, of `.git/info/exclude`, and of git's global file.
    texts: [String; 5],
    /// Compiled on first use: most rules are read only to learn that they have not changed.
    compiled: OnceLock<[Gitignore; 5]>,
    is_repository: bool,
    in_repository: bool,
    /// The top of the nearest git repository.
    pub git_top: Option<Arc<Path>>,
    /// Equal fingerprints mean equal rules, inherited ones included.
    pub fingerprint: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Unmentioned,
    Ignored,
    /// Named by a `!` line, which also shows a hidden file.
    Wanted,
}

/// Which of the names that bear on the rules a folder holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Present([bool; 5]);

impl Present {
    /// Returns whether `name` is one of them.
    pub fn note(&mut self, name: &OsStr) -> bool {
        NAMES.iter().position(|known| name == *known).map(|index| self.0[index] = true).is_some()
    }

    pub fn has_git(self) -> bool {
        self.0[GIT]
    }

    fn probe(folder: &Path) -> Self {
        Self(NAMES.map(|name| folder.join(name).exists()))
    }
}

impl Rules {
    /// The rules that `root` inherits from the folders above it and from git's global file.
    pub fn above(root: &Path) -> Arc<Self> {
        let mut texts: [String; 5] = Default::default();
        texts[4] = text_of(gitconfig_excludes_path());
        let global = Self::default().extended(None, root, texts, Present::default());
        let folders: Vec<_> = root.ancestors().skip(1).collect();
        folders.iter().rev().fold(global, |rules, folder| rules.inside(folder, Present::probe(folder)))
    }

    /// The rules in `folder`, a child of the folder that these are for.
    pub fn inside(self: &Arc<Self>, folder: &Path, present: Present) -> Arc<Self> {
        if present == Present::default() {
            return self.clone();
        }
        let Present(has) = present;
        let texts = std::array::from_fn(|index| match index {
            ..=GITIGNORE if has[index] => text_of(Some(folder.join(NAMES[index]))),
            GIT if has[GIT] => text_of(Some(common_folder(folder).join("info/exclude"))),
            _ => String::new(),
        });
        self.extended(Some(self.clone()), folder, texts, present)
    }

    fn extended(&self, parent: Option<Arc<Self>>, folder: &Path, texts: [String; 5], present: Present) -> Arc<Self> {
        let is_repository = present.has_git() || present.0[JJ];
        let mut hasher = DefaultHasher::new();
        (self.fingerprint, folder, &texts, is_repository, present.has_git()).hash(&mut hasher);
        Arc::new(Self {
            parent,
            folder: folder.to_owned(),
            texts,
            compiled: OnceLock::new(),
            is_repository,
            in_repository: is_repository || self.in_repository,
            git_top: if present.has_git() { Some(folder.into()) } else { self.git_top.clone() },
            fingerprint: hasher.finish(),
        })
    }

    /// What the ignore files say of an entry of this folder.
    pub fn judge(&self, path: &Path, is_folder: bool) -> Verdict {
        // A stronger kind of file beats a nearer file; among files of one kind the nearest wins.
        let kinds = if self.in_repository { 5 } else { GITIGNORE };
        for kind in 0..kinds {
            for rules in std::iter::successors(Some(self), |rules| rules.parent.as_deref()) {
                if !rules.texts[kind].is_empty() {
                    match rules.compiled()[kind].matched(path, is_folder) {
                        Match::Ignore(_) => return Verdict::Ignored,
                        Match::Whitelist(_) => return Verdict::Wanted,
                        Match::None => {}
                    }
                }
                if rules.is_repository && matches!(kind, GITIGNORE | GIT) {
                    break;
                }
            }
        }
        Verdict::Unmentioned
    }

    /// Whether a walk of `outer` is kept from the folder `inner` by an ignore file.
    pub fn hide(outer: &Path, inner: &Path) -> bool {
        let (mut rules, mut folder) = (Self::above(outer), outer.to_owned());
        inner.strip_prefix(outer).into_iter().flatten().any(|name| {
            rules = rules.inside(&folder, Present::probe(&folder));
            folder.push(name);
            rules.judge(&folder, true) == Verdict::Ignored
        })
    }

    fn compiled(&self) -> &[Gitignore; 5] {
        self.compiled.get_or_init(|| {
            self.texts.each_ref().map(|text| {
                let mut builder = GitignoreBuilder::new(&self.folder);
                for line in text.lines() {
                    // As in git and ripgrep, a line that is no glob costs only itself.
                    _ = builder.add_line(None, line);
                }
                builder.build().unwrap_or_else(|_| Gitignore::empty())
            })
        })
    }
}

fn text_of(file: Option<PathBuf>) -> String {
    file.and_then(|file| read_source(&file).ok()).unwrap_or_default()
}

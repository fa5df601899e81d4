//! Which files are worth doubt although the project's build leaves them unchecked.
//!
//! A check is of one build. Another platform's file, or a script whose types nobody checks, matters to it only where it
//! has changed, was asked for, or spells a name that has changed.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::reach::module_name;
use crate::backend::{Source, Workspace};
use crate::syntax::Habit;
use crate::syntax::words::{is_name, split};

pub enum Suspects {
    All,
    Some { files: BTreeSet<PathBuf>, names: BTreeSet<String> },
}

impl Suspects {
    /// `changed` are the files as they were.
    pub fn of(changed: &[Arc<Source>], asked_for: impl Iterator<Item = PathBuf>, workspace: &Workspace) -> Self {
        let mut names = BTreeSet::new();
        for old in changed {
            let now = workspace.source(&old.path);
            let (before, after) = (names_in(old), names_in(&now));
            names.extend(before.difference(&after).map(|name| (*name).to_owned()));
            names.extend(
                edited(old, &now).chain(edited(&now, old)).flat_map(|name| split(name).texts()).map(String::from),
            );
            // Its importers may have names of their own for what it exports.
            if !now.exists
                || ![Habit::Preprocessor, Habit::FolderIsPackage].into_iter().any(|it| old.syntax.has_habit(it))
            {
                names.extend(split(&module_name(&old.path)).texts().map(String::from));
            }
        }
        names.retain(|name| is_name(name));
        Self::Some { files: changed.iter().map(|old| old.path.clone()).chain(asked_for).collect(), names }
    }

    pub fn include(&self, source: &Source) -> bool {
        match self {
            Self::All => true,
            Self::Some { files, names } => {
                files.contains(&source.path) || split(&source.text).texts().any(|word| names.contains(word))
            }
        }
    }
}

fn names_in(source: &Source) -> BTreeSet<&str> {
    split(&source.text).texts().collect()
}

/// The names of the declarations of `one` whose text `other` lacks.
fn edited<'s>(one: &'s Source, other: &'s Source) -> impl Iterator<Item = &'s str> {
    let texts: BTreeSet<&str> = other.syntax.declarations().iter().map(|it| &other.text[it.span.clone()]).collect();
    let named = one.syntax.declarations().iter().filter(|it| it.local_to.is_none() && it.kind.is_named());
    named.filter(move |it| !texts.contains(&one.text[it.span.clone()])).map(|it| one.syntax.name(it))
}

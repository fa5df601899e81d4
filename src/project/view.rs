//! The workspace as a language's rules see it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::lang::{Codebase, Source};
use crate::project::Workspace;

pub struct View<'a> {
    workspace: &'a Workspace,
    stop: &'a AtomicBool,
}

impl Workspace {
    /// Its searches end once `stop` is set.
    pub fn until<'a>(&'a self, stop: &'a AtomicBool) -> View<'a> {
        View { workspace: self, stop }
    }

    /// For a rule that reads a few files, on the caller's own thread.
    pub fn view(&self) -> View<'_> {
        static NEVER: AtomicBool = AtomicBool::new(false);
        self.until(&NEVER)
    }
}

impl Codebase for View<'_> {
    fn roots(&self) -> Vec<PathBuf> {
        self.workspace.root_paths()
    }

    fn files(&self) -> Vec<PathBuf> {
        self.workspace.files().collect()
    }

    fn has(&self, path: &Path) -> bool {
        self.workspace.has(path)
    }

    fn is_dependency(&self, path: &Path) -> bool {
        self.workspace.is_dependency(path)
    }

    fn source(&self, path: &Path) -> Arc<Source> {
        self.workspace.source(path)
    }

    fn containing(&self, needle: &str) -> BTreeSet<PathBuf> {
        self.workspace.containing(needle, false, self.stop)
    }

    fn may_depend(&self, files: &[Arc<Source>], on: &dyn Fn(&Path) -> bool) -> Vec<bool> {
        let weights =
            self.workspace.heaviest_dependency(files, std::iter::empty(), (&|path| on(path).into(), 1), self.stop);
        weights.into_iter().map(|weight| weight > 0).collect()
    }
}

//! Running one compiler or type checker, and reading its errors.
//!
//! [`find`] recognises a project's [`Build`]s from its files. The [`Runner`] has one of them judge one state of those
//! [`Files`], mostly in a private `mirror`, and keeps the [`Verdict`] for as long as what it read stays the same.
//! Each checker with code of its own has a file; the others are data in `config/checkers`.

mod about;
mod c;
mod cargo;
mod failure;
#[cfg(test)]
pub mod fake;
mod files;
mod find;
mod formatter;
mod go;
mod job;
mod memo;
mod mirror;
mod mypy;
mod plain;
mod platform;
mod project;
mod python;
mod python_root;
mod resident;
mod residents;
mod runner;
mod tsc;
mod verdict;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use self::job::Job;
use crate::lang::{FilePosition, Source};

pub use self::about::About;
pub use self::c::configure::Publisher;
pub use self::c::sides::{Judgement, States};
pub use self::c::{Compiled, link};
pub use self::failure::Failure;
pub use self::files::{Content, Files, hash_of};
pub use self::find::{find, is_optional};
pub use self::formatter::Formatter;
pub use self::mirror::{Contents, Mirror};
pub use self::project::{Found, is_test_data};
pub use self::python::launch_in_mirror;
pub use self::runner::{ResidentUse, Runner};
pub use self::verdict::{Complaint, Part, Reached, Verdict};

/// One run of a checker that the project would make: a `tsconfig.json`, a Cargo workspace, a unit of C.
#[async_trait]
pub trait Build: Send + Sync {
    fn about(&self) -> &About;

    /// Whether it is code that this checker judges, if the build takes it in.
    fn is_code(&self, path: &Path) -> bool;

    /// Whether it bears on the whole build, although no list of the checker's names it.
    fn is_settings(&self, path: &Path, files: &Files) -> bool;

    /// Whether it may change which files the build reads, although it is no settings of its own.
    fn steers_imports(&self, _: &Path) -> bool {
        false
    }

    /// A generated file among those that it `reads`, which may stand for this source of another package.
    fn output_read_for(&self, _source: &Path, _reads: &Verdict, _: &Files) -> Option<PathBuf> {
        None
    }

    /// False only for a file that the checker is known to ignore.
    fn may_read(&self, path: &Path) -> bool;

    /// A guess that a change to this file matters, which spares asking for the list of what it reads.
    fn is_near(&self, path: &Path) -> bool {
        path.starts_with(&self.about().directory) && self.is_code(path)
    }

    /// Whether it is one of the files that a checker without a list would report on.
    fn owns(&self, path: &Path) -> bool {
        self.is_near(path)
    }

    /// Differs when what is installed for it does. That is the same for every state of the files.
    fn packages(&self, _: &Files) -> u64 {
        0
    }

    /// Stands for what it is told to do in one state of the files, where that is in none of those that it reads.
    fn command(&self, _: &Files) -> u64 {
        0
    }

    /// The builds whose output it reads.
    fn needs(&self) -> &[Arc<dyn Build>] {
        &[]
    }

    /// The same build with more of its code turned on.
    fn widened(&self) -> Option<Arc<dyn Build>> {
        None
    }

    /// Whether it is such a one, which the project itself may never run.
    fn is_widened(&self) -> bool {
        false
    }

    /// The same build, made to go on past the errors that lie inside functions.
    fn unblocked(&self) -> Option<Arc<dyn Build>> {
        None
    }

    /// A build that judges some of these files, which this one leaves out, as if it took them in.
    fn taking_in(&self, _strays: &[PathBuf], _: &Files) -> Option<Arc<dyn Build>> {
        None
    }

    /// The build whose verdict its run begins with.
    fn predecessor(&self) -> Option<Arc<dyn Build>> {
        None
    }

    /// A quicker way to the same verdict, which fails at once where it cannot give that.
    fn shortcut(&self) -> Option<Arc<dyn Build>> {
        None
    }

    /// A quicker way to some of its errors. Its verdict proves nothing.
    fn forerunner(&self) -> Option<Arc<dyn Build>> {
        None
    }

    /// What a mirror must hold for it. `None` where it reads these files without one.
    fn mirror(&self, _: &Files) -> Option<Contents> {
        Some(Contents::default())
    }

    /// Whether its mirror needs a copy of a file, and not a link. The same for all builds of one checker.
    fn is_mirrored(&self, path: &Path) -> bool {
        self.may_read(path)
    }

    /// Whether a file may name the project by its absolute path, which its copy must not.
    fn may_hold_paths(&self, path: &Path, files: &Files) -> bool {
        self.is_settings(path, files) || self.steers_imports(path)
    }

    /// Whether it can tell what it reads with far less work than a run.
    fn has_list(&self) -> bool {
        false
    }

    /// The files that it reads.
    async fn list(&self, job: &Job) -> Result<Vec<PathBuf>, Failure> {
        Ok(self.run(job).await?.reads.into_iter().collect())
    }

    async fn run(&self, job: &Job) -> Result<Verdict, Failure>;

    /// The parts of a file that neither it nor a language server judges here.
    fn dead_branches(&self, _: &Source) -> Vec<std::ops::Range<usize>> {
        Vec::new()
    }

    /// Whether it may have passed over some code in a file of this part.
    fn may_skip(&self, _: &Part, _: &Source) -> bool {
        false
    }

    /// Those of these places, all in one file, that these parts of its verdict passed over.
    async fn skipped(&self, _: &Job, _: &[&Part], _: &[FilePosition]) -> Result<Vec<FilePosition>, Failure> {
        Ok(Vec::new())
    }
}

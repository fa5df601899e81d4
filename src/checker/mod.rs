//! Running one compiler or type checker, and reading its errors.
//!
//! [`find`] recognises a project's [`Build`]s from its files. The [`Runner`] has one of them judge one state of those
//! [`Files`], mostly in a private `mirror`, and keeps the [`Verdict`] for as long as what it read stays the same.
//! Each checker with code of its own has a file; the others are data in `config/checkers`.

mod c;
mod cargo;
#[cfg(test)]
pub mod fake;
mod files;
mod find;
mod go;
mod job;
mod memo;
mod mirror;
mod mypy;
mod plain;
mod platform;
mod python;
mod resident;
mod runner;
mod tsc;
mod verdict;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;

use self::job::Job;
use crate::lang::{FilePosition, Source};

pub use self::c::configure::Publisher;
pub use self::c::sides::{Judgement, States};
pub use self::c::{Compiled, link};
pub use self::files::{Content, Files, hash_of};
pub use self::find::{Found, find, is_optional, is_test_data};
pub use self::mirror::{Contents, Mirror};
pub use self::python::launch_in_mirror;
pub use self::runner::{ResidentUse, Runner};
pub use self::verdict::{Complaint, Failure, Part, Reached, Verdict};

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

    /// The same build, made to go on past the errors that lie inside functions.
    fn unblocked(&self) -> Option<Arc<dyn Build>> {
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

/// What is plain data of a build.
#[derive(Debug, Clone, Default)]
pub struct About {
    /// The checker's, such as `tsc`.
    pub name: String,
    pub directory: PathBuf,
    /// The file that defines it, or its folder.
    pub subject: PathBuf,
    /// Tells it from another build of the same subject.
    pub variant: String,
    pub program: PathBuf,
    pub env: Arc<BTreeMap<String, String>>,
    /// Sextant's folder for this project's checks.
    pub cache: PathBuf,
    /// It judges only the files that it is asked for.
    pub takes_files: bool,
    /// A file's imports show all that it can depend on.
    pub follows_imports: bool,
    /// It searches folders for a file's name, so any file of that name may change what it reads.
    pub finds_by_name: bool,
    /// It is one of many small ones, which run side by side.
    pub is_unit: bool,
    /// The language server is worth asking for errors while this runs.
    pub is_slow: bool,
    /// The language server can judge the files that this does not reach.
    pub server_stands_in: bool,
    /// The language server has the same opinions as this.
    pub agrees_with_server: bool,
    /// The project's own checker, which cannot run here, and whose opinions this one does not share.
    pub replaces: Option<String>,
    /// Its command is not the baseline's, or only one side has it.
    pub is_altered: bool,
    /// Generated files that it may read, and that the baseline's scripts generate otherwise.
    pub regenerated: Arc<[PathBuf]>,
    /// Where Sextant has configured each side for it. Its command and the files in there then follow from the side.
    pub made_in: Option<PathBuf>,
}

impl About {
    /// Whether a change to the build itself may bear on it, which no language server would see.
    pub fn is_reconfigured(&self) -> bool {
        self.is_altered || !self.regenerated.is_empty()
    }

    /// The same for the same build in any process.
    pub fn id(&self) -> u64 {
        hash_of((&self.name, &self.subject, &self.variant))
    }
}

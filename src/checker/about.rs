//! What is plain data of a build.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::hash_of;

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

//! A project, as the rules for tests see it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::lang::codebase::is_of;
use crate::lang::{Codebase, FileNames};
use crate::text::paths::stem_of;

const TEST_FOLDERS: [&str; 11] = [
    "test",
    "tests",
    "testing",
    "testdata",
    "unittest",
    "unittests",
    "spec",
    "e2e",
    "fixtures",
    "__tests__",
    "__mocks__",
];

/// What a build system says of its tests.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct BuiltTests {
    pub source: PathBuf,
    /// The user's own build folder.
    pub build: Option<PathBuf>,
    pub targets: BTreeMap<String, BuiltTarget>,
    pub tests: Vec<BuiltTest>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct BuiltTarget {
    pub sources: Vec<PathBuf>,
    /// Whether no code of it is generated, which might include any file.
    pub is_whole: bool,
    pub dependencies: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct BuiltTest {
    /// `None` where the program tells the names, once it is built.
    pub name: Option<String>,
    /// The target that is run. `None` for another program.
    pub program: Option<String>,
    /// The other targets that its command names.
    pub targets: Vec<String>,
    /// The project's files that its command names.
    pub files: Vec<PathBuf>,
}

impl BuiltTests {
    /// These targets, and those that they depend on at any depth.
    pub fn with_dependencies<'b>(&'b self, names: impl IntoIterator<Item = &'b String>) -> BTreeSet<&'b String> {
        let mut waiting = Vec::from_iter(names);
        let mut reached = BTreeSet::from_iter(waiting.clone());
        while let Some(name) = waiting.pop() {
            let dependencies = self.targets.get(name).into_iter().flat_map(|target| &target.dependencies);
            waiting.extend(dependencies.filter(|other| reached.insert(other)));
        }
        reached
    }

    /// A target that takes in a unit and none of some others, and that nothing else takes in.
    pub fn end_without(&self, unit: &PathBuf, others: &[PathBuf]) -> Option<&String> {
        let is_an_end = |name: &&String| self.targets.values().all(|target| !target.dependencies.contains(name));
        let has = |end: &String, file: &PathBuf| {
            self.with_dependencies([end])
                .into_iter()
                .filter_map(|name| self.targets.get(name))
                .any(|it| it.sources.contains(file))
        };
        let is_built = others.iter().all(|other| self.targets.values().any(|target| target.sources.contains(other)));
        self.targets
            .keys()
            .filter(is_an_end)
            .find(|end| is_built && has(end, unit) && !others.iter().any(|other| has(end, other)))
    }
}

pub struct Suite<'a> {
    pub codebase: &'a dyn Codebase,
    pub builds: &'a [BuiltTests],
    /// With those that a change has removed.
    pub files: BTreeSet<PathBuf>,
    /// For a language whose imports name folders. It fills this when it first needs it.
    pub packages: OnceLock<FileNames>,
    names: FileNames,
    roots: Vec<PathBuf>,
}

impl<'a> Suite<'a> {
    pub fn new(codebase: &'a dyn Codebase, changed: &BTreeSet<PathBuf>, builds: &'a [BuiltTests]) -> Self {
        let files: BTreeSet<PathBuf> = codebase.files().into_iter().chain(changed.iter().cloned()).collect();
        Self {
            names: crate::lang::file_names(files.iter().cloned()),
            files,
            roots: codebase.roots(),
            packages: OnceLock::new(),
            codebase,
            builds,
        }
    }

    /// The files that an import may mean by a name.
    pub fn named(&self, name: &str) -> Vec<PathBuf> {
        self.names.get(name).cloned().unwrap_or_default()
    }

    pub fn below<'s>(&'s self, folder: &'s Path) -> impl Iterator<Item = &'s PathBuf> {
        self.files.range(folder.to_owned()..).take_while(move |path| path.starts_with(folder))
    }

    /// The project's own files of one family of languages.
    pub fn code(&self, family: &str) -> impl Iterator<Item = &PathBuf> {
        let is_own = |path: &Path| self.codebase.has(path) && !self.codebase.is_dependency(path);
        self.files.iter().filter(move |path| is_of(family, path) && is_own(path))
    }

    /// The files with one of these names in the folders above a path, the nearest first.
    pub fn above(&self, path: &Path, names: &[&str]) -> Vec<PathBuf> {
        let all = path.ancestors().skip(1).flat_map(|folder| names.iter().map(move |name| folder.join(name)));
        all.filter(|file| self.files.contains(file)).collect()
    }

    pub fn root_of<'p>(&self, path: &'p Path) -> &'p Path {
        path.ancestors().find(|folder| self.roots.iter().any(|root| root == folder)).unwrap_or(path)
    }

    pub fn is_among_tests(&self, path: &Path) -> bool {
        is_among_tests(path, self.root_of(path))
    }
}

/// Whether its name or its folder says that a file is there for tests.
pub fn is_among_tests(path: &Path, root: &Path) -> bool {
    let folders = path.strip_prefix(root).ok().and_then(Path::parent).into_iter().flatten();
    let is_for_tests =
        |name: String| TEST_FOLDERS.contains(&&*name) || name.ends_with("_test") || name.ends_with("_tests");
    is_named_as_a_test(path)
        || stem_of(path) == "conftest"
        || folders.map(|it| it.to_string_lossy().to_lowercase()).any(is_for_tests)
}

pub fn is_named_as_a_test(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut words = stem.split(['_', '-', '.']);
    let (first, last) = (words.next().unwrap_or_default(), words.next_back().unwrap_or_default());
    ["test", "tests", "tst"].contains(&first)
        || ["test", "tests", "spec", "unittest"].contains(&last)
        || stem.ends_with("Test")
        || stem.ends_with("Tests")
}

/// Whether a file without a grammar may be a test by itself.
pub fn is_a_script(path: &Path) -> bool {
    crate::os::files::has_extension(path, &["sh", "bash", "bats", "rb", "pl", "lua", "kt", "dart", "swift"])
}

//! One state of a project's files: those on disk, with some replaced.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::SystemTime;

use super::Failure;
use crate::lang::Source;
use crate::mux::Text;
use crate::os::files::{Stamp, is_recent};
use crate::os::threads::lock;
use crate::project::Workspace;
use crate::text::{decode, read_bytes};

pub(super) use crate::os::files::has_extension;

/// Past this many, the hashes of files are worked out again.
const MAX_KEPT_HASHES: usize = 400_000;

#[derive(Debug, Clone, PartialEq, Hash)]
pub enum Content {
    Absent,
    Bytes(Arc<[u8]>),
    /// A symbolic link, as it is written.
    Link(PathBuf),
}

impl Content {
    pub fn is_file(&self) -> bool {
        matches!(self, Self::Bytes(_))
    }
}

pub struct Files {
    pub workspace: Arc<Workspace>,
    /// What this state has in place of the disk's.
    pub replaced: BTreeMap<PathBuf, Content>,
    /// The paths in which any state that is compared with this one may differ from it.
    pub at_stake: BTreeSet<PathBuf>,
    all: OnceLock<Vec<PathBuf>>,
    links: OnceLock<BTreeMap<PathBuf, PathBuf>>,
    by_name: OnceLock<HashMap<OsString, u64>>,
    hashes: Mutex<HashMap<PathBuf, u64>>,
    packages: Mutex<HashMap<PathBuf, u64>>,
    sources: Mutex<HashMap<PathBuf, Arc<Source>>>,
}

impl Files {
    pub fn new(
        workspace: Arc<Workspace>,
        replaced: BTreeMap<PathBuf, Content>,
        at_stake: BTreeSet<PathBuf>,
    ) -> Arc<Self> {
        let (all, links, by_name, hashes, packages, sources) = Default::default();
        Arc::new(Self { workspace, replaced, at_stake, all, links, by_name, hashes, packages, sources })
    }

    /// The project's regular files, in order.
    pub fn all(&self) -> &[PathBuf] {
        self.all.get_or_init(|| {
            let kept = self.workspace.files().filter(|path| !self.replaced.contains_key(path));
            let restored = self.replaced.iter().filter(|(_, content)| matches!(content, Content::Bytes(_)));
            let mut all: Vec<PathBuf> = kept.chain(restored.map(|(path, _)| path.clone())).collect();
            all.sort();
            all
        })
    }

    /// Those at or below a folder.
    pub fn below(&self, folder: &Path) -> impl Iterator<Item = &PathBuf> {
        let (all, folder) = (self.all(), folder.to_owned());
        all[all.partition_point(|path| *path < folder)..].iter().take_while(move |path| path.starts_with(&folder))
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = &PathBuf> {
        self.all().iter().filter(move |path| path.file_name().is_some_and(|own| own == name))
    }

    /// The project's symbolic links, each with its target as it is written.
    pub fn links(&self) -> &BTreeMap<PathBuf, PathBuf> {
        self.links.get_or_init(|| {
            let mut links = self.workspace.links();
            for (path, content) in &self.replaced {
                match content {
                    Content::Link(target) => links.insert(path.clone(), target.clone()),
                    _ => links.remove(path),
                };
            }
            links
        })
    }

    /// Whether it is one of the project's regular files.
    pub fn has(&self, path: &Path) -> bool {
        self.replaced.get(path).map_or_else(|| self.workspace.has(path), |content| matches!(content, Content::Bytes(_)))
    }

    /// Whether anything is there, be it ignored or installed.
    pub fn exists(&self, path: &Path) -> bool {
        self.replaced.get(path).map_or_else(|| path.exists(), |content| *content != Content::Absent)
    }

    pub fn source(&self, path: &Path) -> Arc<Source> {
        let Some(content) = self.replaced.get(path) else { return self.workspace.source(path) };
        let text = || match content {
            Content::Bytes(bytes) => Some(Text::new(&decode(bytes))),
            Content::Absent | Content::Link(_) => None,
        };
        lock(&self.sources).entry(path.to_owned()).or_insert_with(|| Source::new(path.to_owned(), text())).clone()
    }

    pub fn bytes(&self, path: &Path) -> std::io::Result<Arc<[u8]>> {
        match self.replaced.get(path) {
            Some(Content::Bytes(bytes)) => Ok(bytes.clone()),
            Some(_) => Err(std::io::ErrorKind::NotFound.into()),
            None => read_bytes(path).map(Arc::from),
        }
    }

    /// Stands for a project file's content, and for any other's stamp. It stays as it was first found.
    pub fn hash(&self, path: &Path) -> u64 {
        if let Some(known) = lock(&self.hashes).get(path) {
            return *known;
        }
        let hash = match self.replaced.get(path) {
            Some(Content::Bytes(bytes)) => hash_of(&bytes[..]),
            Some(Content::Link(target)) => hash_of(target),
            Some(Content::Absent) => 0,
            None => hash_on_disk(path, self.workspace.has(path)),
        };
        *lock(&self.hashes).entry(path.to_owned()).or_insert(hash)
    }

    /// Stands for the packages in a folder of installed ones: their names, and the stamps of the entries that `marks`.
    pub(super) fn hash_of_packages(&self, folder: &Path, marks: &dyn Fn(&str) -> bool) -> u64 {
        *lock(&self.packages).entry(folder.to_owned()).or_insert_with(|| hash_of_entries(folder, marks))
    }

    /// Stands for the paths of the project's files that have this name.
    pub(super) fn hash_of_namesakes(&self, name: &OsStr) -> u64 {
        let index = || {
            let mut names = HashMap::<OsString, u64>::new();
            for path in self.all() {
                *names.entry(path.file_name().unwrap_or_default().to_owned()).or_default() ^= hash_of(path);
            }
            names
        };
        self.by_name.get_or_init(index).get(name).copied().unwrap_or(0)
    }

    /// Fails if a file that `matters`, and that this state takes from the disk, is no longer as it was listed.
    pub(super) async fn confirm(&self, matters: impl Fn(&Path) -> bool) -> Result<(), Failure> {
        let now = self.workspace.again().await.map_err(|fault| Failure::Unable(format!("was cut short: {fault}")))?;
        let mut changed = now.changes_since(&self.workspace).into_iter();
        changed
            .find(|path| matters(path) && !self.replaced.contains_key(path))
            .map_or(Ok(()), |path| Err(Failure::Changed(path)))
    }
}

fn hash_on_disk(path: &Path, by_content: bool) -> u64 {
    static KEPT: LazyLock<Mutex<HashMap<PathBuf, (Stamp, u64)>>> = LazyLock::new(Mutex::default);
    let now = SystemTime::now();
    let Ok(metadata) = path.metadata() else { return 0 };
    let stamp = Stamp::of(&metadata);
    if !by_content {
        return hash_of(stamp);
    }
    if let Some((_, hash)) = lock(&KEPT).get(path).filter(|(known, _)| *known == stamp) {
        return *hash;
    }
    let hash = read_bytes(path).map_or_else(|_| hash_of(stamp), |bytes| hash_of(&bytes[..]));
    if !is_recent(&metadata, now) {
        let kept = &mut *lock(&KEPT);
        if kept.len() >= MAX_KEPT_HASHES {
            kept.clear();
        }
        kept.insert(path.to_owned(), (stamp, hash));
    }
    hash
}

/// The same in every process of one binary.
pub fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn hash_of_entries(folder: &Path, marks: &dyn Fn(&str) -> bool) -> u64 {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let hash = |entry: std::fs::DirEntry| match &*entry.file_name().to_string_lossy() {
        // Programs leave caches among the packages.
        name if name.starts_with('.') || name == "__pycache__" => 0,
        name if name.starts_with('@') => hash_of_entries(&entry.path(), marks),
        name if marks(name) => {
            let stamps = [entry.metadata(), entry.path().join("package.json").metadata()];
            hash_of((name, stamps.map(|metadata| metadata.ok().map(|metadata| Stamp::of(&metadata)))))
        }
        name => hash_of(name),
    };
    entries.map(hash).fold(0, u64::wrapping_add)
}

pub(super) fn has_name(path: &Path, names: &[impl AsRef<str>]) -> bool {
    path.file_name().is_some_and(|own| names.iter().any(|name| own == name.as_ref()))
}

/// Stands for what is in each `node_modules` at or above a folder.
pub(super) fn node_packages(folder: &Path, files: &Files) -> u64 {
    let each = folder.ancestors().map(|above| files.hash_of_packages(&above.join("node_modules"), &|_| true));
    hash_of(each.collect::<Vec<_>>())
}

//! A baseline as files in a temporary folder, for what no draft can show a server.
//!
//! The project's files are copied, and what lies around them, such as installed packages, is linked. The copy is
//! kept and brought up to date, so that its server and its build stay warm.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tokio::sync::OwnedMutexGuard;

use super::reach::settings_names;
use crate::backend::{Source, Workspace};
use crate::config::Launch;
use crate::os::files::{Stamp, create_private_folder, is_recent, link};
use crate::os::threads::lock;
use crate::text::{read_source, uri::real_path};

const MAX_FILES: usize = 50_000;
/// A larger file is linked.
const MAX_COPIED_BYTES: u64 = 4 << 20;
const MAX_NEIGHBOURS: usize = 500;
/// The repository, and folders that a server or a compiler writes to.
const LEFT_OUT: [&str; 3] = [".git", ".cache", "target"];

/// One for each root of a server, with its folder.
#[derive(Default)]
pub struct Copies(Mutex<HashMap<(String, PathBuf), Place>>);

type Place = (PathBuf, Arc<tokio::sync::Mutex<Written>>);

/// What each real path's place in the copy holds.
type Written = BTreeMap<PathBuf, Entry>;

#[derive(Clone, PartialEq)]
enum Entry {
    /// The real file, as it was with this stamp. `None` where a further write might have kept it.
    File(Option<Stamp>),
    Text(Arc<str>),
    Link(PathBuf),
}

/// Nothing changes the copy while this is held.
pub struct Copy {
    base: PathBuf,
    written: OwnedMutexGuard<Written>,
}

impl Copies {
    /// `old` are the files that the baseline has otherwise.
    pub async fn of(
        &self,
        workspace: &Arc<Workspace>,
        launch: &Launch,
        old: BTreeMap<PathBuf, Arc<Source>>,
    ) -> Result<Copy, String> {
        let failed = |why: &dyn std::fmt::Display| format!("The baseline could not be copied: {why}.");
        let (base, written) = self.place_for(launch).map_err(|error| failed(&error))?;
        let written = workspace.clock.within(written.lock_owned()).await.ok_or_else(|| failed(&"it is in use"))?;
        let (mut copy, launch) = (Copy { base, written }, launch.clone());
        let copying = workspace.search(move |workspace, stop| {
            let wanted = copy.plan(workspace, &launch, &old)?;
            copy.write(wanted, stop).map(|()| copy)
        });
        copying.await.map_err(|fault| failed(&fault))?.map_err(|error| failed(&error))
    }

    fn place_for(&self, launch: &Launch) -> io::Result<Place> {
        let (copies, key) = (&mut *lock(&self.0), (launch.preset.name.clone(), launch.root.clone()));
        if let Some(known) = copies.get(&key).filter(|(base, _)| base.is_dir()) {
            return Ok(known.clone());
        }
        let name = format!("sextant-baseline-{:016x}", RandomState::new().hash_one(&key));
        let base = real_path(&std::env::temp_dir()).join(name);
        create_private_folder(&base)?;
        Ok(copies.entry(key).insert_entry((base, Arc::default())).get().clone())
    }

    pub fn delete(&self) {
        lock(&self.0).drain().for_each(|(_, (base, _))| _ = std::fs::remove_dir_all(base));
    }
}

impl Copy {
    /// The whole of a real path is repeated in the copy, so that relative paths between roots hold there.
    pub fn path_of(&self, real: &Path) -> PathBuf {
        self.base.join(real.components().filter(|it| matches!(it, Component::Normal(_))).collect::<PathBuf>())
    }

    /// A message with the real paths in place of the copy's.
    pub fn undo(&self, message: &str) -> String {
        message.replace(&*self.base.to_string_lossy(), "")
    }

    /// The same server, for the copy. `python_path` are the project's folders that Python imports from.
    pub fn launch(&self, mut launch: Launch, python_path: &[PathBuf]) -> Launch {
        let others = launch.env.get("PYTHONPATH").into_iter().flat_map(std::env::split_paths);
        let folders = std::env::join_paths(python_path.iter().map(|folder| self.path_of(folder)).chain(others));
        if let Some(folders) = folders.ok().filter(|_| !python_path.is_empty()) {
            launch.env.insert("PYTHONPATH".to_owned(), folders.to_string_lossy().into_owned());
        }
        let database = launch.database.take().map(|file| self.path_of(&file));
        if let Some((kind, folder)) = launch.preset.database.as_ref().zip(database.as_deref().and_then(Path::parent)) {
            let mut options = serde_json::json!({&kind.option: folder.to_string_lossy()});
            crate::config::fill_in(&mut options, &launch.initialization);
            launch.initialization = options;
        }
        (launch.root, launch.database) = (self.path_of(&launch.root), database);
        launch
    }

    fn plan(
        &self,
        workspace: &Workspace,
        launch: &Launch,
        old: &BTreeMap<PathBuf, Arc<Source>>,
    ) -> io::Result<Written> {
        let roots = workspace.root_paths();
        let mut files: BTreeSet<PathBuf> = workspace.files().take(MAX_FILES + 1).collect();
        if files.len() > MAX_FILES {
            return Err(io::Error::other(format!("the project has over {MAX_FILES} files")));
        }
        if roots.iter().any(|root| self.base.starts_with(root)) {
            return Err(io::Error::other("the temporary folder lies in the project"));
        }
        let found = || launch.preset.database.as_ref()?.find(&launch.root);
        let database = launch.database.clone().or_else(found);
        files.extend(database);
        let inner: HashSet<&Path> = files.iter().flat_map(|file| file.ancestors().skip(1)).collect();
        let mut wanted = Written::new();
        for folder in &inner {
            let is_own = roots.iter().any(|root| folder.starts_with(root));
            // Settings and packages may lie beside a root, or above it in its repository.
            let is_near = roots.iter().any(|root| root.parent() == Some(folder))
                || folder.ancestors().any(|above| above.join(".git").exists());
            let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
            let entries = entries.filter(|it| is_own || is_near || it.ends_with("node_modules"));
            for path in entries.take(if is_own { usize::MAX } else { MAX_NEIGHBOURS }) {
                let is_left_out = LEFT_OUT.iter().any(|name| path.ends_with(name)) || self.base.starts_with(&path);
                if !inner.contains(&*path) && !is_left_out {
                    self.add(path, is_own, &roots, &mut wanted);
                }
            }
        }
        for (path, source) in old {
            // A deleted file's folder may now hold only ignored files, and nothing may be written through a link.
            for folder in path.ancestors().skip(1).filter(|_| source.exists) {
                wanted.remove(folder);
            }
            wanted.remove(path);
            wanted.extend(source.exists.then(|| (path.clone(), Entry::Text(source.text.shared()))));
        }
        // An absolute path in the settings would lead the server back to the present files.
        let names = settings_names(&launch.preset);
        let outermost = || roots.iter().filter(|root| !roots.iter().any(|it| it != *root && root.starts_with(it)));
        for (file, entry) in wanted.iter_mut().filter(|(it, _)| names.is_match(it.file_name().unwrap_or_default())) {
            let Ok(text) = old.get(file).map_or_else(|| read_source(file), |it| Ok(it.text.to_string())) else {
                continue;
            };
            let moved = |text: String, root: &PathBuf| {
                text.replace(&*root.to_string_lossy(), &self.path_of(root).to_string_lossy())
            };
            *entry = Entry::Text(outermost().fold(text, moved).into());
        }
        Ok(wanted)
    }

    fn add(&self, path: PathBuf, is_own: bool, roots: &[PathBuf], wanted: &mut Written) {
        let Ok(metadata) = path.symlink_metadata() else { return };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_installed = |path: &Path| path.iter().any(|name| name == "node_modules");
        // A workspace's own packages are links among the installed ones, and must lead into the copy.
        if metadata.is_dir() && (name == "node_modules" || (name.starts_with('@') && is_installed(&path))) {
            let entries = std::fs::read_dir(&path).into_iter().flatten().flatten();
            return entries.for_each(|entry| self.add(entry.path(), false, roots, wanted));
        }
        let real = if metadata.is_symlink() { real_path(&path) } else { path.clone() };
        let leads_inside = real != path && !is_installed(&real) && roots.iter().any(|root| real.starts_with(root));
        let entry = match is_own && metadata.is_file() && metadata.len() <= MAX_COPIED_BYTES {
            true => Entry::File((!is_recent(&metadata, std::time::SystemTime::now())).then(|| Stamp::of(&metadata))),
            false => Entry::Link(if leads_inside { self.path_of(&real) } else { real }),
        };
        wanted.insert(path, entry);
    }

    fn write(&mut self, wanted: Written, stop: &AtomicBool) -> io::Result<()> {
        let gone: Vec<_> = self.written.keys().filter(|path| !wanted.contains_key(*path)).cloned().collect();
        for path in gone {
            let place = self.path_of(&path);
            _ = std::fs::remove_file(&place);
            // An empty folder is a package, to some.
            _ = place.ancestors().skip(1).take_while(|it| *it != self.base).try_for_each(std::fs::remove_dir);
            self.written.remove(&path);
        }
        for (path, entry) in wanted {
            if stop.load(Ordering::Relaxed) {
                return Err(io::ErrorKind::Interrupted.into());
            }
            let (place, before) = (self.path_of(&path), self.written.get(&path));
            if before == Some(&entry) && entry != Entry::File(None) {
                continue;
            }
            let content = match &entry {
                Entry::File(_) => std::fs::read(&path).ok(),
                Entry::Text(text) => Some(text.as_bytes().to_vec()),
                Entry::Link(_) => None,
            };
            // A file that is written again makes a compiler start over.
            let was_file = matches!(before, Some(Entry::File(_) | Entry::Text(_)));
            if !was_file || content.is_none() || std::fs::read(&place).ok() != content {
                _ = std::fs::remove_file(&place).or_else(|_| std::fs::remove_dir_all(&place));
                place.parent().map_or(Ok(()), std::fs::create_dir_all)?;
                match (&entry, content) {
                    (Entry::Link(target), _) => link(target, &place)?,
                    (_, content) => content.map_or(Ok(()), |content| std::fs::write(&place, content))?,
                }
            }
            self.written.insert(path, entry);
        }
        Ok(())
    }
}

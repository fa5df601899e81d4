//! A private copy of one state of a project, in which a checker may read and write what it likes.
//!
//! The files that matter are copied. All that lies around them, such as installed packages, is linked, and the whole
//! of each real path is repeated, so every relative path means what it does in the project. Only what differs is
//! written when the state changes, which keeps a checker's own increments small. No credentials are copied.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use super::{Files, hash_of};
use crate::config::{is_secret, may_take};
use crate::lang::Source;
use crate::os::files::link;
use crate::os::scratch::Scratch;
use crate::search::repository_of;
use crate::text::uri::real_path;

const MAX_FILES: usize = 100_000;
/// How many entries of a folder above the project are linked.
const MAX_NEIGHBOURS: usize = 500;
/// How many processes may have a mirror of one project at a time.
const MAX_PLACES: usize = 16;
/// Those among the hidden entries of `node_modules` that packages rely on. Tools write into the others.
const HIDDEN_PACKAGES: [&str; 7] = [".bin", ".pnpm", ".prisma", ".store", ".bun", ".deno", ".ignored"];

/// What a checker needs of a mirror, besides the files that it may read.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Contents {
    /// What it writes. Through a link, that would land in the project.
    pub outputs: Vec<PathBuf>,
    /// Names of folders that it writes, wherever they are.
    pub output_names: Vec<String>,
    /// A text to append to each file, by its extension.
    pub canaries: BTreeMap<String, String>,
    /// Ignored files that it must find as regular ones, and files that it may rewrite.
    pub also_copied: Vec<PathBuf>,
    /// It writes where nobody can tell, so nothing in the project is linked but installed packages.
    pub links_only_packages: bool,
}

pub struct Mirror {
    scratch: Scratch,
    /// For what a checker keeps between runs. It is this process's alone, and outlasts the mirror.
    pub(super) store: PathBuf,
    written: BTreeMap<PathBuf, Entry>,
    /// When each file was last given a new content, in whole seconds.
    times: BTreeMap<PathBuf, u64>,
    /// Those that were written since the disk was last found unchanged.
    last_copied: Vec<PathBuf>,
    shows: Option<(Weak<Files>, Contents)>,
}

#[derive(Clone, PartialEq)]
enum Entry {
    /// The state's file with this hash, and what is appended.
    File(u64, String),
    Text(String),
    Link(PathBuf),
}

/// Which of the project's files are copied, and which of those may name the project by its absolute path.
pub struct Selection<'a> {
    pub may_read: &'a (dyn Fn(&Path) -> bool + Sync),
    pub is_settings: &'a (dyn Fn(&Path) -> bool + Sync),
}

impl Mirror {
    /// Takes the first place that no other process has. Its path stays the same, as a checker's cache needs.
    pub(super) fn open(cache: &Path, name: &str) -> io::Result<Self> {
        for place in 0..MAX_PLACES {
            let store = cache.join(format!("{name}-{place}"));
            fs::create_dir_all(&store)?;
            let lock = File::options().create(true).write(true).truncate(false).open(store.join("lock"))?;
            if lock.try_lock().is_ok() {
                let (scratch, store) = (Scratch::new(real_path(&store).join("copy"), lock)?, real_path(&store));
                let (written, times, last_copied, shows) = Default::default();
                return Ok(Self { scratch, store, written, times, last_copied, shows });
            }
        }
        Err(io::Error::other(format!("{MAX_PLACES} other processes are checking this project")))
    }

    pub fn base(&self) -> &Path {
        self.scratch.folder()
    }

    pub fn path_of(&self, real: &Path) -> PathBuf {
        inside(self.base(), real)
    }

    /// A message with the real paths in place of the mirror's.
    pub fn undo(&self, message: &str) -> String {
        message.replace(&*self.base().to_string_lossy(), "")
    }

    pub(super) fn shows(&self, files: &Arc<Files>, contents: &Contents) -> bool {
        self.shows.as_ref().is_some_and(|(shown, own)| shown.as_ptr() == Arc::as_ptr(files) && own == contents)
    }

    pub(super) fn show(&mut self, files: &Arc<Files>, contents: &Contents, selection: &Selection) -> io::Result<()> {
        self.shows = None;
        if !self.base().is_dir() {
            self.written.clear();
        }
        let wanted = self.plan(files, contents, selection)?;
        let is_rewritten =
            |path: &&PathBuf| fs::read(self.path_of(path)).ok().as_deref() != files.bytes(path).ok().as_deref();
        let rewritten: Vec<&PathBuf> = contents
            .also_copied
            .iter()
            .filter(|path| path.extension().is_some_and(|it| it == "lock"))
            .filter(is_rewritten)
            .collect();
        rewritten.into_iter().for_each(|path| _ = self.written.remove(path));
        self.write(wanted, files)?;
        self.shows = Some((Arc::downgrade(files), contents.clone()));
        Ok(())
    }

    /// For when the disk changed during the last copying, so that a file of that may not be what its hash says.
    pub(super) fn forget(&mut self) {
        self.shows = None;
        for path in self.last_copied.drain(..) {
            if let Some(Entry::File(hash, _)) = self.written.get_mut(&path) {
                *hash = 0;
            }
        }
    }

    pub(super) fn confirm(&mut self) {
        self.last_copied.clear();
    }

    fn plan(&self, files: &Files, contents: &Contents, selection: &Selection) -> io::Result<BTreeMap<PathBuf, Entry>> {
        let is_left_out = |path: &Path| {
            let is_named = path.file_name().is_some_and(|own| contents.output_names.iter().any(|name| own == &**name));
            is_secret(path)
                || path.ends_with(".git")
                || contents.outputs.iter().any(|output| output == path)
                || is_named
        };
        let is_copied = |path: &&PathBuf| (selection.may_read)(path) || files.at_stake.contains(*path);
        let copied: Vec<&PathBuf> = files.all().iter().filter(is_copied).chain(&contents.also_copied).collect();
        if copied.len() > MAX_FILES {
            return Err(io::Error::other(format!("the project has over {MAX_FILES} files to copy")));
        }
        let roots = files.workspace.root_paths();
        let near = copied.iter().copied().chain(&files.at_stake).chain(files.links().keys()).chain(&contents.outputs);
        let mut folders: HashSet<&Path> = roots.iter().flat_map(|root| root.ancestors()).collect();
        for path in near {
            path.ancestors().skip(1).all(|folder| folders.insert(folder));
        }
        // A link in this state may be a folder on disk.
        folders.retain(|folder| !folder.ancestors().any(|above| files.links().contains_key(above)));
        let mut wanted = BTreeMap::new();
        for folder in &folders {
            let is_own = roots.iter().any(|root| folder.starts_with(root));
            let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
            let entries = entries.take(if is_own { usize::MAX } else { MAX_NEIGHBOURS });
            let is_crowded = !is_own && (folder.ancestors().count() <= 2 || std::env::temp_dir() == **folder);
            let namers = if is_crowded { ways_up_to(folder, &roots, files) } else { Vec::new() };
            let entries = entries.filter(|path| !is_crowded || is_of_use(path, &namers));
            for path in entries.filter(|path| !folders.contains(&**path) && !files.replaced.contains_key(path)) {
                let is_own =
                    is_own && (!contents.links_only_packages || path.iter().any(|name| name == "node_modules"));
                let may_link = is_own
                    || (!self.store.starts_with(&path)
                        && !roots.iter().any(|root| path.starts_with(root))
                        && roots.iter().any(|root| may_take(&path, root)));
                if may_link && !is_left_out(&path) {
                    self.link(path, &roots, &mut wanted);
                }
            }
        }
        for (path, target) in files.links() {
            let is_inside = roots.iter().any(|root| target.starts_with(root));
            wanted.insert(path.clone(), Entry::Link(if is_inside { self.path_of(target) } else { target.clone() }));
        }
        wanted.retain(|path, _| !contents.outputs.contains(path));
        for path in copied {
            if is_secret(path) {
                // A test may need a key that the project keeps for it.
                wanted.extend(files.has(path).then(|| (path.clone(), Entry::Link(path.clone()))));
                continue;
            }
            let canary = path.extension().and_then(|extension| contents.canaries.get(&*extension.to_string_lossy()));
            let moved = (selection.is_settings)(path).then(|| self.with_own_paths(&files.source(path).text, &roots));
            let canary = canary.map(|line| line.replace("{unique}", &format!("n{:x}", hash_of(path))));
            let plain = || Entry::File(files.hash(path), canary.unwrap_or_default());
            wanted.insert(path.clone(), moved.flatten().map_or_else(plain, Entry::Text));
        }
        wanted.extend(roots.iter().filter_map(|root| repository_stub(root)).flatten());
        Ok(wanted)
    }

    /// An absolute path in the settings would lead the checker back to the project. `None` without one.
    fn with_own_paths(&self, text: &str, roots: &[PathBuf]) -> Option<String> {
        let outermost =
            roots.iter().filter(|root| !roots.iter().any(|other| other != *root && root.starts_with(other)));
        let named: Vec<&PathBuf> = outermost.filter(|root| text.contains(&*root.to_string_lossy())).collect();
        let moved = |text: String, root: &&PathBuf| {
            text.replace(&*root.to_string_lossy(), &self.path_of(root).to_string_lossy())
        };
        (!named.is_empty()).then(|| named.iter().fold(text.to_owned(), moved))
    }

    /// A workspace's own packages are links among the installed ones, and must lead into the mirror.
    fn link(&self, path: PathBuf, roots: &[PathBuf], wanted: &mut BTreeMap<PathBuf, Entry>) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_a_package = path.parent().is_some_and(|folder| folder.ends_with("node_modules"));
        if is_a_package && name.starts_with('.') && !HIDDEN_PACKAGES.contains(&&*name) {
            return;
        }
        if (name == "node_modules" || (is_a_package && name.starts_with('@'))) && path.is_dir() {
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            return entries.for_each(|entry| self.link(entry.path(), roots, wanted));
        }
        let is_into_packages = |target: &Path| target.iter().any(|name| name == "node_modules");
        let real = fs::read_link(&path).ok().filter(|target| !is_into_packages(target)).map(|_| real_path(&path));
        let own = real.filter(|real| !is_into_packages(real) && roots.iter().any(|root| real.starts_with(root)));
        let target = own.map_or_else(|| path.clone(), |real| self.path_of(&real));
        wanted.insert(path, Entry::Link(target));
    }

    fn write(&mut self, wanted: BTreeMap<PathBuf, Entry>, files: &Files) -> io::Result<()> {
        let gone: Vec<PathBuf> = self.written.keys().filter(|path| !wanted.contains_key(*path)).cloned().collect();
        for path in gone {
            let place = self.path_of(&path);
            remove(&place);
            // An empty folder is a package, to some.
            _ = place.ancestors().skip(1).take_while(|folder| *folder != self.base()).try_for_each(fs::remove_dir);
            self.written.remove(&path);
        }
        let links: BTreeSet<PathBuf> =
            wanted.iter().filter(|(_, entry)| matches!(entry, Entry::Link(_))).map(|(path, _)| path.clone()).collect();
        for (path, entry) in wanted {
            // Nothing may be written through a link.
            if self.written.get(&path) == Some(&entry) || path.ancestors().skip(1).any(|folder| links.contains(folder))
            {
                continue;
            }
            let place = self.path_of(&path);
            self.written.remove(&path);
            remove(&place);
            place.parent().map_or(Ok(()), fs::create_dir_all)?;
            match &entry {
                Entry::Link(target) => link(target, &place)?,
                Entry::Text(text) => self.create(&path, &[text.as_bytes()])?,
                Entry::File(_, canary) => match files.bytes(&path) {
                    Ok(bytes) => self.create(&path, &[&bytes, canary.as_bytes()])?,
                    Err(error) if error.kind() == io::ErrorKind::FileTooLarge => link(&path, &place)?,
                    // The next look at the disk finds that it has gone, or cannot be read.
                    Err(_) => continue,
                },
            }
            self.last_copied.push(path.clone());
            self.written.insert(path, entry);
        }
        Ok(())
    }

    /// mypy's daemon misses a change that keeps a file's size and the second of its time.
    fn create(&mut self, path: &Path, pieces: &[&[u8]]) -> io::Result<()> {
        let mut file = File::create_new(self.path_of(path))?;
        pieces.iter().try_for_each(|piece| file.write_all(piece))?;
        if let Ok(metadata) = path.metadata().map(|metadata| metadata.permissions()) {
            _ = (!metadata.readonly()).then(|| file.set_permissions(metadata));
        }
        let now = file.metadata()?.modified()?.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        let second = self.times.get(path).map_or(now, |last| now.max(last + 1));
        self.times.insert(path.to_owned(), second);
        match second > now && super::files::has_extension(path, &["py", "pyi"]) {
            true => file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(second)),
            false => Ok(()),
        }
    }
}

/// The texts that may have a relative path through a folder above the project.
fn ways_up_to(folder: &Path, roots: &[PathBuf], files: &Files) -> Vec<Arc<Source>> {
    let depth = roots.iter().filter_map(|root| Some(root.strip_prefix(folder).ok()?.iter().count())).min().unwrap_or(1);
    let own = files.workspace.containing(&"../".repeat(depth), false, &AtomicBool::new(false)).into_iter();
    let databases = files.workspace.ignored_files().filter(|path| path.ends_with("compile_commands.json"));
    own.chain(databases).chain(files.replaced.keys().cloned()).map(|path| files.source(&path)).collect()
}

/// Near the top of the file system, most folders have nothing to do with the project.
fn is_of_use(path: &Path, namers: &[Arc<Source>]) -> bool {
    let way = format!("../{}", path.file_name().unwrap_or_default().to_string_lossy());
    !path.is_dir() || path.ends_with("node_modules") || namers.iter().any(|source| source.text.contains(&way))
}

pub(super) fn inside(base: &Path, real: &Path) -> PathBuf {
    let part = |component: Component| match component {
        Component::Prefix(drive) => Some(format!("{:x}", hash_of(drive.as_os_str())).into()),
        Component::RootDir => None,
        other => Some(other.as_os_str().to_owned()),
    };
    base.join(real.components().filter_map(part).collect::<PathBuf>())
}

/// Lets a build script ask git for the commit, with an index that is not the user's.
fn repository_stub(root: &Path) -> Option<[(PathBuf, Entry); 2]> {
    let (top, common) = (root.ancestors().find(|folder| folder.join(".git").exists())?, repository_of(root)?);
    let head = fs::read_to_string(common.join("HEAD")).ok()?;
    let common = format!("{}\n", common.display());
    Some([(top.join(".git/HEAD"), Entry::Text(head)), (top.join(".git/commondir"), Entry::Text(common))])
}

fn remove(place: &Path) {
    _ = fs::remove_file(place).or_else(|_| fs::remove_dir_all(place));
}

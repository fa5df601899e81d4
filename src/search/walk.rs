//! A parallel walk whose results are those of a walk in path order that stops when it has enough.
//!
//! Threads always take the earliest piece of work. Once enough results are in, all later work is dropped.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::folder::{Entry, Folder};
use super::lock;
use super::rules::Rules;

/// How many entries of one folder make a piece of work.
const PIECE: usize = 128;
/// How long a walk of a snapshot stays on one thread. Most end sooner, and starting threads would only delay them.
const ALONE_FOR: Duration = Duration::from_micros(400);

static THREADS: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, |threads| threads.get().min(12)));

pub struct Walk<'a> {
    pub root: &'a Path,
    /// The root's listing in a snapshot. Without it, all is read from the disk.
    pub listing: Option<Arc<Folder>>,
    /// A first look at each file and folder, before its path is built.
    pub may_admit: &'a (dyn Fn(&Entry) -> bool + Sync),
    /// Whether to visit a file or enter a folder.
    pub admits: &'a (dyn Fn(&Path, &Entry, &Rules) -> bool + Sync),
    /// How many results are enough.
    pub enough: usize,
    pub stop: &'a AtomicBool,
}

pub struct Walked<T> {
    /// The first results in path order, each with its file.
    pub results: Vec<(PathBuf, Vec<T>)>,
    pub failures: Vec<(PathBuf, io::Error)>,
    /// How many entries were listed on the way.
    pub seen: usize,
}

/// An entry's place in path order: its index in each folder on the way to it.
type Key = Vec<u32>;

enum Work {
    List(PathBuf, Arc<Rules>),
    Entries(PathBuf, Arc<Folder>, usize),
}

struct Shared<T> {
    progress: Mutex<Progress<T>>,
    changed: Condvar,
    has_enough: AtomicBool,
    seen: AtomicUsize,
}

struct Progress<T> {
    /// Each piece under the key of its first entry.
    waiting: BTreeMap<Key, Work>,
    busy: usize,
    idle: usize,
    results: BTreeMap<Key, (PathBuf, Vec<T>)>,
    count: usize,
    /// Nothing after this key is needed.
    last: Option<Key>,
    failures: BTreeMap<Key, (PathBuf, io::Error)>,
}

impl Walk<'_> {
    /// Each thread makes its own visitor, which gives a file's results. After a stop, the results are incomplete.
    pub fn run<T: Send, V: FnMut(&Path) -> io::Result<Vec<T>>>(&self, visitor: impl Fn() -> V + Sync) -> Walked<T> {
        let first = match &self.listing {
            Some(folder) => Work::Entries(self.root.to_owned(), folder.clone(), 0),
            None => Work::List(self.root.to_owned(), Rules::above(self.root)),
        };
        let progress = Progress {
            waiting: BTreeMap::from([(vec![0], first)]),
            busy: 0,
            idle: 0,
            results: BTreeMap::new(),
            count: 0,
            last: None,
            failures: BTreeMap::new(),
        };
        let shared = Shared {
            progress: Mutex::new(progress),
            changed: Condvar::new(),
            has_enough: false.into(),
            seen: 0.into(),
        };
        std::thread::scope(|scope| {
            if self.listing.is_some() {
                let until = Instant::now() + ALONE_FOR;
                self.work(&shared, &mut visitor(), || Instant::now() < until);
            }
            if lock(&shared.progress).waiting.is_empty() {
                return;
            }
            let finish = || self.work(&shared, &mut visitor(), || true);
            for _ in 1..*THREADS {
                // Where no thread can be started, this one does all the work.
                _ = std::thread::Builder::new().spawn_scoped(scope, finish);
            }
            finish();
        });
        let mut progress = shared.progress.into_inner().unwrap_or_else(PoisonError::into_inner);
        let failures = std::mem::take(&mut progress.failures).into_iter().filter(|(key, _)| progress.needs(key));
        Walked {
            failures: failures.map(|(_, failure)| failure).collect(),
            results: progress.results.into_values().collect(),
            seen: shared.seen.into_inner(),
        }
    }

    fn work<T>(
        &self,
        shared: &Shared<T>,
        visit: &mut impl FnMut(&Path) -> io::Result<Vec<T>>,
        goes_on: impl Fn() -> bool,
    ) {
        while goes_on()
            && let Some((key, work)) = shared.take(self.stop)
        {
            let _busy = Busy(shared);
            match work {
                Work::Entries(path, folder, start) => self.entries(shared, key, path, &folder, start, visit),
                Work::List(path, rules) => match Folder::list(&path, &rules) {
                    Ok(folder) => self.entries(shared, key, path, &Arc::new(folder), 0, visit),
                    Err(error) if error.kind() == io::ErrorKind::NotFound && path != self.root => {}
                    Err(error) => _ = lock(&shared.progress).failures.insert(key, (path, error)),
                },
            }
        }
    }

    fn entries<T>(
        &self,
        shared: &Shared<T>,
        mut key: Key,
        path: PathBuf,
        folder: &Arc<Folder>,
        start: usize,
        visit: &mut impl FnMut(&Path) -> io::Result<Vec<T>>,
    ) {
        key.pop();
        let key_of = |indexes: &[u32]| [key.as_slice(), indexes].concat();
        let end = folder.entries.len().min(start + PIECE);
        let piece = || (start as u32..).zip(&folder.entries[start..end]);
        shared.seen.fetch_add(end - start, Relaxed);

        // Other threads get their work before this one starts to read files.
        let mut more = Vec::new();
        if end < folder.entries.len() {
            more.push((key_of(&[end as u32]), Work::Entries(path.clone(), folder.clone(), end)));
        }
        for (index, entry) in piece().filter(|(_, entry)| entry.is_folder() && (self.may_admit)(entry)) {
            let path = path.join(&*entry.name);
            if (self.admits)(&path, entry, &folder.rules) {
                let work = match entry.project_folder() {
                    Some(listing) => Work::Entries(path, listing.clone(), 0),
                    None => Work::List(path, folder.rules.clone()),
                };
                more.push((key_of(&[index, 0]), work));
            }
        }
        shared.add(more);

        let mut file = PathBuf::new();
        for (index, entry) in piece().filter(|(_, entry)| !entry.is_folder() && (self.may_admit)(entry)) {
            file.clone_from(&path);
            file.push(&*entry.name);
            if !(self.admits)(&file, entry, &folder.rules) {
                continue;
            }
            let is_past = shared.has_enough.load(Relaxed) && !lock(&shared.progress).needs(&key_of(&[index]));
            if is_past || self.stop.load(Relaxed) {
                return;
            }
            match visit(&file) {
                Ok(results) if results.is_empty() => {}
                Ok(results) => shared.record(key_of(&[index]), file.clone(), results, self.enough),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => _ = lock(&shared.progress).failures.insert(key_of(&[index]), (file.clone(), error)),
            }
        }
    }
}

impl<T> Progress<T> {
    fn needs(&self, key: &Key) -> bool {
        self.last.as_ref().is_none_or(|last| key <= last)
    }
}

impl<T> Shared<T> {
    fn take(&self, stop: &AtomicBool) -> Option<(Key, Work)> {
        let mut progress = lock(&self.progress);
        loop {
            match progress.waiting.pop_first() {
                Some((key, work)) if progress.needs(&key) && !stop.load(Relaxed) => {
                    progress.busy += 1;
                    return Some((key, work));
                }
                Some(_) => progress.waiting.clear(),
                None if progress.busy == 0 => return None,
                None => {
                    progress.idle += 1;
                    progress = self.changed.wait(progress).unwrap_or_else(PoisonError::into_inner);
                    progress.idle -= 1;
                }
            }
        }
    }

    fn add(&self, work: Vec<(Key, Work)>) {
        if !work.is_empty() {
            let mut progress = lock(&self.progress);
            progress.waiting.extend(work);
            if progress.idle > 0 {
                self.changed.notify_all();
            }
        }
    }

    fn record(&self, key: Key, file: PathBuf, results: Vec<T>, enough: usize) {
        let progress = &mut *lock(&self.progress);
        progress.count += results.len();
        progress.results.insert(key, (file, results));
        while let Some(last) = progress.results.last_entry().filter(|_| progress.count >= enough) {
            let without = progress.count - last.get().1.len();
            if without < enough {
                progress.last = Some(last.key().clone());
                self.has_enough.store(true, Relaxed);
                break;
            }
            last.remove();
            progress.count = without;
        }
    }
}

/// Ends a piece of work, even one that panics: the other threads would wait for it for ever.
struct Busy<'a, T>(&'a Shared<T>);

impl<T> Drop for Busy<'_, T> {
    fn drop(&mut self) {
        let mut progress = lock(&self.0.progress);
        progress.busy -= 1;
        if progress.busy == 0 && progress.idle > 0 {
            self.0.changed.notify_all();
        }
    }
}

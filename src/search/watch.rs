//! The one watcher that all trees share, and the proof that its events are up to date.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};

use super::lock;
use crate::os::files::{ORDERS_EVENTS, reports_changes};
use crate::text::uri::real_path;

/// How many changed paths a tree remembers between snapshots. Past that, it is scanned.
pub const MAX_PENDING_PATHS: usize = 4096;
/// How long to wait for a marker's event before scanning instead.
const MARKER_PATIENCE: Duration = Duration::from_secs(1);

pub type Callback = Box<dyn Fn() + Send + Sync>;

pub struct Watcher {
    /// Started on first use. Absent without a scratch folder, or where the system refuses one more.
    system: OnceLock<Option<Mutex<RecommendedWatcher>>>,
    router: Arc<Router>,
    has_watched_scratch: AtomicBool,
}

/// What happened in a tree since its last snapshot.
#[derive(Default)]
pub struct Pending {
    pub paths: BTreeSet<PathBuf>,
    /// `paths` is not the whole story.
    pub is_lost: bool,
}

pub struct Inbox {
    root: PathBuf,
    pending: Mutex<Pending>,
}

/// The part that the watcher's thread sees.
struct Router {
    scratch: Option<PathBuf>,
    /// What the names of this watcher's markers start with; other processes may share the folder.
    marker_prefix: String,
    markers_written: AtomicU64,
    newest_marker_seen: Mutex<u64>,
    marker_arrived: Condvar,
    inboxes: Mutex<Vec<Arc<Inbox>>>,
    callbacks: Mutex<Vec<Callback>>,
}

impl Watcher {
    /// Without a `scratch` folder for its markers, it watches nothing.
    pub fn new(scratch: Option<PathBuf>) -> Self {
        static WATCHERS: AtomicU64 = AtomicU64::new(0);
        let router = Router {
            scratch: scratch
                .filter(|_| ORDERS_EVENTS)
                .and_then(|path| Some(real_path(&std::path::absolute(path).ok()?))),
            marker_prefix: format!("marker-{}-{}-", std::process::id(), WATCHERS.fetch_add(1, Ordering::Relaxed)),
            markers_written: AtomicU64::new(0),
            newest_marker_seen: Mutex::new(0),
            marker_arrived: Condvar::new(),
            inboxes: Mutex::default(),
            callbacks: Mutex::default(),
        };
        Self { system: OnceLock::new(), router: Arc::new(router), has_watched_scratch: false.into() }
    }

    pub fn on_change(&self, callback: Callback) {
        lock(&self.router.callbacks).push(callback);
    }

    pub fn subscribe(&self, root: &Path) -> Arc<Inbox> {
        let inbox = Arc::new(Inbox { root: root.to_owned(), pending: Mutex::default() });
        lock(&self.router.inboxes).push(inbox.clone());
        inbox
    }

    /// Also gives back the watches that no other tree can need.
    pub fn unsubscribe(&self, inbox: &Arc<Inbox>) {
        lock(&self.router.inboxes).retain(|other| !Arc::ptr_eq(other, inbox));
        self.give_back(inbox, |_| true);
    }

    /// Ends those of one tree's watches that are `spare`, unless another tree can need them.
    pub fn give_back(&self, inbox: &Inbox, spare: impl Fn(&Path) -> bool) {
        let Some(Some(system)) = self.system.get() else { return };
        // Locked first: a tree that subscribes from here on adds its watches after these removals.
        let mut system = lock(system);
        let inboxes = lock(&self.router.inboxes).clone();
        let is_needed = |path: &Path| {
            Some(path) == self.router.scratch.as_deref()
                || inboxes.iter().any(|other| !std::ptr::eq(&**other, inbox) && path.starts_with(&other.root))
        };
        for path in system.watched_paths().unwrap_or_default().iter().map(|watched| watched.path.as_path()) {
            if spare(path) && !is_needed(path) {
                _ = system.unwatch(path);
            }
        }
    }

    /// Watches one folder's entries. Returns whether every change to them will now be reported.
    pub fn watch(&self, folder: &Path) -> bool {
        self.system().is_some_and(|system| {
            reports_changes(folder) && lock(system).watch(folder, RecursiveMode::NonRecursive).is_ok()
        })
    }

    /// Waits until the events of all earlier changes are in the inboxes. Returns whether that is certain.
    pub fn catch_up(&self) -> bool {
        let (Some(system), Some(scratch)) = (self.system(), &self.router.scratch) else { return false };
        // A cleaner of temporary files may have removed or replaced the folder, so a failure is worth a new watch.
        (self.has_watched_scratch.load(Ordering::Relaxed) && self.pass_marker(scratch)) || {
            let watch = || lock(system).watch(scratch, RecursiveMode::NonRecursive).is_ok();
            let is_watched = watch() || (std::fs::create_dir_all(scratch).is_ok() && watch());
            self.has_watched_scratch.store(is_watched, Ordering::Relaxed);
            is_watched && self.pass_marker(scratch)
        }
    }

    /// Writes a marker, and returns whether its event came.
    fn pass_marker(&self, scratch: &Path) -> bool {
        let number = self.router.markers_written.fetch_add(1, Ordering::SeqCst) + 1;
        let marker = scratch.join(format!("{}{number}", self.router.marker_prefix));
        if std::fs::File::create(&marker).is_err() {
            return false;
        }
        _ = std::fs::remove_file(&marker);
        let seen = lock(&self.router.newest_marker_seen);
        let waited = self.router.marker_arrived.wait_timeout_while(seen, MARKER_PATIENCE, |seen| *seen < number);
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }

    fn system(&self) -> Option<&Mutex<RecommendedWatcher>> {
        let start = || {
            self.router.scratch.as_ref()?;
            // Opens and reads stay out, or every reader of the tree would be slowed.
            // A close after writing is the only sign of a write through a memory map.
            let config = notify::Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
            let router = self.router.clone();
            RecommendedWatcher::new(move |event| router.route(event), config).ok().map(Mutex::new)
        };
        self.system.get_or_init(start).as_ref()
    }
}

impl Inbox {
    pub fn take(&self) -> Pending {
        std::mem::take(&mut lock(&self.pending))
    }

    /// Notes a changed path, or that events were lost. Returns whether it is the first news since [`Self::take`].
    fn note(&self, path: Option<&Path>) -> bool {
        let mut pending = lock(&self.pending);
        let was_quiet = pending.paths.is_empty() && !pending.is_lost;
        match path {
            Some(path) if pending.paths.contains(path) => {}
            Some(path) if pending.paths.len() < MAX_PENDING_PATHS => _ = pending.paths.insert(path.to_owned()),
            _ => pending.is_lost = true,
        }
        was_quiet
    }
}

impl Router {
    fn route(&self, event: notify::Result<notify::Event>) {
        match event {
            Ok(event) if !event.need_rescan() => event.paths.iter().for_each(|path| self.route_path(path)),
            _ => self.tell(None),
        }
    }

    fn route_path(&self, path: &Path) {
        let name = path.file_name().filter(|_| path.parent() == self.scratch.as_deref()).and_then(|name| name.to_str());
        let Some(name) = name.filter(|name| name.starts_with("marker-")) else { return self.tell(Some(path)) };
        if let Some(number) = name.strip_prefix(&self.marker_prefix).and_then(|number| number.parse().ok()) {
            let mut seen = lock(&self.newest_marker_seen);
            if number > *seen {
                *seen = number;
                self.marker_arrived.notify_all();
            }
        }
    }

    fn tell(&self, path: Option<&Path>) {
        let mut is_news = false;
        for inbox in lock(&self.inboxes).iter().filter(|inbox| path.is_none_or(|path| path.starts_with(&inbox.root))) {
            is_news |= inbox.note(path);
        }
        if is_news {
            lock(&self.callbacks).iter().for_each(|callback| callback());
        }
    }
}

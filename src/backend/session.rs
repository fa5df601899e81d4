//! One question's dealings with one server.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::{Backend, Doubt, Inferred, Lease, Pin, Progress, Server, lock};
use crate::lang::Source;
use crate::mux::{State, View};
use crate::os::clock::Clock;
use crate::project::Workspace;

pub struct ServerSession<'a> {
    pub server: Lease,
    pub(super) view: View,
    pub(super) clock: Clock,
    pub(super) progress: Progress<'a>,
    pub(super) workspace: Arc<Workspace>,
    /// The generation of the disk that this question sees.
    pub(super) generation: u64,
    /// Which of the server's processes answers it.
    pub(super) process: AtomicU32,
    pub(super) held: Mutex<HashMap<PathBuf, (Arc<Source>, Pin)>>,
    /// Set once the server has been ready: how many reloads it had begun by then.
    ready_after: OnceLock<u64>,
    /// How many in a row there had been for the last request that got one.
    pub(super) internal_errors: AtomicU32,
    pub(super) find_peer: Option<Peers<'a>>,
    /// Each under the folder and the extension of the files that it was taken for.
    pub(super) peers: Mutex<Vec<(PathBuf, Arc<ServerSession<'static>>)>>,
    /// Why the database that Sextant makes for the server is missing or out of date.
    pub(super) unconfigured: Option<String>,
    folders: Mutex<HashSet<PathBuf>>,
    pub(super) doubts: Mutex<Vec<Doubt>>,
    inferred: Mutex<Vec<Inferred>>,
}

impl<'a> ServerSession<'a> {
    /// For reading files as a view has them. It searches nothing, and is not brought level with the disk.
    pub fn unsynced(server: &Arc<Server>, view: View, clock: Clock, progress: Progress<'a>) -> Self {
        Self::of(server, view, Workspace::empty(clock), progress)
    }

    pub(super) fn of(server: &Arc<Server>, view: View, mut workspace: Workspace, progress: Progress<'a>) -> Self {
        workspace.see_unsaved(server, view);
        let (generation, process) = (server.memory().generation, server.mux().starts().into());
        let (held, ready_after, internal_errors, peers, folders, doubts, inferred) = Default::default();
        let (clock, workspace) = (workspace.clock, Arc::new(workspace));
        let server = server.lease();
        Self {
            server,
            view,
            clock,
            progress,
            workspace,
            generation,
            process,
            held,
            ready_after,
            internal_errors,
            find_peer: None,
            peers,
            unconfigured: None,
            folders,
            doubts,
            inferred,
        }
    }

    pub(super) fn doubt(&self, doubt: Doubt) {
        let doubts = &mut lock(&self.doubts);
        if !doubts.contains(&doubt) {
            doubts.push(doubt);
        }
    }

    /// Whether the server is known to have failed to load the project.
    pub(super) fn is_in_trouble(&self) -> bool {
        lock(&self.doubts).iter().any(|doubt| matches!(doubt, Doubt::NotLoaded { .. }))
    }

    pub(super) fn overtaken_by(&self, path: &Path) {
        self.doubt(Doubt::FileChanged(path.to_owned()));
    }

    pub(super) fn note_inferred(&self, path: &Path, mend: &str) {
        lock(&self.inferred).push(Inferred { path: path.to_owned(), mend: mend.to_owned() });
    }

    /// The entered files that no project lists.
    pub fn inferred(&self) -> Vec<Inferred> {
        lock(&self.inferred).clone()
    }

    pub(super) fn is_first_in(&self, folder: &Path) -> bool {
        lock(&self.folders).insert(folder.to_owned())
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.server.mux().state(), State::Failed(_))
    }

    /// Whether the process that this question began with is still the one that answers.
    pub(super) fn is_same_process(&self) -> bool {
        self.server.mux().starts() == self.process.load(Ordering::Relaxed)
    }

    /// Whether nothing has yet happened that would make a reply unfit to keep.
    pub(super) fn is_sound(&self) -> bool {
        let is_lasting = |doubt: &Doubt| matches!(doubt, Doubt::NoDatabase { .. } | Doubt::NoProject(_));
        lock(&self.doubts).iter().all(is_lasting)
            && self.was_ready()
            && !self.has_reloaded()
            && self.server.memory().generation == self.generation
    }

    pub(super) fn note_ready(&self) {
        let reloads = self.server.mux().reloads();
        self.ready_after.get_or_init(|| reloads);
    }

    pub(super) fn was_ready(&self) -> bool {
        self.ready_after.get().is_some()
    }

    /// A server may hear of a change, answer for a moment, and only then load the project again.
    pub(super) fn has_reloaded(&self) -> bool {
        self.ready_after.get().is_some_and(|reloads| *reloads != self.server.mux().reloads())
    }

    /// Whether what it learns holds for others too, and the other way round.
    pub(super) fn shares_memory(&self) -> bool {
        self.workspace.unsaved.is_empty() && self.is_same_process() && self.preset().is_described()
    }
}

/// Gives the server of a file, or says why there is none.
pub type Peers<'a> = &'a (dyn Fn(&Path) -> Result<Arc<Server>, String> + Sync);

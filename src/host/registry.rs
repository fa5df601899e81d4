//! The host: which servers run, who may share one, and when it ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use dashmap::DashMap;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::instance::Instance;
use super::protocol::ServerStatus;
use crate::config::Launch;
use crate::mux::{ClientId, is_agent};
use crate::query::{Server, Servers};
use crate::search::Engine;

/// All of its tasks run on one thread, so finding a server and adding one cannot race.
pub struct Host {
    instances: DashMap<u64, Arc<Instance>>,
    engine: Arc<Engine>,
    /// Whether its servers may get further clients.
    shared: bool,
    disk: watch::Receiver<()>,
    counter: AtomicU64,
    pub stopping: CancellationToken,
}

impl Host {
    pub fn new(engine: Engine, shared: bool) -> Arc<Self> {
        let (changed, disk) = watch::channel(());
        engine.on_change(Box::new(move || changed.send_replace(())));
        let (instances, counter, stopping) = Default::default();
        Arc::new(Self { instances, engine: Arc::new(engine), shared, disk, counter, stopping })
    }

    pub fn new_client(&self) -> ClientId {
        ClientId(self.counter.fetch_add(1, Ordering::Relaxed))
    }

    /// Oldest first.
    fn instances(&self) -> Vec<Arc<Instance>> {
        let mut all: Vec<_> = self.instances.iter().map(|entry| (*entry.key(), entry.value().clone())).collect();
        all.sort_by_key(|(serial, _)| *serial);
        all.into_iter().map(|(_, instance)| instance).collect()
    }

    fn add(&self, launch: Launch) -> Arc<Instance> {
        let instance = Instance::new(launch, self.engine.clone(), self.shared, self.disk.clone());
        self.instances.insert(self.counter.fetch_add(1, Ordering::Relaxed), instance.clone());
        instance
    }

    /// The server for an LSP client: a running one that it can share, else a new one.
    pub fn for_client(&self, launch: Launch, capabilities: &Value) -> Arc<Instance> {
        let identity = launch.identity();
        let fits = |instance: &Arc<Instance>| {
            let theirs = &instance.server.launch;
            let is_same = theirs.root == launch.root && theirs.identity() == identity;
            // OpenCode looks for a root no higher than where it was opened; its plugin looks further.
            let covers = || {
                theirs.is_close_to(&launch)
                    && theirs.serves(&launch.root, launch.preset.root(&launch.root, None).as_deref())
            };
            (is_same || (is_agent(capabilities) && covers())) && instance.server.mux().admits(capabilities)
        };
        self.instances().into_iter().filter(|_| self.shared).find(fits).unwrap_or_else(|| self.add(launch))
    }

    pub fn statuses(&self) -> Vec<ServerStatus> {
        self.instances().iter().map(|instance| instance.status()).collect()
    }

    /// Ends the servers that have been unused for `idle`, and says when the next one will have been.
    pub async fn end_idle(&self, idle: Duration) -> Option<Instant> {
        let (now, mut ended) = (Instant::now(), Vec::new());
        self.instances.retain(|_, instance| {
            let is_due = instance.server.idle_since().is_some_and(|since| since + idle <= now);
            ended.extend(is_due.then(|| instance.clone()));
            !is_due
        });
        futures_util::future::join_all(ended.iter().map(|instance| instance.end())).await;
        self.instances.iter().filter_map(|instance| instance.server.idle_since()).min().map(|since| since + idle)
    }

    /// Ends every server.
    pub async fn close(&self) {
        self.stopping.cancel();
        let all = self.instances();
        self.instances.clear();
        futures_util::future::join_all(all.iter().map(|instance| instance.end())).await;
    }
}

impl Servers for Host {
    fn engine(&self) -> &Arc<Engine> {
        &self.engine
    }

    fn running(&self) -> Vec<Arc<Server>> {
        self.instances().iter().map(|instance| instance.server.clone()).collect()
    }

    fn start(&self, launch: Launch) -> Arc<Server> {
        self.add(launch).server.clone()
    }
}

//! The host: which servers run, who may share one, and when it ends.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use dashmap::DashMap;
use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::instance::Instance;
use super::protocol::ServerStatus;
use super::usage::{Limits, memory_of};
use super::{lock, worker};
use crate::backend::{Lease, Server};
use crate::check::{self, Checks, Outcome};
use crate::checker::Publisher;
use crate::config::Launch;
use crate::hook::{self, Conversations, Means};
use crate::mux::{ClientId, State, is_agent};
use crate::query::{Answer, Asker, Question, Route, Servers, answer};
use crate::search::Engine;
use crate::{edit, impact};

pub struct Host {
    instances: DashMap<u64, Arc<Instance>>,
    /// Held to add, remove or lease a server, since clients come on the relay and queries on the worker.
    choosing: Mutex<()>,
    /// Servers from this serial on were added after a query last listed them.
    unlisted_from: AtomicU64,
    /// Whether it has a server, one that is still being ended included.
    has_servers: watch::Sender<bool>,
    engine: Arc<Engine>,
    pub(super) checks: Arc<Checks>,
    publisher: Arc<Publisher>,
    conversations: Conversations,
    /// Whether its servers may get further clients.
    shared: bool,
    disk: watch::Receiver<()>,
    counter: AtomicU64,
    relay: Handle,
    pub limits: Option<Limits>,
    pub stopping: CancellationToken,
    /// Cancelled when a front end could start a better daemon than this one.
    pub outdone: CancellationToken,
}

impl Host {
    /// The caller's runtime becomes the relay. Its servers stay until it closes, unless it has `limits` and is kept up.
    pub fn new(engine: Engine, shared: bool, limits: Option<Limits>) -> Arc<Self> {
        let (changed, disk) = watch::channel(());
        engine.on_change(Box::new(move || changed.send_replace(())));
        let checks = Arc::<Checks>::default();
        Arc::new(Self {
            instances: DashMap::new(),
            choosing: Mutex::default(),
            unlisted_from: AtomicU64::new(0),
            has_servers: watch::Sender::new(false),
            engine: Arc::new(engine),
            publisher: Arc::new(Publisher::new(checks.runner.clone())),
            checks,
            conversations: Conversations::default(),
            shared,
            disk,
            counter: AtomicU64::new(0),
            relay: Handle::current(),
            limits,
            stopping: CancellationToken::new(),
            outdone: CancellationToken::new(),
        })
    }

    /// Answers on the worker, and passes the answer through `finish` there. Dropping the future cancels the question.
    pub async fn answer<T: Send + 'static>(
        self: &Arc<Self>,
        asker: Asker,
        question: Question,
        progress: impl Fn(String),
        finish: fn(Answer) -> T,
    ) -> T {
        let (host, asked, (sender, lines)) = (self.clone(), question.clone(), mpsc::unbounded_channel());
        let work = async move {
            finish(Box::pin(answer(Route::Any(&*host), &asker, &asked, &|line| _ = sender.send(line))).await)
        };
        let answer = with_progress(work, lines, progress).await;
        answer.unwrap_or_else(|| finish(Answer::undelivered(&question, super::OWN_FAULT)))
    }

    /// Checks on the worker. Dropping the future cancels the check.
    pub async fn check(self: &Arc<Self>, asker: Asker, request: check::Request, progress: impl Fn(String)) -> Outcome {
        let (host, asked, (sender, lines)) = (self.clone(), request.clone(), mpsc::unbounded_channel());
        let work =
            async move { Box::pin(host.checks.check(&*host, &asker, &asked, &|line| _ = sender.send(line))).await };
        with_progress(work, lines, progress).await.unwrap_or_else(|| Outcome::undelivered(&request, super::OWN_FAULT))
    }

    pub async fn impact(
        self: &Arc<Self>,
        asker: Asker,
        request: impact::Request,
        progress: impl Fn(String),
    ) -> impact::Outcome {
        let (host, (sender, lines)) = (self.clone(), mpsc::unbounded_channel());
        let work = async move {
            Box::pin(impact::impact(&*host, &host.checks, &asker, &request, &|line| _ = sender.send(line))).await
        };
        with_progress(work, lines, progress).await.unwrap_or_else(|| impact::Outcome::undelivered(super::OWN_FAULT))
    }

    /// Plans a write on the worker. A host never writes one.
    pub async fn plan(
        self: &Arc<Self>,
        asker: Asker,
        request: edit::Request,
        progress: impl Fn(String),
    ) -> edit::Outcome {
        let (host, (sender, lines)) = (self.clone(), mpsc::unbounded_channel());
        let work = async move {
            Box::pin(edit::plan(&*host, &host.checks, &asker, &request, &|line| _ = sender.send(line))).await
        };
        with_progress(work, lines, progress).await.unwrap_or_else(|| edit::Outcome::undelivered(super::OWN_FAULT))
    }

    /// What to tell an agent after an event. Dropping the future leaves the check running, for the next event.
    pub async fn hook(self: &Arc<Self>, asker: Asker, event: hook::Event) -> Result<hook::Reply, String> {
        let (host, means) = (self.clone(), Means { host: self.clone(), checks: self.checks.clone() });
        worker::run(async move { Box::pin(host.conversations.hook(means, asker, event)).await })
            .await
            .ok_or_else(|| super::OWN_FAULT.into())
    }

    pub fn new_client(&self) -> ClientId {
        ClientId(self.counter.fetch_add(1, Ordering::Relaxed))
    }

    /// Oldest first.
    pub fn instances(&self) -> Vec<Arc<Instance>> {
        let mut all: Vec<_> = self.instances.iter().map(|entry| (*entry.key(), entry.value().clone())).collect();
        all.sort_by_key(|(serial, _)| *serial);
        all.into_iter().map(|(_, instance)| instance).collect()
    }

    fn add(&self, launch: Launch) -> Arc<Instance> {
        let means = (self.engine.clone(), self.publisher.clone() as _);
        let instance = Instance::new(launch, means, self.shared, self.disk.clone(), self.relay.clone());
        self.instances.insert(self.counter.fetch_add(1, Ordering::Relaxed), instance.clone());
        self.has_servers.send_replace(true);
        instance
    }

    /// The server for an LSP client: a running one that it can share, else a new one.
    pub fn for_client(&self, launch: Launch, capabilities: &Value) -> (Arc<Instance>, Lease) {
        let identity = launch.identity();
        let fits = |instance: &Arc<Instance>| {
            let theirs = &instance.server.launch;
            let is_same = theirs.root == launch.root && theirs.identity() == identity;
            // OpenCode looks for a root no higher than where it was opened; its plugin looks further.
            let covers = || {
                theirs.is_close_to(&launch)
                    && theirs.serves(&launch.root, launch.preset.root(&launch.root, None).as_deref())
            };
            (is_same || (is_agent(capabilities) && covers()))
                && !instance.has_lost_root()
                && instance.server.mux().admits(capabilities)
        };
        let _choosing = lock(&self.choosing);
        let instance =
            self.instances().into_iter().filter(|_| self.shared).find(fits).unwrap_or_else(|| self.add(launch));
        let lease = instance.server.lease();
        (instance, lease)
    }

    /// A server that was chosen and never asked anything has no process, and is left out.
    pub async fn statuses(&self) -> Vec<ServerStatus> {
        let mut instances = self.instances();
        instances.retain(|it| it.server.idle_since().is_none() || !matches!(it.server.mux().state(), State::Idle));
        let memory = memory_of(&instances).await;
        instances.iter().zip(memory).map(|(instance, memory)| instance.status(memory)).collect()
    }

    pub fn has_servers(&self) -> bool {
        *self.has_servers.borrow()
    }

    pub async fn until_has_servers_is(&self, wanted: bool) {
        _ = self.has_servers.subscribe().wait_for(|has_servers| *has_servers == wanted).await;
    }

    /// Ends those of `chosen` that nobody has taken up since.
    pub async fn end_unused(&self, mut chosen: Vec<Arc<Instance>>) {
        if chosen.is_empty() {
            return;
        }
        {
            let _choosing = lock(&self.choosing);
            chosen.retain(|instance| instance.server.idle_since().is_some());
            self.instances.retain(|_, instance| !chosen.iter().any(|ended| Arc::ptr_eq(ended, instance)));
        }
        futures_util::future::join_all(chosen.iter().map(|instance| instance.end())).await;
        let _choosing = lock(&self.choosing);
        self.has_servers.send_replace(!self.instances.is_empty());
    }

    /// Ends every server.
    pub async fn close(&self) {
        self.stopping.cancel();
        let all = self.instances();
        self.instances.clear();
        futures_util::future::join_all(all.iter().map(|instance| instance.end())).await;
        self.checks.runner.close().await;
    }
}

/// Runs `work` on the worker, and passes on its lines of progress. `None` means that it panicked.
/// Callers box what it awaits, since an unoptimised build copies a future on the stack of each layer above.
async fn with_progress<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
    mut lines: mpsc::UnboundedReceiver<String>,
    progress: impl Fn(String),
) -> Option<T> {
    let mut done = std::pin::pin!(worker::run(work));
    loop {
        tokio::select! {
            biased;
            Some(line) = lines.recv() => progress(line),
            outcome = &mut done => return outcome,
        }
    }
}

impl Servers for Host {
    fn engine(&self) -> &Arc<Engine> {
        &self.engine
    }

    fn running(&self) -> Vec<Arc<Server>> {
        let instances = {
            let _choosing = lock(&self.choosing);
            self.unlisted_from.store(self.counter.load(Ordering::Relaxed), Ordering::Relaxed);
            self.instances()
        };
        instances.iter().filter(|instance| !instance.has_lost_root()).map(|instance| instance.server.clone()).collect()
    }

    fn start(&self, launch: Launch) -> Arc<Server> {
        let _choosing = lock(&self.choosing);
        // A client may have started this very server since the query looked.
        let unlisted = self.instances.iter().filter(|entry| *entry.key() >= self.unlisted_from.load(Ordering::Relaxed));
        let unlisted: Vec<_> = unlisted.map(|entry| entry.server.clone()).collect();
        let is_same = |server: &Arc<Server>| {
            let theirs = &server.launch;
            theirs.is_clients && theirs.root == launch.root && theirs.is_close_to(&launch)
        };
        unlisted.into_iter().find(is_same).unwrap_or_else(|| self.add(launch).server.clone())
    }

    fn end<'a>(&'a self, server: &'a Arc<Server>) -> BoxFuture<'a, ()> {
        let chosen = self.instances().into_iter().filter(|instance| Arc::ptr_eq(&instance.server, server));
        Box::pin(self.end_unused(chosen.collect()))
    }
}

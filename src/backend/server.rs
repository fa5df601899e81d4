//! A language server as queries see it: its state machine, and a way to wait on it.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use serde_json::Value;
use tokio::sync::{Notify, oneshot, watch};
use tokio::time::Instant;

use super::configurer::Configurer;
use super::lock;
use super::memory::Memory;
use crate::config::Launch;
use crate::mux::{Command, Effect, Event, Mux, Ticket, View};
use crate::search::Engine;
use crate::wire::Message;

pub struct Server {
    pub launch: Launch,
    pub engine: Arc<Engine>,
    pub(super) configurer: Arc<dyn Configurer>,
    /// Of the present process; 0 when there is none.
    pub pid: AtomicU32,
    mux: Mutex<Mux>,
    /// Held from an event to its last effect, so that effects keep their order whichever thread feeds.
    feeding: Mutex<()>,
    carry_out: Box<dyn Fn(Effect) + Send + Sync>,
    tickets: Mutex<HashMap<Ticket, oneshot::Sender<Message>>>,
    last_ticket: AtomicU64,
    changed: Notify,
    /// Apart from `changed`, so that whoever waits for it all along is not woken by each message.
    pub needs_news_of_disk: watch::Sender<bool>,
    memory: Mutex<Memory>,
    /// Held while the server is being told what changed on disk.
    pub(super) syncing: tokio::sync::Mutex<()>,
    /// Held while it lists references: pyright gives up one such request when the next comes.
    pub(super) listing: tokio::sync::Mutex<()>,
    /// Held for a check, whose drafts another one would displace.
    pub checking: tokio::sync::Mutex<()>,
    /// How many hold a lease, and when the last one ended.
    usage: Mutex<(usize, Instant)>,
}

/// Keeps a server from being ended as idle.
pub struct Lease(Arc<Server>);

/// Cancels a request whose answer is no longer awaited.
struct Awaited<'a>(&'a Server, Ticket);

impl Server {
    /// `carry_out` is the host's. It must not feed the machine before it has returned, or effects would change places.
    pub fn new(
        launch: Launch,
        mux: Mux,
        engine: Arc<Engine>,
        configurer: Arc<dyn Configurer>,
        carry_out: impl Fn(Effect) + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            launch,
            engine,
            configurer,
            pid: AtomicU32::new(0),
            mux: Mutex::new(mux),
            feeding: Mutex::default(),
            carry_out: Box::new(carry_out),
            tickets: Mutex::default(),
            last_ticket: AtomicU64::new(0),
            changed: Notify::new(),
            needs_news_of_disk: watch::Sender::new(false),
            memory: Mutex::default(),
            syncing: Default::default(),
            listing: Default::default(),
            checking: Default::default(),
            usage: Mutex::new((0, Instant::now())),
        })
    }

    pub fn name(&self) -> &str {
        &self.launch.preset.name
    }

    pub fn feed(&self, event: Event) {
        self.feed_if(|_| true, event);
    }

    /// No other event comes between the test and this one.
    pub fn feed_if(&self, applies: impl FnOnce(&Mux) -> bool, event: Event) {
        let _feeding = lock(&self.feeding);
        let mut mux = self.mux();
        if !applies(&mux) {
            return;
        }
        let (effects, needs_news) = (mux.handle(event), mux.needs_news_of_disk());
        drop(mux);
        self.needs_news_of_disk.send_if_modified(|old| std::mem::replace(old, needs_news) != needs_news);
        for effect in effects {
            match effect {
                Effect::Answer(ticket, reply) => _ = lock(&self.tickets).remove(&ticket).map(|asker| asker.send(reply)),
                effect => {
                    if let Effect::Spawn = effect {
                        self.memory().forget_process(SystemTime::now());
                    }
                    (self.carry_out)(effect);
                }
            }
        }
        self.changed.notify_waiters();
    }

    pub(super) fn command(&self, command: Command) {
        self.feed(Event::Command(command));
    }

    /// For reading; changes go through [`Self::feed`].
    pub fn mux(&self) -> MutexGuard<'_, Mux> {
        lock(&self.mux)
    }

    /// What its quirks have added to the environment of its launch.
    pub fn environment(&self) -> BTreeMap<String, String> {
        self.memory().environment.clone()
    }

    pub(super) fn memory(&self) -> MutexGuard<'_, Memory> {
        lock(&self.memory)
    }

    /// Waits until `look` finds something in the machine's state.
    pub async fn until<T>(&self, mut look: impl FnMut(&Mux) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = look(&self.mux()) {
                return found;
            }
            changed.await;
        }
    }

    /// A request's response; `None` if the server was ended.
    pub(super) async fn ask(&self, view: View, method: &str, params: Value) -> Option<Message> {
        let (sender, reply) = oneshot::channel();
        let awaited = Awaited(self, self.last_ticket.fetch_add(1, Ordering::Relaxed));
        lock(&self.tickets).insert(awaited.1, sender);
        self.command(Command::Ask(awaited.1, view, Message::request(&0.into(), method, params)));
        reply.await.ok()
    }

    pub fn lease(self: &Arc<Self>) -> Lease {
        lock(&self.usage).0 += 1;
        Lease(self.clone())
    }

    /// `None` while it is in use.
    pub fn idle_since(&self) -> Option<Instant> {
        let (leases, since) = *lock(&self.usage);
        (leases == 0).then_some(since)
    }
}

impl std::ops::Deref for Lease {
    type Target = Arc<Server>;

    fn deref(&self) -> &Arc<Server> {
        &self.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut usage = lock(&self.0.usage);
        *usage = (usage.0 - 1, Instant::now());
    }
}

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        if lock(&self.0.tickets).remove(&self.1).is_some() {
            self.0.command(Command::Forget(self.1));
        }
    }
}

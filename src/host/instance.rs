//! One server in the host: carrying out its machine's effects.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use serde_json::json;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;

use super::process::Process;
use super::protocol::ServerStatus;
use super::{lock, worker};
use crate::backend::{Server, report_changes};
use crate::config::Launch;
use crate::mux::{ClientId, Effect, Event, Key, Mux, Setup, State, Text};
use crate::os::files::identity;
use crate::search::Engine;
use crate::text::{read_source, uri};
use crate::wire::{Frame, Message};

/// How long changes on disk are gathered before a server hears of them unasked.
const GATHER_CHANGES: Duration = Duration::from_millis(100);

pub struct Instance {
    pub server: Arc<Server>,
    /// Each client's session, and this server's place among that session's servers.
    sessions: Mutex<HashMap<ClientId, (usize, mpsc::UnboundedSender<Inbound>)>>,
    /// `None` once it has been ended.
    life: Mutex<Option<Life>>,
    /// The runtime that does all of its input and output, whichever thread feeds the machine.
    relay: Handle,
    /// Its root folder, as it was at the start.
    root: Option<(u64, u64)>,
}

struct Life {
    process: Option<Process>,
    starts: u32,
    /// Earlier processes, which may not have gone yet.
    ending: Vec<JoinHandle<()>>,
    following: JoinHandle<()>,
}

impl Instance {
    /// The process starts with the first client or question. `disk` changes when any watched file does.
    pub fn new(
        launch: Launch,
        (engine, configurer): (Arc<Engine>, Arc<dyn crate::backend::Configurer>),
        shared: bool,
        disk: watch::Receiver<()>,
        relay: Handle,
    ) -> Arc<Self> {
        let (root, name) =
            (uri::from_path(&launch.root), launch.root.file_name().unwrap_or_default().to_string_lossy());
        let mut initialize = json!({
            "processId": std::process::id(),
            "clientInfo": {"name": "sextant", "version": env!("CARGO_PKG_VERSION")},
            "rootUri": root,
            "workspaceFolders": [{"uri": root, "name": name}],
            "capabilities": {},
        });
        if !launch.initialization.is_null() {
            initialize["initializationOptions"] = launch.options();
        }
        let first_id = if shared { i64::from(std::process::id() % 1024) << 20 } else { 0 };
        let mux = Mux::new(Setup { preset: launch.preset.clone(), initialize, shared, first_id, canonical });
        Arc::new_cyclic(|instance: &Weak<Self>| {
            let instance = instance.clone();
            let carry_out = move |effect| _ = instance.upgrade().map(|instance| instance.carry_out(effect));
            let root = launch.root.metadata().ok().map(|metadata| identity(&metadata));
            let server = Server::new(launch, mux, engine, configurer, carry_out);
            let following = worker::spawn(follow_disk(server.clone(), disk));
            let life = Life { process: None, starts: 0, ending: Vec::new(), following };
            Self { server, sessions: Mutex::default(), life: Mutex::new(Some(life)), relay, root }
        })
    }

    pub fn add_session(&self, client: ClientId, place: usize, session: mpsc::UnboundedSender<Inbound>) {
        lock(&self.sessions).insert(client, (place, session));
    }

    pub fn remove_session(&self, client: ClientId) {
        lock(&self.sessions).remove(&client);
        self.server.feed(Event::Left(client));
    }

    /// Whether its root was deleted. A new folder of the same name is another project.
    pub fn has_lost_root(&self) -> bool {
        self.root.is_some_and(|root| match self.server.launch.root.metadata() {
            Ok(metadata) => identity(&metadata) != root,
            Err(error) => matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
        })
    }

    /// Returns when no process of it is left.
    pub async fn end(&self) {
        let Some(Life { process, ending, following, .. }) = lock(&self.life).take() else { return };
        following.abort();
        let was_asked = self.server.mux().is_closing();
        let last = process.map(|process| self.on_relay(|| process.end(was_asked)));
        futures_util::future::join_all(ending.into_iter().chain(last)).await;
    }

    fn on_relay<T>(&self, start: impl FnOnce() -> T) -> T {
        let _entered = self.relay.enter();
        start()
    }

    /// On the task that fed the machine: a message goes out without waiting for another task's turn.
    fn carry_out(&self, effect: Effect) {
        let Some(life) = &mut *lock(&self.life) else { return };
        match effect {
            Effect::ToServer(frame) => _ = life.process.as_ref().map(|process| process.write(frame)),
            Effect::ToClient(client, frame) => self.tell(client, |place| Inbound::Server(place, frame, None)),
            Effect::Diagnostics(client, key, frame) => {
                self.tell(client, |place| Inbound::Server(place, frame, Some(key)))
            }
            Effect::Disconnect(client, why) => self.tell(client, |_| Inbound::Disconnect(why)),
            Effect::Spawn => {
                life.starts += 1;
                life.process = self.on_relay(|| Process::spawn(&self.server, life.starts));
            }
            Effect::Kill => {
                life.ending.retain(|task| !task.is_finished());
                life.ending.extend(life.process.take().map(|process| self.on_relay(|| process.end(false))));
            }
            Effect::Timer(timer, delay) => {
                let server = Arc::downgrade(&self.server);
                self.relay.spawn(async move {
                    tokio::time::sleep(delay).await;
                    server.upgrade().inspect(|server| server.feed(Event::Timer(timer)));
                });
            }
            Effect::ReadDisk(key) => {
                let server = self.server.clone();
                worker::spawn(async move {
                    let text = uri::to_path(&key).and_then(|path| read_source(&path).ok());
                    server.disk_read(key, text.map(|text| Text::new(&text)));
                });
            }
            Effect::Answer(..) => {}
        }
    }

    fn tell(&self, client: ClientId, news: impl FnOnce(usize) -> Inbound) {
        if let Some((place, session)) = lock(&self.sessions).get(&client) {
            _ = session.send(news(*place));
        }
    }

    pub fn status(&self, memory: Option<u64>) -> ServerStatus {
        let pid = Some(self.server.pid.load(Ordering::Relaxed)).filter(|pid| *pid != 0);
        let (mux, launch) = (self.server.mux(), &self.server.launch);
        let (state, error) = match mux.state() {
            State::Idle | State::Starting => ("starting", None),
            State::Running => ("running", None),
            State::Restarting => ("restarting", None),
            State::Failed(why) => ("failed", Some(why.clone())),
        };
        ServerStatus {
            pid,
            command: launch.command.clone(),
            root: launch.root.display().to_string(),
            state: state.to_owned(),
            clients: mux.client_count(),
            restarts: mux.starts().saturating_sub(1),
            memory,
            error,
        }
    }
}

/// A question looks at the disk itself. A client's requests do not, so while there are clients, changes are passed on.
async fn follow_disk(server: Arc<Server>, mut disk: watch::Receiver<()>) {
    let mut is_needed = server.needs_news_of_disk.subscribe();
    while is_needed.wait_for(|is_needed| *is_needed).await.is_ok() {
        disk.mark_unchanged();
        report_changes(&server).await;
        if disk.changed().await.is_err() {
            return;
        }
        tokio::time::sleep(GATHER_CHANGES).await;
    }
}

fn canonical(spelling: &str) -> String {
    uri::to_path(spelling).map_or_else(|| spelling.to_owned(), |path| uri::from_path(&uri::real_path(&path)))
}

pub enum Inbound {
    /// From the server at this place; with a key, newer diagnostics may replace it.
    Server(usize, Frame, Option<Key>),
    Disconnect(&'static str),
    RouterTimer(u64),
    /// A server has started or failed, or a `shutdown` has waited long enough.
    Resume {
        shutdown: bool,
    },
    Done(u64, Vec<Message>),
}

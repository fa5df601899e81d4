//! One server in the host: the task that carries out its machine's effects.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::lock;
use super::process::Process;
use super::protocol::ServerStatus;
use super::session::Inbound;
use crate::config::Launch;
use crate::mux::{ClientId, Effect, Event, Mux, Setup, State, Text};
use crate::os::process::usage;
use crate::query::{Server, report_changes};
use crate::search::Engine;
use crate::text::{read_source, uri};

/// How long changes on disk are gathered before a server hears of them unasked.
const GATHER_CHANGES: Duration = Duration::from_millis(100);

pub struct Instance {
    pub server: Arc<Server>,
    /// Each client's session, and this server's place among that session's servers.
    sessions: Mutex<HashMap<ClientId, (usize, mpsc::UnboundedSender<Inbound>)>>,
    ending: CancellationToken,
    task: Mutex<Option<JoinHandle<()>>>,
}

impl Instance {
    /// The process starts with the first client or question. `disk` changes when any watched file does.
    pub fn new(launch: Launch, engine: Arc<Engine>, shared: bool, disk: watch::Receiver<()>) -> Arc<Self> {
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
            initialize["initializationOptions"] = launch.initialization.clone();
        }
        let first_id = if shared { i64::from(std::process::id() % 1024) << 20 } else { 0 };
        let mux = Mux::new(Setup { preset: launch.preset.clone(), initialize, shared, first_id, canonical });
        let (server, effects) = Server::new(launch, mux, engine);
        let instance = Arc::new(Self {
            server,
            sessions: Mutex::default(),
            ending: CancellationToken::new(),
            task: Mutex::default(),
        });
        *lock(&instance.task) = Some(tokio::spawn(instance.clone().drive(effects, disk)));
        instance
    }

    pub fn add_session(&self, client: ClientId, place: usize, session: mpsc::UnboundedSender<Inbound>) {
        lock(&self.sessions).insert(client, (place, session));
    }

    pub fn remove_session(&self, client: ClientId) {
        lock(&self.sessions).remove(&client);
        self.server.feed(Event::Left(client));
    }

    /// Returns when no process of it is left.
    pub async fn end(&self) {
        self.ending.cancel();
        let task = lock(&self.task).take();
        if let Some(task) = task {
            _ = task.await;
        }
    }

    async fn drive(self: Arc<Self>, mut effects: mpsc::UnboundedReceiver<Effect>, disk: watch::Receiver<()>) {
        let following = tokio::spawn(follow_disk(self.server.clone(), disk));
        let (mut process, mut starts, mut ending) = (None::<Process>, 0, Vec::<JoinHandle<()>>::new());
        let mut ended = std::pin::pin!(self.ending.cancelled());
        loop {
            let effect = tokio::select! {
                biased;
                Some(effect) = effects.recv() => effect,
                () = &mut ended => break,
            };
            match effect {
                Effect::ToServer(frame) => {
                    if process.as_ref().is_some_and(|process| !process.write(frame))
                        && self.server.mux().starts() == starts
                    {
                        self.server.feed(Event::Exited(format!("{} stopped reading its input", self.server.name())));
                    }
                }
                Effect::ToClient(client, frame) => self.tell(client, |place| Inbound::Server(place, frame, None)),
                Effect::Diagnostics(client, key, frame) => {
                    self.tell(client, |place| Inbound::Server(place, frame, Some(key)))
                }
                Effect::Disconnect(client, why) => self.tell(client, |_| Inbound::Disconnect(why)),
                Effect::Spawn => {
                    starts += 1;
                    process = Process::spawn(&self.server, starts);
                }
                Effect::Kill => {
                    ending.retain(|task| !task.is_finished());
                    ending.extend(process.take().map(|process| process.end(false)));
                }
                Effect::Timer(timer, delay) => {
                    let server = Arc::downgrade(&self.server);
                    tokio::spawn(async move {
                        tokio::time::sleep(delay).await;
                        server.upgrade().inspect(|server| server.feed(Event::Timer(timer)));
                    });
                }
                Effect::ReadDisk(key) => {
                    let text = uri::to_path(&key).and_then(|path| read_source(&path).ok());
                    self.server.disk_read(key, text.map(|text| Text::new(&text)));
                }
                Effect::Answer(..) => {}
            }
        }
        following.abort();
        let was_asked = self.server.mux().is_closing();
        futures_util::future::join_all(ending.into_iter().chain(process.map(|process| process.end(was_asked)))).await;
    }

    fn tell(&self, client: ClientId, news: impl FnOnce(usize) -> Inbound) {
        if let Some((place, session)) = lock(&self.sessions).get(&client) {
            _ = session.send(news(*place));
        }
    }

    pub fn status(&self) -> ServerStatus {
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
            memory: pid.and_then(usage).map(|usage| usage.memory_bytes),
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

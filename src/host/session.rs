//! One LSP client's messages on their way to its servers and back, and the extensions that Sextant answers itself.

use std::collections::{HashMap, VecDeque};
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::AbortHandle;

use super::instance::{Inbound, Instance};
use super::outlet::Outlet;
use super::protocol::Frames;
use super::registry::Host;
use super::worker;
use crate::backend::{Lease, Server};
use crate::config::Preset;
use crate::mux::{ClientId, Event, Key, Mux, State, is_agent};
use crate::query::{self, Asker, Located, Question, Route};
use crate::route::{self, Router};
use crate::text::uri;
use crate::wire::{Frame, Id, Kind, Message, code};

/// How many queries and enrichments one client may have under way, and how much may wait behind a rewrite.
const MAX_JOBS: usize = 1024;
const MAX_WAITING_BYTES: usize = 256 << 20;
/// How long a `shutdown` waits for answers that still need the server.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(10);

pub struct Session<'a> {
    outlet: &'a Outlet,
    asker: Arc<Asker>,
    servers: Vec<(Arc<Server>, ClientId)>,
    instances: Vec<(Arc<Instance>, Lease)>,
    /// Only for several servers.
    router: Option<Router>,
    is_agent: bool,
    inbox: mpsc::UnboundedSender<Inbound>,
    /// Messages behind one that cannot go yet, and their size.
    waiting: (VecDeque<Message>, usize),
    may_shut_down: bool,
    located: HashMap<Id, Located>,
    jobs: HashMap<u64, Job>,
    last_job: u64,
    is_over: bool,
}

/// A request that a task is answering: for the client, or in the name of the server at `place`.
struct Job {
    place: Option<usize>,
    id: Id,
    task: AbortHandle,
}

/// The folder that a client's `initialize` names.
pub fn root_of(initialize: &Message) -> Option<PathBuf> {
    let params = initialize.params();
    let named = [&params["rootUri"], &params["workspaceFolders"][0]["uri"]]
        .into_iter()
        .find_map(|it| uri::to_path(it.as_str()?));
    named
        .or_else(|| params["rootPath"].as_str().map(PathBuf::from))
        .filter(|root| root.is_absolute())
        .map(|root| uri::real_path(&root))
}

impl<'a> Session<'a> {
    /// The shim sends `initialize` first.
    pub async fn run(
        host: &Host,
        outlet: &'a Outlet,
        frames: &mut Frames,
        asker: Asker,
        words: &[String],
        directory: &Path,
    ) {
        let Some(initialize) = frames.next().await.and_then(|body| Message::parse(body.ok()?).ok()) else { return };
        let presets = match asker.caller.presets_for(words) {
            Ok(presets) => presets,
            Err(why) => {
                outlet.push(Message::error(&initialize.id(), code::REQUEST_FAILED, &why), None);
                return;
            }
        };
        let (inbox, mut inbound) = mpsc::unbounded_channel();
        let root = root_of(&initialize).unwrap_or_else(|| uri::real_path(directory));
        let mut session = Self {
            outlet,
            asker: Arc::new(asker.opened_at(&root)),
            servers: Vec::new(),
            instances: Vec::new(),
            router: (presets.len() > 1).then(|| router_for(&presets)),
            is_agent: is_agent(&initialize.params()["capabilities"]),
            inbox,
            waiting: Default::default(),
            may_shut_down: false,
            located: HashMap::new(),
            jobs: HashMap::new(),
            last_job: 0,
            is_over: false,
        };
        presets.into_iter().for_each(|preset| session.attach(host, preset, &initialize.params(), &root, directory));
        session.forward(initialize);
        while !session.is_over {
            tokio::select! {
                biased;
                Some(news) = inbound.recv() => session.hear(news),
                body = frames.next() => match body.and_then(|body| Message::parse(body.ok()?).ok()) {
                    Some(message) => session.client_sent(message),
                    None => break,
                },
            }
        }
    }

    fn attach(&mut self, host: &Host, preset: Preset, params: &Value, root: &Path, directory: &Path) {
        let mut launch = self.asker.caller.launch(preset, root, directory, params["initializationOptions"].clone());
        launch.is_clients = true;
        if !crate::mux::is_agent(&params["capabilities"]) {
            launch.forget_origin();
        }
        let ((instance, lease), client) = (host.for_client(launch, &params["capabilities"]), host.new_client());
        instance.add_session(client, self.servers.len(), self.inbox.clone());
        self.servers.push((instance.server.clone(), client));
        self.instances.push((instance, lease));
    }

    fn client_sent(&mut self, message: Message) {
        if message.method() == "$/cancelRequest" {
            let id = Id::from(&message.params()["id"]);
            let queued = self.waiting.0.iter().position(|it| it.kind() == Kind::Request && it.id() == id);
            if queued.and_then(|at| self.waiting.0.remove(at)).is_some() || self.abort(None, &id) {
                self.write(cancelled(&id), None);
                return self.resume();
            }
        }
        if message.kind() == Kind::Response || message.method() == "$/cancelRequest" {
            return self.forward(message);
        }
        if self.waiting.0.is_empty() && !self.must_wait(&message) {
            return self.take(message);
        }
        self.waiting.1 += message.bytes().len();
        self.is_over |= self.waiting.1 > MAX_WAITING_BYTES;
        self.waiting.0.push_back(message);
        if self.waiting.0.len() == 1 {
            self.set_alarm();
        }
    }

    fn must_wait(&self, message: &Message) -> bool {
        match message.method() {
            _ if message.kind() != Kind::Request => false,
            "shutdown" => {
                !self.may_shut_down && (!self.located.is_empty() || self.jobs.values().any(|job| job.place.is_none()))
            }
            // The client's latest text is known only to a machine that has taken its messages.
            _ => !self.servers.iter().any(|(server, _)| is_settled(&server.mux())) && Located::is_wanted(message),
        }
    }

    /// Arranges for the first waiting message to be looked at again.
    fn set_alarm(&self) {
        let (inbox, servers) = (self.inbox.clone(), self.servers.clone());
        let shutdown = self.waiting.0.front().is_some_and(|message| message.method() == "shutdown");
        tokio::spawn(async move {
            let settled = servers.iter().map(|(server, _)| Box::pin(server.until(|mux| is_settled(mux).then_some(()))));
            tokio::select! {
                () = tokio::time::sleep(SHUTDOWN_GRACE), if shutdown => {}
                _ = futures_util::future::select_all(settled), if !shutdown => {}
                () = inbox.closed() => {}
            }
            _ = inbox.send(Inbound::Resume { shutdown });
        });
    }

    fn resume(&mut self) {
        while self.waiting.0.front().is_some_and(|message| !self.must_wait(message)) {
            self.waiting.0.pop_front().into_iter().for_each(|message| self.take(message));
        }
        match self.waiting.0.is_empty() {
            true => self.waiting.1 = 0,
            false => self.set_alarm(),
        }
    }

    fn take(&mut self, message: Message) {
        if message.kind() != Kind::Request {
            return self.forward(message);
        }
        let id = message.id();
        if message.method() == "sextant/query" {
            let (asker, servers) = (self.asker.clone(), self.servers.clone());
            return self.start_job(None, id.clone(), async move {
                vec![match Question::from_json(&message.params()) {
                    Ok(question) => Message::response(
                        &id,
                        json!(query::answer(Route::Wrapped(&servers), &asker, &question, &|_| {}).await),
                    ),
                    Err(why) => Message::error(&id, code::INVALID_PARAMS, &why),
                }]
            });
        }
        if !Located::is_wanted(&message) {
            return self.forward(message);
        }
        let settled: Vec<_> = self.servers.iter().filter(|(server, _)| is_settled(&server.mux())).cloned().collect();
        match query::locate_request(&settled, &message) {
            Ok(located) => {
                let request = located.request.clone();
                self.located.insert(id, located);
                self.forward(request);
            }
            Err(refusal) => self.write(refusal, None),
        }
    }

    fn forward(&mut self, message: Message) {
        match self.router {
            Some(_) => self.route(route::Event::FromClient(message)),
            None => self.send_to_server(0, message),
        }
    }

    fn route(&mut self, event: route::Event) {
        for effect in self.router.as_mut().map(|router| router.handle(event)).unwrap_or_default() {
            match effect {
                route::Effect::ToServer(place, frame) => self.send_to_server(place, frame.into()),
                route::Effect::ToClient(frame) => self.send_to_client(frame, None),
                route::Effect::Timer(timer, delay) => {
                    let inbox = self.inbox.clone();
                    tokio::spawn(async move {
                        tokio::time::sleep(delay).await;
                        _ = inbox.send(Inbound::RouterTimer(timer));
                    });
                }
            }
        }
    }

    fn send_to_server(&mut self, place: usize, message: Message) {
        let Some((server, client)) = self.servers.get(place).cloned() else { return };
        match (message.kind(), message.method()) {
            (Kind::Request, "initialize") if !server.mux().has_client(client) => {
                server.feed(Event::Joined(client, message))
            }
            (Kind::Request, "textDocument/diagnostic") if self.is_agent => {
                let asker = self.asker.clone();
                self.start_job(Some(place), message.id(), async move {
                    vec![crate::backend::pull_for_agent(&server, client, asker.timeout, &message).await]
                });
            }
            (_, "$/cancelRequest") if self.abort(Some(place), &Id::from(&message.params()["id"])) => {
                _ = self.inbox.send(Inbound::Server(place, cancelled(&Id::from(&message.params()["id"])).into(), None));
            }
            _ => server.feed(Event::Client(client, message)),
        }
    }

    fn hear(&mut self, news: Inbound) {
        match news {
            Inbound::Server(place, frame, _) if self.router.is_some() => {
                self.route(route::Event::FromServer(place, frame.into()))
            }
            Inbound::Server(_, frame, key) => self.send_to_client(frame, key),
            Inbound::RouterTimer(timer) => self.route(route::Event::Timer(timer)),
            Inbound::Disconnect(why) => self.disconnect(why),
            Inbound::Resume { shutdown } => {
                self.may_shut_down |= shutdown;
                self.resume();
            }
            Inbound::Done(job, messages) => {
                let Some(Job { place, .. }) = self.jobs.remove(&job) else { return };
                for message in messages {
                    match place {
                        // Behind the push that the job has just caused.
                        Some(place) => _ = self.inbox.send(Inbound::Server(place, message.into(), None)),
                        None => self.write(message, None),
                    }
                }
                self.resume();
            }
        }
    }

    fn send_to_client(&mut self, frame: Frame, replaces: Option<Key>) {
        let reply =
            (!self.located.is_empty()).then(|| Message::from(frame.clone())).filter(|it| it.kind() == Kind::Response);
        let Some((located, reply)) = reply.and_then(|reply| Some((self.located.remove(&reply.id())?, reply))) else {
            return self.write(frame, replaces);
        };
        let able = self.servers.iter().min_by_key(|(server, _)| !server.mux().supports("textDocument/documentSymbol"));
        let Some((server, client)) = able.cloned() else { return };
        self.start_job(None, reply.id(), async move {
            let reply = query::enrich(&server, client, reply).await;
            vec![located.into_notice(), reply]
        });
    }

    fn write(&mut self, frame: impl Into<Frame>, replaces: Option<Key>) {
        if !self.outlet.push(frame, replaces) {
            self.disconnect("it has stopped reading");
        }
    }

    fn disconnect(&mut self, why: &str) {
        tracing::warn!("disconnected a client: {why}");
        self.is_over = true;
    }

    fn start_job(&mut self, place: Option<usize>, id: Id, work: impl Future<Output = Vec<Message>> + Send + 'static) {
        self.last_job += 1;
        let (inbox, job, is_full) = (self.inbox.clone(), self.last_job, self.jobs.len() >= MAX_JOBS);
        let refuse = |why: &str| vec![Message::error(&id, code::REQUEST_FAILED, why)];
        let refusal = is_full.then(|| refuse(&format!("more than {MAX_JOBS} requests by name are waiting")));
        let fault = refuse(super::OWN_FAULT);
        let task = worker::spawn(async move {
            let messages = match refusal {
                Some(refusal) => refusal,
                None => AssertUnwindSafe(work).catch_unwind().await.unwrap_or(fault),
            };
            _ = inbox.send(Inbound::Done(job, messages));
        });
        self.jobs.insert(job, Job { place, id, task: task.abort_handle() });
    }

    /// Returns whether there was such a job.
    fn abort(&mut self, place: Option<usize>, id: &Id) -> bool {
        let job = self.jobs.iter().find(|(_, job)| job.place == place && job.id == *id).map(|(serial, _)| *serial);
        job.and_then(|job| self.jobs.remove(&job)).map(|job| job.task.abort()).is_some()
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.jobs.values().for_each(|job| job.task.abort());
        for ((instance, _), (_, client)) in self.instances.iter().zip(&self.servers) {
            instance.remove_session(*client);
        }
    }
}

fn router_for(presets: &[Preset]) -> Router {
    let mut router = Router::new(presets.iter().map(|preset| preset.name.clone()).collect());
    for (place, preset) in presets.iter().enumerate() {
        router.claim(place, preset.languages.values().flatten().cloned().collect());
    }
    router
}

fn is_settled(mux: &Mux) -> bool {
    matches!(mux.state(), State::Running | State::Failed(_))
}

fn cancelled(id: &Id) -> Message {
    Message::error(id, code::CANCELLED, "the request was cancelled")
}

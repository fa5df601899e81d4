//! One server, many clients: a synchronous state machine with no I/O and no clock.
//!
//! The host feeds [`Mux::handle`] an [`Event`] and carries out the [`Effect`]s that come back, in order.
//! Clients speak LSP. The query engine speaks [`Command`]s, and reads the machine's state through `inspect`.
//!
//! Three invariants hold, whatever the order of events:
//! 1. A message that Sextant has no reason to change keeps its bytes, ids and versions aside, and its order.
//! 2. Every request, in either direction, gets exactly one response.
//! 3. When a request reaches the server, the server holds the requester's text.

mod adapt;
mod capabilities;
mod client;
mod diagnostics;
mod documents;
mod inspect;
mod lifecycle;
mod notebooks;
mod outbox;
mod requests;
mod server;
mod standing;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

pub use capabilities::{declares, for_registration, is_agent, unite};
pub use diagnostics::FENCE;
pub use documents::{Key, Text};
pub use inspect::Checked;
pub use notebooks::Notebook;
pub use outbox::Outbox;
pub use requests::is_read_only;
pub use standing::is_partial_result;

use crate::config::Preset;
use crate::text::Encoding;
use crate::wire::{Frame, Id, Message};

pub struct Mux {
    setup: Setup,
    state: State,
    clients: BTreeMap<ClientId, client::Client>,
    /// What arrived while no server could take it.
    backlog: VecDeque<Event>,
    backlog_bytes: usize,
    life: lifecycle::Life,
    requests: requests::Requests,
    /// The server's requests, under the id that a client was given.
    asked: BTreeMap<i64, server::Asked>,
    standing: standing::Standing,
    documents: documents::Documents,
    notebooks: BTreeMap<Key, notebooks::Copies>,
    published: HashMap<Key, Vec<diagnostics::Published>>,
    veil: diagnostics::Muting,
    encoding: Encoding,
    /// Ids, timer serials and the order of client activity all come from here.
    counter: i64,
    effects: Vec<Effect>,
}

/// What is fixed for a server's whole life.
pub struct Setup {
    pub preset: Arc<Preset>,
    /// The `initialize` parameters to use while no editor has given any; its options hold for all clients.
    pub initialize: Value,
    pub shared: bool,
    /// Different for each daemon, so that a client's late reply to a dead one fits no new request.
    pub first_id: i64,
    /// The one spelling of a URI.
    pub canonical: fn(&str) -> String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum State {
    /// No process, and none wanted yet.
    Idle,
    Starting,
    Running,
    /// Between a crash and the next start.
    Restarting,
    Failed(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClientId(pub u64);

/// Names one request of the query engine.
pub type Ticket = u64;

/// Whose texts the server should hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// A client's own text of what it has open, and the disk for the rest.
    Client(ClientId),
    /// The disk, except for the unsaved text of the client that asked, if one did.
    Query(Option<ClientId>),
    /// The disk, except for texts that the engine made up to learn something. No client ever sees them.
    Draft(u64),
}

#[derive(Debug)]
pub enum Event {
    /// A client arrives, with its `initialize` request.
    Joined(ClientId, Message),
    Client(ClientId, Message),
    Left(ClientId),
    Server(Message),
    /// The process ended, could not start, or broke the protocol; the text says which.
    Exited(String),
    Timer(Timer),
    /// What an open document holds on disk; `None` when it is gone.
    Disk(Key, Option<Text>),
    Command(Command),
}

/// What the query engine may ask for.
#[derive(Debug)]
pub enum Command {
    /// Start the server, also one that has failed.
    Start,
    /// Replace a server that lives but does not work.
    Restart,
    Ask(Ticket, View, Message),
    Forget(Ticket),
    Tell(Message),
    /// Hold a file open, whatever clients do. Its text follows the disk.
    Pin {
        uri: String,
        text: Option<Text>,
    },
    Unpin(Key),
    /// Give a pinned file another text in one draft, or with `None` take that back.
    Draft(u64, Key, Option<Text>),
    /// Begin or end a time in which pushed diagnostics may describe a draft of another file, and so are dropped.
    Mute(bool),
    /// Give the server this view's texts now.
    Show(View),
    /// Make the server check a document afresh, by a new version or by closing and opening it.
    Recheck {
        key: Key,
        reopen: bool,
    },
    /// Publish diagnostics that are known to describe an agent's text.
    Confirm {
        client: ClientId,
        key: Key,
        items: Value,
    },
}

#[derive(Debug)]
pub enum Effect {
    ToClient(ClientId, Frame),
    /// A notification that a newer one for the same document may replace while it waits.
    Diagnostics(ClientId, Key, Frame),
    Disconnect(ClientId, &'static str),
    ToServer(Frame),
    Answer(Ticket, Message),
    /// End the present process, if there is one, and hear no more from it.
    Kill,
    Spawn,
    Timer(Timer, Duration),
    /// Answer with [`Event::Disk`].
    ReadDisk(Key),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Timer {
    Respawn(i64),
    /// A failed server may be tried again.
    Forgive(i64),
    /// This retried request has had the server to itself for long enough.
    Retry(i64),
    /// The client that holds this configuration request is too slow.
    Configuration(i64),
    /// The server has had its time for this version; other texts of the document may take their turn.
    Turn(Key, i64),
    Shutdown(ClientId),
}

impl Mux {
    pub fn new(setup: Setup) -> Self {
        Self {
            state: State::Idle,
            clients: BTreeMap::new(),
            backlog: VecDeque::new(),
            backlog_bytes: 0,
            life: lifecycle::Life::new(&setup.initialize),
            requests: Default::default(),
            asked: BTreeMap::new(),
            standing: Default::default(),
            documents: Default::default(),
            notebooks: BTreeMap::new(),
            published: HashMap::new(),
            veil: Default::default(),
            encoding: Encoding::default(),
            counter: setup.first_id,
            effects: Vec::new(),
            setup,
        }
    }

    pub fn handle(&mut self, event: Event) -> Vec<Effect> {
        self.dispatch(event);
        std::mem::take(&mut self.effects)
    }

    fn dispatch(&mut self, event: Event) {
        let Some(event) = self.unless_deferred(event) else { return };
        match event {
            Event::Joined(client, initialize) => self.join(client, initialize),
            Event::Client(client, message) => self.client_sent(client, message),
            Event::Left(client) => self.leave(client),
            Event::Server(message) => self.server_sent(message),
            Event::Exited(why) => self.exited(why),
            Event::Disk(key, text) => self.disk_changed(&key, text),
            Event::Command(command) => self.obey(command),
            Event::Timer(Timer::Respawn(serial)) => self.respawn(serial),
            Event::Timer(Timer::Forgive(serial)) => self.forgive(serial),
            Event::Timer(Timer::Retry(id)) => self.retry_after(id),
            Event::Timer(Timer::Configuration(id)) => self.take_back(id),
            Event::Timer(Timer::Turn(key, version)) => self.end_turn(&key, version),
            Event::Timer(Timer::Shutdown(client)) => self.finish_shutdown(client),
        }
    }

    fn obey(&mut self, command: Command) {
        match command {
            Command::Start => self.start(),
            Command::Restart => self.restart(),
            Command::Ask(ticket, view, message) => self.submit(requests::Origin::Engine(ticket), view, message),
            Command::Forget(ticket) => self.abandon(|origin| *origin == requests::Origin::Engine(ticket)),
            Command::Tell(message) => self.send(message),
            Command::Pin { uri, text } => self.pin(uri, text),
            Command::Unpin(key) => self.unpin(&key),
            Command::Draft(draft, key, text) => self.draft(draft, &key, text),
            Command::Mute(is_on) => self.veil(is_on),
            Command::Show(view) => self.show(view),
            Command::Recheck { key, reopen } => self.recheck(&key, reopen),
            Command::Confirm { client, key, items } => self.confirm(client, &key, items),
        }
    }

    /// Writes to the server, if one is running. Only `exit` may follow `shutdown`.
    fn send(&mut self, frame: impl Into<Frame>) {
        if self.state == State::Running && !self.life.closing {
            self.effects.push(Effect::ToServer(frame.into()));
        }
    }

    fn tell(&mut self, client: ClientId, frame: impl Into<Frame>) {
        if self.clients.contains_key(&client) {
            self.effects.push(Effect::ToClient(client, frame.into()));
        }
    }

    fn next(&mut self) -> i64 {
        self.counter += 1;
        self.counter
    }

    fn next_id(&mut self) -> Id {
        self.next().into()
    }
}

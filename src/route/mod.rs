//! One client, many servers: a synchronous state machine with no I/O and no clock.
//!
//! The host feeds [`Router::handle`] an [`Event`] and carries out the [`Effect`]s that come back, in order.
//! Each server is reached through a multiplexer, which answers every request once but may take any time over it.
//!
//! A request goes to the servers that can answer it, and gets exactly one response. Once one of them has
//! answered, the others have a bounded time; the client is told whenever an answer leaves a server out.

mod diagnostics;
mod greeting;
mod merge;
mod methods;
mod origin;
mod requests;
mod reverse;
mod server;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use serde_json::{Value, json};

use self::server::{Phase, Server};
use crate::wire::{Frame, Kind, Message, code};

const URI: [&str; 3] = ["params", "textDocument", "uri"];

pub struct Router {
    /// In the user's order, which ranks them where only one answer can be given.
    servers: Vec<Server>,
    greeting: greeting::Greeting,
    /// The client's requests, under the id that the servers were given.
    pending: BTreeMap<u64, requests::Pending>,
    origins: origin::Origins,
    tokens: reverse::Aliases,
    registrations: reverse::Aliases,
    /// The language of each open document.
    languages: HashMap<String, String>,
    reports: HashMap<String, diagnostics::Reports>,
    timers: HashMap<u64, Deadline>,
    counter: u64,
    effects: Vec<Effect>,
}

#[derive(Debug)]
pub enum Event {
    FromClient(Message),
    FromServer(usize, Message),
    Timer(u64),
}

#[derive(Debug)]
pub enum Effect {
    ToClient(Frame),
    ToServer(usize, Frame),
    /// Answer with [`Event::Timer`] after this long.
    Timer(u64, Duration),
}

/// What stops waiting for the slower servers when a timer fires.
enum Deadline {
    Greeting,
    Request(u64),
    Diagnostics(String),
}

impl Router {
    pub fn new(names: Vec<String>) -> Self {
        Self {
            servers: names.into_iter().map(Server::new).collect(),
            greeting: Default::default(),
            pending: BTreeMap::new(),
            origins: Default::default(),
            tokens: Default::default(),
            registrations: Default::default(),
            languages: HashMap::new(),
            reports: HashMap::new(),
            timers: HashMap::new(),
            counter: 0,
            effects: Vec::new(),
        }
    }

    /// Names the file extensions of one server. It is then spared the documents that only other servers claim.
    pub fn claim(&mut self, server: usize, extensions: Vec<String>) {
        if let Some(server) = self.servers.get_mut(server) {
            server.extensions = extensions;
        }
    }

    pub fn handle(&mut self, event: Event) -> Vec<Effect> {
        match event {
            Event::FromClient(message) => self.client_sent(message),
            Event::FromServer(server, message) if server < self.servers.len() => self.server_sent(server, message),
            Event::FromServer(..) => {}
            Event::Timer(serial) => match self.timers.remove(&serial) {
                Some(Deadline::Greeting) => self.greet(),
                Some(Deadline::Request(id)) => self.settle(id),
                Some(Deadline::Diagnostics(key)) => self.stop_holding(&key, serial),
                None => {}
            },
        }
        std::mem::take(&mut self.effects)
    }

    fn client_sent(&mut self, message: Message) {
        match (message.kind(), message.method()) {
            (Kind::Request, "initialize") => self.initialize(&message),
            (Kind::Request, _) if !self.greeting.has_begun() => {
                self.tell(Message::error(&message.id(), code::NOT_INITIALIZED, "initialize must come first"));
            }
            _ if !self.greeting.has_begun() => {}
            (Kind::Request, _) => self.submit(message),
            (Kind::Response, _) => self.client_replied(&message),
            (_, "$/cancelRequest") => self.cancel(&message),
            (_, "window/workDoneProgress/cancel") => self.cancel_progress(&message),
            _ => self.notify(&message),
        }
    }

    fn notify(&mut self, message: &Message) {
        let uri = message.get::<String>(&URI);
        let needed = methods::wanted_by(message.method());
        for index in self.takers(uri.as_deref()) {
            let server = &self.servers[index];
            if needed.is_none_or(|feature| server.phase == Phase::Starting || server.offers(feature).next().is_some()) {
                self.send(index, message.clone());
            }
        }
        match (message.method(), uri) {
            ("textDocument/didOpen", Some(uri)) => {
                self.forget_versions(&uri);
                self.languages.insert(uri, message.get(&["params", "textDocument", "languageId"]).unwrap_or_default());
            }
            ("textDocument/didClose", Some(uri)) => {
                self.forget_versions(&uri);
                self.languages.remove(&uri);
            }
            ("initialized", _) => self.client_is_ready(),
            _ => {}
        }
    }

    /// The servers that hear of a document, or of anything at all.
    fn takers(&self, uri: Option<&str>) -> Vec<usize> {
        let claimed = uri.filter(|uri| self.servers.iter().any(|server| server.claims(uri)));
        let takes = |server: &Server| server.extensions.is_empty() || claimed.is_none_or(|uri| server.claims(uri));
        let live = self.servers.iter().enumerate().filter(|(_, server)| !matches!(server.phase, Phase::Failed(_)));
        live.filter(|(_, server)| takes(server)).map(|(index, _)| index).collect()
    }

    fn send(&mut self, server: usize, frame: impl Into<Frame>) {
        self.effects.push(Effect::ToServer(server, frame.into()));
    }

    fn tell(&mut self, frame: impl Into<Frame>) {
        self.effects.push(Effect::ToClient(frame.into()));
    }

    /// Sends the client a request of the router's own; its reply is dropped.
    fn ask(&mut self, method: &str, params: Value) {
        let id = json!(format!("sextant/{}", self.next()));
        self.tell(Message::request(&(&id).into(), method, params));
    }

    /// A warning that the user sees if `shown`, and can otherwise find in the editor's log.
    fn warn(&mut self, shown: bool, text: &str) {
        let method = if shown { "window/showMessage" } else { "window/logMessage" };
        self.tell(Message::notification(method, json!({"type": 2, "message": format!("Sextant: {text}")})));
    }

    fn set_timer(&mut self, deadline: Deadline, after: Duration) -> u64 {
        let serial = self.next();
        self.timers.insert(serial, deadline);
        self.effects.push(Effect::Timer(serial, after));
        serial
    }

    fn next(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }
}

/// A request or notification with its parameters changed; its own bytes if `change` changes nothing.
fn with_params(message: &Message, change: impl FnOnce(&mut Value)) -> Message {
    let before = message.params();
    let mut after = before.clone();
    change(&mut after);
    if after == before { message.clone() } else { message.with(&["params"], after).into() }
}

fn remove(object: &mut Value, key: &str) -> Option<Value> {
    object.as_object_mut()?.shift_remove(key)
}

/// The reason in an error response.
fn reason(reply: &Message) -> String {
    reply.get(&["error", "message"]).unwrap_or_else(|| "no reason given".into())
}

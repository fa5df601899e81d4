//! The machine between model clients, a model server and a model disk.

mod invariants;
mod notebooks;
mod recovery;
mod sharing;
mod texts;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::text::apply_change;
use crate::wire::{Kind, code};

const FILE: &str = "file:///p/@a.c";
/// Another spelling of the same file.
const ESCAPED: &str = "file:///p/%40a.c";
const PUBLISH: &str = "textDocument/publishDiagnostics";
const HOVER: &str = "textDocument/hover";

struct Rig {
    mux: Mux,
    server: Server,
    /// What each client has been sent and has not looked at.
    inboxes: BTreeMap<u64, Vec<Message>>,
    answers: Vec<(Ticket, Message)>,
    disk: HashMap<String, String>,
    timers: Vec<Timer>,
    spawns: usize,
}

/// One server process. It panics at anything that the protocol forbids a client to send.
#[derive(Default)]
struct Server {
    alive: bool,
    initialized: bool,
    /// The version and text of each open document.
    documents: Texts,
    /// Each unread message, with the documents as they were when it came.
    inbox: Vec<(Message, Texts)>,
}

type Texts = BTreeMap<String, (i64, String)>;

fn canonical(uri: &str) -> String {
    uri.replace("%40", "@")
}

fn message(json: impl ToString) -> Message {
    Message::parse(json.to_string().into()).unwrap()
}

fn about(uri: &str) -> Value {
    json!({"textDocument": {"uri": uri}})
}

fn agent() -> Value {
    json!({"textDocument": {"synchronization": {"didOpen": true}}})
}

impl Server {
    fn receive(&mut self, message: Message) {
        assert!(self.alive, "written to no process: {message:?}");
        self.initialized |= message.method() == "initialized";
        assert!(self.initialized || matches!(message.method(), "" | "initialize"), "too early: {message:?}");
        let params = message.params();
        let document = &params["textDocument"];
        let (uri, version) = (document["uri"].as_str().unwrap_or_default(), document["version"].as_i64());
        match message.method() {
            "textDocument/didOpen" => {
                assert!(self.documents.keys().all(|open| canonical(open) != canonical(uri)), "opened twice: {uri}");
                self.documents.insert(uri.into(), (version.unwrap(), document["text"].as_str().unwrap().into()));
            }
            "textDocument/didChange" => {
                let (held, text) = self.documents.get_mut(uri).expect("a change to a closed document");
                assert!(std::mem::replace(held, version.unwrap()) < *held, "a version went back");
                for change in params["contentChanges"].as_array().unwrap() {
                    let range = serde_json::from_value(change["range"].clone()).unwrap();
                    apply_change(text, range, change["text"].as_str().unwrap(), Encoding::Utf16);
                }
            }
            "textDocument/didClose" => assert!(self.documents.remove(uri).is_some(), "closed twice: {uri}"),
            _ => {}
        }
        self.inbox.push((message, self.documents.clone()));
    }

    fn text(&self) -> Option<&str> {
        self.documents.values().next().map(|(_, text)| text.as_str())
    }
}

impl Rig {
    fn idle(shared: bool) -> Self {
        let initialize = json!({"processId": 77, "initializationOptions": {"lang": {"level": 3}}, "capabilities": {}});
        let preset = Arc::new(Preset { name: "model".into(), ..Default::default() });
        Self {
            mux: Mux::new(Setup { preset, initialize, shared, first_id: 1000, canonical }),
            server: Server::default(),
            inboxes: BTreeMap::new(),
            answers: Vec::new(),
            disk: HashMap::from([(FILE.into(), "disk".into())]),
            timers: Vec::new(),
            spawns: 0,
        }
    }

    /// A running shared server, with clients 1, 2, ... of these capabilities, and nothing unread.
    fn new(clients: &[Value]) -> Self {
        let mut rig = Self::idle(true);
        for (client, capabilities) in (1..).zip(clients) {
            rig.join(client, json!({"capabilities": capabilities}));
        }
        rig.greet(json!({"textDocumentSync": 2}));
        rig.server.inbox.clear();
        rig.inboxes.values_mut().for_each(Vec::clear);
        rig
    }

    fn pair() -> Self {
        Self::new(&[json!({}), json!({})])
    }

    fn feed(&mut self, event: Event) {
        let mut reads = Vec::new();
        for effect in self.mux.handle(event) {
            let parse = |frame: Frame| Message::parse(frame.body()).unwrap();
            match effect {
                Effect::ToClient(client, frame) | Effect::Diagnostics(client, _, frame) => {
                    self.inboxes.get_mut(&client.0).expect("sent to a client that left").push(parse(frame));
                }
                Effect::ToServer(frame) => self.server.receive(parse(frame)),
                Effect::Answer(ticket, reply) => self.answers.push((ticket, reply)),
                Effect::Kill => self.server = Server::default(),
                Effect::Spawn => {
                    (self.server, self.spawns) = (Server { alive: true, ..Default::default() }, self.spawns + 1)
                }
                Effect::Timer(timer, _) => self.timers.push(timer),
                Effect::ReadDisk(key) => reads.push(key),
                Effect::Disconnect(_, why) => panic!("{why}"),
            }
        }
        for key in reads {
            self.feed(Event::Disk(key.clone(), self.disk.get(&*key).map(|text| Text::new(text))));
        }
    }

    fn join(&mut self, client: u64, params: Value) {
        self.inboxes.insert(client, Vec::new());
        self.feed(Event::Joined(
            ClientId(client),
            message(json!({"id": "init", "method": "initialize", "params": params})),
        ));
        self.notify(client, "initialized", json!({}));
    }

    fn leave(&mut self, client: u64) {
        self.inboxes.remove(&client);
        self.feed(Event::Left(ClientId(client)));
    }

    fn client_sends(&mut self, client: u64, json: impl ToString) {
        self.feed(Event::Client(ClientId(client), message(json)));
    }

    fn notify(&mut self, client: u64, method: &str, params: Value) {
        self.client_sends(client, json!({"method": method, "params": params}));
    }

    fn ask(&mut self, client: u64, id: i64, method: &str, params: Value) {
        self.client_sends(client, json!({"id": id, "method": method, "params": params}));
    }

    fn open(&mut self, client: u64, uri: &str, version: i64, text: &str) {
        let item = json!({"uri": uri, "languageId": "c", "version": version, "text": text});
        self.notify(client, "textDocument/didOpen", json!({"textDocument": item}));
    }

    /// Types at the start of a document.
    fn insert(&mut self, client: u64, uri: &str, version: i64, text: &str) {
        let start = json!({"line": 0, "character": 0});
        let changes = json!([{"range": {"start": start, "end": start}, "text": text}]);
        let params = json!({"textDocument": {"uri": uri, "version": version}, "contentChanges": changes});
        self.notify(client, "textDocument/didChange", params);
    }

    fn write(&mut self, key: &str, text: Option<&str>) {
        self.disk.remove(key);
        self.disk.extend(text.map(|text| (key.to_owned(), text.to_owned())));
        self.feed(Event::Disk(key.into(), text.map(Text::new)));
    }

    fn server_sends(&mut self, json: impl ToString) {
        self.feed(Event::Server(message(json)));
    }

    /// Answers `initialize`, and gives its parameters.
    fn greet(&mut self, capabilities: Value) -> Value {
        self.answer("initialize", json!({"capabilities": capabilities})).params()
    }

    /// Takes the server's oldest unread message with this method; `""` is a response.
    #[track_caller]
    fn received(&mut self, method: &str) -> Message {
        let at = self.server.inbox.iter().position(|(it, _)| it.method() == method);
        self.server.inbox.remove(at.unwrap_or_else(|| panic!("the server has no {method:?}"))).0
    }

    fn count(&self, method: &str) -> usize {
        self.server.inbox.iter().filter(|(it, _)| it.method() == method).count()
    }

    #[track_caller]
    fn answer(&mut self, method: &str, result: Value) -> Message {
        let request = self.received(method);
        self.feed(Event::Server(Message::response(&request.id(), result)));
        request
    }

    /// Reports one diagnostic, whose message is the text that the server holds.
    fn check(&mut self, versioned: bool) {
        let (uri, (version, text)) = self.server.documents.first_key_value().unwrap();
        self.server_sends(report(uri, versioned.then_some(*version), text));
    }

    fn expire(&mut self) {
        for timer in std::mem::take(&mut self.timers) {
            self.feed(Event::Timer(timer));
        }
    }

    fn crash(&mut self) {
        self.feed(Event::Exited("it crashed: boom".into()));
        for timer in self.timers.extract_if(.., |it| matches!(it, Timer::Respawn(_))).collect::<Vec<_>>() {
            self.feed(Event::Timer(timer));
        }
    }

    /// Takes a client's messages with this method; `""` is a response.
    fn heard(&mut self, client: u64, method: &str) -> Vec<Message> {
        self.inboxes.get_mut(&client).unwrap().extract_if(.., |it| it.method() == method).collect()
    }

    #[track_caller]
    fn response(&mut self, client: u64) -> Value {
        let responses = self.heard(client, "");
        assert_eq!(responses.len(), 1, "{responses:?}");
        responses[0].outcome().unwrap_or_else(|error| json!({"error": error}))
    }

    /// Each report that a client was sent, as `version:message`.
    fn diagnostics(&mut self, client: u64) -> Vec<String> {
        let show =
            |it: Value| format!("{}:{}", it["version"], it["diagnostics"][0]["message"].as_str().unwrap_or_default());
        self.heard(client, PUBLISH).iter().map(|it| show(it.params())).collect()
    }
}

fn report(uri: &str, version: Option<i64>, text: &str) -> Value {
    let mut params = json!({"uri": uri, "diagnostics": [{"message": text}]});
    if let Some(version) = version {
        params["version"] = version.into();
    }
    json!({"method": PUBLISH, "params": params})
}

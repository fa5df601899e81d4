//! Starting the server, joining it, and bringing it back after a crash.

use std::time::Duration;

use serde_json::{Value, json};

use super::capabilities::{self, declares};
use super::client::Client;
use super::{ClientId, Command, Effect, Event, Mux, State, Timer};
use crate::text::Encoding;
use crate::wire::{Id, Kind, Message, code};

/// Crashes in a row, with no request answered between them, after which the server is given up.
const CRASH_BUDGET: u32 = 5;
const FIRST_BACKOFF: Duration = Duration::from_millis(50);
const FORGIVE_AFTER: Duration = Duration::from_secs(30);
/// How much clients may send while the server is starting.
const MAX_BACKLOG_BYTES: usize = 256 << 20;

pub(super) struct Life {
    /// The `initialize` parameters of the present process.
    pub told: Value,
    /// Its `initialize` reply.
    pub greeting: Option<Message>,
    pub capabilities: Value,
    pub initialize_id: i64,
    pub starts: u32,
    pub crashes: u32,
    /// The client asked an unshared server to shut down, so its end is no crash.
    pub closing: bool,
    has_run: bool,
    forgiven: bool,
}

impl Life {
    pub fn new(initialize: &Value) -> Self {
        Self {
            told: initialize.clone(),
            greeting: None,
            capabilities: Value::Null,
            initialize_id: 0,
            starts: 0,
            crashes: 0,
            closing: false,
            has_run: false,
            forgiven: false,
        }
    }
}

impl Mux {
    /// Whether a client with these capabilities can join without anyone losing by it.
    pub fn admits(&self, client: &Value) -> bool {
        let mut told = self.life.told["capabilities"].clone();
        let restart = self.is_richer(client);
        capabilities::unite(&mut told, &capabilities::offered(client, true));
        let mut everyone = self.clients.values().map(|other| &other.capabilities).chain([client]);
        let would_lose_work = restart && self.requests.has_unrepeatable();
        !would_lose_work && !everyone.any(|member| capabilities::misleads(&told, member))
    }

    fn is_richer(&self, client: &Value) -> bool {
        !capabilities::is_agent(client)
            && capabilities::adds_to(&self.life.told["capabilities"], &capabilities::offered(client, self.setup.shared))
    }

    pub(super) fn join(&mut self, id: ClientId, initialize: Message) {
        let client = Client::new(&initialize);
        let richer = self.is_richer(&client.capabilities);
        self.clients.insert(id, client);
        match self.state {
            State::Idle | State::Failed(_) => self.start(),
            State::Starting | State::Running if richer => self.restart(),
            State::Running => {
                self.greet(id);
                self.announce_folders();
            }
            State::Starting | State::Restarting => {}
        }
    }

    /// Keeps what must wait for a running server, in order, and gives back the rest.
    pub(super) fn unless_deferred(&mut self, event: Event) -> Option<Event> {
        if let State::Failed(_) = self.state
            && self.life.forgiven
            && matches!(&event, Event::Client(_, message) if message.kind() == Kind::Request)
        {
            self.start();
        }
        if !matches!(self.state, State::Starting | State::Restarting) {
            return Some(event);
        }
        match &event {
            Event::Client(_, message) if message.kind() == Kind::Response => return Some(event),
            Event::Client(_, message) if message.method() == "$/cancelRequest" => return Some(event),
            Event::Client(client, message) if self.backlog_bytes + message.bytes().len() > MAX_BACKLOG_BYTES => {
                self.effects.push(Effect::Disconnect(*client, "it sent too much while the server was starting"));
                return None;
            }
            Event::Client(_, message) => self.backlog_bytes += message.bytes().len(),
            Event::Command(Command::Ask(..) | Command::Tell(_)) => {}
            _ => return Some(event),
        }
        self.backlog.push_back(event);
        None
    }

    pub(super) fn start(&mut self) {
        if matches!(self.state, State::Idle | State::Failed(_)) {
            self.life.crashes = 0;
            self.spawn();
        }
    }

    /// A planned replacement: no request is blamed for it.
    pub(super) fn restart(&mut self) {
        self.forget_process();
        self.requeue(None);
        self.spawn();
    }

    pub(super) fn respawn(&mut self, serial: i64) {
        if self.state == State::Restarting && serial == self.life.initialize_id {
            self.spawn();
        }
    }

    pub(super) fn forgive(&mut self, serial: i64) {
        self.life.forgiven |= serial == self.life.initialize_id && !self.life.closing;
    }

    fn spawn(&mut self) {
        self.state = State::Starting;
        self.life.starts += 1;
        (self.life.forgiven, self.life.closing) = (false, false);
        self.life.initialize_id = self.next();
        self.life.told = self.initialize_params();
        let request = Message::request(&self.life.initialize_id.into(), "initialize", self.life.told.clone());
        self.effects.extend([Effect::Spawn, Effect::ToServer(request.into())]);
    }

    /// The oldest editor's parameters, with what every client can do.
    fn initialize_params(&self) -> Value {
        let speaker = self.clients.values().min_by_key(|client| client.agent);
        let mut params = speaker.map_or(&self.life.told, |client| &client.params).clone();
        let mut united = json!({});
        let everyone = self.clients.values().map(|client| &client.capabilities);
        for theirs in everyone.chain(self.life.told.get("capabilities")) {
            capabilities::unite(&mut united, &capabilities::offered(theirs, self.setup.shared));
        }
        capabilities::unite(&mut united, &capabilities::of_engine(self.setup.preset.is_described()));
        capabilities::unite(&mut united, &self.setup.preset.capabilities);
        params["capabilities"] = united;
        // Some servers exit when the process that `processId` names does.
        for key in ["processId", "initializationOptions"] {
            if !self.setup.initialize[key].is_null() {
                params[key] = self.setup.initialize[key].clone();
            }
        }
        // pyright reads no `rootUri`, and would be of no use to a query or to any other client.
        if self.setup.preset.is_described() && params["workspaceFolders"].as_array().is_none_or(Vec::is_empty) {
            params["workspaceFolders"] = self.setup.initialize["workspaceFolders"].clone();
        }
        // The token is the speaker's, and ends with the reply to it.
        let is_awaited = self.clients.len() == 1 && speaker.is_some_and(|client| client.ungreeted.is_some());
        if let Some(fields) = params.as_object_mut().filter(|_| !is_awaited) {
            fields.shift_remove("workDoneToken");
        }
        params
    }

    pub(super) fn initialized(&mut self, reply: Message) {
        let result = match reply.outcome() {
            Ok(result) => result,
            Err(error) => {
                self.forget_process();
                for (client, id) in self.take_ungreeted() {
                    self.tell(client, reply.with_id(&id));
                }
                let why = error["message"].as_str().unwrap_or("no reason given");
                return self.fail(format!("{} refused to initialize: {why}", self.setup.preset.name));
            }
        };
        self.encoding = Encoding::negotiated(&result);
        self.life.capabilities = result["capabilities"].clone();
        self.life.greeting = Some(reply);
        self.life.has_run = true;
        self.state = State::Running;
        self.send(Message::notification("initialized", json!({})));
        for client in self.clients.keys().copied().collect::<Vec<_>>() {
            self.greet(client);
        }
        self.restore_settings();
        self.restore_documents();
        self.restore_notebooks();
        self.retry_next();
        self.replay_backlog();
    }

    fn greet(&mut self, id: ClientId) {
        let (Some(client), Some(greeting)) = (self.clients.get_mut(&id), &self.life.greeting) else { return };
        let Some(request) = client.ungreeted.take() else { return };
        let mut announced = json!({"experimental": {"sextant": {"version": env!("CARGO_PKG_VERSION")}}});
        if client.agent {
            announced["diagnosticProvider"] = json!({"interFileDependencies": true, "workspaceDiagnostics": false});
        }
        // A server that was told of dynamic registration may have announced a feature in no other way.
        for entry in &self.standing.registrations {
            let method = entry["method"].as_str().unwrap_or_default();
            let is_request =
                method.starts_with("textDocument/") && !method.contains("/did") && !method.contains("/will");
            if is_request && !client.agent && !declares(&client.capabilities, &capabilities::for_registration(method)) {
                let options = Some(entry["registerOptions"].clone()).filter(Value::is_object);
                announced[capabilities::provider(method)] = options.unwrap_or_else(|| json!({}));
            }
        }
        let mut result = greeting.outcome().unwrap_or_default();
        crate::config::fill_in(&mut result, &json!({"capabilities": announced}));
        let reply = Message::from(greeting.with(&["result"], result)).with_id(&request);
        self.tell(id, reply);
    }

    fn take_ungreeted(&mut self) -> Vec<(ClientId, Id)> {
        self.clients.iter_mut().filter_map(|(id, client)| Some((*id, client.ungreeted.take()?))).collect()
    }

    pub(super) fn exited(&mut self, why: String) {
        if !matches!(self.state, State::Starting | State::Running) {
            return;
        }
        self.forget_process();
        if !self.life.has_run || self.life.closing {
            return self.fail(why);
        }
        self.state = State::Restarting;
        self.life.crashes += 1;
        self.requeue(Some(&why));
        if self.life.crashes >= CRASH_BUDGET {
            return self.fail(format!("Sextant gave up after {CRASH_BUDGET} crashes in a row: {why}"));
        }
        let pause = FIRST_BACKOFF * ((1 << self.life.crashes.saturating_sub(1)) - 1);
        self.effects.push(Effect::Timer(Timer::Respawn(self.life.initialize_id), pause));
    }

    /// Takes back from clients what the ended process told them.
    fn forget_process(&mut self) {
        self.state = State::Restarting;
        self.effects.push(Effect::Kill);
        self.withdraw_requests();
        self.withdraw_standing();
        self.documents.forget_server();
        self.withdraw_diagnostics();
    }

    fn fail(&mut self, why: String) {
        self.state = State::Failed(why.clone());
        for (client, id) in self.take_ungreeted() {
            self.tell(client, Message::error(&id, code::REQUEST_FAILED, &why));
        }
        self.fail_requests(&why);
        self.replay_backlog();
        self.effects.push(Effect::Timer(Timer::Forgive(self.life.initialize_id), FORGIVE_AFTER));
    }

    fn replay_backlog(&mut self) {
        self.backlog_bytes = 0;
        for event in std::mem::take(&mut self.backlog) {
            self.dispatch(event);
        }
    }

    /// Whether a client can take what needs `capability`. What the server sends unasked goes to anyone,
    /// as it would without a proxy.
    pub(super) fn can(&self, client: &Client, capability: &str) -> bool {
        declares(&client.capabilities, capability) || !declares(&self.life.told["capabilities"], capability)
    }
}

//! State that outlasts a message: registrations, running progress, settings and folders.
//! A late joiner is told the first two; a restarted server is told the other two.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{ClientId, Key, Mux, State, capabilities};
use crate::wire::{Id, Message};

const PROGRESS: &str = "/window/workDoneProgress";
const FOLDERS_CHANGED: &str = "workspace/didChangeWorkspaceFolders";

#[derive(Default)]
pub(super) struct Standing {
    pub registrations: Vec<Value>,
    pub progress: BTreeMap<Id, Progress>,
    /// Whether the preset's readiness signal was last seen on, and what the server said with it.
    pub signal: Option<(bool, Value)>,
    /// Habits that the server has shown: its diagnostics name a version; it reports on files that are not open.
    pub names_versions: bool,
    pub reports_unopened: bool,
    /// How often the readiness signal has gone from on to off.
    pub reloads: u64,
    /// Some work that it reported has ended.
    pub has_finished_work: bool,
    /// Each document's latest report that quotes a fence, and how many such reports there have been.
    pub fenced: (BTreeMap<Key, Message>, u64),
    settings: Option<Message>,
    /// The folders that the server knows of.
    folders: Vec<Value>,
}

#[derive(Default)]
pub(super) struct Progress {
    /// The `begin` value, updated by each report; `None` until then.
    pub value: Option<Value>,
    /// The server made the token with a request, so only clients that take such requests know it.
    created: bool,
}

impl Standing {
    pub fn knows(&self, token: &Id) -> bool {
        self.progress.contains_key(token)
    }
}

impl Mux {
    pub(super) fn register(&mut self, request: &Message) -> Value {
        let added = request.get::<Vec<Value>>(&["params", "registrations"]).unwrap_or_default();
        self.standing.registrations.retain(|old| !added.iter().any(|new| is_same_registration(old, new)));
        self.standing.registrations.extend(added.iter().cloned());
        for client in self.current_clients() {
            self.pass_registrations(client, request, "registrations", &added);
        }
        if added.iter().any(|entry| entry["method"] == "textDocument/diagnostic") {
            self.bridge_all();
        }
        self.announce_folders();
        Value::Null
    }

    pub(super) fn unregister(&mut self, request: &Message) -> Value {
        // The specification keeps this misspelling for compatibility.
        let removed = request.get::<Vec<Value>>(&["params", "unregisterations"]).unwrap_or_default();
        self.standing.registrations.retain(|old| !removed.iter().any(|gone| is_same_registration(old, gone)));
        for client in self.current_clients() {
            self.pass_registrations(client, request, "unregisterations", &removed);
        }
        Value::Null
    }

    fn current_clients(&self) -> Vec<ClientId> {
        self.clients.iter().filter(|(_, client)| client.current).map(|(id, _)| *id).collect()
    }

    /// Gives a client the entries of a list that it can take.
    fn pass_registrations(&mut self, id: ClientId, request: &Message, list: &str, entries: &[Value]) {
        let Some(client) = self.clients.get(&id) else { return };
        let takes = |entry: &&Value| {
            let method = entry["method"].as_str().unwrap_or_default();
            self.can(client, &capabilities::for_registration(method))
                && !(client.agent && method == "textDocument/diagnostic")
        };
        let taken: Vec<&Value> = entries.iter().filter(takes).collect();
        if taken.len() == entries.len() {
            self.inform(id, request);
        } else if !taken.is_empty() {
            self.inform(id, &request.with(&["params", list], json!(taken)).into());
        }
    }

    pub(super) fn create_progress(&mut self, request: &Message) -> Value {
        self.standing.progress.insert(Id::from(&request.params()["token"]), Progress { value: None, created: true });
        for client in self.listeners(PROGRESS) {
            self.inform(client, request);
        }
        Value::Null
    }

    pub(super) fn progress(&mut self, message: Message) {
        let Some(span) = message.find(&["params", "token"]) else { return };
        let token = Id::from_json(message.raw(&span));
        if is_partial_result(&message) {
            self.requests.note_partial_result(&token);
        }
        if let Some((client, own)) = self.requests.owner_of(&token) {
            return self.tell(*client, message.splice(vec![(span, own.to_string())]));
        }
        let created = self.standing.progress.get(&token).is_some_and(|progress| progress.created);
        let value: Value = message.get(&["params", "value"]).unwrap_or_default();
        // Progress or a partial result whose request is over: with several clients it would reach the wrong one.
        if value["kind"] != "begin" && !self.standing.knows(&token) && self.clients.len() > 1 {
            return;
        }
        match value["kind"].as_str() {
            Some("begin") => self.standing.progress.entry(token).or_default().value = Some(value),
            Some("end") => self.standing.has_finished_work |= self.standing.progress.remove(&token).is_some(),
            Some(_) => {
                if let Some(begun) = self.standing.progress.get_mut(&token).and_then(|it| it.value.as_mut()) {
                    for key in ["message", "percentage"].into_iter().filter(|key| !value[key].is_null()) {
                        begun[key] = value[key].clone();
                    }
                }
            }
            None => {}
        }
        for client in self.audience(created) {
            self.tell(client, message.clone());
        }
    }

    fn audience(&self, created: bool) -> Vec<ClientId> {
        if created { self.listeners(PROGRESS) } else { self.clients.keys().copied().collect() }
    }

    pub(super) fn watch_for_signal(&mut self, message: &Message) {
        let Some(signal) = self.setup.preset.ready.as_ref().filter(|signal| signal.method == message.method()) else {
            return;
        };
        let params = message.params();
        let before = self.standing.signal.as_ref();
        let is_trouble = |params: &Value| signal.trouble.as_ref().is_some_and(|it| it.is_match(&params.to_string()));
        if signal.keeps_trouble && before.is_some_and(|(_, params)| is_trouble(params)) {
            return;
        }
        if let Some(on) = signal.read(&params.to_string()) {
            self.standing.reloads += u64::from(!on && !signal.is_routine && before.is_some_and(|(was_on, _)| *was_on));
            self.standing.signal = Some((on, params));
        }
    }

    pub(super) fn replay_standing(&mut self, id: ClientId) {
        let registrations = self.standing.registrations.clone();
        if !registrations.is_empty() {
            let request = own_request("client/registerCapability", json!({"registrations": registrations}));
            self.pass_registrations(id, &request, "registrations", &registrations);
        }
        if !self.listeners(PROGRESS).contains(&id) {
            return;
        }
        let running = self.standing.progress.iter().filter(|(_, progress)| progress.created);
        for (token, value) in running.map(|(token, it)| (token.value(), it.value.clone())).collect::<Vec<_>>() {
            self.inform(id, &own_request("window/workDoneProgress/create", json!({"token": token})));
            if let Some(value) = value {
                self.tell(id, Message::notification("$/progress", json!({"token": token, "value": value})));
            }
        }
    }

    pub(super) fn withdraw_standing(&mut self) {
        self.standing.signal = None;
        let names = self.standing.registrations.iter().map(|it| json!({"id": it["id"], "method": it["method"]}));
        let names: Vec<Value> = names.collect();
        if !names.is_empty() {
            self.unregister(&own_request("client/unregisterCapability", json!({"unregisterations": names})));
        }
        for (token, progress) in std::mem::take(&mut self.standing.progress) {
            let end = Message::notification("$/progress", json!({"token": token.value(), "value": {"kind": "end"}}));
            let mut audience = self.audience(progress.created);
            audience.retain(|client| progress.value.is_some() && self.clients[client].ungreeted.is_none());
            for client in audience {
                self.tell(client, end.clone());
            }
        }
    }

    pub(super) fn settings_changed(&mut self, id: ClientId, message: Message) {
        if let Some(client) = self.clients.get_mut(&id) {
            client.settings = Some(message.clone());
        }
        self.standing.settings = Some(message.clone());
        self.send(message);
    }

    /// The settings of a client that has left must not go on shaping the answers of others.
    pub(super) fn release_settings(&mut self, own: Option<Message>) {
        let params = |message: &Option<Message>| message.as_ref().map(Message::params);
        if !self.setup.shared || own.is_none() || params(&own) != params(&self.standing.settings) {
            return;
        }
        let others = self.clients.values().filter(|client| client.settings.is_some());
        self.standing.settings =
            others.max_by_key(|client| client.last_active).and_then(|client| client.settings.clone());
        if params(&own) != params(&self.standing.settings) {
            let preset = Some(&self.setup.preset.settings).filter(|settings| !settings.is_null());
            let params = json!({"settings": preset.unwrap_or(&json!({}))});
            let unset = || Message::notification("workspace/didChangeConfiguration", params);
            self.send(self.standing.settings.clone().unwrap_or_else(unset));
        }
    }

    /// One section of the settings, from what clients last sent, else the preset's and the server's options.
    pub(super) fn setting(&self, section: Option<&str>) -> Value {
        let mut settings =
            self.standing.settings.as_ref().and_then(|it| it.get(&["params", "settings"])).unwrap_or_default();
        crate::config::fill_in(&mut settings, &self.setup.preset.settings);
        crate::config::fill_in(&mut settings, &self.setup.initialize["initializationOptions"]);
        section
            .into_iter()
            .flat_map(|section| section.split_terminator('.'))
            .fold(&settings, |at, key| &at[key])
            .clone()
    }

    pub(super) fn restore_settings(&mut self) {
        if let Some(settings) = self.standing.settings.clone() {
            self.send(settings);
        } else if !self.setup.preset.settings.is_null() {
            let params = json!({"settings": self.setup.preset.settings});
            self.send(Message::notification("workspace/didChangeConfiguration", params));
        }
        self.standing.folders = self.first_folders();
        self.announce_folders();
    }

    fn first_folders(&self) -> Vec<Value> {
        super::client::folders_of(&self.life.told)
    }

    /// The folders of all clients; with none, those that the server started with.
    pub(super) fn folders(&self) -> Vec<Value> {
        let mut folders: Vec<Value> = Vec::new();
        for folder in self.clients.values().flat_map(|client| &client.folders) {
            if !self.lists(&folders, folder) {
                folders.push(folder.clone());
            }
        }
        let is_unstated = self.clients.values().all(|client| client.params["workspaceFolders"].is_null());
        // A preset's server was given the root in place of an empty list.
        if folders.is_empty() && (is_unstated || self.setup.preset.is_described()) {
            self.first_folders()
        } else {
            folders
        }
    }

    fn lists(&self, folders: &[Value], folder: &Value) -> bool {
        let name = |folder: &Value| (self.setup.canonical)(folder["uri"].as_str().unwrap_or_default());
        folders.iter().any(|listed| name(listed) == name(folder))
    }

    pub(super) fn folders_changed(&mut self, id: ClientId, message: &Message) {
        let [added, removed] =
            ["added", "removed"].map(|list| message.get::<Vec<Value>>(&["params", "event", list]).unwrap_or_default());
        let Some(client) = self.clients.get_mut(&id) else { return };
        client.folders.retain(|folder| !removed.iter().any(|gone| gone["uri"] == folder["uri"]));
        client.folders.extend(added);
        if self.clients.len() > 1 {
            return self.announce_folders();
        }
        self.standing.folders = self.folders();
        self.send(message.clone());
    }

    /// Tells a server that wants to know how the folders differ from those that it knows.
    pub(super) fn announce_folders(&mut self) {
        let offer = &self.life.capabilities["workspace"]["workspaceFolders"];
        let flag = if offer["changeNotifications"].is_null() { "/supported" } else { "/changeNotifications" };
        let is_wanted = capabilities::declares(offer, flag);
        if self.state != State::Running || !(is_wanted || self.registered(FOLDERS_CHANGED).next().is_some()) {
            return;
        }
        let now = self.folders();
        let before = std::mem::replace(&mut self.standing.folders, now.clone());
        let only_in = |one: &[Value], other: &[Value]| -> Vec<Value> {
            one.iter().filter(|folder| !self.lists(other, folder)).cloned().collect()
        };
        let (added, removed) = (only_in(&now, &before), only_in(&before, &now));
        if !added.is_empty() || !removed.is_empty() {
            let event = json!({"event": {"added": added, "removed": removed}});
            self.send(Message::notification(FOLDERS_CHANGED, event));
        }
    }
}

/// Whether a `$/progress` carries part of a result. A diagnostic report has a `kind` too.
pub fn is_partial_result(progress: &Message) -> bool {
    !matches!(progress.get::<String>(&["params", "value", "kind"]).as_deref(), Some("begin" | "report" | "end"))
}

fn is_same_registration(one: &Value, other: &Value) -> bool {
    one["id"] == other["id"] && one["method"] == other["method"]
}

/// A request that gets its id when it is sent.
fn own_request(method: &str, params: Value) -> Message {
    Message::request(&0.into(), method, params)
}

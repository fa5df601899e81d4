//! What a client sends, and its leaving.

use std::time::Duration;

use serde_json::{Value, json};

use super::requests::Origin;
use super::{ClientId, Effect, Event, Mux, State, Timer, View, capabilities};
use crate::wire::{Id, Kind, Message, code};

/// How long a `shutdown` waits for the client's earlier requests.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(1);

pub(super) struct Client {
    /// Its `initialize` parameters.
    pub params: Value,
    pub capabilities: Value,
    pub agent: bool,
    /// The id of its `initialize`, until that is answered.
    pub ungreeted: Option<Id>,
    /// It has been told the server's standing state, and hears of changes to it.
    pub current: bool,
    pub last_active: i64,
    pub folders: Vec<Value>,
    /// Its last `didChangeConfiguration`.
    pub settings: Option<Message>,
    /// The id of a `shutdown` that waits for earlier requests.
    pub shutdown: Option<Id>,
    pub shut_down: bool,
}

impl Client {
    pub fn new(initialize: &Message) -> Self {
        let params = Some(initialize.params()).filter(Value::is_object).unwrap_or_else(|| json!({}));
        Self {
            capabilities: params["capabilities"].clone(),
            agent: capabilities::is_agent(&params["capabilities"]),
            ungreeted: Some(initialize.id()),
            current: false,
            last_active: 0,
            folders: folders_of(&params),
            settings: None,
            shutdown: None,
            shut_down: false,
            params,
        }
    }
}

/// The folders in `initialize` parameters. The root stands in for them, so that it is never announced as removed.
pub(super) fn folders_of(params: &Value) -> Vec<Value> {
    let root =
        params["rootUri"].as_str().map(|uri| json!({"uri": uri, "name": uri.trim_end_matches('/').rsplit('/').next()}));
    params["workspaceFolders"].as_array().cloned().unwrap_or_else(|| root.into_iter().collect())
}

impl Mux {
    pub(super) fn client_sent(&mut self, id: ClientId, message: Message) {
        let now = self.next();
        let Some(client) = self.clients.get_mut(&id) else { return };
        if message.kind() == Kind::Response {
            return self.client_replied(id, message);
        }
        client.last_active = now;
        let shut_down = client.shut_down;
        if !client.current && self.state == State::Running {
            client.current = true;
            self.replay_standing(id);
            self.replay_diagnostics(id);
        }
        match (message.kind(), message.method()) {
            (Kind::Request, "initialize") => self.refuse(id, &message, "initialize was already sent"),
            (Kind::Request, _) if shut_down => self.refuse(id, &message, "shutdown was already sent"),
            (Kind::Request, "shutdown") => self.shutdown(id, message),
            (Kind::Request, _) => self.submit(Origin::Client(id, message.id()), View::Client(id), message),
            (_, "initialized") => {}
            (_, "exit") if self.setup.shared => {}
            (_, "exit") => {
                self.life.closing = true;
                self.effects.extend((self.state == State::Running).then(|| Effect::ToServer(message.into())));
            }
            (_, "$/cancelRequest") => self.cancel(id, &message),
            (_, "window/workDoneProgress/cancel") => self.cancel_progress(id, &message),
            (_, "textDocument/didOpen") => self.did_open(id, &message),
            (_, "textDocument/didChange") => self.did_change(id, &message),
            (_, "textDocument/didClose") => self.did_close(id, &message),
            (_, method) if method.starts_with("notebookDocument/") => self.notebook_notified(id, message),
            (_, "workspace/didChangeConfiguration") => self.settings_changed(id, message),
            (_, "workspace/didChangeWorkspaceFolders") => self.folders_changed(id, &message),
            (_, "textDocument/didSave") => {
                self.relay_about_document(id, &message);
                // One file's change can alter the diagnostics of others.
                self.bridge_all();
            }
            _ => self.relay_about_document(id, &message),
        }
    }

    fn refuse(&mut self, client: ClientId, request: &Message, why: &str) {
        self.tell(client, Message::error(&request.id(), code::INVALID_REQUEST, why));
    }

    fn shutdown(&mut self, id: ClientId, message: Message) {
        let Some(client) = self.clients.get_mut(&id) else { return };
        client.shut_down = true;
        if !self.setup.shared && self.state == State::Running {
            self.submit(Origin::Client(id, message.id()), View::Client(id), message);
            self.life.closing = true;
            return;
        }
        client.shutdown = Some(message.id());
        if self.requests.count_of(id) == 0 {
            self.finish_shutdown(id);
        } else {
            self.effects.push(Effect::Timer(Timer::Shutdown(id), SHUTDOWN_GRACE));
        }
    }

    pub(super) fn finish_shutdown(&mut self, client: ClientId) {
        if let Some(id) = self.clients.get_mut(&client).and_then(|client| client.shutdown.take()) {
            self.tell(client, Message::response(&id, Value::Null));
        }
    }

    pub(super) fn leave(&mut self, id: ClientId) {
        let Some(left) = self.clients.remove(&id) else { return };
        self.backlog.retain(|event| !matches!(event, Event::Client(client, _) if *client == id));
        self.abandon(|origin| origin.client() == Some(id) || *origin == Origin::Bridge(id));
        self.settle_debts(id);
        self.release_documents(id);
        self.release_notebooks(id);
        self.release_settings(left.settings);
        self.announce_folders();
    }
}

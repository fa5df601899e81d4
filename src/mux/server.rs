//! What the server sends, and which client, if any, answers its requests.

use std::time::Duration;

use serde_json::{Value, json};

use super::{ClientId, Effect, Mux, State, Timer, capabilities};
use crate::wire::{Frame, Id, Kind, Message, code};

/// How long a client may keep the server waiting for its configuration.
const CONFIGURATION_GRACE: Duration = Duration::from_secs(2);

/// A request of the server that one client owes an answer to.
pub(super) struct Asked {
    client: ClientId,
    request: Message,
}

impl Mux {
    pub(super) fn server_sent(&mut self, message: Message) {
        if !matches!(self.state, State::Starting | State::Running) {
            return;
        }
        match (message.kind(), message.id().number()) {
            (Kind::Response, Some(id)) if self.state == State::Starting && id == self.life.initialize_id => {
                self.initialized(message);
            }
            (Kind::Response, Some(id)) => self.server_replied(id, message),
            (Kind::Response, None) => tracing::warn!("a reply to no request: {}", excerpt(&message)),
            (Kind::Request, _) => self.server_asked(message),
            (Kind::Notification, _) => self.server_notified(message),
        }
    }

    fn server_notified(&mut self, message: Message) {
        self.watch_for_signal(&message);
        match message.method() {
            "textDocument/publishDiagnostics" => self.publish(message),
            "$/progress" => self.progress(message),
            "$/cancelRequest" => {
                let id = Id::from(&message.params()["id"]);
                if let Some((given, asked)) = self.asked.iter().find(|(_, asked)| asked.request.id() == id) {
                    self.tell(asked.client, message.with(&["params", "id"], given));
                }
            }
            _ => {
                for client in self.clients.keys() {
                    self.effects.push(Effect::ToClient(*client, message.clone().into()));
                }
            }
        }
    }

    fn server_asked(&mut self, request: Message) {
        let result = match request.method() {
            "window/workDoneProgress/create" => self.create_progress(&request),
            "client/registerCapability" => self.register(&request),
            "client/unregisterCapability" => self.unregister(&request),
            "workspace/workspaceFolders" => json!(self.folders()),
            method if method.starts_with("workspace/") && method.ends_with("/refresh") => {
                for client in self.listeners(&capabilities::for_request(method).unwrap_or_default()) {
                    self.inform(client, &request);
                }
                if method == "workspace/diagnostic/refresh" {
                    self.bridge_all();
                }
                Value::Null
            }
            _ => return self.hand_over(request),
        };
        self.answer(Message::response(&request.id(), result));
    }

    /// Gives a request to the one client that should answer it.
    fn hand_over(&mut self, request: Message) {
        let capability = capabilities::for_request(request.method());
        let mut able = self.clients.iter().filter(|(_, client)| {
            !client.agent && !client.shut_down && capability.as_ref().is_none_or(|needed| self.can(client, needed))
        });
        let chosen = match request.method() {
            "workspace/configuration" => able.next(),
            "workspace/applyEdit" => {
                let commander = self.requests.commander();
                able.max_by_key(|(id, client)| (Some(**id) == commander, client.last_active))
            }
            _ => able.max_by_key(|(_, client)| client.last_active),
        };
        let Some((&client, _)) = chosen else { return self.answer_alone(&request) };
        let id = self.next();
        self.tell(client, self.adapt_request(client, &request).with_id(&id.into()));
        if request.method() == "workspace/configuration" && self.setup.shared {
            self.effects.push(Effect::Timer(Timer::Configuration(id), CONFIGURATION_GRACE));
        }
        self.asked.insert(id, Asked { client, request });
    }

    /// The answer when no editor is there to give one.
    fn answer_alone(&mut self, request: &Message) {
        let id = request.id();
        self.answer(match request.method() {
            "workspace/configuration" => {
                let items = request.get::<Vec<Value>>(&["params", "items"]).unwrap_or_default();
                Message::response(&id, items.iter().map(|item| self.setting(item["section"].as_str())).collect())
            }
            "workspace/applyEdit" => {
                Message::response(&id, json!({"applied": false, "failureReason": "no editor is attached to apply it"}))
            }
            "window/showDocument" => Message::response(&id, json!({"success": false})),
            "window/showMessageRequest" => Message::response(&id, Value::Null),
            method => Message::error(&id, code::METHOD_NOT_FOUND, &format!("no attached client handles {method}")),
        });
    }

    /// A server may ask before it has answered `initialize`, so this does not wait for it to run.
    fn answer(&mut self, response: impl Into<Frame>) {
        self.effects.push(Effect::ToServer(response.into()));
    }

    /// Sends a client a copy of a request that the proxy has answered already; its reply is dropped.
    pub(super) fn inform(&mut self, client: ClientId, request: &Message) {
        let id = self.next_id();
        self.tell(client, request.with_id(&id));
    }

    /// The clients that hear of changes which need `capability`.
    pub(super) fn listeners(&self, capability: &str) -> Vec<ClientId> {
        self.clients.iter().filter(|(_, it)| it.current && self.can(it, capability)).map(|(id, _)| *id).collect()
    }

    pub(super) fn client_replied(&mut self, client: ClientId, reply: Message) {
        if let Some(id) = reply.id().number()
            && self.asked.get(&id).is_some_and(|asked| asked.client == client)
            && let Some(asked) = self.asked.remove(&id)
        {
            self.answer(reply.with_id(&asked.request.id()));
        }
    }

    pub(super) fn take_back(&mut self, id: i64) {
        if let Some(asked) = self.asked.remove(&id) {
            self.answer_alone(&asked.request);
        }
    }

    /// Answers what a client that left still owed. An edit may have been applied, so it goes to nobody else.
    pub(super) fn settle_debts(&mut self, client: ClientId) {
        for (_, asked) in self.asked.extract_if(.., |_, asked| asked.client == client).collect::<Vec<_>>() {
            if asked.request.method() == "workspace/configuration" {
                self.hand_over(asked.request);
            } else {
                self.answer_alone(&asked.request);
            }
        }
    }

    pub(super) fn withdraw_requests(&mut self) {
        for (id, asked) in std::mem::take(&mut self.asked) {
            self.tell(asked.client, Message::notification("$/cancelRequest", json!({"id": id})));
        }
    }
}

fn excerpt(message: &Message) -> String {
    let bytes = message.bytes();
    String::from_utf8_lossy(&bytes[..bytes.len().min(300)]).into_owned()
}

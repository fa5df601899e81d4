//! What servers send unasked. Their request ids, progress tokens and registration ids share one client.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::server::Phase;
use super::{Router, greeting, methods, with_params};
use crate::wire::{Id, Kind, Message};

/// Requests whose registration tells a client nothing that the static capability does not.
const LISTS: [&str; 4] =
    ["textDocument/codeAction", "textDocument/codeLens", "textDocument/documentLink", "textDocument/inlayHint"];

/// Names that servers chose, as the client knows them. A name changes only if another server has it too.
#[derive(Default)]
pub(super) struct Aliases(HashMap<Id, (usize, Id)>);

impl Aliases {
    fn add(&mut self, server: usize, own: &Value) -> Value {
        if let Some(alias) = self.find(server, own) {
            return alias;
        }
        let mut alias = own.clone();
        while self.0.contains_key(&Id::from(&alias)) {
            alias = qualify(server, &Id::from(&alias));
        }
        self.0.insert(Id::from(&alias), (server, own.into()));
        alias
    }

    fn find(&self, server: usize, own: &Value) -> Option<Value> {
        let wanted = (server, Id::from(own));
        self.0.iter().find(|(_, owner)| **owner == wanted).map(|(alias, _)| alias.value())
    }

    fn remove(&mut self, alias: &Value) {
        self.0.remove(&Id::from(alias));
    }
}

impl Router {
    pub(super) fn server_sent(&mut self, server: usize, message: Message) {
        let is_starting = self.servers[server].phase == Phase::Starting;
        if !is_starting && self.greeting.announced.is_none() {
            return self.greeting.held.push((server, message));
        }
        match (message.kind(), message.method()) {
            (Kind::Response, _) => match message.id().number() {
                Some(greeting::ID) if is_starting => self.server_started(server, &message),
                Some(id @ 1..) => self.server_replied(server, id.unsigned_abs(), message),
                _ => {}
            },
            (Kind::Request, _) => self.server_asked(server, message),
            (_, "textDocument/publishDiagnostics") => self.publish(server, message),
            (_, "$/progress") => self.progress(server, &message),
            (_, "$/cancelRequest") => {
                let id = qualify(server, &Id::from(&message.params()["id"]));
                self.tell(message.with(&["params", "id"], id));
            }
            _ => self.tell(message),
        }
    }

    fn server_asked(&mut self, server: usize, request: Message) {
        let id = qualify(server, &request.id());
        let request = match request.method() {
            "window/workDoneProgress/create" => with_params(&request, |params| {
                if let Some(token) = params.get_mut("token") {
                    *token = self.tokens.add(server, token);
                }
            }),
            "client/registerCapability" => with_entries(&request, "registrations", |it| self.register(server, it)),
            // The specification keeps this misspelling for compatibility.
            "client/unregisterCapability" => {
                with_entries(&request, "unregisterations", |entry| self.unregister(server, entry))
            }
            _ => request,
        };
        self.tell(request.with(&["id"], id));
    }

    /// Records a registration, and says whether the client is to hear of it.
    fn register(&mut self, server: usize, entry: &mut Value) -> bool {
        if entry["method"] == methods::SEMANTIC_TOKENS && *self.greeting.highlighter.get_or_insert(server) != server {
            return false;
        }
        let registrations = &mut self.servers[server].registrations;
        registrations.retain(|old| !is_same(old, entry));
        registrations.push(entry.clone());
        // A client that keeps a provider for each registration would ask twice, and show the merged list twice.
        let is_announced = |feature: &methods::Feature| {
            let announced = self.greeting.announced.as_ref().and_then(|all| all.pointer(feature.capability));
            LISTS.contains(&feature.method) && announced.is_some_and(|it| !it.is_null() && *it != false)
        };
        if entry["method"].as_str().and_then(methods::feature).is_some_and(|feature| is_announced(&feature)) {
            return false;
        }
        entry["id"] = self.registrations.add(server, &entry["id"]);
        true
    }

    fn unregister(&mut self, server: usize, entry: &mut Value) -> bool {
        let registrations = &mut self.servers[server].registrations;
        registrations.retain(|old| !is_same(old, entry));
        let Some(alias) = self.registrations.find(server, &entry["id"]) else { return false };
        if !registrations.iter().any(|other| other["id"] == entry["id"]) {
            self.registrations.remove(&alias);
        }
        entry["id"] = alias;
        true
    }

    fn progress(&mut self, server: usize, message: &Message) {
        let own: Value = message.get(&["params", "token"]).unwrap_or_default();
        let alias = self.tokens.find(server, &own);
        if let Some(alias) = &alias
            && message.get::<String>(&["params", "value", "kind"]).is_some_and(|kind| kind == "end")
        {
            self.tokens.remove(alias);
        }
        match alias.filter(|alias| *alias != own) {
            Some(alias) => self.tell(message.with(&["params", "token"], alias)),
            None => self.tell(message.clone()),
        }
    }

    pub(super) fn cancel_progress(&mut self, message: &Message) {
        match self.tokens.0.get(&Id::from(&message.params()["token"])).cloned() {
            Some((server, own)) => self.send(server, message.with(&["params", "token"], own)),
            None => self.notify(message),
        }
    }

    pub(super) fn client_replied(&mut self, reply: &Message) {
        if let Some((server, own)) = reply.id().value().as_str().and_then(|id| id.split_once(':'))
            && let Some(server) = server.parse().ok().filter(|server| *server < self.servers.len())
            && let Ok(own) = serde_json::from_str::<Value>(own)
        {
            self.send(server, reply.with(&["id"], own));
        }
    }
}

/// An id that names its server, so that no table has to outlast a client which never replies.
fn qualify(server: usize, id: &Id) -> Value {
    json!(format!("{server}:{id}"))
}

fn with_entries(request: &Message, list: &str, mut keep: impl FnMut(&mut Value) -> bool) -> Message {
    with_params(request, |params| {
        if let Some(Value::Array(entries)) = params.get_mut(list) {
            entries.retain_mut(|entry| !entry.is_object() || keep(entry));
        }
    })
}

fn is_same(one: &Value, other: &Value) -> bool {
    one["id"] == other["id"] && one["method"] == other["method"]
}

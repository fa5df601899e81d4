//! `initialize`: one reply from many, and the servers that miss it.

use std::time::Duration;

use serde_json::{Value, json};

use super::methods::{self, SEMANTIC_TOKENS};
use super::server::Phase;
use super::{Deadline, Router, reason, remove, with_params};
use crate::mux::{declares, for_registration, unite};
use crate::wire::{Id, Message, code};

/// How long the other servers have to start once one has.
const GRACE: Duration = Duration::from_secs(5);
/// The id of `initialize` for every server; those of later requests count from 1.
pub(super) const ID: i64 = 0;

#[derive(Default)]
pub(super) struct Greeting {
    request: Option<Id>,
    pub client: Value,
    /// The capabilities that the client was told, once it has been.
    pub announced: Option<Value>,
    /// What the servers that have started said meanwhile; the protocol allows none of it before the reply.
    pub held: Vec<(usize, Message)>,
    /// The one server whose semantic token legend the client knows.
    pub highlighter: Option<usize>,
    /// Servers that started after the reply, until the client has been told what they add.
    late: Vec<usize>,
    client_is_ready: bool,
}

impl Greeting {
    pub fn has_begun(&self) -> bool {
        self.request.is_some()
    }
}

impl Router {
    pub(super) fn initialize(&mut self, request: &Message) {
        if self.greeting.has_begun() {
            return self.tell(Message::error(&request.id(), code::INVALID_REQUEST, "initialize was already sent"));
        }
        self.greeting.request = Some(request.id());
        self.greeting.client = request.get(&["params", "capabilities"]).unwrap_or_default();
        // Each server would settle on an encoding of its own, so all keep to UTF-16.
        let request = with_params(request, |params| {
            // One token cannot carry the progress of several servers.
            remove(params, "workDoneToken");
            for (parent, key) in [("/capabilities/general", "positionEncodings"), ("/capabilities", "offsetEncoding")] {
                params.pointer_mut(parent).and_then(|parent| remove(parent, key));
            }
        });
        for server in 0..self.servers.len() {
            self.send(server, request.with_id(&ID.into()));
        }
    }

    pub(super) fn server_started(&mut self, index: usize, reply: &Message) {
        let is_first = !self.servers.iter().any(|server| server.phase == Phase::Ready);
        let server = &mut self.servers[index];
        server.phase = if reply.is_error() { Phase::Failed(reason(reply)) } else { Phase::Ready };
        server.capabilities = reply.get(&["result", "capabilities"]).unwrap_or_default();
        (server.lagging, server.reported) = (false, false);
        if self.greeting.announced.is_some() {
            self.report_absence(index);
            self.greeting.late.push(index);
            self.introduce_late_servers();
        } else if self.servers.iter().all(|server| server.phase != Phase::Starting) {
            self.greet();
        } else if is_first && !reply.is_error() {
            self.set_timer(Deadline::Greeting, GRACE);
        }
    }

    pub(super) fn greet(&mut self) {
        let (Some(id), None) = (self.greeting.request.clone(), &self.greeting.announced) else { return };
        let capabilities = merge_capabilities(self.servers.iter().map(|server| &server.capabilities).collect());
        self.greeting.announced = Some(capabilities.clone());
        let highlights = |capabilities| declares(capabilities, "/semanticTokensProvider");
        self.greeting.highlighter = self.servers.iter().position(|server| highlights(&server.capabilities));
        if self.servers.iter().any(|server| server.phase == Phase::Ready) {
            let names: Vec<&str> = self.servers.iter().map(|server| server.name.as_str()).collect();
            let info = json!({"name": names.join("+")});
            self.tell(Message::response(&id, json!({"capabilities": capabilities, "serverInfo": info})));
            (0..self.servers.len()).for_each(|index| self.report_absence(index));
        } else {
            self.tell(Message::error(&id, code::REQUEST_FAILED, &self.failures().join("; ")));
        }
        for (server, message) in std::mem::take(&mut self.greeting.held) {
            self.server_sent(server, message);
        }
    }

    fn report_absence(&mut self, index: usize) {
        let server = &mut self.servers[index];
        let text = match &server.phase {
            Phase::Ready => return,
            Phase::Starting => format!("{} is slow to start; answers leave it out until it has", server.name),
            Phase::Failed(why) => format!("{} failed to start, so answers leave it out: {why}", server.name),
        };
        (server.lagging, server.reported) = (true, true);
        self.warn(true, &text);
    }

    /// A sentence for each server that failed to start.
    pub(super) fn failures(&self) -> Vec<String> {
        let sentences = self.servers.iter().filter_map(|server| match &server.phase {
            Phase::Failed(why) => Some(format!("{} failed to start: {why}", server.name)),
            _ => None,
        });
        sentences.collect()
    }

    pub(super) fn client_is_ready(&mut self) {
        self.greeting.client_is_ready = true;
        self.introduce_late_servers();
    }

    /// Registers the features that only a late server has, as far as the client takes registrations.
    fn introduce_late_servers(&mut self) {
        if !self.greeting.client_is_ready {
            return;
        }
        for index in std::mem::take(&mut self.greeting.late) {
            let (server, greeting) = (&self.servers[index], &mut self.greeting);
            let (mut added, mut lost) = (Vec::new(), Vec::new());
            for feature in methods::features() {
                let known = greeting.announced.as_ref().is_some_and(|known| declares(known, feature.capability));
                // Commands are registered by name, so those of a late server are new even if others have some.
                let is_new = !known || feature.method == methods::COMMAND;
                let Some(options) = server.announced(feature).filter(|_| is_new) else { continue };
                if !declares(&greeting.client, &for_registration(feature.method)) {
                    lost.extend((!known).then_some(feature.method));
                } else if feature.method != SEMANTIC_TOKENS || *greeting.highlighter.get_or_insert(index) == index {
                    let mut options = if options.is_object() { options.clone() } else { json!({}) };
                    if feature.method.starts_with("textDocument/") {
                        unite(&mut options, &json!({"documentSelector": null}));
                    }
                    let id = format!("sextant/{index}/{}", feature.method);
                    added.push(json!({"id": id, "method": feature.method, "registerOptions": options}));
                }
            }
            if !lost.is_empty() {
                let text = format!("{} has started; restart the client to be offered {}", server.name, lost.join(", "));
                self.warn(true, &text);
            }
            if !added.is_empty() {
                self.ask("client/registerCapability", json!({"registrations": added}));
            }
        }
    }
}

fn merge_capabilities(all: Vec<&Value>) -> Value {
    let mut merged = json!({});
    for theirs in all.iter().filter(|theirs| theirs.is_object()) {
        let mut theirs = (*theirs).clone();
        if declares(&merged, "/semanticTokensProvider") {
            remove(&mut theirs, "semanticTokensProvider");
        }
        let typing = "/documentOnTypeFormattingProvider/firstTriggerCharacter";
        if let (Some(ours), Some(first)) = (merged.pointer(typing), theirs.pointer(typing))
            && ours != first
        {
            let more = json!({"documentOnTypeFormattingProvider": {"moreTriggerCharacter": [first]}});
            unite(&mut merged, &more);
        }
        if let Some(kind) = theirs["textDocumentSync"].as_u64() {
            theirs["textDocumentSync"] = json!({"openClose": kind != 0, "change": kind, "save": kind != 0});
        }
        // Whole texts suit every server; ranges only those that asked for them.
        let kinds = [&merged, &theirs].map(|it| it["textDocumentSync"]["change"].as_u64().filter(|kind| *kind != 0));
        unite(&mut merged, &theirs);
        if let (Some(kind), Some(change)) =
            (kinds.into_iter().flatten().min(), merged.pointer_mut("/textDocumentSync/change"))
        {
            *change = kind.into();
        }
    }
    merged
}

//! What a shim must remember so that its client can carry on with another daemon.

use std::collections::{BTreeMap, HashMap};

use lsp_types::TextDocumentContentChangeEvent;
use serde_json::{Value, json};

use crate::mux::{Notebook, is_partial_result, is_read_only};
use crate::text::{Encoding, apply_change};
use crate::wire::{Id, Kind, Message, code};

/// The id of the shim's own requests, in either direction. Their responses are dropped.
const OWN_ID: &str = "sextant/reconnect";

#[derive(Default)]
pub struct Journal {
    pub initialize: Option<Message>,
    pending: HashMap<Id, Pending>,
    requests: u64,
    /// The settings, and each change of folders.
    standing: Vec<Message>,
    /// Each open document's language, version and text.
    documents: BTreeMap<String, (Value, Value, String)>,
    notebooks: BTreeMap<String, Notebook>,
    registrations: Vec<Value>,
    progress: Vec<Value>,
    pub was_shut_down: bool,
    /// The error that `initialize` got.
    pub refusal: Option<String>,
}

/// An unanswered request.
struct Pending {
    /// Counts from 1, which is `initialize`.
    number: u64,
    request: Message,
    was_retried: bool,
    /// The client has part of the result, which a second run would add again.
    has_streamed: bool,
}

impl Journal {
    pub fn client_sent(&mut self, message: Message) {
        let field = |name: &str| message.get::<Value>(&["params", "textDocument", name]).unwrap_or_default();
        let uri = || field("uri").as_str().unwrap_or_default().to_owned();
        match (message.kind(), message.method()) {
            (Kind::Request, method) => {
                self.was_shut_down |= method == "shutdown";
                self.requests += 1;
                let pending =
                    Pending { number: self.requests, request: message, was_retried: false, has_streamed: false };
                self.pending.insert(pending.request.id(), pending);
            }
            (_, "textDocument/didOpen") => {
                let text = message.get(&["params", "textDocument", "text"]).unwrap_or_default();
                self.documents.insert(uri(), (field("languageId"), field("version"), text));
            }
            (_, "textDocument/didChange") => {
                let Some((_, version, text)) = self.documents.get_mut(&uri()) else { return };
                *version = field("version");
                let changes: Vec<TextDocumentContentChangeEvent> =
                    message.get(&["params", "contentChanges"]).unwrap_or_default();
                changes.iter().for_each(|change| apply_change(text, change.range, &change.text, Encoding::Utf16));
            }
            (_, "textDocument/didClose") => _ = self.documents.remove(&uri()),
            (_, "notebookDocument/didOpen") => {
                self.notebooks.extend(message.get(&["params"]).map(|notebook| (Notebook::uri_in(&message), notebook)));
            }
            (_, "notebookDocument/didChange") => {
                _ = self.notebooks.get_mut(&Notebook::uri_in(&message)).map(|it| it.apply(&message, Encoding::Utf16));
            }
            (_, "notebookDocument/didClose") => _ = self.notebooks.remove(&Notebook::uri_in(&message)),
            (_, method @ "workspace/didChangeConfiguration") => {
                self.standing.retain(|old| old.method() != method);
                self.standing.push(message);
            }
            (_, "workspace/didChangeWorkspaceFolders") => self.standing.push(message),
            _ => {}
        }
    }

    /// Returns whether the client should get it.
    pub fn host_sent(&mut self, message: &Message) -> bool {
        let name = |entry: &Value| json!({"id": entry["id"], "method": entry["method"]});
        let list = |key: &str| message.get::<Vec<Value>>(&["params", key]).unwrap_or_default();
        match (message.kind(), message.method()) {
            (Kind::Response, _) => {
                let id = message.id();
                let request = self.pending.remove(&id);
                if message.is_error() && request.as_ref().is_some_and(|it| it.number == 1) {
                    self.refusal = Some(message.get(&["error", "message"]).unwrap_or_default());
                }
                return request.is_some() || id != own_id();
            }
            (_, "client/registerCapability") => self.registrations.extend(list("registrations").iter().map(name)),
            (_, "client/unregisterCapability") => {
                let gone: Vec<Value> = list("unregisterations").iter().map(name).collect();
                self.registrations.retain(|entry| !gone.contains(entry));
            }
            (_, "$/progress") if is_partial_result(message) => {
                let token = message.get::<Value>(&["params", "token"]);
                let is_its = |it: &&mut Pending| it.request.get(&["params", "partialResultToken"]) == token;
                self.pending.values_mut().filter(is_its).for_each(|it| it.has_streamed = true);
            }
            (_, "$/progress") => {
                let token = || message.get::<Value>(&["params", "token"]).unwrap_or_default();
                match message.get::<String>(&["params", "value", "kind"]).as_deref() {
                    Some("begin") => self.progress.push(token()),
                    Some("end") => self.progress.retain(|running| *running != token()),
                    _ => {}
                }
            }
            _ => {}
        }
        true
    }

    /// For a host that ended before its first response: a dying daemon still accepts a connection.
    pub fn give_back_retries(&mut self) {
        self.pending.values_mut().for_each(|it| it.was_retried = false);
    }

    pub fn is_drained(&self) -> bool {
        self.pending.is_empty()
    }

    /// What to tell the client when its host has gone. With `may_retry`, requests that can be sent again are kept.
    pub fn host_lost(&mut self, why: &str, may_retry: bool) -> Vec<Message> {
        let end = |token| Message::notification("$/progress", json!({"token": token, "value": {"kind": "end"}}));
        let mut news: Vec<Message> = self.progress.drain(..).map(end).collect();
        if !self.registrations.is_empty() {
            let params = json!({"unregisterations": std::mem::take(&mut self.registrations)});
            news.push(Message::request(&own_id(), "client/unregisterCapability", params));
        }
        self.pending.retain(|id, Pending { request, was_retried, has_streamed, .. }| {
            let is_first = request.method() == "initialize";
            let is_repeatable = !*has_streamed && (is_read_only(request.method()) || request.method() == "shutdown");
            let is_kept = may_retry && (is_first || !*was_retried && is_repeatable);
            *was_retried = true;
            news.extend((!is_kept).then(|| Message::error(id, code::REQUEST_FAILED, why)));
            is_kept
        });
        news
    }

    /// The messages that bring a new host to where the client is.
    pub fn replay(&self) -> Vec<Message> {
        let mut pending: Vec<_> = self.pending.values().collect();
        pending.sort_by_key(|it| it.number);
        let mut messages = Vec::new();
        if pending.first().is_none_or(|it| it.number != 1) {
            messages.extend(self.initialize.iter().map(|initialize| Message::from(initialize.with_id(&own_id()))));
            messages.push(Message::notification("initialized", json!({})));
        } else {
            messages.push(pending.remove(0).request.clone());
        }
        messages.extend(self.standing.iter().cloned());
        messages.extend(self.documents.iter().map(|(uri, (language, version, text))| {
            let item = json!({"uri": uri, "languageId": language, "version": version, "text": text});
            Message::notification("textDocument/didOpen", json!({"textDocument": item}))
        }));
        messages.extend(self.notebooks.values().map(Notebook::opening));
        messages.extend(pending.into_iter().map(|it| it.request.clone()));
        messages
    }
}

fn own_id() -> Id {
    Id::from(&json!(OWN_ID))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_retried_once_on_a_host_that_answers() {
        let mut journal = Journal::default();
        journal.client_sent(Message::request(&1.into(), "textDocument/hover", json!({})));
        assert!(journal.host_lost("lost", true).is_empty());
        journal.give_back_retries();
        assert!(journal.host_lost("lost", true).is_empty());
        assert_eq!(journal.host_lost("lost", true).iter().map(Message::id).collect::<Vec<_>>(), [1.into()]);
    }

    #[test]
    fn a_request_that_has_streamed_part_of_its_result_is_not_retried() {
        let mut journal = Journal::default();
        for token in [1, 2] {
            let params = json!({"partialResultToken": token});
            journal.client_sent(Message::request(&token.into(), "textDocument/diagnostic", params));
        }
        journal.host_sent(&Message::notification("$/progress", json!({"token": 2, "value": {"kind": "full"}})));
        assert_eq!(journal.host_lost("lost", true).iter().map(Message::id).collect::<Vec<_>>(), [2.into()]);
    }
}

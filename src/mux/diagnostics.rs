//! Pushed diagnostics: which text each report describes, and so who gets it.

use std::time::Duration;

use serde_json::{Value, json};

use super::capabilities::declares;
use super::requests::Origin;
use super::{ClientId, Effect, Key, Mux, Text, Timer, View};
use crate::wire::Message;

/// How long a text keeps the server while another client's text of the document waits for diagnostics.
const TURN: Duration = Duration::from_secs(2);
const METHOD: &str = "textDocument/publishDiagnostics";
/// The name in each fence begins so.
pub const FENCE: &str = "sextant_fence_";
const PULL: &str = "/textDocument/diagnostic";

pub(super) struct Published {
    pub message: Message,
    /// The hash of the text that it describes; `None` for a file that is not open.
    pub text: Option<u64>,
    /// It named its version, or no other text was waiting for one.
    pub certain: bool,
    versioned: bool,
}

#[derive(Default)]
pub(super) struct Muting {
    depth: usize,
    /// The documents whose reports were dropped.
    dropped: std::collections::BTreeSet<Key>,
}

impl Published {
    fn describes(&self, text: &Text) -> bool {
        self.certain && self.text == Some(text.hash())
    }
}

impl Mux {
    /// A dropped report may have been a true one, so the server is made to report again to whoever has the file open.
    pub(super) fn veil(&mut self, is_on: bool) {
        self.veil.depth = if is_on { self.veil.depth + 1 } else { self.veil.depth.saturating_sub(1) };
        if self.veil.depth > 0 {
            return;
        }
        for key in std::mem::take(&mut self.veil.dropped) {
            if self.documents.open.get(&key).is_some_and(|document| !document.holders.is_empty()) {
                self.recheck(&key, false);
            }
        }
    }

    pub(super) fn publish(&mut self, message: Message) {
        let Some(uri) = message.get::<String>(&["params", "uri"]) else { return };
        // No client has such a text, whatever version the report names.
        if self.setup.preset.fence.is_some() && memchr::memmem::find(message.bytes(), FENCE.as_bytes()).is_some() {
            let key = self.key(&uri);
            self.standing.fenced.0.retain(|key, _| self.documents.open.contains_key(key));
            self.standing.fenced.0.insert(key, message);
            self.standing.fenced.1 += 1;
            return;
        }
        if self.veil.depth > 0 {
            let key = self.key(&uri);
            self.veil.dropped.insert(key);
            return;
        }
        let version = message.get::<i64>(&["params", "version"]);
        if let Some(readers) = self.readers_of_cell(&uri, version) {
            let report = |client| Effect::Diagnostics(client, uri.as_str().into(), message.clone().into());
            return self.effects.extend(readers.into_iter().map(report));
        }
        let key = self.key(&uri);
        let Some(document) = self.documents.open.get_mut(&key) else {
            if version.is_none() || is_empty(&message) || !self.documents.abandoned.contains(&key) {
                self.publish_unopened(key, message);
            }
            return;
        };
        let Some(held) = document.held.as_ref().map(|text| text.hash()) else { return };
        // A close can come before the first report, so clangd is not left to show that it names versions.
        let names_versions = self.standing.names_versions || self.setup.preset.names_versions;
        let text = match version {
            Some(version) if version > document.version => held,
            Some(version) => match document.history.iter().find(|(sent, _)| *sent == version) {
                Some((_, text)) => *text,
                None => return,
            },
            // A server that names versions sends a report without one only to clear a document that was closed.
            // gopls also leaves out version 0, which never follows a close.
            None if names_versions && document.version != 0 && is_empty(&message) => return,
            None => held,
        };
        self.standing.names_versions |= version.is_some();
        let certain = version.is_some() || document.unanswered <= 1;
        document.unanswered = document.unanswered.saturating_sub(1);
        document.turn_over |= text == held && certain;
        let live: Vec<u64> =
            document.holders.values().map(|it| &it.text).chain(&document.disk).map(|it| it.hash()).collect();
        let reports = self.published.entry(key.clone()).or_default();
        reports.retain(|old| old.text.is_some_and(|old| old != text && live.contains(&old)));
        reports.push(Published { message, text: Some(text), certain, versioned: version.is_some() });
        self.pass_to_all(&key, Some(text));
        // The server was only slow, so a text whose turn ran out deserves another.
        if certain && text == held {
            self.renew_turns(&key);
        }
        self.next_turn(&key);
    }

    fn pass_to_all(&mut self, key: &Key, text: Option<u64>) {
        for client in self.clients.keys().copied().collect::<Vec<_>>() {
            self.pass_on(client, key, text);
        }
    }

    /// The server clears a document's diagnostics when it closes it, which it does not while others use it.
    pub(super) fn clear_for(&mut self, client: ClientId, key: &Key, uri: &str) {
        let report = Message::notification(METHOD, json!({"uri": uri, "diagnostics": []}));
        self.effects.push(Effect::Diagnostics(client, key.clone(), report.into()));
    }

    fn publish_unopened(&mut self, key: Key, message: Message) {
        for (client, _) in self.clients.iter().filter(|(_, client)| client.ungreeted.is_none()) {
            self.effects.push(Effect::Diagnostics(*client, key.clone(), message.clone().into()));
        }
        if is_empty(&message) {
            self.published.remove(&key);
        } else {
            self.standing.reports_unopened = true;
            self.published.insert(key, vec![Published { message, text: None, certain: true, versioned: false }]);
        }
    }

    /// Sends a client the report for `text`, if that is the client's text.
    fn pass_on(&mut self, id: ClientId, key: &Key, text: Option<u64>) {
        let report = self.published.get(key).and_then(|reports| reports.iter().find(|report| report.text == text));
        let (Some(report), Some(client), Some(document)) =
            (report, self.clients.get(&id), self.documents.open.get(key))
        else {
            return;
        };
        let message = &report.message;
        let edits = if let Some(holder) = document.holders.get(&id) {
            // A report without a version would end an agent's wait, and could be for its text before the edit.
            let trusted = report.versioned
                || if client.agent { holder.confirmed } else { report.certain || !self.is_contested(key) };
            if text != Some(holder.text.hash()) || !trusted {
                return;
            }
            let is_spelt_so = message.get::<String>(&["params", "uri"]).is_some_and(|uri| uri == holder.uri);
            let uri =
                message.find(&["params", "uri"]).filter(|_| !is_spelt_so).map(|at| (at, json!(holder.uri).to_string()));
            let version = message.find(&["params", "version"]).filter(|_| report.versioned);
            version.map(|at| (at, holder.version.to_string())).into_iter().chain(uri).collect()
        } else {
            // A file that is open only for a query, or only in an editor, is no news to an agent.
            let wanted = self.standing.reports_unopened || !(client.agent || document.holders.is_empty());
            if !wanted || !report.certain || text != document.disk.as_ref().map(|disk| disk.hash()) {
                return;
            }
            // The server's version means nothing to a client that has not opened the file.
            let mut params = message.params();
            let version = params.as_object_mut().and_then(|fields| fields.shift_remove("version"));
            message.find(&["params"]).zip(version).map(|(at, _)| (at, params.to_string())).into_iter().collect()
        };
        self.effects.push(Effect::Diagnostics(id, key.clone(), message.splice(edits)));
    }

    /// Whether more than one text of the document is in use.
    fn is_contested(&self, key: &Key) -> bool {
        self.documents.open.get(key).is_some_and(|document| {
            document.holders.values().any(|holder| Some(&holder.text) != document.held.as_ref())
        })
    }

    /// Sends a client what is already known about its text of one document.
    pub(super) fn replay_for(&mut self, client: ClientId, key: &Key) {
        if let Some(text) = self.documents.wanted(key, View::Client(client)).map(|text| text.hash()) {
            self.pass_on(client, key, Some(text));
        }
    }

    pub(super) fn replay_diagnostics(&mut self, client: ClientId) {
        for key in self.published.keys().cloned().collect::<Vec<_>>() {
            if self.documents.open.contains_key(&key) {
                self.replay_for(client, &key);
            } else if let Some(report) = self.published.get(&key).and_then(|reports| reports.first()) {
                self.effects.push(Effect::Diagnostics(client, key, report.message.clone().into()));
            }
        }
    }

    /// Open documents get new reports from the next process. Those for other files are cleared, or they might stay.
    pub(super) fn withdraw_diagnostics(&mut self) {
        for (key, reports) in std::mem::take(&mut self.published) {
            for report in reports.iter().filter(|report| report.text.is_none()) {
                self.publish_unopened(key.clone(), report.message.with(&["params", "diagnostics"], "[]").into());
            }
        }
    }

    pub(super) fn confirm(&mut self, client: ClientId, key: &Key, items: Value) {
        if let Some(holder) = self.documents.open.get_mut(key).and_then(|document| document.holders.get_mut(&client)) {
            holder.confirmed = true;
            let params = json!({"uri": holder.uri, "version": holder.version, "diagnostics": items});
            self.effects.push(Effect::Diagnostics(client, key.clone(), Message::notification(METHOD, params).into()));
        }
    }

    /// The server has been given another text of a document, or has had it closed.
    pub(super) fn begin_turn(&mut self, key: &Key) {
        let contested = self.is_contested(key);
        let Some(document) = self.documents.open.get_mut(key) else { return };
        document.unanswered += 1;
        (document.turn, document.turn_over) = (document.version, false);
        if contested {
            self.effects.push(Effect::Timer(Timer::Turn(key.clone(), document.version), TURN));
        }
    }

    pub(super) fn end_turn(&mut self, key: &Key, version: i64) {
        let Some(document) = self.documents.open.get_mut(key).filter(|document| document.turn == version) else {
            return;
        };
        (document.turn_over, document.unanswered) = (true, 0);
        let held = document.held.as_ref().map(|text| text.hash());
        // A server that skips to the newest text reports once for several, so no surer report will come.
        if let Some(report) =
            self.published.get_mut(key).and_then(|reports| reports.iter_mut().find(|it| it.text == held))
            && !std::mem::replace(&mut report.certain, true)
        {
            self.pass_to_all(key, held);
        }
        self.next_turn(key);
    }

    /// Puts each text that has no diagnostics back in line for the server.
    pub(super) fn renew_turns(&mut self, key: &Key) {
        let reports = self.published.get(key).map_or(&[][..], Vec::as_slice);
        for holder in self.documents.open.get_mut(key).into_iter().flat_map(|document| document.holders.values_mut()) {
            holder.served &= holder.confirmed || reports.iter().any(|report| report.describes(&holder.text));
        }
    }

    /// Once the server is done with one text, gives it a text that was displaced before it got diagnostics.
    pub(super) fn next_turn(&mut self, key: &Key) {
        let Some(document) = self.documents.open.get_mut(key).filter(|document| document.turn_over) else { return };
        let reports = self.published.get(key).map_or(&[][..], Vec::as_slice);
        for holder in document.holders.values_mut() {
            holder.served |= Some(&holder.text) == document.held.as_ref()
                || reports.iter().any(|report| report.describes(&holder.text));
        }
        let waiting = document.holders.values().find(|holder| !holder.served).map(|holder| holder.text.clone());
        if waiting.is_some() && !self.requests.concern(key) {
            self.hold(key, waiting);
        }
    }

    /// A server that heard of one client's pulls may stop pushing, so the proxy pulls for clients that cannot.
    pub(super) fn bridge(&mut self, client: ClientId, key: &Key) {
        let needs_push = self.clients.get(&client).is_some_and(|client| !declares(&client.capabilities, PULL));
        if needs_push
            && declares(&self.life.told["capabilities"], PULL)
            && self.supports("textDocument/diagnostic")
            && let Some(document) = self.documents.open.get(key)
        {
            let params = json!({"textDocument": {"uri": document.uri}});
            let request = Message::request(&0.into(), "textDocument/diagnostic", params);
            self.submit(Origin::Bridge(client), View::Client(client), request);
        }
    }

    pub(super) fn bridge_all(&mut self) {
        let held =
            self.documents.open.iter().flat_map(|(key, document)| document.holders.keys().map(|id| (*id, key.clone())));
        for (client, key) in held.collect::<Vec<_>>() {
            self.bridge(client, &key);
        }
    }
}

fn is_empty(message: &Message) -> bool {
    let items = message.find(&["params", "diagnostics"]);
    items.is_none_or(|span| !message.raw(&span).contains(&b'{'))
}

//! Open documents: each client's own text, the disk's, and the one text that the server holds.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

use lsp_types::TextDocumentContentChangeEvent;
use serde_json::json;

use super::{ClientId, Effect, Mux, State, View};
use crate::text::apply_change;
use crate::wire::{Frame, Message, Span};

/// How many versions back a server's diagnostics can still be matched to their text.
const HISTORY: usize = 64;
pub(super) const URI: [&str; 3] = ["params", "textDocument", "uri"];
const VERSION: [&str; 3] = ["params", "textDocument", "version"];

/// A document's URI in its one spelling.
pub type Key = Arc<str>;

/// A text that is cheap to copy and to compare.
#[derive(Debug, Clone)]
pub struct Text {
    content: Arc<str>,
    hash: u64,
}

#[derive(Default)]
pub(super) struct Documents {
    pub open: BTreeMap<Key, Document>,
    /// The key of each spelling in use for an open document.
    spellings: HashMap<String, Key>,
    /// The last spelling of a document that is not open. Resolving one costs more than relaying its request.
    recent: Option<(String, Key)>,
    /// The last version of closed documents, so that late diagnostics cannot pass for new ones.
    last_versions: HashMap<Key, i64>,
    /// Closed with a text that is not the disk's, which the server's index may remember.
    pub abandoned: HashSet<Key>,
    /// The view that the server is known to hold.
    shown: Option<View>,
    /// How often one view has displaced another.
    pub displacements: u64,
}

#[derive(Default)]
pub(super) struct Document {
    /// The spelling that the server knows.
    pub uri: String,
    language: String,
    pub version: i64,
    /// What the server holds; `None` while it has the document closed.
    pub held: Option<Text>,
    pub disk: Option<Text>,
    pub pinned: bool,
    drafts: BTreeMap<u64, Text>,
    pub holders: BTreeMap<ClientId, Holder>,
    /// The text's hash at each version since the server last opened it.
    pub history: VecDeque<(i64, u64)>,
    /// Texts sent for which no diagnostics have come, for servers that name no version.
    pub unanswered: u32,
    /// The version at which the server got the text it holds.
    pub turn: i64,
    /// The server has published for the text it holds, or has had its time.
    pub turn_over: bool,
}

pub(super) struct Holder {
    pub uri: String,
    pub version: i64,
    pub text: Text,
    /// This text has been on disk, so queries follow the disk from there.
    pub saved: bool,
    /// The server has had a turn with this text.
    pub served: bool,
    /// Diagnostics are known to describe this text.
    pub confirmed: bool,
}

impl Text {
    pub fn new(content: &str) -> Self {
        let mut hasher = DefaultHasher::new();
        hasher.write(content.as_bytes());
        Self { content: content.into(), hash: hasher.finish() }
    }

    pub fn hash(&self) -> u64 {
        self.hash
    }

    pub fn shared(&self) -> Arc<str> {
        self.content.clone()
    }

    /// Some clients keep a byte order mark in the text, and reading the disk drops it.
    fn is_saved_as(&self, disk: Option<&Self>) -> bool {
        disk.is_some_and(|disk| self == disk || self.strip_prefix('\u{feff}') == Some(disk))
    }
}

impl std::ops::Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.content
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash && self.content.len() == other.content.len()
    }
}

impl Document {
    pub fn wanted(&self, view: View) -> Option<&Text> {
        let holder = match view {
            View::Client(client) => self.holders.get(&client),
            View::Query(client) => client.and_then(|client| self.holders.get(&client)).filter(|holder| !holder.saved),
            View::Draft(draft) if self.drafts.contains_key(&draft) => return self.drafts.get(&draft),
            View::Draft(_) => None,
        };
        match holder {
            Some(holder) => Some(&holder.text),
            None if self.uri.starts_with("file:") => self.disk.as_ref(),
            None => self.held.as_ref(),
        }
    }
}

impl Documents {
    pub fn wanted(&self, key: &Key, view: View) -> Option<&Text> {
        self.open.get(key)?.wanted(view)
    }

    /// The edit that gives a message the server's spelling of its document.
    pub fn respell(&self, key: &Key, message: &Message) -> Option<(Span, String)> {
        let (uri, span) = (&self.open.get(key)?.uri, message.find(&URI)?);
        (message.text(&span)? != *uri).then(|| (span, json!(uri).to_string()))
    }

    pub fn has_one_spelling(&self) -> bool {
        self.spellings.len() == self.open.len()
    }

    pub fn forget_server(&mut self) {
        self.shown = None;
        self.abandoned.clear();
        for document in self.open.values_mut() {
            document.held = None;
            document.holders.values_mut().for_each(|holder| holder.served = false);
        }
    }
}

impl Mux {
    pub fn key(&self, uri: &str) -> Key {
        self.documents.spellings.get(uri).cloned().unwrap_or_else(|| (self.setup.canonical)(uri).into())
    }

    /// The document that a message is about.
    pub(super) fn document_of(&mut self, message: &Message) -> Option<Key> {
        let uri = message.text(&message.find(&URI)?)?;
        let recent = self.documents.recent.as_ref().filter(|(spelling, _)| *spelling == uri).map(|(_, key)| key);
        if let Some(key) = self.documents.spellings.get(&*uri).or(recent) {
            return Some(key.clone());
        }
        let key = self.key(&uri);
        self.documents.recent = Some((uri.into_owned(), key.clone()));
        Some(key)
    }

    fn enter(&mut self, uri: &str, language: Option<String>) -> (Key, &mut Document) {
        let key = self.key(uri);
        (self.documents.shown, self.documents.recent) = (None, None);
        self.documents.spellings.insert(uri.to_owned(), key.clone());
        let version = self.documents.last_versions.get(&key).copied().unwrap_or(-1);
        // OpenCode opens headers as plain text.
        let language = language.filter(|language| language != "plaintext");
        let language = language.unwrap_or_else(|| self.setup.preset.language_of(uri).to_owned());
        let fresh = || Document { uri: uri.to_owned(), language, version, ..Default::default() };
        (key.clone(), self.documents.open.entry(key).or_insert_with(fresh))
    }

    pub(super) fn did_open(&mut self, client: ClientId, message: &Message) {
        let (Some(uri), Some(text)) =
            (message.get::<String>(&URI), message.get::<String>(&["params", "textDocument", "text"]))
        else {
            return self.send(message.clone());
        };
        let language = message.get::<String>(&["params", "textDocument", "languageId"]);
        let (key, document) = self.enter(&uri, language.clone());
        let fits = document.held.is_none() && language.is_none_or(|language| language == document.language);
        self.accept(client, &key, uri, Text::new(&text), message, fits);
    }

    pub(super) fn did_change(&mut self, client: ClientId, message: &Message) {
        let Some((key, document)) = self.document_of(message).and_then(|key| self.documents.open.get_key_value(&key))
        else {
            return self.send(message.clone());
        };
        let changes = message.get::<Vec<TextDocumentContentChangeEvent>>(&["params", "contentChanges"]);
        let (Some(holder), Some(changes)) = (document.holders.get(&client), changes) else {
            return tracing::warn!("dropped a malformed change, or one to a document that was not opened: {key}");
        };
        let mut text = holder.text.to_string();
        for change in &changes {
            apply_change(&mut text, change.range, &change.text, self.encoding);
        }
        let sync = &self.life.capabilities["textDocumentSync"];
        let understood = (*sync != 1 && sync["change"] != 1) || changes.iter().all(|change| change.range.is_none());
        let fits = understood && document.held.as_ref() == Some(&holder.text);
        self.accept(client, &key.clone(), holder.uri.clone(), Text::new(&text), message, fits);
    }

    /// Records a client's new text and gives it to the server: by the client's own message where that `fits`.
    fn accept(&mut self, client: ClientId, key: &Key, uri: String, text: Text, message: &Message, fits: bool) {
        let respelt = self.documents.respell(key, message);
        let Some(document) = self.documents.open.get_mut(key) else { return };
        let version = message.get(&VERSION).unwrap_or(document.version.saturating_add(1));
        let saved = text.is_saved_as(document.disk.as_ref());
        let holder = Holder { uri, version, text: text.clone(), saved, served: false, confirmed: false };
        let unchanged = document.holders.insert(client, holder).is_none_or(|old| old.text == text);
        let is_held = document.held.as_ref() == Some(&text);
        if document.holders.len() > 1 || self.documents.shown != Some(View::Client(client)) {
            self.documents.shown = None;
        }
        if fits && self.state == State::Running {
            document.version = version.max(document.version.saturating_add(1));
            let renumbered = message.find(&VERSION).map(|span| (span, document.version.to_string()));
            let frame = message.splice(renumbered.into_iter().chain(respelt).collect());
            self.sent_text(key, text, frame);
        } else {
            self.hold(key, Some(text));
        }
        if unchanged || is_held {
            self.replay_for(client, key);
        }
        self.bridge(client, key);
        self.effects.push(Effect::ReadDisk(key.clone()));
    }

    /// Makes the server hold this text, or close the document.
    pub(super) fn hold(&mut self, key: &Key, text: Option<Text>) {
        let Some(document) = self.documents.open.get_mut(key) else { return };
        if document.held == text || self.state != State::Running {
            return;
        }
        self.documents.displacements += 1;
        self.documents.shown = None;
        match text {
            Some(text) => self.resend(key, text),
            None => {
                document.held = None;
                let close = json!({"textDocument": {"uri": document.uri}});
                self.renew_turns(key);
                self.published.remove(key);
                self.send(Message::notification("textDocument/didClose", close));
                self.begin_turn(key);
            }
        }
    }

    fn resend(&mut self, key: &Key, text: Text) {
        let Some(document) = self.documents.open.get_mut(key) else { return };
        document.version = document.version.saturating_add(1);
        let Document { uri, language, version, .. } = &*document;
        let message = if document.held.is_some() {
            let params =
                json!({"textDocument": {"uri": uri, "version": version}, "contentChanges": [{"text": &*text}]});
            Message::notification("textDocument/didChange", params)
        } else {
            let item = json!({"uri": uri, "languageId": language, "version": version, "text": &*text});
            Message::notification("textDocument/didOpen", json!({"textDocument": item}))
        };
        self.sent_text(key, text, message.into());
    }

    fn sent_text(&mut self, key: &Key, text: Text, frame: Frame) {
        let Some(document) = self.documents.open.get_mut(key) else { return };
        if document.held.is_none() {
            document.unanswered = 0;
            document.history.clear();
            self.documents.abandoned.remove(key);
        }
        if document.history.len() == HISTORY {
            document.history.pop_front();
        }
        document.history.push_back((document.version, text.hash));
        let changed = document.held.as_ref() != Some(&text);
        document.held = Some(text);
        self.send(frame);
        if changed {
            self.begin_turn(key);
        }
    }

    pub(super) fn recheck(&mut self, key: &Key, reopen: bool) {
        let Some(text) = self.documents.open.get(key).and_then(|document| document.held.clone()) else { return };
        if reopen {
            self.hold(key, None);
        }
        self.renew_turns(key);
        self.published.remove(key);
        self.resend(key, text);
        if let Some(document) = self.documents.open.get_mut(key) {
            document.history.drain(..document.history.len() - 1);
            document.unanswered = 1;
        }
    }

    /// Gives the server one view of every open document.
    pub(super) fn show(&mut self, view: View) {
        if self.documents.shown == Some(view) {
            return;
        }
        let differing =
            self.documents.open.iter().filter(|(_, document)| document.wanted(view) != document.held.as_ref());
        let wanted: Vec<_> = differing.map(|(key, document)| (key.clone(), document.wanted(view).cloned())).collect();
        for (key, text) in wanted {
            self.hold(&key, text);
        }
        self.documents.shown = (self.state == State::Running).then_some(view);
    }

    /// Any other notification. One about a document is about the sender's text of it.
    pub(super) fn relay_about_document(&mut self, client: ClientId, message: &Message) {
        let Some(key) = self.document_of(message) else { return self.send(message.clone()) };
        if let Some(holder) = self.documents.open.get(&key).and_then(|document| document.holders.get(&client)) {
            self.hold(&key, Some(holder.text.clone()));
            self.effects.push(Effect::ReadDisk(key.clone()));
        }
        self.send(message.splice(self.documents.respell(&key, message).into_iter().collect()));
    }

    pub(super) fn did_close(&mut self, client: ClientId, message: &Message) {
        match self.document_of(message).filter(|key| self.documents.open.contains_key(key)) {
            Some(key) => self.release(&key, Some(client), Some(message)),
            None => self.send(message.clone()),
        }
    }

    pub(super) fn release_documents(&mut self, client: ClientId) {
        let held = self.documents.open.iter().filter(|(_, document)| document.holders.contains_key(&client));
        for key in held.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.release(&key, Some(client), None);
        }
    }

    pub(super) fn pin(&mut self, uri: String, text: Option<Text>) {
        let (key, document) = self.enter(&uri, None);
        document.pinned = true;
        self.disk_changed(&key, text);
    }

    pub(super) fn draft(&mut self, draft: u64, key: &Key, text: Option<Text>) {
        let Some(document) = self.documents.open.get_mut(key) else { return };
        self.documents.shown = None;
        match text {
            Some(text) => _ = document.drafts.insert(draft, text),
            None if document.drafts.remove(&draft) == document.held => {
                let next = document.holders.values().map(|it| &it.text).next().or(document.disk.as_ref()).cloned();
                self.hold(key, next);
            }
            None => {}
        }
    }

    pub(super) fn unpin(&mut self, key: &Key) {
        if let Some(document) = self.documents.open.get_mut(key) {
            document.pinned = false;
            self.release(key, None, None);
        }
    }

    fn release(&mut self, key: &Key, client: Option<ClientId>, close: Option<&Message>) {
        let Some(document) = self.documents.open.get_mut(key) else { return };
        self.documents.shown = None;
        let left = client.and_then(|client| document.holders.remove(&client));
        if document.pinned || !document.holders.is_empty() {
            if left.as_ref().is_some_and(|left| document.held.as_ref() == Some(&left.text)) {
                let next =
                    document.holders.values().map(|holder| &holder.text).next().or(document.disk.as_ref()).cloned();
                self.hold(key, next);
            }
            if let (Some(client), Some(left), Some(_)) = (client, left, close) {
                self.clear_for(client, key, &left.uri);
            }
            return;
        }
        if document.held != document.disk {
            self.documents.abandoned.insert(key.clone());
        }
        self.documents.last_versions.insert(key.clone(), document.version);
        match close.filter(|_| document.held.is_some()) {
            Some(close) => self.send(close.splice(self.documents.respell(key, close).into_iter().collect())),
            None => self.hold(key, None),
        }
        self.published.remove(key);
        self.documents.open.remove(key);
        self.documents.spellings.retain(|_, spelt| spelt != key);
    }

    pub(super) fn disk_changed(&mut self, key: &Key, text: Option<Text>) {
        let Some(document) = self.documents.open.get_mut(key) else { return };
        for holder in document.holders.values_mut().filter(|holder| holder.text.is_saved_as(text.as_ref())) {
            holder.saved = true;
        }
        if document.disk != text || matches!(self.documents.shown, Some(View::Query(_))) {
            self.documents.shown = None;
        }
        document.disk = text.clone();
        if document.holders.is_empty() {
            self.hold(key, text);
        }
    }

    /// Opens every document on a new process, with the text of whoever was last active.
    pub(super) fn restore_documents(&mut self) {
        let activity = |client: &ClientId| self.clients.get(client).map(|client| client.last_active);
        let texts = self.documents.open.iter().map(|(key, document)| {
            let latest = document.holders.iter().max_by_key(|(client, _)| activity(client));
            (key.clone(), latest.map(|(_, holder)| &holder.text).or(document.disk.as_ref()).cloned())
        });
        for (key, text) in texts.collect::<Vec<_>>() {
            self.hold(&key, text);
        }
    }
}

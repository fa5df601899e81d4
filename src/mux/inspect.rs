//! What the host and the query engine may know of the machine's state.

use serde_json::Value;

use super::capabilities::{declares, provider};
use super::{ClientId, Key, Mux, State, Text, View};
use crate::text::Encoding;
use crate::wire::Message;

/// What is known of one text's diagnostics.
#[derive(Debug, PartialEq)]
pub enum Checked {
    No,
    /// A report came, but it names no version and may be for an earlier text.
    Perhaps,
    Yes(Vec<Value>),
}

impl Mux {
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Counts the processes started, so it changes whenever the server has forgotten everything.
    pub fn starts(&self) -> u32 {
        self.life.starts
    }

    pub fn client_count(&self) -> usize {
        self.clients.len()
    }

    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// Whether the server announced or registered a request.
    pub fn supports(&self, method: &str) -> bool {
        declares(&self.life.capabilities, &format!("/{}", provider(method))) || self.registered(method).next().is_some()
    }

    /// The options of each dynamic registration for a method.
    pub fn registered<'a>(&'a self, method: &'a str) -> impl Iterator<Item = &'a Value> {
        self.standing.registrations.iter().filter(move |it| it["method"] == method).map(|it| &it["registerOptions"])
    }

    /// Work in progress: each token, and its latest value once it has begun.
    pub fn progress_reports(&self) -> impl Iterator<Item = (String, Option<&Value>)> {
        self.standing.progress.iter().map(|(token, progress)| (token.to_string(), progress.value.as_ref()))
    }

    pub fn reloads(&self) -> u64 {
        self.standing.reloads
    }

    pub fn has_finished_work(&self) -> bool {
        self.standing.has_finished_work
    }

    /// A document's latest report that quotes a fence.
    pub fn fenced(&self, key: &Key) -> Option<&Message> {
        self.standing.fenced.0.get(key)
    }

    /// How many such reports there have been.
    pub fn fenced_reports(&self) -> u64 {
        self.standing.fenced.1
    }

    /// Whether the preset's readiness signal is on, with the message that said so; `None` before the first.
    pub fn signal(&self) -> Option<&(bool, Value)> {
        self.standing.signal.as_ref()
    }

    pub fn open_documents(&self) -> impl Iterator<Item = &Key> {
        self.documents.open.keys()
    }

    /// The documents that a client has open, in its own spelling.
    pub fn documents_of(&self, client: ClientId) -> impl Iterator<Item = &str> {
        self.documents.open.values().filter_map(move |document| Some(document.holders.get(&client)?.uri.as_str()))
    }

    /// Files that were closed with a text that is not the disk's.
    pub fn abandoned_documents(&self) -> impl Iterator<Item = &Key> {
        self.documents.abandoned.iter()
    }

    /// The spelling under which the server knows an open document.
    pub fn uri_of(&self, key: &Key) -> Option<&str> {
        self.documents.open.get(key).map(|document| document.uri.as_str())
    }

    /// An open document's text in a view.
    pub fn text(&self, key: &Key, view: View) -> Option<&Text> {
        self.documents.wanted(key, view)
    }

    /// The text that a view has in place of the disk's, if it has one.
    pub fn unsaved(&self, key: &Key, view: View) -> Option<&Text> {
        let (View::Client(client) | View::Query(Some(client))) = view else { return None };
        let holder = self.documents.open.get(key)?.holders.get(&client)?;
        (view == View::Client(client) || !holder.saved).then_some(&holder.text)
    }

    /// The texts that editors hold and have not saved. An agent's client only repeats what it once read.
    pub fn unsaved_texts(&self) -> impl Iterator<Item = (&Key, &Text)> {
        let is_editor = |client: &ClientId| self.clients.get(client).is_some_and(|client| !client.agent);
        self.documents.open.iter().flat_map(move |(key, document)| {
            let unsaved = document.holders.iter().filter(move |(client, holder)| !holder.saved && is_editor(client));
            unsaved.map(move |(_, holder)| (key, &holder.text))
        })
    }

    /// Whether a client's requests would suffer if nobody else watched the disk: the server holds files on behalf
    /// of others, or counts on being told of changes by a client that does not tell.
    pub fn needs_news_of_disk(&self) -> bool {
        const WATCHES: &str = "/workspace/didChangeWatchedFiles/dynamicRegistration";
        let is_watched = || self.clients.values().any(|client| !client.agent && self.can(client, WATCHES));
        match self.clients.len() {
            0 => false,
            1 if self.registered("workspace/didChangeWatchedFiles").next().is_some() && !is_watched() => true,
            1 => self.documents.open.values().any(|document| document.pinned),
            _ => true,
        }
    }

    /// Whether the server has answered every request.
    pub fn is_quiet(&self) -> bool {
        self.requests.is_empty()
    }

    /// Changes whenever one view's text of a document takes the place of another's.
    pub fn displacements(&self) -> u64 {
        self.documents.displacements
    }

    pub fn has_client(&self, client: ClientId) -> bool {
        self.clients.contains_key(&client)
    }

    /// The client of an unshared server has asked it to end.
    pub fn is_closing(&self) -> bool {
        self.life.closing
    }

    /// Changes whenever the server is given this document, also with the same text.
    pub fn version(&self, key: &Key) -> Option<i64> {
        self.documents.open.get(key).filter(|document| document.held.is_some()).map(|document| document.version)
    }

    /// Whether the server holds a view's text of a document.
    pub fn holds(&self, key: &Key, view: View) -> bool {
        self.documents.open.get(key).is_some_and(|document| document.held.as_ref() == document.wanted(view))
    }

    pub fn last_pushed(&self, key: &Key, text: &Text) -> Option<&Message> {
        self.published.get(key)?.iter().find(|report| report.text == Some(text.hash())).map(|report| &report.message)
    }

    /// The reports on files that nobody has open.
    pub fn unopened_reports(&self) -> impl Iterator<Item = (&Key, &Message)> {
        let reports = self.published.iter().flat_map(|(key, reports)| reports.iter().map(move |report| (key, report)));
        reports.filter(|(_, report)| report.text.is_none()).map(|(key, report)| (key, &report.message))
    }

    pub fn checked(&self, key: &Key, text: &Text) -> Checked {
        let mut reports = self.published.get(key).into_iter().flatten();
        match reports.find(|report| report.text == Some(text.hash())) {
            None => Checked::No,
            Some(report) if report.certain => {
                report.message.get(&["params", "diagnostics"]).map_or(Checked::No, Checked::Yes)
            }
            Some(_) => Checked::Perhaps,
        }
    }
}

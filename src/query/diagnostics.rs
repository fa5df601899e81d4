//! A file's diagnostics for one text of it, from a server that pushes them or one that is asked.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::clock::Clock;
use super::inquiry::Inquiry;
use super::source::{Source, position};
use super::{Asker, Item, Note, Outcome, Server};
use crate::config::Diagnostics;
use crate::mux::{Checked, ClientId, Command, State, View};
use crate::wire::{Message, code};

const PULL: &str = "textDocument/diagnostic";
/// How long another client's text may keep the server before this one is shown to it again.
const TAKE_BACK_AFTER: Duration = Duration::from_millis(250);

/// Answers the pull of an agent's client, which otherwise waits after each edit for a push that may never come.
pub async fn pull_for_agent(server: &Arc<Server>, client: ClientId, asker: &Asker, request: &Message) -> Message {
    let mut inquiry = Inquiry::new(server, View::Client(client), Clock::start(asker.timeout), &|_| {});
    let spelling: String = request.get(&["params", "textDocument", "uri"]).unwrap_or_default();
    let pulled = async {
        inquiry.until_running().await?;
        inquiry.level(vec![server.launch.root.clone()], None).await?;
        let source = inquiry.source_of(&spelling);
        // Its other files may have changed on disk without its knowing.
        if server.mux().text(&source.key, View::Query(Some(client))) == Some(&source.text) {
            inquiry.view = View::Query(Some(client));
        }
        inquiry.catch_up().await?;
        let items = inquiry.diagnostics(&source).await?;
        let is_current = server.mux().text(&source.key, View::Client(client)).is_none_or(|text| *text == source.text);
        Ok::<_, Note>(is_current.then_some((source, items)))
    };
    match pulled.await {
        Ok(Some((source, items))) => {
            server.command(Command::Confirm { client, key: source.key.clone(), items: json!(items) });
            // It adds what it pulled to what was pushed, so its earlier pulls of other files are emptied.
            let mux = server.mux();
            let others = mux.documents_of(client).filter(|other| *other != spelling);
            let related: serde_json::Map<_, _> =
                others.map(|uri| (uri.to_owned(), json!({"kind": "full", "items": []}))).collect();
            Message::response(&request.id(), json!({"kind": "full", "items": items, "relatedDocuments": related}))
        }
        Ok(None) => Message::error(&request.id(), code::CONTENT_MODIFIED, "the document has changed since"),
        Err(note) => Message::error(&request.id(), code::REQUEST_FAILED, &note.message),
    }
}

impl Inquiry<'_> {
    /// The errors and warnings, most severe first.
    pub async fn problems(&self, source: &Arc<Source>) -> Outcome<Vec<Item>> {
        let mut items = Vec::new();
        for diagnostic in self.diagnostics(source).await? {
            let severity = match diagnostic["severity"].as_u64() {
                None | Some(1) => "error",
                Some(2) => "warning",
                Some(_) => continue,
            };
            let spot = source.at(source.offset(position(&diagnostic["range"]["start"]).unwrap_or_default()));
            items.push(Item {
                severity: Some(severity.to_owned()),
                message: Some(crate::text::clip(diagnostic["message"].as_str().unwrap_or_default(), 1000)),
                code: Some(diagnostic["code"].clone()).filter(|code| !code.is_null()),
                container: self.container(&spot),
                ..spot.item()
            });
        }
        if let Some(omitted) = &self.preset().diagnostics_omit {
            self.note(Note::not_reported(self.server.name(), omitted));
        }
        Ok(items)
    }

    async fn diagnostics(&self, source: &Arc<Source>) -> Outcome<Vec<Value>> {
        let was_open = self.server.mux().version(&source.key).is_some();
        let _pin = if self.preset().probe.is_some() { self.enter(source).await? } else { self.open(source).await? };
        let way = self.preset().diagnostics.or(self.supports(PULL).then_some(Diagnostics::Pull));
        if way.is_some() {
            self.until_ready(source).await;
        }
        let asked = match way {
            Some(Diagnostics::Pull) => self.pull(source).await,
            Some(Diagnostics::Tsserver) => self.tsserver_diagnostics(source).await,
            None => return self.pushed(source, was_open).await,
        };
        match asked {
            // An older version of the server.
            Err(note) if note.is_refusal() && !self.supports(PULL) => self.pushed(source, was_open).await,
            asked => asked,
        }
    }

    async fn pull(&self, source: &Source) -> Outcome<Vec<Value>> {
        match self.ask(PULL, json!({"textDocument": {"uri": source.key}})).await?["items"].take() {
            Value::Array(items) => Ok(items),
            _ => Err(Note::server_error(self.server.name(), PULL, "its report has no items")),
        }
    }

    async fn pushed(&self, source: &Source, was_open: bool) -> Outcome<Vec<Value>> {
        let Source { path, key, text, .. } = source;
        let recheck = || self.server.command(Command::Recheck { key: key.clone(), reopen: true });
        // A report from before another file changed may no longer hold. For an index, opening has seen to that.
        let others_changed = {
            let process = &mut self.server.memory().process;
            let last = process.diagnosed.insert(path.clone(), self.generation).unwrap_or(0);
            process.changed.iter().any(|(other, generation)| other != path && *generation > last)
        };
        if was_open && others_changed && !self.has_index() {
            recheck();
        }
        let waiting = async {
            loop {
                let checked = self.server.until(|mux| match (mux.checked(key, text), mux.state()) {
                    (_, State::Failed(why)) => Some(Err(Note::unavailable(why))),
                    (Checked::No, State::Running) if !mux.holds(key, self.view) => Some(Ok(Checked::No)),
                    (Checked::No, _) if mux.text(key, self.view) == Some(text) => None,
                    (Checked::No, _) => {
                        Some(Err(Note::server_error(self.server.name(), "diagnostics", "the file changed meanwhile")))
                    }
                    (checked, _) => Some(Ok(checked)),
                });
                match checked.await? {
                    Checked::Yes(items) => return Ok(items),
                    Checked::Perhaps => recheck(),
                    Checked::No => {
                        tokio::time::sleep(TAKE_BACK_AFTER).await;
                        self.server.command(Command::Show(self.view));
                    }
                }
            }
        };
        let doing = || format!("waiting for {} to check {}", self.server.name(), path.display());
        self.clock.within(waiting).await.unwrap_or_else(|| Err(self.clock.ran_out(&doing())))
    }
}

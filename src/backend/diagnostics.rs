//! A file's diagnostics for one text of it, and the evidence that the server checks that file at all.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Server, ServerSession};
use crate::lang::{FilePosition, Source};
use crate::mux::{Checked, ClientId, Command, State, Text, View};
use crate::note::{Fault, Reply};
use crate::os::clock::Clock;
use crate::wire::{Message, code};

const PULL: &str = "textDocument/diagnostic";
/// How long another client's text may keep the server before this one is shown to it again.
const TAKE_BACK_AFTER: Duration = Duration::from_millis(250);
/// A server that has pushed nothing for this long gets the text once more.
const REMIND_AFTER: Duration = Duration::from_secs(3);

/// The errors and warnings of one file.
#[derive(Default)]
pub struct Report {
    pub diagnostics: Vec<Diagnostic>,
    /// Why the file may have errors that are not among them.
    pub unchecked: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Diagnostic {
    pub position: FilePosition,
    pub severity: Severity,
    pub message: String,
    pub code: Option<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
}

/// As LSP has it, with every field that the server sent.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Published {
    pub range: lsp_types::Range,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Value>,
    #[serde(flatten)]
    pub others: Map<String, Value>,
}

#[derive(Deserialize)]
struct Pulled {
    items: Vec<Published>,
}

impl Report {
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }
}

impl Published {
    pub fn has_code(&self, code: &str) -> bool {
        self.code.as_ref().is_some_and(|own| own == code)
    }
}

/// Answers the pull of an agent's client, which otherwise waits after each edit for a push that may never come.
pub async fn pull_for_agent(server: &Arc<Server>, client: ClientId, timeout: Duration, request: &Message) -> Message {
    let spelling: String = request.get(&["params", "textDocument", "uri"]).unwrap_or_default();
    let pulled = async {
        let own = ServerSession::unsynced(server, View::Client(client), Clock::start(timeout), &|_| {});
        own.until_running().await?;
        super::refresh_open(server);
        let (path, key) = (own.workspace.path_of(&spelling), server.mux().key(&spelling));
        // Its other files may have changed on disk without its knowing.
        let is_saved = {
            let mux = server.mux();
            mux.text(&key, View::Query(Some(client))) == mux.text(&key, View::Client(client))
        };
        let view = if is_saved { View::Query(Some(client)) } else { View::Client(client) };
        let session =
            ServerSession::connect(server, view, (vec![server.launch.root.clone()], None), &path, (own.clock, &|_| {}))
                .await?;
        let source = session.workspace.source(&path);
        session.make_ready_for(&source).await?;
        let items = session.quirks().published(&session, view, &source).await?;
        let is_current = server.mux().text(&source.key, View::Client(client)).is_none_or(|text| *text == source.text);
        Ok::<_, Fault>(is_current.then_some((source, items)))
    };
    match pulled.await {
        Ok(Some((source, items))) => {
            server.command(Command::Confirm { client, key: source.key.clone(), items: json!(items) });
            // It adds what it pulled to what was pushed, so its earlier pulls of other files are emptied.
            let mux = server.mux();
            let others = mux.documents_of(client).filter(|other| *other != spelling);
            let related: Map<_, _> = others.map(|uri| (uri.to_owned(), json!({"kind": "full", "items": []}))).collect();
            Message::response(&request.id(), json!({"kind": "full", "items": items, "relatedDocuments": related}))
        }
        Ok(None) => Message::error(&request.id(), code::CONTENT_MODIFIED, "the document has changed since"),
        Err(fault) => Message::error(&request.id(), code::REQUEST_FAILED, &fault.to_string()),
    }
}

impl ServerSession<'_> {
    /// What the server reports of an open file, and whether it would report an error there.
    #[tracing::instrument(level = "debug", skip_all, fields(path = %source.path.display()))]
    pub(super) async fn report(&self, source: &Arc<Source>, with_canary: bool) -> Reply<Report> {
        let _pin = self.open(source).await?;
        let preset = &self.server.launch.preset;
        if let Some(fence) = &preset.fence {
            return Ok(self.fenced_reports(self.view, std::slice::from_ref(source), fence).await?.remove(0));
        }
        let mut report = match self.quirks().published(self, self.view, source).await {
            Err(fault) if self.quirks().is_left_out(&fault) => {
                return self.report_unconditionally(source).await;
            }
            published => self.report_of(source, published?),
        };
        if with_canary && !report.has_errors() && !self.checks(source).await? {
            report =
                Report { diagnostics: Vec::new(), unchecked: Some(self.quirks().why_unchecked(source).to_owned()) };
        }
        Ok(Report { unchecked: report.unchecked.or(preset.unchecked.clone()), ..report })
    }

    /// For a file that a build constraint leaves out. Built so, it may have other neighbours, and so other errors.
    async fn report_unconditionally(&self, source: &Arc<Source>) -> Reply<Report> {
        let draft =
            self.draft(source.syntax.without_conditions().map(|text| (source.clone(), text)).into_iter().collect());
        let published = self.quirks().published(self, draft.view, source).await;
        let mut report =
            self.report_of(source, published.or_else(|it| if it.is_refusal() { Ok(Vec::new()) } else { Err(it) })?);
        // Its twin for the present build is still there.
        report.diagnostics.retain(|it| {
            !["redeclared", "already declared", "other declaration"].iter().any(|words| it.message.contains(words))
        });
        Ok(Report { unchecked: Some(self.quirks().why_unchecked(source).to_owned()), ..report })
    }

    pub(super) fn report_of(&self, source: &Arc<Source>, published: Vec<Published>) -> Report {
        let (counting, errors) = (self.counting(), &self.server.launch.preset.errors);
        let read = |Published { range, message, severity, code, .. }| {
            let severity = match severity {
                None | Some(1) => Severity::Error,
                Some(2) if code.as_ref().is_some_and(|code| errors.iter().any(|it| code == it)) => Severity::Error,
                Some(2) => Severity::Warning,
                Some(_) => return None,
            };
            Some(Diagnostic { position: source.at(source.offset(range.start, counting)), severity, message, code })
        };
        let real = published.into_iter().filter(|published| !self.quirks().is_invented(published, source));
        Report { diagnostics: real.filter_map(read).collect(), unchecked: None }
    }

    /// Shows the server the file with the preset's canary in it, and sees whether it objects.
    #[tracing::instrument(level = "debug", skip_all)]
    async fn checks(&self, source: &Arc<Source>) -> Reply<bool> {
        let Some(canary) = &self.server.launch.preset.canary else { return Ok(true) };
        // Each canary makes the server check anew, so one stands for as many files as it can.
        let (files, comments) = match self.quirks().is_checked_like_its_neighbours(&self.server.launch, source) {
            true => (source.path.with_file_name("*").with_extension(source.path.extension().unwrap_or_default()), 0),
            false => (source.path.clone(), source.syntax.hash_of_comments()),
        };
        if self.server.memory().process.checks.get(&files) == Some(&comments) {
            return Ok(true);
        }
        // A script may end in a line after which nothing runs.
        let lines = (0..source.lines.count()).rev().map(|line| source.lines.span(&source.text, line));
        let mut starts =
            lines.filter(|span| source.text[span.clone()].starts_with(char::is_alphabetic)).map(|span| span.start);
        let raises = source.text.find("\nraise ").map(|at| at + 1);
        for at in [Some(source.text.len()), starts.next(), raises].into_iter().flatten() {
            let text = format!("{}\n{canary}\n{}", &source.text[..at], &source.text[at..]);
            let drafted = Source::new(source.path.clone(), Some(Text::new(&text)));
            let draft = self.draft(vec![(source.clone(), text)]);
            let published = self.quirks().published(self, draft.view, &drafted).await?;
            let is_caught = |it: &Diagnostic| {
                (at..=at + canary.len()).contains(&it.position.offset) && it.message.contains("sextant")
            };
            if self.report_of(&drafted, published).diagnostics.iter().any(is_caught) {
                self.server.memory().process.checks.insert(files, comments);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// For a server that is asked, or else one that pushes. `source` is the view's text of an open file.
    pub(super) async fn pull_or_await(&self, view: View, source: &Source) -> Reply<Vec<Published>> {
        if let Some(fence) = &self.server.launch.preset.fence {
            let shown = [Source::new(source.path.clone(), Some(source.text.clone()))];
            return Ok(self.fenced(view, &shown, fence).await?.remove(0).0);
        }
        let announces = self.server.mux().supports(PULL);
        if !announces && !self.server.launch.preset.pulls_diagnostics {
            return self.pushed(view, source).await;
        }
        match self.ask_in(view, PULL, json!({"textDocument": {"uri": source.key}})).await {
            Ok(Pulled { items }) => Ok(items),
            // An older version of the server.
            Err(Fault::Unsupported { .. }) if !announces => self.pushed(view, source).await,
            Err(fault) => Err(fault),
        }
    }

    pub(super) async fn pushed(&self, view: View, source: &Source) -> Reply<Vec<Published>> {
        let Source { path, key, text, .. } = source;
        let recheck = || self.server.command(Command::Recheck { key: key.clone(), reopen: true });
        // A report from before another file changed may no longer hold. Opening has seen to that for an index.
        let others_changed = {
            let process = &mut self.server.memory().process;
            let last = process.diagnosed.insert(path.clone(), self.generation).unwrap_or(0);
            process.changed.iter().any(|(other, generation)| other != path && *generation > last)
        };
        self.server.command(Command::Show(view));
        if others_changed && !self.parses_alone() {
            recheck();
        }
        let waiting = async {
            // bash-language-server passes over the files that it gets while it starts.
            let mut patience = if self.parses_alone() { Duration::MAX } else { REMIND_AFTER };
            loop {
                let checked = self.server.until(|mux| match (mux.checked(key, text), mux.state()) {
                    (_, State::Failed(why)) => Some(Err(Fault::Unavailable(why.clone()))),
                    (Checked::No, State::Running) if !mux.holds(key, view) => Some(Ok(Checked::No)),
                    (Checked::No, _) if mux.text(key, view) == Some(text) => None,
                    (Checked::No, _) => Some(Err(self.refusal("diagnostics", "the file changed meanwhile"))),
                    (checked, _) => Some(Ok(checked)),
                });
                let Ok(checked) = tokio::time::timeout(patience, checked).await else {
                    patience = Duration::MAX;
                    recheck();
                    continue;
                };
                match checked? {
                    Checked::Yes(items) => {
                        return serde_json::from_value(items.into())
                            .map_err(|error| self.refusal("diagnostics", &error.to_string()));
                    }
                    Checked::Perhaps => recheck(),
                    Checked::No => {
                        tokio::time::sleep(TAKE_BACK_AFTER).await;
                        self.server.command(Command::Show(view));
                    }
                }
            }
        };
        self.clock.limit(&format!("waiting for {} to check {}", self.server.name(), path.display()), waiting).await
    }
}

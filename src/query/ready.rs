//! Waiting until a server can answer, by its own signals; and noticing one that lives but does not work.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::timeout;

use super::inquiry::{Inquiry, Pin};
use super::source::Source;
use super::{Note, Outcome, Server, Status};
use crate::mux::{Command, Mux, State, View};
use crate::os::process::usage;
use crate::search::database_sources;
use crate::text::clip;

/// How long work that was announced may take to begin.
const BEGIN_WITHIN: Duration = Duration::from_secs(1);
/// A server that uses no processor is hung when a simple request takes this long, or `initialize` that long.
const HUNG_AFTER: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(30));

/// Timers and garbage collection use this much processor time in a server that has nothing to do.
const IDLE_TICKS: u64 = 5;

/// What a server is busy with.
#[derive(Clone, PartialEq)]
enum Work {
    None,
    Running(String),
    /// It has made these progress tokens, and not used them yet.
    Announced(Vec<String>),
    /// It reports nothing, and has not said that it is ready.
    Unsignalled,
}

impl Inquiry<'_> {
    /// Starts the server if need be, and waits for its `initialize`.
    pub async fn until_running(&self) -> Outcome<()> {
        self.server.command(Command::Start);
        if *self.server.mux().state() != State::Running {
            (self.progress)(format!("Starting {}", self.server.name()));
        }
        let running = self.server.until(|mux| match mux.state() {
            State::Running => Some(Ok(())),
            State::Failed(why) => Some(Err(Note::unavailable(why))),
            _ => None,
        });
        let outcome = self.clock.within(running).await;
        outcome.unwrap_or_else(|| {
            Err(self.clock.ran_out(&format!("waiting for {} to answer initialize", self.server.name())))
        })
    }

    /// Opens the file of a question, and makes sure that the server has read it and has a project for it.
    pub async fn enter(&self, source: &Arc<Source>) -> Outcome<Pin> {
        self.check_database(source).await?;
        let is_new = !self.server.memory().process.seen.contains_key(&source.path);
        if is_new {
            (self.progress)(format!(
                "{} is reading {}",
                self.server.name(),
                source.path.file_name().unwrap_or_default().display()
            ));
        }
        let pin = self.open(source).await?;
        if self.probe(source).await? {
            self.restart().await?;
            self.open(source).await?;
        }
        // Servers begin to load a project when its first file opens, and report that before they answer.
        self.outline(source).await?;
        Ok(pin)
    }

    async fn restart(&self) -> Outcome<()> {
        tracing::warn!("restarting {}, which no longer works", self.server.name());
        self.server.command(Command::Restart);
        self.until_running().await
    }

    /// Whether the server's worker is dead.
    async fn probe(&self, source: &Source) -> Outcome<bool> {
        let Some(probe) = &self.preset().probe else { return Ok(false) };
        let uri = self.server.mux().uri_of(&source.key).map_or_else(|| json!(source.key), |uri| json!(uri));
        let params = probe.request.params.to_string().replace("\"$uri\"", &uri.to_string());
        let reply =
            self.try_ask(&probe.request.method, serde_json::from_str(&params).unwrap_or_default()).await?.to_string();
        if probe.orphan.is_match(&reply) {
            self.note(Note::not_in_project(Status::Complete, &source.path, &probe.mend));
        }
        Ok(probe.dead.as_ref().is_some_and(|dead| dead.is_match(&reply)))
    }

    /// After an empty answer: a server that no longer sees the symbols it saw in this same text is restarted.
    pub async fn restart_if_dead(&self, source: &Arc<Source>) -> Outcome<()> {
        let known = self.server.memory().process.outline(&source.path, source.text.hash());
        let is_blind = known.is_some_and(|known| !known.is_empty()) && self.ask_outline(source).await?.is_empty();
        if is_blind || self.probe(source).await? { self.restart().await } else { Ok(()) }
    }

    async fn check_database(&self, source: &Arc<Source>) -> Outcome<()> {
        let (preset, path) = (self.preset(), &source.path);
        if let (Some(mend), None) = (&preset.no_root, path.parent().and_then(|folder| preset.root(folder, None))) {
            // A library's file is read as part of the project that uses it.
            if self.project.has(path) {
                self.note(Note::not_in_project(Status::Partial, path, mend));
            }
        }
        let Some(kind) = &preset.database else { return Ok(()) };
        let Some(file) = self.database_for(path) else {
            if !path.ancestors().any(|folder| kind.substitutes.iter().any(|name| folder.join(name).is_file())) {
                self.server.memory().process.lacked_database.insert(path.clone());
                self.note(Note::no_database(&kind.file, path, &kind.mend));
            }
            return Ok(());
        };
        let lacked = self.server.memory().process.lacked_database.clone();
        let was_lacked = lacked.iter().any(|other| self.database_for(other).as_ref() == Some(&file));
        match self.clock.blocking("reading the compilation database", move |_| database_sources(&file)).await? {
            Err(problem) => {
                self.server.memory().process.lacked_database.insert(path.clone());
                self.note(Note::broken_database(&problem));
            }
            // It would look again only half a minute later.
            Ok(_) if was_lacked => self.restart().await?,
            Ok(listed) if kind.is_unit(path) && !listed.contains(path) => {
                self.note(Note::not_in_project(
                    Status::Complete,
                    path,
                    &format!("Unless another unit includes it, add it to the build and generate {} again", kind.file),
                ));
            }
            Ok(_) => {}
        }
        Ok(())
    }

    /// Waits for the server's running work. When that outlasts the time, the question goes on as `partial`.
    pub async fn until_ready(&self, source: &Source) {
        // Without a database there is no indexing to signal the end of.
        let has_database = |path: &Path| {
            self.database_for(path).is_some() && !self.server.memory().process.lacked_database.contains(path)
        };
        let will_signal = self.preset().database.is_none() || has_database(&source.path);
        let mut last = Work::None;
        let waiting = async {
            loop {
                let work = self.work(&self.server.mux(), will_signal);
                last = work.clone();
                let patience = match &work {
                    Work::None => return,
                    Work::Running(report) => {
                        (self.progress)(format!("{}: {report}", self.server.name()));
                        Duration::MAX
                    }
                    Work::Announced(_) => BEGIN_WITHIN,
                    Work::Unsignalled => {
                        Duration::from_secs(self.preset().ready.as_ref().map_or(0, |signal| signal.patience))
                    }
                };
                let changed = self.server.until(|mux| (self.work(mux, will_signal) != work).then_some(()));
                let before = (work == Work::Unsignalled).then(|| ticks(&self.server)).flatten();
                // A server that is computing may still be on its way to the signal.
                if timeout(patience, changed).await.is_err()
                    && before.is_none_or(|before| ticks(&self.server) <= Some(before + IDLE_TICKS))
                {
                    let process = &mut self.server.memory().process;
                    match work {
                        Work::Announced(tokens) => process.unused_tokens.extend(tokens),
                        _ => process.sends_no_signal = true,
                    }
                }
            }
        };
        if self.clock.for_waiting().within(waiting).await.is_none() {
            let work = if let Work::Running(report) = &last { report } else { "loading the project" };
            self.note(Note::still_running(self.server.name(), work));
        }
        let trouble = self.preset().ready.as_ref().and_then(|signal| signal.trouble.as_ref());
        let signalled = self.server.mux().signal().map(|(_, params)| params.clone());
        if let Some(params) =
            signalled.filter(|params| trouble.is_some_and(|trouble| trouble.is_match(&params.to_string())))
        {
            self.note(Note::badly_loaded(self.server.name(), params["message"].as_str().unwrap_or("no reason given")));
        }
    }

    pub fn is_busy(&self) -> bool {
        matches!(self.work(&self.server.mux(), false), Work::Running(_))
    }

    fn work(&self, mux: &Mux, will_signal: bool) -> Work {
        let (preset, process) = (self.preset(), &self.server.memory().process);
        let matters = |token: &str| preset.ignore_progress.as_ref().is_none_or(|ignored| !ignored.is_match(token));
        let reports: Vec<_> = mux.progress_reports().filter(|(token, _)| matters(token)).collect();
        let running: Vec<String> = reports.iter().filter_map(|(_, value)| value.map(describe)).collect();
        let announced: Vec<_> =
            reports.into_iter().map(|(token, _)| token).filter(|it| !process.unused_tokens.contains(it)).collect();
        match mux.signal() {
            _ if !running.is_empty() => Work::Running(running.join("; ")),
            _ if !announced.is_empty() => Work::Announced(announced),
            _ if matches!(mux.state(), State::Failed(_)) => Work::None,
            Some((false, _)) => Work::Running("loading the project".to_owned()),
            None if preset.ready.is_some() && will_signal && !process.sends_no_signal => Work::Unsignalled,
            _ => Work::None,
        }
    }
}

fn ticks(server: &Server) -> Option<u64> {
    usage(server.pid.load(Ordering::Relaxed)).map(|usage| usage.ticks)
}

fn describe(progress: &Value) -> String {
    let percentage = progress["percentage"].as_f64().map(|done| format!("({done:.0}%)"));
    let parts = [progress["title"].as_str(), progress["message"].as_str(), percentage.as_deref()];
    clip(&parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" "), 200)
}

/// After a question ran out of time: replaces a server that neither answers nor computes.
pub async fn replace_if_hung(server: Arc<Server>) {
    let (starts, before) = (server.mux().starts(), ticks(&server));
    let open = server.mux().open_documents().next().cloned();
    let (method, params) = match open {
        Some(uri) => ("textDocument/documentSymbol", json!({"textDocument": {"uri": uri}})),
        // LSP has every server refuse a request under `$/` that it does not know.
        None => ("$/ping", Value::Null),
    };
    let patience = if *server.mux().state() == State::Running { HUNG_AFTER.0 } else { HUNG_AFTER.1 };
    let is_silent = timeout(patience, server.ask(View::Query(None), method, params)).await.is_err();
    if is_silent && before.is_some() && ticks(&server) == before && server.mux().starts() == starts {
        tracing::warn!("restarting {}, which is hung", server.name());
        server.command(Command::Restart);
    }
}

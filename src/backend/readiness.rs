//! Waiting until a server can answer, by its own signals; and replacing one that lives but does not work.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Doubt, Inferred, Server, ServerSession, lock};
use crate::lang::Source;
use crate::mux::{Command, Mux, State, View};
use crate::note::{Fault, Reply};
use crate::os::clock::Clock;
use crate::os::process::usage;
use crate::text::clip;

/// After this many internal errors in a row for one method, the fault is taken to be the server's.
const BROKEN_AFTER: u32 = 2;
/// How long work that was announced may take to begin.
const BEGIN_WITHIN: Duration = Duration::from_secs(1);
/// A server that uses no processor is hung when a simple request takes this long, or `initialize` that long.
const HUNG_AFTER: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(30));

/// Timers and garbage collection use this much processor time in a server that has nothing to do.
pub(super) const IDLE_TICKS: u64 = 5;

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

impl ServerSession<'_> {
    /// Starts the server if need be, and waits for its `initialize`.
    pub(super) async fn until_running(&self) -> Reply<()> {
        if std::mem::take(&mut self.server.memory().process.needs_restart)
            && *self.server.mux().state() == State::Running
        {
            tracing::info!("restarting {}, whose settings or packages have changed", self.server.name());
            self.server.command(Command::Restart);
        }
        self.server.command(Command::Start);
        if *self.server.mux().state() != State::Running {
            (self.progress)(format!("Starting {}", self.server.name()));
        }
        let running = self.server.until(|mux| match mux.state() {
            State::Running => Some(Ok(())),
            State::Failed(why) => Some(Err(Fault::Unavailable(why.clone()))),
            _ => None,
        });
        let outcome =
            self.clock.limit(&format!("waiting for {} to answer initialize", self.server.name()), running).await;
        outcome.inspect_err(|fault| _ = self.recovers(fault.is_time_limit(), &false.into()))
    }

    /// Opens the file of a question, and makes sure that the server has read it and has a project for it.
    #[tracing::instrument(level = "debug", skip_all, fields(path = %source.path.display()))]
    pub(super) async fn make_ready_for(&self, source: &Arc<Source>) -> Reply<()> {
        let (preset, path) = (&self.server.launch.preset, &source.path);
        if lock(&self.held).contains_key(path) && self.was_ready() {
            return Ok(());
        }
        self.follow_inputs_of(source);
        let seen_at = self.server.memory().process.seen_at(path);
        self.catch_up().await?;
        // A library's file is read as part of the project that uses it.
        if let Some(mend) = preset.no_root.as_ref().filter(|_| self.workspace.has(path))
            && path.parent().and_then(|folder| preset.root(folder, None)).is_none()
        {
            self.doubt(Doubt::NoProject(Inferred { path: path.clone(), mend: mend.clone() }));
        }
        if !self.server.memory().process.seen.contains_key(path) {
            (self.progress)(format!(
                "{} is reading {}",
                self.server.name(),
                path.file_name().unwrap_or_default().display()
            ));
        }
        self.hold(source).await?;
        self.quirks().check_project(self, source).await?;
        // Servers begin to load a project when its first file opens, and report that before they answer.
        // They also begin to read changed files, and say so, only after they have heard of them.
        let has_news = preset.fence.is_some() && self.server.memory().process.last_change > seen_at;
        if self.known_outline(source).is_none() || has_news {
            self.touch(source).await?;
        }
        // A server that parses each file alone is ready for that file now, however far its index is.
        if !self.parses_alone() {
            self.until_ready().await;
        }
        self.quirks().check_loaded(self, source).await?;
        self.note_ready();
        Ok(())
    }

    pub(super) fn restart(&self) {
        tracing::warn!("restarting {}, which no longer works", self.server.name());
        self.server.command(Command::Restart);
    }

    /// After an empty answer: a server that no longer sees the symbols it saw in this same text is restarted.
    pub(super) async fn restart_if_blind(&self, source: &Arc<Source>) -> Reply<()> {
        if self.known_outline(source).is_some_and(|known| !known.is_empty())
            && self.ask_outline(source).await?.is_empty()
        {
            self.restart();
        }
        self.quirks().check_project(self, source).await
    }

    /// After a question has failed: replaces a server that is hung, or that keeps failing with internal errors.
    /// Returns whether the question is worth another try.
    pub fn recovers(&self, ran_out_of_time: bool, may_restart: &AtomicBool) -> bool {
        if ran_out_of_time {
            tokio::spawn(replace_if_hung(Arc::clone(&self.server)));
        }
        let errors = self.internal_errors.load(Ordering::Relaxed);
        if errors >= BROKEN_AFTER && may_restart.swap(false, Ordering::Relaxed) {
            self.restart();
            return true;
        }
        errors > 0 && may_restart.load(Ordering::Relaxed)
    }

    /// Waits for the server's running work. When that outlasts the time, the question goes on in doubt.
    pub(super) async fn until_ready(&self) {
        if let Err(busy) = self.until_idle(self.clock.for_waiting()).await {
            self.doubt(busy);
        }
        if let Some(params) = self.trouble().filter(|_| !self.is_in_trouble()) {
            let said = || params["message"].as_str().unwrap_or("no reason given").to_owned();
            let why = self.quirks().cause_of_trouble(self).await.unwrap_or_else(said);
            self.doubt(Doubt::NotLoaded { server: self.server.name().to_owned(), why });
        }
    }

    /// The signal by which the server has said that it could not load the project.
    pub(super) fn trouble(&self) -> Option<Value> {
        self.trouble_in(&self.server.mux()).cloned()
    }

    fn trouble_in<'m>(&self, mux: &'m Mux) -> Option<&'m Value> {
        let trouble = self.server.launch.preset.ready.as_ref()?.trouble.as_ref()?;
        mux.signal().map(|(_, params)| params).filter(|params| trouble.is_match(&params.to_string()))
    }

    /// Whether the server has shown in some way that it has loaded the project.
    pub(super) fn has_shown_readiness(&self) -> bool {
        let (preset, mux) = (&self.server.launch.preset, self.server.mux());
        match &preset.ready {
            Some(signal) => signal.optional || mux.signal().is_some(),
            None => preset.answers_when_ready || mux.has_finished_work(),
        }
    }

    #[tracing::instrument(level = "debug", skip_all)]
    pub(super) async fn until_idle(&self, clock: Clock) -> Result<(), Doubt> {
        let mut last = Work::None;
        let waiting = async {
            loop {
                let work = self.work(&self.server.mux());
                last = work.clone();
                let patience = match &work {
                    Work::None => return,
                    Work::Running(report) => {
                        (self.progress)(format!("{}: {report}", self.server.name()));
                        Duration::MAX
                    }
                    Work::Announced(_) => BEGIN_WITHIN,
                    Work::Unsignalled => Duration::from_secs(
                        self.server.launch.preset.ready.as_ref().map_or(0, |signal| signal.patience),
                    ),
                };
                let changed = self.server.until(|mux| (self.work(mux) != work).then_some(()));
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
        if clock.within(waiting).await.is_some() {
            return Ok(());
        }
        let work = if let Work::Running(report) = last { report } else { "loading the project".to_owned() };
        Err(Doubt::Busy { server: self.server.name().to_owned(), work })
    }

    pub(super) fn is_busy(&self) -> bool {
        matches!(self.work(&self.server.mux()), Work::Running(_))
    }

    fn work(&self, mux: &Mux) -> Work {
        let (preset, process) = (&self.server.launch.preset, &self.server.memory().process);
        let matters = |token: &str| preset.ignore_progress.as_ref().is_none_or(|ignored| !ignored.is_match(token));
        let reports: Vec<_> = mux.progress_reports().filter(|(token, _)| matters(token)).collect();
        let running: Vec<String> = reports.iter().filter_map(|(_, value)| value.map(describe)).collect();
        let announced: Vec<_> =
            reports.into_iter().map(|(token, _)| token).filter(|it| !process.unused_tokens.contains(it)).collect();
        let keeps_trouble = preset.ready.as_ref().is_some_and(|signal| signal.keeps_trouble);
        match mux.signal() {
            // No wait can make the answer complete.
            _ if keeps_trouble && (self.is_in_trouble() || self.trouble_in(mux).is_some()) => Work::None,
            _ if !running.is_empty() => Work::Running(running.join("; ")),
            _ if !announced.is_empty() => Work::Announced(announced),
            _ if matches!(mux.state(), State::Failed(_)) => Work::None,
            Some((false, _)) => Work::Running("loading the project".to_owned()),
            None if preset.ready.is_some() && !process.sends_no_signal => Work::Unsignalled,
            _ => Work::None,
        }
    }
}

pub(super) fn ticks(server: &Server) -> Option<u64> {
    usage(server.pid.load(Ordering::Relaxed)).map(|usage| usage.ticks)
}

fn describe(progress: &Value) -> String {
    let percentage = progress["percentage"].as_f64().map(|done| format!("({done:.0}%)"));
    let parts = [progress["title"].as_str(), progress["message"].as_str(), percentage.as_deref()];
    clip(&parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" "), 200)
}

/// After a question ran out of time: replaces a server that neither answers nor computes.
async fn replace_if_hung(server: Arc<Server>) {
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

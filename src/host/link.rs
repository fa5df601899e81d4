//! A front end's way to the host: the daemon where there can be one, else a host of its own.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::time::{Instant, timeout};

use super::exchange::{Failure, PROMPTLY, converse};
use super::protocol::{Opening, Status};
use super::registry::Host;
use super::usage::Limits;
use super::watchdog::Watchdog;
use super::{connection, daemon, lock};
use crate::check::{self, Outcome};
use crate::config::{Home, Settings};
use crate::edit;
use crate::os::socket::{Connection, Reader, Runtime, Writer};
use crate::query::{Answer, Asker, Question};
use crate::search::{Engine, Found, Request, Scope};

/// How often a call is repeated because the daemon went away under it.
const MAX_TRIES: usize = 3;
const SEARCH_WITHIN: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Link {
    own: OnceLock<Arc<Host>>,
}

impl Link {
    pub fn new() -> Self {
        Self::default()
    }

    /// Dropping the future cancels the question.
    pub async fn query(&self, mut asker: Asker, question: Question, progress: impl FnMut(String) + Send) -> Answer {
        let progress = Mutex::new(progress);
        let progress = |line| lock(&progress)(line);
        match self.ask(&mut asker, |asker| Opening::Query { asker, question: question.clone() }, &progress).await {
            Ok(answer) => answer,
            Err(Ok(host)) => host.answer(asker, question, progress, std::convert::identity).await,
            Err(Err(why)) => Answer::undelivered(&question, &why),
        }
    }

    /// Dropping the future cancels the check.
    pub async fn check(
        &self,
        mut asker: Asker,
        request: check::Request,
        progress: impl FnMut(String) + Send,
    ) -> Outcome {
        let progress = Mutex::new(progress);
        let progress = |line| lock(&progress)(line);
        match self.ask(&mut asker, |asker| Opening::Check { asker, request: request.clone() }, &progress).await {
            Ok(outcome) => outcome,
            Err(Ok(host)) => host.check(asker, request, progress).await,
            Err(Err(why)) => Outcome::undelivered(&request, &why),
        }
    }

    pub async fn impact(
        &self,
        mut asker: Asker,
        request: crate::impact::Request,
        progress: impl FnMut(String) + Send,
    ) -> crate::impact::Outcome {
        let progress = Mutex::new(progress);
        let progress = |line| lock(&progress)(line);
        match self.ask(&mut asker, |asker| Opening::Impact { asker, request: request.clone() }, &progress).await {
            Ok(outcome) => outcome,
            Err(Ok(host)) => host.impact(asker, request, progress).await,
            Err(Err(why)) => crate::impact::Outcome::undelivered(&why),
        }
    }

    /// Plans a write, and writes nothing.
    pub async fn plan(
        &self,
        mut asker: Asker,
        request: edit::Request,
        progress: impl FnMut(String) + Send,
    ) -> edit::Outcome {
        let progress = Mutex::new(progress);
        let progress = |line| lock(&progress)(line);
        match self.ask(&mut asker, |asker| Opening::Plan { asker, request: request.clone() }, &progress).await {
            Ok(outcome) => outcome,
            Err(Ok(host)) => host.plan(asker, request, progress).await,
            Err(Err(why)) => edit::Outcome::undelivered(&why),
        }
    }

    /// Writes a plan in this process, once, and for an asker confirms it by a check. A write that has begun is not cancelled.
    pub async fn apply(
        &self,
        asker: Option<Asker>,
        mut outcome: edit::Outcome,
        (force, home): (bool, &Home),
        progress: impl FnMut(String) + Send,
    ) -> edit::Outcome {
        let state = home.state.clone();
        let writing =
            tokio::task::spawn_blocking(move || (edit::apply(&mut outcome, force, state.as_deref()), outcome));
        let Ok((written, mut outcome)) = writing.await else { return edit::Outcome::undelivered(super::OWN_FAULT) };
        let Some((asker, written)) = asker.zip(written) else { return outcome };
        let check = self.check(asker, written.request.clone(), progress).await;
        let confirming = tokio::task::spawn_blocking(move || {
            edit::confirm(&mut outcome, written, check);
            outcome
        });
        confirming.await.unwrap_or_else(|_| edit::Outcome::undelivered(super::OWN_FAULT))
    }

    /// The daemon's reply; else the host that must give one in its place, or why there is none.
    /// What a lost daemon took is taken from the asker's time.
    async fn ask<T: DeserializeOwned>(
        &self,
        asker: &mut Asker,
        opening: impl Fn(Asker) -> Opening,
        progress: &(dyn Fn(String) + Sync),
    ) -> Result<T, Result<&Arc<Host>, String>> {
        let end = Instant::now() + asker.timeout;
        for _ in 0..MAX_TRIES {
            match self.call(&opening(asker.clone()), asker.timeout + PROMPTLY, progress).await {
                Ok(reply) => return Ok(reply),
                Err(Failure::Absent(why)) => return Err(Ok(self.own(&why))),
                Err(Failure::Final(why)) => return Err(Err(why)),
                Err(Failure::Lost) => asker.timeout = end.saturating_duration_since(Instant::now()),
            }
        }
        Err(Err(lost()))
    }

    /// Only a daemon can remember a conversation from one event to the next, or else a host that this link keeps.
    pub async fn hook(&self, asker: Asker, event: crate::hook::Event) -> Result<crate::hook::Reply, String> {
        if let Some(host) = self.own.get() {
            return host.hook(asker, event).await;
        }
        let (limit, opening) = (event.budget + PROMPTLY, Opening::Hook { asker, event });
        for _ in 0..MAX_TRIES {
            match self.call(&opening, limit, &|_| {}).await {
                Ok(told) => return told,
                Err(Failure::Absent(why)) => return Err(format!("no daemon can run, because {why}")),
                Err(Failure::Final(why)) => return Err(why),
                Err(Failure::Lost) => {}
            }
        }
        Err(lost())
    }

    pub async fn search(&self, scope: &Scope, request: &Request) -> Result<Found, String> {
        let opening = Opening::Search { scope: scope.clone(), request: request.clone() };
        for _ in 0..MAX_TRIES {
            match self.call(&opening, SEARCH_WITHIN, &|_| {}).await {
                Ok(found) => return found,
                Err(Failure::Absent(why)) => {
                    return connection::search(self.own(&why), scope.clone(), request.clone()).await;
                }
                Err(Failure::Final(why)) => return Err(why),
                Err(Failure::Lost) => {}
            }
        }
        Err(lost())
    }

    /// Ends the servers that it had to run itself.
    pub async fn close(&self) {
        if let Some(host) = self.own.get() {
            host.close().await;
        }
    }

    fn own(&self, why: &str) -> &Arc<Host> {
        self.own.get_or_init(|| {
            warn_unshared(why);
            Host::new(Engine::cold(), false, Some(Limits::of(&Settings::load(&std::env::temp_dir(), None)))).kept_up()
        })
    }

    async fn call<T: DeserializeOwned>(
        &self,
        opening: &Opening,
        limit: Duration,
        progress: &(dyn Fn(String) + Sync),
    ) -> Result<T, Failure> {
        if self.own.get().is_some() {
            return Err(Failure::Absent(String::new()));
        }
        let runtime = Runtime::open().map_err(|error| Failure::Absent(error.to_string()))?;
        let stream = match runtime.connect_async().await {
            Ok(stream) => stream,
            Err(_) => {
                let place = runtime.clone();
                let started = tokio::task::spawn_blocking(move || daemon::ensure(&place)).await;
                started.unwrap_or_else(|error| Err(error.to_string())).map_err(Failure::Absent)?;
                runtime.connect_async().await.map_err(|_| Failure::Lost)?
            }
        };
        timeout(limit, exchange(stream, opening, progress))
            .await
            .unwrap_or_else(|_| Err(Failure::Final(silent(&runtime))))
    }
}

pub fn warn_unshared(why: &str) {
    tracing::warn!(
        "no daemon can run, so this process shares no server: {why}. SEXTANT_RUNTIME_DIR can name another folder."
    );
}

fn lost() -> String {
    format!("the daemon ended {MAX_TRIES} times during this call; `sextant status` says where its log is")
}

fn silent(runtime: &Runtime) -> String {
    format!("the daemon does not answer; its process id is in {}", runtime.file("log").display())
}

async fn exchange<T: DeserializeOwned>(
    Connection { stream, daemon }: Connection<(Reader, Writer)>,
    opening: &Opening,
    progress: &(dyn Fn(String) + Sync),
) -> Result<T, Failure> {
    Watchdog::new(daemon).during(converse(stream, opening.frame().map_err(Failure::Final)?, progress)).await
}

/// Starts no daemon.
pub async fn status() -> Result<Status, String> {
    let runtime = Runtime::open().map_err(|error| format!("the runtime folder cannot be used: {error}"))?;
    let log = Some(runtime.file("log").display().to_string());
    let Ok(stream) = runtime.connect_async().await else { return Ok(Status { log, ..Status::default() }) };
    match timeout(PROMPTLY, exchange(stream, &Opening::Status, &|_| {})).await.map_err(|_| silent(&runtime))? {
        Ok(status) => Ok(Status { log, ..status }),
        Err(_) => Ok(Status { log, ..Status::default() }),
    }
}

/// Returns, with whether there was a daemon, once it and its servers have ended.
pub async fn stop() -> Result<bool, String> {
    let Ok(runtime) = Runtime::open() else { return Ok(false) };
    let had_earlier = super::upgrade::stop_earlier(&runtime).await;
    let Ok(stream) = runtime.connect_async().await else { return Ok(had_earlier) };
    let stopped = stream.daemon;
    let is_next = |connection: Connection<_>| stopped.is_none() || connection.daemon != stopped;
    let stopping = async {
        _ = exchange::<()>(stream, &Opening::Stop, &|_| {}).await;
        // A client that is still at work may start the next daemon at once.
        while super::upgrade::is_locked(&runtime) && !runtime.connect_async().await.is_ok_and(is_next) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    timeout(2 * PROMPTLY, stopping).await.map(|()| true).map_err(|_| silent(&runtime))
}

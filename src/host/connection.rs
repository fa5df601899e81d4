//! One front end's connection, by what its first message asks for.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio_util::codec::FramedRead;

use super::capacity::is_outdone_by;
use super::outlet::Outlet;
use super::protocol::{DaemonStatus, Greeting, Opening, PROGRESS, REFUSED, STOPPED, Status};
use super::registry::Host;
use super::session::Session;
use crate::os::socket::{Reader, Writer};
use crate::os::threads::blocking;
use crate::query::Servers;
use crate::search::{Found, Request, Scope};
use crate::wire::{Framer, Message};

/// How long the last messages may take to reach a peer that is leaving.
const FLUSH_WITHIN: Duration = Duration::from_secs(5);

/// Returns whether the connection did work, which puts off the daemon's leaving.
pub async fn serve(host: Arc<Host>, reader: Reader, writer: Writer, refusal: Option<String>) -> bool {
    let mut frames = FramedRead::with_capacity(reader, Framer::default(), 64 << 10);
    let (outlet, writing) = Outlet::new(writer);
    let mut writing = tokio::spawn(writing);
    let greeting = frames.next().await.and_then(|body| Message::parse(body.ok()?).ok()?.get::<Greeting>(&["params"]));
    let outdoes = greeting.as_ref().is_some_and(|greeting| is_outdone_by(greeting.open_files));
    let opening = greeting.map(|greeting| greeting.opening);
    let is_work = !matches!(opening, None | Some(Opening::Status));
    let respond = |result: Value| _ = outlet.push(Message::response(&0.into(), result), None);
    let progress =
        |line: String| _ = outlet.push(Message::notification(PROGRESS, json!([line])), Some(PROGRESS.into()));
    let work = async {
        match opening {
            None => {}
            Some(Opening::Status) => {
                let daemon = DaemonStatus {
                    pid: std::process::id(),
                    version: env!("CARGO_PKG_VERSION").to_owned(),
                    memory_budget: host.limits.and_then(|limits| limits.memory),
                };
                respond(json!(Status { daemon: Some(daemon), servers: host.statuses().await, log: None }));
            }
            Some(Opening::Stop) => host.stopping.cancel(),
            // The connection ends once the daemon no longer listens, and the front end then starts its own.
            Some(_) if outdoes => {
                host.outdone.cancel();
                std::future::pending().await
            }
            Some(_) if refusal.is_some() => _ = outlet.push(Message::notification(REFUSED, json!([refusal])), None),
            Some(Opening::Attach { asker, words, directory }) => {
                Session::run(&host, &outlet, &mut frames, asker, &words, &directory).await
            }
            Some(Opening::Query { asker, question }) => {
                let reply = |answer| Message::response(&0.into(), json!(answer));
                // The end of the stream cancels the work.
                tokio::select! {
                    reply = host.answer(asker, question, progress, reply) => { _ = outlet.push(reply, None); }
                    _ = frames.next() => {}
                }
            }
            Some(Opening::Check { asker, request }) => tokio::select! {
                outcome = host.check(asker, request, progress) => respond(json!(outcome)),
                _ = frames.next() => {}
            },
            Some(Opening::Impact { asker, request }) => tokio::select! {
                outcome = host.impact(asker, request, progress) => respond(json!(outcome)),
                _ = frames.next() => {}
            },
            Some(Opening::Plan { asker, request }) => tokio::select! {
                outcome = host.plan(asker, request, progress) => respond(json!(outcome)),
                _ = frames.next() => {}
            },
            Some(Opening::Hook { asker, event }) => tokio::select! {
                told = host.hook(asker, event) => respond(json!(told)),
                _ = frames.next() => {}
            },
            Some(Opening::Search { scope, request }) => tokio::select! {
                found = search(&host, scope, request) => respond(json!(found)),
                _ = frames.next() => {}
            },
        }
    };
    if host.stopping.run_until_cancelled(work).await.is_none() {
        outlet.push(Message::notification(STOPPED, Value::Null), None);
    }
    drop((outlet, frames));
    _ = tokio::time::timeout(FLUSH_WITHIN, &mut writing).await;
    writing.abort();
    is_work
}

/// Dropping the future stops the search.
pub async fn search(host: &Host, scope: Scope, request: Request) -> Result<Found, String> {
    let engine = host.engine().clone();
    blocking(move |stop| engine.search(&scope, &request, stop)).await
}

//! One run of a server's program, from its start to the last of its children.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use serde_json::Value;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, Command};
use tokio::runtime::Handle;
use tokio::sync::{Notify, oneshot};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::codec::FramedRead;

use super::outlet::Outlet;
use crate::backend::{Server, arguments_of};
use crate::mux::Event;
use crate::os::process::{Pipes, ProcessTree};
use crate::os::socket::Reader;
use crate::wire::{Frame, Framer, Kind, Message};

/// How much of stderr an error shows.
const TAIL_BYTES: usize = 2000;
/// How long one sign of a process's end waits for the others: its exit status and its last output.
const LAST_WORDS: Duration = Duration::from_millis(300);
/// How long a server has to leave by itself, which lets it remove its temporary files.
const FAREWELL: Duration = Duration::from_secs(1);
/// The same for a process that a check waits to end. clangd removes its files at once, and would then stay for seconds
/// to finish an index of the standard library.
const BRIEF_FAREWELL: Duration = Duration::from_millis(100);
/// The machine gives no request this id.
const SHUTDOWN_ID: i64 = 0;

pub struct Process {
    outlet: Outlet,
    reporter: Reporter,
    dismiss: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

/// Feeds one process's events to the machine, until the machine has moved on to the next.
#[derive(Clone)]
struct Reporter {
    server: Arc<Server>,
    start: u32,
    has_shut_down: Arc<Notify>,
    relay: Handle,
}

impl Process {
    /// `start` counts the server's processes. A failure reaches the machine as an exit.
    /// Its pipes and tasks belong to the runtime that the caller has entered.
    pub fn spawn(server: &Arc<Server>, start: u32) -> Option<Self> {
        let (launch, reporter) = (
            &server.launch,
            Reporter { server: server.clone(), start, has_shut_down: Arc::default(), relay: Handle::current() },
        );
        let spawned = launch.program.clone().and_then(|program| {
            let mut command = Command::new(&program);
            // An editor's server builds where the editor expects it to.
            let env = if launch.is_clients { launch.env.clone() } else { launch.private_environment() };
            command.args(arguments_of(launch)).current_dir(&launch.directory).env_clear().envs(env);
            command.envs(server.environment());
            ProcessTree::spawn(command).map_err(|error| match launch.directory.is_dir() {
                true => format!("{} could not be started: {error}", program.display()),
                false => {
                    format!("{} could not be started: its folder {} is gone", server.name(), launch.directory.display())
                }
            })
        });
        let (tree, Pipes { stdin, stdout, stderr }) =
            spawned.map_err(|why| reporter.clone().report_exit_soon(why)).ok()?;
        tracing::info!(pid = tree.pid(), root = %launch.root.display(), "started {}", launch.command.join(" "));
        server.pid.store(tree.pid().unwrap_or(0), Ordering::Relaxed);
        let ((outlet, writing), (dismiss, dismissed)) = (Outlet::new(Box::new(stdin)), oneshot::channel());
        let task = tokio::spawn(reporter.clone().supervise(tree, tokio::spawn(writing), stdout, stderr, dismissed));
        Some(Self { outlet, reporter, dismiss, task })
    }

    pub fn write(&self, frame: Frame) {
        if !self.outlet.push(frame, None) {
            self.reporter
                .clone()
                .report_exit_soon(format!("{} stopped reading its input", self.reporter.server.name()));
        }
    }

    /// Asks it to leave, unless a client has, and kills what is left. The task ends when nothing is.
    pub fn end(self, was_asked: bool) -> JoinHandle<()> {
        let Self { outlet, reporter, dismiss, mut task } = self;
        _ = dismiss.send(());
        if was_asked {
            return task;
        }
        outlet.push(Message::request(&SHUTDOWN_ID.into(), "shutdown", Value::Null), None);
        tokio::spawn(async move {
            tokio::select! {
                _ = timeout(FAREWELL / 2, reporter.has_shut_down.notified()) => {}
                _ = &mut task => return,
            }
            outlet.push(Message::notification("exit", Value::Null), None);
            drop(outlet);
            _ = task.await;
        })
    }
}

impl Reporter {
    fn report(&self, event: Event) {
        self.server.feed_if(|mux| mux.starts() == self.start, event);
    }

    /// For what comes of an effect, while the machine's other effects are still to be carried out.
    fn report_exit_soon(self, why: String) {
        self.relay.clone().spawn(async move { self.report(Event::Exited(why)) });
    }

    async fn supervise(
        self,
        mut tree: ProcessTree,
        mut writing: JoinHandle<std::io::Result<()>>,
        stdout: Reader,
        stderr: ChildStderr,
        dismissed: oneshot::Receiver<()>,
    ) {
        let (pid, name, mut tail) = (tree.pid().unwrap_or(0), self.server.name(), Vec::new());
        // On a task of its own, like the writing, so that the relay polls nothing else for each message.
        let mut reading = tokio::spawn(self.clone().read(stdout));
        let (mut fault, mut is_dismissed) = (None, false);
        let farewell = if self.server.is_private() { BRIEF_FAREWELL } else { FAREWELL };
        let status = {
            let (mut writing, mut complaints) = ((&mut writing).fuse(), pin!(keep_tail(stderr, &mut tail).fuse()));
            let mut dismissed = dismissed.fuse();
            let mut last_moment = pin!(futures_util::future::Fuse::terminated());
            let status = loop {
                let patience = tokio::select! {
                    biased;
                    _ = &mut dismissed => {
                        is_dismissed = true;
                        farewell
                    }
                    status = tree.wait() => break status.ok(),
                    read = &mut reading, if fault.is_none() => {
                        fault = Some(read.ok().flatten());
                        LAST_WORDS
                    }
                    written = &mut writing => if matches!(written, Ok(Ok(()))) { farewell } else { LAST_WORDS },
                    () = &mut complaints => continue,
                    () = &mut last_moment => break None,
                };
                last_moment.set(tokio::time::sleep(patience).fuse());
            };
            tree.kill().await;
            if fault.is_none() {
                fault = timeout(LAST_WORDS, &mut reading).await.ok().and_then(Result::ok);
            }
            if !futures_util::future::FusedFuture::is_terminated(&*complaints) {
                _ = timeout(LAST_WORDS, complaints).await;
            }
            status
        };
        reading.abort();
        writing.abort();
        _ = self.server.pid.compare_exchange(pid, 0, Ordering::Relaxed, Ordering::Relaxed);
        if is_dismissed {
            return;
        }
        let mut why = match (fault.flatten(), status) {
            (Some(fault), Some(status)) => format!("{name} broke the protocol ({fault}) and ended with {status}"),
            (Some(fault), None) => format!("{name} broke the protocol: {fault}"),
            (None, Some(status)) => format!("{name} ended with {status}"),
            (None, None) => format!("{name} closed its input or output"),
        };
        if !tail.trim_ascii().is_empty() {
            why = format!("{why}. Its last output:\n{}\n", String::from_utf8_lossy(tail.trim_ascii()));
        }
        if !self.server.mux().is_closing() {
            tracing::warn!("{why}");
        }
        self.report(Event::Exited(why));
    }

    /// Returns what was wrong with the stream, if anything.
    async fn read(self, stdout: Reader) -> Option<String> {
        let mut frames = FramedRead::with_capacity(stdout, Framer::default(), 64 << 10);
        loop {
            match frames.next().await?.map_err(|error| error.to_string()).and_then(Message::parse) {
                Ok(message) if message.kind() == Kind::Response && message.id() == SHUTDOWN_ID.into() => {
                    self.has_shut_down.notify_one()
                }
                Ok(message) => self.report(Event::Server(message)),
                Err(fault) => return Some(fault),
            }
        }
    }
}

async fn keep_tail(mut stderr: ChildStderr, tail: &mut Vec<u8>) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
        tracing::debug!(target: "sextant::stderr", "{}", String::from_utf8_lossy(buffer[..length].trim_ascii_end()));
        tail.extend_from_slice(&buffer[length.saturating_sub(TAIL_BYTES)..length]);
        tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
        tokio::task::yield_now().await;
    }
}

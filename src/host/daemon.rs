//! The per-user daemon: starting it, being it, and leaving when idle.

use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::Instant;

use super::capacity::{MAX_CONNECTIONS, WANTED_OPEN_FILES};
use super::connection;
use super::registry::Host;
use super::upgrade::is_locked;
use super::usage::Limits;
use crate::config::Settings;
use crate::os::process::{allow_open_files, detach, leave_session, most_open_files, terminated};
use crate::os::socket::{Listener, Reader, Runtime, Writer};
use crate::search::Engine;

/// With fewer, a daemon could be unable even to hear that a better one can be started.
const LEAST_OPEN_FILES: u64 = 128;
/// How long a front end with a low limit on open files leaves it to others to start the next daemon.
const HOLD_BACK: Duration = Duration::from_millis(300);
/// How often a daemon checks that it can still be reached, with servers and without.
const CHECK_EVERY: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(4));
/// How long a front end waits for a daemon that holds the lock and does not listen.
const START_WITHIN: Duration = Duration::from_secs(5);
/// The daemon's one line on stdout is one of these, or why it cannot run.
const READY: &str = "ready";
const TAKEN: &str = "taken";

/// Returns once a daemon listens, or says why none can.
pub fn ensure(runtime: &Runtime) -> Result<(), String> {
    let deadline = std::time::Instant::now() + START_WITHIN;
    let open_files = most_open_files();
    if open_files < LEAST_OPEN_FILES {
        return Err(format!("this process may open only {open_files} files, and a daemon needs {LEAST_OPEN_FILES}"));
    }
    let mut holds_back = false;
    while let Err(error) = runtime.connect() {
        if error.kind() == std::io::ErrorKind::PermissionDenied {
            return Err(format!("this process may not connect to the daemon's socket, as in a sandbox: {error}"));
        }
        if std::time::Instant::now() > deadline {
            return Err(format!("another process holds {} and does not answer", runtime.file("lock").display()));
        }
        // Whoever holds the lock is about to listen, or about to leave.
        if is_locked(runtime) {
            holds_back = open_files < WANTED_OPEN_FILES;
        } else if std::mem::take(&mut holds_back) {
            std::thread::sleep(HOLD_BACK);
        } else if start()? == READY {
            continue;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(())
}

/// Through a go-between that ends at once, so that the daemon is nobody's child and no caller's clean-up reaches it.
fn start() -> Result<String, String> {
    let started = own_command(&["daemon", "--detach"]).and_then(|mut command| {
        let mut between = command.stdout(Stdio::piped()).spawn()?;
        let mut line = String::new();
        between.stdout.take().map(|stdout| BufReader::new(stdout).read_line(&mut line)).transpose()?;
        between.wait().map(|_| line)
    });
    match started.map_err(|error| format!("it could not be started: {error}"))?.trim_end() {
        "" => Err("it ended at once".to_owned()),
        line @ (READY | TAKEN) => Ok(line.to_owned()),
        why => Err(why.to_owned()),
    }
}

/// The go-between.
pub fn detach_daemon() -> std::io::Result<()> {
    own_command(&["daemon"])?.spawn().map(drop)
}

fn own_command(arguments: &[&str]) -> std::io::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    detach(command.args(arguments).stdin(Stdio::null()).stderr(Stdio::null()));
    Ok(command)
}

pub async fn run_daemon() {
    leave_session();
    // macOS starts with 256.
    allow_open_files(WANTED_OPEN_FILES);
    let say = |line: &str| _ = writeln!(std::io::stdout(), "{line}");
    let (runtime, lock, listener) = match claim() {
        Ok(Some(claimed)) => claimed,
        Ok(None) => return say(TAKEN),
        Err(error) => return say(&error.to_string()),
    };
    let claimed = runtime.identity();
    super::log::log_to_file(runtime.file("log"));
    let settings = Settings::load(&runtime.folder, None);
    // The starter's folder must stay free to unmount or delete.
    _ = std::env::set_current_dir(&runtime.folder);
    let host =
        Host::new(Engine::new(settings.index, runtime.file("markers")), true, Some(Limits::of(&settings))).kept_up();
    say(READY);
    tracing::info!(pid = std::process::id(), "the daemon has started");
    tokio::spawn(super::upgrade::retire_earlier(runtime.clone()));
    let mut connections = JoinSet::new();
    let gives_way = tokio::select! {
        () = accept(&host, &listener, &mut connections, settings.idle) => None,
        () = host.stopping.cancelled() => None,
        () = terminated() => None,
        () = host.outdone.cancelled() => Some("a front end has a higher limit on open files"),
        () = until_unreachable(&host, &runtime, claimed) => Some("its socket or lock was deleted"),
    };
    if runtime.identity()[1] == claimed[1] {
        runtime.remove_socket();
    }
    drop(listener);
    if let Some(why) = gives_way {
        tracing::warn!("the daemon is leaving, because {why}");
        // Without a word of a stop, each front end moves to the next daemon, as after a crash.
        connections.shutdown().await;
    }
    let farewells =
        tokio::time::timeout(Duration::from_secs(1), async { while connections.join_next().await.is_some() {} });
    _ = tokio::join!(host.close(), farewells);
    tracing::info!("the daemon has ended");
    // `sextant stop` waits on the lock, which must not be free before the process is gone.
    std::mem::forget(lock);
}

/// `None` when another daemon has the lock.
fn claim() -> std::io::Result<Option<(Runtime, File, Listener)>> {
    let runtime = Runtime::open()?;
    let named =
        |error: std::io::Error| std::io::Error::new(error.kind(), format!("{}: {error}", runtime.folder.display()));
    // Windows cannot lock a file that is open only for appending.
    let lock = File::options().create(true).write(true).truncate(false).open(runtime.file("lock")).map_err(named)?;
    match lock.try_lock() {
        Ok(()) => {
            // For the systems that do not name a socket's peer.
            _ = lock.set_len(0).and_then(|()| writeln!(&lock, "{}", std::process::id()));
            Ok(Some((runtime.clone(), lock, runtime.listen().map_err(named)?)))
        }
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(named(error)),
    }
}

async fn until_unreachable(host: &Host, runtime: &Runtime, claimed: [Option<(u64, u64)>; 2]) {
    while runtime.identity() == claimed {
        match host.has_servers() {
            true => tokio::time::sleep(CHECK_EVERY.0).await,
            false => _ = tokio::time::timeout(CHECK_EVERY.1, host.until_has_servers_is(true)).await,
        }
    }
}

/// Returns when nothing has used the daemon for `idle`.
async fn accept(host: &Arc<Host>, listener: &Listener, connections: &mut JoinSet<bool>, idle: Duration) {
    // However short `idle` is, whoever started the daemon gets to connect.
    let mut leave_at = Instant::now() + idle.max(Duration::from_secs(1));
    loop {
        let unused = async {
            tokio::time::sleep_until(leave_at).await;
            host.until_has_servers_is(false).await;
        };
        tokio::select! {
            biased;
            Some(was_work) = connections.join_next() => {
                if was_work.unwrap_or(true) {
                    leave_at = Instant::now() + idle;
                }
            }
            accepted = listener.accept() => match accepted {
                Ok(arrival) => {
                    let refusal = (connections.len() >= MAX_CONNECTIONS).then(|| format!("the daemon is at its limit of {MAX_CONNECTIONS} clients"));
                    connections.spawn(receive(host.clone(), arrival, refusal));
                }
                Err(error) => {
                    tracing::warn!("a connection was not accepted: {error}");
                    // Out of file descriptors, the next try would fail at once too.
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
            },
            () = unused, if connections.is_empty() => return,
        }
    }
}

/// Returns whether the connection did work.
async fn receive(
    host: Arc<Host>,
    arrival: impl Future<Output = std::io::Result<(Reader, Writer)>>,
    refusal: Option<String>,
) -> bool {
    match arrival.await {
        Ok((reader, writer)) => connection::serve(host, reader, writer, refusal).await,
        Err(error) => {
            tracing::warn!("a connection was dropped: {error}");
            false
        }
    }
}

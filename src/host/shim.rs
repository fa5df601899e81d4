//! `sextant proxy`: an LSP client's stdio, joined to a host by two blocking threads.

use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use tokio_util::io::SyncIoBridge;

use super::journal::Journal;
use super::link::warn_unshared;
use super::protocol::{Opening, REFUSED, STOPPED};
use super::registry::Host;
use super::watchdog::{self, Watchdog};
use super::{connection, daemon, lock, session};
use crate::config::Settings;
use crate::os::process::raw_stdio;
use crate::os::socket::{BlockingReader, BlockingWriter, Connection, Runtime};
use crate::query::Asker;
use crate::search::{Engine, Scope};
use crate::wire::{Frame, Id, Kind, Message, code, read_body};

/// How long answers are still passed on after the client has finished.
const DRAIN_WITHIN: Duration = Duration::from_secs(3);
/// After losing this many daemons in a row, the shim runs its servers itself.
const MAX_LOSSES: u32 = 3;
const BUFFER_BYTES: usize = 64 << 10;

struct Shim {
    words: Vec<String>,
    directory: PathBuf,
    /// Made once `initialize` has named the root.
    opening: OnceLock<Frame>,
    upstream: Mutex<Upstream>,
    journal: Mutex<Journal>,
    /// Signalled for an answer only once the client has finished, since each signal is a system call.
    answered: Condvar,
    is_draining: AtomicBool,
    stdout: Mutex<File>,
    end: mpsc::Sender<Result<(), String>>,
}

struct Upstream {
    share: bool,
    /// Absent before `initialize`, and after `sextant stop`.
    writer: Option<BlockingWriter>,
    losses: u32,
    /// The thread of a host in this process.
    own_host: Option<JoinHandle<()>>,
    is_finished: bool,
}

/// Relays until the client leaves. `words` name the servers, as on the command line.
pub fn proxy(words: Vec<String>, directory: PathBuf, share: bool) -> Result<(), String> {
    let (stdin, stdout) = raw_stdio().map_err(|error| format!("stdin and stdout cannot be used: {error}"))?;
    let (end, ended) = mpsc::channel();
    let upstream = Mutex::new(Upstream { share, writer: None, losses: 0, own_host: None, is_finished: false });
    let (opening, journal, answered, is_draining) = Default::default();
    let shim = Arc::new(Shim {
        words,
        directory,
        opening,
        upstream,
        journal,
        answered,
        is_draining,
        stdout: Mutex::new(stdout),
        end,
    });
    let reader = shim.clone();
    std::thread::spawn(move || reader.end.send(reader.relay_client(stdin)));
    let outcome = ended.recv().unwrap_or(Ok(()));
    let why = outcome.as_ref().err().map_or("the client closed the connection first", String::as_str).to_owned();
    // A client that has stopped reading must not keep the process, so the farewell is on a thread that may never end.
    let (done, finished) = mpsc::channel();
    std::thread::spawn(move || {
        shim.finish(&why);
        _ = done.send(());
    });
    _ = finished.recv_timeout(2 * DRAIN_WITHIN);
    outcome
}

impl Shim {
    fn relay_client(self: &Arc<Self>, stdin: File) -> Result<(), String> {
        let mut stdin = BufReader::with_capacity(BUFFER_BYTES, stdin);
        while let Some(body) =
            read_body(&mut stdin).map_err(|error| format!("the client broke the protocol: {error}"))?
        {
            // An editor may send a file's stray bytes as they are, and servers drop such a message.
            let mended = str::from_utf8(&body).is_err().then(|| String::from_utf8_lossy(&body).into_owned().into());
            let message = match Message::parse(mended.unwrap_or(body)) {
                Ok(message) => message,
                Err(why) => {
                    self.tell(Message::error(&Id::null(), code::PARSE_ERROR, &why));
                    continue;
                }
            };
            let is_exit = message.method() == "exit";
            match (self.opening.get(), message.kind()) {
                (Some(_), _) => self.pass_up(message),
                (None, Kind::Request) if message.method() == "initialize" => self.begin(message)?,
                (None, Kind::Request) => {
                    self.tell(Message::error(&message.id(), code::NOT_INITIALIZED, "initialize must come first"))
                }
                (None, _) => {}
            }
            if is_exit {
                return if lock(&self.journal).was_shut_down {
                    Ok(())
                } else {
                    Err("the client sent exit without shutdown".into())
                };
            }
        }
        Ok(())
    }

    fn begin(self: &Arc<Self>, initialize: Message) -> Result<(), String> {
        let settings = Settings::load(&session::root_of(&initialize).unwrap_or_else(|| self.directory.clone()), None);
        settings.problems.iter().for_each(|problem| tracing::warn!("{problem}"));
        let asker = Asker::new(&settings, &Scope::resolve(&settings));
        let opening = Opening::Attach { asker, words: self.words.clone(), directory: self.directory.clone() }.frame();
        let opening =
            opening.inspect_err(|why| self.tell(Message::error(&initialize.id(), code::REQUEST_FAILED, why)))?;
        self.opening.get_or_init(|| opening);
        lock(&self.journal).initialize = Some(initialize.clone());
        self.pass_up(initialize);
        Ok(())
    }

    fn pass_up(self: &Arc<Self>, message: Message) {
        let mut upstream = lock(&self.upstream);
        let is_first = upstream.writer.is_none()
            && lock(&self.journal).initialize.as_ref().is_some_and(|it| it.bytes() == message.bytes());
        if upstream.writer.is_none() && !is_first {
            // After a stop, nothing is started for a client that is only answering or leaving.
            match message.method() {
                "" | "exit" | "$/cancelRequest" => return,
                _ if upstream.is_finished => return,
                "shutdown" => {
                    lock(&self.journal).was_shut_down = true;
                    return self.tell(Message::response(&message.id(), serde_json::Value::Null));
                }
                _ => self.connect(&mut upstream),
            }
        }
        let frame = message.splice(Vec::new());
        lock(&self.journal).client_sent(message);
        match &mut upstream.writer {
            // If the host has gone, the other thread finds out and sends what the journal has.
            Some(writer) => _ = frame.write_to(writer),
            None => self.connect(&mut upstream),
        }
    }

    fn connect(self: &Arc<Self>, upstream: &mut Upstream) {
        let shared = (upstream.share && upstream.losses < MAX_LOSSES)
            .then(|| connect_to_daemon().map_err(|why| warn_unshared(&why)));
        let here = || host_here(upstream).map(|stream| Connection { stream, daemon: None });
        let Connection { stream: (reader, mut writer), daemon } =
            match shared.and_then(Result::ok).map_or_else(here, Ok) {
                Ok(stream) => stream,
                Err(error) => return drop(self.end.send(Err(format!("no server can be run: {error}")))),
            };
        let (shim, replay) = (self.clone(), lock(&self.journal).replay());
        let (connected, has_ended) = mpsc::channel();
        std::thread::spawn(move || shim.relay_host(reader, connected));
        if daemon.is_some() {
            let shim = self.clone();
            std::thread::spawn(move || shim.watch(Watchdog::new(daemon), &has_ended));
        }
        _ = self
            .opening
            .get()
            .cloned()
            .into_iter()
            .chain(replay.into_iter().map(Frame::from))
            .try_for_each(|frame| frame.write_to(&mut writer));
        upstream.writer = Some(writer);
    }

    /// Looks at the daemon whenever the client waits for it, until the connection ends.
    fn watch(&self, mut watchdog: Watchdog, has_ended: &mpsc::Receiver<()>) {
        while has_ended.recv_timeout(2 * watchdog::LOOK_EVERY) == Err(mpsc::RecvTimeoutError::Timeout) {
            let is_writing = self.upstream.try_lock().is_err();
            if is_writing || !lock(&self.journal).is_drained() {
                watchdog = watchdog.look();
            }
        }
    }

    fn relay_host(self: Arc<Self>, reader: BlockingReader, connected: mpsc::Sender<()>) {
        let mut reader = BufReader::with_capacity(BUFFER_BYTES, reader);
        let (mut was_stopped, mut responses) = (false, 0_u64);
        // Nothing of a frame is passed on until all of it is here, since a host can die in the middle of one.
        while let Ok(Some(body)) = read_body(&mut reader) {
            let Ok(message) = Message::parse_again(body) else { break };
            match message.method() {
                STOPPED => was_stopped = true,
                REFUSED => {
                    return drop(self.end.send(Err(message.params()[0].as_str().unwrap_or_default().to_owned())));
                }
                method => {
                    responses += u64::from(method.is_empty());
                    // Held until it is written, so that the process does not end between the two.
                    let mut stdout = lock(&self.stdout);
                    let (is_wanted, refusal) = {
                        let mut journal = lock(&self.journal);
                        (journal.host_sent(&message), journal.refusal.take())
                    };
                    if is_wanted && Frame::from(message).write_to(&mut *stdout).is_err() {
                        _ = self.end.send(Ok(()));
                    }
                    if self.is_draining.load(Ordering::SeqCst) {
                        self.answered.notify_all();
                    }
                    refusal.into_iter().for_each(|why| _ = self.end.send(Err(why)));
                }
            }
        }
        drop(connected);
        let mut upstream = lock(&self.upstream);
        if upstream.own_host.is_some() || upstream.is_finished {
            return drop(self.end.send(Err("the client fell too far behind in reading".to_owned())));
        }
        let why = if was_stopped {
            "the server was ended by `sextant stop`"
        } else {
            "Sextant's daemon ended before it answered"
        };
        if responses == 0 {
            lock(&self.journal).give_back_retries();
        }
        // No daemon is started for a client that has gone.
        let reconnects = !was_stopped && !self.is_draining.load(Ordering::SeqCst);
        let news = lock(&self.journal).host_lost(why, reconnects);
        news.into_iter().for_each(|message| self.tell(message));
        self.answered.notify_all();
        upstream.writer = None;
        // The first response is only the greeting.
        upstream.losses = if was_stopped || responses > 1 { 0 } else { upstream.losses + 1 };
        if reconnects {
            self.connect(&mut upstream);
        }
    }

    fn tell(&self, message: Message) {
        _ = Frame::from(message).write_to(&mut *lock(&self.stdout));
    }

    fn finish(&self, why: &str) {
        self.is_draining.store(true, Ordering::SeqCst);
        drop(self.answered.wait_timeout_while(lock(&self.journal), DRAIN_WITHIN, |journal| !journal.is_drained()));
        let own_host = {
            let mut upstream = lock(&self.upstream);
            (upstream.is_finished, upstream.writer) = (true, None);
            upstream.own_host.take()
        };
        // The lock on stdout is kept, so that no late answer follows an error for the same request.
        let mut stdout = lock(&self.stdout);
        let errors = lock(&self.journal).host_lost(why, false).into_iter().filter(|it| it.kind() == Kind::Response);
        errors.for_each(|error| _ = Frame::from(error).write_to(&mut *stdout));
        own_host.map(JoinHandle::join);
        std::mem::forget(stdout);
    }
}

fn connect_to_daemon() -> Result<Connection<(BlockingReader, BlockingWriter)>, String> {
    let runtime = Runtime::open().map_err(|error| error.to_string())?;
    runtime
        .connect()
        .or_else(|_| daemon::ensure(&runtime).and_then(|()| runtime.connect().map_err(|error| error.to_string())))
}

/// A host on a thread of this process. It ends, with its servers, when the writer is dropped.
fn host_here(upstream: &mut Upstream) -> std::io::Result<(BlockingReader, BlockingWriter)> {
    let runtime = super::runtime()?;
    let ((up, from_shim), (to_shim, down)) = (tokio::io::duplex(1 << 20), tokio::io::duplex(1 << 20));
    let handle = runtime.handle().clone();
    // A client that lost its daemon has settled on UTF-16, as a shared server's clients do.
    let was_shared = upstream.share;
    upstream.own_host = Some(std::thread::spawn(move || {
        runtime.block_on(async {
            let scratch = Runtime::open().map(|runtime| runtime.file("markers"));
            let index = crate::config::IndexOptions { enabled: false, ..Default::default() };
            let host = Host::new(
                scratch.map_or_else(|_| Engine::cold(), |scratch| Engine::new(index, scratch)),
                was_shared,
                None,
            );
            connection::serve(host.clone(), Box::new(from_shim), Box::new(to_shim), None).await;
            host.close().await;
        });
        runtime.shutdown_background();
    }));
    Ok((
        Box::new(SyncIoBridge::new_with_handle(down, handle.clone())),
        Box::new(SyncIoBridge::new_with_handle(up, handle)),
    ))
}

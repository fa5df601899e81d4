//! Writing to a peer without ever waiting for it.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::Notify;

use super::lock;
use crate::mux::{Key, Outbox};
use crate::wire::Frame;

/// Dropping it ends the stream once what was pushed has been written.
pub struct Outlet(Arc<Queue>);

#[derive(Default)]
struct Queue {
    outbox: Mutex<Outbox>,
    is_closed: AtomicBool,
    changed: Notify,
}

impl Outlet {
    /// The future does the writing.
    pub fn new<W: AsyncWrite + Unpin>(stream: W) -> (Self, impl Future<Output = io::Result<()>> + use<W>) {
        let queue = Arc::new(Queue::default());
        let outlet = Self(queue.clone());
        let writing = async move {
            let mut stream = BufWriter::new(stream);
            loop {
                let next = lock(&queue.outbox).pop();
                match next {
                    Some(frame) => frame.feed_to(&mut stream).await?,
                    None if !stream.buffer().is_empty() => stream.flush().await?,
                    None if queue.is_closed.load(Ordering::Relaxed) => return Ok(()),
                    None => queue.changed.notified().await,
                }
            }
        };
        (outlet, writing)
    }

    /// `false` means that the peer has fallen too far behind.
    pub fn push(&self, frame: impl Into<Frame>, replaces: Option<Key>) -> bool {
        self.0.changed.notify_one();
        lock(&self.0.outbox).push(frame.into(), replaces)
    }
}

impl Drop for Outlet {
    fn drop(&mut self) {
        self.0.is_closed.store(true, Ordering::Relaxed);
        self.0.changed.notify_one();
    }
}

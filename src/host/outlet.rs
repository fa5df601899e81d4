//! Writing to a peer without ever waiting for it.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};

use bytes::{Buf, Bytes};
use tokio::io::AsyncWrite;

use super::lock;
use crate::mux::{Key, Outbox};
use crate::os::socket::Writer;
use crate::wire::Frame;

/// Dropping it ends the stream once what was pushed has been written.
pub struct Outlet(Arc<Mutex<Queue>>);

struct Queue {
    stream: Writer,
    /// The rest of the frame that is being written.
    unsent: VecDeque<Bytes>,
    outbox: Outbox,
    /// The writing future's, while it has nothing to do.
    idle: Option<Waker>,
    is_closed: bool,
}

impl Outlet {
    /// The future writes whatever the stream does not take at once, and ends with the stream.
    pub fn new(stream: Writer) -> (Self, impl Future<Output = io::Result<()>>) {
        let (unsent, outbox, idle, is_closed) = Default::default();
        let queue = Arc::new(Mutex::new(Queue { stream, unsent, outbox, idle, is_closed }));
        let outlet = Self(queue.clone());
        let writing = std::future::poll_fn(move |context| {
            let mut queue = lock(&queue);
            ready!(queue.poll_drain(context))?;
            queue.idle = Some(context.waker().clone());
            if queue.is_closed { Poll::Ready(Ok(())) } else { Poll::Pending }
        });
        (outlet, writing)
    }

    /// `false` means that the peer has fallen too far behind.
    pub fn push(&self, frame: impl Into<Frame>, replaces: Option<Key>) -> bool {
        let mut queue = lock(&self.0);
        let Some(waker) = queue.idle.take() else { return queue.outbox.push(frame.into(), replaces) };
        queue.unsent.extend(frame.into().encode());
        match queue.poll_drain(&mut Context::from_waker(&waker)) {
            Poll::Ready(Ok(())) => queue.idle = Some(waker),
            // The future meets the same error.
            Poll::Ready(Err(_)) => waker.wake(),
            Poll::Pending => {}
        }
        true
    }
}

impl Queue {
    fn poll_drain(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        loop {
            let Some(piece) = self.unsent.front_mut() else {
                let Some(frame) = self.outbox.pop() else { return Poll::Ready(Ok(())) };
                self.unsent.extend(frame.encode());
                continue;
            };
            match ready!(Pin::new(&mut self.stream).poll_write(context, piece))? {
                length if length == piece.len() => _ = self.unsent.pop_front(),
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                length => piece.advance(length),
            }
        }
    }
}

impl Drop for Outlet {
    fn drop(&mut self) {
        let mut queue = lock(&self.0);
        queue.is_closed = true;
        queue.idle.take().into_iter().for_each(Waker::wake);
    }
}

//! Splitting a connection into a reader and a writer that sleep until there is work for them.
//!
//! A Unix socket has one wait queue for both directions. Each time the peer reads, it wakes whoever is blocked in a
//! `read`, and any `epoll` that asked about writing. That is eight context switches in each round trip, where six
//! will do.

use std::io;

use interprocess::local_socket as local;
use tokio::io::{AsyncRead, AsyncWrite};

pub use platform::{split, split_blocking};

pub type Reader = Box<dyn AsyncRead + Send + Unpin>;
pub type Writer = Box<dyn AsyncWrite + Send + Unpin>;
pub type BlockingReader = Box<dyn io::Read + Send>;
pub type BlockingWriter = Box<dyn io::Write + Send>;

#[cfg(unix)]
mod platform {
    use std::io::{Read, Write};
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;
    use std::pin::Pin;
    use std::task::{Context, Poll, ready};

    use rustix::event::{PollFd, PollFlags, poll};
    use tokio::net::unix::pipe;

    use super::*;

    /// Waits in `poll`, which sleeps through news of the other direction.
    struct PollingReader(UnixStream);

    /// Known to the runtime only while the socket is full.
    struct EagerWriter {
        stream: UnixStream,
        waiting: Option<pipe::Sender>,
    }

    pub fn split(local::tokio::Stream::UdSocket(stream): local::tokio::Stream) -> io::Result<(Reader, Writer)> {
        let socket = OwnedFd::try_from(stream)?;
        // Unlike tokio's socket, its pipe ends ask about one direction each.
        let reader = pipe::Receiver::from_owned_fd_unchecked(socket.try_clone()?)?;
        Ok((Box::new(reader), Box::new(EagerWriter { stream: socket.into(), waiting: None })))
    }

    pub fn split_blocking(
        local::Stream::UdSocket(stream): local::Stream,
    ) -> io::Result<(BlockingReader, BlockingWriter)> {
        Ok((Box::new(PollingReader(stream.inner().try_clone()?)), Box::new(stream)))
    }

    impl Read for PollingReader {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            poll(&mut [PollFd::new(&self.0, PollFlags::IN)], None)?;
            self.0.read(buffer)
        }
    }

    impl AsyncWrite for EagerWriter {
        fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
            loop {
                if let Some(sender) = &self.waiting {
                    ready!(sender.poll_write_ready(context))?;
                    self.waiting = None;
                }
                match self.stream.write(bytes) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                        self.waiting = Some(pipe::Sender::from_owned_fd_unchecked(self.stream.try_clone()?.into())?);
                    }
                    written => return Poll::Ready(written),
                }
            }
        }

        fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
            Poll::Ready(Ok(()))
        }

        fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
            Poll::Ready(self.stream.shutdown(std::net::Shutdown::Write))
        }
    }
}

#[cfg(windows)]
mod platform {
    use interprocess::TryClone;

    use super::*;

    pub fn split(stream: local::tokio::Stream) -> io::Result<(Reader, Writer)> {
        let (reader, writer) = tokio::io::split(stream);
        Ok((Box::new(reader), Box::new(writer)))
    }

    pub fn split_blocking(stream: local::Stream) -> io::Result<(BlockingReader, BlockingWriter)> {
        Ok((Box::new(stream.try_clone()?), Box::new(stream)))
    }
}

//! Pipes, and a connection to the daemon, which on Unix is two of them.
//!
//! The socket is only where the two sides meet: the caller hands the daemon its ends of two pipes. A socket takes
//! longer for each write, and wakes whoever waits to read from it whenever the peer has read.

use std::io;

use interprocess::local_socket as local;
use tokio::io::{AsyncRead, AsyncWrite};

#[cfg(unix)]
pub use platform::reader_of;
pub use platform::{accept, offer, offer_blocking};

pub type Reader = Box<dyn AsyncRead + Send + Unpin>;
pub type Writer = Box<dyn AsyncWrite + Send + Unpin>;
pub type BlockingReader = Box<dyn io::Read + Send>;
pub type BlockingWriter = Box<dyn io::Write + Send>;

/// Lets a pipe take a large message in few steps. Anything that is not a pipe is left as it is.
#[cfg(target_os = "linux")]
pub fn widen_pipe(pipe: &impl std::os::fd::AsFd) {
    // No wider, since Linux narrows new pipes once all of a user's hold 64 MB, by default.
    _ = rustix::pipe::fcntl_setpipe_size(pipe, 256 << 10);
}

#[cfg(not(target_os = "linux"))]
pub fn widen_pipe<T>(_: &T) {}

#[cfg(unix)]
mod platform {
    use std::io::{IoSlice, IoSliceMut, PipeReader, PipeWriter, Read};
    use std::mem::MaybeUninit;
    use std::os::fd::{AsFd, OwnedFd};
    use std::pin::Pin;
    use std::task::{Context, Poll, ready};

    use rustix::io::{FdFlags, fcntl_setfd};
    use rustix::net::{
        RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
        recvmsg, sendmsg,
    };
    use tokio::io::{Interest, ReadBuf};
    use tokio::net::unix::pipe::{Receiver, Sender};

    use super::*;

    const ROOM: usize = rustix::cmsg_space!(ScmRights(2));

    /// Takes a short read to mean that the pipe is empty, which saves a system call for each message. tokio cannot
    /// assume so, since a pipe made elsewhere may be in packet mode.
    struct OwnPipe(Receiver);

    pub fn offer(stream: local::tokio::Stream) -> io::Result<(Reader, Writer)> {
        let local::tokio::Stream::UdSocket(socket) = stream;
        let (reader, writer) = hand_over(&socket)?;
        let (reader, writer) = register(reader.into(), writer.into())?;
        Ok((Box::new(tokio::io::AsyncReadExt::chain(reader, socket)), writer))
    }

    pub fn offer_blocking(stream: local::Stream) -> io::Result<(BlockingReader, BlockingWriter)> {
        let local::Stream::UdSocket(socket) = stream;
        let (reader, writer) = hand_over(&socket)?;
        Ok((Box::new(reader.chain(socket)), Box::new(writer)))
    }

    /// Callers chain the socket, which says nothing more, to the reader: macOS names a peer only while it is connected.
    fn hand_over(socket: &impl AsFd) -> io::Result<(PipeReader, PipeWriter)> {
        let ((their_reader, writer), (reader, their_writer)) = (io::pipe()?, io::pipe()?);
        widen_pipe(&reader);
        let (theirs, mut room) = ([their_reader.as_fd(), their_writer.as_fd()], [MaybeUninit::uninit(); ROOM]);
        let mut control = SendAncillaryBuffer::new(&mut room);
        control.push(SendAncillaryMessage::ScmRights(&theirs));
        sendmsg(socket, &[IoSlice::new(b"\n")], &mut control, SendFlags::empty())?;
        Ok((reader, writer))
    }

    pub async fn accept(stream: local::tokio::Stream) -> io::Result<(Reader, Writer)> {
        let local::tokio::Stream::UdSocket(socket) = stream;
        let mut room = [MaybeUninit::uninit(); ROOM];
        let mut control = RecvAncillaryBuffer::new(&mut room);
        let receive = || Ok(recvmsg(&socket, &mut [IoSliceMut::new(&mut [0])], &mut control, RecvFlags::empty())?);
        socket.inner().async_io(Interest::READABLE, receive).await?;
        let mut ends = control.drain().flat_map(|message| match message {
            RecvAncillaryMessage::ScmRights(ends) => ends.collect(),
            _ => Vec::new(),
        });
        let (reader, writer) = ends.next().zip(ends.next()).ok_or_else(|| io::Error::other("it brought no pipes"))?;
        // A server that inherited them would keep the connection open.
        [&reader, &writer].into_iter().try_for_each(|end| fcntl_setfd(end, FdFlags::CLOEXEC))?;
        register(reader, writer)
    }

    fn register(reader: OwnedFd, writer: OwnedFd) -> io::Result<(Reader, Writer)> {
        Ok((reader_of(reader)?, Box::new(Sender::from_owned_fd(writer)?)))
    }

    /// For a pipe that Sextant made.
    pub fn reader_of(pipe: OwnedFd) -> io::Result<Reader> {
        Ok(Box::new(OwnPipe(Receiver::from_owned_fd(pipe)?)))
    }

    impl AsyncRead for OwnPipe {
        fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
            ready!(Pin::new(&mut self.0).poll_read(context, buffer))?;
            if buffer.remaining() > 0 {
                // The runtime has one thread, so it has had no news of the pipe since the read.
                _ = self.0.try_io(|| Err::<(), _>(io::ErrorKind::WouldBlock.into()));
            }
            Poll::Ready(Ok(()))
        }
    }
}

#[cfg(windows)]
mod platform {
    use interprocess::TryClone;

    use super::*;

    pub fn offer(stream: local::tokio::Stream) -> io::Result<(Reader, Writer)> {
        let (reader, writer) = tokio::io::split(stream);
        Ok((Box::new(reader), Box::new(writer)))
    }

    pub fn offer_blocking(stream: local::Stream) -> io::Result<(BlockingReader, BlockingWriter)> {
        Ok((Box::new(stream.try_clone()?), Box::new(stream)))
    }

    pub async fn accept(stream: local::tokio::Stream) -> io::Result<(Reader, Writer)> {
        offer(stream)
    }
}

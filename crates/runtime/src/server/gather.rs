//! Sends a connection's replies together. HTTP/2 flushes after each one, and the system calls for
//! that are a third of the cost of a small request.

use std::{
    io::{IoSlice, Result},
    pin::Pin,
    task::{Context, Poll},
};

use tokio::io::{AsyncRead, AsyncWrite, BufWriter, ReadBuf};

use super::access::Port;

const BUFFER: usize = 96 << 10;

/// A socket whose flush is pending for as long as each turn of its task writes more.
pub(super) struct Gathering<S> {
    socket: BufWriter<S>,
    has_grown: bool,
}

impl<S: AsyncWrite> Gathering<S> {
    /// Only gRPC's port gathers. HTTP/1 has one reply at a time, and may close without waiting for a flush.
    pub(super) fn new(socket: S, port: Port) -> Self {
        let room = if port == Port::Grpc { BUFFER } else { 0 };
        Self { socket: BufWriter::with_capacity(room, socket), has_grown: false }
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncRead for Gathering<S> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, into)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Gathering<S> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<Result<usize>> {
        let written = Pin::new(&mut self.socket).poll_write_vectored(context, parts);
        self.has_grown |= written.is_ready() && !self.socket.buffer().is_empty();
        written
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        if std::mem::take(&mut self.has_grown) {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    };

    use futures::task::{ArcWake, waker};

    use super::*;

    struct Wakes(AtomicUsize);

    impl ArcWake for Wakes {
        fn wake_by_ref(wakes: &Arc<Self>) {
            wakes.0.fetch_add(1, Relaxed);
        }
    }

    #[test]
    fn a_flush_asks_for_another_turn_and_is_done_only_once_everything_is_sent() {
        let (wakes, mut socket) = (Arc::new(Wakes(0.into())), Gathering::new(Vec::new(), Port::Grpc));
        let waker = waker(wakes.clone());
        let context = &mut Context::from_waker(&waker);
        for reply in [b"one", b"two"] {
            assert!(Pin::new(&mut socket).poll_write(context, reply).is_ready());
            assert!(Pin::new(&mut socket).poll_flush(context).is_pending() && socket.socket.get_ref().is_empty());
        }
        assert!(Pin::new(&mut socket).poll_flush(context).is_ready());
        assert_eq!((&socket.socket.get_ref()[..], wakes.0.load(Relaxed)), (&b"onetwo"[..], 2));
        assert!(Pin::new(&mut socket).poll_write(context, b"end").is_ready());
        assert!(Pin::new(&mut socket).poll_shutdown(context).is_ready() && socket.socket.get_ref().ends_with(b"end"));
    }
}

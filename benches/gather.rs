//! Sends a floor's replies together. HTTP/2 flushes after each one, and the system calls for
//! that are a large part of the cost of a small request.

use std::{
    future::poll_fn,
    io::{IoSlice, Result},
    pin::{Pin, pin},
    sync::Arc,
    task::{Context, Poll},
};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, BufWriter, ReadBuf};

const BUFFER: usize = 96 << 10;

/// A socket that only [`gathered`] flushes.
pub struct Gathering<S>(Arc<Mutex<BufWriter<S>>>);

/// Runs a conversation. What it writes is sent once the tasks that are ready have had one more turn.
pub async fn gathered<S: AsyncWrite + Unpin, F: Future>(socket: S, talk: impl FnOnce(Gathering<S>) -> F) -> F::Output {
    let socket = Arc::new(Mutex::new(BufWriter::with_capacity(BUFFER, socket)));
    let (mut talk, mut is_waiting) = (pin!(talk(Gathering(socket.clone()))), false);
    poll_fn(|context| {
        let (talked, mut socket) = (talk.as_mut().poll(context), socket.lock());
        is_waiting = !is_waiting && talked.is_pending() && !socket.buffer().is_empty();
        if is_waiting {
            context.waker().wake_by_ref();
        } else {
            // A socket that fails here also fails the conversation's next read.
            _ = Pin::new(&mut *socket).poll_flush(context);
        }
        talked
    })
    .await
}

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncRead for Gathering<S> {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<Result<()>> {
        Pin::new(&mut *self.0.lock()).poll_read(context, into)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Gathering<S> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<Result<usize>> {
        Pin::new(&mut *self.0.lock()).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<Result<usize>> {
        Pin::new(&mut *self.0.lock()).poll_write_vectored(context, parts)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        Pin::new(&mut *self.0.lock()).poll_shutdown(context)
    }
}

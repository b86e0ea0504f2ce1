//! Bounds the memory of replies that wait for their readers.
//!
//! A reply is handed to its connection in pieces, and the connection asks for the next only when it
//! has room. A reply that is not asked for more has a reader that stopped, and its connection is closed.

use std::{
    pin::Pin,
    sync::{
        Arc, Weak,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    task::{Context, Poll, ready},
    time::Duration,
};

use axum::body::{Body, Bytes};
use http_body::{Frame, SizeHint};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, sleep},
};

const PIECE: usize = 64 << 10;
/// For the whole process. Over it, large replies wait for [`room`], and readers get less patience.
const BUDGET: usize = 32 << 20;
const PATIENCE: Duration = Duration::from_secs(60);
const PATIENCE_OVER_BUDGET: Duration = Duration::from_secs(2);
const CHECK_EVERY: Duration = Duration::from_secs(1);

/// The bytes of replies that their connections have not taken yet.
static HELD: AtomicUsize = AtomicUsize::new(0);

/// Waits until a large reply may be made.
pub async fn room() {
    while HELD.load(Relaxed) > BUDGET {
        sleep(CHECK_EVERY / 20).await;
    }
}

/// When a reply gave its last piece, unless it has been asked for another since.
type Waiting = Mutex<Option<Instant>>;

/// One connection's replies, from when each has given a whole piece.
#[derive(Default)]
pub(super) struct Backlog {
    replies: Mutex<Vec<Weak<Waiting>>>,
    has_replies: Notify,
}

impl Backlog {
    pub(super) fn meter(self: Arc<Self>, body: Body) -> Metered {
        Metered { body, backlog: self, rest: Bytes::new(), held: 0, given: 0, waiting: None }
    }

    /// Completes once one of the replies has waited too long.
    pub(super) async fn stalled(&self) {
        self.has_replies.notified().await;
        loop {
            sleep(CHECK_EVERY).await;
            let patience = if HELD.load(Relaxed) > BUDGET { PATIENCE_OVER_BUDGET } else { PATIENCE };
            let mut replies = self.replies.lock();
            replies.retain(|reply| reply.strong_count() > 0);
            if replies.iter().filter_map(|reply| *reply.upgrade()?.lock()).any(|since| since.elapsed() > patience) {
                return;
            }
        }
    }
}

pub(super) struct Metered {
    body: Body,
    backlog: Arc<Backlog>,
    /// What is left of a large frame, and the whole size that it keeps in memory.
    rest: Bytes,
    held: usize,
    given: usize,
    waiting: Option<Arc<Waiting>>,
}

impl Metered {
    fn hold(&mut self, frame: Bytes) {
        HELD.fetch_add(frame.len(), Relaxed);
        HELD.fetch_sub(std::mem::replace(&mut self.held, frame.len()), Relaxed);
        self.rest = frame;
    }

    fn give(&mut self, piece: Bytes) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        self.given = self.given.saturating_add(piece.len());
        if self.given >= PIECE / 4 {
            let waiting = self.waiting.get_or_insert_with(|| {
                let waiting = Arc::default();
                self.backlog.replies.lock().push(Arc::downgrade(&waiting));
                self.backlog.has_replies.notify_one();
                waiting
            });
            *waiting.lock() = Some(Instant::now());
        }
        Poll::Ready(Some(Ok(Frame::data(piece))))
    }
}

impl http_body::Body for Metered {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        self.waiting.iter().for_each(|waiting| *waiting.lock() = None);
        if self.rest.is_empty() {
            match ready!(Pin::new(&mut self.body).poll_frame(context)).map(|frame| frame.map(Frame::into_data)) {
                Some(Ok(Ok(data))) if data.len() <= PIECE => return self.give(data),
                Some(Ok(Ok(data))) => self.hold(data),
                Some(Ok(Err(trailers))) => return Poll::Ready(Some(Ok(trailers))),
                Some(Err(error)) => return Poll::Ready(Some(Err(error))),
                None => return Poll::Ready(None),
            }
        }
        // A copy, since a slice in the connection's buffer would keep the whole frame.
        let length = PIECE.min(self.rest.len());
        let piece = Bytes::copy_from_slice(&self.rest.split_to(length));
        if self.rest.is_empty() {
            self.hold(Bytes::new());
        }
        self.give(piece)
    }

    fn is_end_stream(&self) -> bool {
        self.rest.is_empty() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        let exact = self.body.size_hint().exact();
        exact.map(|size| SizeHint::with_exact(size + self.rest.len() as u64)).unwrap_or_default()
    }
}

impl Drop for Metered {
    fn drop(&mut self) {
        if self.held > 0 {
            self.hold(Bytes::new());
        }
    }
}

//! The clock for backfill's time limits. It stands still while ingest waits for the store, or has no
//! node to follow: no live call could be made then, so giving up would gain nothing.

use std::{pin::pin, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

/// The shortest wait, so that a clock that stands just before a deadline is not polled in a tight loop.
const STEP: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub(crate) struct WorkClock(Arc<Mutex<State>>);

struct State {
    /// The time at `since`.
    worked: Duration,
    since: Instant,
    pauses: u32,
}

impl State {
    fn now(&self) -> Duration {
        if self.pauses == 0 { self.worked + self.since.elapsed() } else { self.worked }
    }
}

/// The clock stands still for as long as one of these lives.
pub(crate) struct Pause(WorkClock);

impl Drop for Pause {
    fn drop(&mut self) {
        self.0.count_pause(-1);
    }
}

impl WorkClock {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(State { worked: Duration::ZERO, since: Instant::now(), pauses: 0 })))
    }

    pub fn now(&self) -> Duration {
        self.0.lock().now()
    }

    pub fn pause(&self) -> Pause {
        self.count_pause(1);
        Pause(self.clone())
    }

    /// Stands still while `wait` runs.
    pub async fn excluding<T>(&self, wait: impl Future<Output = T>) -> T {
        let _pause = self.pause();
        wait.await
    }

    /// `None` if the clock reaches the deadline first.
    pub async fn before<T>(&self, deadline: Duration, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        while let Some(left) = deadline.checked_sub(self.now()) {
            if let Ok(done) = timeout(left.max(STEP), &mut work).await {
                return Some(done);
            }
        }
        None
    }

    fn count_pause(&self, change: i32) {
        let mut state = self.0.lock();
        *state =
            State { worked: state.now(), since: Instant::now(), pauses: state.pauses.saturating_add_signed(change) };
    }
}

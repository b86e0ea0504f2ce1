//! Spaces the calls to one endpoint, and spaces them further after a 429.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

const MOST_SLOWDOWN: f64 = 8.0;
/// Each success wins back this share of the pace.
const RECOVERY: f64 = 0.05;

pub(crate) struct Pacer {
    interval: Duration,
    state: Mutex<State>,
    /// Serves waiters in order, so that the checkpoint needed first is asked for first.
    line: tokio::sync::Mutex<()>,
}

struct State {
    next_turn: Instant,
    paused_until: Instant,
    slowdown: f64,
}

impl Pacer {
    pub fn new(calls_per_second: f64) -> Self {
        let now = Instant::now();
        Self {
            interval: Duration::from_secs_f64(calls_per_second.recip()),
            state: Mutex::new(State { next_turn: now, paused_until: now, slowdown: 1.0 }),
            line: tokio::sync::Mutex::default(),
        }
    }

    /// Waits until a call may be made. Without `spaced`, only a pause holds it up.
    pub async fn turn(&self, spaced: bool) {
        let _first_in_line = self.line.lock().await;
        while self.due(spaced) > Instant::now() {
            sleep_until(self.due(spaced)).await;
        }
        self.count_call();
    }

    fn due(&self, spaced: bool) -> Instant {
        let state = self.state.lock();
        if spaced { state.next_turn.max(state.paused_until) } else { state.paused_until }
    }

    /// Counts a call that cannot wait, so that the others make room for it.
    pub fn count_call(&self) {
        let (mut state, now) = (self.state.lock(), Instant::now());
        let interval = self.interval.mul_f64(state.slowdown);
        // Bounded, or a run of reconnections would starve the backfill that they make necessary.
        state.next_turn = (state.next_turn.max(now) + interval).min(now + 2 * interval);
    }

    pub fn slow_down(&self, pause: Duration) {
        let mut state = self.state.lock();
        state.slowdown = (state.slowdown * 2.0).min(MOST_SLOWDOWN);
        state.paused_until = state.paused_until.max(Instant::now() + pause);
    }

    pub fn succeeded(&self) {
        let mut state = self.state.lock();
        state.slowdown = (state.slowdown * (1.0 - RECOVERY)).max(1.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_limit_pauses_calls_and_spaces_them_wider_until_they_succeed_again() {
        let pacer = Pacer::new(0.01);
        let seconds = |spaced| pacer.due(spaced).saturating_duration_since(Instant::now()).as_secs_f64() / 100.0;
        pacer.count_call();
        assert_eq!((seconds(true).round(), seconds(false)), (1.0, 0.0));
        pacer.slow_down(Duration::from_secs(200));
        pacer.count_call();
        assert_eq!((seconds(true).round(), seconds(false).round()), (3.0, 2.0));
        (0..20).for_each(|_| pacer.succeeded());
        pacer.count_call();
        assert_eq!(seconds(true).round(), 2.0);
    }
}

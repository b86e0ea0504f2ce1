//! Rests recall after failures in a row, so that calls do not wait on a relayer that is down.

use std::time::Duration;

use tokio::time::Instant;

pub(super) struct Breaker {
    limit: u32,
    pause: Duration,
    failures: u32,
    open_until: Option<Instant>,
}

impl Breaker {
    pub fn new(limit: u32, pause: Duration) -> Self {
        Self { limit, pause, failures: 0, open_until: None }
    }

    pub fn is_open(&self, now: Instant) -> bool {
        self.open_until.is_some_and(|until| now < until)
    }

    /// After the pause one recall at a time may try, until one succeeds.
    pub fn is_on_trial(&self) -> bool {
        self.failures >= self.limit
    }

    pub fn succeeded(&mut self) {
        (self.failures, self.open_until) = (0, None);
    }

    /// Says whether this failure opened it.
    pub fn failed(&mut self, now: Instant) -> bool {
        self.failures = self.failures.saturating_add(1);
        let opens = self.is_on_trial() && !self.is_open(now);
        if opens {
            self.open_until = Some(now + self.pause);
        }
        opens
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_failures_in_a_row_rest_it_for_the_pause_and_then_one_more_does() {
        let (start, pause) = (Instant::now(), Duration::from_secs(60));
        let mut breaker = Breaker::new(3, pause);
        assert!(!breaker.failed(start) && !breaker.failed(start));
        breaker.succeeded();
        assert_eq!([(); 4].map(|()| breaker.failed(start)), [false, false, true, false]);
        assert!(breaker.is_open(start + pause / 2) && !breaker.is_open(start + pause));
        assert!(breaker.failed(start + pause));
    }
}

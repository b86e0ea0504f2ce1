//! Waits that grow while tries keep failing. Each wait is about twice the last, with some jitter, so that
//! replicas which failed together do not all come back together.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

pub struct Backoff {
    start: ExponentialBuilder,
    waits: ExponentialBackoff,
    tries: u32,
}

impl Backoff {
    /// No wait is longer than `longest`.
    pub fn new(first: Duration, longest: Duration) -> Self {
        // Jitter adds up to as much again to each wait.
        let most = longest / 2;
        let start = ExponentialBuilder::new().with_min_delay(first.min(most)).with_max_delay(most);
        let start = start.with_jitter().without_max_times();
        Self { start, waits: start.build(), tries: 0 }
    }

    /// Counts a failure, and gives the wait before the next try.
    pub fn failed(&mut self) -> Duration {
        self.tries = self.tries.saturating_add(1);
        self.waits.next().unwrap_or_default()
    }

    /// The failures since the last reset.
    pub fn failures(&self) -> u32 {
        self.tries
    }

    pub fn reset(&mut self) {
        if std::mem::take(&mut self.tries) > 0 {
            self.waits = self.start.build();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_the_longest_differ_and_start_over() {
        let mut backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(16));
        let waits: Vec<f64> = (0..40).map(|_| backoff.failed().as_secs_f64()).collect();
        for (wait, least) in waits.iter().zip([1.0, 2.0, 4.0].into_iter().chain(std::iter::repeat(8.0))) {
            assert!((least..=2.0 * least).contains(wait), "{waits:?}");
        }
        assert!(waits[4..].iter().any(|wait| *wait != waits[3]));
        backoff.reset();
        assert!(backoff.failed() <= Duration::from_secs(2) && backoff.failures() == 1);
    }
}

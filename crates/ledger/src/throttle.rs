//! Lets something happen only now and then, such as a warning that would otherwise fill the log.

use std::time::Duration;

use tokio::time::Instant;

pub struct Throttle {
    period: Duration,
    last: Option<Instant>,
}

impl Throttle {
    /// It is due at once, and then once in each period.
    pub fn new(period: Duration) -> Self {
        Self { period, last: None }
    }

    /// It is first due after one period.
    pub fn later(period: Duration) -> Self {
        Self { period, last: Some(Instant::now()) }
    }

    /// For a trouble that is logged when it starts, and then every half minute.
    pub fn for_warnings() -> Self {
        Self::new(Duration::from_secs(30))
    }

    /// Says whether it is due, and if so starts the next period.
    pub fn take_turn(&mut self) -> bool {
        let is_due = self.last.is_none_or(|last| last.elapsed() >= self.period);
        if is_due {
            self.last = Some(Instant::now());
        }
        is_due
    }

    /// Logs a warning, if it is due.
    pub fn warn(&mut self, message: std::fmt::Arguments<'_>) {
        if self.take_turn() {
            tracing::warn!("{message}");
        }
    }

    /// Makes it due again.
    pub fn reset(&mut self) {
        self.last = None;
    }
}

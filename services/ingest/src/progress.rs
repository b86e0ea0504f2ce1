//! Shows how far a long read of the past has come: a bar on a terminal, and log lines elsewhere.

use std::{ops::RangeInclusive, time::Duration};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use prometheus_client::metrics::gauge::Gauge;
use rimba_ledger::throttle::Throttle;

const LOG_EVERY: Duration = Duration::from_secs(10);

pub(crate) struct Progress {
    what: &'static str,
    range: RangeInclusive<u64>,
    bar: ProgressBar,
    lines: Throttle,
    remaining: Gauge,
}

impl Progress {
    pub fn new(what: &'static str, range: RangeInclusive<u64>, remaining: Gauge) -> Self {
        let total = range.end() + 1 - range.start();
        tracing::info!("reading {what}: {total} checkpoints, from {}", range.start());
        let style = ProgressStyle::with_template("Reading {msg} {wide_bar} {human_pos}/{human_len}, {eta} left");
        let bar = ProgressBar::new(total).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        let bar = bar.with_message(what).with_finish(ProgressFinish::AndClear);
        remaining.set(total.cast_signed());
        Self { what, range, bar, lines: Throttle::later(LOG_EVERY), remaining }
    }

    /// `next` is the first checkpoint that is not read yet.
    pub fn reached(&mut self, next: u64) {
        let (read, left) = (next.saturating_sub(*self.range.start()), (self.range.end() + 1).saturating_sub(next));
        self.bar.set_position(read);
        self.remaining.set(left.cast_signed());
        if left == 0 {
            self.bar.finish_and_clear();
            tracing::info!("reached the end of {}", self.what);
        } else if self.bar.is_hidden() && self.lines.take_turn() {
            tracing::info!("reading {}: {read} of {} checkpoints", self.what, read + left);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.remaining.set(0);
    }
}

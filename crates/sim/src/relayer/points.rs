//! The relayer's three sliding windows of points, and its separate cap on restores.

use axum::http::StatusCode;
use chrono::{DateTime, TimeDelta, Utc};

use super::answer::{Answer, Handled};

const RESTORES_PER_MINUTE: u32 = 10;

/// Points allowed in each window. The defaults are those in the relayer's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub key_per_minute: u32,
    pub account_per_minute: u32,
    pub account_per_hour: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { key_per_minute: 30, account_per_minute: 60, account_per_hour: 500 }
    }
}

#[derive(Default)]
pub(super) struct Meter {
    key: Window,
    burst: Window,
    sustained: Window,
    restores: Window,
}

impl Meter {
    /// A call that a later window refuses has still spent its points in the earlier ones.
    pub fn charge(&mut self, points: u32, limits: Limits, now: DateTime<Utc>) -> Handled<()> {
        let (minute, hour) = (TimeDelta::minutes(1), TimeDelta::hours(1));
        for (window, layer, limit, span, unit, retry_after) in [
            (&mut self.key, "delegate_key", limits.key_per_minute, minute, "min", 60),
            (&mut self.burst, "account_burst", limits.account_per_minute, minute, "min", 60),
            (&mut self.sustained, "account_sustained", limits.account_per_hour, hour, "hour", 300),
        ] {
            if !window.spend(points, limit, span, now) {
                let limit = format!("{limit} weighted-requests/{unit}");
                return Err(Answer::rate_limited(layer, &limit, retry_after));
            }
        }
        Ok(())
    }

    pub fn count_restore(&mut self, now: DateTime<Utc>) -> Handled<()> {
        if self.restores.spend(1, RESTORES_PER_MINUTE, TimeDelta::minutes(1), now) {
            Ok(())
        } else {
            Err(Answer::error(StatusCode::TOO_MANY_REQUESTS, "Too many restores"))
        }
    }
}

#[derive(Default)]
struct Window {
    charges: Vec<(DateTime<Utc>, u32)>,
}

impl Window {
    fn spend(&mut self, points: u32, limit: u32, span: TimeDelta, now: DateTime<Utc>) -> bool {
        self.charges.retain(|(at, _)| now - *at < span);
        let total: u32 = self.charges.iter().map(|(_, points)| points).sum();
        let fits = points <= limit.saturating_sub(total);
        if fits {
            self.charges.push((now, points));
        }
        fits
    }
}

//! `[walrus]`.

use std::time::Duration;

use serde::Deserialize;

use super::require;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WalrusConfig {
    pub namespace: String,
    #[serde(with = "humantime_serde")]
    pub recall_wait: Duration,
    pub recall_limit: u32,
    #[serde(with = "humantime_serde")]
    pub refresh_after: Duration,
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    pub points_per_minute: u32,
    pub points_per_hour: u32,
    pub breaker_failures: u32,
    #[serde(with = "humantime_serde")]
    pub breaker_pause: Duration,
    #[serde(with = "humantime_serde")]
    pub poll_after: Duration,
}

impl WalrusConfig {
    pub(super) fn check(&self) -> anyhow::Result<()> {
        let namespace = (1..=128).contains(&self.namespace.len()) && !self.namespace.contains(char::is_control);
        require("walrus.namespace", namespace, "1 to 128 bytes with no control character")?;
        require("walrus.recall_limit", (1..=100).contains(&self.recall_limit), "from 1 to 100")?;
        require("walrus.breaker_failures", self.breaker_failures > 0, "above zero")?;
        for (key, points) in
            [("walrus.points_per_minute", self.points_per_minute), ("walrus.points_per_hour", self.points_per_hour)]
        {
            require(key, points >= 20, "at least 20, since a write costs 10 and leaves room for recall")?;
        }
        let spans = [
            ("recall_wait", self.recall_wait),
            ("refresh_after", self.refresh_after),
            ("breaker_pause", self.breaker_pause),
        ];
        let waits = [("timeout", self.timeout), ("poll_after", self.poll_after)];
        for (key, span) in spans.iter().chain(&waits) {
            require(&format!("walrus.{key}"), span.as_secs() <= 86_400, "at most a day")?;
        }
        waits.iter().try_for_each(|(key, wait)| require(&format!("walrus.{key}"), !wait.is_zero(), "above zero"))
    }
}

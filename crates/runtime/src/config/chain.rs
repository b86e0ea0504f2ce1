//! `[chain]`, `[backfill]` and `[tatum]`.

use std::time::Duration;

use rimba_core::rounds::Source;
use serde::Deserialize;

use super::{Config, require};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChainConfig {
    pub endpoints: Vec<EndpointConfig>,
    pub tatum_url: String,
    pub public_url: String,
    /// A node that keeps all of the chain's past.
    #[serde(rename = "archive_url")]
    pub deep_history_url: String,
    #[serde(with = "humantime_serde")]
    pub retry_preferred: Duration,
    #[serde(with = "humantime_serde")]
    pub max_silence: Duration,
    #[serde(with = "humantime_serde")]
    pub max_lag: Duration,
    #[serde(with = "humantime_serde")]
    pub stale_after: Duration,
    #[serde(with = "humantime_serde")]
    pub call_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub first_backoff: Duration,
    #[serde(with = "humantime_serde")]
    pub longest_backoff: Duration,
    pub max_message_bytes: usize,
}

#[derive(Clone, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "give a URL, or a table with url, header and key_variable")]
pub enum EndpointConfig {
    Plain(String),
    Keyed { url: String, header: String, key_variable: String },
}

impl EndpointConfig {
    pub fn url(&self) -> &String {
        let (Self::Plain(url) | Self::Keyed { url, .. }) = self;
        url
    }
}

impl ChainConfig {
    /// The variables that hold endpoints' keys.
    pub fn key_variables(&self) -> impl Iterator<Item = &String> {
        self.endpoints.iter().filter_map(|endpoint| match endpoint {
            EndpointConfig::Plain(_) => None,
            EndpointConfig::Keyed { key_variable, .. } => Some(key_variable),
        })
    }
}

/// A span of time, where a bare 0 needs no unit.
fn span_or_zero<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::Integer(0) => Ok(Duration::ZERO),
        value => humantime_serde::deserialize(value).map_err(|error| serde::de::Error::custom(error.message())),
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BackfillConfig {
    #[serde(deserialize_with = "span_or_zero")]
    pub history: Duration,
    #[serde(with = "humantime_serde")]
    pub max_outage: Duration,
    pub max_checkpoints: u64,
    #[serde(with = "humantime_serde")]
    pub max_time: Duration,
    pub concurrency: usize,
    pub calls_per_second: f64,
    pub custom_calls_per_second: f64,
    #[serde(with = "humantime_serde")]
    pub retry_for: Duration,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TatumConfig {
    pub credit_cap: u64,
    pub cycle_start_day: u32,
    pub spend_on_history: bool,
}

impl BackfillConfig {
    /// Calls a second to an endpoint of this kind.
    pub fn pace(&self, kind: Source) -> f64 {
        if matches!(kind, Source::Tatum | Source::Public) {
            self.calls_per_second
        } else {
            self.custom_calls_per_second
        }
    }
}

impl Config {
    pub(super) fn check_chain(&self) -> anyhow::Result<()> {
        let chain = &self.chain;
        let named = [
            ("chain.tatum_url", &chain.tatum_url),
            ("chain.public_url", &chain.public_url),
            ("chain.archive_url", &chain.deep_history_url),
        ];
        let listed = chain.endpoints.iter().map(|endpoint| ("chain.endpoints", endpoint.url()));
        for (key, url) in self.chain_url.iter().map(|url| ("chain_url", url)).chain(named).chain(listed) {
            let valid = url.parse::<http::Uri>().is_ok_and(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
            require(key, valid, "a URL that starts with https:// or http://")?;
        }
        for (key, span) in [
            ("chain.retry_preferred", chain.retry_preferred),
            ("chain.max_silence", chain.max_silence),
            ("chain.max_lag", chain.max_lag),
            ("chain.call_timeout", chain.call_timeout),
            ("chain.first_backoff", chain.first_backoff),
            ("chain.longest_backoff", chain.longest_backoff),
            ("backfill.max_time", self.backfill.max_time),
            ("backfill.max_outage", self.backfill.max_outage),
        ] {
            require(key, !span.is_zero() && span <= Duration::from_hours(365 * 24), "above zero, and a year at most")?;
        }
        require("chain.max_message_bytes", chain.max_message_bytes >= 1 << 16, "65536 or more")?;
        for (key, pace) in [
            ("backfill.calls_per_second", self.backfill.calls_per_second),
            ("backfill.custom_calls_per_second", self.backfill.custom_calls_per_second),
        ] {
            require(key, (0.01..=1e6).contains(&pace), "from 0.01 to 1000000")?;
        }
        require("tatum.credit_cap", i64::try_from(self.tatum.credit_cap).is_ok(), "under 2^63")?;
        require("backfill.concurrency", (1..=256).contains(&self.backfill.concurrency), "from 1 to 256")?;
        require("tatum.cycle_start_day", (1..=28).contains(&self.tatum.cycle_start_day), "from 1 to 28")
    }
}

//! `[chain]`, `[backfill]` and `[tatum]`.

use std::time::Duration;

use serde::Deserialize;

use super::{Config, require};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChainConfig {
    pub endpoints: Vec<String>,
    pub tatum_url: String,
    pub public_url: String,
    #[serde(with = "humantime_serde")]
    pub retry_preferred: Duration,
    #[serde(with = "humantime_serde")]
    pub max_silence: Duration,
    #[serde(with = "humantime_serde")]
    pub max_lag: Duration,
    #[serde(with = "humantime_serde")]
    pub stale_after: Duration,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BackfillConfig {
    pub max_checkpoints: u64,
    #[serde(with = "humantime_serde")]
    pub max_time: Duration,
    pub concurrency: usize,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TatumConfig {
    pub credit_cap: u64,
    pub cycle_start_day: u32,
}

impl Config {
    pub(super) fn check_chain(&self) -> anyhow::Result<()> {
        let chain = &self.chain;
        let named = [("chain.tatum_url", &chain.tatum_url), ("chain.public_url", &chain.public_url)];
        let listed = chain.endpoints.iter().map(|url| ("chain.endpoints", url));
        for (key, url) in self.chain_url.iter().map(|url| ("chain_url", url)).chain(named).chain(listed) {
            let valid = url.parse::<http::Uri>().is_ok_and(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
            require(key, valid, "a URL that starts with https:// or http://")?;
        }
        require("chain.max_silence", !chain.max_silence.is_zero(), "above zero")?;
        require("backfill.concurrency", (1..=256).contains(&self.backfill.concurrency), "from 1 to 256")?;
        require("tatum.cycle_start_day", (1..=28).contains(&self.tatum.cycle_start_day), "from 1 to 28")
    }
}

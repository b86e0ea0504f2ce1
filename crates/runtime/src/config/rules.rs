//! The sections that make the rules: `[round]`, `[[coins]]`, `[baselines]`, `[vote]`, `[notes]`.

use std::time::Duration;

use anyhow::Context;
use rimba_core::{
    chain::{Coin, Coins, amount},
    memory::{Metric, VoteRule, WriterRule},
    rounds::{Horizon, Labels, MoveRule, Question},
    rules::Rules,
};
use serde::{Deserialize, Deserializer, de::Error};

use super::{Config, require};
use crate::clock::millis;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RoundConfig {
    #[serde(with = "humantime_serde")]
    horizon: Duration,
    #[serde(with = "humantime_serde")]
    late_after: Duration,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CoinConfig {
    r#type: String,
    symbol: String,
    decimals: u8,
    threshold: toml::Value,
    move_floor: Option<toml::Value>,
    usd_price: Option<f64>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct VoteConfig {
    distance: Metric,
    trait_cutoff: f64,
    embedding_cutoff: f64,
    nearest: u32,
    prior_weight: f64,
    least_evidence: f64,
    clamp: f64,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NotesConfig {
    daily_budget: u32,
    #[serde(with = "humantime_serde")]
    write_every: Duration,
    #[serde(with = "humantime_serde")]
    renew_after: Duration,
}

pub(super) fn headline<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Labels, D::Error> {
    fn parsed<'de, D: Deserializer<'de>, T: std::str::FromStr<Err = rimba_core::Invalid>>(
        deserializer: D,
    ) -> Result<T, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(Error::custom)
    }
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Headline {
        #[serde(deserialize_with = "parsed")]
        stream: rimba_core::rounds::Source,
        #[serde(deserialize_with = "parsed")]
        memory: rimba_core::rounds::Memory,
    }
    Headline::deserialize(deserializer).map(|Headline { stream, memory }| Labels { stream, memory })
}

impl Config {
    /// The rules with Walrus Memory or without it.
    pub fn rules_for(&self, walrus: bool) -> anyhow::Result<Rules> {
        let Self { round, baselines, vote, notes, .. } = self;
        let minutes =
            u32::try_from(round.horizon.as_secs() / 60).ok().filter(|_| round.horizon.as_millis() % 60_000 == 0);
        let horizon = minutes.and_then(|minutes| Horizon::from_minutes(minutes).ok());
        let horizon = horizon.context("config key round.horizon must be whole minutes, from 1m to 7days")?;
        let (coins, rule) = self.read_coins()?;
        require("baselines.prior", baselines.prior > 0.0 && baselines.prior < 1.0, "between 0 and 1")?;
        for (key, value) in [
            ("baselines.prior_weight", baselines.prior_weight),
            ("baselines.wallet_weight", baselines.wallet_weight),
            ("vote.trait_cutoff", vote.trait_cutoff),
            ("vote.embedding_cutoff", vote.embedding_cutoff),
            ("vote.least_evidence", vote.least_evidence),
        ] {
            require(key, value > 0.0 && value.is_finite(), "a number above zero")?;
        }
        require("vote.prior_weight", (0.0..f64::INFINITY).contains(&vote.prior_weight), "a number from zero up")?;
        require("vote.clamp", (0.0..0.5).contains(&vote.clamp), "from 0 to under 0.5")?;
        require("vote.nearest", (1..=100).contains(&vote.nearest), "from 1 to 100")?;
        require("notes.write_every", millis(notes.write_every) > 0, "above zero")?;
        require("notes.renew_after", notes.renew_after > notes.write_every, "longer than notes.write_every")?;
        let metric = if walrus { vote.distance } else { Metric::Traits };
        Ok(Rules {
            question: Question { horizon, rule },
            coins,
            baselines: *baselines,
            vote: VoteRule {
                metric,
                cutoff: if metric == Metric::Traits { vote.trait_cutoff } else { vote.embedding_cutoff },
                nearest: vote.nearest,
                prior_weight: vote.prior_weight,
                least_evidence: vote.least_evidence,
                clamp: vote.clamp,
            },
            writer: WriterRule {
                daily_notes: notes.daily_budget,
                every: millis(notes.write_every),
                renew_after: millis(notes.renew_after),
            },
            late_after: millis(round.late_after),
            walrus,
        })
    }

    /// `[[coins]]` with `[[extra_coins]]` over them, and the move rule of their floors.
    fn read_coins(&self) -> anyhow::Result<(Coins, MoveRule)> {
        let read = |key: &str, list: &[CoinConfig]| -> anyhow::Result<Vec<_>> {
            list.iter().enumerate().map(|(position, coin)| coin.read(&format!("{key}[{position}]"))).collect()
        };
        let (mut all, extra) = (read("coins", &self.coins)?, read("extra_coins", &self.extra_coins)?);
        all.retain(|(coin, ..)| extra.iter().all(|(extra, ..)| extra.coin_type != coin.coin_type));
        all.extend(extra);
        require("coins", !all.is_empty(), "a list of at least one coin")?;
        let mut coins = Coins::new(all.iter().map(|(coin, ..)| coin.clone()).collect()).context("config key coins")?;
        for (coin, _, price) in &all {
            price.iter().for_each(|price| coins.fix_price(coin, *price));
        }
        Ok((coins, MoveRule::with_floors(all.into_iter().map(|(coin, floor, _)| (coin.coin_type, floor)))))
    }
}

impl CoinConfig {
    /// The coin, its floor for moves and its fixed price.
    fn read(&self, entry: &str) -> anyhow::Result<(Coin, u128, Option<f64>)> {
        let key = |name: &str| format!("config key {entry}{name}");
        let whole = |name: &str, value: &toml::Value| {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            amount::parse_whole(&text, self.decimals).with_context(|| key(name))
        };
        let is_price = self.usd_price.is_none_or(|price| price > 0.0 && price < 1e12);
        require(&format!("{entry}.usd_price"), is_price, "a number of dollars above zero")?;
        require(&format!("{entry}.decimals"), self.decimals <= Coin::MAX_DECIMALS, "at most 30")?;
        let coin_type = self.r#type.parse().with_context(|| key(".type"))?;
        let symbol = self.symbol.parse().with_context(|| key(".symbol"))?;
        let coin = Coin::new(coin_type, symbol, self.decimals.into(), whole(".threshold", &self.threshold)?)
            .with_context(|| key(".threshold"))?;
        Ok((coin, self.move_floor.as_ref().map_or(Ok(0), |floor| whole(".move_floor", floor))?, self.usd_price))
    }
}

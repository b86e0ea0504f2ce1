//! The forecasters that any other has to beat.

use serde::{Deserialize, Serialize};

use crate::{
    forecast::{Forecast, Forecaster, Probability},
    memory::Tally,
    rounds::{Call, Chance},
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baselines {
    /// The base rate of an empty ledger.
    pub prior: f64,
    /// How many rounds that prior counts for.
    pub prior_weight: f64,
    /// How many of a wallet's rounds the base rate counts for.
    pub wallet_weight: f64,
}

impl Default for Baselines {
    fn default() -> Self {
        Self { prior: 0.46, prior_weight: 20.0, wallet_weight: 2.0 }
    }
}

impl Baselines {
    pub fn base_rate(&self, resolved: Tally) -> Probability {
        Probability::clamped(resolved.shrunk(self.prior, self.prior_weight), 0.0)
    }

    pub fn frequency(&self, wallet: Tally, base_rate: Probability) -> Probability {
        Probability::clamped(wallet.shrunk(base_rate.get(), self.wallet_weight), 0.0)
    }

    /// The three baselines of one chance, the base rate first. `wallet` is the tally of the one who must act.
    pub(super) fn forecasts(&self, shared: &SharedRates, chance: Chance, wallet: Tally) -> [Forecast; 3] {
        let base_rate = self.base_rate(shared.all[chance as usize]);
        // Never-seen senders move far less often than the rest.
        let strangers_rate = self.base_rate(shared.never_seen[chance as usize]);
        [
            Forecast::new(Forecaster::BaseRate, base_rate),
            Forecast::new(Forecaster::Frequency, self.frequency(wallet, base_rate)),
            Forecast::new(Forecaster::WalletRate, self.frequency(wallet, strangers_rate)),
        ]
    }
}

/// How often each chance came true. Every wallet's baselines start from these.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct SharedRates {
    all: [Tally; Chance::ALL.len()],
    never_seen: [Tally; Chance::ALL.len()],
}

impl SharedRates {
    /// The tallies that count a round's answer to this chance.
    pub fn of(&mut self, call: &Call, chance: Chance) -> impl Iterator<Item = &mut Tally> {
        let never_seen = (!call.seen_before).then_some(&mut self.never_seen[chance as usize]);
        std::iter::once(&mut self.all[chance as usize]).chain(never_seen)
    }
}

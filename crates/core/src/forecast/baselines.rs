//! The forecasters that any other has to beat.

use serde::{Deserialize, Serialize};

use crate::{forecast::Probability, memory::Tally};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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

    /// The frequency table, starting from the rate of never-seen senders, who move far less often than the rest.
    pub fn wallet_rate(&self, wallet: Tally, never_seen: Tally) -> Probability {
        self.frequency(wallet, self.base_rate(never_seen))
    }

    pub fn frequency(&self, wallet: Tally, base_rate: Probability) -> Probability {
        Probability::clamped(wallet.shrunk(base_rate.get(), self.wallet_weight), 0.0)
    }
}

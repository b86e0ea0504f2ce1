//! The forecasters that any other has to beat.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Millis,
    forecast::{Forecast, Forecaster, Probability},
    memory::Tally,
    rounds::{Call, Chance},
    wallets::Floods,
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
    /// What was counted of each round that a flood could still follow, by the entry of its call.
    lately: BTreeMap<u64, Counted>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Counted {
    time: Millis,
    seen_before: bool,
    answers: [Option<bool>; Chance::ALL.len()],
}

impl SharedRates {
    /// Counts an answer to the round whose call is at this entry.
    pub fn count(&mut self, entry: u64, call: &Call, chance: Chance, happened: bool) {
        let nothing = Counted { time: call.sighting.time, seen_before: call.seen_before, answers: Default::default() };
        self.lately.entry(entry).or_insert(nothing).answers[chance as usize] = Some(happened);
        self.tallies(chance, call.seen_before).for_each(|tally| tally.count(happened));
    }

    /// Takes out all that was counted of that round.
    pub fn take_back(&mut self, entry: u64) {
        let Some(Counted { seen_before, answers, .. }) = self.lately.remove(&entry) else { return };
        for (chance, answer) in Chance::ALL.into_iter().zip(answers) {
            if let Some(happened) = answer {
                self.tallies(chance, seen_before).for_each(|tally| tally.uncount(happened));
            }
        }
    }

    /// Forgets the rounds that no flood from this time on can take back.
    pub fn advance_to(&mut self, time: Millis) {
        while let Some(oldest) = self.lately.first_entry().filter(|oldest| time - oldest.get().time > Floods::SPAN) {
            oldest.remove();
        }
    }

    fn tallies(&mut self, chance: Chance, seen_before: bool) -> impl Iterator<Item = &mut Tally> {
        let never_seen = (!seen_before).then_some(&mut self.never_seen[chance as usize]);
        std::iter::once(&mut self.all[chance as usize]).chain(never_seen)
    }
}

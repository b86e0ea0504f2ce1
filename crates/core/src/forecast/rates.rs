//! How often the answer to one question was YES: for each wallet, and for each group of like sightings.

use serde::{Deserialize, Serialize};

use super::features::Feature;
use crate::{
    Millis,
    chain::{Address, Sighting},
    memory::{Species, Tally},
    rounds::Call,
    wallets::{
        WalletHistory,
        habit::Fading,
        table::{BoundedTable, filling, key},
    },
};

/// A wallet's newest outcomes, in which the older ones count for less.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Lately {
    pub outcomes: Fading,
    /// Its moves, divided by the time that its rounds waited for them, in horizons.
    hazard: Fading,
    /// The logarithms of the shares of the horizon that its YES rounds waited.
    log_waits: Fading,
    /// The newest such share.
    pub last_wait: Option<f32>,
}

impl Lately {
    /// `waited` is the share of the horizon that passed before the outcome.
    fn add(&mut self, moved: bool, waited: f32) {
        self.outcomes.add(moved.into(), 0.8);
        if moved {
            self.log_waits.add(libm::logf(waited.max(1e-4)), 0.8);
            self.last_wait = Some(waited);
        }
        self.hazard =
            Fading { sum: self.hazard.sum * 0.95 + f32::from(moved), weight: self.hazard.weight * 0.95 + waited };
    }

    /// The share of the horizon that its YES rounds typically waited.
    pub fn typical_wait(&self) -> Option<f32> {
        self.log_waits.mean().map(libm::expf)
    }

    /// The chance of a move within a horizon, if moves come at random at the wallet's own rate.
    /// A move after seconds says more than a bare YES does.
    pub fn chance_by_speed(&self, prior: f32) -> Option<f32> {
        let prior_rate = -libm::logf(1.0 - prior.min(0.9));
        self.outcomes.mean().map(|_| 1.0 - libm::expf(-self.hazard.shrunk(prior_rate, 1.5)))
    }
}

/// Exact for at least the 917,504 senders sighted last. It also holds the newest outcomes of at
/// least the last 57,344 senders, and the rates of at least the last 229,376 groups. The tables
/// never take more than 52 MB.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Rates {
    wallets: BoundedTable<Tally, { filling(20) }>,
    lately: BoundedTable<Lately, { filling(16) }>,
    groups: BoundedTable<Fading, { filling(18) }>,
}

impl Rates {
    /// Keeps the sender among the wallets that are forgotten last.
    pub fn called(&mut self, call: &Call) {
        self.wallets.write(call.sighting.transfer.sender.fingerprint());
    }

    pub fn resolved(&mut self, call: &Call, moved: bool, time: Millis, history: &WalletHistory) {
        let sender = &call.sighting.transfer.sender;
        self.wallets.write(sender.fingerprint()).count(moved);
        let waited = time.saturating_sub(call.sighting.time) as f32 / call.question.horizon.millis() as f32;
        self.lately.write(sender.fingerprint()).add(moved, waited.clamp(0.0, 1.0));
        let flow = Feature::Flow.read(&call.blend.features).unwrap_or(0.0) as u8;
        let groups = Groups::of(&call.sighting, call.species, flow, history.habit(sender).spent_funder);
        for group in groups.broad() {
            self.groups.write(group).add(moved.into(), 0.998);
        }
        for group in groups.narrow() {
            self.groups.write(group).add(moved.into(), 0.99);
        }
    }

    pub fn wallet(&self, sender: &Address) -> Tally {
        self.wallets.get(sender.fingerprint()).copied().unwrap_or_default()
    }

    pub fn lately(&self, sender: &Address) -> Lately {
        self.lately.get(sender.fingerprint()).copied().unwrap_or_default()
    }

    pub fn group(&self, group: u64) -> Fading {
        self.groups.get(group).copied().unwrap_or_default()
    }
}

/// The keys of the groups that a sighting belongs to. Each group has a YES rate.
pub struct Groups {
    /// The same familiarity and pace.
    pub class: u64,
    /// Those, and the same flow and coin.
    pub kin: u64,
    /// The next three count regular senders apart from the others. Otherwise one busy wallet that
    /// pays an exchange would set the rate for everyone who pays it.
    pub recipient: Option<u64>,
    pub recipient_coin: Option<u64>,
    pub funder: Option<u64>,
    /// The same first three digits and length.
    pub amount: u64,
    /// The same digits below a hundredth of a coin, which a fixed fee leaves behind.
    pub ending: u64,
    pub pair: Option<u64>,
    pub wallet_coin: u64,
    pub wallet_pace: u64,
    pub wallet_size: u64,
    pub wallet_flow: u64,
}

impl Groups {
    pub fn of(sighting: &Sighting, species: Species, flow: u8, funder: u64) -> Self {
        let transfer = &sighting.transfer;
        let (sender, coin) = (transfer.sender.fingerprint(), transfer.coin_type.fingerprint());
        let recipient = transfer.recipients.first().map(Address::fingerprint);
        let [familiarity, pace, flow] = [species.familiarity(), species.pace(), flow].map(u64::from);
        let regular = u64::from(familiarity == 2);
        let dropped = transfer.amount.checked_ilog10().unwrap_or(0).saturating_sub(2);
        let scale = 10u128.pow(dropped);
        let leading = (transfer.amount.saturating_add(scale / 2) / scale) as u64;
        let ending = (transfer.amount % (sighting.coin.unit() / 100).max(1)) as u64;
        let magnitude = (transfer.amount / sighting.coin.threshold).checked_ilog(3).unwrap_or(0);
        Self {
            class: key([1, familiarity, pace, 0]),
            kin: key([2, familiarity << 8 | if pace == 3 { 2 } else { pace }, flow, coin]),
            recipient: recipient.map(|recipient| key([3, recipient, regular, 0])),
            recipient_coin: recipient.map(|recipient| key([4, recipient, regular, coin])),
            funder: (funder != 0).then(|| key([5, funder, regular, 0])),
            amount: key([6, coin, leading, dropped.into()]),
            ending: key([7, coin, ending, 0]),
            pair: recipient.map(|recipient| key([8, sender, recipient, 0])),
            wallet_coin: key([9, sender, coin, 0]),
            wallet_pace: key([10, sender, pace.min(2), 0]),
            wallet_size: key([11, sender, coin, magnitude.into()]),
            wallet_flow: key([12, sender, flow, 0]),
        }
    }

    fn broad(&self) -> [u64; 2] {
        [self.class, self.kin]
    }

    fn narrow(&self) -> impl Iterator<Item = u64> {
        let always = [self.amount, self.ending, self.wallet_coin, self.wallet_pace, self.wallet_size, self.wallet_flow];
        [self.recipient, self.recipient_coin, self.funder, self.pair].into_iter().flatten().chain(always)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_tables_stay_within_the_stated_memory() {
        let Rates { mut wallets, mut lately, mut groups, .. } = Rates::default();
        let bytes = wallets.fill().bytes() + lately.fill().bytes() + groups.fill().bytes();
        assert!((40_000_000..=52_000_000).contains(&bytes), "{bytes}");
    }
}

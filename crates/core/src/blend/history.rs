//! What the calls and outcomes so far say of each wallet, and of each group of like sightings.

use serde::{Deserialize, Serialize};

use super::{
    feature::Feature,
    habit::{Fading, Habit},
    recent::{Recent, filling},
};
use crate::{Millis, address::Address, note::Tally, round::Call, species::Species, transfer::Sighting};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Wallet {
    pub sightings: u32,
    pub tally: Tally,
}

/// Exact for at least the 917,504 senders and the 1,835,008 sender-recipient pairs sighted last.
/// It also holds the habits of at least the last 57,344 addresses, and the rates of at least the
/// last 229,376 groups. Whatever is older may be forgotten, and then counts as never seen.
///
/// The tables never take more than 120 MB, slack included.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct History {
    wallets: Recent<Wallet, { filling(20) }>,
    pairs: Recent<(), { filling(21) }>,
    habits: Recent<Habit, { filling(16) }>,
    rates: Recent<Fading, { filling(18) }>,
}

impl History {
    pub fn called(&mut self, call: &Call) {
        let sighting = &call.sighting;
        let sender = sighting.transfer.sender.fingerprint();
        let wallet = self.wallets.write(sender);
        wallet.sightings = wallet.sightings.saturating_add(1);
        self.habits.write(sender).send(sighting, call.species);
        if let Some(recipient) = sighting.transfer.recipients.first().map(Address::fingerprint) {
            self.pairs.write(key([sender, recipient, 0, 0]));
            self.habits.write(recipient).receive(sighting, !call.seen_before);
        }
    }

    pub fn resolved(&mut self, call: &Call, moved: bool, time: Millis) {
        let sender = call.sighting.transfer.sender.fingerprint();
        self.wallets.write(sender).tally.count(moved);
        let waited = time.saturating_sub(call.sighting.time) as f32 / call.question.horizon.millis() as f32;
        let habit = self.habits.write(sender);
        habit.resolve(moved, waited.clamp(0.0, 1.0));
        let flow = Feature::Flow.read(&call.blend.features).unwrap_or(0.0) as u8;
        let groups = Groups::of(&call.sighting, call.species, flow, habit.spent_funder);
        for group in groups.broad() {
            self.rates.write(group).add(moved.into(), 0.998);
        }
        for group in groups.narrow() {
            self.rates.write(group).add(moved.into(), 0.99);
        }
    }

    pub fn wallet(&self, sender: u64) -> Wallet {
        self.wallets.get(sender).copied().unwrap_or_default()
    }

    pub fn has_paid(&self, sender: u64, recipient: u64) -> bool {
        self.pairs.get(key([sender, recipient, 0, 0])).is_some()
    }

    pub fn habit(&self, address: u64) -> Habit {
        self.habits.get(address).copied().unwrap_or_default()
    }

    pub fn rate(&self, group: u64) -> Fading {
        self.rates.get(group).copied().unwrap_or_default()
    }
}

/// The keys of the groups that a sighting belongs to. Each group has a YES rate.
pub struct Groups {
    /// The same familiarity and pace.
    pub class: u64,
    /// Those, and the same flow and coin.
    pub kin: u64,
    /// Regulars are counted apart in these three, or one hot wallet would speak for every depositor.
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

fn key(parts: [u64; 4]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(parts.map(u64::to_le_bytes).as_flattened())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_tables_stay_within_the_stated_memory() {
        let History { wallets, pairs, habits, rates } = History::default();
        let bytes = wallets.most_bytes() + pairs.most_bytes() + habits.most_bytes() + rates.most_bytes();
        assert!(bytes <= 120_000_000, "{bytes}");
    }
}

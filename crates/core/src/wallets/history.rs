//! What the sightings so far say of each wallet, whatever question their rounds asked.

use serde::{Deserialize, Serialize};

use super::{
    habit::Habit,
    table::{BoundedTable, filling, key},
};
use crate::{
    Millis,
    chain::{Address, Transfer},
    rounds::Call,
    wallets::{Directory, Owners, Routine},
};

/// Exact for at least the 917,504 senders and the 1,835,008 sender-recipient pairs sighted last.
/// It also holds the habits of at least the last 57,344 addresses. Whatever is older may be
/// forgotten, and then counts as never seen. These tables never take more than 100 MB.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct WalletHistory {
    sightings: BoundedTable<u32, { filling(20) }>,
    pairs: BoundedTable<(), { filling(21) }>,
    habits: BoundedTable<Habit, { filling(16) }>,
    pub routine: Routine,
    /// Learned with no names, so that no forecast depends on a list.
    pub owners: Owners,
}

impl WalletHistory {
    /// Takes in a sighting's call.
    pub fn called(&mut self, call: &Call) {
        let sighting = &call.sighting;
        self.routine.sighted(&sighting.transfer.sender, sighting.time);
        if call.flood {
            return;
        }
        let placed = self.owners.place(&sighting.transfer, sighting.time, Directory::none());
        self.owners.learn(&sighting.transfer, sighting.time, 0, &placed, Directory::none());
        let sender = sighting.transfer.sender.fingerprint();
        let sightings = self.sightings.write(sender);
        *sightings = sightings.saturating_add(1);
        self.habits.write(sender).send(sighting, call.species);
        if let Some(recipient) = sighting.transfer.recipients.first().map(Address::fingerprint) {
            self.pairs.write(key([sender, recipient, 0, 0]));
            self.habits.write(recipient).receive(sighting, !call.seen_before);
        }
    }

    /// Whether the sightings alone show a transfer's largest recipient to be a hub.
    pub fn pays_hub(&self, transfer: &Transfer, time: Millis) -> bool {
        transfer
            .recipients
            .first()
            .is_some_and(|paid| self.owners.party(paid.fingerprint(), time, Directory::none()).is_hub())
    }

    /// How many sightings the wallet has sent.
    pub fn sightings(&self, sender: &Address) -> u32 {
        self.sightings.get(sender.fingerprint()).copied().unwrap_or(0)
    }

    /// Whether `recipient` was the largest recipient of one of the sender's sightings.
    pub fn has_paid(&self, sender: &Address, recipient: &Address) -> bool {
        self.pairs.get(key([sender.fingerprint(), recipient.fingerprint(), 0, 0])).is_some()
    }

    pub(crate) fn habit(&self, address: &Address) -> Habit {
        self.habits.get(address.fingerprint()).copied().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_tables_stay_within_the_stated_memory() {
        let WalletHistory { mut sightings, mut pairs, mut habits, mut routine, .. } = WalletHistory::default();
        let bytes = sightings.fill().bytes() + pairs.fill().bytes() + habits.fill().bytes() + routine.0.fill().bytes();
        assert!((90_000_000..=100_000_000).contains(&bytes), "{bytes}");
    }
}

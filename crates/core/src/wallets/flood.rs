//! Floods: more sightings than any real sender makes. Sending costs nothing on Sui, so they must teach nothing.

use serde::{Deserialize, Serialize};

use super::timeline::{Moment, Timelines};
use crate::{HOUR, Millis, chain::Address};

/// A sighting is a flood's if its sender had more than this many in the hour before.
const MOST_SIGHTINGS: usize = 60;

/// The sightings of the last hour.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Floods {
    all: Timelines,
    /// Those that were a flood's.
    flooded: Timelines,
}

impl Floods {
    /// How far a flood looks back. The sender's sightings of that time led up to it, and count as the flood's.
    pub const SPAN: Millis = HOUR;

    /// Takes in a sighting, which the caller numbers as `round`. If it is a flood's, this returns the rounds that
    /// led up to it. No round is returned twice.
    pub fn sighted(&mut self, sender: &Address, time: Millis, round: u64, is_flood: bool) -> Vec<u64> {
        let (wallet, moment) = (sender.fingerprint(), Moment { number: round, time });
        self.all.forget_before(time - Self::SPAN);
        self.flooded.forget_before(time - Self::SPAN);
        let mut lead_up = Vec::new();
        if is_flood {
            let last_of_flood = self.flooded.of(wallet).back();
            let since = self.all.of(wallet).iter().rev().take_while(|earlier| Some(*earlier) != last_of_flood);
            lead_up.extend(since.map(|earlier| earlier.number));
            self.flooded.push(wallet, moment);
        }
        self.all.push(wallet, moment);
        lead_up
    }

    /// Whether a transfer by this sender at this time is part of a flood.
    pub fn is_flood(&self, sender: &Address, time: Millis) -> bool {
        let oldest = self.all.of(sender.fingerprint()).iter().nth_back(MOST_SIGHTINGS);
        oldest.is_some_and(|oldest| time - oldest.time <= Self::SPAN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_starts_after_61_sightings_in_an_hour_and_ends_an_hour_after_them() {
        let (mut floods, sender) = (Floods::default(), Address([1; 32]));
        for time in 0..=60 {
            assert!(!floods.is_flood(&sender, time));
            floods.sighted(&sender, time, time as u64, false);
        }
        assert_eq!([61, HOUR, HOUR + 1].map(|time| floods.is_flood(&sender, time)), [true, true, false]);
        floods.sighted(&sender, 61, 61, true);
        floods.sighted(&Address([2; 32]), 2 * HOUR, 62, false);
        assert_eq!((floods.all.by_wallet.len(), floods.all.order.len(), floods.flooded.order.len()), (1, 1, 0));
    }

    #[test]
    fn a_lead_up_is_the_senders_own_last_hour_and_is_given_once() {
        let mut floods = Floods::default();
        let mut sighted = |sender, time, round, is_flood| floods.sighted(&Address([sender; 32]), time, round, is_flood);
        for (round, (sender, time)) in (0..).zip([(1, 0), (1, 1), (2, 2), (1, 2)]) {
            assert!(sighted(sender, time, round, false).is_empty());
        }
        assert_eq!(sighted(1, HOUR + 1, 4, true), [3, 1]);
        assert!(sighted(1, HOUR + 1, 5, true).is_empty() && sighted(1, HOUR + 2, 6, false).is_empty());
        assert_eq!(sighted(1, HOUR + 2, 7, true), [6]);
    }
}

//! Floods: more sightings than any real sender makes. Sending costs nothing on Sui, so they must teach nothing.

use serde::{Deserialize, Serialize};

use super::timeline::{Moment, Timelines};
use crate::{HOUR, Millis, chain::Address};

/// A sighting is a flood's if its sender had more than this many in the hour before.
const MOST_SIGHTINGS: usize = 60;

/// The sightings of the last hour.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Floods(Timelines);

impl Floods {
    /// How far a flood looks back. The sender's sightings of that time led up to it, and count as the flood's.
    pub const SPAN: Millis = HOUR;

    /// `round` is the caller's number for it.
    pub fn sighted(&mut self, sender: &Address, time: Millis, round: u64) {
        self.0.forget_before(time - Self::SPAN);
        self.0.push(sender.fingerprint(), Moment { number: round, time });
    }

    /// Whether a transfer by this sender at this time is part of a flood.
    pub fn is_flood(&self, sender: &Address, time: Millis) -> bool {
        let oldest = self.0.of(sender.fingerprint()).iter().nth_back(MOST_SIGHTINGS);
        oldest.is_some_and(|oldest| time - oldest.time <= Self::SPAN)
    }

    /// The rounds that the sender made in the hour before its newest one, newest first.
    pub fn lead_up(&self, sender: &Address) -> impl Iterator<Item = u64> {
        self.0.of(sender.fingerprint()).iter().rev().skip(1).map(|sighted| sighted.number)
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
            floods.sighted(&sender, time, time as u64);
        }
        assert_eq!([61, HOUR, HOUR + 1].map(|time| floods.is_flood(&sender, time)), [true, true, false]);
        assert!(floods.lead_up(&sender).eq((0..60).rev()));
        floods.sighted(&Address([2; 32]), 2 * HOUR, 61);
        assert_eq!((floods.0.by_wallet.len(), floods.0.order.len()), (1, 1));
    }
}

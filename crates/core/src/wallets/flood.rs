//! Floods: more sightings than any real sender makes. Sending costs nothing on Sui, so they must teach nothing.

use std::collections::{VecDeque, hash_map::Entry};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{HOUR, Millis, chain::Address};

/// A sighting is a flood's if its sender had more than this many in the hour before.
const MOST_SIGHTINGS: usize = 60;

/// The sightings of the last hour.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Floods {
    /// Each sender's, oldest first.
    by_sender: HashMap<u64, VecDeque<Sighted>>,
    order: VecDeque<(Millis, u64)>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Sighted {
    time: Millis,
    round: u64,
}

impl Floods {
    /// How far a flood looks back. The sender's sightings of that time led up to it, and count as the flood's.
    pub const SPAN: Millis = HOUR;

    /// `round` is the caller's number for it.
    pub fn sighted(&mut self, sender: &Address, time: Millis, round: u64) {
        while let Some((_, old)) = self.order.pop_front_if(|(oldest, _)| time - *oldest > Self::SPAN) {
            if let Entry::Occupied(mut times) = self.by_sender.entry(old) {
                times.get_mut().pop_front();
                if times.get().is_empty() {
                    times.remove();
                }
            }
        }
        self.by_sender.entry(sender.fingerprint()).or_default().push_back(Sighted { time, round });
        self.order.push_back((time, sender.fingerprint()));
    }

    /// Whether a transfer by this sender at this time is part of a flood.
    pub fn is_flood(&self, sender: &Address, time: Millis) -> bool {
        let oldest = self.by_sender.get(&sender.fingerprint()).and_then(|times| times.iter().nth_back(MOST_SIGHTINGS));
        oldest.is_some_and(|oldest| time - oldest.time <= Self::SPAN)
    }

    /// The rounds that the sender made in the hour before its newest one, newest first.
    pub fn lead_up(&self, sender: &Address) -> impl Iterator<Item = u64> {
        let sighted = self.by_sender.get(&sender.fingerprint()).into_iter().flatten();
        sighted.rev().skip(1).map(|sighted| sighted.round)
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
        assert_eq!((floods.by_sender.len(), floods.order.len()), (1, 1));
    }
}

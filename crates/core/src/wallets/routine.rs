//! Routine senders: the few busy wallets, such as exchanges' payout wallets, whose next move is no news.

use std::num::NonZeroI64;

use serde::{Deserialize, Serialize};

use super::table::{BoundedTable, filling};
use crate::{DAY, Millis, chain::Address};

/// The times of each sender's newest sightings, for at least the 57,344 senders sighted last.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Routine(pub(super) BoundedTable<[Option<NonZeroI64>; Self::SIGHTINGS], { filling(16) }>);

impl Routine {
    /// A sender is routine once it has made this many sightings within [`Self::SPAN`].
    const SIGHTINGS: usize = 10;
    const SPAN: Millis = DAY;

    pub fn sighted(&mut self, sender: &Address, time: Millis) {
        let times = self.0.write(sender.fingerprint());
        times.rotate_left(1);
        times[Self::SIGHTINGS - 1] = NonZeroI64::new(time.max(1));
    }

    /// Whether a transfer by this sender at this time is a routine sender's.
    pub fn is_routine(&self, sender: &Address, time: Millis) -> bool {
        let times = self.0.get(sender.fingerprint()).into_iter().flatten().rev();
        Self::follows(times.flatten().map(|time| time.get()), time)
    }

    /// The same, from the times of the sender's earlier sightings, newest first.
    pub fn follows(mut earlier: impl Iterator<Item = Millis>, time: Millis) -> bool {
        earlier.nth(Self::SIGHTINGS - 1).is_some_and(|oldest| time - oldest <= Self::SPAN)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::HOUR;

    #[test]
    fn a_sender_is_routine_from_its_tenth_sighting_until_that_many_are_no_longer_within_a_day() {
        let (mut routine, sender) = (Routine::default(), Address([1; 32]));
        for hour in 1..=10 {
            assert!(!routine.is_routine(&sender, hour * HOUR));
            routine.sighted(&sender, hour * HOUR);
        }
        assert_eq!(
            [10 * HOUR, 25 * HOUR, 25 * HOUR + 1].map(|time| routine.is_routine(&sender, time)),
            [true, true, false]
        );
    }
}

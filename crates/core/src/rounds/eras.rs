//! The periods in which the thresholds stayed the same. A chance that is answered by a sighting means something
//! else in each, so its scores are never pooled across them.

use std::{collections::BTreeMap, ops::Range};

use serde::{Deserialize, Serialize};

use crate::{Millis, chain::CoinType};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Eras {
    /// The time at which each but the first began.
    starts: Vec<Millis>,
    /// Those that this era's sightings have shown, by their coin's fingerprint.
    thresholds: BTreeMap<u64, u128>,
}

impl Eras {
    pub fn begin(&mut self, time: Millis) {
        self.starts.push(time);
        self.thresholds.clear();
    }

    /// An old ledger and a file show a change only by their sightings.
    pub fn sighted(&mut self, coin_type: &CoinType, threshold: u128, time: Millis) {
        if self.thresholds.get(&coin_type.fingerprint()).is_some_and(|known| *known != threshold) {
            self.begin(time);
        }
        self.thresholds.insert(coin_type.fingerprint(), threshold);
    }

    pub fn at(&self, time: Millis) -> Range<Millis> {
        let (before, after) = self.starts.split_at(self.starts.partition_point(|start| *start <= time));
        *before.last().unwrap_or(&Millis::MIN)..*after.first().unwrap_or(&Millis::MAX)
    }
}

//! A table that forgets the keys written longest ago.
//!
//! It has two halves. Keys are written to the young half, and when that is full the old half is
//! dropped. An LRU cache would need two pointers for each key, which is more than most values here.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// Holds at least the `KEYS` fingerprints written last, and never more than twice as many.
/// What it forgets depends on the order of writes alone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BoundedTable<V, const KEYS: usize> {
    young: HashMap<u64, V>,
    old: HashMap<u64, V>,
}

impl<V: Default, const KEYS: usize> BoundedTable<V, KEYS> {
    pub fn get(&self, key: u64) -> Option<&V> {
        self.young.get(&key).or_else(|| self.old.get(&key))
    }

    pub fn write(&mut self, key: u64) -> &mut V {
        if self.young.contains_key(&key) {
            // `entry` on a key that is present never grows the table.
            return self.young.entry(key).or_default();
        }
        let value = self.old.remove(&key).unwrap_or_default();
        if self.young.len() >= KEYS {
            self.old = std::mem::take(&mut self.young);
        }
        self.young.entry(key).or_insert(value)
    }

    /// The bytes that the table has allocated: a slot and a control byte for each bucket.
    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        [&self.young, &self.old]
            .map(|half| half.capacity().next_power_of_two() * (size_of::<(u64, V)>() + 1))
            .iter()
            .sum()
    }

    /// Writes new keys until the table has started to forget, and so has its greatest size.
    #[cfg(test)]
    pub fn fill(&mut self) -> &Self {
        (0..3 * KEYS as u64).for_each(|key| _ = self.write(key));
        assert!(self.get(0).is_none() && self.young.len() + self.old.len() == 2 * KEYS);
        self
    }
}

/// One key from several numbers, the same in every process and release.
pub fn key(parts: [u64; 4]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(parts.map(u64::to_le_bytes).as_flattened())
}

/// The most keys that the standard table fits in 2^`bits` slots.
pub const fn filling(bits: u32) -> usize {
    (1 << bits) / 8 * 7
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_keys_stay_exact_and_the_table_stops_growing() {
        const KEYS: usize = filling(6);
        let mut table = BoundedTable::<u64, KEYS>::default();
        for key in 1..=1_000 {
            *table.write(key) += key;
            *table.write(0) += 1;
            assert!(table.young.capacity() <= KEYS && table.old.capacity() <= KEYS);
            assert!((1..=key).rev().take(KEYS - 1).all(|kept| table.get(kept) == Some(&kept)));
        }
        assert_eq!(table.get(0), Some(&1_000));
        assert_eq!(table.get(1_000 - 2 * KEYS as u64), None);
    }
}

//! A table that forgets the keys written longest ago.
//!
//! An LRU cache would do, but for its two pointers a key, which outweigh most values here.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// Holds at least the `KEYS` fingerprints written last, and never more than twice as many.
/// What it forgets depends on the order of writes alone.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Recent<V, const KEYS: usize> {
    young: HashMap<u64, V>,
    old: HashMap<u64, V>,
}

impl<V: Default, const KEYS: usize> Recent<V, KEYS> {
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

    /// What the table takes when both halves are full.
    #[cfg(test)]
    pub fn most_bytes(&self) -> usize {
        let capacity = HashMap::<u64, ()>::with_capacity_and_hasher(KEYS, Default::default()).capacity();
        2 * capacity.next_power_of_two() * (size_of::<(u64, V)>() + 1)
    }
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
        let mut table = Recent::<u64, KEYS>::default();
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

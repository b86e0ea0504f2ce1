//! What each wallet did lately, in the order that it happened.

use std::collections::{VecDeque, hash_map::Entry};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::Millis;

/// When a wallet did something.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    /// The caller's number for it, such as its checkpoint's.
    pub number: u64,
    pub time: Millis,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timelines {
    pub(super) by_wallet: HashMap<u64, VecDeque<Moment>>,
    pub(super) order: VecDeque<(Millis, u64)>,
}

impl Timelines {
    pub fn push(&mut self, wallet: u64, moment: Moment) {
        self.by_wallet.entry(wallet).or_insert_with(|| VecDeque::with_capacity(1)).push_back(moment);
        self.order.push_back((moment.time, wallet));
    }

    pub fn forget_before(&mut self, time: Millis) {
        while let Some((_, wallet)) = self.order.pop_front_if(|(oldest, _)| *oldest < time) {
            if let Entry::Occupied(mut moments) = self.by_wallet.entry(wallet) {
                moments.get_mut().pop_front();
                if moments.get().is_empty() {
                    moments.remove();
                }
            }
        }
    }

    /// Oldest first.
    pub fn of(&self, wallet: u64) -> &VecDeque<Moment> {
        static NONE: VecDeque<Moment> = VecDeque::new();
        self.by_wallet.get(&wallet).unwrap_or(&NONE)
    }
}

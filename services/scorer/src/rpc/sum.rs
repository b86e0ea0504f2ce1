//! Adds up sightings in one coin, for wallets and flows.

use rimba_api::v1 as pb;
use rimba_core::chain::{Coin, amount};

use crate::state::Slot;

#[derive(Clone, Copy, Default)]
pub struct Sum {
    pub sightings: u32,
    pub amount: u128,
    pub dollars: Option<f64>,
    /// The part of `amount` that `dollars` is for.
    priced: f64,
    unpriced: u32,
    unknown: u32,
}

impl Sum {
    /// Adds this much of a round's transfer. A share of 0 is not known.
    pub fn add(&mut self, slot: &Slot, share: u64) {
        self.sightings += 1;
        self.amount += u128::from(share);
        match slot.usd_value() {
            _ if share == 0 => self.unknown += 1,
            Some(dollars) => {
                *self.dollars.get_or_insert(0.0) += dollars * share as f64 / slot.amount.max(1) as f64;
                self.priced += share as f64;
            }
            None => self.unpriced += 1,
        }
    }

    /// The mean, for one base unit.
    pub fn price(self) -> Option<f64> {
        Some(self.dollars? / self.priced)
    }

    pub fn show(self, coin: &Coin) -> pb::Total {
        pb::Total {
            sightings: self.sightings,
            amount_raw: self.amount.to_string(),
            amount: amount::format_whole(self.amount, coin.decimals),
            usd_value: self.dollars.map(to_the_cent),
            unpriced: self.unpriced,
            unknown_amounts: self.unknown,
        }
    }
}

pub fn to_the_cent(dollars: f64) -> f64 {
    (dollars * 100.0).round() / 100.0
}

//! What coins are worth, by the swaps of the last minutes.

use std::collections::VecDeque;

use arrayvec::ArrayVec;
use foldhash::HashMap;

use crate::{
    MINUTE, Millis,
    chain::{CoinType, Swap},
};

/// An older swap is stale.
const WINDOW: Millis = 10 * MINUTE;
/// Each signer has one vote, its newest swap, however much it trades.
const LEAST_SIGNERS: usize = 5;
const MOST_SIGNERS: usize = 31;
/// The middle half of the votes must lie within this factor, or there is no market to speak of.
const MOST_SPREAD: f64 = 1.1;

#[derive(Debug, Default)]
pub struct Prices(HashMap<u64, VecDeque<(u64, Millis, Swap)>>);

impl Prices {
    /// Checkpoints come in order.
    pub fn observe(&mut self, checkpoint: u64, time: Millis, swaps: &[Swap]) {
        for swap in swaps {
            self.0.entry(swap.coin).or_default().push_back((checkpoint, time, *swap));
        }
    }

    /// Drops what no price from `time` on can depend on.
    pub fn advance_to(&mut self, time: Millis) {
        for swaps in self.0.values_mut() {
            while swaps.pop_front_if(|(_, at, _)| *at < time - WINDOW).is_some() {}
        }
    }

    /// Dollars for one base unit at `time`: the median vote in checkpoints before `checkpoint`.
    pub fn before(&self, coin_type: &CoinType, checkpoint: u64, time: Millis) -> Option<f64> {
        let swaps = self.0.get(&coin_type.fingerprint())?;
        let known = swaps.range(..swaps.partition_point(|(number, ..)| *number < checkpoint));
        let mut votes = ArrayVec::<Swap, MOST_SIGNERS>::new();
        for (.., swap) in known.rev().take_while(|(_, at, _)| *at >= time - WINDOW) {
            if votes.iter().all(|vote| vote.signer != swap.signer) && votes.try_push(*swap).is_err() {
                break;
            }
        }
        votes.sort_by(|a, b| a.price.total_cmp(&b.price));
        let last = Some(votes.len()).filter(|count| *count >= LEAST_SIGNERS)? - 1;
        (votes[last - last / 4].price <= votes[last / 4].price * MOST_SPREAD).then(|| votes[last / 2].price)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The price at this checkpoint and time, after these signers swapped in checkpoint 1 at time 0.
    fn price(swaps: &[(u64, f64)], checkpoint: u64, time: Millis) -> Option<f64> {
        let (sui, mut prices) = (CoinType::from_canonical(CoinType::SUI), Prices::default());
        let swap = |(signer, price): &(u64, f64)| Swap { coin: sui.fingerprint(), signer: *signer, price: *price };
        prices.observe(1, 0, &swaps.iter().map(swap).collect::<Vec<_>>());
        prices.advance_to(time);
        prices.before(&sui, checkpoint, time)
    }

    const MARKET: [(u64, f64); 5] = [(1, 1.98), (2, 2.0), (3, 2.0), (4, 2.0), (5, 2.03)];

    #[test]
    fn one_wallet_cannot_move_the_price_however_much_it_trades() {
        for its_price in [0.001, 500.0] {
            let flooded = [&MARKET[..], &[(9, its_price); 1_000]].concat();
            assert_eq!(price(&flooded, 2, 0), Some(2.0));
            assert_eq!(price(&flooded[5..], 2, 0), None);
        }
    }

    #[test]
    fn a_thin_stale_scattered_or_later_market_gives_no_price() {
        assert_eq!(price(&MARKET, 2, WINDOW), Some(2.0));
        assert_eq!(price(&MARKET, 2, WINDOW + 1), None);
        assert_eq!(price(&MARKET[1..], 2, 0), None);
        assert_eq!(price(&MARKET, 1, 0), None);
        assert_eq!(price(&[(1, 1.0), (2, 1.5), (3, 2.0), (4, 3.0), (5, 4.0)], 2, 0), None);
    }
}
